"""How much of each learner to use, and how much of the correction, judged by predictions for held-out periods.

A correction is applied only as far as three things allow:

- the slope of the residual on its held-out prediction, which is the least-squares shrinkage;
- the evidence that the slope is above zero, in the values and also in their changes from step to step. Slow noise
  can match a prediction by chance for a whole record, but its changes cannot;
- the length of the record. A short stretch of a slowly varying error says little about the next stretch, however
  well it is fitted.
"""

from dataclasses import dataclass

import numpy as np

from residlens.correction.drift import Drift
from residlens.correction.sample import Sample
from residlens.learners.forms import row_products
from residlens.stats.autocorrelation import correlation_time
from residlens.storage.stored import Stored

_CONTENDER = 2.0  # times the least mean error
_SLOPE_RAMP = (1.0, 2.5)  # standard errors
_CHANGE_RAMP = (2.0, 3.5)
_SHORT_RAMP = (100.0, 300.0)  # times
_RECORD_RAMP = (0.85, 1.25)
_WHITE_RAMP = (0.5, 0.6)  # the correlation from step to step
_PLAIN_RAMP = (6.0, 10.0)  # standard errors
_ENOUGH_INDEPENDENT, _ENOUGH_TIMES = 35, 400
_AHEAD = 0.25  # of the record's length
_EXACT = 0.02  # of the residual's size


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each row's predictions (rows x learners) by a committee that did not see the row's ``period``."""

    sample: Sample
    predicted: np.ndarray
    period: np.ndarray


@dataclass(frozen=True, eq=False)
class Blend(Stored):
    """Weights that sum to one, and three factors from 0 to 1 that shrink the result."""

    weights: np.ndarray
    slope: float = 1.0
    evidence: float = 1.0
    length: float = 1.0

    @property
    def strength(self) -> float:
        return self.slope * self.evidence * self.length

    def apply(self, predicted: np.ndarray) -> np.ndarray:
        return self.strength * row_products(predicted, self.weights)


def choose_blend(held: HeldOut, shrink: bool) -> Blend:
    """Weigh the learners, and shrink their blend towards no correction."""
    size = np.sqrt(np.mean(held.sample.residual**2)) or 1.0
    residual, each, tick = held.sample.residual / size, held.predicted / size, held.sample.tick
    weights = _weights(each, residual)
    if not shrink:
        return Blend(weights)
    blended, latest = each @ weights, held.period == held.period.max()
    slope, stderr = _slope(blended, residual, tick)
    recent, recent_stderr = _slope(blended[latest], residual[latest], tick[latest])
    # Held-out slopes run low: each period is predicted from fewer rows, whose mean leans away from its own.
    most = min(slope + stderr, recent + 2 * recent_stderr, _slope_ahead(blended, residual, tick) + stderr)
    used = float(np.clip(most, 0, 1))
    errors = residual - used * blended
    if np.sqrt(np.mean(errors**2)) < _EXACT:
        return Blend(weights, used)

    after = np.flatnonzero((np.diff(held.sample.site) == 0) & (np.diff(held.period) == 0)) + 1
    times = len(np.unique(tick))
    carry = _persistence(errors, after, times)
    changes = [values[after] - carry * values[after - 1] for values in (blended, residual)]
    change, change_stderr = _slope(changes[0], changes[1], tick[after])
    # In a short record one odd period can pass for a pattern, so more is asked of it.
    signal = change / change_stderr
    evidence = _ramp(slope / stderr, _SLOPE_RAMP) * _ramp(signal / (2 - _ramp(times, _SHORT_RAMP)), _CHANGE_RAMP)
    # A learner's own misfit is slow too, so the noise is at most as persistent as what the best one leaves.
    least = min(carry, *(_persistence(residual - one, after, times) for one in (0, *each.T)))
    return Blend(weights, used, evidence, _length(times, least, signal))


def _length(times: int, persistence: float, signal: float) -> float:
    """A record is long enough if it has many times, or many independent errors, or a plain signal over white noise."""
    independent = times * (1 - persistence) / (1 + persistence)
    long = _ramp(independent / _ENOUGH_INDEPENDENT + times / _ENOUGH_TIMES, _RECORD_RAMP)
    return max(long, (1 - _ramp(persistence + 1 / np.sqrt(times), _WHITE_RAMP)) * _ramp(signal, _PLAIN_RAMP))


def _weights(each: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """In inverse proportion to the mean absolute error, among the learners near the best."""
    error = np.maximum(np.abs(each - residual[:, None]).mean(axis=0), 1e-12)
    merit = (error <= _CONTENDER * error.min()) / error
    return merit / merit.sum()


def _slope(predicted: np.ndarray, residual: np.ndarray, tick: np.ndarray) -> tuple[float, float]:
    """A slope through the origin, and a standard error that allows for memory and for sites that move together."""
    power = predicted @ predicted
    if not power > 0:
        return 0.0, np.inf
    slope = predicted @ residual / power
    pulls = np.bincount(np.unique(tick, return_inverse=True)[1], predicted * (residual - slope * predicted))
    return float(slope), float(max(np.sqrt(pulls @ pulls * correlation_time(pulls)) / power, 1e-12))


def _slope_ahead(predicted: np.ndarray, residual: np.ndarray, tick: np.ndarray) -> float:
    """The slope a little after the record, if a sure trend in the errors goes on. A fading bias has none left."""
    errors = residual - predicted
    ahead = tick.max() + _AHEAD * np.ptp(tick) - tick
    return _slope(predicted, residual + Drift.of(errors, np.abs(errors), tick).shift * ahead, tick)[0]


def _persistence(errors: np.ndarray, after: np.ndarray, times: int) -> float:
    """The correlation of each error in ``after`` with the one before, less its small-sample bias (Kendall 1954)."""
    now, before = errors[after] - errors.mean(), errors[after - 1] - errors.mean()
    found = now @ before / (np.sqrt((now @ now) * (before @ before)) or 1.0)
    return float(np.clip(found + (1 + 3 * found) / times, 0, 1))


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(value, ends, (0, 1)))
