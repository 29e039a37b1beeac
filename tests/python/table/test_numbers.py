import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.values import measurements


def column(*cells, separator=";"):
    return f"time{separator}Q\n" + "".join(f"{n}{separator}{cell}\n" for n, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "987", "-0,25"], [1234.5, 987, -0.25]),
        (["1,234.5", "987", "1,000"], [1234.5, 987, 1000]),
        (["1\u00a0234,5", "2,5"], [1234.5, 2.5]),
        (["1,234", "2,345"], [1.234, 2.345]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["−1.5", "１２", "+3", " 4e-1 "], [-1.5, 12, 3, 0.4]),
        (["090", "180", "005"], [90, 180, 5]),
        (["1", "NA", "", "n/a", "#DIV/0!", '"NAN"', "-", "inf", "2"], [1, *[np.nan] * 7, 2]),
    ],
)
def test_numbers_are_read_however_they_are_spelt(read, cells, values):
    np.testing.assert_array_equal(read(column(*cells))["Q"], values)


def test_a_mark_that_may_separate_thousands_is_not_guessed(read):
    content = column('"1,234"', "987", separator=",")
    with pytest.raises(rl.ResidlensError, match=r"'1,234' may have a decimal mark.*--decimal point"):
        read(content)
    assert read(content, decimal=".")["Q"].tolist() == [1234, 987]
    assert read(content, decimal=",")["Q"].tolist() == [1.234, 987]
    with pytest.raises(rl.ResidlensError, match=r"'1\.234' may have"):
        read("time;Q;H\n1;1.234;0,5\n2;987;0,6\n")


@pytest.mark.parametrize("word", ["Ice", "~0.1", "(1.5)", "1.5-", "about 3", "1,5"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_stray_word_gets_its_row_named_wherever_it_stands(read, word, place):
    cells = ["1.25", "2.25", "3.25", "4.25"]
    cells.insert(place, word)
    with pytest.raises(rl.ResidlensError) as error:
        read(column(*cells))
    assert f"'Q' must hold numbers, but row {place + 2} has {word!r}" in str(error.value)


def test_a_column_that_is_mostly_one_word_is_still_numbers(read):
    content = column(*["Ice"] * 20, *range(1, 9))
    with pytest.raises(rl.ResidlensError, match="--missing Ice"):
        read(content)
    assert read(content, missing=["Ice", 8])["Q"].count() == 7
    assert read(content, text="q")["Q"].iloc[-1] == "8"


def test_ids_and_flags_stay_text(read):
    table = read("time,site,key,Q_flag,station\n1,007,01234567,1,1\n2,12,11234567,2,2\n3,13,21234567,E,3a\n")
    assert table.iloc[0].tolist() == [1, "007", "01234567", "1", "1"]


def test_a_site_or_a_step_may_be_999(read):
    table = read("time,site,Q\n" + "".join(f"{n},{n},1\n" for n in [*range(1, 20), 999, 9999]))
    assert table["site"].tolist()[-2:] == table["time"].tolist()[-2:] == [999, 9999]


@pytest.mark.parametrize("code", [-9999, -999, -999.9, -9998, -99.9, -99, 999.9, 9999, 9.96921e36, -3.4028235e38])
@pytest.mark.parametrize("dtype", ["float64", "float32", "object"])
def test_sentinels_become_missing_and_are_counted(code, dtype):
    notes = []
    values = measurements(pd.Series([code, *np.linspace(-20, 30, 40), code], dtype=dtype), "T", notes)
    assert np.flatnonzero(np.isnan(values)).tolist() == [0, 41]
    assert notes == [f"Column 'T': 2 sentinel values ({code:g}) count as missing."]


def test_a_code_among_values_like_it_is_a_measurement_unless_it_piles_up():
    tidal, notes = np.arange(-1500.0, 1500), []
    assert not np.isnan(measurements(pd.Series(tidal), "Q", notes)).any()
    assert "-999 is kept as a measurement" in notes[0]
    assert np.isnan(measurements(pd.Series([*tidal, *[-999] * 30]), "Q", [])).sum() == 31


@pytest.mark.parametrize(
    "values", [[*range(30), 99], [*range(60, 99), 99, 99, 99], [*range(0, 300, 10), 999], [999] * 9]
)
def test_a_storm_a_damp_day_or_a_flood_is_no_sentinel(values):
    assert measurements(pd.Series(values), "x", []).tolist() == values


@pytest.mark.parametrize("code", [-999.999, -9999.999, -99999.9, -99.999, -9.99, 99.99, 999, 9999.999, -6999])
def test_a_short_record_loses_any_run_of_nines_that_is_far_from_its_values(code):
    notes = []
    assert np.isnan(measurements(pd.Series([0.5, code, 3.1]), "x", notes)).tolist() == [False, True, False]
    assert notes == [f"Column 'x': 1 sentinel value ({code}) counts as missing."]


def test_codes_alone_are_missing_a_frost_is_kept_and_a_doubt_is_noted():
    assert np.isnan([measurements(pd.Series([code] * 5), "x", []) for code in (-6999, 999.9)]).all()
    notes = []
    for values in ([-9.99, -1, 4], [10_000, 100_000, 3], [*range(30), 99]):
        assert measurements(pd.Series(values), "x", notes).tolist() == values
    assert len(notes) == 1 and "99 is kept as a measurement, though" in notes[0]


def test_a_comma_before_a_flag_is_no_decimal_mark(read):
    assert read("time\tQ\tQ_cd\n1\t1.5\t6\n2\t2.5\t2,6\n")["Q_cd"].tolist() == ["6", "2,6"]
    with pytest.raises(rl.ResidlensError, match=r"'\+0012,1' may be a value and its flag"):
        read(column('"+0012,1"', '"-0005,1"', separator=","))


def test_the_users_frame_is_not_changed():
    series = pd.Series([1.0, -9999, np.inf])
    assert np.isnan(measurements(series, "x", [])).tolist() == [False, True, True]
    assert series.tolist() == [1, -9999, np.inf]
