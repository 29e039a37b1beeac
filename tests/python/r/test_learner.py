import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import residlens as rl
from residlens.stats.folds import Fold

pytestmark = pytest.mark.r


@pytest.fixture(scope="module")
def run():
    """Generated: the model is 1 too high where `sun` is above 0.5."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": range(300), "sun": rng.normal(size=300), "wind": rng.normal(size=300)})
    table["observed"] = 10 + rng.normal(size=300)
    return table.assign(simulated=table["observed"] + (table["sun"] > 0.5) + rng.normal(0, 0.1, 300))


def test_a_caret_method_diagnoses_by_its_name(run):
    found = rl.diagnose(run, learner="gbm", lags=0, folds=3)
    assert found.importance.index[0] == "sun" and found.skill > 0.7


def test_a_corrector_with_a_caret_gbm_is_saved(run, tmp_path):
    corrector = rl.correct(run, learner="gbm")
    assert corrector.weights.idxmax() == "gbm" and corrector.scores.loc["gbm", "ratio"] < 0.6
    pd.testing.assert_frame_equal(rl.load(corrector.save(tmp_path / "c.rlens")).predict(run), corrector.predict(run))


def test_caret_is_tuned_on_the_folds_that_it_is_given():
    x = pd.DataFrame({"x": np.arange(40.0)})
    y, places = np.where(x["x"] // 2 % 2, 1.0, -1.0), np.arange(40)
    learner = rl.r.caret("knn", tuneGrid=pd.DataFrame({"k": [1, 9]}))
    beside = [Fold(np.setdiff1d(places, [row, row - 1]), np.array([row])) for row in (10, 20)]  # Its twin is nearest.
    apart = [Fold(np.setdiff1d(places, [row, row + 1]), np.array([row])) for row in (10, 20)]
    assert [learner.fit(x, y, folds).chosen_["k"] for folds in (beside, apart)] == [1, 9]


def test_the_seed_repeats_a_fit_and_leaves_the_random_state_of_r_alone(r, run):
    expected = r("set.seed(5); first <- runif(1); set.seed(5); first")
    X, learner = run[["sun", "wind"]], rl.r.caret("gbm", tuneLength=1)
    first, second, other = (learner.set_params(random_state=s).fit(X, run["sun"]).predict(X) for s in (1, 1, 2))
    assert_allclose(first, second, rtol=0)
    assert not np.allclose(first, other) and r("runif(1)") == expected


@pytest.mark.parametrize(("typed", "meant"), [("forrest", "forest"), ("gbmm", "gbm")])
def test_a_mistyped_learner_gets_the_nearest_name(run, typed, meant):
    with pytest.raises(rl.ResidlensError, match=f"Did you mean '{meant}'"):
        rl.diagnose(run, learner=typed)
