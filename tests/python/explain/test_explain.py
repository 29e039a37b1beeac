from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import shap
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import residlens as rl
from residlens.explain.attribution import attribute
from residlens.features.bases import principal_axes


def sample(seed=0, rows=30):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 3)) + 5, columns=["a", "b", "c"])
    return X, np.sin(X["a"]) + X["b"] * X["c"]


def brute_force(predict, X):
    found = pd.DataFrame(0.0, index=X.index, columns=X.columns)
    orders = list(permutations(X.columns))
    for row in X.index:
        for order in orders:
            mixed = X.copy()
            for name in order:
                before = predict(mixed).mean()
                mixed[name] = X[name][row]
                found.loc[row, name] += (predict(mixed).mean() - before) / len(orders)
    return found


def test_any_estimator_gets_exact_shapley_values():
    X, y = sample(rows=8)
    model = SVR().fit(X, y)
    np.testing.assert_allclose(rl.explain(model, X).contributions, brute_force(model.predict, X), atol=1e-9)


def test_a_function_of_many_mixed_columns_adds_up():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20, 6)), columns=list("abcdef")).assign(gate=["open", "shut"] * 10)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    e = rl.explain(lambda rows: rows["a"] * rows["b"] + 3.0 * (rows["gate"] == "open"), X)
    np.testing.assert_allclose(e.baseline + e.contributions.sum(axis=1), e.predicted)
    np.testing.assert_allclose(e.contributions["gate"], [1.5, -1.5] * 10)
    assert not e.contributions["c"].any() and np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_trees_match_shap_with_shuffled_and_extra_columns():
    X, y = sample()
    model = GradientBoostingRegressor(n_estimators=20, random_state=0).fit(X, y)
    e = rl.explain(model, X[["c", "a", "b"]].assign(extra=1))
    np.testing.assert_allclose(e.to_shap().values, shap.TreeExplainer(model).shap_values(X), atol=1e-6)
    assert rl.explain(model, X.head(1)).contributions.equals(e.contributions.head(1))
    with pytest.raises(rl.ResidlensError, match="lacks 'c'"):
        rl.explain(model, X[["a", "b"]])


@given(st.integers(0, 1000), st.booleans())
def test_components_of_a_linear_model_map_back_exactly(seed, scaled):
    X, y = sample(seed)
    model = make_pipeline(*[StandardScaler()] * scaled, PCA(), LinearRegression()).fit(X, y)
    expected = (X - X.mean()) * LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(rl.explain(model, X).contributions, expected, atol=1e-6)


def test_flipping_a_components_sign_changes_nothing():
    X, y = sample(rows=100)
    z = ((X - X.mean()) / X.std()).to_numpy()

    def contributions(axes):
        model = GradientBoostingRegressor(n_estimators=20, max_depth=1).fit(z @ axes, y)
        return attribute(model, z, list(X), rotation=axes).values(z)

    np.testing.assert_allclose(
        contributions(principal_axes(z) * [1, -1, -1]), contributions(principal_axes(z)), atol=1e-9
    )


@pytest.mark.parametrize("whiten", [False, True])
def test_a_pipeline_with_fewer_components_adds_up(whiten):
    X, y = sample()
    model = make_pipeline(StandardScaler(), PCA(2, whiten=whiten), SVR()).fit(X, y)
    e = rl.explain(model, X)
    np.testing.assert_allclose(e.baseline + e.contributions.sum(axis=1), model.predict(X))


def test_the_command_line_explains_a_saved_model(cli, tmp_path):
    X, y = sample()
    model = xgb.XGBRegressor(n_estimators=5).fit(X, y)
    model.save_model(tmp_path / "model.json")
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert cli("explain", tmp_path / "model.json", tmp_path / "rows.csv", "-o", tmp_path / "out")[0] == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out/rows.csv")["predicted"], model.predict(X), rtol=1e-5)


def test_a_linear_model_is_explained_against_all_rows_whatever_the_seed():
    from sklearn.linear_model import LinearRegression

    X = pd.DataFrame(np.random.default_rng(0).lognormal(size=(300, 2)), columns=["a", "b"])
    model = LinearRegression().fit(X, X @ [2, -1])
    for seed in (0, 1):
        assert np.allclose(rl.explain(model, X, seed=seed).contributions, (X - X.mean()) * [2, -1])
    for broken, rows in ((LinearRegression(), X), (model, X.mask(X > 3))):
        with pytest.raises(rl.ResidlensError, match="could not predict"):
            rl.explain(broken, rows)


def test_a_function_sees_the_labels_of_its_table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)))
    e = rl.explain(lambda rows: 3 * rows[1], X)
    assert np.allclose(e.contributions["1"], 3 * (X[1] - X[1].mean()))
    with pytest.raises(rl.ResidlensError, match="lacks '0'"):
        rl.cluster(e).predict(e.contributions[["1"]])


@pytest.mark.parametrize(
    "model", [lambda rows: rows["a"].ewm(alpha=0.3).mean(), lambda rows: rows["b"] * (rows["a"] - rows["a"].mean())]
)
def test_a_function_that_looks_at_other_rows_is_refused(model):
    with pytest.raises(rl.ResidlensError, match="changes with the rows"):
        rl.explain(model, sample()[0])


def test_trees_are_explained_against_a_background_that_is_given():
    X, y = sample()
    model, rows = GradientBoostingRegressor(n_estimators=10, random_state=0).fit(X, y), X[:5]
    found = rl.explain(model, rows, background=rows)
    np.testing.assert_allclose(found.contributions, brute_force(model.predict, rows), atol=1e-9)


def test_a_classifier_says_which_class_is_explained():
    X, y = sample()
    model = GradientBoostingClassifier(n_estimators=2).fit(X, np.where(y > y.median(), "wet", "dry"))
    assert "the log odds of the class 'wet'" in rl.explain(model, X).notes[1]
    with pytest.raises(rl.ResidlensError, match="has 3 classes"):
        rl.explain(model.fit(X, np.arange(len(X)) % 3), X)
