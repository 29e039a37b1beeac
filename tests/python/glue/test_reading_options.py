"""The command line's reading options reach every file that ``residlens glue`` reads."""

import numpy as np
import pandas as pd
import pytest

import residlens as rl

RUNS = 30


@pytest.mark.parametrize("whose", ["", "{}="])
def test_they_reach_another_programs_tables(cli, tmp_path, whose):
    # "1,250" could be a thousand and more, and only the option can say that it is not.
    values = 1 + np.arange(RUNS) / 40
    arguments = []
    for option, column in (("parameters", "k"), ("scores", "rmse"), ("variables", "peak")):
        file = tmp_path / f"{option}.csv"
        pd.DataFrame({"run": range(RUNS), column: values}).to_csv(
            file, sep="\t", decimal=",", float_format="%.3f", index=False, encoding="utf-16-be"
        )
        given = whose.format(file.name)
        arguments += [f"--{option}", file, "--decimal", f"{given}comma", "--encoding", f"{given}utf-16-be"]
    status, _, err = cli("glue", *arguments, "-o", tmp_path / "out")
    assert status == 0, err
    runs = rl.load(tmp_path / "out/result.rlens").runs
    np.testing.assert_allclose([runs.parameters["k"], runs.scores["rmse"], runs.variables["peak"]], [values] * 3)


def test_an_option_for_the_simulations_alone_leaves_the_other_files_be(cli, tmp_path):
    times, offsets = pd.date_range("2020-01-01", periods=12), np.arange(1, RUNS + 1) / 10
    table = pd.DataFrame({"time": times, "observed": np.arange(12.0)})
    table.to_csv(tmp_path / "flow.csv", index=False)
    pd.DataFrame({"k": offsets}).to_csv(tmp_path / "sets.csv", index=False)
    simulations = pd.DataFrame(np.arange(12.0)[:, None] + offsets, times.strftime("%d/%m/%Y")).add_prefix("run")
    simulations.to_csv(tmp_path / "sims.csv", index_label="time")
    files = (tmp_path / "flow.csv", "--parameters", tmp_path / "sets.csv", "--simulations", tmp_path / "sims.csv")
    status, _, err = cli("glue", *files, "--date-order", "sims.csv=dmy", "--measure", "rmse", "-o", tmp_path / "out")
    assert status == 0, err
    np.testing.assert_allclose(rl.load(tmp_path / "out/result.rlens").runs.scores["rmse"], offsets)


def test_they_reach_the_heat_models_reach(cli, tmp_path):
    rl.demo.case_study().head(96).to_csv(tmp_path / "run.csv", index=False)
    (tmp_path / "reach.csv").write_text("distance,width,depth\n0,2,0.1\n300,unsurveyed,0.1\n640,2,0.1\n")
    model = ("--model", "stream_heat", "--set", f"reach={tmp_path / 'reach.csv'}", "--range", "shade=0:1", "-n", 20)
    assert "unsurveyed" in cli("glue", tmp_path / "run.csv", *model, "-o", tmp_path / "out")[2]
    status, _, err = cli(
        "glue", tmp_path / "run.csv", *model, "--missing", "reach.csv=unsurveyed", "-o", tmp_path / "out"
    )
    assert status == 0, err
