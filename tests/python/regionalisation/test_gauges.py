import numpy as np
import pandas as pd
import pytest

import residlens as rl
from roughness import PREDICTORS


def test_real_faults_are_left_out_and_counted_by_reason(real, quickly):
    result = quickly(real.assign(n=real["n"].fillna(0.05)), predictors=["slope", "pathlength", "arbolatesu"])
    sloping = real["slope"] > 1e-5
    assert result.left_out == {
        "slope is missing": 41,
        "slope is a sentinel": 15,
        "slope is at or below 1e-05": (real["slope"] == 1e-5).sum(),
        "pathlength is at or below 0": (sloping & (real["pathlength"] == 0)).sum(),
    }
    assert len(result.gauges) + sum(result.left_out.values()) == len(real)
    assert list(result.region_scores.index) == ["03", "18"]


def test_nhdplus_bounds_do_not_touch_other_data(quickly):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"slope": rng.normal(size=80), "forest": rng.random(80).round(1)})
    table["n"] = table["slope"] - table["forest"]
    result = quickly(table)
    assert (result.left_out, result.logged) == ({}, [])
    assert np.allclose(result.predict(table), table["n"])
    assert quickly(table, above={"slope": 0}).left_out == {"slope is at or below 0": (table["slope"] <= 0).sum()}


def test_the_bounds_can_be_turned_off(reaches, quickly):
    flat = reaches.assign(slope=reaches["slope"].mask(reaches.index < 5, 1e-5))
    assert quickly(flat).predict(flat).isna().sum() == 5
    assert quickly(flat, above=False).predict(flat).notna().all()


def test_logs_are_taken_only_of_the_positive_and_skewed(reaches, quickly):
    table = reaches.assign(even=np.linspace(1, 2, 320), n=reaches["n"].mask(reaches.index == 0))
    table.loc[0, "areasqkm"] = 0  # at a reach with no gauge, which must still get its value
    result = quickly(table, predictors=["slope", "areasqkm", "even"])
    assert result.logged == ["n", "slope"]
    assert result.predict(table).notna().all()
    assert quickly(table, log=["slope"]).logged == ["slope"]


def test_each_region_is_sampled_at_random_up_to_the_cap(reaches, quickly):
    table = reaches[(reaches.index % 4 > 0) | (reaches.index < 80)]
    first, other = (quickly(table, per_region=50, seed=seed) for seed in (0, 1))
    assert first.region_scores["training"].tolist() == [20, 50, 50, 50]
    assert first.scores["reaches"]["beyond the cap"] == 90
    assert not first.gauges["training"].equals(other.gauges["training"])
    assert quickly(table, per_region=50, region=False).gauges["training"].all()


@pytest.mark.parametrize("kind", [int, float])
def test_a_reach_code_that_lost_its_leading_zero_keeps_its_region(reaches, quickly, kind):
    result = quickly(reaches.astype({"reachcode": kind}))
    assert list(result.region_scores.index) == ["01", "02", "03", "04"]


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_attributes_are_joined_by_id_as_text(reaches, quickly, tmp_path, form):
    table = reaches.assign(comid=[f"0{row // 2}" if row % 2 else str(row // 2) for row in range(320)])
    attributes = table.drop(columns="n").iloc[3:].sample(frac=1, random_state=0)
    if form != "frame":
        getattr(attributes, f"to_{form}")(tmp_path / "attributes", index=False)
    result = quickly(table[["comid", "n"]], attributes=attributes if form == "frame" else tmp_path / "attributes")
    assert result.left_out == {"no attributes for its id": 3}
    pd.testing.assert_frame_equal(result.gauges, quickly(table.iloc[3:]).gauges)


def test_labels_copies_and_gappy_columns_are_set_aside(reaches, quickly):
    table = reaches.assign(twice=2 * reaches["n"], same=1, rare=reaches["slope"].where(reaches.index < 50))
    result = quickly(table)
    assert result.predictors == PREDICTORS
    assert set(result.set_aside) == {"comid", "reachcode", "twice", "same", "rare"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"target": None}, "Name the parameter"),
        (None, {"target": "nn"}, "Did you mean 'n'"),
        (None, {"predictors": ["slop"]}, "Did you mean 'slope'"),
        (None, {"predictors": ["slope", "n"]}, "it is the target"),
        (None, {"log": ["slop"]}, "log names 'slop'"),
        (None, {"above": {"slope": "low"}}, "above must map"),
        (None, {"ranges": {"depth": (5, 2)}}, "lowest and then its highest"),
        (None, {"ranges": {"shrinkage": 0}}, "shrinkage must"),
        (None, {"learner": "ridge", "trials": 3}, "'gbm' only"),
        (None, {"validation": "regions", "region": False}, "several regions"),
        (None, {"validation": "optimism", "repeats": 2}, "belongs to"),
        (None, {"model": object()}, "which logs were taken"),
        (None, {"attributes": pd.DataFrame({"comid": ["01000"], "x": [1]})}, "No comid is in both"),
        (None, {"attributes": pd.DataFrame({"comid": [1000, 1000], "x": [1, 2]})}, "more than one row"),
        (lambda table: table.head(9), {}, "Only 9 reaches"),
        (lambda table: table.assign(n=0.05), {}, "same at every gauge"),
        (lambda table: table.assign(n="rough"), {}, "must hold numbers"),
    ],
)
def test_bad_input_gets_a_clear_error(reaches, change, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.regionalise(change(reaches) if change else reaches, **({"target": "n"} | options))


def test_a_column_that_only_the_gauges_have_is_no_predictor(reaches, quickly):
    gauges = reaches[["comid", "n"]].head(100).assign(misfit=np.random.default_rng(0).random(100))
    attributes = reaches.drop(columns="n")
    for result in (quickly(gauges, attributes=attributes), quickly(attributes.merge(gauges, how="left"))):
        assert result.predictors == PREDICTORS and "lack it" in result.set_aside["misfit"]
        assert result.predict(attributes).notna().all()


def test_ids_that_were_written_as_floats_still_join(reaches, quickly, tmp_path):
    reaches.drop(columns="n").astype({"comid": float}).to_csv(tmp_path / "attributes", index=False)
    result = quickly(reaches[["comid", "n"]], attributes=tmp_path / "attributes")
    pd.testing.assert_frame_equal(result.gauges, quickly(reaches).gauges)
