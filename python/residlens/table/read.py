"""Read a table from a file, whole or in chunks. docs/files.md says what is understood."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from residlens.errors import ResidlensError, nearest, whole_number
from residlens.progress import progress
from residlens.storage.atomic import PathLike
from residlens.table import formats
from residlens.table.files.options import ReadOptions, read_options
from residlens.table.files.source import Source
from residlens.table.shapes import shaped

_CHUNK_ROWS = 250_000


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
    format: str | None = None,
    origin: Any = None,
    where: Mapping[str, Any] | None = None,
    wide: str | bool | None = None,
    replicates: str | None = None,
    locations: Any = None,
    meaning: str | Mapping[str, str] | None = None,
    stamp: str | None = None,
) -> pd.DataFrame:
    """Read text, a spreadsheet, Parquet, NetCDF or a model's output. Any times come back in a column named "time".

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
        format: A format's name, such as "swat", where its signature is lost; or "table" for none of them.
        origin: The date from which numbered times count days; or their unit too, as in "hours since 2000-01-01".
        where: The rows to keep, as in {"quantity": "Nitrate"}.
        wide: Turn a column for each site or depth into rows, and give their values this name. "pairs" takes pairs
            of observed and simulated columns, and True does what the format implies.
        replicates: How rows of one time and site merge: "mean", "median", "min", "max", "first" or "last".
        locations: For a grid, each site's (latitude, longitude) by name; or a table or file of site, lat and lon.
        meaning: "instant", "mean", "total", "min" or "max"; for all columns, or by column.
        stamp: Whether a time marks the "start", "middle" or "end" of the period that a row covers.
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
        for table in formats.read(Source(file, options, rows, advance)):
            table.attrs["source"] = file.name
            yield shaped(table, options, whole=rows is None)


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
