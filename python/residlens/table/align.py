"""Values of one series at the times of another, by a named rule.

Rows are found by binary search on (site, time) pairs. They are held as complex numbers, which numpy orders by the real
part and then the imaginary, so that all sites are searched at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.table.times import DAY, duration_text, ticks, usual_step

RULES = ("sample", "hold", "interpolate", "mean", "sum", "min", "max")
WINDOWS = {"before": 1.0, "centred": 0.5, "after": 0.0}  # the share of the period that lies before its time

_LEAST_COVER = 0.8  # of a period's values, for a mean, minimum or maximum; a sum needs them all
_REDUCERS = {"mean": np.add, "sum": np.add, "min": np.fmin, "max": np.fmax}
_SLACK = 1e-4  # of a step, for times that were rounded


@dataclass(frozen=True, eq=False)
class Axis:
    """A table's rows, sorted by site and time."""

    times: pd.Index
    site: np.ndarray
    every: float | None = None  # the step, where it is known

    @property
    def dated(self) -> bool:
        """Whether the times are timestamps."""
        return isinstance(self.times, pd.DatetimeIndex)

    @cached_property
    def tick(self) -> np.ndarray:
        """Times as numbers."""
        return ticks(self.times)

    @cached_property
    def step(self) -> float:
        """The usual interval. A lone date stands for its day."""
        if self.every:
            return self.every
        if not np.any(np.diff(self.site) == 0) and self.dated:
            return DAY if self.times.is_normalized else 1.0
        return usual_step(self.tick, self.site)

    @cached_property
    def calendar(self) -> str | None:
        """'D' or 'M', if each row stands for a whole day or month rather than for an instant."""
        if not self.dated or self.step < 0.95 * DAY:
            return None
        clock = self.times.tz_localize(None)
        if not (clock.is_normalized or (clock - pd.Timedelta(hours=12)).is_normalized):
            return None
        one_day = clock.day.nunique() == 1 or clock.is_month_end.all()
        return "M" if one_day and 28 * DAY <= self.step <= 31.1 * DAY else "D"

    @property
    def skips_days(self) -> bool:
        """Whether the rows are dates that lie several days apart, as weekly ones do."""
        return self.calendar == "D" and self.step > 1.25 * DAY

    def periods(self, calendar: str) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end, in ticks, of the day or month in which each time lies on its own clock."""
        periods = self.times.tz_localize(None).to_period(calendar)
        summer = np.ones(len(periods), dtype=bool)
        start, end = ((periods + n).to_timestamp().tz_localize(self.times.tz, summer, "shift_forward") for n in (0, 1))
        return ticks(start), ticks(end)


@dataclass(frozen=True, eq=False)
class Alignment:
    """How the rows of ``source`` serve those of ``target``."""

    target: Axis
    source: Axis
    sites: np.ndarray  # for each target row, the source's code for its site; -1 matches nothing
    window: str | None = None
    period: float | None = None

    @cached_property
    def span(self) -> float:
        """The time for which one target row stands. Sparse samples stand for a day at most."""
        if self.period or self.target.calendar == "M":
            return self.period or self.target.step
        return min(self.target.step, DAY) if self.target.dated else self.target.step

    @property
    def finer(self) -> bool:
        """Whether several source rows fall in one target row's period."""
        return self.source.step < 0.8 * self.span

    @property
    def coarser(self) -> bool:
        """Whether one source row covers several target rows."""
        return self.source.step > 1.25 * self.target.step

    @property
    def _by_calendar(self) -> bool:
        return bool(self.target.calendar) and not self.period and not self.window

    def describe(self, rule: str) -> str:
        """A rule in words."""
        length = duration_text(self.span, self.target.dated)
        if rule in _REDUCERS and self._shares(rule):
            return "shared out over the rows that each total covers"
        if rule in _REDUCERS:
            side = {"before": "up to", "centred": "centred on", "after": "from"}[self.window or "before"]
            whole = "each calendar " + ("month" if self.target.calendar == "M" else "day")
            return f"the {rule} over " + (whole if self._by_calendar else f"the {length} {side} each time")
        if rule == "interpolate":
            return "interpolated between neighbouring times"
        if self.source.calendar and not (rule == "hold" and self.source.skips_days):
            return "the value for the same " + ("month" if self.source.calendar == "M" else "day")
        return "the latest value, held for one step" if rule == "hold" else "sampled at the same or the nearest time"

    def rows(self, rule: str) -> np.ndarray:
        """For 'sample' and 'hold': each target row's source row, or -1."""
        tick, step = self.source.tick, self.source.step
        if self.source.calendar:
            start, end = self.source.periods(self.source.calendar)
            # A day is placed by its noon, so that days meet their namesakes across zones.
            when = np.mean(self.target.periods("D"), axis=0) if self.target.calendar else self.target.tick
            row = self._search(when, "right", start) - 1
            end = start + step if rule == "hold" and self.source.skips_days else end
            return self._where(row, when < end[row])
        if self.target.calendar == "D" and self.target.times.tz is None and not self.finer:
            row = self._search((day := self.target.periods("D"))[1], "left") - 1
            return self._where(row, tick[row] >= day[0])
        before = self._search(self.target.tick + _SLACK * min(step, self.span), "right") - 1
        if rule == "hold":
            return self._where(before, self.target.tick - tick[before] < step * (1 - _SLACK))
        reach = min(step, self.span) / 2 * (1 + _SLACK)
        pair = np.array([before, np.minimum(before + 1, len(tick) - 1)])
        away = np.where(self._where(pair, True) >= 0, np.abs(tick[pair] - self.target.tick), np.inf)
        nearest = np.take_along_axis(pair, away.argmin(axis=0)[None], axis=0)[0]
        return self._where(nearest, away.min(axis=0) <= (reach if not self.coarser else reach * (1 - 2 * _SLACK)))

    def values(self, values: np.ndarray, rule: str) -> np.ndarray:
        """A numeric source column on the target's rows, with NaN where the rule has too little to go on."""
        if rule == "interpolate":
            return self._interpolated(values)
        if rule not in _REDUCERS:
            return np.append(values, np.nan)[self.rows(rule)]
        return self._shared(values) if self._shares(rule) else self._reduced(values, rule)

    def _shares(self, rule: str) -> bool:
        return rule == "sum" and self.coarser and not self.period

    def _search(self, tick: np.ndarray, side: str, among: np.ndarray | None = None) -> np.ndarray:
        keys = self.source.site + 1j * (self.source.tick if among is None else among)
        return np.searchsorted(keys, self.sites + 1j * tick, side)  # type: ignore[call-overload]

    def _where(self, row: np.ndarray, good: np.ndarray | bool) -> np.ndarray:
        return np.where((row >= 0) & (self.source.site[row] == self.sites) & good, row, -1)

    def _reduced(self, values: np.ndarray, rule: str) -> np.ndarray:
        if self._by_calendar:
            start, end = self.target.periods(str(self.target.calendar))
        else:
            start = self.target.tick - WINDOWS[self.window or "before"] * self.span
            end = start + self.span
        closed_at_end = not self._by_calendar and (self.window or "before") == "before"
        nudge = _SLACK * min(self.source.step, self.span) * (1 if closed_at_end else -1)
        low, high = self._search(start + nudge, "left"), self._search(end + nudge, "left")
        known = ~np.isnan(values)
        running = np.concatenate([[0], np.cumsum(known)])
        count = running[high] - running[low]
        padded = np.append(np.where(known, values, 0) if _REDUCERS[rule] is np.add else values, 0)
        reduced = _REDUCERS[rule].reduceat(padded, np.column_stack([low, high]).ravel())[::2]
        expected = np.maximum(np.floor((end - start) / self.source.step + _SLACK), high - low)
        enough = (count > 0) & (count >= expected * (1 if rule == "sum" else _LEAST_COVER))
        return np.where(enough, reduced / (np.maximum(count, 1) if rule == "mean" else 1), np.nan)

    def _shared(self, totals: np.ndarray) -> np.ndarray:
        """Each total spread evenly over its period, so that the amount is kept."""
        if self.source.calendar and not self.source.skips_days:
            row, length = self.rows("hold"), np.subtract(*self.source.periods(self.source.calendar)[::-1])
        else:
            row = np.minimum(self._search(self.target.tick, "left"), len(totals) - 1)
            ahead = self.source.tick[row] - self.target.tick
            row, length = self._where(row, (ahead >= 0) & (ahead < self.source.step)), self.source.step
            row = self.rows("hold") if self.window == "after" else row
        return np.append(totals * self.span / length, np.nan)[row]

    def _interpolated(self, values: np.ndarray) -> np.ndarray:
        tick = self.source.tick
        before = self._where(self._search(self.target.tick, "right") - 1, True)
        after = self._where(np.minimum(self._search(self.target.tick, "left"), len(tick) - 1), True)
        gap = tick[after] - tick[before]
        share = (self.target.tick - tick[before]) / np.where(gap > 0, gap, 1)
        inside = (before >= 0) & (after >= 0) & (tick[after] >= self.target.tick) & (gap <= 1.5 * self.source.step)
        return np.where(inside, values[before] + share * (values[after] - values[before]), np.nan)
