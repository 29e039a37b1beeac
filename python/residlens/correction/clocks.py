"""Inputs that are clocks in disguise.

A learner can use an input that only grows, such as water use, to tell the training years apart. It then gives the
whole future the errors of the last of them, or carries a trend on without end. Such an input is withheld.
"""

import numpy as np

from residlens.correction.sample import Sample
from residlens.table.times import YEAR

_MONOTONE, _TREND, _FEWEST_YEARS = 0.7, 0.2, 4  # gamma; a correlation with time; and the years to judge that by
_MOST_TIMES, _MOST_SITES, _FEWEST_TIMES = 90, 9, 12


def find_clocks(sample: Sample) -> tuple[np.ndarray, list[str]]:
    """Which features are clocks at most sites; and the drivers whose levels mostly are, so that all of theirs count."""
    features = sample.design.features
    by_site = np.split(np.arange(len(sample.X)), np.flatnonzero(np.diff(sample.site)) + 1)
    by_site = [rows for rows in by_site if len(rows) >= _FEWEST_TIMES] or [np.argsort(sample.tick)]
    by_site = _spread(by_site, _MOST_SITES)
    clock = np.mean([_keeps_moving(sample.X[_spread(rows, _MOST_TIMES)]) for rows in by_site], axis=0) > 0.5
    clock &= [one.transform not in ("sine", "cosine", "attribute", "category") for one in features]
    clock[0] = False  # the simulation itself
    owner = np.array([one.driver for one in features])
    level = np.array([one.transform in ("latest", "ewma") for one in features]) & (owner != owner[0])
    years, drivers = np.ptp(sample.tick) / YEAR if "season" in sample.design.cycles else 0, []
    for name in dict.fromkeys(owner[level & clock]):
        own = np.flatnonzero(level & (owner == name))
        # Under a seasonal cycle or much noise, only the slowest mean shows a trend that the values share.
        trend = np.median([_trend(sample.X[rows, own[0]], sample.tick[rows]) for rows in by_site])
        drivers += [str(name)] * bool(clock[own].mean() >= 0.5 or (years >= _FEWEST_YEARS and trend > _TREND))
    return clock | np.isin(owner, drivers), drivers


def _trend(values: np.ndarray, tick: np.ndarray) -> float:
    return abs(np.corrcoef(values, tick)[0, 1]) if np.ptp(values) else 0.0


def _spread(items: np.ndarray | list[np.ndarray], most: int) -> list:
    return [items[place] for place in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def _keeps_moving(X: np.ndarray) -> np.ndarray:
    """Whether each column moves one way with time, and its last quarter mostly lies beyond nine tenths of the rest.

    One way means Goodman and Kruskal's (1954) gamma = (rising pairs - falling pairs) / pairs that differ.
    """
    earlier, later = np.triu_indices(len(X), 1)
    moves = np.sign(X[later] - X[earlier])
    gamma = moves.sum(axis=0) / np.maximum(np.abs(moves).sum(axis=0), 1)
    before, last = np.split(X * np.sign(gamma), [3 * len(X) // 4])
    return (np.abs(gamma) > _MONOTONE) & (np.median(last, axis=0) > np.quantile(before, 0.9, axis=0))
