"""The forecaster's example runs on the real data, and comes out as docs/examples.md says."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import residlens as rl

SCRIPT = Path(__file__).parents[2] / "examples" / "morning_forecast.sh"


def test_each_mornings_forecast_is_issued_at_the_last_observation_and_beats_the_model(data, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    said = subprocess.run(["sh", SCRIPT, tmp_path], env=environment, check=True, capture_output=True, text=True).stdout
    flow = pd.read_csv(data / "runs/sacsma_camels.csv", index_col="time")["observed"]
    assert "steps old" not in said
    for morning, last, days in (("1986-05-10", "1986-05-10", 7), ("1986-05-20", "1986-05-17", 10)):
        rows = pd.read_csv(tmp_path / f"{morning}.csv", index_col="time")
        assert f"The last observation used is from {last}." in said
        assert (rows["issued"] == last).all() and rows["horizon"].tolist() == list(range(1, days + 1))
        observed = flow[rows.index]
        assert rl.metrics.rmse(observed, rows["corrected"]) < rl.metrics.rmse(observed, rows["simulated"])
        assert observed.between(rows["lower"], rows["upper"]).all()
