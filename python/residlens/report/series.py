"""Draw values against time, for records of any length and with any gaps."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 4000
GAP_STEPS = 5


def time_values(times: Any) -> np.ndarray:
    """Times as matplotlib should show them: by the clock of their own zone."""
    index = pd.Index(times)
    return (index.tz_localize(None) if isinstance(index, pd.DatetimeIndex) else index).to_numpy()


def time_axis(ax: "Axes", times: Any, most: int = 9) -> None:
    """Label the x axis for timestamps or step numbers."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if time_values(times[:1]).dtype.kind == "M":
        locator = AutoDateLocator(minticks=most // 3, maxticks=most)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.set_xlabel("Step")
    ax.margins(x=0.005)


def extremes(values: np.ndarray, stretches: int) -> np.ndarray:
    """The positions of the lowest and highest value in each of that many equal stretches. Missing ones are skipped."""
    known = np.flatnonzero(np.isfinite(values))
    groups = pd.Series(values[known], known).groupby(known * stretches // len(values))
    return np.union1d(groups.idxmin(), groups.idxmax()).astype(int)


def line(ax: "Axes", times: Any, values: Any, **style: Any) -> None:
    """A line through time-ordered values. It breaks at gaps, marks lone points, and keeps extremes when thinned."""
    x, y = time_values(times), np.asarray(values, dtype=float)
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    steps = np.diff(x).astype(float)
    gap = steps > GAP_STEPS * np.median(steps) if len(steps) else np.zeros(0, dtype=bool)
    piece = np.concatenate([[0], np.cumsum(gap)])[: len(x)]
    if len(y) > _MOST_POINTS:
        kept = extremes(y, _MOST_POINTS // 2)
        x, y, piece = x[kept], y[kept], piece[kept]
    breaks = np.flatnonzero(np.diff(piece)) + 1
    lone = np.insert(np.bincount(piece)[piece] == 1, breaks, False)
    marks: dict[str, Any] = {"marker": ".", "markersize": 3, "markevery": list(lone)} if lone.any() else {}
    ax.plot(np.insert(x, breaks, x[breaks]), np.insert(y, breaks, np.nan), **(marks | style))
