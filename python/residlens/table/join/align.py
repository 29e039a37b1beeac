"""Values of one series at the times of another, by a named rule.

Rows are found by binary search on (site, time) pairs. They are held as complex numbers, which numpy orders by the real
part and then the imaginary, so that all sites are searched at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.table.files.options import STAMPS
from residlens.table.times import DAY, YEAR, duration_text, ticks, usual_step

RULES = ("sample", "hold", "interpolate", "mean", "sum", "min", "max")
WINDOWS = {"before": "end", "centred": "middle", "after": "start"}  # where the time then lies in its period

_LEAST_COVER = 0.8  # of a period, for a mean, minimum or maximum; a sum needs it all
_REDUCERS = {"mean": np.add, "sum": np.add, "min": np.fmin, "max": np.fmax}
_SLACK = 1e-4  # of a step, for times that were rounded
_MONTH = YEAR / 12
_STEPS_IN_A_RUN = 4  # Fewer equal intervals in a row are gaps in the record, and not a new step.

Edges = tuple[np.ndarray, np.ndarray]  # each row's start and end, in ticks


@dataclass(frozen=True, eq=False)
class Axis:
    """A table's rows, sorted by site and time, and what each stands for."""

    times: pd.Index
    site: np.ndarray
    every: float | None = None  # the step, where it is known
    kind: str | None = None  # "instant" or "period", where that is known
    stamp: str | None = None  # where in its period a time lies, if that is known
    length: float | None = None  # of a period, where it may not be the step

    @property
    def dated(self) -> bool:
        """Whether the times are timestamps."""
        return isinstance(self.times, pd.DatetimeIndex)

    @cached_property
    def tick(self) -> np.ndarray:
        """Times as numbers."""
        return ticks(self.times)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The intervals between a site's rows."""
        return np.diff(self.tick)[np.diff(self.site) == 0]

    @cached_property
    def step(self) -> float:
        """The usual interval, or a period's declared length. A lone date stands for its day."""
        if self.length or self.every:
            return float(self.length or self.every or 0)
        if not len(self.gaps) and self.dated:
            return DAY if self.times.is_normalized else 1.0
        return usual_step(self.tick, self.site)

    @cached_property
    def regularity(self) -> float:
        """The share of intervals that are the usual one."""
        return (
            float(np.isclose(self.gaps, self.step, rtol=0.11 if self.months else 0.02).mean()) if len(self.gaps) else 0
        )

    @cached_property
    def clock(self) -> pd.DatetimeIndex:
        """The times on the clock whose days they count. UTC's midnights keep their dates in any zone."""
        local = self.times.tz is None or self.step < 0.95 * DAY or not self.times.tz_convert("UTC").is_normalized
        return self.times if local else self.times.tz_convert("UTC")

    @cached_property
    def wall(self) -> pd.DatetimeIndex:
        """What that clock showed."""
        return self.clock.tz_localize(None)

    @cached_property
    def months(self) -> int:
        """The months in a step, if the rows keep to one time of the month; else 0."""
        count = round(self.step / _MONTH) if self.dated else 0
        if not count or abs(self.step - count * _MONTH) > 2.6 * DAY:
            return 0
        drift = np.ptp(self.wall.day) if self.step != 28 * DAY or len(self.gaps) < 2 else 28
        return count if drift <= (2 if self.kind == "period" else 0) or self.wall.is_month_end.all() else 0

    @cached_property
    def calendar(self) -> str | None:
        """'D' or 'M', if each row stands for a whole day, or for whole months."""
        if not self.dated or self.step < 0.95 * DAY or self.kind == "instant":
            return None
        midnight, noon = self.wall.is_normalized, (self.wall - pd.Timedelta(hours=12)).is_normalized
        if self.kind == "period":
            fits = (midnight and self.stamp != "middle") or (noon and self.stamp in (None, "middle"))
            return "M" if self.months else "D" if fits and self.step < 1.25 * DAY else None
        if not (midnight or noon):
            return None
        if self.months not in (1, 12):
            return "D"
        starts, ends = (
            getattr(self.wall, f"is_{'month' if self.months == 1 else 'year'}_{at}") for at in ("start", "end")
        )
        return "M" if starts.all() or ends.all() else "D"

    @property
    def skips_days(self) -> bool:
        """Whether the rows are dates that lie several days apart, as weekly ones do."""
        return self.calendar == "D" and self.step > 1.25 * DAY

    @property
    def has_periods(self) -> bool:
        """Whether each row stands for a period that is known."""
        return bool(self.calendar) or self.kind == "period"

    @property
    def side(self) -> str:
        """Where in its period a time lies: as declared, or else as dates and loggers have it."""
        if self.stamp or not self.calendar:
            return self.stamp or "end"
        if self.calendar == "D":
            return "start" if self.wall.is_normalized else "middle"
        return "start" if self.wall.is_month_start.all() else "end" if self.wall.is_month_end.all() else "middle"

    @cached_property
    def _run_steps(self) -> np.ndarray | None:
        """The step in force between each row and the next, if a logger's step was changed during the record."""
        gaps = np.where(np.diff(self.site) == 0, np.diff(self.tick), np.nan)
        if self.length or self.calendar or np.all(self.gaps == self.step):
            return None
        run = np.cumsum(~np.isclose(gaps, np.append(np.nan, gaps[:-1]), rtol=0.02))
        steps = pd.Series(np.where(np.bincount(run)[run] >= _STEPS_IN_A_RUN, gaps, np.nan)).groupby(self.site[1:])
        found = steps.ffill().fillna(steps.bfill()).fillna(self.step).to_numpy()
        return None if np.allclose(found, self.step, rtol=0.05) else found

    @property
    def uneven(self) -> bool:
        """Whether the step changes."""
        return self._run_steps is not None

    def lengths(self, side: str) -> np.ndarray:
        """The time for which each row stands."""
        if (steps := self._run_steps) is None:
            return np.full(len(self.site), self.step)
        before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
        return after if side == "start" else before

    def edges(self, side: str | None = None, on_wall: bool = False) -> Edges:
        """Each row's period. ``side`` serves where none is declared, and ``on_wall`` leaves out the zone."""
        side = self.side if self.stamp or self.calendar else side or self.side
        if self.calendar == "M":
            month, count = self.wall.to_numpy().astype("M8[M]"), self.months
            back = {"start": 0, "middle": count // 2, "end": count - 1}[side] + (self.wall.day == 1) * (side == "end")
            first = month.astype("M8[Y]") if (count, side) == (12, "middle") else month - back.astype("m8[M]")
            ends = [first, first + np.timedelta64(count, "M")]
        elif self.calendar:
            first = self.wall.to_numpy().astype("M8[D]") - np.timedelta64(int(side == "end"), "D")
            ends = [first, first + np.timedelta64(1, "D")]
        elif self.dated and self.step % DAY == 0 and len(np.unique(ticks(self.wall) % DAY)) == 1:
            ends = [self.wall + pd.Timedelta(seconds=self.step * (n - STAMPS[side])) for n in (0, 1)]
        else:
            start = self.tick - STAMPS[side] * self.lengths(side)
            return start, start + self.lengths(side)
        zone, summer = None if on_wall else self.clock.tz, np.ones(len(self.site), dtype=bool)
        start, end = (
            ticks(pd.DatetimeIndex(np.asarray(one, "M8[us]")).tz_localize(zone, summer, "shift_forward"))
            for one in ends
        )
        return start, end

    def period_text(self) -> str:
        """A row's period in words."""
        if self.calendar == "M":
            return {1: "each calendar month", 12: "each year"}.get(self.months, f"each {self.months} months")
        if self.calendar:
            return "the day that ends at each time" if self.side == "end" else "each calendar day"
        side = {"end": "up to", "middle": "centred on", "start": "from"}[self.side]
        return f"the {duration_text(self.step, self.dated)} {side} each time"


@dataclass(frozen=True, eq=False)
class Alignment:
    """How the rows of ``source`` serve those of ``target``."""

    target: Axis
    source: Axis
    sites: np.ndarray  # for each target row, the source's code for its site; -1 matches nothing
    window: str | None = None
    period: float | None = None
    strict: bool = False  # for observations and simulations: a period must not overhang the record
    least_cover: float = _LEAST_COVER

    @cached_property
    def span(self) -> float:
        """The time for which one target row stands. Sparse samples stand for a day at most."""
        if self.period or self.target.calendar == "M" or self.target.kind == "period":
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
    def _own_periods(self) -> bool:
        return self.target.has_periods and not self.period and not self.window

    @property
    def _on_wall(self) -> bool:
        """Days meet their namesakes across zones."""
        return bool(self.target.calendar and self.source.calendar) and not self.period and not self.window

    @property
    def _side(self) -> str:
        """Where a target time lies in its period."""
        if self._own_periods or self.window or self.period:
            return self.target.side if self._own_periods else WINDOWS[self.window or "before"]
        return "start" if self.source.calendar and not self.source.skips_days else self.source.stamp or "end"

    @property
    def source_side(self) -> str:
        """Where a source time lies in its period. With nothing declared, it follows the target's."""
        if self.source.stamp or self.source.calendar:
            return self.source.side
        opens = self.source.kind == "instant" and not self.window and not self.period
        return "start" if opens or self._side != "end" or (self._own_periods and self.target.calendar) else "end"

    @cached_property
    def edges(self) -> Edges:
        """The target rows' periods."""
        if self._own_periods:
            return self.target.edges(on_wall=self._on_wall)
        start = self.target.tick - STAMPS[self._side] * self.span
        return start, start + self.span

    @property
    def seconds(self) -> np.ndarray:
        """The time that passes in each target row's period, which is 23 hours on a day that the clocks go forward."""
        start, end = self.target.edges() if self._own_periods else self.edges
        return end - start

    def describe(self, rule: str) -> str:
        """A rule in words."""
        if rule == "sum" and self.coarser and not self.period:
            return "shared out over the rows that each total covers"
        if rule in _REDUCERS:
            given = Axis(self.target.times, self.target.site, self.span, "instant", self._side)
            return f"the {rule} over {(self.target if self._own_periods else given).period_text()}"
        if rule == "interpolate":
            return "interpolated between neighbouring times"
        if self.source.calendar and not (rule == "hold" and self.source.skips_days):
            return "the value for the same " + {0: "day", 1: "month", 12: "year"}.get(
                self.source.months * (self.source.calendar == "M"), "months"
            )
        if self._contained:
            return "the value for the period in which each lies"
        if self._within:
            return f"the value within {self.target.period_text()}"
        return "the latest value, held for one step" if rule == "hold" else "sampled at the same or the nearest time"

    @property
    def _contained(self) -> bool:
        """Whether a target row takes the source's period that holds it. Like steps, undeclared, meet by their times."""
        settled = self.coarser or self.target.has_periods or self.target.kind == "instant"
        return bool(self.source.calendar) or (
            self.source.kind == "period" and settled and bool(self.source.stamp or self.coarser)
        )

    @property
    def _within(self) -> bool:
        """Whether a target row takes the source's instant that lies in its period."""
        return not self.finer and (
            bool(self.target.calendar) or (self.target.kind, self.source.kind) == ("period", "instant")
        )

    def rows(self, rule: str) -> np.ndarray:
        """For 'sample' and 'hold': each target row's source row, or -1."""
        tick, step, target = self.source.tick, self.source.step, self.target
        if self._contained:
            on_wall = bool(target.calendar and self.source.calendar)
            start, end = self.source.edges(on_wall=on_wall)
            when = np.mean(target.edges(on_wall=on_wall), axis=0) if target.has_periods else target.tick
            if target.calendar == "M" and self.source.calendar == "D":
                when = ticks(target.wall.normalize()) + DAY / 2
            row = self._search(when + _SLACK * min(step, self.span), "right", start) - 1
            end = start + step if rule == "hold" and self.source.skips_days else end
            return self._where(row, when < end[row] - _SLACK * min(step, self.span))
        if self._within and not (rule == "hold" and self.coarser):
            start, end = (edge - _SLACK * self.span for edge in target.edges())
            row = self._search(end, "left") - 1
            return self._where(row, tick[row] >= start)
        before = self._search(target.tick + _SLACK * min(step, self.span), "right") - 1
        if rule == "hold":
            return self._where(before, target.tick - tick[before] < step * (1 - _SLACK))
        reach = min(step, self.span) / 2 * (1 + _SLACK)
        pair = np.array([before, np.minimum(before + 1, len(tick) - 1)])
        away = np.where(self._where(pair, True) >= 0, np.abs(tick[pair] - target.tick), np.inf)
        nearest, away = np.take_along_axis(pair, away.argmin(axis=0)[None], axis=0)[0], away.min(axis=0)
        ratio = max(step, target.step) / min(step, target.step)
        # Regular steps that do not divide each other are compared only where their times coincide.
        if self.strict and abs(ratio - round(ratio)) > 0.02 and target.regularity > 0.5 and (away == 0).sum() > 1:
            reach = 0
        return self._where(nearest, away <= (reach if not self.coarser else reach * (1 - 2 * _SLACK)))

    def values(self, values: np.ndarray, rule: str) -> np.ndarray:
        """A numeric source column on the target's rows, with NaN where the rule has too little to go on."""
        if rule == "interpolate":
            return self._interpolated(values)
        return self._reduced(values, rule) if rule in _REDUCERS else np.append(values, np.nan)[self.rows(rule)]

    def _search(self, tick: np.ndarray, side: str, among: np.ndarray | None = None) -> np.ndarray:
        keys = self.source.site + 1j * (self.source.tick if among is None else among)
        return np.searchsorted(keys, self.sites + 1j * tick, side)  # type: ignore[call-overload]

    def _where(self, row: np.ndarray, good: np.ndarray | bool) -> np.ndarray:
        return np.where((row >= 0) & (self.source.site[row] == self.sites) & good, row, -1)

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each period's first source row and the one after its last; the shares of its first and last rows that lie
        outside it; and each source row's length.

        A source row counts by its overlap with the period. If its own period is unknown and shorter, it counts
        wholly where its time lies.
        """
        (start, end), source, side = self.edges, self.source, self.source_side
        nudge = _SLACK * min(source.step, self.span)
        if source.skips_days and self.coarser:  # A weekly total ends with its date, unless a window says otherwise.
            first, last = source.edges(on_wall=self._on_wall)
            first, last = (first, first + source.step) if self.window == "after" else (last - source.step, last)
        elif source.stamp or (source.calendar and not source.skips_days) or not self.finer or source.uneven:
            first, last = source.edges(side, self._on_wall)
        else:
            tick = ticks(source.wall) if self._on_wall else source.tick
            low, high = (
                self._search(edge + (nudge if side == "end" else -nudge), "left", tick) for edge in (start, end)
            )
            return low, high, np.zeros((2, len(low))), source.lengths(side)
        low, high = self._search(start + nudge, "right", last), self._search(end - nudge, "left", first)
        rows = np.clip([low, high - 1], 0, len(first) - 1)
        outside = np.array([start - first[rows[0]], last[rows[1]] - end])
        return low, np.maximum(high, low), np.where(outside > nudge, outside, 0) / (last - first)[rows], last - first

    def _reduced(self, values: np.ndarray, rule: str) -> np.ndarray:
        low, high, outside, lengths = self._members
        ends, known = np.clip([low, high - 1], 0, len(values) - 1), ~np.isnan(values)

        def over_periods(each: np.ndarray, reducer: np.ufunc = np.add) -> np.ndarray:
            whole = reducer.reduceat(np.append(each, 0), np.column_stack([low, high]).ravel())[::2]
            return whole - (outside * each[ends]).sum(axis=0) if reducer is np.add else whole

        gapless = known.all()
        covered = np.where(high > low, over_periods(lengths if gapless else lengths * known), 0)
        span = np.subtract(*self.edges[::-1])
        # Whole rows cannot fill a period that is no multiple of their step.
        full = covered >= (span if outside.any() else span - (span + _SLACK * lengths[ends[0]]) % lengths[ends[0]]) * (
            1 - _SLACK
        )
        full &= gapless or over_periods(1.0 * ~known) < _SLACK
        enough = full if rule == "sum" else full | (covered >= self.least_cover * span)
        if self.strict and self.least_cover:
            site = np.concatenate([[-2], self.source.site, [-2]])
            enough &= full | ((site[low] == self.sites) & (site[high + 1] == self.sites))
        enough &= covered > 0
        if rule in ("min", "max"):
            return np.where(enough, over_periods(values, _REDUCERS[rule]), np.nan)
        weights = lengths / self.source.step if rule == "mean" else 1
        total = over_periods((values if gapless else np.where(known, values, 0)) * weights)
        return np.where(
            enough, total / (np.where(enough, covered, 1) / self.source.step if rule == "mean" else 1), np.nan
        )

    def _interpolated(self, values: np.ndarray) -> np.ndarray:
        tick = self.source.tick
        before = self._where(self._search(self.target.tick, "right") - 1, True)
        after = self._where(np.minimum(self._search(self.target.tick, "left"), len(tick) - 1), True)
        gap = tick[after] - tick[before]
        share = (self.target.tick - tick[before]) / np.where(gap > 0, gap, 1)
        inside = (before >= 0) & (after >= 0) & (tick[after] >= self.target.tick) & (gap <= 1.5 * self.source.step)
        return np.where(inside, values[before] + share * (values[after] - values[before]), np.nan)
