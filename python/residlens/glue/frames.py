"""Tables with a row for each run, from data frames or files, and how their runs are matched."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.contract import as_frame, optional_column
from residlens.table.values import measurements

_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")


@dataclass(frozen=True)
class RunFile:
    """A path with its options for ``read_table``, for a file whose layout is worked out as it is read."""

    path: Path
    reading: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def frame_of(given: Any, what: str, **reading: Any) -> pd.DataFrame:
    """A data frame whose names are text. ``reading`` is for ``read_table``."""
    if isinstance(given, RunFile):
        return _read(given.path, {"time": False} | reading | given.reading)
    if isinstance(given, str | os.PathLike):
        return _read(given, {"time": False} | reading)
    frame = pd.DataFrame(given) if isinstance(given, pd.Series | Mapping) else given
    if not isinstance(frame, pd.DataFrame):
        raise ResidlensError(
            f"{what} must be a data frame or a file, with named columns, not a {type(given).__name__}."
        )
    # Simulations have a column for each run or time, so the limit on a table's width is not for them.
    names = frame.columns.map(str)
    return frame.set_axis(names, axis=1) if what == "simulations" and names.is_unique else as_frame(frame)


def _read(file: Any, reading: dict[str, Any]) -> pd.DataFrame:
    from residlens.table.read import read_table

    frame = read_table(file, **reading)
    first = frame.iloc[0].dropna().tolist() if all(map(_UNNAMED.fullmatch, frame.columns)) else []
    # pandas heads unnamed columns 0, 1, 2..., which look like data.
    headed: dict[str, Any] = {"header": 1} | reading
    return read_table(file, **headed) if first[1:] and first == list(range(len(first))) else frame


def row_names(frame: pd.DataFrame) -> list[str]:
    """The first column, if it alone had no name in its file: pandas and R write row labels so."""
    unnamed = [name for name in frame if _UNNAMED.fullmatch(name)]
    return unnamed if unnamed == list(frame.columns[:1]) and frame.shape[1] > 1 else []


def labelled(given: Any, what: str) -> pd.DataFrame:
    """A table whose index labels its runs: the column ``run`` if there is one."""
    frame = frame_of(given, what)
    if (column := optional_column(frame, None, "run")) is not None:
        frame = frame.drop(columns=row_names(frame)).set_index(column).rename_axis("run")
    elif row_names(frame):
        frame = frame.set_index(row_names(frame)).rename_axis("run")
    if frame.index.has_duplicates:
        raise ResidlensError(f"Run {frame.index[frame.index.duplicated()][0]} is repeated in the {what}. Relabel it.")
    return frame


def numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """The table as floats. No number is taken for a missing-value code: -999 can be a real log likelihood."""
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.astype(float)
    columns = {n: c.astype(float) if c.dtype.kind in "biuf" else measurements(c, n, []) for n, c in frame.items()}
    return pd.DataFrame(columns, frame.index)


def parameter_table(given: Any) -> pd.DataFrame:
    """Parameter sets as finite numbers, under their runs' labels."""
    sets = numbers(labelled(given, "parameters"))
    if sets.empty:
        raise ResidlensError("The table of parameters has no column of parameters. Name them with parameters=.")
    for row, column in np.argwhere(~np.isfinite(sets.to_numpy()))[:1]:
        raise ResidlensError(f"Run {sets.index[row]} has no value of {sets.columns[column]!r}. Give it one.")
    return sets


def by_run(given: Any, what: str, runs: pd.Index) -> pd.DataFrame:
    """A table of numbers, in the order of ``runs`` and under their labels."""
    frame = numbers(labelled(given, what))
    if len(frame) != len(runs):
        raise ResidlensError(
            f"There are {len(runs):,} parameter sets but {len(frame):,} rows of {what}. They must match."
        )
    if _is_unlabelled(frame.index):
        return frame.set_axis(runs)
    if not len(absent := runs[~runs.isin(frame.index)]):
        return frame.reindex(runs)
    if _is_unlabelled(runs):
        # Parallel jobs write their results as they finish, so run numbers outrank the order of the rows.
        return frame.iloc[places_by_number(frame.index, runs, what) if frame.index.name else slice(None)].set_axis(runs)
    raise ResidlensError(f"Run {absent[0]} has parameters but no {what}. Give both tables the same run labels.")


def places_by_number(names: pd.Index, runs: pd.Index, what: str) -> np.ndarray:
    """Each run's place among names such as run1, run10 and run2. Names that are not numbered keep their order."""
    text, places = names.map(str), np.arange(len(names))
    if (matched := text.get_indexer(runs.map(str))).min() >= 0:
        return matched
    stems, digits = (part for _, part in text.str.extract(r"^(.*?)(\d+)(?:\.0)?$").items())
    # R and the file reader number unnamed columns by their place.
    if digits.isna().any() or stems.nunique() > 1 or stems[0] in ("V", "column_"):
        return places
    numbered = pd.Index(digits.map(int))
    if numbered.is_unique and (matched := numbered.get_indexer(runs)).min() >= 0:
        return matched
    if numbered.is_monotonic_increasing:
        return places
    if _is_unlabelled(runs) and numbered.is_unique and numbered.max() - numbered.min() == len(runs) - 1:
        return numbered.argsort()
    raise ResidlensError(
        f"The {what} are numbered out of order ({', '.join(text[:3])}...), and not as the parameter sets are. "
        "Give the parameters a column 'run' with the same numbers."
    )


def _is_unlabelled(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))
