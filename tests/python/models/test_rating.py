import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl
from residlens.models import fit_roughness, flat_tub, rating_curve, score_curves

CHANNEL = {"slope": 4e-4, "width": 10}
STAGES = pd.DataFrame({"stage": [0.5, 1.0, 2.0, 3.0]})


def test_a_trapezoid_gives_the_flow_worked_by_hand():
    # Depth 4 with banks of 0.75: the area is 52 and the perimeter 20.
    table = pd.DataFrame({"stage": [5, 1, 0.2, np.nan]})
    flow = rating_curve(CHANNEL | {"n": 0.04, "side_slope": 0.75, "datum": 1}, table)
    assert np.allclose(flow, [52 * 2.6 ** (2 / 3) * 0.02 / 0.04, 0, 0, np.nan], equal_nan=True)


def test_every_form_of_one_channel_gives_one_curve():
    area, perimeter = 10 * STAGES["stage"], 10 + 2 * STAGES["stage"]
    volume, bed = 1500 * area, 1500 * perimeter
    forms = [
        {"area": area, "perimeter": perimeter},
        {"area": area, "radius": area / perimeter},
        {"volume": volume, "bed_area": bed, "lengthkm": 1.5},
        {"flat_tub": volume * (volume / bed) ** (2 / 3), "lengthkm": 1.5},
    ]
    expected, parameters = rating_curve(CHANNEL | {"n": 0.03}, STAGES), {"n": 0.03, "slope": 4e-4}
    for form in forms:
        assert np.allclose(rating_curve(parameters, pd.DataFrame(form)), expected)
        assert np.allclose(rating_curve(parameters, STAGES, hydraulics=STAGES.assign(**form)), expected)


def test_hydraulics_are_interpolated_by_reach_and_never_extrapolated():
    hydraulics = pd.DataFrame({"comid": [1, 1, 2, 2], "stage": [2, 0, 0, 2], "area": [20, 0, 0, 60]})
    table = pd.DataFrame({"comid": ["2", "1", "1", "3", None], "stage": [0.5, 0.5, 2.1, 1, 1]})
    flow = rating_curve({"n": 1, "slope": 1}, table, hydraulics=hydraulics.assign(radius=hydraulics["stage"]))
    assert np.allclose(flow, np.array([30, 10, np.nan, np.nan, np.nan]) * 0.5 ** (5 / 3), equal_nan=True)


@given(st.lists(st.floats(0, 5), min_size=1, max_size=20), st.floats(0.01, 6))
def test_the_flat_tub_matches_a_sum_over_cells(hand, stage):
    depth = stage - np.array(hand)
    volume, bed = 100 * depth[depth > 0].sum(), 125 * np.sum(depth > 0)
    found = flat_tub([*hand, np.nan], [stage], cell_area=100, terrain_slope=0.75).iloc[0]
    assert np.allclose(found[1:], [volume, bed, volume * (volume / bed) ** (2 / 3) if bed else 0])


def test_nrmse_is_the_unrounded_share_of_the_recorded_range():
    curves = pd.DataFrame({"area": [1, 2, 4], "radius": 1, "flow": [10, 20, 40]})
    scores = score_curves(curves, 0.08, constant=0.2, slope=1).reaches.iloc[0]
    assert scores["nrmse"] == pytest.approx(100 * 2.5 * np.sqrt(7) / 30, rel=1e-12)
    assert scores["constant_nrmse"] == pytest.approx(100 * 5 * np.sqrt(7) / 30, rel=1e-12)


def test_nrmse_matches_hydrogof_before_its_rounding():
    # Recorded from hydroGOF 0.6-0.1, nrmse(c(12.5, 25, 50), c(10, 20, 40), norm = "maxmin"), with round() disabled.
    curves = pd.DataFrame({"area": [1, 2, 4], "radius": 1, "flow": [10, 20, 40]})
    assert score_curves(curves, 0.08, slope=1).reaches["nrmse"][0] == pytest.approx(22.04792759220492, rel=1e-12)


def test_each_reach_gets_its_own_n_or_the_reason_for_no_score():
    truth = pd.DataFrame({"id": ["07", "7", "flat", "steady"], "n": [0.02, 0.07, 0.03, 0.03]})
    table = truth.merge(STAGES, how="cross").assign(**CHANNEL)
    table["flow"] = rating_curve({}, table).mask(table["id"] == "steady", 5)
    table.loc[table["id"] == "flat", "slope"] = -9998
    result = fit_roughness(table.drop(columns="n"))
    assert np.allclose(result.n[["07", "7"]], [0.02, 0.07])
    assert result.reaches["reason"].dropna().tolist() == ["no point can be used", "the recorded flow is constant"]
    assert sum(result.left_out.values()) == 4
    assert np.allclose(score_curves(table, "n").reaches["nrmse"][:2], 0)
    assert score_curves(table, {7: 0.07}).reaches["reason"][0] == "there is no value of n"
    assert np.allclose(result.plot(reach="07").lines[0].get_xdata(), table["flow"][:4])


def test_the_minnesota_river_s_n_is_within_15_percent_of_the_published_one(data, cli, tmp_path):
    columns = ["--stage", "stage_ft", "--flow", "discharge_cfs", "--units", "us"]
    channel = ["--width", 100, "--slope", 1e-4, "--datum", 0.47, "--bank", 5.8]
    status, printed, _ = cli(
        "rating", data / "rivers/gaugings_minnesota_jordan.csv", *columns, *channel, "-o", tmp_path
    )
    assert status == 0 and "above the bank" in printed
    n = pd.read_csv(tmp_path / "reaches.csv")["n"][0]
    assert n == pytest.approx(0.0338, rel=0.15) and n == pytest.approx(0.037, abs=5e-4)


def test_glue_takes_a_rating_curve_as_its_model():
    table = STAGES.assign(time=range(4), **CHANNEL)
    table["observed"] = rating_curve({"n": 0.04}, table)
    runs = rl.glue.run(rating_curve, table, ranges={"n": (0.02, 0.08)}, n=60)
    assert runs.parameters["n"][runs.scores["nse"].idxmax()] == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (CHANNEL | {"n": 0}, "n cannot be 0"),
        (CHANNEL, "needs 'n'"),
        ({"n": 0.03, "slope": 1e-3}, "shape is not given"),
        ({"n": 0.03, "slope": 1e-3, "widht": 3}, "Did you mean 'width'"),
    ],
)
def test_bad_parameters_get_a_clear_error(parameters, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rating_curve(parameters, STAGES)


def test_gaugings_of_several_sites_are_never_pooled_unasked():
    table = pd.DataFrame({"site_no": ["01", "02"], "n": [0.02, 0.06]}).merge(STAGES, how="cross")
    table["flow"] = rating_curve(CHANNEL, table)
    with pytest.raises(rl.ResidlensError, match="--id site_no"):
        fit_roughness(table, **CHANNEL)
    assert np.allclose(fit_roughness(table, id="site_no", **CHANNEL).n, [0.02, 0.06])


def test_feet_that_are_read_as_metres_are_pointed_out():
    feet = STAGES.assign(flow=rating_curve(CHANNEL | {"n": 0.035}, STAGES) / 0.3048**3, stage=STAGES["stage"] / 0.3048)
    right, wrong = (fit_roughness(feet, units=units, **CHANNEL) for units in ("us", "si"))
    assert right.n.iloc[0] == pytest.approx(0.035)
    assert "--units us" in " ".join(wrong.findings()) and "--units" not in " ".join(right.findings())
