"""The worked examples run on the real data, and come out as docs/examples.md says."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def rmse(rows, column):
    return np.sqrt(np.mean((rows[column] - rows["observed"]) ** 2))


def shell(script, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", EXAMPLES / script, folder], env=environment, check=True)


def test_hypes_own_files_lead_to_its_cold_start(data, tmp_path):
    shell("hype_to_finding.sh", tmp_path)
    first = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))["findings"][0]
    assert "from 2001-01-01 to 2001-02-15" in first and "warm-up" in first


def test_two_models_at_forty_catchments_give_a_ranking_a_link_and_a_figure(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = runpy.run_path(str(EXAMPLES / "large_sample.py"))
    assert list(made["ranking"].ranking.index) == ["calibrated", "regional"]
    assert "aridity" in set(made["diagnosis"].site_links["attribute"])
    assert len(pd.read_csv("residlens-sample/sites.csv")) == 40 and Path("residlens-sample/figure.pdf").stat().st_size


def test_a_deeper_stream_does_better_by_day_and_night_on_later_days(data, tmp_path):
    shell("stream_loggers.sh", tmp_path)
    diagnosed, shadier, deeper = (
        json.loads((tmp_path / name / "summary.json").read_text(encoding="utf-8"))
        for name in ("diagnosed", "shadier", "deeper")
    )
    assert diagnosed["structured"]
    assert "goes most with shortwave" in diagnosed["findings"][0]
    sunny = max(diagnosed["regimes"], key=lambda regime: regime["share_of_error"])
    assert sunny["rule"].startswith("shortwave above")
    assert sunny["mean_residual"] > 0.4

    later = pd.read_csv(tmp_path / "later.csv", parse_dates=["time"])
    assert later["time"].min() == pd.Timestamp("2012-06-16")
    assert [rmse(later, name) for name in ("simulated", "shadier", "deeper")] == pytest.approx(
        [0.39, 0.30, 0.22], abs=0.01
    )
    night = later[~later["time"].dt.hour.between(9, 16)]
    assert rmse(night, "deeper") < rmse(night, "simulated") < rmse(night, "shadier")
    assert (shadier["verdict"], deeper["verdict"]) == ("unclear", "better")
    assert sum(regime["rows"] for regime in deeper["regimes"]) == len(later)


def test_a_saved_lake_corrector_lowers_a_later_years_error_in_every_layer(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = runpy.run_path(str(EXAMPLES / "lake_by_depth.py"))
    assert made["correction"].held_out["time"].max().year == 2014
    assert made["correction"].ratio_interval[1] < 1

    rows = pd.read_csv("residlens-lake/2015.csv")
    assert len(rows) == 237
    assert rmse(rows, "corrected") < 0.75 * rmse(rows, "simulated")
    for _, layer in rows.groupby(np.digitize(rows["depth"], [6, 14])):
        assert rmse(layer, "corrected") < rmse(layer, "simulated")
    assert rows["observed"].between(rows["lower"], rows["upper"]).mean() >= 0.9
    np.testing.assert_allclose(rows["corrected"], made["correction"].predict(made["later"])["corrected"])
    assert "<th>depth</th>" in Path("residlens-lake/report.html").read_text(encoding="utf-8")
