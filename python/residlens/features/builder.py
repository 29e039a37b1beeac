"""The one feature builder. A model keeps its list of features, so what is built by default may change.

========== ==============================================================================================
transform  value
========== ==============================================================================================
lag        the value ``length`` steps before
mean       of the window of ``length`` steps that ends at the row; also ``sum``, ``min`` and ``max``
ewma       the exponentially weighted mean, with a half-life of ``length`` steps
latest     the row's value or, in a gap, the ``ewma`` with a half-life of one step
rise       ``latest`` minus ``ewma``
attribute  ``latest``, for a value that is fixed at each site, and so never grows old
category   1 where the driver's code is ``length``
========== ==============================================================================================
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from residlens.features.ewma import Ewma, merged
from residlens.features.history import History, rolling

WINDOWS = ("sum", "mean", "min", "max")
_CLOCK_CHANGE = 0.05  # of a step: a day of 23 hours is still a day


class Feature(NamedTuple):
    """One column that a learner sees. Lengths are in time steps."""

    driver: str
    transform: str
    length: float = 0
    lead: int = 0  # It is taken from the latest row that is at least this old.


class Supported(NamedTuple):
    """A feature's values, with what lies behind each."""

    values: np.ndarray
    age: np.ndarray  # the mean age of those values in steps, or how many of them a window lacks; NaN if there are none
    weight: np.ndarray | float = 1.0  # the sum of an average's weights


class Builder:
    """Features of ``drivers``, whose rows are sorted by ``site``, then ``tick``. No row is touched by a later one.

    Series may branch from those of another builder, as forecasts do from the past. ``trunk`` is that builder, and for
    each row the last of its rows before the branch, or -1. Exponentially weighted means then carry on from there.
    """

    def __init__(
        self,
        drivers: Mapping[str, np.ndarray],
        tick: np.ndarray,
        site: np.ndarray,
        step: float,
        trunk: tuple["Builder", np.ndarray] | None = None,
    ) -> None:
        self._drivers, self._history, self._trunk = drivers, History(tick, site, step), trunk
        self._reach: dict[tuple[str, float], np.ndarray] = {}
        self._totals: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._averages: dict[tuple[str, float], Ewma] = {}

    def column(self, feature: Feature, rows: np.ndarray) -> np.ndarray:
        """A feature's value on each of ``rows``; NaN where no value lies behind it."""
        if feature.lead or feature.transform not in ("lag", "mean"):
            return self.supported(feature, rows).values
        if feature.transform == "lag":
            reach = self._rows_reached("lag", feature.length)[rows]
            return np.where(reach >= 0, self._drivers[feature.driver][reach], np.nan)
        # Running totals serve rows in any order, and windows of every length.
        (total, present), reach = (
            self._running_totals(feature.driver),
            self._rows_reached("window", feature.length)[rows],
        )
        count = present[rows + 1] - present[reach]
        return (total[rows + 1] - total[reach]) / np.where(count > 0, count, np.nan)

    def supported(self, feature: Feature, rows: np.ndarray) -> Supported:
        """The same with ages. Time and memory grow with the span of ``rows``, if spans are asked for in order."""
        if feature.lead:
            known, history = self.known_rows(feature.lead, rows), self._history
            taken = np.where(known >= 0, known, rows)
            values, age, weight = self.supported(feature._replace(lead=0), taken)
            overdue = (history.tick[rows] - history.tick[taken]) / history.step - feature.lead
            return Supported(np.where(known >= 0, values, np.nan), np.where(known >= 0, age + overdue, np.nan), weight)
        name, transform, length, _ = feature
        if transform in WINDOWS:
            return self._window(feature, rows)
        if transform == "ewma":
            return Supported(*self._average(name, length, rows))
        values = self.column(feature, rows) if transform == "lag" else self._drivers[name][rows]
        gaps = np.isnan(values)
        age = np.where(gaps, np.nan, 0.0)
        if transform in ("lag", "category"):
            return Supported(values if transform == "lag" else (values == length).astype(float), age)
        if gaps.any():
            values[gaps], age[gaps], _ = self._average(name, 1, rows[gaps])
        if transform == "rise":  # It is no better known than either of its parts.
            mean, mean_age, weight = self._average(name, length, rows)
            return Supported(values - mean, np.where(gaps, np.nan, mean_age), weight)
        return Supported(values, {"latest": age, "attribute": 0 * age}[transform])

    def known_rows(self, lead: int, rows: np.ndarray) -> np.ndarray:
        """The latest row of the same site that is at least ``lead`` steps older than each of ``rows``, or -1."""
        if not lead:
            return rows
        known, site = self._rows_reached("lead", lead)[rows] - 1, self._history.site
        return np.where((known >= 0) & (site[known] == site[rows]), known, -1)

    def _window(self, feature: Feature, rows: np.ndarray) -> Supported:
        starts = self._rows_reached("window", feature.length)
        span = slice(starts[rows].min(), rows.max() + 1)
        values, within = self._drivers[feature.driver][span], np.maximum(starts[span] - span.start, 0)
        found, count = (rolling(values, within, name)[rows - span.start] for name in (feature.transform, "count"))
        return Supported(found, np.abs(feature.length - count))

    def _average(self, driver: str, half_life: float, rows: np.ndarray) -> np.ndarray:
        if (driver, half_life) not in self._averages:
            self._averages[driver, half_life] = Ewma(self._drivers[driver], self._elapsed, half_life)
        found = self._averages[driver, half_life].at(rows)
        if self._trunk is None:
            return found
        trunk, fork = self._trunk[0], self._trunk[1][rows]
        since = np.where(fork >= 0, self._history.tick[rows] - trunk._history.tick[fork], np.inf) / self._history.step
        return merged(trunk._average(driver, half_life, np.maximum(fork, 0)), found, since, half_life)

    @cached_property
    def _elapsed(self) -> np.ndarray:
        history = self._history
        return np.where(np.diff(history.site, prepend=-1), np.inf, np.diff(history.tick, prepend=0) / history.step)

    def _rows_reached(self, kind: str, steps: float) -> np.ndarray:
        if (kind, steps) not in self._reach:
            history, slack = self._history, 0.5 if kind == "window" else _CLOCK_CHANGE
            rows = history.lagged_rows(int(steps)) if kind == "lag" else history.first_after(steps - slack)
            self._reach[kind, steps] = rows.astype(np.int32)
        return self._reach[kind, steps]

    def _running_totals(self, driver: str) -> tuple[np.ndarray, np.ndarray]:
        if driver not in self._totals:
            padded = np.append(np.nan, self._drivers[driver])
            self._totals[driver] = np.nancumsum(padded), np.cumsum(np.isfinite(padded), dtype=np.int32)
        return self._totals[driver]
