import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import residlens as rl
from residlens.learners import catalogue
from residlens.learners.forest import expected_error
from residlens.learners.forms import Unstored, form_of
from residlens.learners.quick import extra_trees
from residlens.stats.folds import Fold

L = rl.learners
SMALL = [
    L.TunedForest(settings={"n_estimators": 5}),
    L.QuickTrees(),
    L.GaussianProcess("matern52", "linear"),
    L.BayesianMLPRegressor(hidden=3, cycles=2),
    L.BayesianMLPClassifier(hidden=3, cycles=2),
    L.RelevanceVectorMachine(width=3.0),
    L.BlockedRidge(),
    L.BoostedRidge(),
]


def bent(rows=120):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, np.abs(X[:, 0]) + 0.1 * rng.normal(size=rows)


def test_quick_trees_draw_a_bounded_number_of_rows():
    X, y = bent(900)
    model = L.QuickTrees(most_rows=200).fit(X, y)
    nodes = model.ensemble.nodes
    first = 200 * nodes.share[nodes.starts[:-1] + 1]  # the rows that go left at each root
    np.testing.assert_allclose(first, first.round())
    assert np.bincount(nodes.tree, nodes.column < 0).max() <= 200 // 3
    assert model.score(X[200:], y[200:]) > L.QuickTrees().fit(X[:200], y[:200]).score(X[200:], y[200:]) - 0.1


def test_quick_trees_are_as_accurate_as_scikit_learns():
    X, y = bent(1500)
    peer = ExtraTreesRegressor(32, max_features=0.4, min_samples_leaf=3, random_state=0)
    ours, theirs = (one.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for one in (L.QuickTrees(), peer))
    assert ours > max(theirs - 0.02, 0.8)


def test_each_quick_tree_gives_the_means_of_its_leaves():
    X, y = bent(300)
    found = extra_trees(X, y, seed=1, trees=1, leaf=5).predict(X.astype(np.float32))
    leaves = pd.Series(y).groupby(found)
    np.testing.assert_allclose(leaves.mean(), leaves.mean().index, atol=1e-6)
    assert leaves.size().min() >= 5 and leaves.ngroups > 25


@pytest.mark.parametrize("estimator", SMALL, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(
    "learner", ["gp", "mlp", "rvm", "ridge", "boosted_ridge", "extra_trees", "quick_xgboost", Ridge()], ids=str
)
def test_a_saved_form_predicts_as_its_estimator_does(learner, tmp_path):
    X, y = bent()
    fitted = catalogue.resolve(learner, 0).fit(X, y)
    loaded = rl.load(form_of(fitted).save(tmp_path / "form.rlens"))
    np.testing.assert_allclose(loaded.predict(X), fitted.predict(X), atol=1e-5)


@pytest.mark.parametrize("estimator", [KNeighborsRegressor(), PoissonRegressor()], ids=str)
def test_other_estimators_are_not_mistaken_for_linear_ones(estimator):
    X, y = bent()
    assert isinstance(form_of(estimator.fit(X, y + 1)), Unstored)


def test_a_users_estimator_is_copied_and_seeded_only_where_it_has_no_seed():
    given = make_pipeline(Ridge())
    assert catalogue.resolve(given, 7).get_params()["ridge__random_state"] == 7
    assert given.get_params()["ridge__random_state"] is None
    assert catalogue.resolve(Ridge(random_state=3), 7).random_state == 3
    assert catalogue.resolve("GP", 7).random_state == 7


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("forrest", "Did you mean 'forest'"),
        (Ridge, "not its class"),
        (LogisticRegression(), "classifier"),
        (3, "not 3"),
    ],
)
def test_what_is_no_learner_is_refused(learner, message):
    with pytest.raises(rl.ResidlensError, match=message):
        catalogue.resolve(learner, 0)


def test_ridge_agrees_with_scikit_learn():
    X, y = bent()
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = Ridge(alpha=0.3 * len(y)).fit(z, y).predict(z)
    np.testing.assert_allclose(L.BlockedRidge(0.3).fit(X, y).predict(X), expected)


def test_the_folds_that_are_given_choose_the_penalty():
    x = np.tile(np.linspace(-1, 1, 20), 2)
    y, first = x * np.repeat([1, -1], 20), np.arange(20)
    alike, opposed = Fold(first[::2], first[1::2]), Fold(first, first + 20)
    penalties = [catalogue.fit(L.BlockedRidge(), x[:, None], y, [fold]).penalty_ for fold in (alike, opposed)]
    assert penalties[0] < 0.01 < 10 < penalties[1]


@pytest.mark.parametrize("validation", ["blocked", "oob"])
def test_the_forest_tunes_four_settings_and_learns(validation):
    X, y = bent(300)
    forest = L.TunedForest(trials=6, validation=validation).fit(X[:200], y[:200])
    assert set(forest.settings_) == {"min_samples_leaf", "max_features", "max_leaf_nodes", "n_estimators"}
    assert forest.score(X[200:], y[200:]) > 0.7
    np.testing.assert_allclose(form_of(forest).predict(X), forest.predict(X))


def test_a_forest_converts_its_trees_once_and_again_after_a_refit():
    from residlens.learners.forest import TunedForest

    X = np.random.default_rng(0).normal(size=(60, 2))
    forest = TunedForest(trials=1, random_state=0).fit(X, X[:, 0])
    assert forest.ensemble is forest.ensemble
    assert np.allclose(forest.fit(X, X[:, 1]).ensemble.predict(X), forest.predict(X))


def test_a_few_trees_foretell_the_error_of_many():
    rng = np.random.default_rng(0)
    y = rng.normal(size=20_000)
    each = y + 0.3 + rng.normal(size=(60, len(y)))
    assert expected_error(each[:4], y, 60) == pytest.approx(np.mean((each.mean(axis=0) - y) ** 2), rel=0.05)
