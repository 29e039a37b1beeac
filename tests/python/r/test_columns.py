"""Each direction is checked on its far side, because a round trip hides a fault that both make."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from residlens import ResidlensError

pytestmark = pytest.mark.r

BERLIN = pd.Timestamp("2024-07-01 14:30", tz="Europe/Berlin")
COLUMNS = {
    "c(7L, NA)": pd.array([7, None], "Int32"),
    "c(TRUE, NA, FALSE)": pd.array([True, None, False], "boolean"),
    "c(1.5, NA, Inf)": [1.5, np.nan, np.inf],
    "c('NA', NA, '', '\\u00b0C')": ["NA", None, "", "°C"],
    "factor(c('b', NA), c('c', 'b'))": pd.Categorical(["b", None], ["c", "b"]),
    "ordered(c('low', NA), c('low', 'high'))": pd.Categorical(["low", None], ["low", "high"], ordered=True),
    "as.POSIXct(c('2024-07-01 14:30', NA), 'Europe/Berlin')": [BERLIN, pd.NaT],
    "as.difftime(c(90, NA), units = 'secs')": pd.to_timedelta([90, None], unit="s"),
    "bit64::as.integer64(c('9007199254740993', NA))": pd.array([2**53 + 1, None], "Int64"),
}


@pytest.fixture(params=["pyarrow", "python"])
def _either_string_storage(request):
    with pd.option_context("mode.string_storage", request.param):
        yield


@pytest.mark.usefixtures("_either_string_storage")
@pytest.mark.parametrize("code", COLUMNS)
def test_a_column_with_a_missing_value_crosses_each_way(r, code):
    expected, found = pd.Series(COLUMNS[code]), r(f"data.frame(x = {code})")["x"]
    assert found.isna().tolist() == expected.isna().tolist()
    assert found.dropna().tolist() == expected.dropna().tolist()
    assert found.dtype.kind == expected.dtype.kind
    assert r(f"identical(given$x, {code})", given=expected.to_frame("x"))


def test_dates_are_midnights_in_python_and_dates_again_in_r(r):
    table = r("data.frame(day = as.Date(c('1969-12-31', NA)))")
    assert table["day"][0] == pd.Timestamp("1969-12-31") and table["day"][1] is pd.NaT
    assert r("identical(given$day, as.Date(c('1969-12-31', NA)))", given=table)


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/St_Johns", "UTC+5", "Etc/GMT-3"])
def test_the_hour_of_day_is_the_same_in_python(r, zone):
    times = r("data.frame(t = as.POSIXct(c('2024-01-10 14:00', '2024-07-10 03:00'), zone))", zone=zone)["t"]
    assert times.dt.hour.tolist() == [14, 3]


@pytest.mark.parametrize("zone", [None, "Asia/Kathmandu", *(dt.timezone(dt.timedelta(hours=h)) for h in (-7, 5.5))])
def test_the_hour_of_day_is_the_same_in_r(r, zone):
    table = pd.DataFrame({"t": [pd.Timestamp("2024-07-10 14:20", tz=zone)]})
    assert r("format(given$t, '%H:%M')", given=table) == "14:20"
    assert r("given")["t"].tolist() == table["t"].tolist()


def test_repeated_names_lose_no_column(r):
    table = r("data.frame(a = 1, a = 2, check.names = FALSE)")
    assert table.columns.tolist() == ["a", "a"] and table.iloc[0].tolist() == [1, 2]
    assert r("paste(names(given), unlist(given), collapse = ' ')", given=table) == "a 1 a 2"


def test_units_and_notes_travel_with_the_table(r):
    table = pd.DataFrame({"Q": [1.0]})
    table.attrs = {"units": {"Q": "m³/s"}, "notes": ["Only one."]}
    assert r("attr(given, 'units')$Q", given=table) == "m³/s"
    assert r("given").attrs == table.attrs


def test_a_matrix_keeps_its_layout_and_can_be_written_to(r):
    matrix = r("matrix(1:6 / 1, 2)")
    assert matrix.tolist() == [[1, 3, 5], [2, 4, 6]] and matrix.flags.writeable
    assert r("given[1, 3]", given=matrix) == 5


def test_a_list_column_is_refused_by_name(r):
    with pytest.raises(ResidlensError, match=r"'shape' is a .*Leave it out"):
        r("data.frame(x = 1:2, shape = I(list(1, 2)))")


ROWS = st.tuples(
    st.floats(),
    st.none() | st.integers(-(2**62), 2**62),
    st.none() | st.booleans(),
    st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0")),
)


@given(st.lists(ROWS, max_size=5))
def test_any_values_return_unchanged(r, rows):
    kinds = {"real": "float64", "whole": "Int64", "flag": "boolean", "text": object}
    table = pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)
    back = r("given", given=table)
    assert back.isna().to_numpy().tolist() == table.isna().to_numpy().tolist()
    assert [back[name].dropna().tolist() for name in kinds] == [table[name].dropna().tolist() for name in kinds]
