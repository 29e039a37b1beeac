"""Match the rows given to a model's columns, and hand them to a kernel in small transposed chunks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import LOCAL, cores
from residlens.errors import ResidlensError, listing, nearest
from residlens.progress import progress
from residlens.storage.stored import Stored
from residlens.table.values import label_text

BLOCK = 128  # A chunk is a whole number of blocks of this many rows.
_MOST_BLOCKS = 15  # Odd, so that a chunk's columns do not all fall in the same cache sets.
_MOST_CELLS = 2**21
_LOGICALS = {"True": 1, "TRUE": 1, "true": 1, "False": 0, "FALSE": 0, "false": 0}  # as a file holds them

Matched = np.ndarray | list[np.ndarray]


@dataclass(frozen=True)
class TreeInputs(Stored):
    """The columns that an ensemble was trained on."""

    count: int
    names: list[str] | None = None
    levels: dict[int, list[str]] = field(default_factory=dict)  # The labels of each categorical column, in code order.
    arrays_hold_codes: bool = True  # Otherwise an array holds labels, as a table does.
    missing: float | None = None  # A number that stands for a missing value, as NaN does.

    def match(self, X: Any) -> Matched:
        """``X`` as columns x rows. Plain numbers are not copied."""
        if isinstance(X, pd.DataFrame):
            return [self._numbers(place, column) for place, column in enumerate(self.select(X))]
        array = _as_array(X)
        self._check_count(array.shape[1])
        if self.levels and not self.arrays_hold_codes:
            return [self._numbers(place, pd.Series(column, name=place)) for place, column in enumerate(array.T)]
        if array.dtype.kind in "biuf":
            return array.T
        return [_as_numbers(pd.Series(column, name=place)) for place, column in enumerate(array.T)]

    def _check_count(self, count: int) -> None:
        if count != self.count:
            raise ResidlensError(
                f"The model was trained on {self.count} columns, but X has {count}. "
                "Give the same columns, in the same order."
            )

    def select(self, table: pd.DataFrame) -> list[pd.Series]:
        """The model's columns, in its order."""
        columns = [column for _, column in table.items()]
        if self.names is None:
            self._check_count(len(columns))
            return columns
        given = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table.columns]
        counts, names = Counter(given), as_given(self.names, given)
        if absent := [name for name in names if not counts[name]]:
            hint = nearest(absent[0], set(given) - set(names))
            raise ResidlensError(f"The model needs {listing(absent)}, but X has only {listing(given)}.{hint}")
        if repeated := [name for name in names if counts[name] > 1]:
            raise ResidlensError(f"X has more than one column named {listing(repeated)}. Keep one of each.")
        by_name = dict(zip(given, columns, strict=True))
        return [by_name[name] for name in names]

    def _numbers(self, place: int, column: pd.Series) -> np.ndarray:
        if place not in self.levels:
            return _as_numbers(column)
        labels = self.levels[place]
        if column.dtype.kind in "iuf" and column.notna().any() and pd.isna(pd.to_numeric(labels, "coerce")).all():
            raise ResidlensError(
                f"Column {column.name!r} holds numbers, but the model knows it by the labels "
                f"{listing(labels)}. Give the labels, not their codes."
            )
        return codes_of(column, labels)

    def fill(self, work: Callable[[np.ndarray], np.ndarray], columns: Matched, out: np.ndarray, label: str) -> None:
        """Fill ``out`` (rows x results) from ``work(chunk)`` (results x rows), on every core.

        A chunk is float64, columns x rows, padded with zeros to whole blocks.
        """
        rows = len(out)
        blocks = min(_MOST_BLOCKS, -(-rows // (BLOCK * cores())), _MOST_CELLS // (BLOCK * (self.count + out.shape[1])))
        step = BLOCK * max(blocks, 1)

        def one_chunk(_: None, start: int) -> int:
            size = min(step, rows - start)
            out[start : start + size] = work(self.chunk(columns, start, size))[:, :size].T
            return size

        with progress(label, rows) as advance:
            for size in LOCAL.map(one_chunk, None, range(0, rows, step), threads=rows > step):
                advance(size)

    def chunk(self, columns: Matched, start: int, size: int) -> np.ndarray:
        """``size`` rows from ``start``, as a kernel takes them."""
        chunk = np.empty((self.count, -(-size // BLOCK) * BLOCK))
        chunk[:, size:] = 0
        if isinstance(columns, np.ndarray):
            chunk[:, :size] = columns[:, start : start + size]
        else:
            for place, column in enumerate(columns):
                chunk[place, :size] = column[start : start + size]
        if self.missing is not None:
            with np.errstate(over="ignore"):
                chunk[chunk.astype(np.float32) == np.float32(self.missing)] = np.nan
        return chunk


def as_given(names: list[str], given: list[str]) -> list[str]:
    """A model's ``names``, as a table spells them. LightGBM records 'air temp' as 'air_temp'."""
    spelling = {name.replace(" ", "_"): name for name in given if name not in names} | {name: name for name in given}
    return [spelling.get(name, name) for name in names]


def level_text(label: Any) -> str:
    """A category as a model stores it. Text is kept exactly, since the model may tell 'a' from 'a '."""
    return str(label) if isinstance(label, str) else label_text(label)


def respelled(column: pd.Series, labels: Any) -> pd.Series:
    """A column in a library's own ``labels``, which it may tell from their text: 2002 is not '2002'."""
    known = pd.Index(labels).dropna()
    codes = np.nan_to_num(codes_of(column, list(map(level_text, known))), nan=-1).astype(int)
    return column.astype(object).mask(codes >= 0, np.array([*known, None], dtype=object)[codes])


def codes_of(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Each cell's place among ``levels``: of the very same label, or else of one that differs only in spelling."""
    try:
        rows, distinct = pd.factorize(column)
    except TypeError:  # a cell holds a list, or the like
        rows, distinct = pd.factorize(column.astype(str))
    known = {}
    if column.dtype.kind in "iuf":  # A file's month 01 is read as the number 1.
        numbers = pd.to_numeric(pd.Series(levels, dtype=object), "coerce").dropna().drop_duplicates(keep=False)
        known = {label_text(number): code for code, number in numbers.items()}
    known |= {label_text(level): code for code, level in enumerate(levels)}
    known |= {level: code for code, level in enumerate(levels)}

    def code(label: Any) -> float:
        # scikit-learn stores True as 1.
        as_number = [label_text(float(label))] if isinstance(label, bool | np.bool_ | np.floating) else []
        return next(
            (known[text] for text in (level_text(label), label_text(label), *as_number) if text in known), np.nan
        )

    return np.array([*map(code, distinct), np.nan], dtype=np.float32)[rows]


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        raise ResidlensError(
            "X is sparse, and libraries differ on whether an absent entry is zero or missing. Give a dense array."
        )
    array = np.ma.filled(X.astype(float), np.nan) if isinstance(X, np.ma.MaskedArray) else np.asarray(X)
    if array.ndim != 2:
        raise ResidlensError(
            f"X must be a table of rows x columns, but its shape is {array.shape}. "
            "Use X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column."
        )
    return array


def _as_numbers(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if column.dtype.kind in "mMc" or isinstance(column.dtype, pd.CategoricalDtype):
        raise ResidlensError(
            f"Column {column.name!r} holds {column.dtype} values, but the model knows it only as numbers. "
            "Give the numbers or codes that it was trained on."
        )
    try:
        column = column if column.dtype.kind != "O" else column.astype(object).replace(_LOGICALS)
        return pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ResidlensError(f"Column {column.name!r} must hold numbers ({error}). Correct that cell.") from None
