"""Weighted quantiles, as the inverse of the weighted distribution function.

No time step is sorted. Its values are dropped into evenly spaced buckets, the buckets' weights show which one holds
each quantile, and a quickselect finds it among that bucket's few members. Where rounding could decide the answer,
because a level falls on a step of the distribution, numpy is asked, so that the two always agree.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from residlens.dispatch import LOCAL
from residlens.errors import ResidlensError
from residlens.kernels import kernel

_TILE_CELLS = 2**18
_MOST_BUCKETS = 4096


def weighted_quantiles(values: ArrayLike, weights: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """Quantiles across runs: ``values`` of runs x times give levels x times, and one value a run gives levels.

    Q(p) is the least x with sum(w[values <= x]) >= p sum(w): type 1 of Hyndman and Fan (1996), with weights.
    A run with no weight is ignored. A time at which a weighted run is missing gives NaN.

    >>> weighted_quantiles([10, 20, 30], [1, 1, 8], [0.05, 0.2, 0.5])
    array([10., 20., 30.])
    """
    values, asked = as_numbers("values", values, copy=None), checked_levels(levels)
    weights = _checked_weights(weights, values)
    kept = slice(None) if weights.all() else np.flatnonzero(weights)
    table, weights = values.reshape(len(values), -1), weights[kept]
    width = max(_TILE_CELLS // len(weights), 1 if table.flags.f_contiguous else 8)
    tiles = (slice(first, first + width) for first in range(0, table.shape[1], width))
    shared = table, kept, weights, asked, *_targets(weights, asked)
    found = np.hstack([np.empty((len(asked), 0)), *LOCAL.map(_tile, shared, tiles, threads=table.shape[1] > width)])
    return found.reshape(np.shape(levels) + values.shape[1:])


def as_numbers(what: str, values: Any, copy: bool | None = True) -> np.ndarray:
    """``values`` as an array of float64. Masked values, as NetCDF readers give them, are missing."""
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise ResidlensError(f"{what} must be real numbers, not complex ones.")
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(float), np.nan)
        return np.array(values, dtype=float, copy=copy)
    except (TypeError, ValueError) as error:
        raise ResidlensError(f"{what} must be numbers: {error}.") from None


def checked_levels(levels: ArrayLike) -> np.ndarray:
    """Quantile levels as a flat array."""
    asked = as_numbers("levels", levels).ravel()
    if not len(asked) or not ((asked >= 0) & (asked <= 1)).all():
        raise ResidlensError(f"levels must lie from 0 to 1, such as [0.05, 0.5, 0.95], not {levels!r}.")
    return asked


def _checked_weights(given: ArrayLike, values: np.ndarray) -> np.ndarray:
    weights = as_numbers("weights", given)
    if weights.ndim != 1 or values.shape[:1] != weights.shape:
        raise ResidlensError(
            f"values has shape {values.shape} and weights {weights.shape}. Give one row and one weight for each run."
        )
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ResidlensError(f"weights must be finite and not negative, but weights[{bad[0]}] is {weights[bad[0]]}.")
    if not weights.any():
        raise ResidlensError("No run has any weight, so there are no quantiles. Relax the behavioural threshold.")
    # Scaling by a power of two changes no digit, and keeps the sum from overflowing.
    return np.ldexp(weights, -np.frexp(weights.max())[1])


def _targets(weights: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights to add up, and the share of their sum that marks each quantile."""
    if np.ptp(weights) > 0:
        return weights, levels
    # Equal weights put round levels on a step at every time. The rank is the same each time, so settle it once.
    ranks = np.quantile(np.arange(len(weights)), levels, weights=weights, method="inverted_cdf")
    return np.ones(len(weights)), (ranks + 0.5) / len(weights)


def _tile(shared: tuple[Any, ...], times: slice) -> np.ndarray:
    table, kept, weights, levels, summed, shares = shared
    # Two copies, each within the cache, are quicker than one that strides through the whole table.
    tile = np.ascontiguousarray(table[kept, times].copy(order="K").T)
    found = np.full((len(levels), len(tile)), np.nan)
    _find(tile, summed, shares, found)
    unsure = np.flatnonzero(np.isnan(found).any(axis=0))
    if len(unsure := unsure[~np.isnan(tile[unsure]).any(axis=1)]):
        exact = np.quantile(tile[unsure], levels, axis=1, weights=weights, method="inverted_cdf")
        found[:, unsure] = np.where(np.isnan(found[:, unsure]), exact, found[:, unsure])
    return found


@kernel()
def _select(values: np.ndarray, weights: np.ndarray, members: np.ndarray, target: float, slack: float) -> float:
    """The least of the members' values at which their weight reaches ``target``; NaN if that is within ``slack``."""
    size, draw = len(members), 1
    while size:
        draw = draw * 48271 % 2147483647
        pivot = values[members[draw % size]]
        below = equal = 0.0
        for place in range(size):
            run = members[place]
            below += weights[run] * (values[run] < pivot)
            equal += weights[run] * (values[run] == pivot)
        if below < target <= below + equal:
            return pivot if below + slack < target < below + equal - slack else np.nan
        lower, left = target <= below, 0
        for place in range(size):
            run = members[left] = members[place]
            left += values[run] < pivot if lower else values[run] > pivot
        size, target = left, target if lower else target - below - equal
    return np.nan


@kernel()
def _find(tile: np.ndarray, weights: np.ndarray, shares: np.ndarray, found: np.ndarray) -> None:
    """Fill ``found`` (levels x times) from ``tile`` (times x runs), leaving alone what is not certain."""
    runs, total = len(weights), 0.0
    for run in range(runs):
        total += weights[run]
    buckets, slack = min(runs // 4 + 1, _MOST_BUCKETS), 4.5e-16 * (runs + 8) * total
    mass, last = np.empty(buckets + 1), np.empty(buckets + 1, np.int64)
    previous, members = np.empty(runs, np.int64), np.empty(runs, np.int64)
    for time in range(len(tile)):
        values = tile[time]
        low, high, check = values[0], values[0], 0.0
        for run in range(runs):
            low, high, check = min(low, values[run]), max(high, values[run]), check + values[run]
        scale = buckets / (high - low) if high > low else 0.0
        if not np.isfinite(check + scale + (high - low)):
            continue
        mass[:], last[:] = 0.0, -1
        for run in range(runs):
            slot = np.uint64(np.int64((values[run] - low) * scale))
            mass[slot] += weights[run]
            previous[run], last[slot] = last[slot], run
        for level in range(len(shares)):
            if shares[level] == 0 or shares[level] == 1:
                found[level, time] = high if shares[level] else low
                continue
            target, bucket, size = shares[level] * total, 0, 0
            while bucket < buckets and mass[bucket] < target:
                target, bucket = target - mass[bucket], bucket + 1
            member = last[bucket]
            while member >= 0:
                members[size], member, size = member, previous[member], size + 1
            found[level, time] = _select(values, weights, members[:size], target, slack)
