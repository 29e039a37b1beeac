import importlib
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import residlens as rl
from residlens.glue.fingerprint import fingerprint
from residlens.glue.record import make_record
from residlens.glue.runner import Runner

OLD = Path(__file__).parent / "format-1"
SOURCE = """
import functools, math
LIMIT, NAMES = 0.2, {"rate", "other"}
settings = {"loss": 2}

class Store:
    depth = 1
    def drain(self, rate):
        return self.depth * 7

@functools.cache
def slow(rate):
    return Store().drain(rate) * settings["loss"] * 5

def model(p, table, power=3):
    return table["x"] * math.sqrt(sum(slow(p[n]) ** power for n in NAMES & set(p)) if p["rate"] < LIMIT else 1)
"""


def defined(source):
    exec(compile(source, "model.py", "exec"), names := {"__name__": "script"})
    return names["model"]


def logging(line, log):
    def model(parameters, table):
        with log.open("a") as file:
            file.write("x")
        if log.stat().st_size == 31:
            raise KeyboardInterrupt
        return line(parameters, table) * (np.nan if parameters["a"] > 3.9 else 1)

    return model


@pytest.mark.parametrize("workers", [0, 1])
def test_an_interrupted_job_resumes(line, table, tmp_path, workers):
    model, options = logging(line, log := tmp_path / "log"), {"n": 40, "ranges": line.ranges, "workers": workers}
    with pytest.raises(KeyboardInterrupt):
        rl.glue.run(model, table, checkpoint=tmp_path, **options)
    before = log.stat().st_size
    resumed = rl.glue.run(model, table, checkpoint=tmp_path, **options)
    assert log.stat().st_size - before <= 10 + 4
    whole = rl.glue.run(model, table, **options)
    assert resumed.scores.equals(whole.scores)
    assert resumed.failures.equals(whole.failures)
    assert resumed.behavioural().bounds.equals(whole.behavioural().bounds)


def test_a_runners_calls_are_replayed(line, table, tmp_path):
    model, sets = logging(line, log := tmp_path / "log"), [{"a": a, "c": 0} for a in (1, 2, 3)]

    def job():
        with Runner(model, make_record(table), checkpoint=tmp_path) as runner:
            return [runner.run(sets, one).simulations for one in (None, table.assign(x=1.0), table.assign(x=2.0))]

    np.testing.assert_array_equal(job(), job())
    assert log.stat().st_size <= 9 + 3


def test_a_checkpoint_from_other_inputs_is_refused(line, table, tmp_path):
    job = {"model": line, "table": table, "n": 9, "ranges": line.ranges, "checkpoint": tmp_path}
    rl.glue.run(**job)
    changes = {
        "parameter sets": {"seed": 1},
        "table": {"table": table.assign(x=table["x"] + (table.index == 4))},
        "observations, periods": {"warmup": 2},
        "model": {"model": lambda p, t: line(p, t) + 0.001},
        "measures or transform": {"transform": "sqrt"},
    }
    for what, change in changes.items():
        with pytest.raises(rl.ResidlensError, match=f"another job, which differs in its {what}"):
            rl.glue.run(**job | change)


def test_a_checkpoint_is_refused_after_a_rare_branch_is_mended(table, tmp_path):
    for seed in range(10):
        job = {"table": table, "n": 30, "ranges": {"rate": (0, 1)}, "seed": seed, "checkpoint": tmp_path / str(seed)}
        rl.glue.run(defined(SOURCE), **job, workers=0)
        with pytest.raises(rl.ResidlensError, match="model's code"):
            rl.glue.run(defined(SOURCE.replace("* 5", "* 4")), **job)


def test_whatever_a_model_refers_to_counts_and_nothing_else():
    same = fingerprint(defined(SOURCE))
    assert fingerprint(defined(f"# A comment\nunused = 1\n\n{SOURCE}")) == same
    for edit in [("0.2", "0.3"), (": 2", ": 3"), ("depth = 1", "depth = 2"), ("* 7", "+ 7"), ("=3", "=2"), ("<", ">")]:
        assert fingerprint(defined(SOURCE.replace(*edit))) != same, edit
    assert fingerprint(partial(max, 1)) != fingerprint(partial(max, 2))
    assert fingerprint(rl.models.PDM()) == fingerprint(rl.models.pdm) != fingerprint(rl.models.PDM(rain="P"))


@pytest.mark.parametrize("source", ["import soil\ndef model():\n soil.drain()", "def model():\n import soil"])
def test_a_module_beside_the_model_counts(tmp_path, monkeypatch, source):
    monkeypatch.syspath_prepend(tmp_path)
    found = set()
    for rate in (1, 22, 22):
        (tmp_path / "soil.py").write_text(f"def drain():\n    return {rate}\n")
        importlib.invalidate_caches()
        found.add(fingerprint(defined(source)))
        sys.modules.pop("soil", None)
    assert len(found) == 2


def test_a_change_to_a_file_that_the_model_reads_is_refused(table, tmp_path):
    (file := tmp_path / "area").write_text("1")
    job = {"model": lambda p, t: t["x"] * int(file.read_text()), "parameters": {"a": 1}, "checkpoint": tmp_path}
    rl.glue.run(table=table, **job)
    file.write_text("2")
    with pytest.raises(rl.ResidlensError, match="run 0 now gives other values"):
        rl.glue.run(table=table, **job)


def test_an_earlier_releases_checkpoint_is_explained(line, table):
    with pytest.raises(rl.ResidlensError, match="earlier release, which did not record the model's code"):
        rl.glue.run(line, table, checkpoint=OLD / "checkpoint")
    assert rl.load(OLD / "checkpoint" / "runs-00000000.rlens").runs.tolist() == [0]


def test_an_earlier_releases_runs_at_two_sites_say_how_they_were_scored_and_run_again():
    ensemble = rl.load(OLD / "two-sites.rlens").with_model(lambda p, t: p["a"] * t["observed"]).behavioural()
    np.testing.assert_allclose(ensemble.bounds["highest"], 1.2 * ensemble.bounds["observed"])
    assert "scored as one series" in " ".join(ensemble.findings())
