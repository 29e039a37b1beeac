import datetime as dt

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl
from residlens.table.times import as_times

SPELLINGS = ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y/%m/%d %H:%M", "%d %b %Y %H:%M"]
SPELLINGS += [
    "%B %d, %Y %H:%M",
    "%d-%b-%y %H:%M",
    "%Y%m%dT%H%M%S",
    "%d%b%Y:%H:%M:%S",
    "%a %d %B %Y, %H:%M",
    "%Y%m%d%H%M",
]
SPELLINGS += ["%d/%m/%y %H:%M", "%y.%m.%d %H:%M"]


def times_of(cells):
    return as_times(pd.Series(cells), "time")


def file_of(cells, heading="time"):
    return f"{heading};Q\n" + "".join(f"{cell};{n}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(st.lists(st.datetimes(dt.datetime(1951, 1, 1), dt.datetime(2048, 1, 1)), min_size=1, max_size=4))
def test_any_dates_are_read_rightly_or_called_ambiguous(spelling, moments):
    moments = [moment.replace(second=0, microsecond=0) for moment in moments]
    try:
        assert times_of([moment.strftime(spelling) for moment in moments]).tolist() == moments
    except rl.ResidlensError as error:
        assert "ambiguous" in str(error)
        assert "%y" in spelling or all(moment.day <= 12 for moment in moments)


def test_an_open_date_order_is_never_guessed_from_even_spacing(read):
    content = file_of(pd.date_range("2024-02-01", periods=12).strftime("%d/%m/%Y"))
    with pytest.raises(rl.ResidlensError, match=r"01 February 2024 or 02 January 2024.*--date-order dmy"):
        read(content)
    assert read(content, date_order="dmy")["time"].iloc[-1] == pd.Timestamp("2024-02-12")
    assert read(content, date_order="MDY")["time"].iloc[-1] == pd.Timestamp("2024-12-02")


def test_one_late_row_or_the_header_settles_the_order(read):
    assert read(file_of(["01/02/2024"] * 3000 + ["13/02/2024"]))["time"][0].month == 2
    assert read(file_of(["01/02/2024"], "Date (mm/dd/yyyy)"))["time"][0].month == 1


def test_weeks_of_days_place_a_two_digit_year():
    days = pd.date_range("2021-04-08", periods=40)
    for spelling in ("%y.%m.%d", "%d.%m.%y"):
        assert times_of(days.strftime(spelling)).tolist() == days.tolist()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2020-01-01", "2020-02-30", "2020-03-01"], "'2020-02-30' in row 3 is not a date"),
        (["2020-01-01", "soon", "2020-03-01"], "'soon' in row 3 is not a date"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], "'01/15/2020' in row 4 is not a date in the order dmy"),
        (["2020-01-01 10:00", "2020-01-01 25:00"], "row 3 has no such time of day"),
        (["2020-12-01", "13/01/2020"], "two ways"),
        (["2020-01-01 10:00Z", "2020-01-01 11:00"], "row 3 has no UTC offset"),
        (["2020-01-01 10:00 IST"], "zone that is not known"),
        (["31/12/49", "31/12/50"], "century"),
    ],
)
def test_a_faulty_time_is_named(read, cells, message):
    with pytest.raises(rl.ResidlensError, match=message):
        read(file_of(cells))


def test_an_impossible_date_in_parts_is_named(read):
    with pytest.raises(rl.ResidlensError, match="2021 2 29 in row 3, which is no date"):
        read("year,month,day,Q\n2021,2,28,1\n2021,2,29,1\n")


@pytest.mark.parametrize("zone", ["+05:30", "America/Denver", "Australia/Adelaide", "Europe/Lisbon"])
def test_offsets_keep_both_the_instant_and_the_local_hour(read, zone):
    times = pd.date_range("2021-01-01", "2021-12-31", freq="5h", tz=zone)
    for found in (read(file_of(times.map(pd.Timestamp.isoformat)))["time"], times_of(list(times.to_pydatetime()))):
        assert pd.DatetimeIndex(found).hour.tolist() == times.hour.tolist()
        assert found.tolist() == times.tolist()


def test_offsets_of_no_one_zone_keep_the_instants_and_say_so(read):
    table = read(file_of(["2020-01-01 10:00+01:00", "2020-01-01 11:00+01:00", "2020-01-01 12:00-08:00"]))
    assert table["time"].dt.hour.tolist() == [10, 11, 21]
    assert "fit no one zone" in table.attrs["notes"][-1]


def test_a_zone_column_tells_the_repeated_hour_apart(read):
    table = read("datetime\ttz_cd\tQ\n2020-11-01 01:30\tEDT\t1\n2020-11-01 01:30\tEST\t2\n")
    assert table["time"].diff().iloc[1] == pd.Timedelta("1h")
    assert table["time"].dt.hour.tolist() == [1, 1]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_named_zone_unfolds_the_repeated_hour_at_each_site(read, direction):
    times = pd.date_range("2020-10-25", periods=9, freq="30min", tz="Europe/Berlin")[::direction].repeat(2)
    content = "time,site\n" + "".join(f"{time:%Y-%m-%d %H:%M},{'ab'[n % 2]}\n" for n, time in enumerate(times))
    assert read(content, zone="Europe/Berlin")["time"].tolist() == times.tolist()


def test_a_time_that_the_clocks_skipped_suggests_a_fixed_offset(read):
    with pytest.raises(rl.ResidlensError, match=r"--zone UTC\+01:00"):
        read(file_of(["2020-03-29 02:30"]), zone="Europe/Berlin")
    with pytest.raises(rl.ResidlensError, match="Did you mean 'Europe/Berlin'"):
        read(file_of(["2020-03-29"]), zone="Europe/Berlim")


def test_numbers_are_steps_unless_they_plainly_are_dates(read):
    assert read(file_of([1, 2, 3]))["time"].tolist() == [1, 2, 3]
    assert read(file_of([36000, 39600]))["time"].tolist() == [36000, 39600]
    assert read(file_of([43843, 43844]), time_numbers="steps")["time"].tolist() == [43843, 43844]
    assert read(file_of([1578873600, 1578877200]))["time"][0] == pd.Timestamp("2020-01-13", tz="UTC")
    assert times_of([43843, 43844]).tolist() == [43843, 43844]


def test_six_digit_dates_are_not_steps(read):
    assert read(file_of([810131, 810201], "Date"))["time"].tolist() == pd.date_range("1981-01-31", periods=2).tolist()
    assert read(file_of(["991231", "000101"], "Date"))["time"].dt.year.tolist() == [1999, 2000]
    assert read(file_of([198112, 198201], "Date"))["time"].dt.month.tolist() == [12, 1]


def test_a_named_column_of_times_displaces_another_called_time(read):
    table = read("time,Date,Q\n100,2020-01-13 10:00,1\n200,2020-01-13 11:00,2\n", time="date")
    assert list(table) == ["time", "time_2", "Q"]
    assert table["time"][1].hour == 11
    with pytest.raises(rl.ResidlensError, match="Did you mean 'Date'"):
        read("Date,Q\n2020-01-13,1\n", time="Dat")
