"""Which columns serve as drivers, and why the others do not."""

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.values import categories, is_numeric, measurements

MOST_LEVELS = 50
_COPY_CORRELATION = 1 - 1e-6
_FEWEST_TO_JUDGE = 10


def driver_values(column: pd.Series, name: str, notes: list[str]) -> np.ndarray | pd.Categorical:
    """A driver as float64, or as categories."""
    return measurements(column, name, notes) if is_numeric(column) else categories(column)


def unusable(values: np.ndarray | pd.Categorical) -> str | None:
    """Why a column cannot be a driver, even when it is named."""
    present = ~pd.isna(values)
    if not present.any():
        return "it is empty"
    if isinstance(values, pd.Categorical):
        levels = len(values.categories)
        if levels > MOST_LEVELS or levels > max(present.sum() / 2, 2):
            return "it is free text"
        return "it is constant" if levels == 1 and present.all() else None
    return "it is constant" if np.nanmin(values) == np.nanmax(values) else None


def counts_rows(values: np.ndarray | pd.Categorical, order: np.ndarray, site: np.ndarray) -> bool:
    """Whether values go up in ones, down the file or through each site's times. ``order`` sorts the file's rows."""
    if isinstance(values, pd.Categorical) or len(values) < _FEWEST_TO_JUDGE or not np.all(values % 1 == 0):
        return False
    within_sites = np.diff(values[order])[np.diff(site) == 0]
    return any(len(steps) and np.all(steps > 0) and np.median(steps) == 1 for steps in (np.diff(values), within_sites))


def leaks(values: np.ndarray | pd.Categorical, observed: np.ndarray, simulated: np.ndarray) -> str | None:
    """Name the answer that a column gives away: the observations or the residual, in any units."""
    if isinstance(values, pd.Categorical):
        return None
    for what, answer in (("the observations", observed), ("the residual", simulated - observed)):
        both = np.isfinite(values) & np.isfinite(answer)
        varied = both.sum() >= _FEWEST_TO_JUDGE and np.ptp(values[both]) > 0 and np.ptp(answer[both]) > 0
        if varied and abs(np.corrcoef(values[both], answer[both])[0, 1]) > _COPY_CORRELATION:
            return f"it is a copy of {what}"
    return None


def refuse(name: str, reason: str) -> ResidlensError:
    """The error for a column that was named as a driver but cannot be one."""
    return ResidlensError(f"Column {name!r} cannot be a driver: {reason}. Leave it out of drivers.")
