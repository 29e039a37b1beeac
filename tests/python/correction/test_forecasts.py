import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.stats import norm

import residlens as rl
from planted import ar1
from residlens.correction.forecasting.adaptive import Feedback
from residlens.correction.forecasting.predictors import ar1_coefficient
from residlens.correction.forecasting.targets import _earlier, latest_rows

VALUES = ["corrected", "lower", "upper"]
CARRY = 0.9


def rmse(found, table):
    return rl.metrics.rmse(table.set_index("time").loc[found["time"], "observed"], found["corrected"])


@pytest.fixture(scope="module")
def run():
    """Generated: the error is the day's rain, plus AR(1) noise of unit variance."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": pd.date_range("2010-01-01", periods=2400), "rain": rng.exponential(size=2400)})
    table["simulated"] = 20 + 3 * np.sin(np.arange(2400) / 9)
    return table.assign(observed=table["simulated"] - table["rain"] - ar1(rng, 2400, CARRY))


@pytest.fixture(scope="module")
def ahead(run):
    return rl.correct(run[:1400], horizons=[1, 3])


def test_forecasts_come_near_the_best_possible_and_their_intervals_hold(ahead, run):
    found = ahead.forecast(run[1400:])
    assert list(found.columns[:6]) == ["time", "site", "horizon", *VALUES]
    for horizon, own in found.groupby("horizon"):
        assert rmse(own, run) == pytest.approx(np.sqrt(1 - CARRY ** (2 * horizon)), rel=0.12)
        assert run["observed"][1400:].between(*own[["lower", "upper"]].to_numpy().T).mean() == pytest.approx(
            0.9, abs=0.02
        )
        assert (own["time"] - own["issued"] == pd.Timedelta(days=horizon)).all()
        assert (own["observation_age"] == horizon).all()


def test_the_scores_are_those_of_the_held_out_forecasts(ahead, run):
    scores, rows = (
        ahead.forecast_scores.set_index(["horizon", "method"]).loc[3],
        ahead.held_out_forecasts.query("horizon == 3"),
    )
    assert scores.loc["forecast", "rmse"] == pytest.approx(rmse(rows, run))
    assert scores.loc["persistence", "rmse"] == pytest.approx(np.sqrt((run["observed"].diff(3)[1050:1400] ** 2).mean()))
    assert scores.loc["forecast", "ratio"] < 0.75
    # The CRPS of a calibrated normal forecast is its deviation over the root of pi.
    assert scores.loc["forecast", "crps"] == pytest.approx(scores.loc["forecast", "rmse"] / np.sqrt(np.pi), rel=0.06)


@settings(max_examples=6)
@given(st.integers(1200, 1599), st.sampled_from([np.nan, 50.0, -3.0]))
def test_no_observation_after_the_issue_time_counts(ahead, run, cut, value):
    table = run[1100:1600]
    before = ahead.forecast(table)
    after = ahead.forecast(table.assign(observed=table["observed"].where(table.index < cut, value)))
    known = before["issued"] < run["time"][cut]
    assert_frame_equal(after[known], before[known], check_exact=True)
    assert known.all() or not after[~known].equals(before[~known])


def test_the_trial_owes_nothing_to_observations_after_each_issue(ahead, run):
    changed = run[:1400].assign(observed=run["observed"] + 3 * (run.index >= 1300))
    before, after = ahead.held_out_forecasts, rl.correct(changed, horizons=[1, 3]).held_out_forecasts
    known = before["issued"] < run["time"][1300]
    assert_frame_equal(after.loc[known, VALUES], before.loc[known, VALUES], check_exact=True)


def test_a_late_observation_falls_back_to_older_ones_and_then_to_the_plain_correction(ahead, run):
    table = run[:1700].assign(observed=run["observed"].where(run.index < 1500))
    found, plain = ahead.forecast(table).set_index(["horizon", "time"]), ahead.predict(table)
    time = run["time"][1502]
    assert found.loc[(1, time), "observation_age"] == 3
    assert found.loc[(1, time), "corrected"] == pytest.approx(found.loc[(3, time), "corrected"], abs=0.1)
    assert abs(found.loc[(1, time), "corrected"] - plain["corrected"][1502]) > 0.2
    np.testing.assert_allclose(found.loc[1, "corrected"][-50:], plain["corrected"][-50:], atol=1e-3)
    width = found.loc[1].eval("upper - lower")
    assert width.iloc[1500] < 0.7 * width.iloc[-1]
    blind = ahead.forecast(run[:1].assign(observed=np.nan))
    np.testing.assert_allclose(blind[VALUES], plain[VALUES][:1].loc[[0, 0]])
    assert blind["observation_age"].isna().all()


def test_intervals_adapt_when_the_errors_grow(ahead, run):
    later = run[1400:].assign(observed=run["observed"] + np.random.default_rng(1).normal(0, 1, 2400))
    found = ahead.forecast(later).query("horizon == 1")
    assert 0.86 < later["observed"].between(*found[["lower", "upper"]].to_numpy().T).mean() < 0.92


def test_a_lesson_that_no_longer_holds_gives_way_to_ar1(ahead, run):
    later = run[1400:].assign(rain=np.random.default_rng(1).permutation(run["rain"])[1400:] * 2)
    error = later.eval("simulated - observed")
    plain = np.sqrt(((error - ahead.forecaster.ar1 * error.shift(1)) ** 2).mean())
    assert rmse(ahead.forecast(later).query("horizon == 1"), run) < 1.05 * plain


def test_the_share_of_misses_tends_to_alpha_at_each_site():
    rng, tick = np.random.default_rng(0), np.tile(np.arange(3000.0), 2)
    site, scores = np.repeat([0, 1], 3000), np.sort(np.abs(rng.normal(size=500)))
    misses = np.abs(rng.normal(size=6000)) * np.where(site, 4, 0.3) / norm.ppf(0.95)
    missed = misses > Feedback(site, tick, tick - 5).widening(misses, scores, 0.9)
    np.testing.assert_allclose(missed.reshape(2, -1).mean(axis=1), 0.1, atol=0.012)


def test_the_ar1_coefficient_allows_for_gaps():
    rng = np.random.default_rng(0)
    kept = np.flatnonzero(rng.random(20_000) < 0.3)
    assert ar1_coefficient(ar1(rng, 20_000, 0.8)[kept], 0 * kept, kept * 1.0) == pytest.approx(0.8, abs=0.02)


@given(st.sets(st.tuples(st.integers(0, 2), st.integers(0, 9))), st.integers(-1, 3), st.integers(-1, 10))
def test_the_latest_row_is_found_within_a_site(cells, site, until):
    cells = sorted(cells)
    expected = max((row for row, cell in enumerate(cells) if cell[0] == site and cell[1] <= until), default=-1)
    assert latest_rows(*np.array(cells, int).reshape(-1, 2).T, np.array([site]), np.array([until])) == [expected]


@pytest.mark.parametrize(
    ("frequency", "zone", "days"), [("MS", None, 31), ("ME", None, 31), ("D", "Europe/Zurich", 1), ("YS", None, 365)]
)
def test_a_step_back_is_the_row_before_on_any_calendar(frequency, zone, days):
    times = pd.date_range("2020-01-01", periods=100, freq=frequency, tz=zone)
    assert (_earlier(times, 1, days * 86_400.0)[1:] == times[:-1]).all()


@pytest.fixture(scope="module")
def archive(run):
    """Generated forecasts for three days from each, whose simulation is 0.5 higher with each day of lead."""
    leads = [
        run[:900].assign(issued=run["time"] - pd.Timedelta(days=k), simulated=run["simulated"] + k / 2)
        for k in (1, 2, 3)
    ]
    return pd.concat(leads).sort_values(["issued", "time"], ignore_index=True)


@pytest.fixture(scope="module")
def from_archive(archive):
    return rl.correct(archive[:2100])


def test_an_archive_is_corrected_at_each_lead(from_archive, archive, run):
    assert from_archive.horizons == [1, 2, 3]
    for horizon, own in from_archive.forecast(archive[2100:]).groupby("horizon"):
        assert rmse(own, run) < 1.25 * np.sqrt(1 - CARRY ** (2 * horizon))
    assert from_archive.predict(archive)["corrected"].notna().all()


def test_an_issue_owes_nothing_to_later_issues_or_observations(from_archive, archive):
    today = archive["issued"][2400]
    known = archive[archive["issued"] <= today]
    known = known.assign(observed=known["observed"].where(known["time"] <= today))
    whole, found = from_archive.forecast(archive), from_archive.forecast(known, latest=True)
    assert found["horizon"].tolist() == [1, 2, 3]
    assert_frame_equal(found, whole[whole["issued"] == today].reset_index(drop=True), check_exact=True)


def test_faults_are_named(ahead, from_archive, fitted, run, archive):
    for call, message in [
        (lambda: fitted.forecast(run), "no horizons"),
        (lambda: ahead.forecast(run.drop(columns="observed")), "lacks 'observed'"),
        (lambda: from_archive.forecast(run), "lacks 'issued'"),
        (lambda: rl.correct(pd.concat([archive, archive])), "is repeated"),
        (lambda: rl.correct(archive.assign(issued=range(len(archive)))), "written as the times are"),
        (lambda: rl.correct(archive, lead=1), "do not apply"),
    ]:
        with pytest.raises(rl.ResidlensError, match=message):
            call()


def test_a_scheduled_job_forecasts_from_todays_file(cli, ahead, run, tmp_path):
    run[:1400].to_csv(tmp_path / "past.csv", index=False)
    today = run[1400:1460].assign(observed=run["observed"].where(run.index < 1456))
    today.to_csv(tmp_path / "today.csv", index=False)
    status, out, _ = cli("correct", tmp_path / "past.csv", "--horizons", "1,3", "-o", tmp_path / "out")
    assert status == 0 and "AR(1)" in out
    assert "CRPS" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    status, out, _ = cli("forecast", tmp_path / "out", tmp_path / "today.csv", "--latest", "-o", tmp_path / "f.csv")
    found = pd.read_csv(tmp_path / "f.csv")
    assert status == 0 and found["observation_age"].tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(found[VALUES], ahead.forecast(today, latest=True)[VALUES], rtol=1e-6)

    run[1400:1460].to_csv(tmp_path / "today.csv", index=False)
    status, _, err = cli("forecast", tmp_path / "out", tmp_path / "today.csv", "--latest", "-o", tmp_path / "f.csv")
    assert status == 1 and "nothing to forecast" in err
    assert_frame_equal(pd.read_csv(tmp_path / "f.csv"), found)


@pytest.mark.parametrize("zone", [None, "Europe/Zurich", "steps"])
def test_leads_that_were_not_learned_are_issued_at_the_last_observation_too(run, zone):
    run = run[:305].assign(time=np.arange(305) if zone == "steps" else run["time"].dt.tz_localize(zone))
    result = rl.correct(run[:290], horizons=[1, 3], learner="ridge")
    found = result.forecast(run.assign(observed=run["observed"][:300]), latest=True)
    assert found["horizon"].tolist() == [1, 2, 3, 4, 5]
    assert (found["issued"] == run["time"][299]).all()
