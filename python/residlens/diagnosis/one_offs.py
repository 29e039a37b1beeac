"""Large errors that happen once: a few rows, a burst, or a shift of the mean.

An error model is checked on other periods, so it can neither learn nor confirm them. They are described instead.
"""

from typing import Any

import numpy as np
import pandas as pd

from residlens.stats.folds import periods
from residlens.table.contract import Run

COLUMNS = ["kind", "start", "end", "site", "rows", "share_of_variance", "mean_residual", "mean_elsewhere", "driver"]
_FEW_ROWS = 0.005
_BRIEF = 0.2  # of the rows, for a burst
_MOST_OF_IT, _LARGE_SHIFT = 0.5, 0.3  # of the residual's variance
_BLOCKS, _SITES_TRIED, _FEWEST_ROWS = 200, 3, 60
_UNUSUAL = 0.25  # of a stretch's rows, beyond the range that a driver has elsewhere


def find_one_offs(run: Run, left: np.ndarray, spread: float) -> pd.DataFrame:
    """A row for the part of the record that holds most of what the error model leaves, if one part does.

    ``left`` is given on the paired rows, and ``spread`` is the standard deviation of the whole residual.
    """
    left = left / (spread or np.inf) / np.sqrt(len(left))
    left -= left.mean()
    found = []
    if len(left) >= _FEWEST_ROWS and left.any():
        found = _few_rows(left) or _stretch(run, left)
    return pd.DataFrame([_described(run, *one) for one in found], columns=COLUMNS)


def _few_rows(left: np.ndarray) -> list[tuple[str, np.ndarray, float]]:
    worst = np.argsort(-np.abs(left))[: max(int(_FEW_ROWS * len(left)), 1)]
    held = np.cumsum(left[worst] ** 2)
    if held[-1] < _MOST_OF_IT:
        return []
    count = int(np.searchsorted(held, max(_MOST_OF_IT, 0.8 * held[-1]))) + 1
    return [("rows", np.isin(np.arange(len(left)), worst[:count]), float(held[count - 1]))]


def _stretch(run: Run, left: np.ndarray) -> list[tuple[str, np.ndarray, float]]:
    """The best run of time blocks, over all sites or at one of the worst, for a shift or else for a burst."""
    site, block = run.site[run.paired], periods(run.tick[run.paired], _BLOCKS)
    worst = np.argsort(-np.bincount(site, left**2))[:_SITES_TRIED]
    best: dict[str, tuple[Any, Any, np.ndarray]] = {}
    for scope in [np.ones(len(left), bool), *(site == one for one in worst if np.ptp(site))]:
        share, total, square = (_run_sums(block, scope * each) for each in (1 / len(left), left, left**2))
        proper = (share > 0) & (share < 1 - 1e-9)
        between = np.divide(total**2 / len(left), share * (1 - share), out=np.zeros_like(share), where=proper)
        for kind, held, merit in (
            ("shift", between, between * (1 - 1e-6 * share)),  # Of a step's two sides, the shorter is named.
            ("burst", square, np.where(proper & (share <= _BRIEF), square - 2 * share, -1)),
        ):
            first, stop = np.unravel_index(merit.argmax(), merit.shape)
            if kind not in best or merit[first, stop] > best[kind][0]:
                best[kind] = merit[first, stop], held[first, stop], scope & (block >= first) & (block < stop)
    large = [kind for kind, least in (("shift", _LARGE_SHIFT), ("burst", _MOST_OF_IT)) if best[kind][1] >= least]
    return [(kind, best[kind][2], float(best[kind][1])) for kind in large[:1]]


def _run_sums(block: np.ndarray, values: np.ndarray) -> np.ndarray:
    """At [first, stop]: the sum over blocks first to stop - 1."""
    running = np.append(0, np.cumsum(np.bincount(block, values)))
    return np.triu(running - running[:, None])


def _described(run: Run, kind: str, inside: np.ndarray, share: float) -> dict[str, Any]:
    rows, others = run.paired[inside], run.paired[~inside]
    sites = run.sites[rows].unique()
    return {
        "kind": kind,
        "start": run.times[rows].min(),
        "end": run.times[rows].max(),
        "site": str(sites[0]) if len(sites) == 1 and np.ptp(run.site[run.paired]) else "",
        "rows": len(rows),
        "share_of_variance": min(share, 1.0),
        "mean_residual": run.residual[rows].mean(),
        "mean_elsewhere": run.residual[others].mean(),
        "driver": _unusual_driver(run, rows, others),
    }


def _unusual_driver(run: Run, rows: np.ndarray, others: np.ndarray) -> str:
    """The driver that most often takes values here which it hardly takes elsewhere."""
    beyond = {}
    for name, column in run.drivers.items():
        here, elsewhere = column.iloc[rows], column.iloc[others]
        if column.dtype.kind == "f":
            beyond[name] = ((here < elsewhere.quantile(0.005)) | (here > elsewhere.quantile(0.995))).mean()
        else:
            beyond[name] = (~here.isin(elsewhere.unique())).mean()
    name = max(sorted(beyond), key=beyond.__getitem__, default="")
    return name if name and beyond[name] >= _UNUSUAL else ""
