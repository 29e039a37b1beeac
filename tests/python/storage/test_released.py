"""Files that a release wrote keep opening."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.result import Result
from residlens.storage import schema

FOLDER = Path(__file__).parents[2] / "fixtures/format-1"
TABLES = json.loads((FOLDER / "tables.json").read_text())
QUESTIONS = json.loads((FOLDER / "questions.json").read_text())


def opened(name):
    return rl.load(FOLDER / f"{name}.rlens")


@pytest.mark.parametrize("name", TABLES)
def test_tables_are_unchanged(name, tmp_path):
    for result in (opened(name), rl.load(opened(name).save(tmp_path / "again.rlens"))):
        for field, old in TABLES[name].items():
            table = pd.DataFrame(getattr(result, field))
            assert json.loads(table.to_json(orient="split", date_format="iso", double_precision=12)) == old, field


# A saved diagnosis keeps no learner but trees, so these could never predict once they were loaded.
@pytest.mark.parametrize("name", [name for name in QUESTIONS if not re.fullmatch("diagnosis-(ridge|gp|rvm)", name)])
def test_predictions_are_the_old_ones(name):
    found = pd.DataFrame(opened(name).predict(pd.read_csv(FOLDER / f"{QUESTIONS[name]}.csv"))).rename(columns=str)
    # An interval may be recomputed from the stored errors.
    old = pd.read_csv(FOLDER / f"{name}.csv").drop(columns=["lower", "upper"], errors="ignore")
    np.testing.assert_allclose(found[old.columns].astype(float), old.astype(float), rtol=1e-6, atol=1e-9)


def test_an_ensemble_gives_its_old_bounds():
    found = opened("glue-behavioural").quantiles([0.05, 0.5, 0.95])
    np.testing.assert_allclose(found, pd.read_csv(FOLDER / "glue-behavioural.csv"), rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in TABLES if name not in ("trees", "gbm")])
def test_results_report(name, tmp_path):
    result = opened(name)
    assert isinstance(result, Result) and result.findings() and result.summary()
    if not re.search("ridge|gp|rvm|global|lead", name):  # These draw as their siblings do.
        assert "<img" in result.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_they_open_after_every_stored_class_is_renamed(tmp_path):
    package = shutil.copytree(Path(rl.__file__).parent, tmp_path / "residlens", ignore=shutil.ignore_patterns("__pyc*"))
    names = re.compile(rf"\b({'|'.join(kind.home.partition(':')[2] for kind in schema.KINDS.values())})\b")
    for source in package.rglob("*.py"):
        source.write_text(names.sub(r"\1Renamed", source.read_text(encoding="utf-8")), encoding="utf-8")
    code = "import sys, residlens; print(*(type(residlens.load(path)).__name__ for path in sys.argv[1:]))"
    files, environment = sorted(FOLDER.glob("*.rlens")), os.environ | {"PYTHONPATH": str(tmp_path)}
    found = subprocess.check_output([sys.executable, "-c", code, *files], env=environment, text=True).split()
    assert len(found) == len(TABLES) and all(name.endswith("Renamed") for name in found)


@pytest.mark.parametrize("tag", schema.KINDS)
def test_the_schema_lists_every_field_but_live_models(tag):
    module, _, name = schema.KINDS[tag].home.partition(":")
    fields = {
        field.name for field in dataclasses.fields(getattr(import_module(f"residlens.{module}"), name)) if field.init
    }
    listed = set(schema.KINDS[tag].attributes.values())
    assert listed <= fields and fields - listed <= {"function", "model", "own"}


def test_an_older_file_that_cannot_be_migrated_is_not_called_damaged(monkeypatch):
    monkeypatch.setitem(schema.MIGRATIONS, 1, {"roles": lambda fields: fields["absent"]})
    with pytest.raises(rl.ResidlensError, match="format 1 and its checksums hold") as refused:
        opened("comparison")
    assert "damaged" not in str(refused.value)
