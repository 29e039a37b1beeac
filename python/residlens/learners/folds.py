"""Validation on contiguous periods. The same periods are held out at every site."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of the rows to train on, and of the rows to score."""

    train: np.ndarray
    test: np.ndarray


def periods(tick: np.ndarray, count: int) -> np.ndarray:
    """Number each row by its period: up to ``count`` contiguous stretches of time, with about equal rows."""
    edges = np.quantile(tick, np.arange(1, count) / count, method="lower")
    return np.unique(np.searchsorted(edges, tick), return_inverse=True)[1]


def blocked_folds(tick: np.ndarray, count: int, gap: float = 0.0) -> list[Fold]:
    """Hold out each period in turn. Training rows within ``gap`` of it are dropped, but never more than half."""
    period, folds = periods(tick, count), []
    for held in range(period.max() + 1):
        test = np.flatnonzero(period == held)
        distance = np.maximum(tick[test].min() - tick, tick - tick[test].max())
        if len(test) < len(tick):
            reach = min(gap, np.nextafter(np.median(distance[distance > 0]), 0))
            folds.append(Fold(np.flatnonzero(distance > reach), test))
    return folds


def random_folds(rows: int, count: int, repeats: int, seed: int) -> list[Fold]:
    """Repeated k-fold splits that ignore time. They flatter a model of an autocorrelated series."""
    rng = np.random.default_rng(seed)
    parts = [rng.permutation(rows) % count for _ in range(repeats)]
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for part in parts for k in range(count)]
