"""The probability-distributed model (Moore 2007): a Pareto soil store, three quick tanks and one slow tank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.models import pdm_kernel
from residlens.storage.stored import Stored
from residlens.table.contract import Run, as_frame, find_column, prepare
from residlens.table.times import DAY, duration_text
from residlens.table.values import measurements

_RANGES = {
    "cmax": (1.0, 500.0),
    "b": (0.1, 2.0),
    "quick_share": (0.1, 0.99),
    "slow_rate": (0.0, 0.1),
    "quick_rate": (0.1, 0.99),
}
_POSSIBLE = {"cmax": (1e-9, 1e9), "b": (0, 100), "quick_share": (0, 1), "slow_rate": (0, 1), "quick_rate": (0, 1)}
_STEP_SLACK = 0.12  # Lets through days of 23 or 25 hours, and calendar months.


@dataclass(frozen=True, eq=False)
class Forcing:
    """Checked forcing, sorted by site and time, which runs many parameter sets at once."""

    order: np.ndarray  # the table's position of each step
    rain: np.ndarray
    pet: np.ndarray
    fresh: np.ndarray  # True on a site's first step
    days: float  # in one step

    def start(self, sets: Mapping[str, Any]) -> np.ndarray:
        """The state of each parameter set before the first step."""
        cmax, b, share, *daily = _checked(sets)
        slow, quick = daily if self.days == 1 else (1 - (1 - rate) ** self.days for rate in daily)
        return pdm_kernel.pack(cmax, b, share, slow, quick)

    def advance(self, state: np.ndarray, sets: int, steps: slice) -> np.ndarray:
        """Move ``state`` through ``steps``, which must follow the last ones. Returns flow, as steps x sets."""
        rain = self.rain[steps]
        flow = np.empty((len(rain), sets))
        pdm_kernel.advance(state, rain, self.pet[steps], self.fresh[steps], flow)
        return flow


@dataclass(frozen=True)
class PDM(Stored):
    """The model, reading the columns ``rain`` and ``pet``: depths for each step, in the unit of ``cmax``.

    The stores start empty at each site. Rates are for a day, and a numbered step counts as one day.

    >>> table = pd.DataFrame({"time": [1, 2], "rain": [30.0, 0.0], "pet": 0.0})
    >>> pdm({"cmax": 10, "b": 0, "quick_share": 0, "slow_rate": 0.5, "quick_rate": 0.5}, table).round(6)
    array([10.,  5.])
    """

    rain: str = "rain"
    pet: str = "pet"

    required: ClassVar[tuple[str, ...]] = tuple(_RANGES)
    warmup_days: ClassVar[int] = 365

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The ranges that are customary for the Leaf River, in millimetres and days."""
        return dict(_RANGES)

    def __call__(self, parameters: Mapping[str, float], table: pd.DataFrame) -> np.ndarray:
        """The flow on each row of ``table``, as a depth for each step."""
        forcing = self.batch(table)
        state = forcing.start({name: [value] for name, value in dict(parameters).items()})
        return forcing.advance(state, 1, slice(None))[np.argsort(forcing.order), 0]

    def balance(self, parameters: Mapping[str, float], table: pd.DataFrame) -> pd.DataFrame:
        """Each row's flow and evaporation, and the water left in the soil, the quick tanks and the slow tank."""
        forcing = self.batch(table)
        state = forcing.start({name: [value] for name, value in dict(parameters).items()})
        steps = [
            (forcing.advance(state, 1, slice(step, step + 1))[0, 0], *pdm_kernel.first_account(state))
            for step in range(len(table))
        ]
        names = ["flow", "evaporation", "soil", "quick", "slow"]
        return pd.DataFrame(np.array(steps)[np.argsort(forcing.order)], index=table.index, columns=names)

    def batch(self, table: pd.DataFrame, *, time: str | None = None, site: str | None = None) -> Forcing:
        """Check the forcing once, for any number of runs."""
        table = as_frame(table)
        run = prepare(table, time=time, site=site, drivers=[], needs=())
        if len(run.order) < len(table):
            row = table.index[np.setdiff1d(np.arange(len(table)), run.order)[0]]
            raise ResidlensError(f"Row {row} has no time or no site, so PDM cannot place it. Mend or remove that row.")
        fresh = np.diff(run.site, prepend=-1) != 0
        _refuse_gaps(run, fresh)
        rain, pet = _depths(table, self.rain, "rain", run), _depths(table, self.pet, "pet", run)
        return Forcing(run.order, rain, pet, fresh, run.roles.step / DAY if run.roles.dated else 1.0)


pdm = PDM()


def _refuse_gaps(run: Run, fresh: np.ndarray) -> None:
    uneven = np.flatnonzero((np.abs(np.diff(run.tick) / run.roles.step - 1) > _STEP_SLACK) & ~fresh[1:])
    if len(uneven):
        at = uneven[0]
        raise ResidlensError(
            f"PDM needs a row every {duration_text(run.roles.step, run.roles.dated)}, but the time jumps from "
            f"{run.times[at]} to {run.times[at + 1]} at row {run.labels[run.order[at + 1]]} ({len(uneven):,} such "
            "gaps in all). Fill in the forcing, or use an unbroken period. Observations may stay missing."
        )


def _depths(table: pd.DataFrame, name: str, option: str, run: Run) -> np.ndarray:
    name = find_column(table, name, option)
    depths = measurements(table[name], name, [])[run.order]
    for fault, rows in (("missing", np.flatnonzero(np.isnan(depths))), ("negative", np.flatnonzero(depths < 0))):
        if len(rows):
            raise ResidlensError(
                f"Column {name!r} is {fault} in row {run.labels[run.order[rows[0]]]}, at {run.times[rows[0]]} "
                f"({len(rows):,} such rows in all). PDM needs a depth of zero or more on every step: fill these in, "
                "or use an unbroken period."
            )
    return depths


def _checked(sets: Mapping[str, Any]) -> list[np.ndarray]:
    if unknown := [name for name in sets if name not in _RANGES]:
        raise ResidlensError(
            f"PDM has no parameter {unknown[0]!r}.{nearest(unknown[0], _RANGES)} It has {listing(_RANGES)}."
        )
    if absent := [name for name in _RANGES if name not in sets]:
        raise ResidlensError(f"PDM needs a value for {listing(absent)}.")
    columns = [np.asarray(sets[name], dtype=float) for name in _RANGES]
    for (name, (low, high)), values in zip(_POSSIBLE.items(), columns, strict=True):
        if not (possible := (values >= low) & (values <= high)).all():
            raise ResidlensError(f"PDM's {name} must be from {low:g} to {high:g}, not {values[~possible][0]:g}.")
    return columns
