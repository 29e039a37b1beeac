"""One site's simulation and observations, and the shifts and moving means that symptoms are made of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.stats.error_scale import ErrorScale
from residlens.table.contract import Run
from residlens.table.times import YEAR

WHOLE = np.inf  # As the reach of a moving mean: the record's mean, or for seasons its mean annual cycle.
_GAP = 3.5  # steps; nothing is interpolated across more
_HARMONICS = 3


@dataclass(frozen=True, eq=False)
class Series:
    """The rows that have a simulated value, in time order. ``x`` and ``y`` are the two series on the error scale."""

    rows: np.ndarray  # positions in the run
    tick: np.ndarray
    month: np.ndarray | None  # from 0; None for step numbers
    step: float
    simulated: np.ndarray
    observed: np.ndarray
    scale: ErrorScale  # of this site alone
    amount: bool = False  # whether the quantity is like a flow

    @cached_property
    def paired(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.observed))

    @cached_property
    def x(self) -> np.ndarray:
        return self.scale.apply(self.simulated)

    @cached_property
    def y(self) -> np.ndarray:
        """On the paired rows."""
        return self.scale.apply(self.observed[self.paired])

    @cached_property
    def error(self) -> np.ndarray:
        """On the paired rows."""
        return self.x[self.paired] - self.y

    @cached_property
    def years(self) -> float:
        """How long the observations last; 0 where the seasons cannot be seen."""
        tick = self.tick[self.paired]
        return float(np.ptp(tick) / YEAR) if self.month is not None and self.step < YEAR / 10 else 0.0

    def with_simulation(self, simulated: np.ndarray) -> "Series":
        return replace(self, simulated=simulated)

    def later(
        self, values: np.ndarray, delay: np.ndarray | float, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """``values`` as they are ``delay`` ticks after each of ``rows``; NaN in a gap or beyond the record."""
        wanted = self.tick[rows] + delay
        found = np.interp(wanted, self.tick, values, left=np.nan, right=np.nan)
        if self._gaps[-1]:
            found[np.interp(wanted, self.tick, self._gaps) % 1 > 0] = np.nan
        return found

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.append(0.0, np.cumsum(np.diff(self.tick) > _GAP * self.step))


def site_series(run: Run, scale: ErrorScale) -> Iterator[tuple[str, Series]]:
    """Each site that has a simulation."""
    rows = np.flatnonzero(np.isfinite(run.simulated))
    for own in np.split(rows, np.flatnonzero(np.diff(run.site[rows])) + 1) if len(rows) else ():
        times, code = run.times[own], run.site[own[0]]
        month = np.asarray(times.month) - 1 if isinstance(times, pd.DatetimeIndex) else None
        series = Series(
            own, run.tick[own], month, run.roles.step, run.simulated[own], run.observed[own], scale.at(code)
        )
        yield run.sites.categories[code], series


def moving_mean(values: np.ndarray, tick: np.ndarray, reach: float) -> np.ndarray:
    """The mean of the values within ``reach`` ticks on either side, which shifts nothing."""
    first, stop = np.searchsorted(tick, tick - reach), np.searchsorted(tick, tick + reach, side="right")
    centre = values.mean() if len(values) else 0.0
    totals = np.append(0, np.cumsum(values - centre))
    return centre + (totals[stop] - totals[first]) / (stop - first)


def fast_parts(series: Series, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The simulation and the observations less their moving means, on the paired rows."""
    tick, both = series.tick[series.paired], (series.x[series.paired], series.y)
    x, y = (values - (values.mean() if reach == WHOLE else moving_mean(values, tick, reach)) for values in both)
    return x, y


def fit_annual_cycle(values: np.ndarray, tick: np.ndarray) -> np.ndarray:
    """The least-squares cycle, as its values on each day of a year. Seasons with no rows are filled in smoothly."""
    days = np.arange(366) * YEAR / 365
    day = np.rint(tick % YEAR / YEAR * 365).astype(int)
    turn = np.exp(2j * np.pi * np.outer(days / YEAR, np.arange(1, _HARMONICS + 1)))
    waves, counts = np.column_stack([np.ones(366), turn.view(float)]), np.bincount(day, minlength=366)
    penalty = 1e-3 * len(values) * np.diag(np.append(0, np.repeat(np.arange(_HARMONICS) ** 2, 2)) + 1e-6)
    return waves @ np.linalg.solve(
        waves.T * counts @ waves + penalty, waves.T @ np.bincount(day, values - values.mean(), 366)
    )


def annual_cycle(cycle: np.ndarray, tick: np.ndarray) -> np.ndarray:
    """A fitted cycle at these times."""
    return np.interp(tick % YEAR, np.linspace(0, YEAR, len(cycle)), cycle)
