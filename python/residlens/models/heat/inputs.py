"""Find each quantity among the given values, the table and the reach, and interpolate it in time and distance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.models.heat.quantities import QUANTITIES, check, check_unit, refuse_unknown
from residlens.table.columns import words
from residlens.table.contract import Run, as_frame, find_column, optional_column
from residlens.table.files.names import units_of
from residlens.table.times import as_times, duration_text, ticks
from residlens.table.values import measurements


@dataclass(frozen=True, eq=False)
class Field:
    """Values at times x distances. They are linear in between, and constant beyond the ends."""

    values: np.ndarray
    ticks: np.ndarray = field(default_factory=lambda: np.zeros(1))
    distances: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def at(self, tick: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Times x distances, with a length of 1 along an axis on which nothing varies."""
        return _between(_between(self.values, self.ticks, tick).T, self.distances, distance).T


def _between(rows: np.ndarray, knots: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if len(knots) == 1:
        return rows
    after = np.clip(np.searchsorted(knots, wanted), 1, len(knots) - 1)
    share = np.clip((wanted - knots[after - 1]) / (knots[after] - knots[after - 1]), 0, 1)[:, None]
    return rows[after - 1] * (1 - share) + rows[after] * share


class ReachInputs:
    """The table and the reach of one run, from which each quantity's field is made."""

    def __init__(self, table: pd.DataFrame, run: Run, reach: pd.DataFrame | None, longest_gap: float) -> None:
        self.table, self.run = table, run
        self.ticks, self.first_row, self.moment = np.unique(run.tick, return_index=True, return_inverse=True)
        self.longest_gap = max(3600 * longest_gap, 3 * float(np.median(np.diff(self.ticks, append=self.ticks[-1]))))
        self.reach = None if reach is None else as_frame(reach)

    def fields(self, values: Mapping[str, Any]) -> dict[str, Field]:
        """Every quantity that has a value. One that is given wins, then a column of the table, then the reach."""
        refuse_unknown(values)
        along, found = self._profiles(), {}
        for name, quantity in QUANTITIES.items():
            given = values[name] if name in values else self._column(name)
            if given is not None:
                found[name] = self.field(given, name)
            elif name in along and name not in values:
                found[name] = along[name]
            elif quantity.default is not None:
                found[name] = self.field(quantity.default, name)
        if "discharge" in along:  # its gains and losses hold, whatever flow enters the reach
            found["discharge_profile"] = along["discharge"]
        return found

    def _column(self, name: str) -> str | None:
        """The table's column of that name, which may be followed by a unit, as in 'longwave (W/m2)'."""
        if (exact := optional_column(self.table, None, name)) is not None:
            return exact
        found = [column for column in self.table if words(column) == words(name) and self._unit(column)]
        if len(found) > 1:
            raise ResidlensError(f"{listing(found)} could each be {name}. Choose one, with configure({name}=...).")
        return found[0] if found else None

    def _unit(self, column: str) -> str:
        return self.run.roles.units.get(column) or units_of([column], []).get(column, "")

    def field(self, given: Any, name: str) -> Field:
        """A number, or the column of the table that ``given`` names."""
        if isinstance(given, str):
            return self._series(find_column(self.table, given, name), name)
        if not isinstance(given, Real) or np.isnan(float(given)):
            raise ResidlensError(f"{name} must be a number or the name of a column of the table, not {given!r}.")
        return Field(check(np.array([float(given)]), name, f"{name}=")[None])

    def _series(self, column: str, name: str) -> Field:
        check_unit(self._unit(column), name, column, hourly=self.run.roles.step == 3600)
        values = check(measurements(self.table[column], column, []), name, f"Column {column!r}", self.table.index)
        values, series = values[self.run.order], np.full(len(self.ticks), np.nan)
        known = ~np.isnan(values)
        series[self.moment[known]] = values[known]
        if len(differs := np.flatnonzero(known & (values != series[self.moment]))):
            raise ResidlensError(
                f"Column {column!r} differs between sites at {self.run.times[differs[0]]}, but the table gives one "
                "value for each time. Put what varies along the reach in reach=."
            )
        known = ~np.isnan(series)
        gaps = np.diff(self.ticks[known], prepend=self.ticks[0], append=self.ticks[-1])
        if not known.any() or gaps.max() > self.longest_gap:
            start = self.run.times[self.first_row[np.append(0, np.flatnonzero(known))[gaps.argmax()]]]
            raise ResidlensError(
                f"Column {column!r} has no value for {duration_text(gaps.max(), True)} after {start}. Fill the gap, "
                "run each side of it apart, or allow a straight line across it with longest_gap= (hours)."
            )
        return Field(series[known, None], self.ticks[known])

    def distances(self) -> np.ndarray:
        """The distance of each row of the reach."""
        if self.reach is None:
            return np.zeros(0)
        if "distance" not in self.reach:
            raise ResidlensError("The reach needs a column 'distance': metres from its upstream end.")
        distance = measurements(self.reach["distance"], "distance", [])
        if not (distance >= 0).all():
            raise ResidlensError(
                "Every row of the reach needs a 'distance' of at least 0: metres from its upstream end."
            )
        return distance

    def _profiles(self) -> dict[str, Field]:
        if self.reach is None:
            return {}
        distance, tick = self.distances(), np.zeros(len(self.reach))
        if "time" in self.reach and self.reach["time"].notna().any():
            times = as_times(self.reach["time"], "time")
            if not isinstance(times, pd.DatetimeIndex) or (times.tz is None) != (self.run.times.tz is None):
                raise ResidlensError("The reach's times must be timestamps, with a zone only if the table's have one.")
            tick = np.where(times.isna(), self.ticks[0], ticks(times))
        names = [name for name in self.reach.columns if name not in ("distance", "time")]
        refuse_unknown(names)
        found = {}
        for name in names:
            values = check(measurements(self.reach[name], name, []), name, f"The reach's {name!r}", self.reach.index)
            if (known := ~np.isnan(values)).any():
                found[name] = _profile(values[known], tick[known], distance[known], name)
        return found


def _profile(values: np.ndarray, tick: np.ndarray, distance: np.ndarray, name: str) -> Field:
    order = np.lexsort((distance, tick))
    values, tick, distance = values[order], tick[order], distance[order]
    if len(again := np.flatnonzero((np.diff(tick) == 0) & (np.diff(distance) == 0))):
        raise ResidlensError(f"The reach gives {name!r} twice at {distance[again[0]]:g} m. Keep one of those rows.")
    (times, starts), knots = np.unique(tick, return_index=True), np.unique(distance)
    surveys = zip(np.split(distance, starts[1:]), np.split(values, starts[1:]), strict=True)
    return Field(np.array([np.interp(knots, *survey) for survey in surveys]), times, knots)
