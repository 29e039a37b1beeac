"""The table contract, checked here for every workflow and interface. docs/table.md states it for users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.storage.stored import Stored
from residlens.table.drivers import counts_rows, driver_values, leaks, refuse, unusable
from residlens.table.times import as_times, ticks, usual_step
from residlens.table.values import categories, measurements

MOST_ROWS = 20_000_000
MOST_DRIVERS = 200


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


def find_column(table: pd.DataFrame, name: str, option: str) -> str:
    """The column of that name, in any letter case."""
    found = [name] if name in table.columns else [c for c in table.columns if c.strip().lower() == name.strip().lower()]
    if len(found) == 1:
        return found[0]
    if found:
        raise ResidlensError(f"Columns {listing(found)} all match {name!r}. Give the exact one with {option}=.")
    raise ResidlensError(
        f"The table has no column {name!r}.{nearest(name, table.columns)} "
        f"Name the right one with {option}=. The columns are {listing(table.columns, 30)}."
    )


def optional_column(table: pd.DataFrame, name: Any, option: str) -> str | None:
    """The column that was named; or else the one called ``option``, if there is one."""
    if name is None and not any(column.strip().lower() == option for column in table.columns):
        return None
    return find_column(table, option if name is None else str(name), option)


def as_frame(table: Any) -> pd.DataFrame:
    """A data frame of a size that we accept, whose column names are distinct text."""
    if not isinstance(table, pd.DataFrame):
        raise ResidlensError(f"Expected a data frame, not {type(table).__name__}. Read a file with read_table(path).")
    if not 0 < len(table) <= MOST_ROWS:
        raise ResidlensError(f"The table has {len(table):,} rows. It must have from 1 to {MOST_ROWS:,}.")
    table = table.set_axis([str(name) for name in table.columns], axis=1)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ResidlensError(f"More than one column is named {listing(repeated)}. Give each its own name.")
    return table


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
    time, site = _time_column(table, time), optional_column(table, site, "site")
    observed, simulated = (
        find_column(table, role, role) if name is None and role in needs else optional_column(table, name, role)
        for role, name in (("observed", observed), ("simulated", simulated))
    )
    taken = [name for name in (time, site, observed, simulated) if name is not None]
    if len(set(taken)) < len(taken):
        raise ResidlensError(f"Column {max(taken, key=taken.count)!r} has two roles. Give each role its own column.")
    order, times, sites, left_out = _arrange(table, time, site)
    obs, sim = _quantity(table, observed, notes), _quantity(table, simulated, notes)

    named = drivers is not None
    candidates = [name for name in table.columns if name not in taken]
    if drivers is not None:
        asked = [drivers] if isinstance(drivers, str) else drivers
        candidates = list(dict.fromkeys(find_column(table, str(name), "drivers") for name in asked))
    if len(candidates) > MOST_DRIVERS:
        raise ResidlensError(
            f"There are {len(candidates):,} drivers; the limit is {MOST_DRIVERS}. Choose with drivers=."
        )
    kept, set_aside = {}, {}
    for name in candidates:
        if name in (time, site, observed):
            raise refuse(name, "it holds the " + {time: "times", site: "sites", observed: "observations"}[name])
        if table[name].dtype.kind in "mM":
            set_aside[name] = "it holds times"
            continue
        values = driver_values(table[name], name, notes)
        leak = None if name == simulated else leaks(values, obs, sim)
        counter = "it counts rows" if not named and counts_rows(values, order, sites.codes) else None
        if reason := unusable(values) or leak or counter:
            set_aside[name] = reason
        else:
            kept[name] = values[order]

    levels = {name: list(v.categories) for name, v in kept.items() if isinstance(v, pd.Categorical)}
    step, units = usual_step(ticks(times), sites.codes), dict(table.attrs.get("units", {}))
    roles = Roles(time, site, observed, simulated, list(kept), levels, isinstance(times, pd.DatetimeIndex), step, units)
    obs, sim = obs[order], sim[order]
    left_out |= _unpaired(obs, sim, needs)
    frame = pd.DataFrame(kept, index=range(len(order)))
    return Run(roles, table.index, order, times, sites, obs, sim, frame, set_aside, left_out, notes)


def conform(table: Any, roles: Roles) -> Run:
    """Check new rows against the roles that were learned in training. Observations may be absent."""
    table = as_frame(table)
    notes = list(table.attrs.get("notes", []))
    required = [name for name in (roles.site, roles.simulated, *roles.drivers) if name is not None]
    present = {name.strip().lower() for name in table.columns}
    if absent := [name for name in required if name.strip().lower() not in present]:
        raise ResidlensError(f"The table lacks {listing(absent)}, used in training.{nearest(absent[0], table.columns)}")
    column = {name: find_column(table, name, "drivers") for name in required}
    time = _time_column(table, roles.time if str(roles.time).lower() in present else None)
    order, times, sites, left_out = _arrange(table, time, column.get(roles.site or ""))
    if isinstance(times, pd.DatetimeIndex) != roles.dated:
        raise ResidlensError(f"The times must be {'timestamps' if roles.dated else 'step numbers'}, as in training.")
    observed = find_column(table, str(roles.observed), "observed") if str(roles.observed).lower() in present else None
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


def _time_column(table: pd.DataFrame, name: str | None) -> str | None:
    wanted = str(name or "time").lower()
    in_columns = any(column.strip().lower() == wanted for column in table.columns)
    dated_index = isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)
    if not in_columns and ((dated_index and name is None) or str(table.index.name).lower() == wanted):
        return None
    return find_column(table, str(name or "time"), "time")


def _quantity(table: pd.DataFrame, name: str | None, notes: list[str]) -> np.ndarray:
    return np.full(len(table), np.nan) if name is None else measurements(table[name], name, notes)


def _arrange(
    table: pd.DataFrame, time: str | None, site: str | None
) -> tuple[np.ndarray, pd.Index, pd.Categorical, dict[str, int]]:
    """Sort by site and time, leaving out rows that have no place, and refusing two rows in one place."""
    times = as_times(table.index.to_series() if time is None else table[time], time or "index")
    sites = pd.Categorical.from_codes(np.zeros(len(table), int), [""]) if site is None else categories(table[site])
    timeless = np.asarray(times.isna()) | ~np.isfinite(ticks(times))
    counts = {"no time": int(timeless.sum()), "no site": int((~timeless & (sites.codes < 0)).sum())}
    placed = np.flatnonzero(~timeless & (sites.codes >= 0))
    if not len(placed):
        raise ResidlensError(f"No row has a time{'' if site is None else ' and a site'}. Check those columns.")
    order = placed[np.lexsort((ticks(times)[placed], sites.codes[placed]))]
    times, sites = times[order].rename(None), sites[order]
    again = np.flatnonzero((np.diff(ticks(times)) == 0) & (np.diff(sites.codes) == 0))
    if len(again):
        first = again[np.argmin(order[again + 1])]
        where = "" if site is None else f" at site {sites[first]!r}"
        raise ResidlensError(
            f"Time {times[first]}{where} is repeated, in rows {table.index[order[first]]} and "
            f"{table.index[order[first + 1]]}. If the rows are different sites or depths, name that column with site=. "
            "Otherwise remove or average the repeats."
        )
    return order, times, sites, {reason: count for reason, count in counts.items() if count}


def _unpaired(observed: np.ndarray, simulated: np.ndarray, needs: Sequence[str]) -> dict[str, int]:
    unobserved = np.isnan(observed) & ("observed" in needs)
    unsimulated = np.isnan(simulated) & ("simulated" in needs) & ~unobserved
    counts = {"no observation": int(unobserved.sum()), "no simulated value": int(unsimulated.sum())}
    return {reason: count for reason, count in counts.items() if count}
