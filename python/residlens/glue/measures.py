"""Score blocks of runs against the observations. Every source of runs is scored here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from residlens.errors import ResidlensError, one_of
from residlens.glue.record import CALIBRATION, VALIDATION, GlueRecord
from residlens.kernels import kernel

DIRECTIONS = ("higher", "lower", "log")
NOT_FINITE = "a missing or infinite value at an observed time"
BUILT_IN = {"nse": "higher", "nse_var": "higher", "nae": "higher", "kge": "higher", "rmse": "lower", "loa": "higher"}

Measures = Mapping[str, tuple[Callable[[np.ndarray, np.ndarray], float], str]]


@dataclass(frozen=True, eq=False)
class _Period:
    at: np.ndarray  # the rows of a block that have an observation
    observed: np.ndarray
    anomaly: np.ndarray
    limits: np.ndarray  # observations x 2
    mean: float
    variance: float  # NaN where the observations are constant, as is their mean absolute anomaly
    spread: float


class Scorer:
    """Scores blocks of rows x runs, whose rows are the table's positions ``order``."""

    def __init__(self, record: GlueRecord, order: np.ndarray, measures: Measures | None = None) -> None:
        self.built_in = [name for name in BUILT_IN if name != "loa" or "lower_limit" in record.rows]
        own = _checked(measures or {})
        self.functions = {name: function for name, (function, _) in own.items()}
        self.directions = {name: BUILT_IN[name] for name in self.built_in} | {name: own[name][1] for name in own}
        place = np.zeros(len(record.rows), dtype=np.int64)
        place[order] = np.arange(len(order))
        scored = [record.scored(period) for period in (CALIBRATION, VALIDATION)]
        self.periods = [_period(record, rows, place[rows]) for rows in scored if len(rows)]

    def __call__(self, block: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        """Scores as runs x periods x measures, and why each failed run failed. A failed run has no score at all."""
        scores = np.full((block.shape[1], len(self.periods), len(self.directions)), np.nan)
        for place, period in enumerate(self.periods):
            found = _built_in(block, period)
            scores[:, place, : len(self.built_in)] = np.array([found[name] for name in self.built_in]).T
        broken = ~np.isfinite(scores[:, :, self.built_in.index("rmse")]).all(axis=1)
        failures = dict.fromkeys(np.flatnonzero(broken).tolist(), NOT_FINITE)
        for column, (name, function) in enumerate(self.functions.items(), len(self.built_in)):
            for run, (place, period) in product(np.flatnonzero(~broken).tolist(), enumerate(self.periods)):
                try:
                    scores[run, place, column] = float(function(period.observed.copy(), block[period.at, run]))
                except Exception as error:
                    if place == 0:  # The validation period's observations must not decide which runs count.
                        failures[run] = f"the measure {name!r} raised {type(error).__name__}: {error}"
        scores[list(failures)] = scores[np.isinf(scores)] = np.nan
        return scores, failures


def _checked(measures: Any) -> dict[str, tuple[Any, str]]:
    if not isinstance(measures, Mapping):
        raise ResidlensError("measures must be like {'peak_error': (function, 'lower')}.")
    for name, given in measures.items():
        if name.lower() in BUILT_IN:
            raise ResidlensError(f"The measure {name!r} is built in. Give yours another name.")
        if not (isinstance(given, tuple | list) and len(given) == 2 and callable(given[0])):
            raise ResidlensError(
                f"Give the measure {name!r} as (function, 'higher') or (function, 'lower'), to say which is better."
            )
    return {
        name: (given[0], one_of(f"The direction of {name!r}", given[1], DIRECTIONS)) for name, given in measures.items()
    }


def _period(record: GlueRecord, rows: np.ndarray, at: np.ndarray) -> _Period:
    observed = record.rows["observed"].to_numpy()[rows]
    limits = np.ascontiguousarray(record.rows.reindex(columns=["lower_limit", "upper_limit"]).to_numpy(float)[rows])
    anomaly = observed - observed.mean()
    variance, spread = (np.mean(anomaly**2), np.abs(anomaly).mean()) if np.ptp(observed) else (np.nan, np.nan)
    return _Period(at, observed, anomaly, limits, observed.mean(), variance, spread)


def _built_in(block: np.ndarray, period: _Period) -> dict[str, np.ndarray]:
    sums = np.zeros((6, block.shape[1]))
    _add_up(block, period.at, period.observed, period.anomaly, period.limits, sums)
    squared, absolute, inside, shift, shift_squared, covariance = sums / len(period.at)
    with np.errstate(all="ignore"):
        variance = shift_squared - shift**2
        correlation = covariance / np.sqrt(variance * period.variance)
        mean_ratio = (block[period.at[0]] + shift) / (period.mean or np.nan)
        distance = (correlation - 1) ** 2 + (np.sqrt(variance / period.variance) - 1) ** 2 + (mean_ratio - 1) ** 2
        return {
            "nse": 1 - squared / period.variance,
            "nse_var": (2 * covariance - variance) / period.variance,  # 1 - var(error) / var(observed)
            "nae": 1 - absolute / period.spread,
            "kge": 1 - np.sqrt(distance),
            "rmse": np.sqrt(squared),
            "loa": inside,
        }


@kernel()
def _add_up(
    block: np.ndarray, at: np.ndarray, observed: np.ndarray, anomaly: np.ndarray, limits: np.ndarray, sums: np.ndarray
) -> None:
    """The sums behind every measure, with runs innermost. Moments are about a run's first value, to keep digits."""
    squared, absolute, inside, shifts, shifts_squared, products = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    first = block[at[0]]
    for row in range(len(at)):
        values, seen, apart, low, high = block[at[row]], observed[row], anomaly[row], limits[row, 0], limits[row, 1]
        for run in range(len(values)):
            error = values[run] - seen
            squared[run] += error * error
            absolute[run] += abs(error)
        for run in range(len(values)):
            shift = values[run] - first[run]
            shifts[run] += shift
            shifts_squared[run] += shift * shift
            products[run] += shift * apart
        if low <= high:
            for run in range(len(values)):
                inside[run] += (values[run] >= low) & (values[run] <= high)
