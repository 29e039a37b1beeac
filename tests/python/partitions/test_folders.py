"""Folders as people and programs leave them."""

import dask.dataframe as dd
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import residlens as rl
from national import national_table, write_by_site
from residlens.partitions import batches
from residlens.partitions.merging import merged_notes
from residlens.table.values import missing_notes

TABLE = national_table(4, days=60)


@pytest.fixture
def folder(tmp_path):
    return write_by_site((part for _, part in TABLE.groupby("site")), tmp_path / "in")


def read_back(table, **roles):
    with batches.opened(table, None, **{"time": None, "site": None} | roles) as whole:
        return whole.read(whole.sites.index).sort_values([roles.get("site", "site"), "time"], ignore_index=True)


def test_a_site_named_by_its_folder_keeps_its_zeros(folder):
    (folder / "_SUCCESS").touch()
    (folder / "README.txt").write_text("Generated.")
    TABLE[:0].to_parquet(folder / "empty.parquet")
    found = read_back(folder)
    assert_frame_equal(found[TABLE.columns], TABLE, check_dtype=False)
    assert found.attrs["notes"] == ["These files are not Parquet, and were not read: 'README.txt'."]


def test_labels_and_times_are_read_as_other_programs_write_them(tmp_path):
    table = TABLE.assign(site=TABLE["site"].replace("01013500", "Río 1/2"), year=1985)
    table.rename(columns={"site": "gauge", "time": "date"}).to_parquet(tmp_path, partition_cols=["year", "gauge"])
    found = read_back(tmp_path, site="gauge")
    assert sorted(set(found["gauge"])) == ["01013600", "01013700", "01013800", "Río 1/2"]
    assert found["time"].equals(TABLE["time"]) and (found["year"] == 1985).all()


@given(st.lists(st.integers(0, 3), min_size=24, max_size=24), st.integers(1, 300))
def test_every_site_is_whole_in_one_batch_however_the_rows_are_spread(tmp_path_factory, files, batch_rows):
    place = tmp_path_factory.mktemp("spread")
    for name, part in TABLE.groupby(pd.Series(files).repeat(10).to_numpy()):
        part.to_parquet(place / f"{name}.parquet", row_group_size=25)
    with pytest.MonkeyPatch.context() as patch, batches.opened(place, None, time=None, site=None) as whole:
        patch.setattr(batches, "BATCH_ROWS", batch_rows)
        tables = list(whole.map("", lambda _, table, batch: table, None, whole.batches()))
    assert [size for table in tables for size in table.groupby("site").size()] == [60] * 4
    assert_frame_equal(pd.concat(tables).sort_values(["site", "time"], ignore_index=True), TABLE)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:4] + bytes(400) + b[404:]])
def test_a_damaged_partition_is_named_and_nothing_is_written(folder, tmp_path, damage):
    file = folder / "site=01013700/part-0.parquet"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(rl.ResidlensError, match=r"site=01013700/part-0\.parquet: It cannot be read"):
        rl.compare(folder, output=tmp_path / "out")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_partition_that_dask_cannot_make_is_named():
    def read(number):
        if number == 2:
            raise OSError("the file is cut short")
        return TABLE[60 * number : 60 * number + 60]

    with pytest.raises(rl.ResidlensError, match=r"partition 2 of the Dask data frame \(the file is cut short\)"):
        rl.compare(dd.from_map(read, range(4), meta=TABLE[:0]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part[9:], r"repeated, in row 1 of \S+more\.parquet and row 10 of \S+part-0\.parquet"),
        (lambda part: part.drop(columns="rain"), r"more\.parquet: It lacks 'rain'"),
        (lambda part: part.assign(time=part["time"].dt.tz_localize("UTC")), r"'time' holds times in UTC, but in"),
        (
            lambda part: part[:2].assign(time=part["time"][:2] - pd.Timedelta(days=9), observed=["1", "dry"]),
            r"row 2 of \S+more\.parquet has 'dry'",
        ),
    ],
)
def test_a_partition_that_does_not_fit_is_named(folder, change, message):
    change(TABLE[60:120].drop(columns="site")).to_parquet(folder / "site=01013600/more.parquet")
    with pytest.raises(rl.ResidlensError, match=message):
        rl.compare(folder)


def test_a_table_that_is_not_kept_by_site_is_refused_once_that_costs_too_much(tmp_path, monkeypatch):
    national_table(60, days=5).to_parquet(tmp_path, partition_cols=["time"])
    monkeypatch.setattr(batches, "BATCH_ROWS", 5)
    with pytest.raises(rl.ResidlensError, match="read 60 times over"):
        rl.compare(tmp_path)


def test_an_output_replaces_only_our_own_rows(folder, tmp_path):
    for _ in range(2):  # Inside the input, it is not read back as more sites.
        rl.compare(folder, output=folder / "scored")
        assert len(pd.read_parquet(folder / "scored")) == len(TABLE)
    (theirs := tmp_path / "theirs").mkdir()
    TABLE.to_parquet(theirs / "part-00000.parquet")
    for output, message in ((theirs, "would be lost"), (folder, "holds the input"), (tmp_path, "holds the input")):
        with pytest.raises(rl.ResidlensError, match=message):
            rl.compare(folder, output=output)
    assert_frame_equal(pd.read_parquet(theirs), TABLE)


def test_the_counts_in_notes_are_added_up():
    def notes(count):
        return missing_notes({("q", "sentinel", -9999.0): count, ("q", "kept", 9999.0): 1})

    assert merged_notes([notes(1), [], notes(1200)]) == notes(1201)
