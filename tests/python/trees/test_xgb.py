import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import residlens as rl
from residlens import ResidlensError, trees

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")


def regressor(**options):
    return xgboost.XGBRegressor(**{"n_estimators": 10, "max_depth": 4, "n_jobs": 1} | options)


def assert_same(model, X):
    ensemble = trees.from_model(model)
    matrix = xgboost.DMatrix(X, missing=model.missing, enable_categorical=True)
    expected = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)
    assert_allclose(ensemble.predict(X), expected, atol=1e-5, rtol=1e-5)
    assert_allclose(ensemble.predict(X, margin=True), model.predict(X, output_margin=True), atol=1e-5)
    contributions = model.get_booster().predict(matrix, pred_contribs=True)
    assert_allclose(ensemble.shap(X), contributions[:, :-1], atol=1e-5)
    assert ensemble.baseline == pytest.approx(contributions[0, -1], abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 1},
        {"gamma": 1e9},
        {"gamma": 3, "tree_method": "exact", "max_depth": 7},
        {"max_depth": 0, "max_leaves": 13, "grow_policy": "lossguide"},
        {"num_parallel_tree": 3, "subsample": 0.5},
        {"booster": "dart", "rate_drop": 0.5},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
        *({"objective": name} for name in ("reg:absoluteerror", "reg:pseudohubererror", "reg:squaredlogerror")),
        *({"objective": name} for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")),
        *({"objective": name} for name in ("reg:logistic", "binary:logitraw")),
    ],
    ids=str,
)
def test_regressors_agree_with_xgboost(numbers, options):
    X, y = numbers
    X[::7, 0] = X[::5, 2] = np.nan
    y = np.abs(y) / 10 if "logi" in options.get("objective", "") else np.abs(y)
    assert_same(regressor(**options).fit(X, y), X)


@pytest.mark.parametrize("kind", [xgboost.XGBClassifier, xgboost.XGBRFClassifier, xgboost.XGBRFRegressor])
def test_classifiers_and_forests_agree_with_xgboost(numbers, kind):
    X, y = numbers
    assert_same(kind(n_estimators=5, n_jobs=1).fit(X, y > 2.5), X)


def test_a_classifier_that_saw_one_class_stays_finite(numbers):
    assert_same(xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(numbers[0], np.zeros(300)), numbers[0])


@pytest.mark.parametrize("missing", [-999.9, 0])
def test_the_models_own_missing_value_is_honoured(numbers, missing):
    X, y = numbers
    X[y > 2.5, 0] = missing
    assert_same(regressor(missing=missing).fit(X, y), X)


@pytest.mark.parametrize("one_hot", [1, 100])
def test_categories_agree_with_xgboost(mixed, one_hot):
    table, y = mixed
    model = regressor(enable_categorical=True, max_cat_to_onehot=one_hot).fit(table, y)
    assert_same(model, table)
    expected = model.get_booster().predict(xgboost.DMatrix(table, enable_categorical=True), pred_interactions=True)
    assert_allclose(trees.from_model(model).interactions(table), expected[:, :-1, :-1], atol=1e-5)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64"])
def test_whole_number_labels_of_any_width_are_matched(dtype):
    limits = np.iinfo(dtype)
    table = pd.DataFrame({"gauge": pd.Categorical(np.array([limits.min, 7, limits.max] * 20, dtype))})
    model = regressor(enable_categorical=True).fit(table, [1, 2, 3] * 20)
    assert trees.from_model(model).inputs.levels == {0: [str(limits.min), "7", str(limits.max)]}
    assert_allclose(trees.from_model(model).predict(table), model.predict(table), atol=1e-5)


def test_labels_beyond_ascii_are_matched_or_refused_where_xgboost_garbles_them():
    table = pd.DataFrame({"soil": pd.Categorical(["löss", "sand", "粘土"] * 20)})
    model = regressor(enable_categorical=True).fit(table, [1, 2, 3] * 20)
    if json.loads(model.get_booster().save_config())["version"] >= [3, 4]:
        assert_same(model, table)
    else:
        with pytest.raises(ResidlensError, match="not ASCII"):
            trees.from_model(model)


def test_category_codes_out_of_range_take_xgboosts_branch():
    codes = np.arange(200.0)[:, None] % 20
    model = regressor(enable_categorical=True, feature_types=["c"]).fit(codes, np.sin(codes))
    assert_same(model, np.array([[*range(-2, 40), 2.5, 1e9, np.nan]]).T)


def test_values_at_and_beside_a_split_take_xgboosts_branch(numbers):
    X, y = numbers[0][:, 2:3], numbers[1]
    model = regressor().fit(X, y)
    splits = model.get_booster().trees_to_dataframe()["Split"].dropna().to_numpy(np.float32)
    halfway = (splits.astype(float) + np.nextafter(splits, np.float32(-9))) / 2
    near = np.concatenate([splits, halfway])
    assert_same(model, np.concatenate([near, np.nextafter(near, 9), np.nextafter(near, -9)])[:, None])


@pytest.mark.parametrize("parallel", [1, 2])
def test_an_early_stopped_model_uses_the_same_trees_everywhere(numbers, tmp_path, parallel):
    X, y = numbers
    model = regressor(n_estimators=200, learning_rate=0.9, early_stopping_rounds=5, num_parallel_tree=parallel)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    booster, ensemble = model.get_booster(), trees.from_model(model)
    assert ensemble.n_trees == (model.best_iteration + 1) * parallel < booster.num_boosted_rounds() * parallel
    loaded = rl.load(ensemble.save(tmp_path / "trees"))
    assert_allclose(loaded.predict(X), model.predict(X), atol=1e-5)
    assert_allclose(loaded.baseline + loaded.shap(X).sum(axis=1), model.predict(X), atol=1e-5)
    assert_allclose(trees.from_model(booster).predict(X), booster.inplace_predict(X), atol=1e-5)


@pytest.mark.parametrize("spelling", ["[2.07E0]", "2.07"])
def test_both_spellings_of_base_score_load(numbers, monkeypatch, spelling):
    X, y = numbers
    model = regressor(base_score=2.07).fit(X, y)
    saved = json.loads(model.get_booster().save_raw("json"))
    saved["learner"]["learner_model_param"]["base_score"] = spelling
    monkeypatch.setattr(xgboost.Booster, "save_raw", lambda *_: json.dumps(saved).encode())
    assert_allclose(trees.from_model(model).predict(X), model.predict(X), atol=1e-5)


def test_a_model_of_no_trees_is_its_intercept(numbers):
    X, y = numbers
    ensemble = trees.from_model(regressor(n_estimators=0, base_score=1.5).fit(X, y))
    assert_array_equal(ensemble.predict(X), 1.5)
    assert_array_equal(ensemble.shap(X), 0)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda X, y: regressor(), "not fitted"),
        (lambda X, y: xgboost.Booster(), "not fitted"),
        (lambda X, y: regressor(booster="gblinear", max_depth=None).fit(X, y), "linear"),
        (lambda X, y: regressor().fit(X, X[:, :2]), "several outputs"),
        (lambda X, y: regressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]).fit(X, y), "several outputs"),
        (lambda X, y: xgboost.XGBClassifier(n_estimators=1).fit(X, np.arange(300) % 3), "several outputs"),
        (lambda X, y: regressor(objective="binary:hinge").fit(X, y > 2), "binary:hinge"),
    ],
)
def test_other_models_are_refused_with_the_reason(numbers, make, reason):
    model = make(*numbers)
    assert not trees.supports(model)
    with pytest.raises(ResidlensError, match=reason):
        trees.from_model(model)
