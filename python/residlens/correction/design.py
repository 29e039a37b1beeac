"""What the learners see of a row: the simulation and the drivers, now and in the past, and the calendar."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.features.calendar import cycles, sine_cosine
from residlens.features.history import History
from residlens.features.memory import faded_count, faded_mean, half_lives
from residlens.storage.stored import Stored
from residlens.table.contract import Run
from residlens.table.times import YEAR

_LONGEST_UNDATED = 1024  # steps
_STRONG = 0.6
_FARTHEST = 1e6  # standard deviations; float32 must not overflow
_CLOCK_CHANGE = 0.05  # of a step: a day of 23 hours is still a day


class _Input(NamedTuple):
    values: np.ndarray
    age: np.ndarray  # in steps: the mean age of the values behind it, or how many of them a window lacks
    half_life: float = 0.0
    contrasted: bool = False  # with the simulation
    counts: np.ndarray | None = None  # of the values behind a fading mean


@dataclass(frozen=True, eq=False)
class Design(Stored):
    """How a record becomes numbers. Each array has a value for each of the record's columns, from its paired rows."""

    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    levels: list[int]  # how many categories; 0 for a number
    static: np.ndarray  # fixed at each site
    follows: np.ndarray  # the correlation with the simulation, where it is strong; otherwise 0
    step: float
    half_lives: list[float]
    windows: list[int]
    statistics: list[str]
    lead: int
    cycles: list[str]
    sites: list[str]  # those with observations

    def site_codes(self, record: Record, rows: np.ndarray) -> np.ndarray:
        """Positions in ``sites``; -1 for any other site."""
        return pd.Index(self.sites).get_indexer(record.labels)[record.site[rows]]

    def inputs(self, record: Record, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Rows x inputs in standard deviations, with no gaps; their ages and counts; and each input's half-life.

        No row is touched by a later one.
        """
        columns, ages, counts, lives = [], [], [], []
        for one in self._columns(record, rows):
            columns.append(np.nan_to_num(one.values).clip(-_FARTHEST, _FARTHEST).astype(np.float32))
            ages.append(np.where(np.isnan(one.age), np.inf, one.age).astype(np.float32))
            counts.append((np.ones(len(rows)) if one.counts is None else one.counts).astype(np.float32))
            lives.append(one.half_life)
        return np.column_stack(columns), np.column_stack(ages), np.column_stack(counts), np.array(lives)

    def ranged(self, record: Record, rows: np.ndarray) -> "Design":
        """The same design, as if its training range were that of ``rows``."""
        return replace(self, low=np.fmin.reduce(record.values[rows]), high=np.fmax.reduce(record.values[rows]))

    def strangeness(self, record: Record, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether an input is outside its training range, by how many widths of it, and whether one is missing."""
        known = self._known_rows(record, rows)
        values = np.where((known >= 0)[:, None], record.values[known], np.nan)
        values[:, 0] = record.values[rows, 0]
        beyond = np.nan_to_num(np.maximum(self.low - values, values - self.high)).clip(0)
        widths = np.where((self.high > self.low) & (np.array(self.levels) == 0), self.high - self.low, np.inf)
        return (beyond > 1e-9 * self.scale).any(axis=1), (beyond / widths).max(axis=1), np.isnan(values).any(axis=1)

    def _known_rows(self, record: Record, rows: np.ndarray) -> np.ndarray:
        """The latest row whose drivers are known ``lead`` steps ahead of each row, or -1."""
        if not self.lead:
            return rows
        known = History(record.tick, record.site, self.step).first_after(self.lead - _CLOCK_CHANGE)[rows] - 1
        return np.where((known >= 0) & (record.site[known] == record.site[rows]), known, -1)

    def _columns(self, record: Record, rows: np.ndarray) -> Iterator[_Input]:
        known = self._known_rows(record, rows)
        overdue = np.where(known >= 0, (record.tick[rows] - record.tick[known]) / self.step - self.lead, np.nan)
        elapsed = np.where(np.diff(record.site, prepend=-1), np.inf, np.diff(record.tick, prepend=0) / self.step)
        simulated = (record.values[rows, 0] - self.centre[0]) / self.scale[0]
        for place, values in enumerate(record.values.T):
            if place and not self.high[place] > self.low[place]:
                continue
            # The simulation is the forecast that is being corrected, so it is known at any lead.
            taken, late = (rows, 0.0) if place == 0 or self.static[place] else (known, overdue)
            for one in self._series(place, values, record, elapsed):
                column, age = np.where(taken >= 0, one.values[taken], np.nan), one.age[taken] + late
                count = None if one.counts is None else one.counts[taken]
                yield (found := one._replace(values=column, age=age, counts=count))
                # Models relax towards such drivers, and often at the wrong rate. Trees cannot form the difference.
                if one.contrasted and self.follows[place]:
                    yield found._replace(values=simulated - self.follows[place] * column)
        for cycle in self.cycles:
            for column in sine_cosine(pd.DatetimeIndex(record.clock[rows]), cycle).T:
                yield _Input(column, np.zeros(len(rows)))

    def _series(self, place: int, values: np.ndarray, record: Record, elapsed: np.ndarray) -> Iterator[_Input]:
        """One column's inputs for every row of the record."""
        present = ~np.isnan(values)
        if self.levels[place]:
            yield from (_Input(values == code, np.where(present, 0, np.nan)) for code in range(self.levels[place]))
            return
        centre, scale = self.centre[place], self.scale[place]
        scores, moment = (values - centre) / scale, record.tick / self.step

        def age(life: float) -> np.ndarray:
            return moment - faded_mean(np.where(present, moment, np.nan), elapsed, life)

        now = np.where(present, scores, faded_mean(scores, elapsed, 1.0))
        if self.static[place]:
            yield _Input(now, np.where(np.isnan(now), np.nan, 0), 0.0, bool(self.half_lives))
            return
        yield _Input(now, lapse := np.where(present, 0, age(1.0)), 0.0, bool(self.half_lives))
        for rank, life in enumerate(self.half_lives):
            count = faded_count(present, elapsed, life)
            yield (mean := _Input(faded_mean(scores, elapsed, life), age(life), life, rank == 1, count))
            # Whether it is rising or falling. It is no better known than either of its parts.
            if rank == 1 or (place == 0 and rank < 3):
                yield _Input(now - mean.values, np.where(lapse == 0, mean.age, np.nan), life, counts=count)
        history = History(record.tick, record.site, self.step)
        for steps in self.windows:
            lacking = np.abs(steps - history.window(present.astype(float), steps, "sum"))
            for statistic in self.statistics:
                usual = centre * (steps if statistic == "sum" else 1)
                yield _Input((history.window(values, steps, statistic) - usual) / scale, lacking)


def learn_design(run: Run, record: Record, recipe: Recipe) -> Design:
    """Take scales and ranges from the rows that have a residual, so that rows without one change nothing."""
    rows, step = run.paired, run.roles.step
    values = pd.DataFrame(record.values[rows])
    longest = YEAR / step if run.roles.dated else _LONGEST_UNDATED
    spread = values.std(ddof=0).to_numpy()
    alike = values.corr()[0].to_numpy()
    by_site = values.groupby(record.site[rows])
    return Design(
        centre=values.mean().to_numpy(),
        scale=np.where(values.max() > values.min(), spread, 1.0),
        low=values.min().to_numpy(),
        high=values.max().to_numpy(),
        levels=[len(run.roles.levels.get(name, ())) for name in record.names],
        static=~(by_site.max() > by_site.min()).any().to_numpy(),
        follows=np.where((np.abs(alike) > _STRONG) & (np.arange(len(alike)) > 0), alike, 0),
        step=step,
        half_lives=half_lives(np.ptp(run.tick[rows]) / step, longest) if recipe.memory is None else recipe.memory,
        windows=recipe.windows,
        statistics=recipe.statistics,
        lead=recipe.lead,
        cycles=cycles(run.times[rows], step),
        sites=[record.labels[code] for code in np.unique(record.site[rows])],
    )
