"""Seeded property tests of the reader."""

import contextlib
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import residlens as rl
from residlens.table.contract import prepare

EXAMPLES = int(os.environ.get("RESIDLENS_EXAMPLES", "150"))
NAMES = ["time", "Date", "year", "month", "day", "doy", "hour", "min", "tz", "site", "observed", "simulated", "", "#"]
CELLS = ["", " ", "1", "2", "13", "2020", "-9999", "1.5", "1,5", "1e400", "007", "43843.5", "20200113", "9" * 20, "NA"]
CELLS += ["2020-01-13", "01/02/03", "13 Jan 2020", "0001-01-01", "9999-12-31 24:00", "2020-01-13T10:00+01:00", "10:30"]
CELLS += ["EST", "x", "m3/s", '"', "# c", "Total", "é", "٣", "\0"]
OPTIONS = [{}, {}, {}, {"zone": "Europe/Berlin"}, {"header": 2}, {"header": 0}, {"date_order": "ymd"}, {"decimal": ","}]
OPTIONS += [{"time": ["column_1", "column_2"], "header": 0}, {"time_numbers": "unix"}, {"time_numbers": "digits"}]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5))
    usual = [draw(st.sampled_from(CELLS)) for _ in names]
    cell, rows = st.sampled_from(CELLS), [names]
    for _ in range(draw(st.integers(0, 5))):
        odd = draw(st.integers(0, 6)) == 0
        rows.append(draw(st.lists(cell, max_size=6)) if odd else [draw(st.just(one) | cell) for one in usual])
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, rows)).encode()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "file"


@settings(max_examples=EXAMPLES)
@given(tables() | tables() | st.binary(max_size=60), st.sampled_from(OPTIONS))
def test_any_text_ends_in_a_table_or_our_error(path, content, options):
    path.write_bytes(content)
    with contextlib.suppress(rl.ResidlensError):
        table = rl.read_table(path, **options)
        assert len(table) and table.columns.is_unique
        assert not (table.select_dtypes("number") == -9999).drop(columns="time", errors="ignore").any(axis=None)
        prepare(table, needs=())


@pytest.mark.parametrize("form", ["parquet", "excel"])
def test_a_damaged_binary_file_ends_in_a_table_or_our_error(path, form):
    whole, random, refused = io.BytesIO(), np.random.default_rng(0), 0
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=5), "Q": 1.5, "site": "a"})
    getattr(frame, f"to_{form}")(whole, index=False)
    for _ in range(EXAMPLES):
        damaged = np.frombuffer(whole.getvalue(), np.uint8).copy()
        damaged[random.integers(len(damaged), size=2)] = random.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        try:
            assert isinstance(rl.read_table(path), pd.DataFrame)
        except rl.ResidlensError:
            refused += 1
    assert refused


@settings(max_examples=EXAMPLES // 2)
@given(
    st.lists(st.tuples(st.floats(-90, 90), st.floats(0, 90) | st.none()), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("|", ".")]),
    st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]),
    st.sampled_from(["", "Results of run 7\n\n", "# a, b; c\n# 2020-01-01\n", "Site: 12\nLatitude: 45.1\n"]),
    st.sampled_from(["", "\n\n", "\nData are provisional, and may change.\n"]),
    st.permutations(["time", "site", "observed", "simulated"]),
)
def test_a_run_saved_in_any_way_reads_back_the_same(path, rows, marks, spelling, above, below, order):
    frame = pd.DataFrame(rows, columns=["observed", "simulated"], dtype=float).round(2)
    frame = frame.assign(time=pd.date_range("2020-01-13", periods=len(rows), freq="7h"), site="Mill Creek")[order]
    text = frame.to_csv(sep=marks[0], decimal=marks[1], date_format=spelling, index=False, na_rep="NA")
    path.write_text(above + text + below)
    pd.testing.assert_frame_equal(rl.read_table(path)[order], frame, check_dtype=False)
