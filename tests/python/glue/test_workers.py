import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.glue import processes, workers
from residlens.glue.record import make_record
from residlens.glue.runner import Runner
from residlens.glue.tables import read_outputs


@pytest.fixture
def spawning(monkeypatch):
    """As on Windows."""
    monkeypatch.setattr(processes, "ways_to_start", lambda _: [processes.Spawned])


def is_gone(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if not state.strip() or state.strip().startswith("Z"):
            return True
        time.sleep(0.05)
    return False


def test_crashes_and_hangs_fail_those_runs_alone(line, table):
    sound = rl.glue.run(line, table, n=80)
    sets = sound.parameters.assign(fault=0.0)
    sets.loc[[0, 17, 18, 79], "fault"], sets.loc[[1, 30, 31, 60], "fault"] = [1, 2, 3, 1], 4

    def model(parameters, table):
        stop, kill = ctypes.CDLL(None).exit, lambda: os.kill(os.getpid(), signal.SIGSEGV)
        [int, lambda: stop(0), kill, lambda: os._exit(3), lambda: time.sleep(600)][int(parameters["fault"])]()
        return line(parameters, table)

    runs = rl.glue.run(model, table, parameters=sets, workers=2, timeout=1)
    assert list(runs.failures.index) == list(sets.index[sets["fault"] > 0])
    # C's exit runs the loaded libraries' destructors, and CatBoost's abort in a copy of the process.
    for run, why in {0: "ended its process", 17: "signal 11", 18: "exit status 3", 30: "timeout of 1 s"}.items():
        assert why in runs.failures[run]
    assert runs.scores.dropna().equals(sound.scores.drop(runs.failures.index))


def test_a_hang_is_ended_with_no_timeout_and_takes_its_programs_with_it(line, table, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_LEAST_PATIENCE", 0.5)

    def model(parameters, table):
        if parameters["a"] == 2:
            child = subprocess.Popen(["sleep", "600"])
            (tmp_path / "pid").write_text(str(child.pid))
            child.wait()
        return line(parameters, table)

    runs = rl.glue.run(model, table, parameters={"a": [1, 2, 3], "c": 0})
    assert (list(runs.failures.index), "a hang" in runs.failures[1]) == ([1], True)
    assert is_gone(int((tmp_path / "pid").read_text()))


def test_workers_stay_up_between_calls_and_end_with_the_runner(table):
    def model(parameters, table):
        time.sleep(0.05)
        return np.r_[os.getpid(), parameters["a"] * table["x"][1:]]

    sets = pd.DataFrame({"a": np.arange(1.0, 13)})
    with Runner(model, make_record(table), workers=2) as runner:
        pids = {pid for _ in range(3) for pid in runner.run(sets).simulations[:, 0]}
    assert (len(pids), runner.made, os.getpid() in pids) == (2, 36, False)
    assert all(is_gone(int(pid)) for pid in pids)


@pytest.mark.parametrize("fast", [False, True])
def test_each_set_runs_on_its_own_table_and_comes_back_by_time(catchment, fast):
    table, good = catchment[::-1], {"cmax": 99, "b": 1, "quick_share": 0.5, "slow_rate": 0.1, "quick_rate": 0.5}
    wetter, model = table.assign(rain=2 * table["rain"]), rl.models.pdm if fast else lambda p, t: rl.models.pdm(p, t)
    with Runner(model, make_record(table)) as runner:
        made = runner.run([good, good | {"b": -1}, good], [None, None, wetter])
        assert list(runner.run([good | {"b": -1}, good]).failures) == [0]
    np.testing.assert_array_equal(made.simulations[::2], [rl.models.pdm(good, t)[::-1] for t in (table, wetter)])
    assert (list(made.failures), np.isnan(made.simulations[1]).all()) == ([1], True)
    _, read = read_outputs(np.nan_to_num(made.simulations[:, ::-1], nan=-9999), table, pd.RangeIndex(3))
    np.testing.assert_array_equal(read.simulations, made.simulations)
    assert list(read.failures) == [1]


def test_runs_that_share_a_file_are_made_again_one_at_a_time(line, table, tmp_path):
    def model(parameters, table):
        np.save(tmp_path / "out.npy", line(parameters, table))
        time.sleep(0.05)
        return np.load(tmp_path / "out.npy")

    options = {"ranges": line.ranges, "n": 12, "workers": 2}
    with pytest.warns(UserWarning, match="one at a time"):
        runs = rl.glue.run(model, table, checkpoint=tmp_path / "work", **options)
    assert runs.scores.equals(rl.glue.run(line, table, n=12).scores)
    assert rl.glue.run(model, table, checkpoint=tmp_path / "work", **options).scores.equals(runs.scores)


@pytest.mark.filterwarnings("error")
def test_an_idle_parameter_or_a_plain_error_is_not_taken_for_a_shared_file(table):
    runs = rl.glue.run(lambda p, t: t["x"] + 1 // int(p["a"]), table, parameters={"a": np.arange(40) % 10}, workers=2)
    assert list(runs.failures.index) == [0, 10, 20, 30]


def test_a_new_interpreter_gives_the_same_runs(spawning, table, tmp_path):
    def model(parameters, table):
        while parameters["a"] == 1 and not (tmp_path / "2.0").exists():  # Only a second worker can end this wait.
            time.sleep(0.05)
        (tmp_path / str(parameters["a"])).touch()
        return parameters["a"] * table["x"] if parameters["a"] else os._exit(0)

    runs = rl.glue.run(model, table, parameters={"a": [1, 2, 0]}, workers=2, timeout=120)
    assert runs.scores[:2].equals(rl.glue.run(model, table, parameters={"a": [1, 2]}, workers=0).scores)
    assert "exit status 0" in runs.failures[2]


def test_a_model_that_cannot_be_sent_still_runs(spawning, line, table):
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="runs in this one"):
        runs = rl.glue.run(lambda p, t: lock and line(p, t), table, n=5, ranges=line.ranges)
    assert runs.scores.equals(rl.glue.run(line, table, n=5, workers=0).scores)


def test_a_model_that_uses_openmp_runs_after_this_process_has(table):
    from lightgbm import LGBMRegressor

    emulator = LGBMRegressor(n_estimators=2, n_jobs=2, verbose=-1).fit(table[["x"]], table["observed"])
    assert not rl.glue.run(lambda p, t: emulator.predict(t[["x"]]), table, parameters={"a": [1]}, timeout=20).failed


@pytest.mark.parametrize(("option", "said"), [("1", "All 3 runs failed"), ("0", "there is no result")])
def test_a_fortran_stop_never_gives_exit_0(table, tmp_path, option, said):
    table.to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "m.py").write_text("import ctypes\nc = ctypes.CDLL(None)\ndef model(p, table):\n    c.exit(0)\n")
    words = f"-m residlens glue in.csv --model m.py --range a=0:1 -n 3 --workers {option}".split()
    environment = os.environ | {"PYTHONPATH": str(Path(rl.__file__).parents[1])}
    ended = subprocess.run([sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (ended.returncode, said in ended.stderr) == (1, True)


def test_a_code_in_the_validation_period_fails_the_run(table):
    def model(parameters, table):
        return (table["observed"] + parameters["a"]).mask((table.index == 55) & (parameters["a"] == 0.1), -9999)

    runs = rl.glue.run(model, table, parameters={"a": [0.1, 0.2, 0.3]}, validation=0.3)
    assert (list(runs.failures.index), "-9999" in runs.failures[0]) == ([0], True)
    np.testing.assert_allclose(runs.behavioural().bounds["lowest"], table["observed"] + 0.2)


@pytest.mark.parametrize(
    "output",
    [
        lambda t: t["x"].to_numpy()[10:],
        lambda t: t["x"][10:],
        lambda t: t.set_index("time")["x"][:4:-1],
        lambda t: pd.DataFrame({"time": t["time"].dt.tz_localize("UTC"), "simulated": t["x"]})[5:],
    ],
)
def test_output_may_leave_out_the_warm_up(table, output):
    options = {"parameters": {"a": 1}, "warmup": 10}
    whole = rl.glue.run(lambda p, t: t["x"], table, **options)
    assert rl.glue.run(lambda p, t: output(t), table, **options).scores.equals(whole.scores)
    with pytest.raises(rl.ResidlensError, match="If it leaves out a warm-up"):
        rl.glue.run(lambda p, t: output(t), table, parameters={"a": 1})


def test_output_is_matched_by_site_as_a_program_writes_it(table):
    both = pd.concat([table.assign(site=1.0), table.assign(site=2.5, observed=table["x"])], ignore_index=True)

    def model(parameters, table):
        return table.assign(simulated=table["observed"], site=table["site"].map("{:g}".format))[::-1]

    assert rl.glue.run(model, both, parameters={"a": 1}).scores["rmse"][0] == 0


@pytest.mark.parametrize(("count", "faults"), [(1, [1, 0, 0]), (2, [1, 1, 0, 0]), (2, [2, 1, 1, 0])])
def test_a_job_whose_first_runs_hang_ends_with_no_timeout(line, table, monkeypatch, capsys, count, faults):
    monkeypatch.setattr(workers, "_LEAST_PATIENCE", 0.4)

    def model(parameters, table):
        [int, lambda: time.sleep(600), lambda: 1 / 0][int(parameters["fault"])]()
        return line(parameters, table)

    runs = rl.glue.run(model, table, parameters={"fault": faults, "a": range(len(faults)), "c": 0}, workers=count)
    assert list(runs.failures.index) == list(np.flatnonzero(faults))
    assert "put off" in capsys.readouterr().err


def test_a_long_job_in_which_every_run_fails_says_why_early(line, table, monkeypatch, capsys):
    monkeypatch.setattr(sys.modules["residlens.glue.run"], "_QUIET_SECONDS", 0)
    with pytest.raises(rl.ResidlensError, match="All 200 runs failed"):
        rl.glue.run(lambda parameters, table: table["rain"], table, ranges=line.ranges, n=200)
    assert capsys.readouterr().err.count("The first gave KeyError: 'rain'") == 1


def test_a_model_may_use_dasks_threads_that_the_session_has_started(line, table):
    import dask.array

    x = dask.array.from_array(table["x"].to_numpy(), 30)
    (x + 1).compute()
    runs = rl.glue.run(lambda parameters, _: (parameters["a"] * x).compute(), table, parameters={"a": [2]}, timeout=20)
    assert runs.failures.empty
