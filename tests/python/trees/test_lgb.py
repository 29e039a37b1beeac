import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import residlens as rl
from residlens import ResidlensError, trees


def booster(X, y, categorical="auto", **options):
    settings = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 5, "min_data_per_group": 5, "num_leaves": 9}
    return lightgbm.train(settings | options, lightgbm.Dataset(X, y, categorical_feature=categorical), 8)


def assert_same(model, X):
    ensemble, contributions = trees.from_model(model, X), model.predict(X, pred_contrib=True)
    assert_allclose(ensemble.predict(X), model.predict(X), atol=1e-12)
    assert_allclose(ensemble.shap(X), contributions[:, :-1], atol=1e-12)
    assert ensemble.baseline == pytest.approx(contributions[0, -1], abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"min_gain_to_split": 1e9},
        {"boosting": "dart"},
        *({"objective": name} for name in ("l1", "quantile", "poisson", "tweedie", "binary", "cross_entropy")),
    ],
    ids=str,
)
def test_predictions_and_shap_equal_lightgbms(numbers, options):
    X, y = numbers
    X[y > 3, 0] = X[250:, 1] = np.nan
    X[::5, 2] = 0
    target = y > 2.5 if options.get("objective") in ("binary", "cross_entropy") else np.abs(y)
    assert_same(booster(X[:250], target[:250], **options), X)


@pytest.mark.parametrize(
    "options", [{"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}, {"objective": "binary", "sigmoid": 0.7}]
)
def test_a_forest_is_averaged_and_a_sigmoid_is_scaled(numbers, options):
    X, y = numbers
    model = booster(X, y > 2, **options)
    assert_allclose(trees.from_model(model).predict(X), model.predict(X), atol=1e-12)


def test_text_and_integer_categories_and_a_name_with_a_space(mixed):
    table, y = mixed
    model = booster(table, y)
    assert_same(model, table)
    as_read = table.astype({"soil": object, "reach": float}).iloc[:, ::-1]
    found = rl.explain(model, as_read)
    assert found.exact and list(found.contributions) == list(table) and found.importance["reach"] > 0.1
    assert_allclose(found.contributions, model.predict(table, pred_contrib=True)[:, :-1], atol=1e-12)


def test_plain_integers_that_were_declared_categories(mixed):
    table = mixed[0][["flow", "reach"]].astype(float).assign(reach=lambda rows: rows["reach"] * 1000)
    model = booster(table, mixed[1], ["reach"])
    assert_same(model, table)
    assert_same(model, np.array([[0, 7], [0, -1], [0, 5000], [0, 1e9]]))
    assert trees.from_model(model).nodes.subsets.shape[1] <= 41


def test_an_ordered_category_is_found_among_the_columns(mixed):
    table, y = mixed
    table["soil"] = table["soil"].cat.as_ordered()
    assert_same(booster(table, y), table)


def test_labels_whose_column_is_in_doubt_go_through_predict():
    table = pd.DataFrame({"count": [0, 1, 1] * 20, "grade": pd.Categorical(["low", "top"] * 30, ordered=True)})
    model = booster(table, 3.0 * table["count"] + (table["grade"] == "top"))
    assert not trees.supports(model)
    assert_allclose(rl.explain(model, table[["grade", "count"]]).predicted, model.predict(table))


def test_the_wrappers_stop_at_the_best_round(numbers):
    X, y = numbers
    model = lightgbm.LGBMClassifier(learning_rate=0.9, verbose=-1, n_jobs=1, early_stopping_round=2)
    model.fit(X[:200], y[:200] > 2, eval_set=[(X[200:], y[200:] > 2)])
    assert trees.from_model(model).n_trees == model.best_iteration_ < 100
    assert_allclose(trees.from_model(model).predict(X), model.predict_proba(X)[:, 1], atol=1e-12)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda X, y: lightgbm.LGBMRegressor(), "not fitted"),
        (lambda X, y: booster(X, np.arange(300) % 3, objective="multiclass", num_class=3), "several classes"),
        (lambda X, y: booster(X, y, linear_tree=True), "linear"),
        (lambda X, y: booster(X, y, reg_sqrt=True), "sqrt"),
    ],
)
def test_other_models_are_refused_with_the_reason(numbers, make, reason):
    with pytest.raises(ResidlensError, match=reason):
        trees.from_model(make(*numbers))
