"""Other libraries' models, against their own predictions, on generated rows."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import residlens as rl
from residlens.trees import lgb, scikit, xgb

LIBRARIES = {
    "xgboost": lambda: xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=5),
    "forest": lambda: RandomForestRegressor(3, random_state=0),
    "catboost": lambda: CatBoostRegressor(iterations=5, verbose=0, thread_count=1, allow_writing_files=False),
}


def weather(rows=200):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["rain", "wind", "air temp"])
    return X, 3 * X["rain"]


@pytest.mark.parametrize("library", LIBRARIES)
@settings(max_examples=5, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    seed=st.integers(0, 999),
    names=st.permutations(["air temp", "Q (m³/s)", "2nd", "a.b", "粘土"]),
    labels=st.sampled_from([["sand", "silt ", "Clay"], [30, 7, 100000], ["2", "10", "1"]]),
)
def test_any_model_is_explained_at_its_own_predictions(library, seed, names, labels):
    random = np.random.default_rng(seed)
    numbers, codes = random.normal(size=(150, 2)), random.integers(3, size=150)
    y = numbers[:, 0] * (codes == 1) + numbers[:, 1] + codes
    table = pd.DataFrame(numbers, columns=names[:2]).mask(random.random((150, 2)) < 0.1)
    table.insert(seed % 3, names[2], codes if library == "forest" else pd.Categorical.from_codes(codes, labels))
    options = {"cat_features": [names[2]]} if library == "catboost" else {}
    model = LIBRARIES[library]().fit(table, y, **options)

    rows = table[:12]
    given = rows[random.permutation(names[:3])].assign(extra="text")
    if library != "forest":
        given[names[2]] = given[names[2]].cat.reorder_categories(labels[::-1]) if seed % 2 else list(given[names[2]])
    found = rl.explain(model, given)
    assert list(found.contributions) == list(table) and found.exact
    assert ("model's trees" in found.notes[0]) == (library != "catboost")
    assert_allclose(found.baseline + found.contributions.sum(axis=1), model.predict(rows), atol=1e-5)


@pytest.mark.parametrize(("library", "importer"), [("xgboost", xgb), ("lightgbm", lgb), ("forest", scikit)])
@pytest.mark.parametrize("fault", ["column", "missing_left", "threshold"])
def test_a_broken_importer_is_caught(monkeypatch, library, importer, fault):
    X, y = weather()
    X = X.mask(X > 1)
    model, convert = LIBRARIES[library]().fit(X, y), importer.convert

    def broken(model):
        nodes = (ensemble := convert(model)).nodes
        wrong = {
            "column": np.where(nodes.column < 0, -1, (nodes.column + 1) % 3),
            "missing_left": ~nodes.missing_left,
            "threshold": np.nextafter(nodes.threshold, 9),
        }
        return replace(ensemble, nodes=replace(nodes, **{fault: wrong[fault]}))

    monkeypatch.setattr(importer, "convert", broken)
    with pytest.raises(rl.ResidlensError, match="differ from the model's own predict"):
        rl.trees.from_model(model)
    found = rl.explain(model, X[:8])
    assert_allclose(found.baseline + found.contributions.sum(axis=1), model.predict(X[:8]), atol=1e-5)
    assert "own predict was used" in found.findings()[-1]


def test_a_fault_that_only_one_of_the_users_rows_shows_is_caught(monkeypatch):
    X, y = weather(2000)
    model, convert = LIBRARIES["lightgbm"]().fit(X, y), lgb.convert
    monkeypatch.setattr(lgb, "convert", lambda m: replace(convert(m), inputs=replace(convert(m).inputs, missing=99.0)))
    rl.trees.from_model(model, X)
    X.loc[1234, "rain"] = 99
    with pytest.raises(rl.ResidlensError, match="on 1 of"):
        rl.trees.from_model(model, X)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "histogram"])
def test_labels_that_a_file_spells_otherwise_are_no_mismatch(library):
    X = pd.DataFrame({"gauge": [1001, 2002, 3003] * 40, "soil": ["sand", "clay"] * 60}).astype("category")
    model = LIBRARIES[library]().fit(X, (X["gauge"] == 2002) + 2.0 * (X["soil"] == "sand"))
    found = rl.explain(model, X.astype(str).assign(soil=lambda rows: rows["soil"] + " "))
    assert len(found.notes) == 1
    assert_allclose(found.predicted, model.predict(X), atol=1e-6)
    peat = rl.explain(model, X.astype(str).replace({"soil": {"clay": "peat"}}))
    assert "In 60 of 120 rows, 'soil' has a label that the model never saw" in peat.notes[-1]


def test_catboosts_credit_goes_to_the_right_column_in_any_order():
    X, y = weather()
    found = rl.explain(LIBRARIES["catboost"]().fit(X, y), X[["wind", "air temp", "rain"]][:40])
    assert found.importance["rain"] > 10 * found.importance["wind"]
    assert found.exact is False and "sampled" in found.notes[0]


@pytest.mark.parametrize("whiten", [False, True])
def test_a_pipeline_on_float32_keeps_its_own_rounding(whiten):
    X, y = weather(400)
    X = X.astype(np.float32)
    model = make_pipeline(StandardScaler(), PCA(whiten=whiten), xgboost.XGBRegressor(n_estimators=30, n_jobs=1))
    found = rl.explain(model.fit(X, y), X)
    assert found.exact and found.importance.index[0] == "rain"
    assert_allclose(found.baseline + found.contributions.sum(axis=1), model.predict(X), atol=1e-5)


def test_a_linear_booster_gets_the_closed_form():
    X, y = weather()
    model = xgboost.train({"booster": "gblinear", "nthread": 1}, xgboost.DMatrix(X, y + X["wind"]), 20)
    found = rl.explain(model, X.iloc[:, ::-1])
    assert found.exact
    assert_allclose(found.contributions, (X - X.mean()) * pd.Series(model.get_score()), atol=1e-5)


def test_a_sum_of_curves_is_exact_against_every_row_but_a_product_is_not_taken_for_one():
    X, _ = weather()
    found = rl.explain(lambda rows: np.exp(rows["rain"]) + rows["wind"] ** 2, X)
    assert found.exact
    assert_allclose(found.contributions["wind"], X["wind"] ** 2 - (X["wind"] ** 2).mean(), atol=1e-12)
    # On the rows themselves, this product is always 0.
    apart = pd.DataFrame({"a": [0.0, 1.0, 0.0] * 14, "b": [0.0, 0.0, 1.0] * 14})
    assert not rl.explain(lambda rows: rows["a"] * rows["b"], apart).exact


def test_a_model_that_records_no_names_gets_a_table_or_else_an_array():
    class ByName:
        def predict(self, rows):
            return 2 * rows["wind"]

    class ByPlace:
        def predict(self, rows):
            return 2 * rows[:, 1]

    X, _ = weather(20)
    for model in (ByName(), ByPlace(), SVR().fit(X.to_numpy(), X["wind"])):
        assert rl.explain(model, X).importance.index[0] == "wind"


@pytest.mark.parametrize(("library", "file"), [("lightgbm", "model.txt"), ("catboost", "model.cbm")])
def test_the_command_line_reads_their_files(cli, tmp_path, library, file):
    X, y = weather(60)
    model = LIBRARIES[library]().fit(X, y)
    getattr(model, "booster_", model).save_model(tmp_path / file)
    X.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    assert cli("explain", tmp_path / file, tmp_path / "rows.csv", "-o", tmp_path / "out")[0] == 0
    assert_allclose(pd.read_csv(tmp_path / "out/rows.csv")["predicted"], model.predict(X), atol=1e-6)


@pytest.mark.parametrize("kind", ["early stopping", "a link", "two classes"])
def test_a_file_predicts_as_the_estimator_that_wrote_it(cli, tmp_path, kind):
    X, y = weather(60)
    if kind == "early stopping":
        X = X.assign(frozen=y > y.median())
        model = xgboost.XGBRegressor(n_estimators=9, early_stopping_rounds=5)
        model.fit(X, y, eval_set=[(X, (y + y.mean()) / 2)], verbose=False)
    elif kind == "a link":
        model = LIBRARIES["catboost"]().set_params(loss_function="Poisson").fit(X, y.abs())
    else:
        model = CatBoostClassifier(**LIBRARIES["catboost"]().get_params() | {"loss_function": "Logloss"})
        model.fit(X, (y > y.median()).astype(int))
    model.save_model(file := tmp_path / ("model.json" if kind == "early stopping" else "model.cbm"))
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert cli("explain", file, tmp_path / "rows.csv", "-o", tmp_path / "out")[0] == 0
    expected = model.predict_proba(X)[:, 1] if kind == "two classes" else model.predict(X)
    assert_allclose(pd.read_csv(tmp_path / "out/rows.csv")["predicted"], expected, atol=1e-5)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "histogram"])
def test_a_label_with_a_leading_zero_is_found_by_its_number(library):
    X, y = weather()
    months = np.arange(len(X)) % 12 + 1
    labelled = X.assign(month=pd.Categorical([f"{month:02d}" for month in months]))
    model = LIBRARIES[library]().fit(labelled, y + 5 * (months % 2))
    found = rl.explain(model, X.assign(month=months))
    assert_allclose(found.predicted, model.predict(labelled), atol=1e-5)
    assert len(found.notes) == 1
    assert "never saw" in rl.explain(model, X.assign(month=months + 1)).notes[-1]
