"""Conformal intervals, scaled by a model of the error's size (Lei et al. 2018, section 5.2).

The scores are errors of held-out periods over sizes that were also predicted without those periods.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from residlens.correction.blend import HeldOut
from residlens.correction.committee import unitless
from residlens.correction.drift import Drift
from residlens.correction.sample import Sample
from residlens.correction.sites import site_means
from residlens.dispatch import LOCAL
from residlens.learners.quick import extra_trees
from residlens.stats.autocorrelation import effective_size, mean_by_time
from residlens.storage.stored import Stored

_TREES, _LEAVES, _ROWS_IN_A_TREE = 12, 120, 4000
_POWERS = (0.0, 0.5, 0.75, 1.0, 1.25)
_LEAST_FLOW = 0.2  # of the mean
_USUAL_LEVEL = 0.9
_SMALLEST = 0.02  # of the mean error
_FEWEST_TO_MODEL = 60  # rows


@dataclass(frozen=True, eq=False)
class Size(Stored):
    """Predicts the size of an error, as a multiple of the mean size."""

    ensemble: Any
    by_site: np.ndarray

    def predict(self, X: np.ndarray, site: np.ndarray, correction: np.ndarray) -> np.ndarray:
        return self.ensemble.predict(_inputs(X, site, correction, self.by_site))


@dataclass(frozen=True, eq=False)
class Intervals(Stored):
    """Half the width of an interval is a quantile of ``scores``, times the predicted size to a ``power``."""

    scores: np.ndarray  # sorted
    independent: float  # how many independent values they are worth
    drift: Drift
    unit: float = 1.0
    size: Size | None = None
    power: float = 0.0

    def quantile(self, level: float) -> float:
        """Infinite where the scores are too few to support ``level``."""
        rank = math.ceil(round((len(self.scores) + 1) * level, 9))
        if rank > len(self.scores):
            return np.inf
        # The rank allows for few scores. This allows for their being worth fewer still, as Student's t would.
        memory = stdtrit(self.independent, (1 + level) / 2) / stdtrit(len(self.scores), (1 + level) / 2)
        return self.scores[max(rank, 1) - 1] * memory

    def spread(self, sample: Sample, correction: np.ndarray) -> np.ndarray:
        """What the quantile is multiplied by in each row. Site -1 is taken to be as bad as the worst."""
        size = error_scale(sample, correction)
        if self.size is None:
            return size
        return size * self.size.predict(sample.X, sample.site, correction / size / self.unit) ** self.power


def calibrate(held: HeldOut, correction: np.ndarray, seed: int, *, adaptive: bool = False) -> Intervals:
    """Learn from the errors that ``correction`` leaves on held-out rows.

    Unless they will be ``adaptive``, the intervals are widened by as much as they would ever have fallen short.
    """
    sample, base = held.sample, error_scale(held.sample, correction)
    errors = (sample.residual - correction) / base
    unit, moment = float(np.abs(errors).mean()), np.unique(sample.tick, return_inverse=True)[1]
    # The spread of a slow series is known about twice as well as its mean.
    independent = min(2 * effective_size(mean_by_time(errors, moment)), len(errors))
    if unit <= 1e-9 * np.abs(sample.residual).mean():
        return Intervals(np.sort(np.abs(errors)), independent, Drift())
    folds = [held.fold == fold for fold in np.unique(held.fold)]
    if len(errors) < _FEWEST_TO_MODEL or len(folds) < 2:
        return Intervals(np.sort(np.abs(errors)), independent, Drift.of(errors, np.abs(errors), sample.tick))
    sizes, correction = unitless(np.maximum(np.abs(errors) / unit, _SMALLEST)), correction / base / unit

    def fit(_: None, rows: np.ndarray) -> Size:
        by_site = site_means(sizes[rows], sample.site[rows], sample.sites)
        X = _inputs(sample.X[rows], sample.site[rows], correction[rows], by_site)
        leaf = max(min(len(X), _ROWS_IN_A_TREE) // _LEAVES, 10)
        return Size(extra_trees(X, sizes[rows], seed, trees=_TREES, leaf=leaf, most_rows=_ROWS_IN_A_TREE), by_site)

    *others, whole = LOCAL.map(fit, None, [*(~rows for rows in folds), np.ones(len(errors), bool)], threads=True)
    expected = np.empty(len(errors))
    for rows, size in zip(folds, others, strict=True):
        expected[rows] = size.predict(sample.X[rows], sample.site[rows], correction[rows])
    # The power under which the held-out errors are likeliest, as Laplace variables.
    power = min(_POWERS, key=lambda p: np.log(np.mean(sizes / expected**p)) + p * np.log(expected).mean())
    scores = np.abs(errors) / expected**power
    drift = Drift.of(errors, scores, sample.tick)
    scores = scores if adaptive else scores * _shortfall(scores, held.fold)
    return Intervals(np.sort(scores), independent, drift, unit, whole if power else None, power)


def _shortfall(scores: np.ndarray, fold: np.ndarray) -> float:
    """The most by which a fold's 90% quantile exceeds that of the folds before it, less two standard errors.

    Errors change from decade to decade and from site to site, far more than their number would suggest.
    """
    most = 1.0
    for number in np.unique(fold)[2:]:  # One fold alone is no record to go by.
        before, own = scores[fold < number], scores[fold == number]
        if len(own) >= _FEWEST_TO_MODEL and (expected := np.quantile(before, _USUAL_LEVEL)):
            stderr = np.sqrt(1 / len(before) + 1 / len(own))  # of the logarithm, about, if errors are independent
            most = max(most, np.quantile(own, _USUAL_LEVEL) / expected * np.exp(-2 * stderr))
    return most


def error_scale(sample: Sample, correction: np.ndarray) -> np.ndarray:
    """What errors are in proportion to before any model of their size: for a flow, mostly its corrected value."""
    if not sample.design.relative:
        return np.ones(len(correction))
    return _LEAST_FLOW + np.maximum(sample.simulated - correction, 0) / sample.design.centre[0]


def _inputs(X: np.ndarray, site: np.ndarray, correction: np.ndarray, by_site: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.abs(correction), np.append(by_site, by_site.max())[site]]).astype(np.float32)
