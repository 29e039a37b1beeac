"""The last steps for a file of any format: one column of times, and no sentinels."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import matching, no_such_column
from residlens.table.files.names import is_label
from residlens.table.files.options import ReadOptions
from residlens.table.files.timing import Timing, find_parts
from residlens.table.sentinels import SENTINELS
from residlens.table.values import Counts, label_text, missing_notes, without_sentinels


def finished(frames: Iterator[pd.DataFrame], options: ReadOptions, chunked: bool) -> Iterator[pd.DataFrame]:
    """Tables from ``frames``, whose index is each row's number in the file."""
    timing, done = None, 0
    time_notes: list[str] = []
    counts: Counts = Counter()
    for frame in filter(len, frames):
        units, notes = frame.attrs["units"], frame.attrs["notes"]
        frame.attrs = {}
        if options.site and not options.lenient and not matching(frame.columns, options.site):
            raise no_such_column(frame.columns, options.site, "site")
        timing = timing or Timing(find_parts(frame, options, time_notes), units, options)
        sources = list(timing.parts.values())
        columns = {"time": timing.times(frame, [] if done else time_notes).array} if sources else {}
        if sources not in ([], ["time"]) and not done:
            time_notes.insert(0, f"The times come from {listing(sources)}.")
        for name in frame.columns.difference(sources, sort=False):
            clash = sources and matching([name], "time")
            columns[_free_name(name, frame) if clash else name] = _values(frame[name], options, chunked, counts)
        table = pd.DataFrame(columns, copy=False).set_axis(pd.RangeIndex(done, done + len(frame)))
        done += len(table)
        table.attrs["units"] = {name: unit for name, unit in units.items() if name in columns and name != "time"}
        table.attrs["notes"] = [*notes, *time_notes, *missing_notes(counts)]
        if sources:
            table.attrs["time_from"] = list(dict.fromkeys([*sources, *_as_asked(options, frame)]))
        if sources and table["time"].dtype.kind == "M" and timing.closes_days(frame, table["time"]):
            table.attrs["stamp"] = "end"
        if timing.stated_zone and isinstance(table["time"].dtype, np.dtypes.DateTime64DType):
            table.attrs["stated_zone"] = timing.stated_zone
            table.attrs["notes"].append(f"The header gives the clock's zone as {timing.stated_zone}.")
        yield table
    if not done:
        raise ResidlensError("It holds no rows of data. Check that the export finished.")


def _as_asked(options: ReadOptions, frame: pd.DataFrame) -> list[str]:
    """'Date,Hour', if the columns of times were named in that way."""
    return [text for text in options.time or () if all(matching(frame.columns, name) for name in text.split(","))]


def _free_name(name: str, frame: pd.DataFrame) -> str:
    return next(new for number in range(2, frame.shape[1] + 3) if (new := f"{name}_{number}") not in frame.columns)


def _values(
    column: pd.Series, options: ReadOptions, chunked: bool, counts: Counts
) -> np.ndarray | pd.api.extensions.ExtensionArray:
    name = str(column.name)
    if column.dtype.kind not in "iuf":
        return column.array
    if any(matching([name], wanted) for wanted in options.text):
        return column.astype(object).map(label_text, na_action="ignore").astype("string").array
    values, label = column.to_numpy(dtype=float, na_value=np.nan), is_label(name, options)
    declared = pd.to_numeric(pd.Series(options.missing, dtype=object), errors="coerce").dropna().tolist()
    clean = without_sentinels(values, name, counts, [*declared, *(SENTINELS if label else ())], search=not label)
    return clean if chunked or clean is not values else column.array
