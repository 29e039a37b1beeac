"""The parameters under suspicion, the scale on which each is moved, and the first 2p + 1 runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.glue.sampling import as_ranges
from residlens.glue.tables import parameter_table

DOUBLING = float(np.log(2))
MOST_PARAMETERS = 100
_DEFAULT_REACH = 8.0  # With no range, a value may be divided or multiplied by this.


@dataclass(frozen=True)
class Parameter:
    """A value and its range. A *move* is the distance from that value: log(new / value), where that makes sense.

    A range that holds negative numbers is linear. A narrow one is stretched, so that it always spans two doublings.
    """

    name: str
    value: float
    low: float
    high: float

    def _scaled(self, value: Any) -> Any:
        return value if self.low < 0 else np.log(value + self._offset)

    @property
    def _offset(self) -> float:
        return 0.02 * self.high if self.low == 0 else 0.0

    @property
    def _unit(self) -> float:
        span = self._scaled(self.high) - self._scaled(self.low)
        return float(span / (4 * DOUBLING) if self.low < 0 else min(1, span / (2 * DOUBLING)))

    def move_to(self, value: Any) -> Any:
        """The move that gives this value."""
        return (self._scaled(value) - self._scaled(self.value)) / self._unit

    def moved(self, move: Any) -> Any:
        """The value after a move, kept within the range."""
        scaled = self._scaled(self.value) + move * self._unit
        value = np.clip(scaled if self.low < 0 else np.exp(scaled) - self._offset, self.low, self.high)
        return np.select(
            [move == 0, move <= self.ends[0], move >= self.ends[1]], [self.value, self.low, self.high], value
        )

    @property
    def ends(self) -> tuple[float, float]:
        """The moves to the ends of the range."""
        return float(self.move_to(self.low)), float(self.move_to(self.high))

    @property
    def first_moves(self) -> tuple[float, float]:
        """To half and to twice the value. At an end of the range, both lead inwards."""
        down, up = max(self.ends[0], -DOUBLING), min(self.ends[1], DOUBLING)
        return (up / 2, up) if down > -0.1 else (down, down / 2) if up < 0.1 else (down, up)


def starting_values(given: Any) -> dict[str, float]:
    """One parameter set, from a dict, a series, or a table or file with one row."""
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame([dict(given.items())])
    if not isinstance(given, pd.DataFrame | str | os.PathLike):
        raise ResidlensError(f"Give the model's present values by name, as in parameters={{'k': 0.3}}, not {given!r}.")
    sets = parameter_table(given)
    if len(sets) != 1:
        raise ResidlensError(
            f"parameters holds {len(sets):,} sets. Give one, with a column for each parameter; or give simulations= "
            "too, if these are the planned sets."
        )
    return {str(name): float(value) for name, value in sets.iloc[0].items()}


def free_parameters(values: dict[str, float], ranges: Any, own: Any, notes: list[str]) -> list[Parameter]:
    """Those that may move. ``own`` are the model's ranges, which serve where ``ranges`` gives none."""
    given = {} if ranges is None else as_ranges(ranges)
    if unknown := [name for name in given if name not in values]:
        raise ResidlensError(
            f"ranges names {unknown[0]!r}, which has no value in parameters.{nearest(unknown[0], values)} "
            f"Those that have are {listing(values)}."
        )
    free = []
    for name, value in values.items():
        ends = given.get(name, (own or {}).get(name))
        if ends is None and value <= 0:
            raise ResidlensError(f"{name!r} is {value:g}, so it cannot be halved and doubled. Give it a range.")
        low, high = (value / _DEFAULT_REACH, value * _DEFAULT_REACH) if ends is None else map(float, ends)
        if not low <= value <= high:
            notes.append(f"{name} is {value:g}, which is outside its range of {low:g} to {high:g}.")
        if low < high:
            free.append(Parameter(name, value, min(low, value), max(high, value)))
    if not 0 < len(free) <= MOST_PARAMETERS:
        raise ResidlensError(
            f"{len(free):,} parameters are free, and locate takes from 1 to {MOST_PARAMETERS}. "
            "A range with equal ends fixes one."
        )
    return free


def locate_plan(parameters: Any, ranges: Any = None) -> pd.DataFrame:
    """The 2p + 1 sets to run elsewhere: the present values, then each parameter lower and higher.

    >>> locate_plan({"k": 0.2})["k"].tolist()
    [0.2, 0.1, 0.4]
    """
    return planned_sets(parameters, ranges, None)


def planned_sets(parameters: Any, ranges: Any, own: Any) -> pd.DataFrame:
    """The same, within a model's ``own`` ranges."""
    values = starting_values(parameters)
    free = free_parameters(values, ranges, own, [])
    changes = [{one.name: float(f"{one.moved(move):.12g}")} for one in free for move in one.first_moves]
    return pd.DataFrame([values | change for change in [{}, *changes]]).rename_axis("run")


def read_plan(sets: pd.DataFrame, ranges: Any, notes: list[str]) -> tuple[dict[str, float], list[Parameter]]:
    """The present values and the free parameters of sets that were run elsewhere. The ranges hold every set."""
    changed = sets != sets.iloc[0]
    for run in sets.index[changed.sum(axis=1) > 1][:1]:
        raise ResidlensError(
            f"Run {run} differs from the first in {listing(sets.columns[changed.loc[run]])}. The first set must hold "
            "the present values, and each other set must change one of them, as the sets of a plan do."
        )
    values, given = starting_values(sets[:1]), {} if ranges is None else as_ranges(ranges)
    for name, column in sets.items():
        low, high = column.min(), column.max()
        usual = (low / 4, high * 4) if 0 < low < high else (low, high)
        ends = given.get(str(name), usual) if low < high else usual
        given[str(name)] = min(ends[0], low), max(ends[1], high)
    return values, free_parameters(values, given, None, notes)
