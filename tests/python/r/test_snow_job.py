"""The example in which an R model lacks snow, on real data."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import residlens as rl

pytestmark = pytest.mark.r

ROOT = Path(__file__).parents[3]
CODE = "pkgload::load_all(Sys.getenv('PACKAGE'), export_all = FALSE, quiet = TRUE); source(Sys.getenv('SCRIPT'))"


def test_a_model_with_no_snow_is_told_so_and_adding_snow_helps(data, tmp_path):
    environment = os.environ | {"PACKAGE": str(ROOT), "SCRIPT": str(ROOT / "examples/missing_snow.R")}
    environment |= {"RETICULATE_PYTHON": sys.executable, "RESIDLENS_DATA": str(data.resolve())}
    done = subprocess.run(["Rscript", "-e", CODE], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "snow" in done.stdout.split("residlens Location")[0]
    where, comparison = (rl.load(tmp_path / f"residlens-snow/{name}.rlens") for name in ("location", "comparison"))
    leads = where.processes[where.processes["lead"]]
    assert (where.verdict, where.holds, where.was_run) == ("structure", True, True)
    assert leads[["part", "condition"]].to_numpy().tolist() == [["precip", "snowpack"]]
    assert comparison.verdict == "better"
    assert "stored as snow" in (tmp_path / "residlens-snow/location.html").read_text()
