"""What a column holds: measurements, categories or labels."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError

SENTINELS = (-9999.0, -999.0, -9998.0, -99999.0, -999.9, -9999.9)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, even if some of its cells are words."""
    if column.dtype.kind in "biuf":
        return True
    if column.dtype.kind in "mMc" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    given = column.dropna()
    return len(given) == 0 or bool(pd.to_numeric(given.head(2000), errors="coerce").notna().mean() > 0.5)


def measurements(column: pd.Series, name: Hashable, notes: list[str]) -> np.ndarray:
    """A column as float64. Sentinels and infinite values become missing, and ``notes`` gains their count."""
    if column.dtype.kind in "mMc":
        raise ResidlensError(f"Column {name!r} holds {column.dtype} values, but it must hold numbers.")
    given = column if column.dtype.kind in "biuf" else column.astype(object)
    values = pd.to_numeric(given, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    stray = np.flatnonzero(np.isnan(values) & column.notna().to_numpy())
    if len(stray):
        raise ResidlensError(
            f"Column {name!r} must hold numbers, but row {column.index[stray[0]]} has {column.iloc[stray[0]]!r}. "
            "Correct that cell, or leave it empty."
        )
    for what, bad in (("infinite", np.isinf(values)), ("sentinel", np.isin(values, SENTINELS))):
        if bad.any():
            notes.append(f"Column {name!r}: {bad.sum():,} {what} values, such as {values[bad][0]:g}, count as missing.")
            values[bad] = np.nan
    return values


def label_text(label: Hashable) -> str:
    """A label as text, so that 5, 5.0 and '5' are the same site in any file or language."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def categories(column: pd.Series, levels: list[str] | None = None) -> pd.Categorical:
    """Labels as text, in sorted order or matched to ``levels``. An unseen label becomes missing."""
    codes, distinct = pd.factorize(column)
    text = [label_text(label) for label in distinct]
    known = sorted(set(text), key=_natural_order) if levels is None else levels
    return pd.Categorical.from_codes(np.append(pd.Index(known).get_indexer(text), -1)[codes], known)


def _natural_order(text: str) -> tuple[float, str]:
    try:
        return float(np.nan_to_num(float(text), nan=np.inf, posinf=np.inf)), text
    except ValueError:
        return np.inf, text
