import contextlib
import datetime as dt
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import residlens as rl
from residlens.glue.bounds import RunSource
from residlens.storage import archive
from residlens.table.contract import prepare


def parcel(content, live=None):
    """A stored object with a field that takes anything, and one that is not stored."""
    return RunSource(content, None, function=live)


def packed(value):
    archive.write(parcel(value), file := io.BytesIO())
    return file.getvalue()


def again(value):
    return archive.read(io.BytesIO(packed(value))).columns


def rewritten(whole, change):
    """The same archive with its members changed, and checksums that match them."""
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file


TIMES = pd.date_range("2020-10-25", periods=3, freq="h")
COLUMNS = {
    "float": [0.1, np.nan, -np.inf],
    "float32": np.float32([0.1, 2, 3]),
    "int": [1, 2, 2**62 + 1],
    "bool": [True, False, True],
    "text": ["007", None, "=<é>\n"],
    "no text": pd.array([None] * 3, "string"),
    "objects": np.array([1, True, "1"], dtype=object),
    "lists": [["a"], [], ["b", 2]],
    "nullable": pd.array([1, None, 2**62 + 1], "Int64"),
    "maybe": pd.array([True, None, False], "boolean"),
    "arrow": pd.array([1.5, None, 2], "double[pyarrow]"),
    "ordered": pd.Categorical(["b", None, "a"], ["b", "a", "unused"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "times": TIMES.where([True, False, True]),
    "zoned": TIMES.tz_localize("UTC").tz_convert("Europe/Berlin"),
    "offset": TIMES.tz_localize("-03:30"),
    "utc": TIMES.tz_localize("UTC"),
    "dates": TIMES.date,
    "durations": TIMES - TIMES[0],
    "months": pd.period_range("2020-01", periods=3, freq="M"),
}
FRAME = pd.DataFrame(COLUMNS)


@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_column_comes_back_as_values_and_as_labels(name):
    pd.testing.assert_series_equal(again(FRAME[name]), FRAME[name], check_exact=True)
    if name != "lists":
        pd.testing.assert_index_equal(again(pd.Index(FRAME[name])), pd.Index(FRAME[name]))


def test_frames_keep_their_labels_and_attributes():
    frame = FRAME.set_index(["text", "zoned"]).rename(columns={"int": "float", "bool": 3})
    frame.attrs["units"] = {"float": "m³/s"}
    for one in (frame, frame.iloc[:0], frame.iloc[:, :0], pd.DataFrame()):
        pd.testing.assert_frame_equal(again(one), one, check_index_type=False)
    assert again(frame).attrs == again(frame[3]).attrs == frame.attrs
    assert [type(cell) for cell in again(FRAME["objects"])] == [int, bool, str]


@pytest.mark.parametrize("array", [np.eye(3, dtype="f4")[::2].T, np.zeros((0, 2)), np.array(["a", "bé"]), np.array(2)])
def test_arrays_keep_their_shape_and_type(array):
    np.testing.assert_array_equal(again(array), array, strict=True)


KEYS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4) | st.dates()


@given(
    st.recursive(KEYS, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner), max_leaves=8)
)
def test_plain_values_come_back_exactly(value):
    assert repr(again(value)) == repr(value)


def test_times_and_numpy_scalars_come_back_equal():
    values = [
        TIMES[0].tz_localize("Asia/Tokyo"),
        dt.timedelta(seconds=-1.5),
        np.float32(0.5),
        np.int8(3),
        {"type": "x"},
    ]
    assert again(values) == values
    assert np.isnan(again(np.nan))


def test_live_fields_are_left_out_and_other_objects_refused(tmp_path):
    found = rl.load(parcel(parcel(1), live=print).save(tmp_path / "a.rlens"))
    assert found.columns.columns == 1 and found.function is None
    with pytest.raises(rl.ResidlensError, match="cannot be saved"):
        parcel(print).save(tmp_path / "a.rlens")
    assert rl.load(tmp_path / "a.rlens").columns.columns == 1


def test_a_new_process_finds_the_class_and_imports_no_learner(tmp_path):
    path = prepare(pd.DataFrame({"time": [1, 3]}), needs=()).roles.save(tmp_path / "roles.rlens")
    code = f"import sys, residlens; print(residlens.load({str(path)!r}).step, 'sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["2.0", "False"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b'"version": 2', b'"version": 99', "Upgrade residlens"), (b"run_source", b"os.system", "does not know")],
)
def test_a_newer_format_or_a_foreign_class_is_refused(old, new, message):
    with pytest.raises(rl.ResidlensError, match=message):
        archive.read(rewritten(packed(1), lambda name, content: content.replace(old, new)))


def test_a_pickled_array_is_never_opened():
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    swapped = rewritten(packed(np.ones(1)), lambda name, content: pickled.getvalue() if "npy" in name else content)
    with pytest.raises(rl.ResidlensError, match="allow_pickle"):
        archive.read(swapped)


def test_other_paths_get_our_error(tmp_path):
    (tmp_path / "run.csv").write_text("time,Q\n")
    for path in (tmp_path, tmp_path / "absent", tmp_path / "run.csv", None):
        with pytest.raises(rl.ResidlensError):
            rl.load(path)


WHOLE = packed(FRAME[["float", "text", "zoned", "ordered"]])


@settings(max_examples=300)
@given(st.integers(0, len(WHOLE) - 1), st.sampled_from([0, 1, 1, 4, 10**6]), st.binary(max_size=4))
def test_a_damaged_file_loads_unchanged_or_gets_our_error(tmp_path_factory, at, lost, put):
    path = tmp_path_factory.getbasetemp() / "damaged.rlens"
    path.write_bytes(WHOLE[:at] + put + WHOLE[at + lost :])
    with contextlib.suppress(rl.ResidlensError):
        pd.testing.assert_frame_equal(rl.load(path).columns, FRAME[["float", "text", "zoned", "ordered"]])


@settings(max_examples=100)
@given(st.data())
def test_an_edited_manifest_ends_in_a_result_or_our_error(data):
    def edit(node, depth):
        if depth == 0 or not node or not isinstance(node, dict | list):
            return data.draw(st.sampled_from([None, -1, 1e308, "x", "array", [], {}, {"type": "range"}]))
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        node[key] = edit(node[key], depth - 1)
        return node

    def change(name, content):
        if name != "manifest.json":
            return content
        manifest = json.loads(content)
        edit(manifest["content"]["fields"], data.draw(st.integers(1, 6)))
        return json.dumps(manifest)

    with contextlib.suppress(rl.ResidlensError):
        assert isinstance(archive.read(rewritten(WHOLE, change)), RunSource)
