"""How much a series remembers, and how many independent values it is worth."""

import numpy as np


def mean_by_time(values: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """Average rows over sites. ``moment`` is each row's rank among the distinct times."""
    return np.bincount(moment, values) / np.bincount(moment)


def autocorrelation(series: np.ndarray) -> np.ndarray:
    """The sample autocorrelation at every lag from 0. A constant has none."""
    if np.ptp(series) == 0:  # Its mean is inexact, and the rounding would look like memory.
        return np.eye(1, len(series))[0]
    centred = (series - series.mean()) / np.ptp(series)
    padded = 1 << (2 * len(series) - 1).bit_length()  # a length with a large prime factor would be slow
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, padded)) ** 2)[: len(series)]
    return covariance / covariance[0]


def correlation_time(series: np.ndarray) -> float:
    """How many consecutive values are worth one independent value (Geyer's 1992 initial positive sequence)."""
    if len(series) < 4:
        return 1.0
    pairs = autocorrelation(series)[: len(series) // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(2 * float(pairs[np.cumprod(pairs > 0, dtype=bool)].sum()) - 1, 1.0)
