"""Spreadsheets, Parquet, NetCDF, chunks, and the real files."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import residlens as rl
from residlens.table.read import read_chunks

TIMES = pd.date_range("2020-01-13 23:00", periods=3, freq="h")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_found_behind_notes_and_under_a_preamble(tmp_path):
    rows = [[None, time.date(), time.time(), "007", 0.1 + n] for n, time in enumerate(TIMES)]
    data = [["Well", "A"], ["Altitude", 19.5], [], [None, "Date", "Time", "site", "WL (m)"], *rows, ["Provisional"]]
    path = workbook(tmp_path / "well.xlsx", notes=[["About"], ["Generated"]], data=data, more=[["x"], [1]])
    table = rl.read_table(path)
    assert table.to_dict("list") == {"time": TIMES.tolist(), "site": ["007"] * 3, "WL (m)": [0.1, 1.1, 2.1]}
    assert "Sheet 'data' is read" in table.attrs["notes"][0]
    assert list(rl.read_table(path, sheet="MORE")) == list(rl.read_table(path, sheet=3.0)) == ["x"]
    with pytest.raises(rl.ResidlensError, match="Did you mean 'data'"):
        rl.read_table(path, sheet="dta")


def test_dates_that_a_spreadsheet_half_converted_are_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["date", "Q"], [dt.datetime(2020, 12, 1), 1], ["13/01/2020", 2]])
    with pytest.raises(rl.ResidlensError, match="swapped day and month"):
        rl.read_table(path)


def test_parquet_keeps_its_index_zone_and_units_and_loses_its_sentinels(tmp_path):
    frame = pd.DataFrame({"Q": [1, -9999, 3], "id": ["01", "02", "03"]}, index=TIMES.tz_localize("Asia/Tokyo"))
    frame.attrs["units"] = {"Q": "m3/s"}
    frame.to_parquet(tmp_path / "run.parquet")
    table = rl.read_table(tmp_path / "run.parquet")
    assert table["time"].tolist() == frame.index.tolist()
    assert table["Q"].isna().tolist() == [False, True, False]
    assert table["id"].tolist() == ["01", "02", "03"]
    assert table.attrs["units"] == {"Q": "m3/s"}


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_netcdf_stations_become_sites(tmp_path, calendar):
    xr.Dataset(
        {
            "Q": (("time", "station"), [[1, 4], [2, np.nan], [3, 6]], {"units": "m3 s-1"}),
            "gauge": ("station", [b"007", b"008"], {"cf_role": "timeseries_id"}),
        },
        {"time": ("time", [23, 24, 25], {"units": "hours since 2020-01-13", "calendar": calendar})},
    ).to_netcdf(tmp_path / "run.nc")
    table = rl.read_table(tmp_path / "run.nc")
    assert sorted(table) == ["Q", "site", "time"]
    assert table["time"].tolist() == TIMES.tolist() * 2
    assert table["site"].tolist() == ["007"] * 3 + ["008"] * 3
    np.testing.assert_array_equal(table["Q"], [1, 2, 3, 4, np.nan, 6])
    assert table.attrs["units"] == {"Q": "m3 s-1"}


def test_a_netcdf_grid_is_refused(tmp_path):
    xr.Dataset({"T": (("time", "y", "x"), np.zeros((3, 2, 2)))}, {"time": TIMES}).to_netcdf(tmp_path / "grid.nc")
    with pytest.raises(rl.ResidlensError, match="no station series"):
        rl.read_table(tmp_path / "grid.nc")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_chunks_keep_the_kinds_of_the_first_and_add_up_to_the_whole(tmp_path, form):
    frame = pd.DataFrame({"time": pd.date_range("2020-01-13", periods=400).strftime("%d/%m/%Y"), "comid": range(400)})
    frame["reachcode"] = ["18010001"] * 200 + ["03010001"] * 200
    frame["area"] = pd.Series([*[1] * 300, *[2.5, -9999] * 50], dtype=object if form == "csv" else float)
    frame["note"] = "one\ntwo"
    getattr(frame, f"to_{form}")(path := tmp_path / f"reaches.{form}", index=False)
    chunks, whole = list(read_chunks(path, rows=50)), rl.read_table(path)
    assert 5 < len(chunks) < 20
    assert chunks[0]["comid"][1] == "1"
    assert all(chunk.dtypes.equals(chunks[0].dtypes) for chunk in chunks)
    pd.testing.assert_frame_equal(pd.concat(chunks).astype({"comid": int}), whole, check_dtype=False)
    assert chunks[-1].attrs["notes"] == whole.attrs["notes"]
    assert "50 sentinel values" in whole.attrs["notes"][-1]


def test_depths_and_gauge_readings_stay_numbers_in_chunks(saved):
    (chunk,) = read_chunks(saved("site;rain_gauge\n0,0;0,5\n2,5;1\n"))
    assert chunk.to_dict("list") == {"site": [0, 2.5], "rain_gauge": [0.5, 1]}


def test_a_late_fault_in_chunks_has_its_row_in_the_file(saved):
    with pytest.raises(rl.ResidlensError, match="row 502 has 'x'"):
        list(read_chunks(saved("a,b\n" + "1,2\n" * 500 + "1,x\n1,2\n"), rows=50))


def test_rows_past_the_limit_are_refused_whole_but_not_in_chunks(saved, monkeypatch):
    monkeypatch.setattr("residlens.table.columns.MOST_ROWS", 100)
    path = saved("a,b\n" + "1,2\n" * 500)
    with pytest.raises(rl.ResidlensError, match="more than 100 rows"):
        rl.read_table(path)
    assert sum(map(len, read_chunks(path, rows=50))) == 500
    monkeypatch.setattr("residlens.table.files.delimited.MOST_ROWS", 100)
    monkeypatch.delattr("residlens.table.files.delimited.Delimited.blocks")  # a plainly long file is only counted
    with pytest.raises(rl.ResidlensError, match="more than 100 rows"):
        rl.read_table(path)


@pytest.mark.parametrize(
    ("file", "rows", "start", "column", "mean", "gaps"),
    [
        ("usgs_daily.rdb", 31, "2012-09-01", "01_00060_00003", 383.774, 0),
        ("campbell_toa5.dat", 5, "2022-07-12", "Temperature600", 12.75, 0),
        ("bavaria_flow.csv", 13_468, "1978-11-01", "Mittelwert", 0.418091, 41),
        ("hobo_logger.csv", 20_884, "2021-04-08 23:00", "Temp", 12.9536, None),
        ("flux_tower.txt", 17_520, "1998-01-01 00:30", "Tair", 8.57316, 85),
        ("well_logger.xlsx", 32_925, "2012-11-28 16:45", "WL", None, None),
        ("camels_model_output.txt", 11_049, "1980-10-01 12:00", "OBS_RUN", 1.72474, 0),
    ],
)
def test_real_files_as_their_sources_wrote_them(data, file, rows, start, column, mean, gaps):
    table = rl.read_table(data / "as-saved" / file)
    values = table[next(name for name in table if name.startswith(column))]
    assert (len(table), table["time"][0]) == (rows, pd.Timestamp(start))
    assert table["time"].is_monotonic_increasing
    assert values.dtype.kind in "if"
    assert mean is None or values.mean() == pytest.approx(mean, rel=5e-6)
    assert gaps is None or values.isna().sum() == gaps
