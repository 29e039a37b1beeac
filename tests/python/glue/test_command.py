import json

import numpy as np
import pandas as pd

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
