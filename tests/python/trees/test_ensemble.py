import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import residlens as rl
from residlens import ResidlensError, trees
from residlens.trees import predict


def boosted(table, y, **options):
    return XGBRegressor(n_estimators=9, enable_categorical=True, n_jobs=1, **options).fit(table, y)


@pytest.fixture
def fitted(mixed):
    return trees.from_model(boosted(*mixed)), mixed[0]


def test_shuffled_and_extra_columns_change_nothing(fitted):
    ensemble, table = fitted
    shuffled = table.iloc[:, ::-1].assign(note="text", time=pd.Timestamp("2020"))
    assert ensemble.features == list(table)
    assert_array_equal(ensemble.predict(shuffled), ensemble.predict(table))
    assert_array_equal(ensemble.shap(shuffled), ensemble.shap(table))


def test_levels_reordered_fewer_or_new_are_matched_by_label(fitted):
    ensemble, table = fitted
    expected, soil = ensemble.predict(table), table["soil"]
    assert_array_equal(
        ensemble.predict(table.assign(soil=soil.cat.reorder_categories(["clay", "sand", "silt"]))), expected
    )
    assert_array_equal(ensemble.predict(table.astype({"soil": object, "reach": float})), expected)
    clay = (soil == "clay").to_numpy()
    assert_array_equal(ensemble.predict(table[clay].assign(soil=pd.Categorical(soil[clay].tolist()))), expected[clay])
    assert_array_equal(ensemble.predict(table.assign(soil="peat")), ensemble.predict(table.assign(soil=None)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.rename(columns={"flow": "Flow"}), "needs 'flow'.*Did you mean 'Flow'"),
        (lambda table: pd.concat([table, table["flow"]], axis=1), "more than one column named 'flow'"),
        (lambda table: table.assign(flow="high"), "'flow' must hold numbers"),
        (lambda table: table.assign(flow=pd.Timestamp("2020")), "'flow' holds datetime"),
        (lambda table: table.assign(flow=table["soil"]), "'flow' holds category"),
        (lambda table: table.assign(soil=table["soil"].cat.codes), "labels, not their codes"),
        (lambda table: np.zeros((2, 3)), "trained on 4 columns, but X has 3"),
        (lambda table: np.zeros(4), "reshape"),
        (lambda table: scipy.sparse.eye(4), "sparse"),
    ],
)
def test_bad_input_is_named(fitted, spoil, message):
    ensemble, table = fitted
    with pytest.raises(ResidlensError, match=message):
        ensemble.predict(spoil(table))


def test_an_unseen_numeric_label_is_missing_even_in_a_row_alone(fitted):
    ensemble, table = fitted
    assert ensemble.predict(table[:1].assign(reach=1000)) == ensemble.predict(table[:1].assign(reach=np.nan))


def test_every_kind_of_array_gives_the_same_values(numbers):
    X = (numbers[0] * 10).round()
    X[5, 0] = np.nan
    model = DecisionTreeRegressor().fit(X, numbers[1])
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    strided, nullable = np.repeat(X, 2, axis=1)[:, ::2], pd.DataFrame(X).astype("Int64")
    for given in (
        X.astype(np.float32),
        X.astype(">f8"),
        X.astype(object),
        X.tolist(),
        frozen,
        masked,
        strided,
        nullable,
    ):
        assert_array_equal(trees.from_model(model).predict(given), model.predict(X))


@pytest.mark.parametrize("rows", [0, 1])
def test_one_predictor_and_one_row_or_none(numbers, rows):
    X = numbers[0][:, :1]
    model = DecisionTreeRegressor().fit(X, numbers[1])
    ensemble, expected = trees.from_model(model), model.predict(X)[:rows]
    assert_array_equal(ensemble.predict(X[:rows]), expected)
    assert_allclose(ensemble.shap(X[:rows]), expected[:, None] - numbers[1].mean())
    assert ensemble.interactions(X[:rows]).shape == (rows, 1, 1)


def test_walking_and_scanning_agree_on_categories_and_gaps(mixed, monkeypatch):
    model = boosted(*mixed)
    monkeypatch.setattr(predict, "_MOST_STEPS", 0)
    assert_allclose(trees.from_model(model).predict(mixed[0]), model.predict(mixed[0]), atol=1e-5)


def test_a_column_with_more_thresholds_than_16_bits_can_count():
    rng = np.random.default_rng(0)
    model = ExtraTreesRegressor(150, random_state=0).fit(rng.random((500, 1)), rng.random(500))
    ensemble, X = trees.from_model(model), np.append(rng.random(2000), [np.nan, -1, 2])[:, None]
    assert_allclose(ensemble.predict(X), model.predict(X), atol=1e-12)
    assert len(ensemble._predictor.scan.edges) > 2**16


def test_a_weighted_sum_mixes_libraries_and_tree_sizes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 3)), rng.normal(size=900)
    models = [boosted(X, y), ExtraTreesRegressor(2).fit(X, y), HistGradientBoostingRegressor(max_iter=3).fit(X, y)]
    weights = [0.5, -2, 1]
    total = trees.weighted_sum(models, weights, intercept=3)
    assert_allclose(total.predict(X), 3 + np.dot(weights, [model.predict(X) for model in models]), atol=1e-5)
    assert_allclose(total.shap(X), np.tensordot(weights, [trees.from_model(m).shap(X) for m in models], 1), atol=1e-12)


def test_the_mean_of_folds_keeps_each_folds_categories(mixed, tmp_path):
    table, y = mixed
    folds = [boosted(table[rows], y[rows]) for rows in (table["reach"].cat.codes < 10, slice(300, None))]
    mean = rl.load(trees.weighted_sum(folds).save(tmp_path / "mean"))
    assert_allclose(mean.predict(table), np.mean([fold.predict(table) for fold in folds], axis=0), atol=1e-5)


def test_unlike_models_are_not_summed(numbers):
    X, y = numbers
    model = boosted(X, y)
    for models, weights, message in [
        ([], None, "at least one"),
        ([model], [1, 2], "one for each model"),
        ([model, boosted(X[:, :2], y)], None, "columns"),
        ([model, boosted(X, abs(y), objective="reg:gamma")], None, "link"),
    ]:
        with pytest.raises(ResidlensError, match=message):
            trees.weighted_sum(models, weights)


def test_an_ensemble_or_its_holder_passes_through(fitted):
    ensemble = fitted[0]
    for model in (ensemble, SimpleNamespace(ensemble=ensemble)):
        assert trees.supports(model)
        assert trees.from_model(model) is ensemble


def test_damaged_nodes_never_reach_a_kernel(fitted):
    ensemble, nodes = fitted[0], fitted[0].nodes
    for change in ({"column": abs(nodes.column)}, {"value": nodes.value[1:]}, {"subsets": nodes.subsets[:1]}):
        with pytest.raises(ResidlensError, match="whole trees"):
            replace(nodes, **change)
    with pytest.raises(ResidlensError, match="damaged"):
        replace(ensemble, nodes=replace(nodes, column=nodes.column * 9))


def test_asking_for_support_imports_no_model_library():
    code = (
        "import sys, residlens; residlens.trees.supports(1); print({'xgboost', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


ODD_TEXT = [["a ", " b", "c"], ["a", "a ", " a"], ["\u00e9", "e\u0301", "x"]]
ODD_KINDS = [[False, True], np.float32([0.1, 0.2, 0.3]), pd.date_range("2020", periods=3)]


@pytest.mark.parametrize(
    ("library", "labels"),
    [*(("xgboost", labels) for labels in ODD_TEXT[:2]), *(("scikit", labels) for labels in ODD_TEXT + ODD_KINDS)],
)
def test_odd_category_labels_take_the_branch_that_the_source_takes(library, labels):
    codes = np.arange(120) % len(labels)
    X = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, labels)})
    model = XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1)
    model = (model if library == "xgboost" else HistGradientBoostingRegressor(max_iter=3)).fit(X, codes**2.0)
    assert len(set(model.predict(X))) == len(labels)
    assert_allclose(trees.from_model(model).predict(X), model.predict(X), atol=1e-6)
