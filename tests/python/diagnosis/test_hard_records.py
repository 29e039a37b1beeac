"""Records that invite a confident wrong answer. All are generated."""

import numpy as np
import pandas as pd
import pytest

import planted
import residlens as rl
from residlens.stats.folds import clock


def daily(rows, seed=0):
    rng = np.random.default_rng(seed)
    time = pd.date_range("2001-01-01", periods=rows)
    temp = 10 + 8 * np.sin(2 * np.pi * time.day_of_year / 365) + 2 * planted.ar1(rng, rows, 0.7)
    return pd.DataFrame({"time": time, "temp": temp, "wind": rng.gamma(2, 1, rows)}), rng


def test_rare_floods_that_hold_most_of_the_error_are_a_regime():
    table, rng = daily(3000)
    flood = rng.random(3000) < 0.013
    table["rain"] = np.where(flood, rng.uniform(60, 90, 3000), rng.exponential(3, 3000))
    d = rl.diagnose(planted.with_residual(table, -10.0 * flood + 0.06 * table["temp"] + rng.normal(0, 0.3, 3000)))
    worst = d.regimes["share_of_error"].idxmax()
    assert np.mean((d.clusters == worst) == flood) > 0.995 and "rain above" in d.regimes.loc[worst, "rule"]
    assert "rain" in " ".join(d.findings()[:2])


def test_a_fault_that_happens_once_is_dated_and_its_unusual_driver_named():
    table, rng = daily(1000)
    table["release"] = np.where(table.index.isin(range(420, 480)), 9.0, 0.0) + rng.uniform(0, 1, 1000)
    d = rl.diagnose(planted.with_residual(table, 4.0 * (table["release"] > 5) + rng.normal(0, 0.3, 1000)))
    (one,) = d.one_offs.itertuples()
    assert (one.kind, one.driver) == ("shift", "release") and one.mean_residual == pytest.approx(4, abs=0.5)
    assert abs(one.start - table["time"][420]) <= pd.Timedelta("5D") and "release" in d.findings()[0]


@pytest.mark.parametrize("shape", [lambda x: 3.0 * (x > 0.7), lambda x: 4 * x], ids=["step", "drift"])
def test_a_drift_is_not_passed_over_as_noise(shape):
    table, rng = daily(500)
    residual = shape(np.linspace(0, 1, 500)) + rng.normal(0, 0.3, 500)
    (one,) = rl.diagnose(planted.with_residual(table, residual)).one_offs.itertuples()
    inside = table["time"].between(one.start, one.end)
    assert one.kind == "shift" and one.mean_residual == pytest.approx(residual[inside].mean())
    between = np.where(inside, one.mean_residual, one.mean_elsewhere).var() / residual.var()
    assert one.share_of_variance == pytest.approx(between, abs=0.1)


def test_one_wrong_observation_is_named():
    table, rng = daily(500)
    residual = rng.normal(0, 0.3, 500)
    residual[123] = 500
    d = rl.diagnose(planted.with_residual(table, residual))
    assert d.one_offs[["kind", "rows", "start"]].iloc[0].tolist() == ["rows", 1, table["time"][123]]


def test_a_recurring_fault_is_no_one_off(diagnosis):
    assert diagnosis.one_offs.empty


def test_an_offset_at_a_site_with_a_period_of_its_own_goes_to_the_site():
    table, rng = daily(1500)
    table["site"] = np.repeat(list("abcde"), 300)
    d = rl.diagnose(planted.with_residual(table, 2.0 * (table["site"] == "c") + rng.normal(0, 0.3, 1500)))
    assert d.structured and d.importance.index[0] == "site" and d.skill > 0.7


def test_sites_that_overlap_or_are_visited_once_keep_their_times():
    tick = np.arange(200.0)
    assert clock(tick, np.arange(200) % 2) is tick and clock(tick, np.arange(200)) is tick
    assert np.allclose(clock(tick, np.arange(200) // 100), np.tile(tick[:100], 2))


def test_drivers_that_only_rank_the_sites_alike_are_no_twins():
    table, rng = daily(150)
    parts = [table.assign(site=k, a=10 * k + rng.normal(size=150), b=10 * k + rng.normal(size=150)) for k in range(12)]
    table = pd.concat(parts, ignore_index=True)
    d = rl.diagnose(planted.with_residual(table, table["a"] + rng.normal(0, 0.3, len(table))))
    assert d.twins == []


def test_a_column_named_season_does_not_take_the_calendars_credit():
    table, rng = daily(1100)
    residual = np.cos(2 * np.pi * table["time"].dt.day_of_year / 365) + rng.normal(0, 0.3, 1100)
    d = rl.diagnose(planted.with_residual(table.assign(season=rng.choice(["wet", "dry"], 1100)), residual))
    assert d.importance.index[0] == "season (calendar)" and d.importance["season"] < 0.05


def test_sites_seen_once_do_not_hide_the_driver():
    table, rng = daily(600)
    table["site"] = [f"s{k}" for k in range(600)]
    d = rl.diagnose(planted.with_residual(table, table["wind"] + rng.normal(0, 0.7, 600)))
    assert d.importance.index[0] == "wind" and d.skill > 0.7


def test_one_wild_driver_value_does_not_hide_the_driver():
    table, rng = daily(600)
    table = planted.with_residual(table, table["wind"] + rng.normal(0, 0.5, 600))
    table.loc[77, "wind"] = 1e12
    d = rl.diagnose(table)
    assert d.importance.index[0] == "wind" and d.skill > 0.7


def test_an_error_that_goes_with_a_gap_says_so():
    table, rng = daily(600)
    gap = rng.random(600) < 0.2
    d = rl.diagnose(planted.with_residual(table.assign(wind=table["wind"].mask(gap)), gap + rng.normal(0, 0.2, 600)))
    assert "too high where wind is missing, and about right elsewhere" in d.findings()[0]
    d.plot("effects")


@pytest.mark.parametrize("options", [{"start": "x"}, {"colour": "red"}])
def test_a_wrong_plot_option_is_our_error(diagnosis, options):
    with pytest.raises(rl.ResidlensError, match="start"):
        diagnosis.plot("series", **options)


def test_a_smooth_error_is_not_cut_into_the_trees_own_steps():
    table, rng = daily(1000, seed=4)
    d = rl.diagnose(
        planted.with_residual(table[["time"]].assign(x=(x := rng.normal(size=1000))), x + rng.normal(0, 0.5, 1000))
    )
    scores = d.clustering.scores
    assert len(d.regimes) <= 4 < scores["clusters"][scores["silhouette"].idxmax()]


def test_a_plot_takes_a_date(diagnosis):
    day = diagnosis.rows["time"].iloc[400].date()
    assert diagnosis.plot("series", start=day).lines[0].get_xdata()[0] == np.datetime64(day)


def test_a_rare_regime_is_described_by_the_history_that_marks_it():
    table, rng = daily(3000)
    table["rain"] = rng.exponential(3, 3000)
    late = table["rain"].shift(3) > table["rain"].quantile(0.97)
    d = rl.diagnose(planted.with_residual(table, 0.25 * table["rain"] - 6.0 * late + rng.normal(0, 0.3, 3000)))
    rare = d.regimes.loc[d.regimes["mean_residual"].idxmin()]
    assert rare["rule"].startswith("rain 3 days earlier above") and rare["rule_phi"] > 0.9
