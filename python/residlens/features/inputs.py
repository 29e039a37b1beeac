"""Drivers in a form that ignores their units, signs, names and order, each with its past."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.features.builder import Builder, Feature
from residlens.features.calendar import cycles, position
from residlens.storage.stored import Stored
from residlens.table.contract import Run
from residlens.table.times import DAY, duration_text
from residlens.table.values import categories

TWIN_CORRELATION = 0.98
_REPEATS = 1e-3  # of a driver's variance may lie between years, if it is a climatology
_EVERY_LAG_UP_TO = 12
_MOST_ROWS_FOR_TWINS = 20_000
_WILD = 10  # times the range of the middle 98%: a value further out is held at that distance
_GRID = 2.0**-30  # Values on this grid add up exactly, so that a window's mean does not depend on where it starts.

Term = tuple[str, int]  # ("lag", steps back) or ("mean", steps in the window)


def past_terms(lags: int, *, windows: bool = True) -> list[Term]:
    """What stands for ``lags`` steps of history: every near lag, sparser far ones, and means over sliding windows."""
    if not windows:
        return [("lag", lag) for lag in range(1, lags + 1)]
    far = np.geomspace(_EVERY_LAG_UP_TO, lags, 7)[1:].round() if lags > _EVERY_LAG_UP_TO else np.zeros(0)
    steps = sorted({*range(1, min(lags, _EVERY_LAG_UP_TO) + 1), *map(int, far)})
    widths = sorted({width for width in (lags // 16, lags // 4, lags // 2, lags + 1) if width > 2})
    return [("lag", lag) for lag in steps] + [("mean", width) for width in widths]


@dataclass(frozen=True)
class Coding(Stored):
    """How a table's drivers become numbers. It owes nothing to the residual."""

    scaling: dict[str, tuple[float, float]]  # centre and signed scale, in an order that the values decide
    limits: dict[str, tuple[float, float]]
    gappy: list[str]
    levels: dict[str, list[str]]  # of categorical drivers, and of the site
    cycles: dict[str, str]  # "hour" and "season", by the names that get their credit
    twins: list[list[str]]

    @property
    def names(self) -> list[str]:
        """Everything that can be given credit."""
        return list(dict.fromkeys([*self.scaling, *self.levels, *self.cycles]))


def learn_coding(run: Run) -> Coding:
    """Choose each driver's centre, scale and sign, and find near copies."""
    numeric = run.drivers.select_dtypes("number")
    limits = {name: _limits(column.to_numpy()) for name, column in numeric.items()}
    scaling = {name: _scaling(column.to_numpy().clip(*limits[name])) for name, column in numeric.items()}
    mix = np.random.default_rng(0).random(len(numeric))

    def fingerprint(name: str) -> float:
        centre, scale = scaling[name]
        return round(float(np.nansum((numeric[name].to_numpy().clip(*limits[name]) - centre) / scale * mix)), 5)

    scaling = {name: scaling[name] for name in sorted(scaling, key=lambda name: (fingerprint(name), name))}
    levels = dict(sorted(run.roles.levels.items()))
    if len(np.unique(run.site[run.paired])) > 1:
        levels[str(run.roles.site)] = list(run.sites.categories)
    gappy = [name for name in scaling if numeric[name].hasnans]
    named = {_cycle_name(run, cycle): cycle for cycle in cycles(run.times[run.paired], run.roles.step)}
    return Coding(scaling, limits, gappy, levels, named, _with_the_season(run, named, _twins(run, list(levels))))


def _cycle_name(run: Run, cycle: str) -> str:
    """A column with a cycle's name shares its credit only if it does follow the calendar."""
    if cycle in run.drivers and run.drivers[cycle].groupby(position(run.times, cycle)).nunique().le(1).mean() > 0.9:
        return cycle
    return f"{cycle} (calendar)" if cycle in (*run.drivers, run.roles.site) else cycle


def _limits(values: np.ndarray) -> tuple[float, float]:
    """One wild value would otherwise set the scale, and flatten all the rest."""
    values = values[np.isfinite(values)]
    spare = min(max(len(values) // 100, 2), (len(values) - 1) // 2)
    low, high = np.partition(values, [spare, -1 - spare])[[spare, -1 - spare]]
    if low == high:
        return float(values.min()), float(values.max())
    return float(low - _WILD * (high - low)), float(high + _WILD * (high - low))


def _scaling(values: np.ndarray) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    standard = (values - values.mean()) / values.std()
    # The long tail points up. Where there is none, the first value off the mean does.
    skew = np.mean(standard**3)
    sign = np.sign(skew if abs(skew) > 1e-6 else standard[np.argmax(np.abs(standard) > 1e-6)])
    return float(np.median(values)), float(sign * values.std())


def _twins(run: Run, categorical: list[str]) -> list[list[str]]:
    """Sets of drivers that rank the rows alike, within sites too, or that split them into the same categories."""
    from scipy.sparse.csgraph import connected_components

    rows = run.paired[:: -(-len(run.paired) // _MOST_ROWS_FOR_TWINS)]
    numeric = run.drivers.select_dtypes("number").iloc[rows]
    ranks, sites, fewest = numeric.rank(), run.site[rows], max(len(rows) // 2, 3)
    within = ranks - ranks.groupby(sites).transform("median")
    pooled, local = (each.corr(min_periods=fewest).abs().to_numpy() >= TWIN_CORRELATION for each in (ranks, within))
    fixed = ~within.any().to_numpy()
    alike = pooled & (local | np.outer(fixed, fixed))
    family = connected_components(alike)[1] if len(alike) else np.zeros(0)
    sets = [list(numeric.columns[family == one]) for one in np.unique(family)]
    partitions: dict[bytes, list[str]] = {}
    for name in categorical:
        codes = run.drivers[name].cat.codes.to_numpy() if name in run.drivers else run.site
        partitions.setdefault(pd.factorize(codes[run.paired])[0].tobytes(), []).append(name)
    return [names for names in (*sets, *partitions.values()) if len(names) > 1]


def _with_the_season(run: Run, cycles: dict[str, str], twins: list[list[str]]) -> list[list[str]]:
    """Add a set of the season and the drivers that repeat each year, as a climatology does."""
    rows = run.paired[:_MOST_ROWS_FOR_TWINS]
    for season in (name for name, cycle in cycles.items() if cycle == "season"):
        numeric, times = run.drivers.select_dtypes("number").iloc[rows], run.times[rows]
        spread = numeric.groupby(run.site[rows]).var().mean()
        # After 28 February, a leap year's dates and its days of the year differ. A climatology may follow either.
        dates = (times.day_of_year, 31 * times.month + times.day)
        repeats = np.fmin(*(numeric.groupby([run.site[rows], date]).var().mean() for date in dates)) < _REPEATS * spread
        if names := [name for name in numeric.columns[repeats] if name != season]:
            joined = [name for one in twins if set(one) & set(names) for name in one]
            twins = [one for one in twins if not set(one) & set(names)] + [
                list(dict.fromkeys([*names, *joined, season]))
            ]
    return twins


class Inputs:
    """A run's coded drivers. Histories are gathered for the rows asked for, so that memory stays small."""

    def __init__(self, run: Run, coding: Coding) -> None:
        self.run, self.coding = run, coding

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """Each numeric driver, scaled, with NaN in its gaps."""
        drivers, limits = self.run.drivers, self.coding.limits
        return {
            name: np.round((drivers[name].to_numpy().clip(*limits[name]) - centre) / scale / _GRID) * _GRID
            for name, (centre, scale) in self.coding.scaling.items()
        }

    @cached_property
    def codes(self) -> dict[str, np.ndarray]:
        """Each categorical driver, and the site, as positions in its levels; -1 where missing or unseen."""
        columns = {str(self.run.roles.site): pd.Series(self.run.sites)} | dict(self.run.drivers.items())
        return {name: categories(columns[name], levels).codes for name, levels in self.coding.levels.items()}

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self.values, self.run.tick, self.run.site, self.run.roles.step)

    def past(self, name: str, rows: np.ndarray, terms: list[Term]) -> np.ndarray:
        """A driver's current value, then one column for each term. A missing lag repeats the next nearer value."""
        columns = np.empty((len(rows), 1 + len(terms)), order="F")
        columns[:, 0] = nearer = np.nan_to_num(self.values[name][rows])
        for place, term in enumerate(terms, start=1):
            found = self._builder.column(Feature(name, *term), rows)
            if term[0] == "lag":
                columns[:, place] = nearer = np.where(np.isnan(found), nearer, found)
            else:
                columns[:, place] = np.where(np.isnan(found), 0, found)
        return columns

    def span_text(self, steps: int) -> str:
        """The length of some steps, in words."""
        step, dated = self.run.roles.step, self.run.roles.dated
        if dated and 28 * DAY <= step <= 31 * DAY:
            return "1 month" if steps == 1 else f"{steps} months"
        return duration_text(steps * step, dated)

    def term_text(self, name: str, term: Term) -> str:
        """'rain 3 days earlier', or 'the 2 h mean of shortwave'."""
        span = self.span_text(term[1])
        return f"{name} {span} earlier" if term[0] == "lag" else f"mean {name} over the last {span}"
