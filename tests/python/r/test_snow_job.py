"""The example in which an R model lacks snow, on real data."""

import pytest
from test_jobs import run  # noqa: F401

import residlens as rl

pytestmark = pytest.mark.r


def test_a_model_with_no_snow_is_told_so_and_adding_snow_helps(run, tmp_path):  # noqa: F811
    assert "snow" in run("missing_snow.R").split("residlens Location")[0]
    where, comparison = (rl.load(tmp_path / f"residlens-snow/{name}.rlens") for name in ("location", "comparison"))
    leads = where.processes[where.processes["lead"]]
    assert (where.verdict, where.holds, where.was_run) == ("structure", True, True)
    assert leads[["part", "condition"]].to_numpy().tolist() == [["precip", "snowpack"]]
    assert comparison.verdict == "better"
    assert "stored as snow" in (tmp_path / "residlens-snow/location.html").read_text()
