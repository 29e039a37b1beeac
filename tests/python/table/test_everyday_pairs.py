"""Generated files of a perfect model, in the ways that people write them. Python and the command line must agree."""

import re

import netCDF4
import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.contract import prepare

HOURS = pd.date_range("2020-01-13", periods=24 * 40, freq="h")
HOURLY = pd.Series(np.random.default_rng(0).uniform(1, 9, len(HOURS)).round(2), HOURS)
MEANS, TOTALS = HOURLY.resample("D").mean(), HOURLY.resample("D").sum()
DAYS = pd.date_range("2001-01-01", "2006-12-31")
DAILY = pd.Series(np.random.default_rng(1).uniform(1, 9, len(DAYS)).round(2), DAYS)
NEXT = pd.Timedelta(days=1)


def rows(header, series, line="{t},{v}"):
    return header + "\n" + "".join(line.format(t=t, v=v, n=n) + "\n" for n, (t, v) in enumerate(series.items()))


def netcdf(units, stamps, bounds, values, method):
    def write(path):
        with netCDF4.Dataset(path, "w") as data:
            data.createDimension("time", len(stamps)), data.createDimension("ends", 2)
            time, series = (data.createVariable(name, "f8", ("time",)) for name in ("time", "simulated"))
            time.setncatts({"units": units, "bounds": "ends"})
            data.createVariable("ends", "f8", ("time", "ends"))[:] = np.transpose(bounds)
            time[:], series[:], series.cell_methods = stamps, np.asarray(values), f"time: {method}"

    return write


N, H = np.arange(len(MEANS)), np.arange(len(HOURS))
GAUGE = rows("date,observed", MEANS)
RAVEN = "time,date,hour,precip [mm/day],A [m3/s]"
TOA5 = "TOA5,a\nTIMESTAMP,simulated\nTS,m3/s\n,Avg"
CLOSING = pd.Series(HOURLY.to_numpy(), [f"{t.date()} {t.hour + 1}:00" for t in HOURS])
PERFECT = {
    "hourly mm": (rows("date,Q (mm)", TOTALS), rows("time,simulated (mm)", HOURLY), "simulated (mm)", 40),
    "a daily model": (rows("time,observed", HOURLY), rows("date,simulated", MEANS), None, 40),
    "samples on the 15th": (rows("date,observed", DAILY[DAYS.day == 15]), rows("date,simulated", DAILY), None, 72),
    "by year": (rows("Year,observed", DAILY.groupby(DAYS.year).mean()), rows("date,simulated", DAILY), None, 6),
    "HYPE by year": (
        rows("date,observed", DAILY),
        rows("!! variable=cout; timestep=year\nDATE\t7", DAILY.groupby(DAYS.year).mean(), "{t}\t{v}"),
        None,
        6,
    ),
    "TOA5": (GAUGE, rows(TOA5, MEANS.shift(freq=NEXT)), None, 40),
    "to 24:00": (rows("date,Q (mm)", TOTALS), rows("time,run (mm)", CLOSING), "run (mm)", 40),
    "UTC midnights": (GAUGE, rows("time,simulated", MEANS.tz_localize("UTC")), None, 40),
    "UTC noons": (GAUGE, netcdf("days since 2020-01-13 00:00 UTC", N + 0.5, [N, N + 1], MEANS, "mean"), None, 40),
    "bounds": (GAUGE, netcdf("days since 2020-01-13", N + 1, [N, N + 1], MEANS, "mean"), None, 40),
    "CDO's bounds": (
        GAUGE,
        netcdf("hours since 2020-01-13", 24 * N + 11.5, [24 * N, 24 * N + 23], MEANS, "mean"),
        None,
        40,
    ),
    "zoned sums": (
        rows("date,observed", TOTALS),
        netcdf("hours since 2020-01-13 00:00 -06:00", H + 1, [H, H + 1], HOURLY, "sum"),
        None,
        40,
    ),
    "Raven without its warm-up": (GAUGE, rows(RAVEN, MEANS.shift(freq=NEXT), "1{n:02},{t:%F,%T},0,{v}"), None, 40),
    "Raven from the start of steps": (GAUGE, rows(RAVEN, MEANS, "{n},{t:%F,%T},{n},{v}"), None, 40),
    "SWAT+ as CSV": (
        GAUGE,
        rows("run\njday,mon,day,yr,unit,flo_out\n,,,,,m^3/s", MEANS, "{t:%j,%m,%d,%Y},1,{v}"),
        None,
        40,
    ),
}


@pytest.mark.parametrize(("gauge", "model", "simulated", "pairs"), PERFECT.values(), ids=PERFECT)
def test_a_perfect_model_has_no_error(cli, saved, tmp_path, gauge, model, simulated, pairs):
    files = saved(gauge, "gauge.csv"), tmp_path / "run"
    model(files[1]) if callable(model) else saved(model, "run")
    observed = gauge.split("\n")[0].split(",")[1]
    run = prepare(rl.join(*files, observed=observed, simulated=simulated))
    assert run.residual[run.paired] == pytest.approx(np.zeros(pairs), abs=1e-9)
    status, out, _ = cli("check", *files, "--observed", observed, *(["--simulated", simulated] if simulated else []))
    assert (status, f"Overlap: {pairs} of" in out) == (0, True)
    ranges = [
        re.search(rf"  {re.escape(name)} +numbers.* from (.*)", out)[1] for name in (observed, run.roles.simulated)
    ]
    assert ranges[0] == ranges[1] or pairs == 72  # Days between the samples have only a simulation.


@pytest.mark.parametrize(
    ("name", "values", "mean"),
    [
        ("rain (mm hour-1)", 1, 1),
        ("pr (kg m**-2 s**-1)", 1, 1),
        ("RR (mm)", 1, 24),
        ("winddirection_10m (°)", [340, 40], 10),
        ("dd (°)", [340, 40], 10),
    ],
)
def test_a_driver_follows_the_rule_of_its_name_and_unit(cli, saved, name, values, mean):
    weather = rows(f"time,{name}", pd.Series(np.resize(values, len(HOURS)), HOURS))
    files = saved(GAUGE, "gauge.csv"), saved(weather)
    assert rl.join(*files)[name].tolist() == pytest.approx([mean] * 40)
    assert f"from {mean} to {mean}, mean {mean}" in cli("check", *files)[1]


def test_the_command_line_asks_what_is_open_and_takes_its_own_advice(cli, saved):
    nine = HOURLY.resample("24h", offset="9h").mean()[1:-1]
    files = saved(rows("time,observed", nine), "gauge.csv"), saved(rows("time,simulated", HOURLY))
    status, _, err = cli("check", *files)
    advice = re.findall(r"\((--meaning[^)]*)\)", " ".join(err.split()))[1]
    assert (status, "over the 1 day from each time" in cli("check", *files, *advice.split())[1]) == (1, True)
    assert "--time-numbers steps" in cli("check", saved("time,Q\n26281,1\n26282,2\n26283,1\n"))[2]


@pytest.mark.parametrize(
    ("observed", "simulated", "factor"),
    [
        ("Q (mg P/l)", "S (ug P/l)", 1e-3),
        ("Q (mg NO3-N/L)", "S (ug/L as N)", 1e-3),
        ("Q (Mg/l)", "S (g/m3)", 1),
        ("Q (ML/DAY)", "S (m3/s)", 86.4),
        ("Q (Mm3)", "S (m3)", 1e-6),
        ("Q (acre-ft)", "S (m3)", 1 / 1233.48183754752),
        ("Q (kg)", "S (MT/d)", 1000),
        ("Q (mm/dd)", "S (mm/d)", 1),
        ("Q (m3s)", "S (l/s)", 1e-3),
        ("Q_cfs", "S_cms", 0.3048**-3),
        ("Q (m3/s)", "Q (S2)", 1),
        ("T (C)", "S (degC)", 1),
    ],
)
def test_units_in_names_are_read_as_the_field_means_them(saved, observed, simulated, factor):
    files = saved(rows(f"date,{observed}", MEANS), "gauge.csv"), saved(rows(f"date,{simulated}", MEANS))
    table = rl.join(*files, observed=observed, simulated=simulated)
    assert table[simulated].tolist() == pytest.approx((MEANS * factor).tolist())


def test_nitrate_is_not_its_nitrogen(saved):
    with pytest.raises(rl.ResidlensError, match="Convert one"):
        table = rl.read_table(saved(rows("date,a (mg NO3/L),b (mg N/L)", MEANS, "{t},{v},1")))
        prepare(table, observed="a (mg NO3/L)", simulated="b (mg N/L)")


def test_a_daily_model_that_is_a_day_early_is_not_questioned(saved):
    early = MEANS.shift(-1).dropna() + np.random.default_rng(2).normal(0, 0.1, 39)
    model = saved(rows("!! variable=cout;\nDATE\t7", early, "{t:%F}\t{v}"))
    assert rl.join(saved(GAUGE, "gauge.csv"), model)["simulated"].dropna().tolist() == pytest.approx(early.tolist())


def test_ravens_forcing_falls_on_the_day_that_its_row_ends(saved):
    forcing = saved(
        "time [d],date,hour, rain [mm/d], temp [C],temp_monthly_min [C]\n0,2020-01-13,00:00:00.00,3,9,-33333.3\n"
        + "".join(f"{n},2020-01-{13 + n},00:00:00.00,{2 + n},{8 + n},-33333.3\n" for n in (1, 2, 3))
    )
    table = rl.join(saved(GAUGE, "gauge.csv"), forcing)[:3]
    assert table[["rain [mm/d]", "temp [C]"]].to_numpy().tolist() == [[3, 9], [4, 10], [5, 11]]
    assert table["temp_monthly_min [C]"].isna().all()


def test_ravens_other_gauges_are_no_drivers_of_a_gauge_in_another_file(saved):
    gauge = saved(rows("date,Q (m3/s)", MEANS), "gauge.csv")
    text = rows(RAVEN + ",B [m3/s],B (observed) [m3/s]", HOURLY[:40].set_axis(MEANS.index), "{n},{t:%F,%T},1,{v},1,{v}")
    run = prepare(rl.join(gauge, saved(text), observed="Q (m3/s)", simulated="A [m3/s]"))
    assert "B (observed) [m3/s]" not in run.roles.drivers


@pytest.mark.parametrize("match", [{"07010000": 2}, {"5": 1, "7010000": 2}, {"my gauge": 2}])
def test_one_gauge_is_matched_to_its_reach(saved, match):
    gauge = saved(rows("date,site_no,observed", MEANS, "{t},07010000,{v}"), "gauge.csv")
    model = pd.concat(pd.DataFrame({"time": MEANS.index, "site": n, "simulated": n}) for n in (1, 2, 3))
    assert rl.join(gauge, model, match=match)["simulated"].tolist() == [2] * 40


def test_hypes_basin_output_and_older_time_output_need_no_option(saved):
    basin = saved("DATE\tcout\trout\tcprc\nUNITS\tm3/s\tm3/s\tmm\n2020-01-13\t2\t1\t0\n2020-01-14\t4\t2\t1\n", "07.txt")
    assert prepare(rl.join(basin)).residual.tolist() == [1, 2]
    older = saved(f"Timeseries of outflow\nDATE\t1\t2\n2020-01-13\t1\t{'*' * 16}\n2020-01-14\t2\t3\n", "timeCOUT.txt")
    assert rl.join(older)["simulated"].fillna(0).tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize(
    ("printed", "origin", "times"),
    [
        ([2001, 2002, 2], None, ["2001-01-01", "2002-01-01"]),
        ([11, 12, 1], 2001, ["2001-11-01", "2001-12-01", "2002-01-01"]),
        ([364, 365, 1], "2001", ["2001-12-30", "2001-12-31", "2002-01-01"]),
    ],
)
def test_swats_step_is_told_from_its_rows(read, printed, origin, times):
    text = "       RCH      GIS   MON     AREAkm2 FLOW_OUTcms\n" + "".join(f"REACH 1 0 {n} 7.0 1.0\n" for n in printed)
    assert read(text, origin=origin)["time"].tolist() == list(map(pd.Timestamp, times))


def test_a_year_of_swat_plus_that_was_cut_short_is_left_out(read):
    table = read("run\njday mon day yr unit flo_out\n365 12 31 2001 1 1\n365 12 31 2002 1 2\n273 9 30 2003 1 3\n")
    assert table["flo_out"].tolist() == [1, 2]
    assert "cut short on 2003-09-30" in table.attrs["notes"][-1]


def test_formats_survive_a_spreadsheet(read):
    levels = read('"";0,500;1,500\n200,0;14,5;12\n200,25;14,1;12,1\n200,5;14,2;12,2\n', wide=True)
    assert (levels["depth"].unique().tolist(), levels["simulated"].iloc[0]) == ([0.5, 1.5], 14.5)
    moved = read("A [m3/s],hour,date,time\n1,00:00:00,2020-01-13,0\n2,00:00:00,2020-01-14,1\n3,00:00:00,2020-01-15,2\n")
    assert moved["time"].dt.day.tolist() == [13, 14, 15]
    assert str(read("date,time,tz_cd,Q\n2020-01-13,08:00,MST.,1\n")["time"].iloc[0]) == "2020-01-13 08:00:00-07:00"


def test_the_portals_fractions_and_blanks_are_not_mixed_with_the_samples(read):
    text = (
        "ActivityStartDate,ActivityStartTime/Time,ActivityStartTime/TimeZoneCode,ActivityTypeCode,CharacteristicName,"
        "ResultSampleFractionText,ResultMeasureValue\n2020-01-13,08:00:00,MST,Sample-Routine,Phosphorus,Total,0.3\n"
        "2020-01-14,08:00:00,MST,Sample-Routine,Phosphorus,Dissolved,0.1\n"
        "2020-01-15,08:00:00,MST,Quality Control Sample-Field Blank,Phosphorus,Total,0.001\n"
    )
    with pytest.raises(rl.ResidlensError, match="--where fraction=Total"):
        read(text, where={"quantity": "Phosphorus"})
    assert read(text, where={"fraction": "Total"})["ResultMeasureValue"].tolist() == [0.3]
    assert read(text, where={"fraction": ["Total", "Dissolved"]})["ResultMeasureValue"].tolist() == [0.3, 0.1]


def test_a_site_is_picked_from_a_wide_format(cli, saved):
    files = saved(GAUGE, "gauge.csv"), saved(rows("!! variable=cout;\nDATE\t7\t8", MEANS, "{t:%F}\t0\t{v}"))
    assert rl.join(*files, where={"site": 8})["simulated"].tolist() == pytest.approx(MEANS.tolist())
    assert rl.read_table(files[1], where={"site": 7})["simulated"].tolist() == [0] * 40
    assert "numbers in m3/s from 0 to 0" in cli("check", *files, "--where", "site=7")[1]
    assert "no column 'reach'" in cli("check", *files, "--where", "reach=7")[2]


def test_depths_in_feet_meet_depths_in_metres(saved):
    probe = saved("date,depth,observed\n,ft,C\n2020-01-13,5,1\n2020-01-13,10,1\n", "probe.csv")
    model = saved("date,depth,simulated\n,m,C\n2020-01-13,0,20\n2020-01-13,10,10\n")
    table = rl.join(probe, model, site="depth")
    assert (table["simulated"].tolist(), table.attrs["units"]["depth"]) == (pytest.approx([18.476, 16.952]), "ft")


def test_a_non_detect_without_its_limit_is_not_offered_as_missing(read):
    with pytest.raises(rl.ResidlensError, match="write its limit"):
        read("date,TP\n2020-01-13,0.1\n2020-01-14,ND\n2020-01-15,0.3\n")
