"""Generated files, laid out as agencies, loggers and models lay theirs out."""

import gzip

import numpy as np
import pandas as pd
import pytest

import residlens as rl

DAYS = ["2020-01-13", "2020-01-14", "2020-01-15"]
HOURS = ["2020-01-13 23:00", "2020-01-14 00:00", "2020-01-14 01:00"]
CLEAN = "time,Q\n2020-01-13,1.5\n2020-01-14,2.5\n2020-01-15,3.5\n"

# Each holds Q = 1.5, 2.5, 3.5.
DAILY = {
    "comments and widths": "# a, b\n#\nagency_cd\tsite_no\tdatetime\tQ\tQ_cd\n5s\t15s\t20d\t14n\t10s\n"
    "X\t0012\t2020-01-13\t1.5\tA\nX\t0012\t2020-01-14\t2.5\tA:e\nX\t0012\t2020-01-15\t3.5\tP\n",
    "preamble and a name too many": 'Quelle:;"Amt, Ort"\nNr.:;123\nHöhe:;"338,03 m"\n\n"Tageswerte"\n'
    'Datum;Q;"Abfluss [m³/s]";Status\n13.01.2020;1,5;Roh\n14.01.2020;2,5;Roh\n15.01.2020;3,5;Roh\n',
    "spaces": "YR MNTH DY   Q\n2020 01 13   1.5\n2020 01 14   2.5\n2020 01 15   3.5\n",
    "numbers above, spaces and tabs": " 46.8\n 353\n 2260\nYear Mnth Day Hr\tQ\tt(C)\n"
    "2020 01 13 00\t1.5\t1\n2020 01 14 00\t2.5\t1\n2020 01 15 00\t3.5\t1\n",
    "commented header": "# Source: generated\n# Q = flow, daily\n#\n# STN,YYYYMMDD,    Q\n\n"
    "  260,20200113,  1.5\n  260,20200114,  2.5\n  260,20200115,  3.5\n",
    "no clock": "# Title: generated\n# DATA\nYYYY-MM-DD;hh:mm; Q\n"
    "2020-01-13;--:--;  1.500\n2020-01-14;--:--;  2.500\n2020-01-15;--:--;  3.500\n",
    "padding and an end mark": "STATIONS_ID;MESS_DATUM;QN;   Q;eor\n 44;20200113; 3; 1.5;eor\n"
    " 44;20200114; 3; 2.5;eor\n 44;20200115; 3; 3.5;eor\n\x1a",
    "day of year": "-BEGIN HEADER-\nDates: 01/13/2020 through 01/15/2020\nLatitude 1.5 Longitude 2.5\n-END HEADER-\n"
    "YEAR,DOY,Q\n2020,13,1.5\n2020,14,2.5\n2020,15,3.5\n",
    "notes to the right": "Datum;Q;;Info:\n2020-01-13;1.5;;Checked data\n2020-01-14;2.5;;from 2020\n2020-01-15;3.5\n",
    "total and notices": CLEAN + "Total,7.5\n\nProvisional data, subject to revision, as of 2021\nRows: 3\n",
    "header repeated": "time,Q\n2020-01-13,1.5\n# page 2\ntime,Q\n2020-01-14,2.5\nBattery changed\n2020-01-15,3.5\n",
    "row names from R": '"date" "Q"\n"1" 2020-01-13 1.5\n"2" 2020-01-14 2.5\n"3" 2020-01-15 3.5\n',
    "index from pandas": ",Q\n2020-01-13,1.5\n2020-01-14,2.5\n2020-01-15,3.5\n",
    "title as wide as the table": "Station,Mill Creek\nDate,Q\n2020-01-13,1.5\n2020-01-14,2.5\n2020-01-15,3.5\n",
    "group names": "When,Values,\ndate,Q,H\n,m3/s,m\n2020-01-13,1.5,1\n2020-01-14,2.5,1\n2020-01-15,3.5,1\n",
    "descriptions": "date,Q\nDay of the reading,Mean flow\n2020-01-13,1.5\n2020-01-14,2.5\n2020-01-15,3.5\n",
    "wrapped name": 'date,"Stage\n(m)",Q\n2020-01-13,1,1.5\n2020-01-14,1,2.5\n2020-01-15,1,3.5\n',
    "numbers as names": "date,0.5,1.0,Q\n2020-01-13,4,5,1.5\n2020-01-14,4,5,2.5\n2020-01-15,4,5,3.5\n",
    "month names": "Year,Month,Day,Q\n2020,Jan,13,1.5\n2020,Jan,14,2.5\n2020,Jan,15,3.5\n",
    "serial dates": "date,Q\n43843,1.5\n43844,2.5\n43845,3.5\n",
    "days since": "time,Q\ndays since 2020-01-01,m3 s-1\n12,1.5\n13,2.5\n14,3.5\n",
    "Fortran": "date Q\n2020-01-13 0.15D+01\n2020-01-14 0.25D+01\n2020-01-15 0.35D+01\nEnd of run\n",
    "spaces and decimal commas": "date Q H\n2020-01-13 1,5 1,1\n2020-01-14 2,5 1,2\n2020-01-15 3,5 1,3\n",
    "periods in the preamble": "From;To;Height\n1961-01-01;1990-01-01;10.5\n1990-01-02;2020-12-31;11.5\n\n"
    "Datum;Q;Flag\n2020-01-13;1.5;G\n2020-01-14;2.5;G\n2020-01-15;3.5;G\n",
    "clock before date": "Date,Q\n00:00:00 13/01/2020,1.5\n00:00 14/01/2020,2.5\n00:00 15/01/2020,3.5\n",
    "bars": CLEAN.replace(",", "|"),
    "a line for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "separator at the end of rows": CLEAN.replace("5\n", "5,\n"),
    "quotes after spaces": 'date, Q, note\n2020-01-13, 1.5, "a, b"\n2020-01-14, 2.5, "c"\n2020-01-15, 3.5, ""\n',
    "spaced labels in tabs": "date\tSite name\tQ\n" + "".join(f"2020-01-1{n + 2}\tCreek 7\t{n}.5\n" for n in (1, 2, 3)),
    "a word before each row": " Model output\n\n  RCH MO DA   YR  Q\n"
    + "".join(f"REACH 1  1 1{n + 2} 2020  0.{n}5E+01\n" for n in (1, 2, 3)),
    "digits under any name": "POSTE;AAAAMMJJ;Q\n1014002;20200113;1.5\n1014002;20200114;2.5\n1014002;20200115;3.5\n",
    "letters for month and day": "Year,m,d,Q\n2020,1,13,1.5\n2020,1,14,2.5\n2020,1,15,3.5\n",
    "a stage called H": "date,H,Q\n2020-01-13,1,1.5\n2020-01-14,2,2.5\n2020-01-15,3,3.5\n",
    "humidity called HR": "fecha,HR,Q\n2020-01-13,55,1.5\n2020-01-14,41,2.5\n2020-01-15,38,3.5\n",
}
HOURLY = {
    "title, units and processing": '"TOA5","a","b"\n"TIMESTAMP","RECORD","Q"\n"TS","RN","m"\n"","","Avg"\n'
    '"2020-01-13 23:00:00",1,1.5\n"2020-01-13 24:00:00",2,2.5\n"2020-01-14 01:00:00",3,3.5\n',
    "date and clock": "Serial:\n123\nUNIT: m\nDate,Time,ms,Q\n1/13/2020,11:00:00 PM,0,1.5\n"
    "1/14/2020,12:00:00 AM,0,2.5\n1/14/2020,01:00:00 am,0,3.5\n",
    "clock with no name": "time Q\n2020-01-13 23:00 1.5\n2020-01-14 00:00 2.5\n2020-01-14 01:00 3.5\n",
    "hours to 24": "date,HH,Q\n20200113,23,1.5\n20200113,24,2.5\n20200114,1,3.5\n",
    "hhmm": "Year,Day,Time,Q\n2020,13,2300,1.5\n2020,13,2400,2.5\n2020,14,100,3.5\n",
    "padded hhmm": "Date,Time,Q\n2020-01-13,2300,1.5\n2020-01-14,0000,2.5\n2020-01-14,0100,3.5\n",
    "two commented rows": "#YY  MM DD hh mm Q\n#yr  mo dy hr mn m/s\n"
    "2020 01 13 23 00 1.5\n2020 01 14 00 00 2.5\n2020 01 14 01 00 3.5\n",
    "digits": "TIMESTAMP_START,TIMESTAMP_END,Q\n202001132300,202001140000,1.5\n202001140000,202001140100,2.5\n"
    "202001140100,202001140200,3.5\n",
    "rounded serials": "Date,Q\n43843.9583,1.5\n43844,2.5\n43844.0417,3.5\n",
    "decimal days": "year,doy,Q\n2020,13.958,1.5\n2020,14,2.5\n2020,14.042,3.5\n",
    "short rows": '"Plot Title: 1"\n"#","Date Time, GMT+02:00","Q","Stopped","End"\n1,01/13/2020 11:00:00 PM,1.5\n'
    "2,01/14/2020 12:00:00 AM,2.5\n3,01/14/2020 01:00:00 AM,3.5,Logged,Logged\n",
    "midnight without a clock": "time,Q\n13/01/2020 23:00,1.5\n14/01/2020,2.5\n14/01/2020 1:00,3.5\n",
    "hours called H": "date,H,Q\n20200113,23,1.5\n20200113,24,2.5\n20200114,1,3.5\n",
    "clock joined to digits": "MESS_DATUM;Q\n2020011323:00;1.5\n2020011400:00;2.5\n2020011401:00;3.5\n",
    "decimal days and hours": "year,doy,hour,Q\n2020,13.958,23,1.5\n2020,14,0,2.5\n2020,14.042,1,3.5\n",
    "a minimum after the hour": "date,Hour,Min,Max,Q\n2020-01-13,23,4,9,1.5\n2020-01-14,0,3,8,2.5\n"
    "2020-01-14,1,2,7,3.5\n",
    "reversed columns": "Q,hour,day,month,year\n1.5,23,13,1,2020\n2.5,0,14,1,2020\n3.5,1,14,1,2020\n",
}


@pytest.mark.parametrize("kind", DAILY | HOURLY)
def test_each_layout_gives_the_same_times_and_values(read, kind):
    table = read((DAILY | HOURLY)[kind])
    assert table["time"].tolist() == pd.to_datetime(DAYS if kind in DAILY else HOURS).tolist()
    assert table["Q"].tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(read, encoding, line_end):
    table = read(CLEAN.replace("Q", "Débit (m³/s)").replace("\n", line_end).encode(encoding))
    assert table["Débit (m³/s)"].tolist() == [1.5, 2.5, 3.5]
    assert table.attrs["units"] == {"Débit (m³/s)": "m³/s"}


def test_another_encoding_can_be_named(read):
    assert "Расход" in read(CLEAN.replace("Q", "Расход").encode("cp1251"), encoding="cp1251")


@pytest.mark.parametrize("shift", range(3))
def test_a_long_file_keeps_its_encoding_wherever_the_sample_ends(read, shift):
    table = read("time," + "Q" * (shift + 1) + ",name\n" + f"2020-01-13,1.5,{'水' * 300}\n" * 4700)
    assert set(table["name"]) == {"水" * 300}


def test_settings_above_rows_with_no_header_are_not_their_names(read):
    rows = "".join(f"2020/01/1{n + 2} 10:00:00.0   {n}.5   8.0\n" for n in (1, 2, 3))
    assert read("DATE : 01/02/2020\nTIME : 10:00:00\n[Data]\n3\n" + rows)["column_3"].tolist() == [1.5, 2.5, 3.5]


def test_repeated_names_take_the_words_under_them(read):
    table = read("date,Flow,Flow,DO mg/L\n,observed,simulated,\n,m3/s,m3/s,\n2020-01-13,1,2,9\n2020-01-14,3,4,9\n")
    assert table["Flow simulated"].tolist() == [2, 4]
    assert table.attrs["units"] == {"Flow observed": "m3/s", "Flow simulated": "m3/s", "DO mg/L": "mg/L"}


@pytest.mark.parametrize(
    ("clocks", "times"),
    [
        (["10.00", "10.15", "10.30"], ["10:00", "10:15", "10:30"]),
        (["10.00", "10.25", "10.50"], ["10:00", "10:15", "10:30"]),
        (["10.17", "10.33", "10.50"], ["10:10", "10:20", "10:30"]),
        (["10.3", "10.6", "10.9"], ["10:18", "10:36", "10:54"]),
        (["0900 UTC", "1000 UTC", "1130 UTC"], ["09:00", "10:00", "11:30"]),
    ],
)
def test_decimal_hours_are_told_from_hours_and_minutes(read, clocks, times):
    table = read("date,hour,Q\n" + "".join(f"2020-01-13,{clock},1\n" for clock in clocks))
    assert table["time"].dt.strftime("%H:%M").tolist() == times


def test_dates_that_lack_their_clock_are_counted(read):
    table = read("date,time,Q\n2020-01-13,,1\n2020-01-14,10:30,2\n2020-01-15,10:30,2\n")
    assert table["time"].isna().tolist() == [True, False, False]
    assert any("have a date but nothing in 'time'" in note for note in table.attrs["notes"])


def test_compressed_text_is_read(saved):
    assert len(rl.read_table(saved(gzip.compress(CLEAN.encode()), "run.csv.gz"))) == 3


def test_units_come_from_their_row_and_codes_are_no_units(read):
    assert read(HOURLY["title, units and processing"]).attrs["units"] == {"Q": "m"}
    assert read(HOURLY["two commented rows"]).attrs["units"] == {"Q": "m/s"}
    assert read(DAILY["comments and widths"]).attrs["units"] == {}
    assert read("date Q (m3/s) H [m]\n2020-01-13 1 2\n").attrs["units"] == {"Q (m3/s)": "m3/s", "H [m]": "m"}


def test_rows_that_are_not_data_are_counted(read):
    notes = read(DAILY["total and notices"]).attrs["notes"]
    assert "3 rows are not data, and are left out. The first is row 5: 'Total 7.5'." in notes


def test_a_last_row_cut_short_is_left_out_and_named(read):
    table = read("time,Q,H\n2020-01-13,1.5,1\n2020-01-14,2.5,1\n2020-01-15,3.")
    assert len(table) == 2
    assert "row, 4, is cut short" in table.attrs["notes"][0]


def test_a_file_with_no_header_keeps_its_first_row(read):
    table = read("2020 1 13 1.5\n2020 1 14 2.5\n2020 1 15 3.5\n", time=["column_1", "column_2", "column_3"])
    assert table["time"].tolist() == pd.to_datetime(DAYS).tolist()
    assert table["column_4"].tolist() == [1.5, 2.5, 3.5]


def test_keys_and_values_are_not_taken_for_a_header(read):
    table = read("file,timestamp,2021-05-13\nstation,name,Mill\ndata,last,2020-01-15\n" + CLEAN[7:] + "2020-01-16,,M\n")
    assert list(table) == ["time", "column_2", "column_3"]
    assert table["column_2"].tolist()[:3] == [1.5, 2.5, 3.5]


def test_year_month_and_day_are_known_without_a_header(read):
    table = read("0101350 2020 1 31 1.5 A\n0101350 2020 2 1 -999.00 M\n0101350 2020 2 2 3.5 A\n")
    assert table["time"].tolist() == pd.date_range("2020-01-31", periods=3).tolist()
    assert table["column_5"].isna().tolist() == [False, True, False]


def test_step_numbers_or_hours_beside_whole_dates_are_no_clock(read):
    assert read("time,date\n1,2020-01-13\n2,2020-01-14\n3,2020-01-15\n")["time"].tolist() == [1, 2, 3]
    assert read("time,hour\n2020-01-13,5\n2020-01-14,7\n")["hour"].tolist() == [5, 7]


def test_the_header_row_can_be_given(read):
    assert list(read("a,b\n1,2\n10,20\n3,4\n", header=3)) == ["10", "20"]
    assert len(read("a,b\nc,d\n", header=0)) == len(read("a,b\nc,d\ne,f\n", header=1)) == 2


@pytest.mark.parametrize("first", ["north,clay,NA", "C,,", "NA,NA,NA"])
def test_a_first_row_with_no_numbers_is_still_data(read, first):
    table = read(f"name,soil,n\n{first}\nsouth,sand,0.03\neast,sand,0.04\n")
    assert (list(table), len(table)) == (["name", "soil", "n"], 3)


def test_repeated_names_are_all_numbered(read):
    assert list(read("time,Q,flag,H,flag\n1,2,a,3,b\n")) == ["time", "Q", "flag_1", "H", "flag_2"]


def test_a_table_without_times_keeps_every_row_and_its_ids(read):
    table = read("name,reachcode,slope\n#north,01,1\nfirst,,\n#2,03030002,0.1\nthird,18030002,-9998\nlast,,\n")
    assert table["name"].tolist() == ["#north", "first", "#2", "third", "last"]
    assert table["reachcode"][2:4].tolist() == ["03030002", "18030002"]
    np.testing.assert_array_equal(table["slope"], [1, np.nan, 0.1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time,Q\n", "no rows of data"),
        (CLEAN.replace("1.5", "1,5").replace(".5", ",5"), "2 names, but rows .* have 3"),
        (CLEAN + "2020-01-16,4,5\n2020-01-17,5\n", "Row 5 has 3 cells"),
        ("time,Q,H\n2020-01-13,1,2\n2020-01-14,2\n2020-01-15,1,2\n", "Row 3 has 2 cells"),
        ("time Q H\n2020-01-13 1 2\n2020-01-14   2\n2020-01-15 1 2\n", "Row 3 has 2 cells"),
        ("date air temp Q\n2020-01-13 1 2\n", "4 names for 3 columns"),
        (CLEAN + "time,H\n2020-01-13,9\n", "more than one table: row 5"),
        (CLEAN + "\ntime,H,T\n" + "2020-01-13,9,9\n" * 9, "more than one table"),
        ('time,Q,note\n1,1,a\n2,2,"b\n3,3,c\n4,4,d\n', "quotation mark in row 3"),
        (",".join(f"c{n}" for n in range(5001)) + "\n" + "1," * 5000 + "1\n", "limit is 5,000"),
        ("<!DOCTYPE html>\n<p>Not found, 404</p>\n", "web page"),
        (bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04 cut", "cannot be read as a spreadsheet"),
        (b"PAR1 cut", "cannot be read"),
        (b"CDF\x01 cut", "cannot be read|no station series"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_placed_gets_its_name_and_the_cause(read, content, message):
    with pytest.raises(rl.ResidlensError, match=rf"run\.csv: .*({message})"):
        read(content)


def test_a_mistyped_path_gets_the_nearest_file(saved):
    with pytest.raises(rl.ResidlensError, match=r"no such file. Did you mean 'run.csv'"):
        rl.read_table(saved(CLEAN).with_name("rnu.csv"))
