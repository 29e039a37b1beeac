"""The examples that use R, on real data."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import residlens as rl

pytestmark = pytest.mark.r

ROOT = Path(__file__).parents[3]
WITH_THE_PACKAGE = "pkgload::load_all(Sys.getenv('PACKAGE'), FALSE, export_all = FALSE, quiet = TRUE)"


@pytest.fixture
def run(data, tmp_path):
    """Run an example in a process of its own, and give what it printed."""

    def run(name, *arguments, **environment):
        script = str(ROOT / "examples" / name)
        in_r = ["Rscript", "-e", WITH_THE_PACKAGE, "-e", "source(Sys.getenv('SCRIPT'))"]
        environment |= {"PACKAGE": str(ROOT), "SCRIPT": script, "RETICULATE_PYTHON": sys.executable}
        environment = os.environ | environment | {"RESIDLENS_DATA": str(data.resolve())}
        command = [*(in_r if name.endswith(".R") else [sys.executable, script]), *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_glue_in_r_finds_that_pdm_is_too_wet_and_misses_the_floods_of_the_leaf_river(run, data, tmp_path):
    printed, out = run("leaf_river_glue.R", "600"), tmp_path / "residlens-leaf"
    ensemble, diagnosis = rl.load(out / "ensemble.rlens"), rl.load(out / "diagnosis.rlens")

    leaf = pd.read_csv(data / "catchment/leaf_river.csv", parse_dates=["time"]).query("time < '1958-10-01'")
    flows = np.array([rl.models.pdm(one, leaf) for one in ensemble.parameters.to_dict("records")])
    observed, calibration = leaf["observed"].to_numpy(), leaf["time"].between("1949-10-01", "1955-09-30").to_numpy()
    nse = 1 - ((flows - observed)[:, calibration] ** 2).mean(axis=1) / observed[calibration].var()
    assert len(nse) > 20
    assert nse.min() >= 0.6
    assert_allclose(ensemble.weights, nse / nse.sum(), rtol=1e-9)

    floods = observed[365:] > np.quantile(observed[365:], 0.99)
    missed = (flows.max(axis=0) < observed)[365:][floods].mean()
    assert missed > 0.5
    assert float(printed.split()[-1]) == pytest.approx(missed, abs=0.005)
    assert diagnosis.structured
    assert list(diagnosis.importance.index[:2]) == ["scale", "rain"]
    assert diagnosis.bias_interval[0] > 0
    assert any("365 rows of the warm-up" in note for note in diagnosis.notes)
    assert all("mm/d" in (out / name).read_text() for name in ("glue.html", "diagnosis.html"))


def test_a_caret_model_is_explained_in_python_and_predicts_a_network_without_r(run, r, tmp_path):
    run("mixed_lab/1-train.R")
    run("mixed_lab/2-explain.py")
    run("mixed_lab/3-predict.py", "3000", R_HOME=str(tmp_path / "no R here"))
    out = tmp_path / "residlens-lab"

    importance = rl.load(out / "roughness.rlens").importance
    assert importance[["lengthkm", "pathlength"]].max() < importance[["slope", "arbolatesu"]].min() / 10

    network, found = pd.read_parquet(out / "network.parquet"), pd.read_parquet(out / "n.parquet")
    assert found["comid"].tolist() == network["comid"].astype(str).tolist()
    sound = (network["slope"] > 1e-5) & (network[["arbolatesu", "lengthkm", "pathlength"]] > 0).all(axis=1)
    assert found["n"].notna().equals(sound)
    assert found["reason"].isna().equals(sound)

    rows, found = network[sound].drop(columns="comid"), found[sound]
    expected = r("exp(caret::predict.train(readRDS(path), rows))", path=out / "fit.rds", rows=rows)
    assert_allclose(found["n"], expected, rtol=1e-9)
    law = 0.2 * rows["slope"] ** 0.2 * rows["arbolatesu"] ** -0.1
    assert (found["n"] / law - 1).abs().median() < 0.05
    gauges = pd.read_csv(out / "gauges.csv")[rows.columns]
    assert found["out_of_range"].equals(((rows < gauges.min()) | (rows > gauges.max())).any(axis=1))
