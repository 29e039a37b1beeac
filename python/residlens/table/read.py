"""Read a table from a file, whole or in chunks. docs/files.md says what is understood."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from residlens.errors import ResidlensError, nearest, whole_number
from residlens.progress import progress
from residlens.storage.atomic import PathLike
from residlens.table.columns import check_size
from residlens.table.files.body import only_data
from residlens.table.files.cells import Block
from residlens.table.files.delimited import Delimited
from residlens.table.files.finish import finished
from residlens.table.files.kinds import find_kinds, typed_frame
from residlens.table.files.options import ReadOptions, read_options
from residlens.table.files.typed import netcdf_frame, parquet_frames
from residlens.table.files.workbook import Workbook

_CHUNK_ROWS = 250_000
_ROWS_IN_CACHE = 50_000
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    **dict.fromkeys((b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05"), "netcdf"),
}


def read_table(
    path: PathLike,
    *,
    time: str | Sequence[str] | bool | None = None,
    site: str | None = None,
    date_order: str | None = None,
    time_numbers: str | None = None,
    zone: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    text: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read delimited text, a spreadsheet, Parquet or NetCDF. The times, if any, come back in a column named "time".

    ``attrs["units"]`` holds the columns' units, and ``attrs["notes"]`` says what was understood and counted.
    An option is needed only where the file leaves a doubt, and the error then names it.

    Args:
        time: The column of times, or the columns that make them up. False reads a table that has none.
        site: The column of site labels, in which 999 is a label like any other.
        date_order: "dmy", "mdy" or "ymd".
        time_numbers: What numbers in the time column are: "steps", "digits", "serial" or "unix".
        zone: The zone of the clock, such as "Europe/Berlin" or "-05:00". Zoned times are converted to it.
        sheet: A sheet's name, or its number from 1.
        header: The number of the row of names, from 1; or 0 if there is none.
        separator: One character, or "tab" or "space".
        decimal: "." or ",".
        encoding: The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        missing: More words or numbers that mean no value.
        text: Columns to keep as text.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    return read_with(path, read_options(**options))


def read_with(path: PathLike, options: ReadOptions) -> pd.DataFrame:
    """As ``read_table``, with options that are already checked."""
    (table,) = _tables(path, options, None)
    return table


def read_chunks(path: PathLike, *, rows: int = _CHUNK_ROWS, **options: Any) -> Iterator[pd.DataFrame]:
    """Read a file of any length about ``rows`` rows at a time, with the options of ``read_table``.

    Every chunk has the columns and kinds of the first: numbers are float64, and ids are text. The index counts rows
    from the start of the file. The last chunk's ``attrs["notes"]`` covers the whole file.
    """
    return _tables(path, read_options(**options), whole_number("rows", rows, 1))


def _tables(path: PathLike, options: ReadOptions, rows: int | None) -> Iterator[pd.DataFrame]:
    file = _existing(path)
    with _naming(file), progress(f"Reading {file.name}", file.stat().st_size) as advance:
        with file.open("rb") as opened:
            form = _SIGNATURES.get(opened.read(4), "text")
        if form == "parquet":
            frames = parquet_frames(file, options, rows, advance)
        elif form == "netcdf":
            frames = iter([netcdf_frame(file)])
        else:
            frames = _text_frames(file, form, options, rows, advance)
        for table in finished(frames, options, chunked=rows is not None):
            table.attrs["source"] = file.name
            yield table


def _text_frames(
    file: Path, form: str, options: ReadOptions, rows: int | None, advance: Callable[[int], None]
) -> Iterator[pd.DataFrame]:
    source = Workbook(file, options) if form == "workbook" else Delimited(file, options)
    if rows is None and isinstance(source, Delimited):
        source.check_length()
    layout, notes, kinds = source.layout, source.notes, None
    left_out: list[tuple[int, str]] = []
    blocks = (
        only_data(block, layout, last, left_out) for block, last in source.blocks(rows or _ROWS_IN_CACHE, advance)
    )
    for block in blocks if rows else [_as_one(blocks)]:
        if len(block.numbers):
            kinds = kinds or find_kinds(block, layout.names, options, source.separator, bool(rows), notes)
            frame = typed_frame(block, kinds, options, bool(rows))
            frame.attrs = {"units": layout.units, "notes": [*notes, *_left_out_note(left_out)]}
            yield frame


def _as_one(blocks: Iterator[Block]) -> Block:
    held: list[Block] = []
    for block in blocks:
        held.append(block)
        check_size(sum(len(one.numbers) for one in held), 0)
    return Block(pa.concat_tables(one.cells for one in held), np.concatenate([one.numbers for one in held]))


def _left_out_note(left_out: list[tuple[int, str]]) -> list[str]:
    if not left_out:
        return []
    number, text = min(left_out)
    if len(left_out) == 1:
        return [f"Row {number} is not data, and is left out: {text}."]
    return [f"{len(left_out):,} rows are not data, and are left out. The first is row {number}: {text}."]


def _existing(path: PathLike) -> Path:
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise ResidlensError(f"Expected the path of a file, not {type(path).__name__}.")
    file = Path(path).expanduser()
    with _naming(file):
        if file.is_dir():
            raise ResidlensError("It is a folder. Name a file in it.")
        if not file.exists():
            beside = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
            raise ResidlensError(f"There is no such file.{nearest(file.name, beside)} Check the path.")
        if not file.is_file():
            raise ResidlensError("It is a pipe or a device, and a table is read more than once. Save it as a file.")
        if not file.stat().st_size:
            raise ResidlensError("The file is empty. Check that the export finished.")
    return file


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """Put the file's name in front of any fault."""
    try:
        yield
    except ResidlensError as error:
        raise ResidlensError(f"{file}: {error}") from None
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise ResidlensError(
            f"{file}: It cannot be read ({cause}). Check that it is whole, and yours to read."
        ) from None
