"""The table contract, checked here for every workflow and interface. docs/table.md states it for users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.storage.stored import Stored
from residlens.table.columns import MOST_ROWS, as_frame, find_column, matching, optional_column, time_column
from residlens.table.drivers import counts_rows, driver_candidates, driver_values, leaks, unusable
from residlens.table.order import arrange
from residlens.table.times import ticks, usual_step
from residlens.table.units import check_alike
from residlens.table.values import categories, measurements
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
    taken = [name for name in (time, site, observed, simulated) if name is not None]
    if len(set(taken)) < len(taken):
        raise ResidlensError(f"Column {max(taken, key=taken.count)!r} has two roles. Give each role its own column.")
    units = dict(table.attrs.get("units", {}))
    check_alike((f"Column {simulated!r}", units.get(simulated)), (repr(observed), units.get(observed)), notes)
    order, times, sites, left_out = arrange(table, time, site, notes)
    obs, sim = _quantity(table, observed, notes), _quantity(table, simulated, notes)
    for role, name, values in (("observed", observed, obs), ("simulated", simulated, sim)):
        if role in needs and np.isnan(values).all():
            raise ResidlensError(f"Column {name!r} has no values: all are missing. Name another with {role}=.")

    barred = {time: "times", site: "sites", observed: "observations"}
    kept, set_aside = {}, {}
    for name in driver_candidates(table, drivers, taken, barred):
        if table[name].dtype.kind in "mM":
            set_aside[name] = "it holds times"
            continue
        values = driver_values(table[name], name, notes)
        leak = None if name == simulated else leaks(values, obs, sim)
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
    obs, sim = obs[order], sim[order]
    left_out |= _unpaired(obs, sim, needs)
    frame = pd.DataFrame(kept, index=range(len(order)))
    return Run(roles, table.index, order, times, sites, obs, sim, frame, set_aside, left_out, notes)


def conform(table: Any, roles: Roles) -> Run:
    """Check new rows against the roles that were learned in training. Observations may be absent."""
    table = as_frame(table)
    notes = list(table.attrs.get("notes", []))
    required = [name for name in (roles.site, roles.simulated, *roles.drivers) if name is not None]
    if absent := [name for name in required if not matching(table.columns, name)]:
        raise ResidlensError(f"The table lacks {listing(absent)}, used in training.{nearest(absent[0], table.columns)}")
    column = {name: find_column(table, name, "drivers") for name in required}
    for name, found in column.items():
        unit = table.attrs.get("units", {}).get(found)
        check_alike((f"Column {found!r}", unit), ("the one in training", roles.units.get(name)), notes)
    time = time_column(table, roles.time if matching(table.columns, roles.time or "") else None)
    order, times, sites, left_out = arrange(table, time, column.get(roles.site or ""), notes)
    if isinstance(times, pd.DatetimeIndex) != roles.dated:
        raise ResidlensError(f"The times must be {'timestamps' if roles.dated else 'step numbers'}, as in training.")
    if roles.zone and times.tz is not None:
        times = times.tz_convert(named_zone(roles.zone))
    observed = next(iter(matching(table.columns, roles.observed)), None) if roles.observed else None
    obs, sim = (_quantity(table, name, notes)[order] for name in (observed, column.get(roles.simulated or "")))
    values = {
        name: categories(table[column[name]], roles.levels[name])
        if name in roles.levels
        else measurements(table[column[name]], name, notes)
        for name in roles.drivers
    }
    frame = pd.DataFrame({name: value[order] for name, value in values.items()}, index=range(len(order)))
    left_out |= _unpaired(obs, sim, ["simulated"] if roles.simulated else [])
    return Run(roles, table.index, order, times, sites, obs, sim, frame, {}, left_out, notes)


def _quantity(table: pd.DataFrame, name: str | None, notes: list[str]) -> np.ndarray:
    return np.full(len(table), np.nan) if name is None else measurements(table[name], name, notes)


def _unpaired(observed: np.ndarray, simulated: np.ndarray, needs: Sequence[str]) -> dict[str, int]:
    unobserved = np.isnan(observed) & ("observed" in needs)
    unsimulated = np.isnan(simulated) & ("simulated" in needs) & ~unobserved
    counts = {"no observation": int(unobserved.sum()), "no simulated value": int(unsimulated.sum())}
    return {reason: count for reason, count in counts.items() if count}
