"""What the learners see of a row: the simulation and the drivers, now and in the past, and the calendar."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.features.calendar import cycles, sine_cosine
from residlens.features.history import History
from residlens.features.memory import faded_mean, half_lives
from residlens.storage.stored import Stored
from residlens.table.contract import Run
from residlens.table.times import YEAR

_LONGEST_UNDATED = 1024  # steps
_STRONG = 0.6
_FARTHEST = 1e6  # standard deviations; float32 must not overflow
_CLOCK_CHANGE = 0.05  # of a step: a day of 23 hours is still a day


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

    def matrix(self, record: Record, rows: np.ndarray) -> np.ndarray:
        """Rows x inputs, in standard deviations, with no gaps. No row is touched by a later one."""
        columns = [
            np.nan_to_num(column).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
            for column in self._columns(record, rows)
        ]
        return np.column_stack(columns)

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

    def _columns(self, record: Record, rows: np.ndarray) -> Iterator[np.ndarray]:
        known = self._known_rows(record, rows)
        elapsed = np.where(np.diff(record.site, prepend=-1), np.inf, np.diff(record.tick, prepend=0) / self.step)
        simulated = (record.values[rows, 0] - self.centre[0]) / self.scale[0]
        for place, values in enumerate(record.values.T):
            if place and not self.high[place] > self.low[place]:
                continue
            # The simulation is the forecast that is being corrected, so it is known at any lead.
            taken = rows if place == 0 or self.static[place] else known
            for series, contrasted in self._series(place, values, record, elapsed):
                yield (column := np.where(taken >= 0, series[taken], np.nan))
                # Models relax towards such drivers, and often at the wrong rate. Trees cannot form the difference.
                if contrasted and self.follows[place]:
                    yield simulated - self.follows[place] * column
        for cycle in self.cycles:
            yield from sine_cosine(pd.DatetimeIndex(record.clock[rows]), cycle).T

    def _series(
        self, place: int, values: np.ndarray, record: Record, elapsed: np.ndarray
    ) -> Iterator[tuple[np.ndarray, bool]]:
        """One column's inputs for every row of the record, each with whether to contrast it with the simulation."""
        if self.levels[place]:
            yield from ((values == code, False) for code in range(self.levels[place]))
            return
        centre, scale = self.centre[place], self.scale[place]
        scores = (values - centre) / scale
        now = np.where(np.isnan(scores), faded_mean(scores, elapsed, 1.0), scores)
        yield now, bool(self.half_lives)
        if self.static[place]:
            return
        for rank, life in enumerate(self.half_lives):
            yield (mean := faded_mean(scores, elapsed, life)), rank == 1
            # Whether it is rising or falling.
            if rank == 1 or (place == 0 and rank < 3):
                yield now - mean, False
        history = History(record.tick, record.site, self.step)
        for steps in self.windows:
            for statistic in self.statistics:
                usual = centre * (steps if statistic == "sum" else 1)
                yield (history.window(values, steps, statistic) - usual) / scale, False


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
