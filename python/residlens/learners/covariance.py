"""Stationary kernels, as functions of the squared distance in length scales (Rasmussen and Williams 2006, ch. 4)."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

Pair = tuple[np.ndarray, np.ndarray]


def _squared_exponential(squared: np.ndarray, shape: float) -> Pair:
    value = np.exp(-squared / 2)
    return value, -value / 2


def _exponential(squared: np.ndarray, shape: float) -> Pair:
    distance = np.sqrt(squared)
    value = np.exp(-distance)
    return value, -value / np.where(distance > 0, 2 * distance, np.inf)


def _matern32(squared: np.ndarray, shape: float) -> Pair:
    reach = np.sqrt(3 * squared)
    decay = np.exp(-reach)
    return (1 + reach) * decay, -1.5 * decay


def _matern52(squared: np.ndarray, shape: float) -> Pair:
    reach = np.sqrt(5 * squared)
    decay = np.exp(-reach)
    return (1 + reach + reach**2 / 3) * decay, -5 / 6 * (1 + reach) * decay


def _rational_quadratic(squared: np.ndarray, shape: float) -> Pair:
    base = 1 + squared / (2 * shape)
    value = base**-shape
    return value, -value / (2 * base)


# Each gives the correlation, and its derivative by the squared distance. Only the last uses ``shape``.
KERNELS: dict[str, Callable[[np.ndarray, float], Pair]] = {
    "squared_exponential": _squared_exponential,
    "exponential": _exponential,
    "matern32": _matern32,
    "matern52": _matern52,
    "rational_quadratic": _rational_quadratic,
}


def correlation(kernel: str, a: np.ndarray, b: np.ndarray, lengths: np.ndarray | float, shape: float = 1) -> np.ndarray:
    """Rows of ``a`` x rows of ``b``."""
    return KERNELS[kernel](cdist(a / lengths, b / lengths, "sqeuclidean"), shape)[0]
