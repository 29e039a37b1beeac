import numpy as np
import pytest

from residlens.learners.tuning import Range, tune

SPACE = {"rate": Range(1e-4, 1.0, log=True), "depth": Range(1, 9), "kind": ["a", "b"]}


def bowl(calls, job):
    settings, fold = job
    calls.append(job)
    return (np.log10(settings["rate"]) + 2) ** 2 + abs(settings["depth"] - 4) / 4 + (settings["kind"] == "a"), fold


def test_the_search_nears_a_known_minimum_and_keeps_to_its_space():
    found = tune(bowl, [], SPACE, folds=3, trials=50, seed=0)
    assert found[0].loss < 0.3
    assert [trial.loss for trial in found] == sorted(trial.loss for trial in found)
    assert all(type(trial.settings["depth"]) is int and trial.extras == [0, 1, 2] for trial in found)


def test_threads_do_not_change_the_trials_but_the_seed_does():
    def tried(**options):
        return [trial.settings for trial in tune(bowl, [], SPACE, folds=3, trials=11, **options)]

    assert tried(seed=1, threads=True) == tried(seed=1, threads=False) != tried(seed=2)


@pytest.mark.parametrize("prune", [True, False])
def test_pruning_saves_folds_and_a_given_start_is_tried_first(prune):
    start, calls = {"rate": 0.01, "depth": 4, "kind": "b"}, []
    found = tune(bowl, calls, SPACE, folds=6, trials=12, seed=0, first=[start], prune=prune, threads=False)
    assert calls[0][0] == found[0].settings == start
    assert (len(calls) < 72) == (len(found) < 12) == prune


def test_a_trial_that_fails_never_wins():
    def fragile(_, job):
        return (np.nan if job[0]["depth"] < 5 else job[0]["depth"]), None

    assert tune(fragile, None, {"depth": Range(1, 9)}, folds=3, trials=12, seed=0)[0].settings["depth"] >= 5
