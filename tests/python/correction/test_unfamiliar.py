"""Rows that are unlike those in training: no history, no driver, a new depth, or an error that has drifted."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import residlens as rl
from bench_correct import noise_table, read_run, score


def covered(table, found):
    return table["observed"].between(found["lower"], found["upper"]).mean()


def rmse(table, found):
    return rl.metrics.rmse(table["observed"], found["corrected"])


def width(found):
    return found.eval("upper - lower").mean()


def test_rows_with_no_history_are_flagged_and_their_intervals_still_hold(fitted, table):
    rows = table[600:]
    alone = rows.assign(time=pd.date_range("2040-01-01", periods=len(rows), freq="60D"))
    cold, warm = fitted.predict(alone), fitted.predict(rows)
    assert cold["short_history"].all()
    assert not warm["short_history"].any()
    assert covered(rows, cold) > 0.85
    assert width(cold) > 1.5 * width(warm)
    # Today's rain alone cannot explain 0.8 of the rest of the error, whose deviation is 1, nor the noise of 0.35.
    assert rmse(rows, cold) < 1.2 * np.hypot(0.8, 0.35)
    assert_frame_equal(fitted.predict(alone[:1]), cold[:1], check_exact=True)


def test_memory_spins_up_again_after_a_gap(fitted, table):
    later = fitted.predict(table[1000:])
    assert later["short_history"].iloc[0]
    assert not later["short_history"].iloc[-100:].any()
    np.testing.assert_allclose(later["corrected"][-100:], fitted.predict(table)["corrected"][-100:], atol=0.1)


def test_a_driver_that_stops_widens_the_interval_as_far_as_it_matters(fitted, table):
    rows = table[600:]
    no_rain, no_wind = (fitted.predict(rows.assign(**{name: np.nan})) for name in ("rain", "wind"))
    assert no_rain["missing_input"].all()
    assert covered(rows, no_rain) > 0.85
    assert rmse(rows, no_rain) < 1.15 * rows.eval("simulated - observed").std()
    assert width(no_wind) < width(no_rain) / 2


def test_stale_drivers_and_short_windows_count_as_too_little_history(table):
    ahead = rl.correct(table[:300], lead=2, memory=0, windows=3, learner="ridge")
    assert ahead.predict(table[400:410])["short_history"].tolist() == [True] * 4 + [False] * 6


@pytest.fixture(scope="module")
def profile():
    """Generated: a bias of a quarter of the depth, at depths 0 to 12."""
    rng = np.random.default_rng(0)
    rows = pd.merge(pd.Series(range(150), name="time"), pd.Series(np.arange(13.0), name="site"), how="cross")
    rows["simulated"] = 15 + 3 * np.sin(rows["time"] / 5)
    return rows.assign(observed=rows["simulated"] - rows["site"] / 4 + rng.normal(0, 0.1, len(rows)))


def test_a_new_depth_takes_after_its_neighbours(profile):
    result = rl.correct(profile.query("site % 2 == 0 and time < 100"))
    rows = profile.query("site % 2 == 1 and time >= 100")
    found = result.predict(rows)
    assert found["new_site"].all()
    usual = profile.query("time < 100")["simulated"]
    assert (found["out_of_range"] != rows["simulated"].between(usual.min(), usual.max())).all()
    np.testing.assert_allclose(
        (rows["simulated"] - found["corrected"]).groupby(rows["site"]).mean(), np.arange(1, 12, 2) / 4, atol=0.1
    )
    assert covered(rows, found) > 0.9
    assert width(found) < 2
    deeper = result.predict(rows.query("site == 11").assign(site=16))
    assert deeper["out_of_range"].all()
    assert width(deeper) > 2 * width(found)


def test_gauge_numbers_are_not_taken_for_depths(profile):
    gauges = profile.assign(site=(profile["site"] * 5) % 13)
    result = rl.correct(gauges, learner="ridge")
    rows = gauges.query("site == 0").assign(site=0.5)
    assert (rows["simulated"] - result.predict(rows)["corrected"]).mean() == pytest.approx(1.5, abs=0.1)


def test_a_lake_is_corrected_in_a_later_year_at_depths_that_were_never_sampled(data):
    lake = read_run("glm_mendota_depths")
    result = rl.correct(lake.query("time < '1990' and depth % 2 == 0"), site="depth")
    rows = lake.query("'1994' <= time < '1997' and depth % 2 == 1")
    found = result.predict(rows.drop(columns="observed"))
    assert rmse(rows, found) < 0.75 * rl.metrics.rmse(rows["observed"], rows["simulated"])
    assert covered(rows, found) > 0.85


def drifting(error):
    run = noise_table(600, 0.5, 7)
    noise = 0.3 * (run["simulated"] - run["observed"])
    return run.assign(observed=run["simulated"] - error(np.linspace(0, 1, 600), noise))


@pytest.mark.parametrize(
    "error",
    [lambda at, noise: 3 * at + noise, lambda at, noise: 3 - 3 * at + noise, lambda at, noise: 10 * at * noise],
    ids=["growing bias", "fading bias", "growing noise"],
)
def test_a_drifting_error_comes_to_no_harm_and_stays_inside_the_intervals(error):
    found = score(drifting(error))
    assert found["ratio"] <= 1.02
    assert found["coverage"] > 0.85


def test_a_drift_and_a_last_minute_change_are_reported(fitted):
    def says(result, words):
        return words in " ".join(result.findings())

    assert says(rl.correct(drifting(lambda at, noise: 10 * at * noise), learner="ridge"), "widen with time")
    assert says(rl.correct(drifting(lambda at, noise: 2 * (at < 0.97) + noise), learner="ridge"), "since the change")
    assert not says(fitted, "widen with time")
    assert not says(fitted, "since the change")
