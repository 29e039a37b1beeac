import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import residlens as rl

FLAGS = ["out_of_range", "new_site", "missing_input"]


def same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def inside(table, found):
    return table["observed"].between(found["lower"], found["upper"])


def test_an_error_with_memory_is_removed_down_to_near_the_noise(fitted, table):
    later = table[600:]
    found = fitted.predict(later.drop(columns="observed"))
    assert list(found.columns) == ["corrected", "lower", "upper", *FLAGS, "short_history", "out_of_range_columns"]
    assert rl.metrics.rmse(later["observed"], found["corrected"]) < 1.25 * 0.3 * np.sqrt(4 / 3)


def test_intervals_hold_their_share(generate):
    # One table's share has a sampling error of 0.03, so three are pooled.
    runs = [(rl.correct(run[:600]), run[600:]) for run in (generate(1400, seed=seed) for seed in range(3))]
    for level in (0.5, 0.9):
        shares = [inside(later, result.predict(later, level=level)).mean() for result, later in runs]
        assert np.mean(shares) == pytest.approx(level, abs=0.06)


def test_intervals_are_wider_where_errors_are_larger(fitted, table):
    width, wind = fitted.predict(table[600:]).eval("upper - lower"), table["wind"][600:]
    assert width[wind > 1.5].mean() > 1.5 * width[wind < 0.5].mean()


@settings(max_examples=8)
@given(st.integers(1, 1399))
def test_changing_later_rows_changes_no_earlier_prediction(fitted, table, cut):
    changed = table.copy()
    changed.loc[cut:, ["observed", "simulated", "rain", "wind"]] *= -7
    same(fitted.predict(changed)[:cut], fitted.predict(table)[:cut])
    same(fitted.predict(table[:cut]), fitted.predict(table)[:cut])


def test_observations_play_no_part_in_prediction(fitted, table):
    same(fitted.predict(table.assign(observed="unread")), fitted.predict(table))


@pytest.mark.parametrize("rows", [slice(600, None), slice(300, 700), slice(5, 600, 7), slice(600, 601)], ids=str)
def test_memory_carries_on_from_the_training_table(fitted, table, rows):
    same(fitted.predict(table[rows]), fitted.predict(table)[rows])


def test_a_scenario_is_not_mixed_with_the_training_rows(fitted, table):
    dry = table[:600:2].assign(rain=0.0)
    # Dry weather has almost no error. Remembered rain in the gaps would give about 1.5.
    assert (dry["simulated"] - fitted.predict(dry)["corrected"]).mean() < 1.3


def test_blanked_observations_are_the_same_as_absent_rows(fitted, table):
    blanked = rl.correct(table.assign(observed=table["observed"].where(table.index < 600)))
    same(blanked.predict(table[900:]), fitted.predict(table)[900:])


def test_the_order_of_rows_and_columns_does_not_matter(fitted, table):
    mixed = table.sample(frac=1, random_state=0).iloc[:, ::-1].assign(extra="x")
    same(fitted.predict(mixed), fitted.predict(table).loc[mixed.index])


def test_every_row_comes_back_and_gaps_are_flagged(fitted, table):
    rows = table[600:700].copy()
    rows.loc[610, "rain"], rows.loc[620, "simulated"], rows.loc[630, "time"] = np.nan, np.nan, pd.NaT
    found = fitted.predict(rows)
    assert found.index.equals(rows.index)
    assert list(found.index[found["missing_input"]]) == [610, 620, 630]
    assert list(found.index[found["corrected"].isna()]) == [620, 630]


def test_a_row_outside_the_training_range_is_flagged_and_less_sure(fitted, table):
    usual, gale = fitted.predict(table[:600]), fitted.predict(table[599:600].assign(wind=6.0))
    assert not usual[FLAGS].any(axis=None)
    assert gale["out_of_range"].all()
    assert gale["out_of_range_columns"].item() == "wind"
    assert (usual["out_of_range_columns"] == "").all()
    assert gale.eval("upper - lower").item() > usual.eval("upper - lower").quantile(0.99)


def test_a_quantity_that_was_never_negative_stays_so(fitted, table):
    low = table[600:].assign(simulated=0.5)
    assert fitted.predict(low)[["corrected", "lower", "upper"]].min(axis=None) == 0
    signed = rl.correct(table[:200].assign(observed=table["observed"] - 18, simulated=table["simulated"] - 18))
    assert signed.predict(low)["corrected"].min() < 0


def test_beside_two_sites_an_unseen_one_gets_their_mean_and_a_wider_interval(network):
    pair = rl.correct(network[:800].query("site in ['a', 'c']"))
    new = network.query("site == 'b'").assign(time=lambda rows: rows["time"] + pd.Timedelta(days=90_000))
    found, known = pair.predict(new), [pair.predict(new.assign(site=site)) for site in "ac"]
    assert found["new_site"].all()
    np.testing.assert_allclose(found["corrected"], np.mean([one["corrected"] for one in known], axis=0))
    assert found.eval("upper - lower").mean() > max(one.eval("upper - lower").mean() for one in known)
    assert inside(new, found).mean() > 0.85


def test_chunks_change_nothing(fitted_network, network, monkeypatch):
    whole = fitted_network.predict(network)
    monkeypatch.setattr("residlens.correction.prediction._CELLS", 6000)
    same(fitted_network.predict(network), whole)


def test_a_simulation_below_zero_lifts_the_bound_that_a_warm_season_suggested():
    rng, days = np.random.default_rng(0), pd.date_range("2020-05-01", "2021-01-31", freq="6h")
    simulated = 5 - 12 * np.cos(2 * np.pi * (days.day_of_year - 15) / 365) + rng.normal(0, 0.3, len(days))
    run = pd.DataFrame({"time": days, "simulated": simulated, "observed": simulated + rng.normal(0.2, 0.2, len(days))})
    winter = run.query("time >= '2020-12-01'")
    found = rl.correct(run.query("time < '2020-10-01'")).predict(winter)
    assert winter["simulated"].max() < 0
    assert rl.metrics.rmse(winter["observed"], found["corrected"]) < 1.1 * np.hypot(0.2, 0.2)
    assert inside(winter, found).mean() > 0.85


def test_too_few_calibration_points_give_an_unbounded_interval(table):
    short = rl.correct(table[:15])
    assert np.isposinf(short.predict(table[15:20], level=0.95)["upper"]).all()
    assert np.isfinite(short.predict(table[15:20], level=0.9)["upper"]).all()
    with pytest.raises(rl.ResidlensError, match="Only 5 times"):
        rl.correct(table[:5])


def test_a_lead_hides_the_latest_drivers(table):
    ahead = rl.correct(table[:300], lead=2, windows=3, learner="ridge")
    changed = table[:400].copy()
    changed.loc[350, "rain"] += 1
    differs = ahead.predict(changed)["corrected"] != ahead.predict(table[:400])["corrected"]
    assert differs.idxmax() == 352


def test_categories_are_matched_by_label(generate):
    run = generate(300).assign(gate=np.random.default_rng(0).choice(["open", "shut"], 300))
    run["observed"] -= 2 * (run["gate"] == "open")
    gated, later = rl.correct(run[:250], learner="ridge"), run[250:]
    same(gated.predict(later.astype({"gate": pd.CategoricalDtype(["shut", "ajar", "open"])})), gated.predict(later))
    effect = (
        gated.predict(later.assign(gate="shut"))["corrected"] - gated.predict(later.assign(gate="open"))["corrected"]
    )
    assert effect.mean() == pytest.approx(2, abs=0.2)
    assert gated.predict(later.assign(gate="ajar"))["missing_input"].all()


def test_the_hour_is_that_of_the_training_zone(generate):
    run = generate(300).assign(time=pd.date_range("2020-03-20", periods=300, freq="h", tz="Europe/Zurich"))
    run["observed"] += np.sin(run["time"].dt.hour * np.pi / 12)
    hourly = rl.correct(run[:250], learner="ridge")
    assert hourly.design.cycles == ["hour"]
    same(hourly.predict(run.assign(time=run["time"].dt.tz_convert("UTC"))), hourly.predict(run))
