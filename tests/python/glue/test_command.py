import json

import numpy as np
import pandas as pd
import pytest

import residlens as rl


def test_the_command_gives_the_python_result(cli, catchment, tmp_path):
    catchment.rename(columns={"rain": "P"}).to_csv(tmp_path / "in.csv", index=False)
    options = "--rain P -n 300 --range cmax=50:300 --log cmax --threshold 0.5 --transform power:2 --combine bayes:kge"
    status, out, _ = cli("glue", tmp_path / "in.csv", *options.split(), "--validation", 0.3, "-o", tmp_path / "out")
    runs = rl.glue.run(rl.models.pdm, catchment, n=300, ranges={"cmax": (50, 300)}, log="cmax", validation=0.3)
    ensemble = runs.likelihood("nse", 0.5).transform("power", 2).combine("kge").behavioural()
    assert status == 0
    assert "In the validation period" in out
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / "rows.csv")["upper"], ensemble.bounds["upper"])
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out" / "runs.csv").query("weight > 0")["weight"], ensemble.weights
    )
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["behavioural"] == len(ensemble)


def test_runs_are_kept_when_none_is_behavioural(cli, table, tmp_path):
    table.to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "model.py").write_text("def line(p, table):\n    return p['a'] * table['x']\n")
    options = ["--model", f"{tmp_path}/model.py:line", "--range", "a=1:3", "-n", 20, "-o", tmp_path / "out"]
    status, _, error = cli("glue", tmp_path / "in.csv", *options, "--threshold", 0.999)
    assert status == 1
    assert "The best nse is 0.9" in error
    status, out, _ = cli("glue", tmp_path / "out" / "runs.rlens", "--top", 0.5, "-o", tmp_path / "out")
    assert (status, "10 of 20 runs" in out) == (0, True)


def test_another_programs_table_is_weighed_in_its_direction(cli, tmp_path):
    (tmp_path / "in.csv").write_text("k,lik,peak\n1,1,10\n2,3,20\n")
    assert cli("glue", "--runs", tmp_path / "in.csv", "--direction", "lik=lower", "-o", tmp_path / "out")[0] == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / "runs.csv")["weight"], [0.75, 0.25])


def test_the_command_goes_on_to_a_diagnosis_and_an_explanation(cli, catchment, tmp_path):
    catchment.to_csv(tmp_path / "in.csv", index=False)
    status, out, _ = cli("glue", tmp_path / "in.csv", "-n", 200, "--diagnose", "--explain", "-o", tmp_path / "out")
    assert status == 0
    assert "Over 400 rows" in out  # The warm-up is left out of the diagnosis.
    assert {"diagnosis.html", "explanation.html", "ways.html"} <= {file.name for file in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("model.py", "from math import exp\ndef line(p, table):\n    return p['a'] * table['x'] + p['c']\n"),
        pytest.param("model.R", "line <- function(p, table) p$a * table$x + p$c\n", marks=pytest.mark.r),
    ],
)
def test_a_model_comes_from_a_python_or_an_r_file(cli, table, line, tmp_path, file, code):
    table.to_csv(tmp_path / "in.csv", index=False)
    (script := tmp_path / file).write_text(code)
    options = [tmp_path / "in.csv", "--range", "a=0:4", "--range", "c=-2:4", "-n", 30, "-o", tmp_path / "out"]
    for model in (script, f"{script}:line"):
        assert cli("glue", *options, "--model", model)[0] == 0
        found = pd.read_csv(tmp_path / "out" / "runs.csv")["nse"]
        np.testing.assert_allclose(found, rl.glue.run(line, table, n=30).scores["nse"])
    assert "no function 'lin', but has 'line'" in " ".join(cli("glue", *options, "--model", f"{script}:lin")[2].split())


def test_stream_heat_is_set_up_on_the_command_line(cli, tmp_path):
    table, reach = rl.demo.case_study().head(48), pd.DataFrame({"distance": [0, 640], "width": [1.5, 2.5]})
    table.to_csv(tmp_path / "in.csv", index=False)
    reach.to_csv(tmp_path / "reach.csv", index=False)
    settings = f"--set reach={tmp_path}/reach.csv --set depth=0.1 --set view_to_sky=0.4 --set canopy_temp=air_temp"
    options = [tmp_path / "in.csv", "--model", "stream_heat", *settings.split(), "-n", 6, "-o", tmp_path / "out"]
    assert cli("glue", *options, "--measure", "rmse")[0] == 0
    found = pd.read_csv(tmp_path / "out" / "runs.csv")
    model = rl.models.stream_heat.configure(reach=reach, depth=0.1, view_to_sky=0.4, canopy_temp="air_temp")
    assert "view_to_sky" not in found
    np.testing.assert_allclose(found["rmse"], rl.glue.run(model, table, parameters=found[["shade"]]).scores["rmse"])
    assert "both --set and --range" in cli("glue", *options, "--range", "depth=0.1:1")[2]


def test_an_hflux_workbook_is_calibrated_on_the_command_line(cli, data, tmp_path):
    workbook = data / "catchment" / "hflux_input.xlsx"
    options = ["--model", "hflux", "--range", "shade_factor=1:1", "-n", 1, "-o", tmp_path]
    assert cli("glue", workbook, *options)[0] == 0
    assert pd.read_csv(tmp_path / "runs.csv")["rmse"].item() == pytest.approx(0.40, abs=0.01)


def test_the_reading_options_reach_a_table_of_runs(cli, tmp_path):
    (tmp_path / "in.csv").write_text("k;objective\n1;1,000\n2;3,000\n3;failed\n")
    options = ["--decimal", "comma", "--missing", "failed", "--likelihoods", "objective", "-o", tmp_path / "out"]
    assert "--direction objective=lower" in cli("glue", "--runs", tmp_path / "in.csv", *options)[2]
    assert cli("glue", "--runs", tmp_path / "in.csv", *options, "--direction", "objective=lower")[0] == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / "runs.csv")["objective"], [1, 3, np.nan])


def test_an_outputs_unit_is_converted_or_refused(tmp_path):
    table = pd.DataFrame({"time": [1, 2, 3], "observed": [2.0, 4, 8]})
    (template := tmp_path / "in.csv").write_text("time,Q (l/s)\n1,{{k}}\n2,4000\n3,8000\n")
    model = rl.glue.command("cp in.csv out.csv", template=template, output="out.csv")
    table.attrs["units"] = {"observed": "m3/s"}
    assert rl.glue.run(model, table, parameters={"k": [2000]}).scores["nse"][0] == pytest.approx(1)
    table.attrs["units"] = {"observed": "mm/d"}
    with pytest.raises(rl.ResidlensError, match="output is in l/s, but observed is in mm/d"):
        rl.glue.run(model, table, parameters={"k": [2000]})
