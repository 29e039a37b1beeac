"""Files as models and agencies write them. The short ones here are invented, in their formats' layouts."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import residlens as rl
from residlens.table.contract import prepare

HYPE = [f"model-output/hype/{name}.txt" for name in ("timeCOUT", "Qobs", "Pobs", "Tobs")]
WATER = {"where": "quantity=Temperature, water"}
# The file, its options, its rows, its first time, and a column with its mean and its unit.
FILES = [
    ("small/01_doubled_tab_header.txt", {}, 6, "2013-03-01", "Air", -0.5, None),
    ("small/02_sparse_units_row.txt", {}, 6, "2013-03-01", "flo_out", 11.75, "m^3/s"),
    ("small/03_declared_missing.zrx", {}, 8, "2016-07-04 00:00+02:00", "value", 1.3, "m"),
    ("small/04_days_since_reference.dat", {"origin": "1981-01-01"}, 6, "2016-08-05", "0.000", 12.75, None),
    ("small/05_numeric_header.dat", {}, 6, 200, "0.500", 14.25, None),
    ("small/06_stacked_stations.zrx", {"where": "site=12"}, 5, "2016-07-06 00:00Z", "value", 104, "mm"),
    ("small/07_wide_sites.csv", {"wide": "pairs"}, 24, "2013-03-01", "observed", 3.675, "m3/s"),
    ("small/08_long_variables.csv", {"where": "quantity=Nitrate"}, 4, "2013-03-10", "result", 2.25, "mg/L"),
    ("small/09_fixed_width_reaches.rch", {}, 8, "2013-11-01", "FLOW_OUTcms", 3.75, "m3/s"),
    ("small/09b_fixed_width_shifted.rch", {}, 8, "2013-11-01", "TOT Xkg", 5, "kg"),
    ("small/10_names_listed_above.data", {}, 6, "2013-03-01", "runoff", 3.75, None),
    ("small/10_names_listed_above.tss", {"origin": "2013-03-01"}, 6, "2013-03-01", "57", 7.875, None),
    ("small/10_names_listed_above.dat", {}, 6, "2013-03-01", "model_flow", 3.6, None),
    ("small/11_summary_row_under_header.csv", {}, 6, "2013-03-01 10:00", "LATENT", 40, "W/m2"),
    ("small/12_zone_column.csv", {}, 4, "2016-01-12 08:00-07:00", "conc", 1.25, None),
    ("small/13_censored.csv", {}, 6, "2016-05-03", "TP", 2.35 / 6, None),
    ("small/15_names_over_two_rows.txt", {}, 6, "2011-01-01", "evap", 0.7, "m^3"),
    ("small/16_counter_named_time.csv", {}, 6, "2013-03-01", "Out [m3/s]", 3.25, "m3/s"),
    ("small/17_moving_layers.nc", {}, 12, "2016-05-02", "temp", 10.5, "celsius"),
    ("small/18_calendar_360.nc", {}, 6, "2016-02-27", "simulated", 2.5, None),
    (HYPE[0], {}, 365, "2001-01-01", "3587", 1.256241, "m3/s"),
    (HYPE[1], {"wide": "observed"}, 365, "2001-01-01", "observed", 2.452107, "m3/s"),
    ("model-output/swat_monthly.rch", {}, 2880, "1990-01-01", "FLOW_OUTcms", 2.590446, "m3/s"),
    ("model-output/simstrat_T_out.dat", {}, 40, 0, "0.160", 4.422122, "°C"),
    ("model-output/lisflood.tss", {}, 1461, 1, "1", 9.998736, None),
    ("model-output/prms_statvar.dat", {}, 5115, "1982-10-01", "basin_cfs", 12.853098, None),
    ("model-output/one_station.zrx", {}, 4, "1999-12-03 23:00-07:00", "value", 0.1625, "M"),
    ("model-output/three_stations.zrx", {}, 45, "2019-04-30 00:00Z", "value", 1.339778, "mm"),
    ("model-output/buoy.wtr", {}, 200, "2009-05-02 10:00", "wtr_0", 15.990621, "°C"),
    ("model-output/usgs_samples.csv", WATER, 3, "2023-06-20 09:25-05:00", "Result_Measure", 15.866667, "deg C"),
]
# The files, the options, the pairs, and the observed and simulated means.
JOINS = [
    (["02_gauge.csv", "02_sparse_units_row.txt"], {"observed": "flow (m3/s)", "simulated": "flo_out"}, 6, 11.4, 11.75),
    (["08_long_variables.csv", "08_model.csv"], {"observed": "result", "where": "quantity=Nitrate"}, 4, 2.25, 2.7),
    (["14_depths_obs.csv", "14_depths_model.csv"], {"site": "depth"}, 6, 13, 14),
    (["02_gauge.csv", "16_counter_named_time.csv"], {"observed": "flow (m3/s)"}, 6, 11.4, 3.25),
    (["20_gauge.csv", "20_many_reaches.txt"], {"observed": "flow", "where": "unit=3"}, 8, 31.8, 32.25),
]


def flags(options):
    return [text for name, value in options.items() for text in (f"--{name}", value)]


@pytest.mark.parametrize(("file", "options", "rows", "first", "column", "mean", "unit"), FILES)
def test_each_file_gives_its_known_result(data, cli, file, options, rows, first, column, mean, unit):
    table = rl.read_table(data / file, **options)
    assert len(table) == rows
    assert str(table["time"].min()).removesuffix(".0") == str(pd.Timestamp(first) if isinstance(first, str) else first)
    assert table[column].mean() == pytest.approx(mean, rel=1e-6)
    assert table.attrs["units"].get(column) == unit
    status, out, err = cli("check", data / file, *flags(options))
    assert (status, err) == (0, "")
    lengthened = "wide" in table.attrs.get("shape", {})
    values = table.drop(columns="time").to_numpy() if lengthened else table[column]
    assert f"mean {np.nanmean(values):.6g}" in out


@pytest.mark.parametrize(("files", "options", "pairs", "observed", "simulated"), JOINS)
def test_each_set_of_files_gives_its_known_pairs(data, cli, files, options, pairs, observed, simulated):
    paths = [data / "small" / file for file in files]
    run = prepare(rl.join(paths, **options))
    assert len(run.paired) == pairs
    np.testing.assert_allclose(
        [run.observed[run.paired].mean(), run.simulated[run.paired].mean()], [observed, simulated]
    )
    status, out, _ = cli("check", *paths, *flags(options))
    assert status == 0
    assert f"Overlap: {pairs} of" in out


def test_the_four_hype_files_need_no_option_and_their_saved_columns_still_serve(data, cli, tmp_path):
    paths = [data / file for file in HYPE]
    run = prepare(rl.join(paths))
    assert (len(run.paired), run.roles.drivers, run.roles.unit) == (365, ["Pobs", "Tobs"], "m3/s")
    assert run.residual.mean() == pytest.approx(1.256241 - 2.452107, rel=1e-5)
    saved = rl.join(paths[1], paths[0], observed="3587", simulated="3587_timeCOUT")
    np.testing.assert_array_equal(saved["3587_timeCOUT"], run.simulated)
    assert cli("diagnose", *paths, "--trials", 1, "-o", tmp_path)[0] == 0
    assert "Paired" in (tmp_path / "report.html").read_text()


def test_a_lakes_profiles_meet_glms_moving_layers(data, cli, tmp_path):
    model = rl.read_table(path := data / "model-output/glm_output.nc")
    top = model.loc[model.groupby("time")["depth"].idxmin()]
    assert (len(top), top["temp"].mean()) == (364, pytest.approx(11.487535))
    depths = [0, 1.5, 4, 9]
    profiles = {time: np.interp(depths, one["depth"][::-1], one["temp"][::-1]) for time, one in model.groupby("time")}
    buoy = pd.DataFrame(profiles, [f"wtr_{depth}" for depth in depths]).T[::2] - 1
    buoy.rename_axis("DateTime").to_csv(tmp_path / "buoy.wtr", sep="\t")
    run = prepare(rl.join(tmp_path / "buoy.wtr", path))
    np.testing.assert_allclose(run.residual[run.paired], np.ones(4 * 182), atol=1e-9)
    (buoy + np.random.default_rng(0).normal(0, 0.1, buoy.shape)).rename_axis("DateTime").to_csv(
        tmp_path / "buoy.wtr", sep="\t"
    )
    options = "--drivers", "wind", "--trials", 1, "-o", tmp_path / "out"
    assert cli("diagnose", tmp_path / "buoy.wtr", path, *options)[0] == 0


def rch(*rows, header="RCH      GIS   MON"):
    return f"1\n\n       {header}     AREAkm2 FLOW_OUTcms\n" + "".join(
        f"REACH 1 0 {row} 7.0E+00 {n}.0E+00\n" for n, row in enumerate(rows)
    )


def test_swat_by_day_takes_its_year_from_the_run_or_asks(read, saved):
    text = rch(365, 366, 1, 2)
    with pytest.raises(rl.ResidlensError, match=r"file\.cio.*--origin"):
        read(text)
    with pytest.raises(rl.ResidlensError, match="after any warm-up"):
        read(text, origin="2011-01-01")
    saved("  2010    | IYR : first year\n     2    | NYSKIP: not printed\n", "file.cio")
    assert read(text)["time"].tolist() == list(pd.date_range("2012-12-30", periods=4))
    assert read(rch("12 31 2012", header="RCH      GIS  MO DA   YR"))["time"][0] == pd.Timestamp("2012-12-31")
    assert read(rch(2011, 2012, "2.0"))["time"].dt.year.tolist() == [2011, 2012]


@pytest.mark.parametrize(
    ("row", "message"), [("2 7.0E+001.0E+00", "Row 5 does not have a cell"), ("2 7.0 x", "row 5 has 'x'")]
)
def test_a_damaged_row_is_named(read, row, message):
    with pytest.raises(rl.ResidlensError, match=message):
        read(rch(1) + f"REACH 1 0 {row}\nREACH 1 0 3 7.0 0.1-100\n", origin="2011-01-01")


def test_usgs_codes_are_missing_and_two_sites_are_two_sites(read):
    def block(site, series, *values):
        rows = "".join(f"USGS\t{site}\t2020-01-1{n}\t{value}\tP\n" for n, value in enumerate(values))
        name = f"{series}_00060_00003"
        return f"#\nagency_cd\tsite_no\tdatetime\t{name}\t{name}_cd\n5s\t15s\t20d\t14n\t10s\n{rows}"

    one = read(block("01010000", 5, 1.5, "Ice", "Eqp", "Ssn", 2))
    np.testing.assert_array_equal(one["5_00060_00003"], [1.5, np.nan, np.nan, np.nan, 2])
    run = prepare(read(block("01010000", 5, 1, "Ice") + block("01020000", 88, 3, 4)), needs=["observed"])
    assert (list(run.sites), run.roles.unit) == (["01010000"] * 2 + ["01020000"] * 2, "ft3/s")
    np.testing.assert_array_equal(run.observed, [1, np.nan, 3, 4])


def test_portal_results_that_were_not_detected_take_their_limits(read):
    names = (
        "ActivityStartDate,ActivityStartTime/Time,ActivityStartTime/TimeZoneCode,CharacteristicName,ResultMeasureValue,"
        "ResultMeasure/MeasureUnitCode,ResultDetectionConditionText,DetectionQuantitationLimitMeasure/MeasureValue,"
        "DetectionQuantitationLimitMeasure/MeasureUnitCode\n"
    )
    rows = "2020-01-13,08:00:00,EST,TP,0.1,mg/l,,,\n2020-01-13,08:00:00,EST,Odor,None,,,,\n"
    rows += "2020-02-13,,,TP,,,Not Detected,20,ug/l\n2020-03-01,09:00:00,EST,TP,0.3,mg/l,,0.02,mg/l\n"
    run = prepare(read(names + rows, where={"quantity": "TP"}), needs=["observed"])
    np.testing.assert_allclose(run.observed, [0.1, 0.02, 0.3])
    assert (run.censored.tolist(), run.roles.drivers) == ([0, -1, 0], [])


@pytest.mark.parametrize(
    ("text", "sites"),
    [
        ("  No Day Mon Year Qobs_0000000398 Qsim_0000000398\n 1 13 1 2020 1.0 2.0\n 2 14 1 2020 3.0 4.0\n", 1),
        ("No Day Mon Year Qobs_01 Qsim_01 Qobs_02 Qsim_02\n1 13 1 2020 1 2 1 2\n2 14 1 2020 3 4 3 4\n", 2),
        ("Date\tQsim\tQobs\tPrecipitation\tTemperature\n20200113\t2\t1\t0\t5\n20200114\t4\t3\t1\t6\n", 1),
        (
            "time,date,hour,precip [mm/day],A [m3/s],A (observed) [m3/s],B [m3/s],B (observed) [m3/s],C [m3/s]\n"
            "0,2020-01-13,00:00:00,---,9,,9,,1\n1,2020-01-14,00:00:00,0,2,1,2,1,5\n2,2020-01-15,00:00:00,1,4,3,4,3,7\n",
            2,
        ),
    ],
    ids=["mhm", "mhm at two gauges", "hbv", "raven"],
)
def test_formats_that_hold_both_series_need_no_option(saved, text, sites):
    run = prepare(rl.join(saved(text)))
    assert run.observed[run.paired].tolist() == [1, 3] * sites
    assert run.residual[run.paired].tolist() == [1, 1] * sites
    assert run.times[run.paired].day.tolist() == [13, 14] * sites
    assert not any(name.startswith(("Q", "B", "C")) for name in run.roles.drivers)


def test_a_long_list_of_names_is_read_to_its_end(read):
    table = read("timeseries\n301\ntimestep\n" + "".join(f"{n}\n" for n in range(300)) + "1" + " 0.5" * 300 + "\n")
    assert list(table) == ["time", *map(str, range(300))]


def test_w2_counts_its_days_from_one(read):
    table = read("JDAY,DLT(s),ELWS(m),T2(C)\n1.000,30.0,100.0,4.0\n1.500,30.0,100.0,-99.0\n", origin="2002-01-01")
    assert table["time"].tolist() == [pd.Timestamp("2002-01-01"), pd.Timestamp("2002-01-01 12:00")]
    assert table["T2(C)"].isna().tolist() == [False, True]
    rows = "Constituent,Julian_day,Depth,Elevation,Seg_9\nTemperature,2.5,0.5,99.5,7\nTemperature,2.5,1.5,98.5,5\n"
    cast = pd.DataFrame({"time": ["2002-01-02 12:00"], "depth": 1.0, "observed": 6.0})
    assert rl.join(cast, read(rows, origin="2002-01-01"), simulated="Seg_9")["Seg_9"].tolist() == [6]


def test_ameriflux_half_hours_make_a_day_and_their_end_is_no_driver(saved):
    starts = pd.date_range("2020-01-13", periods=49, freq="30min").strftime("%Y%m%d%H%M")
    rows = "".join(f"{starts[n]},{starts[n + 1]},{n},1\n" for n in range(48))
    tower = saved("# Site: XX-Abc,,,\nTIMESTAMP_START,TIMESTAMP_END,TA_1_1_1,P\n" + rows)
    joined = rl.join(pd.DataFrame({"time": ["2020-01-13"], "observed": 1}), tower)
    assert joined.loc[0, ["TA_1_1_1", "P"]].tolist() == [23.5, 48]
    assert prepare(rl.read_table(tower), needs=[]).set_aside["TIMESTAMP_END"] == "it holds times"


def test_a_format_can_be_named_or_declined(read):
    text = "DATE\t7\t9\n2020-01-13\t1\t2\n2020-01-14\t3\t4\n"
    assert read(text, format="hype", wide=True)["site"].tolist() == ["7", "7", "9", "9"]
    assert "shape" not in read("!! variable=cout;\n" + text, format="table").attrs
    for name in ("swat", "swatplus", "prms", "lisflood", "zrxp", "wqp", "glm", "ameriflux"):
        with pytest.raises(rl.ResidlensError, match=r"layout of|cannot be read"):
            read(text, format=name)


def test_a_spreadsheets_2400_is_midnight_and_parquets_far_years_are_kept(tmp_path):
    book = openpyxl.Workbook()
    for row in (["date", "time", "Q"], *([dt.date(2020, 1, 13), hour / 24, hour] for hour in (22, 23, 24))):
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "hh:mm"
    book.save(tmp_path / "a.xlsx")
    assert rl.read_table(tmp_path / "a.xlsx")["time"].tolist() == list(
        pd.date_range("2020-01-13 22:00", periods=3, freq="h")
    )
    far = pa.table({"time": [dt.datetime(2300, 1, 1)], "Q": [1.0]})
    pa.parquet.write_table(far, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert rl.read_table(tmp_path / "a.parquet")["time"][0].year == 2300
