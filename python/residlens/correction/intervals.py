"""Conformal intervals, scaled by a model of the error's size (Lei et al. 2018, section 5.2).

The scores are errors of held-out periods over sizes that were also predicted without those periods.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from residlens import trees
from residlens.correction.blend import HeldOut
from residlens.correction.drift import Drift
from residlens.correction.sites import site_means
from residlens.dispatch import LOCAL
from residlens.learners import catalogue
from residlens.stats.autocorrelation import correlation_time, mean_by_time
from residlens.storage.stored import Stored

_SIZE_MODEL = {"objective": "reg:gamma", "n_estimators": 40, "learning_rate": 0.12, "max_depth": 3, "max_bin": 32}
_POWERS = (0.0, 0.5, 0.75, 1.0)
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

    def relative_size(self, X: np.ndarray, site: np.ndarray, correction: np.ndarray) -> np.ndarray:
        """What the quantile is multiplied by in each row. Site -1 is taken to be as bad as the worst."""
        return (
            np.ones(len(X)) if self.size is None else self.size.predict(X, site, correction / self.unit) ** self.power
        )


def calibrate(held: HeldOut, correction: np.ndarray, seed: int) -> Intervals:
    """Learn from the errors that ``correction`` leaves in the held-out periods."""
    sample, errors = held.sample, held.sample.residual - correction
    unit = float(np.abs(errors).mean())
    moment = np.unique(sample.tick, return_inverse=True)[1]
    # The spread of a slow series is known about twice as well as its mean.
    independent = min(2 * (moment.max() + 1) / correlation_time(mean_by_time(errors, moment)), len(errors))
    if unit <= 1e-9 * np.abs(sample.residual).mean():
        return Intervals(np.sort(np.abs(errors)), independent, Drift())
    if len(errors) < _FEWEST_TO_MODEL:
        return Intervals(np.sort(np.abs(errors)), independent, Drift.of(errors, np.abs(errors), sample.tick))
    sizes, correction = np.maximum(np.abs(errors) / unit, _SMALLEST), correction / unit

    def fit(_: None, rows: np.ndarray) -> Size:
        by_site = site_means(sizes[rows], sample.site[rows], sample.sites)
        model = catalogue.resolve("quick_xgboost", seed).set_params(min_child_weight=rows.sum() / 40, **_SIZE_MODEL)
        model.fit(_inputs(sample.X[rows], sample.site[rows], correction[rows], by_site), sizes[rows])
        return Size(trees.from_model(model), by_site)

    periods = [held.period == period for period in np.unique(held.period)]
    *others, whole = LOCAL.map(fit, None, [*(~rows for rows in periods), np.ones(len(errors), bool)], threads=True)
    expected = np.empty(len(errors))
    for rows, size in zip(periods, others, strict=True):
        expected[rows] = size.predict(sample.X[rows], sample.site[rows], correction[rows])
    # The power under which the held-out errors are likeliest, as Laplace variables.
    power = min(_POWERS, key=lambda p: np.log(np.mean(sizes / expected**p)) + p * np.log(expected).mean())
    scores = np.abs(errors) / expected**power
    drift = Drift.of(errors, scores, sample.tick)
    return Intervals(np.sort(scores), independent, drift, unit, whole if power else None, power)


def _inputs(X: np.ndarray, site: np.ndarray, correction: np.ndarray, by_site: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.abs(correction), np.append(by_site, by_site.max())[site]]).astype(np.float32)
