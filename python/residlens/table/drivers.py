"""Which columns serve as drivers, and why the others do not."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import find_column
from residlens.table.values import categories, is_numeric, measurements, spread_rows

MOST_DRIVERS = 200
MOST_LEVELS = 50
_COPY_CORRELATION = 1 - 1e-6
_FEWEST_TO_JUDGE = 10
_CONCORDANCE = 0.98
_SITES_TRIED = 5


def driver_candidates(
    table: pd.DataFrame, named: Sequence[str] | str | None, taken: list[str], barred: dict[str | None, str]
) -> list[str]:
    """The columns that were named; or else all that are not ``taken``. ``barred`` says what a column holds instead."""
    if named is None:
        candidates = [name for name in table.columns if name not in taken]
    else:
        asked = [named] if isinstance(named, str) else named
        candidates = list(dict.fromkeys(find_column(table, str(name), "drivers") for name in asked))
    if len(candidates) > MOST_DRIVERS:
        raise ResidlensError(
            f"There are {len(candidates):,} drivers; the limit is {MOST_DRIVERS}. Choose with drivers=."
        )
    for name in candidates:
        if name in barred:
            raise ResidlensError(
                f"Column {name!r} cannot be a driver: it holds the {barred[name]}. Leave it out of drivers."
            )
    return candidates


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
    if isinstance(values, pd.Categorical):
        return False
    known = ~np.isnan(values)
    if known.sum() < _FEWEST_TO_JUDGE or not np.all(values[known] % 1 == 0):
        return False
    runs = np.diff(values[known]), np.diff(values[order[known[order]]])[np.diff(site[known[order]]) == 0]
    return any(len(steps) and np.all(steps > 0) and np.median(steps) == 1 for steps in runs)


def leaks(
    values: np.ndarray | pd.Categorical, observed: np.ndarray, simulated: np.ndarray, site: np.ndarray | None = None
) -> str | None:
    """Name the answer that a column gives away, as a copy or a monotone function: the observations or the residual."""
    if isinstance(values, pd.Categorical):
        return None
    for what, answer in (("the observations", observed), ("the residual", simulated - observed)):
        both = np.flatnonzero(np.isfinite(values) & np.isfinite(answer))
        if len(both) < _FEWEST_TO_JUDGE:
            continue
        sample = both[spread_rows(len(both))]
        if _copies(values[sample], answer[sample]) and _copies(values[both], answer[both]):
            return f"it is a copy of {what}"
        if _monotone(values[both], answer[both], None if site is None else site[both]):
            return f"it is a monotone copy of {what}"
    return None


def _monotone(values: np.ndarray, answer: np.ndarray, site: np.ndarray | None) -> bool:
    """Whether one never falls as the other rises, or never rises, at most sites. Each may have a rating of its own.

    Rounding makes ties, which contradict nothing: this is Goodman and Kruskal's gamma, on neighbours in rank.
    """
    site = np.zeros(len(values), int) if site is None else site
    verdicts = []
    for code in np.unique(site[spread_rows(len(site))])[:_SITES_TRIED]:
        rows = np.flatnonzero(site == code)
        rows = rows[spread_rows(len(rows))]
        rows = rows[np.argsort(answer[rows], kind="stable")]
        apart = max(len(rows) // 100, 1)
        order = np.sign(values[rows[apart:]] - values[rows[:-apart]]) * (answer[rows[apart:]] > answer[rows[:-apart]])
        levels = min(len(np.unique(one[rows])) for one in (values, answer))
        if levels >= _FEWEST_TO_JUDGE and np.count_nonzero(order) >= 2 * _FEWEST_TO_JUDGE:
            verdicts.append(abs(order.sum()) >= _CONCORDANCE * np.count_nonzero(order))
    return bool(verdicts) and np.mean(verdicts) > 0.5


def _copies(values: np.ndarray, answer: np.ndarray) -> bool:
    """Whether ``values`` are ``answer`` in other units, or rounded to fewer decimals."""
    if np.ptp(values) == 0 or np.ptp(answer) == 0:
        return False
    if abs(np.corrcoef(values / np.abs(values).max(), answer / np.abs(answer).max())[0, 1]) > _COPY_CORRELATION:
        return True
    decimals = next((d for d in range(7) if np.array_equal(values.round(d), values)), None)
    if decimals is None or len(np.unique(values)) < _FEWEST_TO_JUDGE:
        return False
    return any(np.abs(sign * values - answer).max() <= 0.501 * 10.0**-decimals for sign in (1, -1))
