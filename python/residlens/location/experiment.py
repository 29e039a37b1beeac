"""The runs that are made, within a budget. A run that fails is recorded by what it changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from residlens.glue.record import GlueRecord
from residlens.location.parameters import Parameter

if TYPE_CHECKING:
    from residlens.glue.runner import Runner

_TABLES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Trial:
    """One run: a move for each free parameter, and new values, by site and time, for some inputs."""

    label: str
    moves: np.ndarray
    inputs: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(eq=False)
class Experiment:
    """Runs trials. With no ``runner`` it has only the runs that were made elsewhere, and none left."""

    runner: "Runner | None"
    record: GlueRecord
    values: dict[str, float]
    free: list[Parameter]
    budget: int
    advance: Callable[[int], None]
    made: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)

    @property
    def left(self) -> int:
        """How many more runs may be made."""
        return self.budget - self.made

    def parameters(self, moves: np.ndarray) -> dict[str, float]:
        """Every parameter's value after these moves."""
        return self.values | {one.name: float(one.moved(move)) for one, move in zip(self.free, moves, strict=True)}

    def alone(self, place: int, move: float) -> Trial:
        """The trial that moves one parameter."""
        one = self.free[place]
        return Trial(f"{one.name} = {one.moved(move):.4g}", move * np.eye(len(self.free))[place])

    def run(self, trials: Sequence[Trial]) -> np.ndarray:
        """Trials x rows, by site and time. A trial that fails, or that the budget does not reach, is all NaN."""
        simulations = np.full((len(trials), len(self.record.order)), np.nan)
        trials = trials[: self.left]
        width = _TABLES_AT_ONCE if any(trial.inputs for trial in trials) else len(trials)
        for first in range(0, len(trials), max(width, 1)):
            assert self.runner is not None
            batch = trials[first : first + width]
            sets, tables = [self.parameters(trial.moves) for trial in batch], [self._table(trial) for trial in batch]
            made = self.runner.run(sets, tables if any(trial.inputs for trial in batch) else None)
            simulations[first : first + len(batch)] = made.simulations
            self.failures += [(batch[place].label, why) for place, why in sorted(made.failures.items())]
            self.made += len(batch)
            self.advance(len(batch))
        return simulations

    def _table(self, trial: Trial) -> pd.DataFrame | None:
        if not trial.inputs:
            return None
        table = self.record.table.copy(deep=False)
        for name, values in trial.inputs.items():
            # Gaps, and codes for them, reach the model as they always did.
            column, known = pd.to_numeric(table[name], errors="coerce").to_numpy(float, copy=True), np.isfinite(values)
            column[self.record.order[known]] = values[known]
            table[name] = column
        return table


def worked(simulations: np.ndarray) -> np.ndarray:
    """Which runs gave values."""
    return np.asarray(np.isfinite(simulations).any(axis=-1))
