import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl


def series(name, step, values, start="2020-01-01", **more):
    return pd.DataFrame({"time": pd.date_range(start, periods=len(values), freq=step), name: values, **more})


def same(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-12)


def test_a_real_run_split_into_three_files_joins_to_the_right_table(data, tmp_path):
    run = pd.read_csv(data / "runs" / "hflux_outlet.csv", parse_dates=["time"])
    gauge, model, weather = (tmp_path / name for name in ("gauge.csv", "model.parquet", "weather.xlsx"))
    observed = run[["time", "observed"]][::3].rename(columns={"time": "Datum"})
    observed.to_csv(gauge, sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M")
    run.set_index("time")[["simulated"]].resample("1min").interpolate().to_parquet(model)
    run.drop(columns=["observed", "simulated"])[::-1].to_excel(weather, index=False)
    joined = rl.join(model, gauge, weather)
    pd.testing.assert_frame_equal(joined, run[::3].reset_index(drop=True), check_dtype=False)


def test_days_take_the_mean_of_their_hours_and_the_sum_of_their_rain():
    hourly = series("simulated", "h", np.arange(72.0), rain=1.0, rain_rate=2.0)
    hourly.loc[30, ["simulated", "rain"]] = [np.nan, -9999]
    joined = rl.join(series("observed", "D", [1, 2, 3, 4]), hourly)
    same(joined["simulated"], [11.5, (sum(range(24, 48)) - 30) / 23, 59.5, np.nan])
    same(joined["rain"], [24, np.nan, 24, np.nan])
    assert joined.attrs["rules"] == {"simulated": "mean", "rain": "sum", "rain_rate": "mean"}
    assert any("the sum over each calendar day" in note and "2 of 4 rows" in note for note in joined.attrs["notes"])


def test_a_day_that_changes_the_clock_has_23_hours():
    days, hours = series("observed", "D", [1, 2, 3], "2020-03-28"), series("rain", "h", np.ones(96), "2020-03-27")
    joined = rl.join(days, hours.assign(time=hours["time"].dt.tz_localize("UTC")), zone="Europe/Berlin")
    same(joined["rain"], [24, 23, 24])


@pytest.mark.parametrize("rule", ["mean", "sum", "min", "max"])
@pytest.mark.parametrize(("window", "first", "last"), [("before", -5, 0), ("after", 0, 5), ("centred", -3, 2)])
@given(st.integers(0, 2**16))
def test_periods_agree_with_brute_force_at_each_site(rule, window, first, last, seed):
    random = np.random.default_rng(seed)
    fine = pd.DataFrame({"site": np.repeat(["a", "b"], 30), "time": [*range(30)] * 2, "x": random.normal(size=60)})
    coarse = (
        fine[fine["time"].isin([6, 12, 18, 24])].rename(columns={"x": "observed"}).sample(frac=1, random_state=seed)
    )
    joined = rl.join(coarse, fine.sample(frac=1, random_state=seed), how=rule, window=window)
    wanted = [getattr(fine["x"].loc[row + first : row + last], rule)() for row in coarse.index]
    same(joined["x"], wanted)
    assert joined.index.equals(coarse.index)


def test_coarser_drivers_are_held_and_rain_is_shared_but_a_simulation_is_not_invented():
    weather = series("air", "h", [10.0, 20.0], rain=[0.0, 4.0], simulated=[1.0, 2.0], sky=["clear", "grey"])
    observed = series("observed", "30min", np.ones(5))
    joined = rl.join(observed, weather)
    same(joined["air"], [10, 10, 20, 20, np.nan])
    same(joined["rain"], [0, 2, 2, np.nan, np.nan])
    same(joined["simulated"], [1, np.nan, 2, np.nan, np.nan])
    assert joined["sky"][:4].tolist() == ["clear", "clear", "grey", "grey"]
    same(rl.join(observed, weather, how={"AIR": "interpolate"})["air"], [10, 15, 20, np.nan, np.nan])


@pytest.mark.parametrize("clock", ["00:00", "09:00", "12:00", "18:00"])
def test_daily_series_meet_by_date_whatever_hour_stamps_them(clock):
    joined = rl.join(series("observed", "D", [1, 2, 3]), series("simulated", "D", [1, 2, 3], f"2020-01-01 {clock}"))
    same(joined["simulated"], [1, 2, 3])


def test_a_weekly_driver_is_held_for_its_week_and_its_rain_is_shared_over_the_week_that_it_ends():
    joined = rl.join(series("observed", "D", np.ones(23)), series("air", "7D", [1, 2, 3], rain=[7.0, 14, 21]))
    same(joined["air"], [*np.repeat([1, 2, 3], 7), np.nan, np.nan])
    same(joined["rain"], [1, *np.repeat([2, 3], 7), *[np.nan] * 8])


def test_weekly_observations_and_simulation_keep_the_daily_weather():
    joined = rl.join(series("observed", "7D", [1, 2]), series("simulated", "7D", [3, 4]), series("air", "D", range(9)))
    same(joined["air"], range(8))
    same(joined["simulated"], [3, *[np.nan] * 6, 4])


def test_days_in_two_zones_meet_by_date():
    local, utc = series("observed", "D", [1, 2, 3], "2020-01-01T00+01"), series("x", "D", [1, 2, 3], "2020-01-01T00Z")
    same(rl.join(local, utc)["x"], [1, 2, 3])


def test_grab_samples_take_their_day_or_the_nearest_hour_and_never_reach_over_a_gap():
    samples = pd.DataFrame({"time": ["2020-01-01 22:40", "2020-01-03 10:10"], "observed": 1.0})
    joined = rl.join(samples, series("daily", "D", [1, 2, 3]), series("hourly", "h", range(72)).drop(index=58))
    joined = joined.dropna(subset="observed")
    same(joined[["daily", "hourly"]], [[1, 23], [3, np.nan]])


def test_months_and_given_periods():
    daily = series("rain", "D", np.ones(91))
    same(rl.join(series("observed", "MS", [1, 2, 3]), daily)["rain"], [31, 29, 31])
    same(rl.join(series("observed", "7D", [1, 2]), daily, period="7D", window="after")["rain"], [7, 7])


def test_one_weather_series_serves_every_site_and_attributes_join_by_site():
    observed = pd.concat([series("observed", "D", [1, 2], site=site) for site in ("007", "012")])
    joined = rl.join([observed, series("air", "D", [5, 6]), pd.DataFrame({"site": [12, 7], "area": [120, 70]})])
    same(joined[["air", "area"]], [[5, 70], [6, 70], [5, 120], [6, 120]])


def test_a_zone_in_a_header_is_used_when_clocks_differ(saved):
    logger = saved('"Date Time, GMT+02:00",observed\n2020-01-01 02:00,1\n2020-01-01 03:00,2\n')
    same(rl.join(logger, series("x", "h", range(5), "2020-01-01T00Z"))["x"], [0, 1])
    same(rl.join(logger, series("x", "h", range(5)))["x"], [2, 3])


def test_a_name_in_two_files_is_kept_apart(saved):
    joined = rl.join(
        saved("time,Q\n1,1\n2,2\n", "gauge.csv"), saved("time,Q (m)\n1,5\n", "a.csv"), saved("time,Q\n2,9\n")
    )
    assert list(joined) == ["time", "Q", "Q (m)", "Q_run"]
    assert joined.attrs["units"] == {"Q (m)": "m"}


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (series("x", "h", [1], "2020-01-01T00Z"), {}, r"table 2 have a time zone.*'table 1' have none.*--zone"),
        (series("x", "h", [1, 2], "2021"), {}, "no times in common"),
        (series("observed", "h", [1, 2], "2021", site="a"), {}, "stack their rows"),
        (pd.DataFrame({"time": [1], "x": 1}), {}, "table 2 has step numbers"),
        (series("x", "h", [1, 2], site="b"), {}, "same labels"),
        (series("x", "h", [1, 2]).iloc[[0, 0]], {}, "table 2: Time .* is repeated"),
        (series("x", "h", [1, 2]), {"observed": "obsreved"}, "Did you mean 'observed'"),
        (series("rain", "h", [1, 2]), {"how": "rian=sum"}, "Did you mean 'rain'"),
        (series("x", "h", [1, 2]), {"how": "average"}, "how must be one of"),
        (series("x", "h", ["p", "q"]), {"how": "x=mean"}, "holds labels"),
        (series("x", "h", [1, 2]), {"period": 3}, "period must be a length of time"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(other, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        rl.join(series("observed", "h", [1, 2], site="a"), other, **options)
