"""Parquet, whose columns already have their kinds."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import check_size
from residlens.table.files.names import distinct_names, is_label, units_of
from residlens.table.files.options import ReadOptions


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Damage to a binary file can surface as almost any error of the library that decodes it."""
    try:
        yield
    except (ResidlensError, MemoryError):
        raise
    except Exception as error:
        raise ResidlensError(
            f"It cannot be read as a {what} ({error}). Check that it is whole, or save it again."
        ) from None


def parquet_frames(
    path: Path, options: ReadOptions, rows: int | None, advance: Callable[[int], None]
) -> Iterator[pd.DataFrame]:
    """Frames of at most ``rows`` rows; or the whole table, within the limit on rows."""
    import pyarrow.parquet

    with (
        decoding("Parquet file"),
        pyarrow.parquet.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file,
    ):
        count, done = file.metadata.num_rows, 0
        check_size(0 if rows else count, len(file.schema_arrow))
        saved = json.loads((file.schema_arrow.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        for batch in file.iter_batches(rows) if rows else [file.read()]:
            batch.validate(full=True)
            frame = batch.to_pandas(date_as_object=False)
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                if rows and name in frame and pyarrow.types.is_integer(column.type) and is_label(name, options):
                    frame[name] = column.cast(pyarrow.string()).to_pandas().array
            meant = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
            frame = frame.reset_index(drop=not meant, allow_duplicates=True)
            frame.index += done + 1
            done += len(frame)
            yield with_names(frame, saved.get("units", {}))
            advance(path.stat().st_size * len(frame) // max(count, 1))


def with_names(frame: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    """A typed frame with distinct names and their units, ready to be finished."""
    notes: list[str] = []
    frame.columns = pd.Index(names := distinct_names([str(name) for name in frame.columns], notes))
    frame.attrs = {"units": units_of(names, [str(units.get(name, "")) for name in names]), "notes": notes}
    return frame
