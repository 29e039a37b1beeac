import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

import residlens as rl
from roughness import PREDICTORS

FAULTS = {
    "slope is missing": np.nan,
    "slope is infinite": np.inf,
    "slope is a sentinel": -9998,
    "slope is at or below 1e-05": 1e-5,
}


@pytest.fixture(scope="module")
def network(reaches):
    table = reaches.drop(columns="n").assign(comid="00" + reaches["comid"])
    table.loc[:3, "slope"], table.loc[4, "areasqkm"], table.loc[5, "slope"] = list(FAULTS.values()), 0, 0.9
    table.loc[6, "arbolatesu"] = 9.96921e36
    return table


def test_every_reach_gets_a_row_with_a_value_or_a_reason(fitted, network):
    rows = fitted.predict_table(network)
    others = ["areasqkm is not positive, so has no log", "arbolatesu is a sentinel"]
    assert rows["reason"].dropna().tolist() == [*FAULTS, *others]
    assert rows["n"].isna().equals(rows["reason"].notna())
    assert list(rows.index[rows["out_of_range"]]) == [5]


@given(rows=st.lists(st.integers(0, 12), max_size=8), columns=st.permutations(PREDICTORS))
def test_a_value_depends_neither_on_the_other_rows_nor_on_the_columns_order(fitted, network, rows, columns):
    some = network.loc[rows, columns].assign(extra="x")
    pd.testing.assert_series_equal(fitted.predict(some), fitted.predict(network).loc[rows], check_exact=True)


def test_a_missing_column_is_named(fitted, network):
    with pytest.raises(rl.ResidlensError, match="Did you mean 'slop'"):
        fitted.predict(network.rename(columns={"slope": "slop"}))


def test_categories_are_matched_by_label(quickly):
    table = pd.DataFrame({"soil": ["clay", "sand", "silt"] * 10, "x": np.arange(30.0) % 7})
    result = quickly(table.assign(n=table["x"] + 10 * (table["soil"] == "sand")))
    rows = result.predict_table(pd.DataFrame({"soil": pd.Categorical(["sand", "peat", "clay"]), "x": 1}))
    assert np.allclose(rows["n"], [11, np.nan, 1], equal_nan=True)
    assert rows["reason"][1] == "soil has a label not seen at the gauges"


@pytest.mark.parametrize(("source", "output"), [("csv", "parquet"), ("parquet", "csv")])
def test_a_streamed_file_equals_the_table_and_keeps_its_ids(fitted, network, tmp_path, source, output):
    getattr(network, f"to_{source}")(tmp_path / "in", index=False)
    loaded, path = rl.load(fitted.save(tmp_path / "model.rlens")), tmp_path / f"out.{output}"
    counts = loaded.predict_file(tmp_path / "in", path, rows=50)
    written = pd.read_csv(path, dtype={"comid": str}) if output == "csv" else pd.read_parquet(path)
    assert (counts["predicted"], counts.sum()) == (314, 320)
    assert written["comid"].tolist() == network["comid"].tolist()
    assert np.allclose(written["n"], fitted.predict(network), rtol=1e-12, equal_nan=True)
    assert written["n"].isna().equals(written["reason"].notna())


def test_a_fault_late_in_a_file_leaves_no_output_and_an_input_is_never_replaced(fitted, network, tmp_path):
    network.assign(slope=[0.1] * 319 + ["steep"]).to_csv(source := tmp_path / "in.csv", index=False)
    with pytest.raises(rl.ResidlensError, match="steep"):
        fitted.predict_file(source, tmp_path / "out.csv", rows=50)
    with pytest.raises(rl.ResidlensError, match="also an input"):
        fitted.predict_file(source, source)
    assert list(tmp_path.iterdir()) == [source]


def test_a_model_with_no_stored_form_predicts_but_is_not_saved(reaches, quickly, tmp_path):
    result = quickly(reaches.head(20), predictors="slope", learner=KNeighborsRegressor(1))
    assert np.allclose(result.predict(reaches.head(20)), reaches["n"].head(20))
    with pytest.raises(rl.ResidlensError, match="cannot be saved"):
        result.save(tmp_path / "model.rlens")


def recorded_curves(reaches):
    curves = reaches.head(30).merge(pd.DataFrame({"stage": [0.5, 1, 2]}), how="cross").assign(width=20)
    return curves.assign(flow=rl.models.rating_curve({}, curves))[["comid", "stage", "width", "flow"]]


def test_rating_curves_are_scored_with_held_out_values_beside_a_constant(reaches, quickly):
    result = quickly(reaches, predictors="slope", learner=KNeighborsRegressor(1), curves=recorded_curves(reaches))
    assert np.allclose(result.curves.n, result.gauges["held_out"].head(30))
    assert result.curves.reaches["nrmse"].min() > 0  # The fitted values would give exactly 0.
    assert result.curves.constant == pytest.approx(reaches["n"].median())


def test_the_command_line_gives_the_same_model_and_predicts_from_the_saved_one(reaches, fitted, cli, tmp_path):
    tables = {"gauges": reaches[["comid", "n"]], "all": reaches.drop(columns="n"), "curves": recorded_curves(reaches)}
    for name, table in tables.items():
        table.to_csv(tmp_path / name, index=False)
    out, given = tmp_path / "out", ["--attributes", tmp_path / "all", "--curves", tmp_path / "curves"]
    status, printed, _ = cli("regionalise", tmp_path / "gauges", *given, "--target", "n", "--trials", 2, "-o", out)
    assert status == 0 and "Predicted 320 of 320 reaches" in printed
    assert np.allclose(pd.read_csv(out / "predictions.csv")["n"], fitted.predict(reaches))
    summary = json.loads((out / "summary.json").read_text())
    assert summary["curves"]["median_nrmse"] < summary["curves"]["median_constant_nrmse"]
    assert len(pd.read_csv(out / "rows.csv")) == 320 and len(pd.read_csv(out / "curves.csv")) == 30
    assert "Rating curves" in (out / "report.html").read_text()
    assert cli("predict", out, tmp_path / "all", "-o", tmp_path / "again.csv")[0] == 0
    assert (tmp_path / "again.csv").read_text() == (out / "predictions.csv").read_text()
    assert "as in depth=1:5" in cli("regionalise", tmp_path / "gauges", "--ranges", "depth", "-o", out)[2]


def test_the_plots_draw_the_result_s_own_numbers(fitted):
    assert np.allclose(fitted.plot().lines[0].get_ydata(), fitted.gauges["held_out"])
    assert [tick.get_text() for tick in fitted.plot("regions").get_xticklabels()] == ["01", "02", "03", "04"]
    assert np.allclose([bar.get_width() for bar in fitted.plot("importance").patches], fitted.importance)
    with pytest.raises(rl.ResidlensError, match="hold no pattern"):
        fitted.plot("importance", of="errors")


def test_a_reach_that_a_given_model_cannot_predict_gets_a_reason(reaches, quickly):
    class Partial:
        def predict(self, X):
            return np.where(X[:, 0] > 0.5, np.nan, X[:, 0])

    result = quickly(reaches[reaches["slope"] < 0.5].head(20), model=Partial(), predictors="slope", log=False)
    rows = result.predict_table(pd.DataFrame({"slope": [0.1, 0.9]}))
    assert rows.fillna({"n": -1, "reason": ""}).to_numpy().tolist() == [[0.1, ""], [-1, "the model gives no value"]]


def test_curves_can_take_their_shape_from_a_hydraulic_table(reaches, quickly):
    curves = recorded_curves(reaches)
    shape = curves[["comid", "stage"]].assign(area=20 * curves["stage"], perimeter=20 + 2 * curves["stage"])
    looked_up = quickly(reaches, curves=curves.drop(columns="width"), hydraulics=shape)
    assert np.allclose(looked_up.curves.reaches["nrmse"], quickly(reaches, curves=curves).curves.reaches["nrmse"])


def test_the_command_line_reads_the_attributes_alike_to_train_and_to_predict(reaches, quickly, cli, tmp_path):
    reaches[["comid", "n"]].head(25).to_csv(tmp_path / "gauges", index=False)
    attributes = reaches[["comid", "areasqkm"]].copy()
    attributes.loc[:1, "areasqkm"], attributes.loc[30, "areasqkm"] = -5, -9998
    attributes.to_csv(tmp_path / "all", index=False)
    given = ["--attributes", tmp_path / "all", "--target", "n", "--learner", "ridge", "--missing", "-5"]
    printed = cli("regionalise", tmp_path / "gauges", *given, "-o", tmp_path / "out")[1]
    result = rl.load(tmp_path / "out/result.rlens")
    assert result.left_out == {"areasqkm is missing": 2} and "-9998" in " ".join(result.notes)
    outside = ~reaches["areasqkm"].between(*reaches["areasqkm"][2:25].agg(["min", "max"]))
    assert "Predicted 317 of 320" in printed and f"out_of_range: {outside.drop([0, 1, 30]).sum()}." in printed


def test_the_command_line_predicts_from_predictors_that_lie_in_both_files(reaches, quickly, cli, tmp_path):
    network = reaches[["comid", "slope"]].assign(n=reaches["n"].head(25))
    network.to_csv(tmp_path / "network", index=False)
    reaches[["comid", "arbolatesu"]].to_csv(tmp_path / "more", index=False)
    given = ["--attributes", tmp_path / "more", "--target", "n", "--learner", "ridge"]
    assert cli("regionalise", tmp_path / "network", *given, "-o", tmp_path / "out")[0] == 0
    expected = quickly(network.assign(arbolatesu=reaches["arbolatesu"]), learner="ridge").predict(reaches)
    assert np.allclose(pd.read_csv(tmp_path / "out/predictions.csv")["n"], expected)


def test_a_lightgbm_model_finds_a_column_whose_name_has_a_space(reaches, quickly):
    from lightgbm import LGBMRegressor

    table = reaches.rename(columns={"areasqkm": "drainage area"})
    X = table[["drainage area", "slope"]]
    model = LGBMRegressor(n_estimators=10, n_jobs=1, verbose=-1).fit(X, table["n"])
    result = quickly(table, model=model, log=False)
    assert result.predictors == list(X)
    assert "SHAP values are exact" in result.notes[0]
    assert np.allclose(result.predict(table), model.predict(X))
