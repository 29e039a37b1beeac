"""A symptom as a change to the simulation with one number, and how to take it off.

With s the simulation, x = g(s) on the error scale, and m a centred moving mean or the annual cycle:

    offset            s - size
    scale             s / size
    timing            s(t + size steps)
    damping           m + (x - m) / size; if too smooth, the least-squares gain stands for 1 / size
    seasonal_timing   x - m(t) + m(t + size days)
    drift             s / size^u for a flow, and otherwise s - size u; u runs from -1/2 to 1/2 over the record
"""

import calendar
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from residlens.storage.stored import Stored
from residlens.symptoms.series import WHOLE, Series, annual_cycle, fast_parts, fit_annual_cycle, moving_mean
from residlens.table.times import DAY

OF_THE_DRIFT = "the drift"  # In place of a confinement, for the mean error that a drift brings.
SYMPTOMS = ("offset", "scale", "timing", "damping", "seasonal_timing", "drift")


@dataclass(frozen=True)
class Confinement(Stored):
    """The ``months`` from ``first`` to ``last``, counted from 0; or the ``values`` between those two quantiles."""

    by: str
    first: float
    last: float

    def rows(self, month: np.ndarray | None, values: np.ndarray, bounds: np.ndarray | None = None) -> np.ndarray:
        """Which rows it holds. Unless given, the ``bounds`` are quantiles of ``values``."""
        if self.by == "months":
            return (np.asarray(month) - self.first) % 12 <= (self.last - self.first) % 12
        low, high = self.bounds(values) if bounds is None else bounds
        return (values > low) & (values <= high)

    def bounds(self, values: np.ndarray) -> np.ndarray:
        low, high = np.quantile(values, [self.first, self.last]) if self.by == "values" else (0, 0)
        return np.array([low if self.first else -np.inf, high if self.last < 1 else np.inf])

    def __str__(self) -> str:
        if self.by == "months":
            return " to ".join(dict.fromkeys(calendar.month_name[int(month) + 1] for month in (self.first, self.last)))
        return f"the {'highest' if self.first else 'lowest'} {self.last - self.first:.0%} of values"


@dataclass(frozen=True, eq=False)
class Change(Stored):
    """One symptom at one site."""

    symptom: str
    size: float = np.nan
    ratio: bool = False  # whether the size is a ratio, so that 1 stands for none
    reach: float = 0.0  # of the moving mean, in ticks
    confinement: Confinement | None = None
    reference: np.ndarray | None = None  # the record's mean, annual cycle, ends, or slopes of the fast parts
    bounds: np.ndarray | None = None  # of the simulated values that it is confined to

    def anchored(self, series: Series) -> "Change":
        """The change with what it needs to know of the record, so that it applies to any rows."""
        x, tick, reference = series.x[series.paired], series.tick[series.paired], None
        if self.symptom == "drift":
            reference = tick[[0, -1]]
        elif self.reach == WHOLE:
            reference = x.mean(keepdims=True) if self.symptom == "damping" else fit_annual_cycle(x, tick)
        elif self.symptom == "damping":
            x, y = fast_parts(series, self.reach)
            reference = np.array([max(x @ y / (x @ x or np.inf), 1), max(x @ y / (y @ y or np.inf), 0)])
        bounds = self.confinement.bounds(series.simulated[series.paired]) if self.confinement else None
        return replace(self, reference=reference, bounds=bounds)

    def progress(self, tick: np.ndarray) -> np.ndarray:
        """u of a drift, which is not carried beyond the record."""
        return np.interp(tick, self.reference, [-0.5, 0.5])  # type: ignore[arg-type]

    def mended(self, series: Series, size: np.ndarray | None = None) -> Series:
        """The simulation without this symptom. ``size`` may give each row a size of its own."""
        found = self._taken_off(series, self.size if size is None else size)
        return series.with_simulation(np.where(self._inside(series) & np.isfinite(found), found, series.simulated))

    def allowed_for(self, series: Series, size: np.ndarray | None = None) -> Series:
        """The pair of series, whose error no longer holds this symptom.

        What a model has smoothed away cannot be sharpened back. There the observations are smoothed as much instead.
        """
        if not self.blurs:
            return self.mended(series, size)
        observed, paired = series.observed.copy(), series.paired
        slow = moving_mean(observed[paired], series.tick[paired], self.reach)
        kept = self.reference[1] * (1 if size is None else size[paired] / self.size)  # type: ignore[index]
        observed[paired] = slow + (observed[paired] - slow) * np.minimum(kept, 1)
        return replace(series, observed=np.where(self._inside(series), observed, series.observed))

    @property
    def constant(self) -> bool:
        """Whether it is the same on every row."""
        return self.symptom == "offset" and self.confinement is None

    @property
    def blurs(self) -> bool:
        """Whether the simulation is too smooth."""
        return self.symptom == "damping" and self.reach != WHOLE and self.size < 1

    def _inside(self, series: Series) -> np.ndarray | bool:
        return self.confinement is None or self.confinement.rows(series.month, series.simulated, self.bounds)

    def _taken_off(self, series: Series, size: np.ndarray | float) -> np.ndarray:
        simulated, tick = series.simulated, series.tick
        if self.symptom == "timing":
            return series.later(simulated, size * series.step)
        if self.symptom in ("offset", "scale", "drift"):
            part = self.progress(tick) if self.symptom == "drift" else 1
            return simulated / size**part if self.ratio else simulated - size * part
        slow = self.reference if self.reach == WHOLE else moving_mean(series.x, tick, self.reach)
        assert slow is not None
        if self.symptom == "damping":
            change = (series.x - slow) * ((self.reference[0] if self.blurs else 1 / size) - 1)  # type: ignore[index]
        elif self.reach == WHOLE:
            change = annual_cycle(slow, tick + size * DAY) - annual_cycle(slow, tick)
        else:
            change = series.later(slow, size * DAY) - slow
        return series.scale.undo(series.x + change)


def allowing_for(series: Series, changes: Iterable[Change]) -> Series:
    """The series, with each symptom allowed for in turn."""
    for change in changes:
        series = change.allowed_for(series)
    return series
