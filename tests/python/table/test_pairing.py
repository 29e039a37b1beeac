"""A perfect model has no error, however the two series were written; or the join asks what they mean."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import residlens as rl
from residlens.table.contract import prepare

SHIFT = {"start": 0, "middle": 0.5, "end": 1}
MM_PER_HOUR = {"mm/h": 1, "mm day-1": 24, "kg m**-2 s**-1": 1 / 3600, "m/d": 0.024}


def truth(days=40, start="2021-03-10", seed=0, zone=None):
    """Generated hourly means, with a daily cycle and slow weather."""
    hours, random = pd.date_range(start, periods=24 * days, freq="h", tz=zone), np.random.default_rng(seed)
    slow = pd.Series(random.normal(size=len(hours))).ewm(halflife=30).mean().to_numpy()
    return pd.Series(10 + 2 * np.sin(np.arange(len(hours)) * np.pi / 12) + 15 * slow, hours)


def table(name, series, unit=None, **more):
    frame = pd.DataFrame({"time": series.index, name: series.to_numpy(), **more})
    frame.attrs["units"] = {name: unit} if unit else {}
    return frame


def errors(joined, fewest=3):
    run = prepare(joined)
    assert len(run.paired) >= fewest
    return run.residual[run.paired]


def offered(error):
    """The sets of options that a question offers."""
    found = re.findall(r"give meaning=(\{.*?\})(?:, stamp=(\{.*?\}))?", str(error))
    return [{"meaning": ast.literal_eval(kinds), "stamp": ast.literal_eval(sides or "{}")} for kinds, sides in found]


def written(name, hourly, hours, kind, stamp, zone, unit):
    series = hourly.iloc[::hours] if kind == "instant" else hourly.resample(f"{hours}h").mean()[: len(hourly) // hours]
    series = series * (hours if kind == "total" else MM_PER_HOUR[unit])
    shift = pd.Timedelta(hours=0 if kind == "instant" else hours * SHIFT[stamp])
    return table(name, series.set_axis((series.index + shift).tz_convert(zone)), "mm" if kind == "total" else unit)


@st.composite
def two_writings(draw):
    """Instants pair exactly with instants; and with periods only where they are the hourly series itself."""
    sampled, ways = draw(st.integers(0, 4)) == 0, []
    for _ in range(2):
        hours = draw(st.sampled_from([1, 2, 3, 6, 8, 24, 48]))
        kind = "instant" if sampled else draw(st.sampled_from(["mean", "total", *["instant"] * (hours == 1)]))
        zone = draw(st.sampled_from(["UTC", "Etc/GMT+6", "Europe/Berlin", "Pacific/Auckland", "Asia/Kolkata"]))
        ways.append((hours, kind, draw(st.sampled_from(list(SHIFT))), zone, draw(st.sampled_from(list(MM_PER_HOUR)))))
    hourly = truth(seed=draw(st.integers(0, 99)), zone="UTC")
    names = "observed", "simulated"
    meaning = {name: way[1] for name, way in zip(names, ways, strict=True)}
    stamp = {name: way[2] for name, way in zip(names, ways, strict=True) if way[1] != "instant"}
    return [written(name, hourly, *way) for name, way in zip(names, ways, strict=True)], meaning, stamp


@settings(max_examples=80)
@given(two_writings())
def test_with_declared_meanings_a_perfect_model_has_no_error(case):
    tables, meaning, stamp = case
    np.testing.assert_allclose(errors(rl.join(tables, meaning=meaning, stamp=stamp), 12), 0, atol=1e-9)


@settings(max_examples=20)
@given(two_writings())
def test_with_nothing_declared_it_has_none_or_the_question_offers_the_options_that_settle_it(case):
    try:
        joined = rl.join(case[0])
    except rl.ResidlensError as error:
        joined = rl.join(case[0], **offered(error)[1])
    np.testing.assert_allclose(errors(joined, 12), 0, atol=1e-9)


def test_hourly_millimetres_are_summed_to_a_days_and_so_are_a_second_models():
    hourly = truth()
    model = table("simulated", hourly, "mm", revised=hourly.to_numpy(), swe=5.0)
    model.attrs["units"] |= {"revised": "mm", "swe": "mm"}
    joined = rl.join(table("observed", hourly.resample("D").sum(), "mm"), model)
    np.testing.assert_allclose(joined[["simulated", "revised"]].T, [joined["observed"]] * 2)
    assert (joined["swe"] == 5).all()
    assert "Paired 'observed' with 'simulated': the sum over each calendar day." in "".join(joined.attrs["notes"])


def test_hourly_observations_are_compared_with_a_daily_model_by_day():
    hourly = truth()
    gauge = pd.concat([table("observed", hourly, site=site, rain=0.5) for site in (7, 12)])
    joined = rl.join(gauge, table("simulated", hourly.resample("D").mean()), table("sun", hourly))
    assert joined["site"].tolist() == [7] * 40 + [12] * 40
    np.testing.assert_allclose(errors(joined), 0, atol=1e-12)
    np.testing.assert_allclose(joined["sun"], joined["observed"])
    assert (joined["rain"] == 12).all()


def test_a_simulation_that_was_joined_as_a_driver_is_not_scored():
    joined = rl.join(table("Q", truth()), table("model", truth().resample("D").mean()))
    with pytest.raises(rl.ResidlensError, match="join again with simulated='model'"):
        prepare(joined, observed="Q", simulated="model")


def sparse_cases():
    daily, hourly = truth(2200, "2001").resample("D").mean()[:"2006"], truth()
    monthly, nine = daily.resample("MS").mean(), hourly[9:-15].resample("24h", offset="9h").mean()
    return {
        "samples on the 15th": (daily[daily.index.day == 15], daily),
        "samples on the 1st": (daily[daily.index.day == 1], daily),
        "monthly means on the 15th": (monthly.shift(14, "D"), daily),
        "monthly means on the last day": (daily.resample("ME").mean(), daily),
        "annual means": (daily.resample("YS").mean(), daily),
        "water years": (daily["2001-10":"2006-09"].resample("YE-SEP").mean(), daily),
        "a monthly model": (daily, monthly.shift(14, "D")),
        "weekly means": (daily[:700].resample("7D").mean(), daily),
        "daily means from 09:00": (nine, hourly),
        "daily means up to 09:00": (nine.shift(1, "D"), hourly),
        "readings at 09:00": (hourly[9::24], hourly),
    }


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("case", sparse_cases().items(), ids=lambda case: case[0])
def test_each_kind_of_record_is_paired_rightly_or_both_readings_are_shown(case, noise):
    observed, simulated = case[1]
    observed = observed + noise * observed.std() * np.random.default_rng(1).normal(size=len(observed))
    tables = table("observed", observed), table("simulated", simulated)
    try:
        joined = rl.join(tables)
    except rl.ResidlensError as error:
        assert str(error).count("the NSE is") == 2
        rl.join(tables, **offered(error)[0])
        joined = rl.join(tables, **offered(error)[1])
    assert np.abs(errors(joined)).max() <= 4 * noise * observed.std() + 1e-9


@pytest.mark.parametrize("step", ["h", "3h", "D"])
def test_an_imperfect_model_raises_no_question_and_keeps_its_timing_error(step):
    hourly, random = truth(), np.random.default_rng(2)
    observed = hourly.resample("D").mean() if step == "D" else hourly.asfreq(step)
    model = hourly.shift(1) if step == "h" else 1.2 * hourly + truth(seed=5) / 2
    joined = rl.join(table("observed", observed + random.normal(0, 0.03, len(observed))), table("simulated", model))
    np.testing.assert_allclose(joined["simulated"], model.resample("D").mean() if step == "D" else model.asfreq(step))


def test_a_loggers_daily_table_belongs_to_the_day_that_it_closes(saved):
    rows = "".join(f'"2020-01-{day + 1} 00:00:00",{day},{day},{day},{day + 1}\n' for day in range(13, 19))
    heading = '"TOA5","a"\n"TIMESTAMP","RECORD","Q_Avg","gauge_Tot","level"\n"TS","RN","m3/s","mm","m"\n'
    logger = saved(heading + '"","","Avg","Tot","Smp"\n' + rows)
    days = pd.Series(range(13, 19), pd.date_range("2020-01-13", periods=6))
    for joined in (
        rl.join(logger, table("simulated", days), observed="Q_Avg"),
        rl.join(table("observed", days), logger),
    ):
        assert joined["Q_Avg"].tolist() == joined["gauge_Tot"].tolist() == joined["time"].dt.day.tolist() == list(days)
    np.testing.assert_array_equal(joined["level"], [np.nan, *days[1:]])


def test_hour_24_belongs_to_its_own_day(saved):
    rows = "".join(f"2020-01-{day},{hour}:00,{day * (hour == 24)}\n" for day in (13, 14) for hour in range(1, 25))
    gauge = pd.DataFrame({"time": pd.date_range("2020-01-13", periods=2), "observed": 1})
    assert rl.join(gauge, saved("date,hour,rain\n" + rows))["rain"].tolist() == [13, 14]


@pytest.mark.parametrize(
    ("name", "unit", "daily"),
    [
        *((name, "mm", 96) for name in ("P", "pr", "tp", "RR", "rain")),
        *(("rain", unit, 1) for unit in ("mm hour-1", "kg m**-2 s**-1", "mm/d")),
        ("P", "hPa", 1),
        ("P", "mg/L", 1),
    ],
)
def test_amounts_are_summed_and_rates_are_averaged(name, unit, daily):
    quarters = pd.Series(1.0, pd.date_range("2020", periods=192, freq="15min"))
    assert rl.join(table("observed", quarters[::96]), table(name, quarters, unit))[name].tolist() == [daily] * 2


@pytest.mark.parametrize(("hourly_days", "step"), [(2, "D"), (9, "D"), (2, "h"), (9, "h"), (2, "15min")])
def test_a_rain_gauge_that_changes_its_step_keeps_its_total(hourly_days, step):
    fine = pd.Series(np.random.default_rng(0).random(960), pd.date_range("2020-01-01 00:15", periods=960, freq="15min"))
    change = 96 * hourly_days
    rain = pd.concat([fine[:change].resample("h", closed="right", label="right").sum(), fine[change:]])
    wanted = fine.resample(step, closed="right", label="left" if step == "D" else "right").sum()
    found = rl.join(table("observed", wanted), table("rain", rain), stamp={"rain": "end"})["rain"]
    assert found.sum() == pytest.approx(fine.sum())
    np.testing.assert_allclose(found[change * (step == "15min") :], wanted[change * (step == "15min") :])
    assert rl.join(table("observed", wanted), table("rain", rain))["rain"].isna().sum() <= 1


def test_a_days_maximum_meets_the_maximum_of_its_hours():
    hourly, highest = truth(), truth().resample("D").max()
    assert not errors(rl.join(table("observed", highest), table("simulated", hourly), meaning="observed=max")).any()
    assert not errors(rl.join(table("observed", hourly), table("simulated", highest), meaning="simulated=max")).any()


def test_a_daily_rate_runs_for_23_hours_when_the_clocks_go_forward():
    hourly = truth(zone="Europe/Berlin")
    tables = table("observed", hourly, "mm"), table("simulated", 24 * hourly.resample("D").mean()[:-1], "mm/d")
    np.testing.assert_allclose(errors(rl.join(tables)), 0, atol=1e-9)


def test_wind_directions_are_averaged_as_bearings():
    wind = pd.Series([350.0, 10] * 12 + [80, 100] * 12, pd.date_range("2020", periods=48, freq="h"))
    assert rl.join(table("observed", wind[::24]), table("wind_dir", wind))["wind_dir"].tolist() == [0, 90]


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Denver"])
def test_dates_meet_the_same_dates_at_utc_midnight(zone, saved):
    days = truth(60, "2021-03-01").resample("D").mean()
    model = saved(table("simulated", days.tz_localize("UTC")).to_csv(index=False))
    for given_as in (model, rl.read_table(model, zone=zone)):
        joined = rl.join(table("observed", days), given_as, zone=zone)
        np.testing.assert_allclose(errors(joined, 60), 0, atol=1e-12)
        assert joined["time"].dt.tz_localize(None).tolist() == days.index.tolist()


def test_a_days_mean_is_censored_if_any_of_its_results_is():
    hourly = truth(3).astype(object)
    hourly.iloc[30] = f"<{hourly.iloc[30]}"
    run = prepare(rl.join(table("observed", hourly), table("simulated", truth(3).resample("D").mean() - 1)))
    assert run.censored.tolist() == [0, -1, 0]
    np.testing.assert_allclose(run.residual, [-1, 0, -1])
