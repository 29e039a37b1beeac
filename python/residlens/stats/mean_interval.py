"""How far the mean of a few consecutive blocks may lie from the long-run mean, when their memory is not known.

A short record looks less persistent than it is, so plugging in an estimated autocorrelation is too bold. Instead the
values are taken as block means of an AR(1) process, and Student's t is averaged over every length of memory, each
weighted by its restricted likelihood. A record that could be one slow swing gets a wide interval.
"""

from functools import cache

import numpy as np

from residlens.stats.autocorrelation import autocorrelation, correlation_time

_LENGTHS = np.geomspace(2**-10, 3, 24)  # e-folding times, in lengths of the record


def plausible_memory(before: np.ndarray, after: np.ndarray) -> float:
    """A generous bound on the memory that two series of residuals show, in lengths of the record."""
    # Squared autocorrelations reveal a cycle whose size drifts. In the other series it may be passing through zero.
    cyclic = max(4 * np.sum(autocorrelation(series)[: len(series) // 2] ** 2) - 2 for series in (before, after))
    return max(4 * max(correlation_time(before), correlation_time(after), cyclic) / len(before), 1 / 16)


@cache
def _candidates(blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """The inverse and the log determinant of each candidate correlation matrix."""
    apart = np.abs(np.subtract.outer(np.arange(blocks), np.arange(blocks)))
    decay = (1 / (_LENGTHS * blocks))[:, None, None]
    neighbours = np.expm1(-decay) ** 2 / (2 * (decay + np.expm1(-decay)))
    correlation = np.where(apart == 0, 1, neighbours * np.exp(-decay * np.maximum(apart - 1, 0)))
    return np.linalg.inv(correlation), np.linalg.slogdet(correlation)[1]


def _shape(values: np.ndarray) -> np.ndarray:
    """Standardised values with outliers drawn in: one wild block at an end would pass for the start of a long swing."""
    low, high = np.quantile(values, [0.1, 0.9])
    if high - low > 1e-6 * np.ptp(values):
        values = np.clip(values, low - (high - low) / 2, high + (high - low) / 2)
    return (values - values.mean()) / values.std()


def half_width(values: np.ndarray, risk: float, plausible: float) -> float:
    """The distance from the mean of ``values`` beyond which the long-run mean lies with chance ``risk``.

    Beforehand, every length of memory up to ``plausible`` is as likely as another, and longer ones ever less so.
    """
    from scipy.optimize import brentq
    from scipy.special import softmax, stdtr, stdtrit

    freedom, spread = len(values) - 1, values.std()
    scaled = _shape(values)
    inverse, log_determinant = _candidates(len(values))
    information = inverse.sum(axis=(1, 2))
    centre = inverse.sum(axis=1) @ scaled / information
    misfit = inverse @ scaled @ scaled - information * centre**2
    prior = np.minimum(plausible / _LENGTHS, 1)
    weight = softmax(np.log(prior) - (log_determinant + np.log(information) + freedom * np.log(misfit)) / 2)
    error = np.sqrt(misfit / freedom / information)

    def outside(width: float) -> float:
        return weight @ (stdtr(freedom, (centre - width) / error) + stdtr(freedom, (-centre - width) / error)) - risk

    widest = np.max(np.abs(centre) - error * stdtrit(freedom, risk / 4))
    return float(spread * brentq(outside, 0, widest, rtol=1e-10))
