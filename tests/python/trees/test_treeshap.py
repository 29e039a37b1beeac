import tracemalloc

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from residlens import ResidlensError, trees


def expected_value(tree, row, known, node=0):
    left, right, column = tree.children_left[node], tree.children_right[node], tree.feature[node]
    if left < 0:
        return tree.value[node].item()
    if column in known:
        goes_left = tree.missing_go_to_left[node] if np.isnan(row[column]) else row[column] <= tree.threshold[node]
        return expected_value(tree, row, known, left if goes_left else right)
    cover = tree.weighted_n_node_samples
    return sum(cover[child] * expected_value(tree, row, known, child) for child in (left, right)) / cover[node]


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 9), st.sampled_from([0, 0.2]))
def test_values_and_interactions_equal_brute_force(shapley, seed, columns, depth, gaps):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, columns)).astype(np.float32)
    X[rng.random(X.shape) < gaps] = np.nan
    model = ExtraTreeRegressor(max_depth=depth, random_state=seed)
    model.fit(X[3:], rng.normal(size=47), sample_weight=rng.lognormal(size=47, sigma=2))
    ensemble = trees.from_model(model)
    for row, values, pairs in zip(X[:3], ensemble.shap(X[:3]), ensemble.interactions(X[:3]), strict=True):
        mean, single, paired = shapley(lambda known, row=row: expected_value(model.tree_, row, known), columns)
        assert ensemble.baseline == pytest.approx(mean, abs=1e-12)
        assert_allclose(values, single, atol=1e-12)
        assert_allclose(pairs, paired, atol=1e-12)


def test_a_forest_agrees_with_shap(numbers):
    X, y = numbers
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    ensemble, peer = trees.from_model(model), shap.TreeExplainer(model)
    assert_allclose(ensemble.shap(X), peer.shap_values(X), atol=1e-11)
    assert_allclose(ensemble.interactions(X[:20]), peer.shap_interaction_values(X[:20]), atol=1e-11)


def test_an_unpruned_forest_on_mostly_zeros_adds_up():
    rng = np.random.default_rng(0)
    X = rng.random((300, 100)) * (rng.random((300, 100)) < 0.05)
    model = RandomForestRegressor(10, random_state=0).fit(X, rng.normal(size=300))
    assert max(tree.get_depth() for tree in model) > 50
    ensemble = trees.from_model(model)
    assert_allclose(ensemble.baseline + ensemble.shap(X).sum(axis=1), model.predict(X), atol=1e-11)


def test_a_path_through_150_columns_stays_exact():
    """The tree is 1 where all columns are 0. Trained on one row for each column, its values have a closed form."""
    X = np.vstack([np.zeros(150), np.eye(150)])
    model = DecisionTreeRegressor(random_state=0).fit(X, np.arange(151) == 0)
    order = model.tree_.feature[model.tree_.feature >= 0]
    shares = 1 - 1 / np.arange(151, 1, -1)
    t = np.linspace(0, 1, 20_001)[:, None]
    factors = shares * (1 - t) + t
    expected = np.trapezoid(factors.prod(axis=1, keepdims=True) * (1 - shares) / factors, t, axis=0)
    assert_allclose(trees.from_model(model).shap(X[:1])[0, order], expected, atol=1e-8)


@pytest.mark.parametrize("scale", [1e-5, 1e5])
def test_values_scale_with_the_target(numbers, scale):
    X, y = numbers
    fit = DecisionTreeRegressor(max_depth=4, min_samples_leaf=20, random_state=0).fit
    assert_allclose(
        trees.from_model(fit(X, y * scale)).shap(X) / scale, trees.from_model(fit(X, y)).shap(X), atol=1e-10
    )


def test_groups_are_sums_of_columns(numbers):
    X, y = numbers
    ensemble = trees.from_model(RandomForestRegressor(3, random_state=0).fit(X, y))
    groups = [2.0, 0.0, 2.0, 3.0]
    member = np.eye(4)[[2, 0, 2, 3]]
    assert_allclose(ensemble.shap(X, groups), ensemble.shap(X) @ member, atol=1e-12)
    assert_allclose(ensemble.interactions(X, groups), member.T @ ensemble.interactions(X) @ member, atol=1e-12)


@pytest.mark.parametrize("groups", [[0, 1], [0, 1, 2, -1], [0, 1, 2, 0.5], list("abcd"), [0, 1, 2, np.inf]])
def test_bad_groups_are_refused(numbers, groups):
    with pytest.raises(ResidlensError, match="each of the model's 4 columns"):
        trees.from_model(DecisionTreeRegressor().fit(*numbers)).shap(numbers[0], groups)


def test_grouping_holds_neither_the_wide_values_nor_a_copy_of_the_input(monkeypatch):
    monkeypatch.setenv("RESIDLENS_THREADS", "2")
    X = np.random.default_rng(0).random((100_000, 100), dtype=np.float32)
    ensemble = trees.from_model(DecisionTreeRegressor(max_depth=3).fit(X[:50], X[:50, 0]))
    ensemble.shap(X[:1])
    tracemalloc.start()
    ensemble.shap(X, np.arange(100) // 50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_too_many_interactions_are_refused_before_any_work():
    ensemble = trees.from_model(DecisionTreeRegressor().fit(np.eye(100), np.arange(100)))
    with pytest.raises(ResidlensError, match="sample of the rows"):
        ensemble.interactions(np.broadcast_to(0.0, (10**6, 100)))


def test_results_depend_on_neither_the_cores_nor_the_other_rows(numbers, monkeypatch):
    ensemble = trees.from_model(RandomForestRegressor(6, random_state=0).fit(*numbers))
    X = np.random.default_rng(0).normal(size=(4001, 4))
    methods = ensemble.predict, ensemble.shap, ensemble.interactions
    together = [method(X) for method in methods]
    monkeypatch.setenv("RESIDLENS_THREADS", "1")
    for method, expected in zip(methods, together, strict=True):
        assert_array_equal(method(X[77:]), expected[77:])
        assert_array_equal(method(X[-1:]), expected[-1:])
