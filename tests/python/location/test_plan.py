import json

import numpy as np
import pandas as pd
import pytest

import residlens as rl


def test_the_command_writes_a_plan_and_reads_its_outputs_back(river, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = river.table()
    table.to_csv("flow.csv", index=False)
    values = [word for value in ("share=0.5", "quick=0.22", "slow=0.03") for word in ("--value", value)]
    assert cli("locate", "--plan", *values, "-o", "out")[0] == 0
    sets = pd.read_csv("out/plan.csv", index_col="run")
    assert list(sets["quick"]) == [0.22, 0.22, 0.22, 0.11, 0.44, 0.22, 0.22]

    outputs = pd.DataFrame({f"run{run}": river.model(one, table) for run, one in sets[::-1].iterrows()})
    outputs.round(5).assign(time=table["time"], run1=-9999).to_csv("outputs.csv", index=False)
    status, out, _ = cli(
        "locate", "flow.csv", "--parameters", "out/plan.csv", "--simulations", "outputs.csv", "-o", "out"
    )
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (status, summary["verdict"], summary["runs"], summary["was_run"]) == (0, "parameter", 7, False)
    assert summary["suggested"] == pytest.approx(river.truth, rel=0.05)
    assert "run 1, share = 0.25" in " ".join(out.split())
    assert (tmp_path / "out/plan.csv").exists()


def test_the_command_runs_a_model_or_starts_from_glue(river, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = {"cmax": 150, "b": 0.5, "quick_share": 0.7, "slow_rate": 0.02, "quick_rate": 0.5}
    table = river.table().assign(pet=2.0)
    table["observed"] = rl.models.pdm(truth, table) * np.random.default_rng(0).lognormal(0, 0.1, len(table))
    table.to_csv("flow.csv", index=False)
    pd.DataFrame([truth | {"slow_rate": 0.05}]).to_csv("start.csv", index=False)
    assert cli("locate", "flow.csv", "--parameters", "start.csv", "-o", "out")[0] == 0
    first = pd.read_csv("out/parameters.csv").iloc[0]
    assert (first["name"], first["suggested"]) == ("slow_rate", pytest.approx(0.02, rel=0.1))

    rl.glue.run(rl.models.pdm, table, n=100).behavioural("nse", top=0.1).save("glue.rlens")
    assert cli("locate", "glue.rlens", "-o", "out")[0] == 0
    assert rl.load("out/result.rlens").suggested["quick_rate"] == pytest.approx(0.5, rel=0.1)


def test_a_plan_stays_within_the_ranges_and_keeps_fixed_parameters():
    sets = rl.locate_plan(
        {"top": 1.0, "signed": 0.0, "fixed": 3}, {"top": (0.1, 1), "signed": (-2, 2), "fixed": (3, 3)}
    )
    assert sets.to_dict("list") == {
        "top": pytest.approx([1, 0.5, 0.5**0.5, 1, 1]),
        "signed": [0, 0, 0, -1, 1],
        "fixed": [3] * 5,
    }


def test_sets_that_are_no_plan_are_refused(river):
    sets = pd.DataFrame({"share": [0.5, 0.6], "quick": [0.4, 0.5]})
    with pytest.raises(rl.ResidlensError, match="Run 1 differs from the first in 'share', 'quick'"):
        rl.locate(None, river.table(), parameters=sets, simulations=np.ones((2, 1500)))
