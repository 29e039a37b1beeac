"""One site's observations beside one or many runs, with the sums that its scores share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.stats.blocks import Blocks, leaving_out
from residlens.table.times import DAY, ticks, usual_step

THRESHOLD_QUANTILE = 0.9
_LOG_OFFSET = 0.01  # of the mean observation
_RECESSION = 0.925  # a day (Nathan and McMahon 1990)
_PEAK_WINDOW = 7 * DAY
_SEASON_WINDOW = 15  # days on either side
_YEAR_DAYS = 365


class UndefinedScoreError(ArithmeticError):
    """These observations cannot give a score, for the reason stated."""


@dataclass(frozen=True, eq=False)
class Sample:
    """``observed`` has a finite value for each of n rows, in order of time, and ``simulated`` is runs x n.

    Every statistic is runs x 1. With ``blocks`` it is runs x (1 + B): for all rows, then without each block.
    A statistic of the observations alone has one row.
    """

    observed: np.ndarray
    simulated: np.ndarray
    times: pd.Index | None = None  # timestamps or step numbers; None for consecutive steps
    threshold: float | None = None  # None: the value that a tenth of the observations exceed
    blocks: Blocks | None = None
    expected: np.ndarray | None = None  # what stands for the observations in their mean, if some are censored

    @cached_property
    def tick(self) -> np.ndarray:
        """Times as numbers."""
        return np.arange(len(self.observed), dtype=float) if self.times is None else ticks(self.times)

    @cached_property
    def _edges(self) -> np.ndarray:
        inner = np.searchsorted(self.tick, np.empty(0) if self.blocks is None else self.blocks.starts[1:])
        return np.array([0, *inner, len(self.observed)])

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of ``values``, which are n or runs x n."""
        values = np.atleast_2d(values)
        if self.blocks is None:
            return values.sum(axis=1, keepdims=True, dtype=float)
        sums, filled = np.zeros((len(values), len(self.blocks))), self._edges[1:] > self._edges[:-1]
        sums[:, filled] = np.add.reduceat(values, self._edges[:-1][filled], axis=1, dtype=float)
        return leaving_out(sums)

    @cached_property
    def rows(self) -> np.ndarray:
        """How many rows there are."""
        return self.total(np.ones(len(self.observed)))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of ``values``, which are n or runs x n."""
        return self.total(values) / self.rows

    def _covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """With divisor n. It is taken about each series' first value, so that a constant gives exactly zero."""
        if first is second:
            first = first - first[..., :1]
            return self.mean(first**2) - self.mean(first) ** 2
        first, second = first - first[..., :1], second - second[..., :1]
        return self.mean(first * second) - self.mean(first) * self.mean(second)

    @cached_property
    def error(self) -> np.ndarray:
        """Simulated minus observed, runs x n."""
        return self.simulated - self.observed

    @cached_property
    def mse(self) -> np.ndarray:
        """The mean squared error."""
        return self.mean(self.error**2)

    @cached_property
    def range(self) -> float:
        """The largest observation less the smallest."""
        if not np.ptp(self.observed):
            raise UndefinedScoreError("the observations are constant")
        return float(np.ptp(self.observed))

    @cached_property
    def variance(self) -> np.ndarray:
        """Of the observations."""
        scaled = self.observed / self.range
        return self._covariance(scaled, scaled) * self.range**2

    @cached_property
    def spread_ratio(self) -> np.ndarray:
        """The simulation's standard deviation over the observations'."""
        return np.sqrt(self._covariance(self.simulated, self.simulated) / self.variance)

    @cached_property
    def correlation(self) -> np.ndarray:
        """Pearson's."""
        return np.clip(self._covariance(self.observed, self.simulated) / (self.variance * self.spread_ratio), -1, 1)

    @cached_property
    def mean_ratio(self) -> np.ndarray:
        """The simulation's mean over the observations'."""
        if self.observed.mean() == 0:
            raise UndefinedScoreError("the observations have a mean of zero")
        return self.total(self.simulated) / self.total(self.observed if self.expected is None else self.expected)

    @cached_property
    def amounts(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and simulated, for the scores of amounts. A negative value counts as zero."""
        if not (self.observed > 0).any() or np.mean(self.observed < 0) > 0.01:
            raise UndefinedScoreError("it needs positive amounts, such as flows")
        return np.maximum(self.observed, 0), np.maximum(self.simulated, 0)

    @cached_property
    def logarithms(self) -> "Sample":
        """The same sample as log(x + e), with e a hundredth of the mean observation."""
        observed, simulated = (np.log(values + _LOG_OFFSET * self.amounts[0].mean()) for values in self.amounts)
        return Sample(observed, simulated, self.times, blocks=self.blocks)

    @cached_property
    def curves(self) -> np.ndarray:
        """What ``hydrograph.duration_curves`` gives, as 5 x 2 x runs x (1 + B)."""
        observed, simulated = self.amounts
        from residlens.stats.hydrograph import duration_curves

        block = np.repeat(np.arange(len(self._edges) - 1), np.diff(self._edges))
        first, found = np.argsort(observed), []
        for run in simulated:
            order = np.stack([first, np.argsort(run)])
            ordered = np.stack([observed[first], run[order[1]]])
            found.append(duration_curves(ordered, np.log(ordered), order, block, len(self.blocks or ())))
        return np.transpose(found, (3, 2, 0, 1))

    @cached_property
    def step(self) -> float:
        """The usual time between rows, in ticks."""
        return usual_step(self.tick, np.zeros(len(self.tick))) or 1.0

    @cached_property
    def follows(self) -> np.ndarray:
        """Whether each row comes one step after the last."""
        follows = np.diff(self.tick, prepend=-np.inf) < 1.5 * self.step
        if follows.mean() < 0.5 or (isinstance(self.times, pd.DatetimeIndex) and self.step > DAY):
            raise UndefinedScoreError("it needs a series with a value every day, or more often")
        return follows

    def baseflow_index(self, flow: np.ndarray) -> np.ndarray:
        """Baseflow over all flow. Step numbers count as days."""
        follows, days = self.follows, self.step / DAY if isinstance(self.times, pd.DatetimeIndex) else 1.0
        from residlens.stats.hydrograph import baseflow

        base = baseflow(np.ascontiguousarray(np.atleast_2d(flow)), follows, _RECESSION**days)
        return self.total(base) / self.total(flow)

    def flashiness(self, flow: np.ndarray) -> np.ndarray:
        """sum |q[t] - q[t-1]| / sum q[t], over the rows that follow another (Baker et al. 2004)."""
        return self.total(np.abs(np.diff(flow, prepend=0)) * self.follows) / self.total(flow * self.follows)

    @cached_property
    def _days(self) -> np.ndarray:
        """Days since the first year began, by the local clock, with 29 February counted as the 28th."""
        if not isinstance(self.times, pd.DatetimeIndex):
            raise UndefinedScoreError("it needs dates")
        clock = self.tick if self.times.tz is None else ticks(self.times.tz_localize(None))
        day = np.floor(clock / DAY).astype(np.int64)
        first, last = day[[0, -1]].astype("M8[D]").astype("M8[Y]").astype(np.int64)
        starts = np.arange(first, last + 2).astype("M8[Y]").astype("M8[D]").astype(np.int64)
        return day - starts[0] - np.searchsorted(starts[:-1][np.diff(starts) > _YEAR_DAYS] + 59, day, side="right")

    @cached_property
    def _peaks(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each calendar year, and the row of its largest observation."""
        starts = np.flatnonzero(np.diff(self._days // _YEAR_DAYS, prepend=-1))
        return starts, starts + np.array([year.argmax() for year in np.split(self.observed, starts[1:])])

    def _over_peaks(self, values: np.ndarray) -> np.ndarray:
        """The mean of a value for each year, which belongs to the block of its observed peak."""
        peaks = self._peaks[1]
        member = (peaks[:, None] >= self._edges[:-1]) & (peaks[:, None] < self._edges[1:])
        means = leaving_out(np.atleast_2d(values) @ member) / leaving_out(member.sum(axis=0))
        return means[:, : self.rows.shape[1]]

    def annual_maximum(self, values: np.ndarray) -> np.ndarray:
        """The mean of each calendar year's largest value."""
        return self._over_peaks(np.maximum.reduceat(values, self._peaks[0], axis=-1))

    @cached_property
    def peak_lag(self) -> np.ndarray:
        """The mean steps from each year's observed peak to the simulation's highest point within a week of it."""
        _ = self.follows  # Sparse samples have no timing.
        peaks, reach = self._peaks[1][:, None], min(int(_PEAK_WINDOW / self.step), len(self.tick))
        outwards = np.arange(1, 2 * reach + 2) // 2 * np.resize([-1, 1], 2 * reach + 1)  # Of equal values, the nearest.
        near = np.clip(peaks + outwards, 0, len(self.tick) - 1)
        near = np.where(np.abs(self.tick[near] - self.tick[peaks]) <= _PEAK_WINDOW, near, peaks)
        # At the turn of a year the observations too may be higher nearby.
        observed, simulated = (
            self.tick[near[np.arange(len(near)), values[..., near].argmax(axis=-1)]]
            for values in (self.observed, self.simulated)
        )
        return self._over_peaks((simulated - observed) / self.step)

    @cached_property
    def exceedances(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How many rows are above the threshold: observed, simulated, and both."""
        threshold = np.quantile(self.observed, THRESHOLD_QUANTILE) if self.threshold is None else self.threshold
        observed, simulated = self.observed > threshold, self.simulated > threshold
        return self.total(observed), self.total(simulated), self.total(observed & simulated)

    @cached_property
    def climatology(self) -> np.ndarray:
        """For each row, the mean of other years' observations within 15 days of its date; NaN if there are none."""
        day = self._days + _YEAR_DAYS  # A spare year at each end holds the windows that run over.
        years, width, found = int(day.max()) // _YEAR_DAYS + 2, 2 * _SEASON_WINDOW + 1, []
        for weights in (self.observed - self.observed[0], None):
            running = np.bincount(day + _SEASON_WINDOW + 1, weights, years * _YEAR_DAYS + width).cumsum()
            near = (running[width:] - running[:-width]).reshape(years, _YEAR_DAYS)
            found.append((near.sum(axis=0) - near).ravel()[day])
        if np.mean(found[1] > 0) < 0.9:
            raise UndefinedScoreError("it needs the same seasons in two years or more")
        return self.observed[0] + found[0] / np.where(found[1] > 0, found[1], np.nan)
