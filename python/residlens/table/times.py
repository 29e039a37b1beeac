"""The time axis: timestamps or step numbers, and the usual step between them."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.dates import parse_times
from residlens.table.numbered_times import numbered_times
from residlens.table.values import is_numeric

DAY = 86_400.0
YEAR = 365.25 * DAY


def as_times(column: pd.Series, name: Hashable, notes: list[str] | None = None) -> pd.Index:
    """A column as a DatetimeIndex, or as an index of step numbers. Text is read as it is in files."""
    notes = [] if notes is None else notes
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.DatetimeIndex(column.dt.to_timestamp())
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind == "m":
        return pd.Index(column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan))
    if column.dtype.kind == "b":
        raise ResidlensError(f"Column {name!r} holds true and false, not times. Name another with time=.")
    if is_numeric(column):
        return numbered_times(column, name, notes)
    return parse_times(column, name, notes)[0]


def ticks(times: pd.Index) -> np.ndarray:
    """Times as numbers on an even scale: seconds since 1970 in UTC, or the step numbers themselves."""
    if isinstance(times, pd.DatetimeIndex):
        return times.as_unit("us").asi8 / 1e6
    return times.to_numpy(dtype=float)


def usual_step(tick: np.ndarray, site: np.ndarray) -> float:
    """The median interval between a site's rows, which must be sorted by site and time."""
    steps = np.diff(tick)[np.diff(site) == 0]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0


def duration_text(length: float, dated: bool) -> str:
    """'15 min', '3 days' or '8 steps', for a length in ticks."""
    if not dated:
        return f"{length:g} step{'' if length == 1 else 's'}"
    for size, unit, least in ((YEAR, "years", 2), (DAY, "days", 1), (3600, "h", 1), (60, "min", 1)):
        if length >= least * size:
            return "1 day" if length == DAY else f"{length / size:.3g} {unit}"
    return f"{length:.3g} s"
