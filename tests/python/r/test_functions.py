import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import residlens as rl

pytestmark = pytest.mark.r

EXAMPLES = Path(__file__).parents[3] / "inst" / "examples"
STEPS = pd.DataFrame({"time": range(20), "observed": np.arange(20.0)})


def test_pdm_in_plain_r_gives_our_scores_and_bounds_and_goes_on_to_a_diagnosis(data, tmp_path):
    table = rl.read_table(data / "catchment" / "leaf_river.csv").head(1500)
    options = {"parameters": rl.glue.sample(rl.models.pdm.ranges, n=60), "warmup": 365}
    theirs = rl.glue.run(rl.r.source(EXAMPLES / "glue" / "pdm.R")["pdm_in_r"], table, **options)
    ours = rl.glue.run(rl.models.pdm, table, **options)
    assert_allclose(theirs.scores, ours.scores, rtol=0, atol=1e-9)
    ensemble = theirs.behavioural("nse", 0.4)
    assert_allclose(ensemble.quantiles(), ours.behavioural("nse", 0.4).quantiles(), rtol=0, atol=1e-9)
    diagnosis = rl.diagnose(ensemble, lags=8, trials=1)
    assert diagnosis.structured and "rain" in diagnosis.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_error_in_r_fails_that_run_alone():
    model = rl.r.function("function(p, table) if (p$k > 1) stop('too steep') else p$k * table$time")
    runs = rl.glue.run(model, STEPS, parameters=pd.DataFrame({"k": [1, 2]}))
    assert runs.scores["nse"].iloc[0] == 1 and runs.failures.tolist() == ["In R: too steep"]


def test_an_r_measure_scores_a_threaded_model():
    table = STEPS.assign(rain=5.0, pet=1.0)
    error = rl.r.function("function(observed, simulated) sqrt(mean((observed - simulated)^2))")
    runs = rl.glue.run(rl.models.pdm, table, n=300, measures={"in_r": (error, "lower")})
    assert_allclose(runs.scores["in_r"], runs.scores["rmse"])


def test_an_rpy2_function_is_explained():
    from rpy2.robjects import r

    rows = pd.DataFrame({"a": [0.0, 1, 2], "b": [5.0, 3, 4]})
    found = rl.explain(rl.r.function(r("function(rows) 2 * rows$a")), rows).contributions
    assert_allclose(found, [[-2, 0], [0, 0], [2, 0]], atol=1e-9)


def test_r_is_never_entered_from_another_thread_or_sent_to_another_process():
    double = rl.r.function("function(x) 2 * x")
    with ThreadPoolExecutor(1) as pool, pytest.raises(rl.ResidlensError, match="main thread"):
        pool.submit(double, 1).result()
    with pytest.raises(rl.ResidlensError, match="only in this process"):
        pickle.dumps(double)


@pytest.mark.parametrize("work", ["repeat sum(1:10)", "Sys.sleep(600)"])
def test_ctrl_c_inside_an_r_model_stops_the_job(work):
    code = f"""
import signal, pandas as pd, residlens as rl
signal.signal(signal.SIGINT, signal.default_int_handler)
model = rl.r.function("function(p, table) {{ system('echo inside'); {work} }}")
try: rl.glue.run(model, pd.DataFrame({{"time": range(9), "observed": range(9)}}), ranges={{"k": (0, 1)}})
except KeyboardInterrupt: print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "inside\n"
            with pytest.raises(subprocess.TimeoutExpired):
                job.wait(0.5)
            job.send_signal(signal.SIGINT)
            assert job.communicate(timeout=120)[0].split()[-1] == "stopped"  # Each worker says "inside".
        finally:
            job.kill()


def test_a_generic_finds_the_users_own_methods(r):
    r("flow.default <- function(x, table) x$k * table$rain; NULL")
    generic = rl.r.function("function(x, table) UseMethod('flow')")
    table = pd.DataFrame({"time": range(3), "rain": [1.0, 2, 4], "observed": [2.0, 4, 8]})
    assert list(generic({"k": 2}, table)) == [2, 4, 8]
    assert rl.glue.run(generic, table, parameters={"k": [2]}).scores["nse"][0] == 1


@pytest.mark.parametrize("result", ["flow", "data.frame(time = table$time, simulated = flow)"])
def test_a_models_units_are_converted_to_those_of_the_observations(result):
    model = rl.r.function(f"function(p, table) {{ flow <- units::set_units(p$k * table$observed, 'm/d'); {result} }}")
    table = pd.DataFrame({"time": range(3), "observed": [2.0, 4, 8]})
    table.attrs["units"] = {"observed": "mm/d"}
    assert rl.glue.run(model, table, parameters={"k": [0.001]}).scores["nse"][0] == pytest.approx(1)
