"""The table contract, checked here for every workflow and interface. docs/table.md states it for users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.storage.stored import Stored
from residlens.table.censoring import censoring_note, nearest_allowed, remark_columns, remark_for, without_marks
from residlens.table.columns import (
    MOST_ROWS,
    as_frame,
    declared_column,
    find_column,
    how_to_give,
    matching,
    optional_column,
    time_column,
)
from residlens.table.drivers import counts_rows, driver_candidates, driver_values, leaks, unusable
from residlens.table.shapes import other_gauges
from residlens.table.times import DAY, arrange, ticks, usual_step
from residlens.table.units import converted
from residlens.table.values import categories, is_numeric, measurements
from residlens.table.zones import named_zone, zone_name

__all__ = ["MOST_ROWS", "Roles", "Run", "as_frame", "conform", "find_column", "optional_column", "prepare"]


@dataclass(frozen=True)
class Roles(Stored):
    """Which column plays which part, and what was learned of the table's layout."""

    time: str | None  # None: the index
    site: str | None
    observed: str | None
    simulated: str | None
    drivers: list[str]
    levels: dict[str, list[str]]  # of the categorical drivers
    dated: bool  # timestamps, not step numbers
    step: float  # in ticks: seconds, or step numbers
    units: dict[str, str]
    zone: str | None = None  # in which hours and seasons were counted

    @property
    def unit(self) -> str:
        """The unit of the observations and of the residual, if the table gave one."""
        return self.units.get(str(self.observed)) or self.units.get(str(self.simulated), "")


@dataclass(frozen=True, eq=False)
class Run:
    """A checked table. Its arrays are sorted by site, then time; rows with no time or site are left out."""

    roles: Roles
    labels: pd.Index  # of every input row, in the input's order
    order: np.ndarray  # the input position of each sorted row
    times: pd.Index
    sites: pd.Categorical  # one level, "", where there is no site column
    observed: np.ndarray
    simulated: np.ndarray
    drivers: pd.DataFrame  # float64 or categorical columns
    set_aside: dict[str, str]  # column: why it is no driver
    left_out: dict[str, int]  # reason: rows that have no residual
    notes: list[str]
    censored: np.ndarray  # int8: -1 where the result is below a detection limit, +1 above, else 0
    limit: np.ndarray  # that limit, else NaN. There ``observed`` is the allowed value nearest to ``simulated``.

    def observed_against(self, simulated: np.ndarray) -> np.ndarray:
        """``observed`` as it would be for another simulation of the sorted rows, or for several (runs, rows)."""
        return nearest_allowed(np.where(self.censored, self.limit, self.observed), self.censored, simulated)

    @cached_property
    def tick(self) -> np.ndarray:
        """Times as numbers."""
        return ticks(self.times)

    @property
    def site(self) -> np.ndarray:
        """Each row's site, as a position in ``sites.categories``."""
        return self.sites.codes

    @cached_property
    def residual(self) -> np.ndarray:
        """Simulated minus observed: positive where the model is too high."""
        return self.simulated - self.observed

    @cached_property
    def paired(self) -> np.ndarray:
        """The sorted rows that have a residual."""
        return np.flatnonzero(np.isfinite(self.residual))

    def labelled(self, frame: pd.DataFrame, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Give values for the sorted ``rows`` the input's order and labels. With no ``rows``, keep every input row."""
        frame = frame.set_axis(self.order if rows is None else self.order[rows])
        frame = frame.reindex(range(len(self.labels))) if rows is None else frame.sort_index()
        return frame.set_axis(self.labels[frame.index])


def prepare(
    table: Any,
    *,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    drivers: Sequence[str] | str | None = None,
    needs: Sequence[str] = ("observed", "simulated"),
) -> Run:
    """Check a table against the contract. A role that is not in ``needs`` may be absent, and is then all missing."""
    table = as_frame(table)
    notes = list(table.attrs.get("notes", []))
    time, site = time_column(table, time), optional_column(table, site, "site")
    observed, simulated = (
        find_column(table, role, role) if name is None and role in needs else optional_column(table, name, role)
        for role, name in (("observed", observed), ("simulated", simulated))
    )
    if observed and observed == simulated == declared_column(table, "simulated") and "simulated" not in needs:
        simulated = None
    taken = [name for name in (time, site, observed, simulated) if name is not None]
    if len(set(taken)) < len(taken):
        raise ResidlensError(f"Column {max(taken, key=taken.count)!r} has two roles. Give each role its own column.")
    if simulated in table.attrs.get("held", {}):
        raise ResidlensError(
            f"Column {simulated!r} was joined as a driver: {table.attrs['held'][simulated]}. "
            f"So that like is compared with like, join again with {how_to_give('simulated', str(simulated))} "
            f"and {how_to_give('observed', str(observed))}."
        )
    units = dict(table.attrs.get("units", {}))
    order, times, sites, left_out = arrange(table, time, site, notes)
    marked = remark_columns(table)
    (obs, censored), sim = _results(table, observed, marked, notes), _quantity(table, simulated, notes)
    seconds = _seconds(times, sites, order, len(table))
    sim = converted(
        sim, (f"Column {simulated!r}", units.get(simulated)), (repr(observed), units.get(observed)), notes, seconds
    )
    for role, name, values in (("observed", observed, obs), ("simulated", simulated, sim)):
        if role in needs and np.isnan(values).all():
            raise ResidlensError(f"Column {name!r} has no values: all are missing. Name another with {role}=.")

    row_site = np.full(len(table), -1)
    row_site[order] = sites.codes
    gauges = other_gauges(list(table.columns), observed, units) if observed and drivers is None else []
    barred = {time: "times", site: "sites", observed: "observations"}
    kept, set_aside, measured = {}, {}, np.where(censored, np.nan, obs)
    for name in driver_candidates(table, drivers, taken, barred):
        if table[name].dtype.kind in "mM":
            set_aside[name] = "it holds times"
            continue
        if name in gauges:
            set_aside[name] = "it is observed at another gauge"
            continue
        if name in marked:
            set_aside[name] = "it marks detection limits"
            continue
        values = driver_values(_at_limits(table[name], notes), name, notes)
        leak = None if name == simulated else leaks(values, measured, sim, row_site)
        counter = "it counts rows" if drivers is None and counts_rows(values, order, sites.codes) else None
        if reason := unusable(values) or leak or counter:
            set_aside[name] = reason
        else:
            kept[name] = values[order]

    levels = {name: list(v.categories) for name, v in kept.items() if isinstance(v, pd.Categorical)}
    step = usual_step(ticks(times), sites.codes)
    dated = isinstance(times, pd.DatetimeIndex)
    zone = zone_name(times.tz) if dated else None
    roles = Roles(time, site, observed, simulated, list(kept), levels, dated, step, units, zone)
    obs, sim, censored = obs[order], sim[order], censored[order]
    obs, limit = nearest_allowed(obs, censored, sim), np.where(censored, obs, np.nan)
    left_out |= _unpaired(obs, sim, needs)
    frame = pd.DataFrame(kept, index=range(len(order)))
    return Run(roles, table.index, order, times, sites, obs, sim, frame, set_aside, left_out, notes, censored, limit)


def conform(table: Any, roles: Roles) -> Run:
    """Check new rows against the roles that were learned in training. Observations may be absent."""
    table = as_frame(table)
    notes = list(table.attrs.get("notes", []))
    required = [name for name in (roles.site, roles.simulated, *roles.drivers) if name is not None]
    if absent := [name for name in required if not matching(table.columns, name)]:
        raise ResidlensError(f"The table lacks {listing(absent)}, used in training.{nearest(absent[0], table.columns)}")
    column = {name: find_column(table, name, "drivers") for name in required}
    time = time_column(table, roles.time if matching(table.columns, roles.time or "") else None)
    order, times, sites, left_out = arrange(table, time, column.get(roles.site or ""), notes)
    if isinstance(times, pd.DatetimeIndex) != roles.dated:
        raise ResidlensError(f"The times must be {'timestamps' if roles.dated else 'step numbers'}, as in training.")
    if roles.zone and times.tz is not None:
        times = times.tz_convert(named_zone(roles.zone))
    observed = next(iter(matching(table.columns, roles.observed)), None) if roles.observed else None
    units, seconds = table.attrs.get("units", {}), _seconds(times, sites, order, len(table))

    def as_trained(values: np.ndarray, found: str | None, name: str | None) -> np.ndarray:
        wanted = ("the one in training", roles.units.get(str(name)))
        return converted(values, (f"Column {found!r}", units.get(found)), wanted, notes, seconds)

    simulated = column.get(roles.simulated or "")
    obs, censored = _results(table, observed, remark_columns(table) if observed else {}, notes)
    sim = as_trained(_quantity(table, simulated, notes), simulated, roles.simulated)
    own, wanted = ((repr(name), roles.units.get(str(name))) for name in (roles.simulated, roles.observed))
    sim = converted(sim, own, wanted, [], seconds)[order]
    obs, censored = as_trained(obs, observed, roles.observed)[order], censored[order]
    obs, limit = nearest_allowed(obs, censored, sim), np.where(censored, obs, np.nan)
    values = {
        name: categories(table[column[name]], roles.levels[name])
        if name in roles.levels
        else as_trained(measurements(_at_limits(table[column[name]], notes), name, notes), column[name], name)
        for name in roles.drivers
    }
    frame = pd.DataFrame({name: value[order] for name, value in values.items()}, index=range(len(order)))
    left_out |= _unpaired(obs, sim, ["simulated"] if roles.simulated else [])
    return Run(
        roles,
        table.index,
        order,
        times,
        sites,
        obs,
        sim,
        frame,
        {},
        left_out,
        list(dict.fromkeys(notes)),
        censored,
        limit,
    )


def _quantity(table: pd.DataFrame, name: str | None, notes: list[str]) -> np.ndarray:
    return np.full(len(table), np.nan) if name is None else measurements(table[name], name, notes)


def _results(
    table: pd.DataFrame, name: str | None, marked: dict[str, np.ndarray], notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The observations, with the limit for a censored one, and each one's side of its limit."""
    if name is None:
        return np.full(len(table), np.nan), np.zeros(len(table), np.int8)
    column, sides = without_marks(table[name])
    values = measurements(column, name, notes)
    if remark := remark_for(name, list(marked), list(table.columns)):
        sides = np.where(sides, sides, marked[remark])
    if limitless := np.count_nonzero(sides[np.isnan(values)]):
        notes.append(f"Column {name!r}: {limitless:,} censored results give no limit, and count as missing.")
    sides = np.where(np.isnan(values), 0, sides).astype(np.int8)
    notes += [censoring_note(name, sides)] if sides.any() else []
    return values, sides


def _at_limits(column: pd.Series, notes: list[str]) -> pd.Series:
    """A driver's censored results as their limits. Classes such as '<5' and '5-10' stay labels."""
    bare, sides = without_marks(column)
    if not sides.any() or not is_numeric(bare[sides == 0]) or sides.all():
        return column
    notes.append(f"Column {column.name!r}: {np.count_nonzero(sides):,} censored results are taken at their limits.")
    return bare


def _seconds(times: pd.Index, sites: pd.Categorical, order: np.ndarray, rows: int) -> float | np.ndarray | None:
    """The time that each input row covers, where the step shows it: up to a day, or a month."""
    if not isinstance(times, pd.DatetimeIndex):
        return None
    step = usual_step(ticks(times), sites.codes)
    if not 28 * DAY <= step <= 31 * DAY:
        return step if 1 < step <= DAY else None
    seconds = np.full(rows, step)
    seconds[order] = times.days_in_month * DAY
    return seconds


def _unpaired(observed: np.ndarray, simulated: np.ndarray, needs: Sequence[str]) -> dict[str, int]:
    unobserved = np.isnan(observed) & ("observed" in needs)
    unsimulated = np.isnan(simulated) & ("simulated" in needs) & ~unobserved
    counts = {"no observation": int(unobserved.sum()), "no simulated value": int(unsimulated.sum())}
    return {reason: count for reason, count in counts.items() if count}
