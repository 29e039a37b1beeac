"""What a diagnosis says sends the modeller to the right change. Unless read from a file, the data are generated."""

import numpy as np
import pandas as pd
import pytest

import planted
import residlens as rl
import testbed
from faults import delayed
from residlens.clusters.timing import when

QUICK = {"trials": 1, "lags": 8}


def run_of(fault, seed=203, weather=None, snow=True):
    catchment = testbed.catchment(seed, weather)
    return catchment.table(fault(testbed.hbv(catchment.parameters, catchment.forcing, snow)))


def adds_up(d):
    np.testing.assert_allclose(d.baseline + d.contributions.sum(axis=1), d.predicted, atol=1e-9 * d.scores["rmse"])


def daily(rows=1500, seed=0):
    rng, time = np.random.default_rng(seed), pd.date_range("2001-01-01", periods=rows)
    return pd.DataFrame({"time": time, "wind": rng.gamma(2, 1, rows), "x": rng.normal(2.35, 1, rows)}), rng


@pytest.mark.parametrize(
    ("fault", "name", "words", "lead"),
    [
        (lambda flow: delayed(flow, 2), "timing", "is late by 2 days", "routing"),
        (lambda flow: 1.3 * flow, "scale", "% too high", "catchment area"),
        (
            lambda flow: pd.Series(flow).rolling(9, center=True, min_periods=1).mean(),
            "damping",
            "too damped",
            "recession",
        ),
    ],
)
def test_a_plain_fault_comes_first_and_no_weather_is_blamed(data, fault, name, words, lead, tmp_path):
    table = run_of(fault)
    d = rl.diagnose(table, **QUICK)
    assert words in d.findings()[0] and d.importance.index[0] == name and d.structured
    assert "goes most with" not in " ".join(d.findings())
    assert d.findings()[-1].startswith("What to look at") and lead in d.findings()[-1]
    adds_up(d)
    again = rl.load(d.save(tmp_path / "d.rlens")).predict(table.drop(columns="observed"))["predicted"]
    assert again.equals(d.predict(table)["predicted"])
    assert np.corrcoef(again, d.predicted)[0, 1] > 0.85  # New rows get all members, and training rows one.


def test_a_delay_of_one_step_needs_no_driver_and_raises_the_time_stamps():
    table, rng = daily()
    flow = np.exp(planted.ar1(rng, 1501, 0.8))
    d = rl.diagnose(table[["time"]].assign(observed=flow[1:], simulated=flow[:-1] * rng.lognormal(0, 0.01, 1500)))
    assert "late by one step" in d.findings()[0] and "time stamps" in d.findings()[0] and d.structured
    assert d.scores["nse"] < 0.6 and d.other_scores["with symptoms mended"]["nse"] > 0.99


def test_a_delay_of_whole_hours_raises_the_time_zone():
    stream = planted.weather(0).rename(columns={"air_temp": "observed"})[["time", "observed"]]
    d = rl.diagnose(stream.assign(simulated=delayed(stream["observed"].to_numpy(), -20)))
    assert "early by 5 h" in d.findings()[0] and "time zone" in d.findings()[0]


def test_a_table_with_no_driver_and_no_cycle_is_diagnosed(tmp_path):
    values = planted.ar1(np.random.default_rng(0), 300, 0.5)
    d = rl.diagnose(pd.DataFrame({"time": range(300), "observed": values, "simulated": delayed(values, 3)}))
    assert "late by 3 steps" in d.findings()[0] and list(d.contributions) == ["timing"]
    assert "no drivers" in d.report(tmp_path / "report.html").read_text()


def test_low_peaks_are_named(data):
    d = rl.diagnose(run_of(lambda flow: np.minimum(flow, 0.35 * flow + 0.65 * np.quantile(flow, 0.95))), **QUICK)
    assert -45 < d.scores["peak_bias"] < -20
    assert f"Annual peaks are {-d.scores['peak_bias']:.0f}% too low" in " ".join(d.findings()[:3])


def test_high_summer_flows_are_found_without_logarithms(data):
    table = run_of(lambda flow: flow)
    table.loc[table["time"].dt.month.isin([7, 8, 9]), "simulated"] *= 1.7
    d = rl.diagnose(table, **QUICK)
    assert "too high from July to September" in d.findings()[0] and d.skill > 0.4


def test_a_model_without_snow_is_told_that_water_comes_too_early(data):
    d = rl.diagnose(run_of(lambda flow: flow, weather="snowy", snow=False), **QUICK)
    assert "Water comes too early" in d.findings()[0] and "freezing days (air_temp below 0)" in d.findings()[0]
    adds_up(d)


def test_a_padded_stretch_is_named_first_and_steers_nothing(data):
    table = pd.read_parquet(data / "many/gb_catchments.parquet").query("site == '18018'").drop(columns="regional")
    d, cut = (
        rl.diagnose(one, **QUICK)
        for one in (table, table.assign(observed=table["observed"].mask(table["time"] >= "1996-12-31")))
    )
    assert "flat line at 1.27 for 1,462 rows" in d.findings()[0] and d.left_out["a suspect observation"] == 1462
    pd.testing.assert_frame_equal(d.contributions, cut.contributions)
    assert d.other_scores["with suspect observations"]["nse"] == pytest.approx(
        rl.metrics.nse(table["observed"], table["simulated"])
    )


def test_codes_on_cold_days_make_no_regime(data):
    table = run_of(lambda flow: flow, weather="snowy")
    table.loc[table["air_temp"].nsmallest(30).index, "observed"] = np.resize([-9, -9.9, -1], 30)
    d = rl.diagnose(table, **QUICK)
    assert d.suspect["rows"].sum() == 30 and "30 observations are suspect" in d.findings()[0]
    assert "air_temp at most" not in " ".join(d.findings())


@pytest.mark.parametrize("transform", ["log", "sqrt", "none"])
def test_a_transform_takes_zeros_and_contributions_stay_in_units(transform):
    table, rng = daily()
    flow = np.maximum(np.exp(planted.ar1(rng, 1500, 0.9)) - 0.4, 0)
    error = flow * (0.5 * (table["wind"] > 3) + rng.normal(0, 0.05, 1500))
    d = rl.diagnose(table.assign(observed=flow, simulated=flow + error), transform=transform, **QUICK)
    assert d.importance.index[0] == "wind" and ("zeros" in " ".join(d.notes)) == (transform == "log")
    assert transform == "none" or np.corrcoef(d.predicted, error)[0, 1] > 0.85
    adds_up(d)


def test_a_transform_refuses_negative_observations():
    table, rng = daily(100)
    with pytest.raises(rl.ResidlensError, match="are negative"):
        rl.diagnose(table.assign(observed=rng.normal(size=100), simulated=0.0), transform="log")


def test_a_u_shape_is_described_by_its_turning_point():
    for seed in (0, 1):
        table, rng = daily(seed=seed)
        d = rl.diagnose(
            planted.with_residual(table, np.abs(table["x"] - 2.35) - 0.8 + rng.normal(0, 0.2, 1500)), **QUICK
        )
        text = d.findings()[0].partition("is lowest near ")[2]
        assert float(text.partition(",")[0]) == pytest.approx(2.35, abs=0.25)


def test_a_driver_that_repeats_each_year_is_a_twin_of_the_season():
    table, rng = daily()
    table["pet"] = np.random.default_rng(1).uniform(0, 0.3, 367)[table["time"].dt.day_of_year] + np.sin(
        table["time"].dt.day_of_year / 117
    )
    d = rl.diagnose(planted.with_residual(table, table["pet"] + rng.normal(0, 0.1, 1500)), **QUICK)
    assert d.twins == [["pet", "season"]] and "goes most with pet and season" in " ".join(d.findings())


def test_a_regime_gets_its_months_or_is_the_remainder():
    times = pd.date_range("2001-01-01", periods=3650)
    chance = np.array([0.2, 0.15, 0.08, 0.03, 0.02, 0.01, 0.01, 0.003, 0.05, 0.2, 0.44, 0.3])[times.month - 1]
    member = np.random.default_rng(0).random(3650) < chance
    assert when(member, times, ["season"], None) == "mostly October to February"
    assert when(~((times.month == 5) & (times.day < 8)), times, ["season"], None) == "the remainder"


def test_regimes_that_err_both_ways_are_no_findings():
    table, rng = daily(4000)
    d = rl.diagnose(
        planted.with_residual(table, 0.3 * (table["x"] - 2.35) + rng.normal(0, 1, 4000)), clusters=2, **QUICK
    )
    assert len(d.regimes) == 2 and not [text for text in d.findings() if text.startswith("Regime")]


def test_a_driver_that_is_never_negative_is_never_given_a_negative_value():
    table, rng = daily()
    table["rain"] = rng.exponential(3, 1500) * (rng.random(1500) < 0.3)
    d = rl.diagnose(
        planted.with_residual(table, table["rain"].shift(2, fill_value=0) + rng.normal(0, 0.3, 1500)), **QUICK
    )
    rain = d.effects[d.effects["driver"] == "rain"]
    assert rain["against"].iloc[0] == "rain 2 days earlier" and rain["value"].min() == 0
