import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn import ensemble as sk
from sklearn import tree as sk_tree
from sklearn.linear_model import Ridge

from residlens import ResidlensError, trees


def assert_same(model, X):
    ensemble = trees.from_model(model)
    expected = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)
    assert_allclose(ensemble.predict(X), expected, atol=1e-11)
    assert_allclose(ensemble.baseline + ensemble.shap(X).sum(axis=1), ensemble.predict(X, margin=True), atol=1e-11)


WITH_GAPS = [
    sk_tree.DecisionTreeRegressor(),
    sk_tree.ExtraTreeRegressor(),
    sk_tree.DecisionTreeClassifier(max_depth=4),
    sk_tree.ExtraTreeClassifier(max_depth=4),
    sk.RandomForestRegressor(5),
    sk.ExtraTreesRegressor(5),
    sk.RandomForestClassifier(5, max_depth=4, class_weight="balanced"),
    sk.ExtraTreesClassifier(5, max_depth=4),
    sk.HistGradientBoostingRegressor(max_iter=5),
    sk.HistGradientBoostingRegressor(max_iter=5, loss="poisson"),
    sk.HistGradientBoostingRegressor(max_iter=5, loss="quantile", quantile=0.8),
    sk.HistGradientBoostingRegressor(learning_rate=1, early_stopping=True, n_iter_no_change=2),
    sk.HistGradientBoostingClassifier(max_iter=5),
]
COMPLETE = [
    sk.GradientBoostingRegressor(n_estimators=5),
    sk.GradientBoostingRegressor(n_estimators=5, loss="huber", subsample=0.5),
    sk.GradientBoostingRegressor(n_estimators=5, init="zero"),
    sk.GradientBoostingRegressor(learning_rate=1, n_iter_no_change=2),
    sk.GradientBoostingClassifier(n_estimators=5),
    sk.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
]


@pytest.mark.parametrize("model", WITH_GAPS + COMPLETE, ids=lambda model: type(model).__name__)
def test_models_agree_with_scikit_learn(numbers, model):
    X, y = numbers
    if model in WITH_GAPS:
        X[y > 3, 0] = X[::5, 2] = X[250:, 1] = np.nan
    target = y > 2.5 if hasattr(model, "predict_proba") else np.abs(y)
    assert_same(model.set_params(random_state=0).fit(X[:250], target[:250]), X)


@pytest.mark.parametrize("kind", [sk.GradientBoostingRegressor, sk.HistGradientBoostingRegressor])
def test_boosting_agrees_with_shap(numbers, kind):
    X, y = numbers
    model = kind(max_depth=3, random_state=0).fit(X, y)
    assert_allclose(trees.from_model(model).shap(X), shap.TreeExplainer(model).shap_values(X), atol=1e-10)


@pytest.mark.parametrize("model", [sk_tree.DecisionTreeRegressor(), sk_tree.ExtraTreeRegressor(random_state=0)])
def test_values_at_and_beside_a_split_take_the_float32_branch(numbers, model):
    model.fit(numbers[0][:, :1], numbers[1])
    splits = model.tree_.threshold
    rounded = splits.astype(np.float32)
    halfway = [(rounded.astype(float) + np.nextafter(rounded, np.float32(way))) / 2 for way in (-9, 9)]
    near = np.concatenate([splits, rounded, *halfway])
    assert_same(model, np.concatenate([near, np.nextafter(near, 9), np.nextafter(near, -9)])[:, None])


def test_histogram_boosting_splits_in_float64(numbers):
    model = sk.HistGradientBoostingRegressor(max_iter=5).fit(numbers[0][:, 2:3], numbers[1])
    splits = np.concatenate([tree.nodes["num_threshold"] for (tree,) in model._predictors])
    assert_same(model, np.concatenate([splits, np.nextafter(splits, 9), np.nextafter(splits, -9)])[:, None])


def test_histogram_boosting_with_infinities_and_gaps(numbers):
    X, y = numbers
    X[y > 3, 0], X[y < 1, 0], X[::3, 0], X[y > 2.5, 1], X[y <= 2.5, 1] = np.inf, -np.inf, np.nan, np.nan, np.inf
    X[:, 3] = np.where(y > 2, np.inf, -np.inf)
    assert_same(sk.HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3).fit(X, y), X)


def test_categories_agree_with_histogram_boosting(mixed):
    table, y = mixed
    model = sk.HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3).fit(table, y)
    assert_same(model, table)
    assert_same(model, table.assign(soil=table["soil"].cat.rename_categories({"clay": "peat"})))


def test_an_array_holds_labels_for_histogram_boosting(mixed):
    X = mixed[0][["flow", "reach"]].astype(float).to_numpy()
    model = sk.HistGradientBoostingRegressor(max_iter=10, categorical_features=[1]).fit(X, mixed[1])
    assert_same(model, np.vstack([X, [[0, 6], [0, -1], [0, 1000]]]))
    assert_same(model, np.array([[0, 1000]]))


class Doubled(sk_tree.DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


def with_none(X, y):
    labels = np.array([["a"], ["b"], [None]] * 100, object)
    return sk.HistGradientBoostingRegressor(max_iter=1, categorical_features=[0]).fit(labels, y)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda X, y: sk.RandomForestRegressor(), "not fitted"),
        (lambda X, y: sk.RandomForestRegressor(2).fit(X, X), "several outputs"),
        (lambda X, y: sk.RandomForestClassifier(2).fit(X, np.arange(300) % 3), "3 classes"),
        (lambda X, y: sk.GradientBoostingRegressor(n_estimators=2, init=Ridge()).fit(X, y), "init="),
        (lambda X, y: sk.AdaBoostRegressor(n_estimators=2).fit(X, y), "not a tree model"),
        (lambda X, y: Doubled().fit(X, y), "not a tree model"),
        (lambda X, y: None, "not a tree model"),
        (with_none, "None as a category"),
    ],
)
def test_other_models_are_refused_with_the_reason(numbers, make, reason):
    model = make(*numbers)
    assert not trees.supports(model)
    with pytest.raises(ResidlensError, match=reason):
        trees.from_model(model)
