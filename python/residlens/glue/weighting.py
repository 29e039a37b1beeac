"""From scores to likelihoods, and the transforms and combinations of Beven's GLUE routines.

Every likelihood that comes out is finite and not negative. A missing one, from a failed run, comes out as zero.
Only ratios of likelihoods matter, so where a result would overflow or vanish, it is scaled to a largest value of 1.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from residlens.errors import ResidlensError, one_of
from residlens.glue.quantiles import as_numbers

TRANSFORMS = ("thresh", "norm", "power", "log", "exp")
COMBINATIONS = ("bayes", "weights", "fuzzyuni", "fuzzyint")
_LARGEST_LOG = 300.0


def passing(scores: np.ndarray, direction: str, threshold: float | None) -> np.ndarray:
    """Which scores are as good as ``threshold``."""
    if threshold is None:
        return np.isfinite(scores)
    return np.isfinite(scores) & (scores <= threshold if direction == "lower" else scores >= threshold)


def from_logs(logs: np.ndarray) -> np.ndarray:
    """Likelihoods from their logarithms, with a largest value of 1."""
    return np.exp(logs - logs.max()) if np.isfinite(logs).any() else np.zeros(len(logs))


def from_scores(scores: np.ndarray, direction: str, threshold: float | None) -> np.ndarray:
    """A likelihood for each run's score s, which is zero on the wrong side of ``threshold``.

    As in Beven and Binley (1992), it is max(s, 0) for an efficiency, and min(s) / s for an error. For a log likelihood
    it is exp(s - max(s)).
    """
    passed = passing(scores, direction, threshold)
    likelihood, kept = np.zeros(len(scores)), scores[passed]
    if not len(kept):
        return likelihood
    if direction == "log":
        likelihood[passed] = from_logs(kept)
    elif direction == "higher":
        below_zero = threshold is not None and threshold < 0 and kept.min() <= 0
        likelihood[passed] = _above_worst(kept) if below_zero else kept.clip(min=0)
    elif kept.min() < 0:
        likelihood[passed] = _above_worst(-kept)
    else:
        likelihood[passed] = kept.min() / kept if kept.min() > 0 else kept == 0
    return likelihood


def _above_worst(scores: np.ndarray) -> np.ndarray:
    """For scores with no natural zero: the distance from one mean spacing below the worst, which so keeps a weight."""
    return scores - scores.min() + (np.ptp(scores) / len(scores) or 1.0)


def transform(likelihood: ArrayLike, kind: str, parameter: float | None = None) -> np.ndarray:
    """Apply ``thresh``, ``norm``, ``power``, ``log`` or ``exp`` to likelihoods for which higher is better.

    With L a value for each run and p the parameter, these give: L where L >= p; (L - min) / (max - min); L ** p;
    max(log L + p, 0); and exp(p L). They follow the routines of Beven (2009).

    >>> transform([-0.2, 0.5, 0.8], "power", 2).round(2)
    array([0.  , 0.25, 0.64])
    """
    kind, values = one_of("transform", kind, TRANSFORMS), _likelihoods(likelihood)
    result, known = np.zeros(len(values)), np.isfinite(values)
    if kind == "norm":
        if known.any():
            halves = values[known] / 2
            result[known] = (halves - halves.min()) / np.ptp(halves) if np.ptp(halves) else halves > 0
        return result
    parameter = one_number(f"The parameter of the transform {kind!r}", parameter)
    positive = known & (values > 0)
    kept = values[positive]
    if kind == "thresh":
        result[positive] = np.where(kept >= parameter, kept, 0)
    elif kind == "log":
        result[positive] = (np.log(kept) + parameter).clip(min=0)
    elif kind == "power":
        result[positive] = _exp(np.log(kept), parameter)
    else:
        result[positive] = _exp(kept, parameter)
    return result


def combine(first: ArrayLike, second: ArrayLike, how: str = "bayes", w1: float = 1, w2: float = 1) -> np.ndarray:
    """Join two likelihoods: their product, ``w1 * first + w2 * second``, their maximum or their minimum.

    Each has a value for each run. These are Bayes' rule, a weighted mean, and the fuzzy union and intersection.

    >>> combine([0.2, 0.9], [0.5, 0.4], "fuzzyint")
    array([0.2, 0.4])
    """
    how, pair = one_of("The combination", how, COMBINATIONS), [_likelihoods(first), _likelihoods(second)]
    if len(pair[0]) != len(pair[1]):
        raise ResidlensError(f"The likelihoods are for {len(pair[0]):,} and {len(pair[1]):,} runs. They must match.")
    both = np.where(np.isfinite(pair).all(axis=0), pair, 0).clip(min=0)
    if how in ("fuzzyuni", "fuzzyint"):
        return both.max(axis=0) if how == "fuzzyuni" else both.min(axis=0)
    shares = np.array([one_number("w1", w1), one_number("w2", w2)] if how == "weights" else [1, 1])
    if shares.min() < 0 or not shares.any():
        raise ResidlensError(f"w1 and w2 must not be negative, nor both zero, but they are {w1!r} and {w2!r}.")
    with np.errstate(all="ignore"):
        plain = both.prod(axis=0) if how == "bayes" else shares @ both
        if abs(np.log(plain.max(initial=0))) < _LARGEST_LOG:
            return plain
        logs = np.log(both) + np.log(shares)[:, None]
        return _exp(logs.sum(axis=0) if how == "bayes" else np.logaddexp(*logs), 1)


def effective_size(weights: ArrayLike) -> float:
    """Kish's (1965) effective sample size of one weight for each run: sum(w)² / sum(w²)."""
    scaled = np.asarray(weights) / np.asarray(weights).max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def one_number(what: str, value: Any) -> float:
    """``value``, which must be one finite number."""
    number = as_numbers(what, value)
    if number.size != 1 or not np.isfinite(number).all():
        raise ResidlensError(f"{what} must be one finite number, not {value!r}.")
    return number.item()


def _likelihoods(given: ArrayLike) -> np.ndarray:
    values = np.atleast_1d(as_numbers("Likelihoods", given))
    if values.ndim != 1:
        raise ResidlensError(f"Give one likelihood for each run, not an array of shape {values.shape}.")
    return values


def _exp(values: np.ndarray, factor: float) -> np.ndarray:
    """exp(factor * values), scaled if its largest value would be out of range."""
    if not np.isfinite(values).any():
        return np.zeros(len(values))
    peak = values.max() if factor >= 0 else values.min()
    with np.errstate(over="ignore"):
        return np.exp(factor * (values - peak if abs(factor * peak) > _LARGEST_LOG else values))
