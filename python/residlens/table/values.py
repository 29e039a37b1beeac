"""What a column holds: measurements, categories or labels."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.sentinels import find_sentinels

# In lower case. Among numbers or times, these say that there is no value.
NO_VALUE = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "missing", "nodata", "no data", "<na>"),
    *("-", "--", "---", "----", "–", "—", ".", "?", "--:--"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"),
)
_SAMPLE = 2000

Counts = Counter[tuple[str, str, float]]  # by column, what the value is, and the value


def spread_rows(count: int) -> np.ndarray:
    """The positions of a sample that spans ``count`` rows."""
    return np.linspace(0, count - 1, min(count, _SAMPLE)).round().astype(int)


def _says_nothing(cells: pd.Series) -> np.ndarray:
    return cells.astype(str).str.strip().str.lower().isin(NO_VALUE).to_numpy()


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, even if some of its cells are words. Padded ids are not."""
    if column.dtype.kind in "biuf":
        return True
    if column.dtype.kind in "mMc" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    given = column.dropna()
    given = given.iloc[spread_rows(len(given))]
    given = given[~_says_nothing(given)]
    if given.astype(str).str.fullmatch(r"0\d{4,}").any():
        return False
    return len(given) == 0 or bool(_numbers(given).notna().mean() > 0.5)


def _numbers(cells: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(cells.astype(object), errors="coerce")
    except TypeError:  # a cell holds a list, or the like
        return pd.to_numeric(cells.astype(str), errors="coerce")


def stray_word(name: Hashable, row: Hashable, cell: object, remedy: str = "") -> ResidlensError:
    """The error for a cell that spoils a column of numbers."""
    return ResidlensError(
        f"Column {name!r} must hold numbers, but row {row} has {cell!r}. Correct that cell, or leave it empty.{remedy}"
    )


def measurements(column: pd.Series, name: Hashable, notes: list[str]) -> np.ndarray:
    """A column as float64. Sentinels and infinite values become missing, and ``notes`` gains their count."""
    if column.dtype.kind in "mMc":
        raise ResidlensError(f"Column {name!r} holds {column.dtype} values, but it must hold numbers.")
    typed = column.dtype.kind in "biuf"
    values = (column if typed else _numbers(column)).to_numpy(dtype=float, na_value=np.nan, copy=True)
    if not typed:
        unread = column[np.isnan(values) & column.notna().to_numpy()]
        if len(stray := unread[~_says_nothing(unread)]):
            raise stray_word(name, stray.index[0], stray.iloc[0])
    counts: Counts = Counter()
    values = without_sentinels(values, str(name), counts)
    notes += [note for note in missing_notes(counts) if note not in notes]
    return values


def without_sentinels(
    values: np.ndarray, name: str, counts: Counts, codes: Sequence[float] = (), search: bool = True
) -> np.ndarray:
    """``values`` with NaN for infinities, ``codes`` and the sentinels that a ``search`` finds; all are counted."""
    sentinels, kept = find_sentinels(values) if search else (np.zeros(len(values), dtype=bool), [])
    if len(codes):
        sentinels |= np.isin(values, codes)
    infinite = np.isinf(values)
    for what, bad in (("infinite", infinite), ("sentinel", sentinels & ~infinite)):
        for code, count in zip(*np.unique(values[bad], return_counts=True), strict=True):
            counts[name, what, float(code)] += int(count)
    counts.update((name, "kept", code) for code in kept if code not in codes)
    bad = infinite | sentinels
    return np.where(bad, np.nan, values) if bad.any() else values


def missing_notes(counts: Counts) -> list[str]:
    """A sentence for each code in each column."""
    notes = []
    for (name, what, code), count in counts.items():
        shown = f"{code:.7g}" if abs(code) < 1e9 else f"{code:g}"
        counted = f"{count:,} {what} values ({shown}) count" if count > 1 else f"1 {what} value ({shown}) counts"
        why = "though it may mean no value" if code < 0 else "though it is far above the rest and may mean no value"
        kept = f"{shown} is kept as a measurement, {why}"
        notes.append(f"Column {name!r}: {kept if what == 'kept' else counted + ' as missing'}.")
    return notes


def label_text(label: Hashable) -> str:
    """A label as text, so that 5, 5.0 and '5' are the same site in any file or language."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return unicodedata.normalize("NFC", str(label)).strip()


def categories(column: pd.Series, levels: list[str] | None = None) -> pd.Categorical:
    """Labels as text, in sorted order or matched to ``levels``. An unseen or blank label is missing."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # a cell holds a list, or the like
        codes, distinct = pd.factorize(column.astype(str))
    text = [label_text(label) for label in distinct]
    known = sorted(set(text) - {""}, key=_natural_order) if levels is None else levels
    return pd.Categorical.from_codes(np.append(pd.Index(known).get_indexer(text), -1)[codes], known)


def in_site_order(labels: Iterable[str]) -> list[str]:
    """Labels as ``categories`` orders them."""
    return sorted(labels, key=_natural_order)


def _natural_order(text: str) -> tuple[float, str]:
    try:
        return float(np.nan_to_num(float(text), nan=np.inf, posinf=np.inf)), text
    except ValueError:
        return np.inf, text
