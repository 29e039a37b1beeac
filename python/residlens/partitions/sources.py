"""Where partitions come from. A source holds no rows, so it can be sent to workers, who read their own."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import how_to_give, matching
from residlens.table.files.finish import finished
from residlens.table.files.options import read_options
from residlens.table.files.parquet import decoding, with_names

MARK = "_residlens"  # an empty file, in each folder of rows that we wrote
READING = ("time", "site", "date_order", "time_numbers", "zone", "missing", "text", "origin")
_ENDINGS = (".parquet", ".parq", ".pq")
_FEWEST_ROWS, _MOST_ROWS = 10_000, 250_000  # that are read at a time
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"

Piece = tuple[int, ...]  # row groups of a file; () for a partition that can only be had whole


@dataclass(frozen=True)
class Folder:
    """Each Parquet file under ``root`` is a partition. ``reading`` has options of ``read_table``."""

    root: Path
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if others := [name for name in self.reading if name not in READING]:
            raise ResidlensError(f"{how_to_give(others[0])} does not apply to a folder of Parquet. Leave it out.")
        read_options(**self.reading)

    def partitions(self, notes: list[str]) -> list[str]:
        """The files, by their paths in the folder. Hidden ones and our own outputs are passed over."""
        found: dict[bool, list[str]] = {True: [], False: []}
        try:
            for place, folders, names in os.walk(self.root, onerror=_raise, followlinks=True):
                folders[:] = sorted(name for name in _shown(folders) if not Path(place, name, MARK).exists())
                for file in (Path(place, name) for name in sorted(_shown(names))):
                    found[_is_parquet(file)].append(file.relative_to(self.root).as_posix())
        except OSError as error:
            raise ResidlensError(f"{error.filename}: It cannot be read ({error.strerror}). Check the folder.") from None
        if not found[True]:
            raise ResidlensError(f"{self.root}: It is a folder with no Parquet file. Name a file in it, or another.")
        notes += [f"These files are not Parquet, and were not read: {listing(found[False], 3)}."] * bool(found[False])
        return found[True]

    @property
    def columns(self) -> list[str]:
        """Those that the first file stores."""
        with self._opened(self.partitions([])[0]) as file:
            return list(file.schema_arrow.names)

    def name(self, partition: str) -> str:
        """For a message."""
        return str(self.root / partition)

    def pieces(self, partition: str) -> list[Piece]:
        """Runs of row groups that can be read alone."""
        with self._opened(partition) as file:
            pieces: list[list[int]] = []
            rows = _FEWEST_ROWS
            for group in range(file.num_row_groups):
                if rows >= _FEWEST_ROWS:
                    pieces.append([])
                    rows = 0
                pieces[-1].append(group)
                rows += file.metadata.row_group(group).num_rows
        return list(map(tuple, pieces))

    def frames(self, partition: str, piece: Piece, given: Any) -> Iterator[pd.DataFrame]:
        """A piece's rows, some at a time, with the columns that its folders name."""
        with self._opened(partition) as file:
            units = json.loads((file.schema_arrow.metadata or {}).get(b"PANDAS_ATTRS", "{}")).get("units", {})
            for batch in file.iter_batches(_MOST_ROWS, row_groups=piece, use_threads=False):
                batch.validate(full=True)
                frame = _with_its_index(batch.to_pandas(date_as_object=False, use_threads=False))
                keys = {key: value for key, value in self._keys(partition) if not matching(frame.columns, key)}
                yield with_names(frame.assign(**keys), units)

    def finish(self, frame: pd.DataFrame) -> pd.DataFrame:
        """As ``read_table`` would give these rows."""
        (table,) = finished(iter([frame]), read_options(**self.reading), chunked=False)
        return table.set_axis(frame.index)

    def _keys(self, partition: str) -> Iterator[tuple[str, Any]]:
        """From folders such as site=01013500. A site, or a number with a leading zero, stays text."""
        for key, equals, text in (unquote(part).partition("=") for part in partition.split("/")[:-1]):
            is_site = matching([key], self.reading.get("site") or "site")
            if equals and not is_site and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text):
                yield key, float(text)
            elif equals:
                yield key, None if text == _NO_VALUE else text

    @contextmanager
    def _opened(self, partition: str) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        options = {"pre_buffer": False, "coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
        try:
            if not (path := self.root / partition).exists():
                raise ResidlensError("It is not there. With scheduler=, every worker needs the folder at this path.")
            with decoding("Parquet file"), ParquetFile(path, **options) as file:
                yield file
        except ResidlensError as error:
            raise ResidlensError(f"{self.name(partition)}: {error}") from None


@dataclass(frozen=True)
class DaskFrame:
    """Dask makes each partition, and hands it to the task as ``given``."""

    count: int

    def partitions(self, notes: list[str]) -> list[int]:
        """Their numbers."""
        return list(range(self.count))

    def name(self, partition: int) -> str:
        """For a message."""
        return f"partition {partition} of the Dask data frame"

    def pieces(self, partition: int) -> list[Piece]:
        """One, which is the whole."""
        return [()]

    def frames(self, partition: int, piece: Piece, given: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """The partition."""
        if len(given):
            yield _with_its_index(given).rename(columns=str)

    def finish(self, frame: pd.DataFrame) -> pd.DataFrame:
        """It is taken as it is, like a frame in memory."""
        return frame


def is_partitioned(table: Any) -> bool:
    """Whether ``table`` is a folder, or a Dask data frame."""
    if isinstance(table, str | os.PathLike):
        return bool(str(table)) and Path(table).expanduser().is_dir()
    return isinstance(table, Folder) or (type(table).__module__.startswith("dask") and hasattr(table, "columns"))


def source_of(table: Any, time: str | None, site: str | None) -> tuple[Folder | DaskFrame, Sequence[Any]]:
    """The source of a table that ``is_partitioned``, and what Dask must compute for each of its partitions."""
    if not isinstance(table, Folder | str | os.PathLike):
        return DaskFrame(table.npartitions), table.to_delayed()
    folder = table if isinstance(table, Folder) else Folder(Path(table))
    return replace(folder, root=folder.root.expanduser().absolute(), reading=folder.reading | _named(time, site)), ()


def _named(time: str | None, site: str | None) -> dict[str, str]:
    return {role: name for role, name in (("time", time), ("site", site)) if name is not None}


def _with_its_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index of times or sites becomes a column."""
    if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.name:
        frame = frame.rename_axis("time")
    meant = [name for name in frame.index.names if name and name not in frame and not str(name).startswith("__")]
    return (frame.reset_index(meant) if meant else frame).reset_index(drop=True)


def _shown(names: list[str]) -> Iterator[str]:
    return (name for name in names if not name.startswith((".", "_")))


def _is_parquet(file: Path) -> bool:
    """Hive gives its files no ending."""
    if file.suffix.lower() in _ENDINGS or not file.is_file():
        return file.suffix.lower() in _ENDINGS
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def _raise(error: OSError) -> None:
    raise error
