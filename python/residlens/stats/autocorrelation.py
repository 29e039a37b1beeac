"""How much a series remembers, and how many independent values it is worth."""

import numpy as np

from residlens.stats.blocks import harmonics

_MOST_VALUES = 1024


def mean_by_time(values: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """Average rows over sites. ``moment`` is each row's rank among the distinct times."""
    return np.bincount(moment, values) / np.bincount(moment)


def autocorrelation(series: np.ndarray) -> np.ndarray:
    """r[k] = sum (x[t] - m)(x[t+k] - m) / sum (x[t] - m)^2, at every lag k from 0. A constant has none."""
    if np.ptp(series) == 0:  # Its mean is inexact, and the rounding would look like memory.
        return np.eye(1, len(series))[0]
    centred = (series - series.mean()) / np.ptp(series)
    padded = 1 << (2 * len(series) - 1).bit_length()  # a length with a large prime factor would be slow
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, padded)) ** 2)[: len(series)]
    return covariance / covariance[0]


def correlation_time(series: np.ndarray) -> float:
    """The integrated autocorrelation time, 1 + 2 sum r[k]: how many consecutive values are worth one independent.

    The sum ends at the first pair r[2j] + r[2j+1] that is not positive (Geyer 1992). It is never below 1.
    """
    return _integrated(autocorrelation(series)) if len(series) >= 4 else 1.0


def effective_size(series: np.ndarray) -> float:
    """The effective sample size for the series' mean: n over its integrated autocorrelation time."""
    return len(series) / correlation_time(series)


def persistence(series: np.ndarray, times: np.ndarray, cycle: float = 0.0) -> float:
    """The correlation time of a series at the sorted ticks ``times``, as a share of its length.

    A steady cycle of length ``cycle`` is taken out first. One whose size drifts shows only in the squared
    autocorrelations, as 4 sum r[k]^2 - 2, and the longer of the two times is used.
    """
    if len(series) < 4:
        return 1.0
    if (size := -(-len(series) // _MOST_VALUES)) > 1:  # Only memory that is long beside the record matters.
        series, times = (x[: len(x) // size * size].reshape(-1, size).mean(axis=1) for x in (series, times))
    if cycle and np.ptp(series):
        known = np.column_stack([np.ones(len(times)), harmonics(times, cycle, 3)])
        series = series - known @ np.linalg.lstsq(known.T @ known, known.T @ series, rcond=1e-10)[0]
    lags = autocorrelation(series)
    return max(_integrated(lags), 4 * float(np.sum(lags[: len(lags) // 2] ** 2)) - 2) / len(series)


def _integrated(lags: np.ndarray) -> float:
    pairs = lags[: len(lags) // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(2 * float(pairs[np.cumprod(pairs > 0, dtype=bool)].sum()) - 1, 1.0)
