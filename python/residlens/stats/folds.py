"""Validation on contiguous periods. The same periods are held out at every site."""

from dataclasses import dataclass

import numpy as np

from residlens.stats.autocorrelation import correlation_time, mean_by_time


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions of the rows to train on, and of the rows to score."""

    train: np.ndarray
    test: np.ndarray


def clock(tick: np.ndarray, site: np.ndarray, fewest: int = 30) -> np.ndarray:
    """Times to fold by. Campaigns that share neither a site nor a time are laid over each other.

    Otherwise a period would hold a whole site, and what is particular to that site could never be learned. Campaigns
    that mostly have under ``fewest`` rows are visits, and keep their times.
    """
    first, last = np.full(site.max() + 1, np.inf), np.full(site.max() + 1, -np.inf)
    np.minimum.at(first, site, tick)
    np.maximum.at(last, site, tick)
    order, sizes = np.argsort(first), np.bincount(site)
    order = order[sizes[order] > 0]
    starts = first[order][1:][first[order][1:] > np.maximum.accumulate(last[order])[:-1]]
    campaign = np.searchsorted(starts, tick, side="right")
    if not len(starts) or np.median(np.bincount(campaign)) < fewest:
        return tick
    low, high = np.append(tick.min(), starts), np.zeros(len(starts) + 1)
    np.maximum.at(high, campaign, tick - low[campaign])
    return (tick - low[campaign]) / np.where(high > 0, high, 1)[campaign] * high.mean()


def periods(tick: np.ndarray, count: int) -> np.ndarray:
    """Number each row by its period: up to ``count`` contiguous stretches of time, with about equal rows."""
    edges = np.quantile(tick, np.arange(1, count) / count, method="lower")
    return np.unique(np.searchsorted(edges, tick), return_inverse=True)[1]


def buffer(tick: np.ndarray, residual: np.ndarray) -> float:
    """The time to leave between training and test rows, as in h-block cross-validation (Burman et al. 1994).

    It is the correlation time of the residual's mean over sites, up to a fortieth of the record.
    """
    times, moment = np.unique(tick, return_inverse=True)
    moments = min(correlation_time(mean_by_time(residual, moment)), len(times) / 40)
    return moments * float(np.median(np.diff(times)))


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


def forward_folds(tick: np.ndarray, count: int) -> list[Fold]:
    """Predict each of ``count`` periods but the first from all before it: a rolling origin (Tashman 2000)."""
    period = periods(tick, count)
    return [Fold(np.flatnonzero(period < held), np.flatnonzero(period == held)) for held in range(1, period.max() + 1)]


def site_folds(site: np.ndarray, count: int) -> list[Fold]:
    """Hold out whole sites, dealt in turn into up to ``count`` groups."""
    group = np.unique(site, return_inverse=True)[1] % count
    return [Fold(np.flatnonzero(group != held), np.flatnonzero(group == held)) for held in range(group.max() + 1)]
