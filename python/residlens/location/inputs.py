"""The table's columns as parts of the model: how each is changed, and what noise in them would do."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.location.experiment import Experiment, Trial, worked
from residlens.stats.scales import is_amount
from residlens.table.contract import Run, find_column

TEMPERATURE = re.compile(r".*(temp|°|deg_?[cfk]).*|t_?(air|a|as|mean|avg|min|max|2m)?( .*)?", re.IGNORECASE)
_PERCENTAGE = re.compile(r".*(humid|%).*|rh( .*)?", re.IGNORECASE)
_NOISE = 0.25  # of an amount's logarithm, as for a catchment's daily rain. Only its pattern is used, not its size.
_MOST_NOISY_RUNS, _FEWEST_NOISY_RUNS = 20, 4


@dataclass(frozen=True, eq=False)
class Input:
    """A column, by site and time. A move multiplies it by exp(move), or else adds ``move * unit``."""

    name: str
    values: np.ndarray
    unit: float | None
    ceiling: float
    is_amount: bool

    def moved(self, move: np.ndarray | float) -> np.ndarray:
        """The values after a move, which may differ by row."""
        values = self.values * np.exp(move) if self.unit is None else self.values + move * self.unit
        return np.asarray(np.minimum(values, self.ceiling))


def candidate_inputs(run: Run, table: pd.DataFrame, named: list[str] | str | None) -> list[Input]:
    """The columns that were named; or else every numeric driver, and every column that holds one number."""
    columns = {str(name): column.to_numpy() for name, column in run.drivers.select_dtypes("number").items()}
    for name in run.set_aside:
        if table[name].dtype.kind in "iuf" and table[name].nunique() == 1:
            columns[name] = table[name].to_numpy(float, na_value=np.nan)[run.order]
    if named is not None:
        names = [find_column(table, str(name), "inputs") for name in ([named] if isinstance(named, str) else named)]
        for name in [name for name in names if name not in columns][:1]:
            raise ResidlensError(
                f"Column {name!r} is not a numeric driver, so it cannot be changed. Leave it out of inputs."
            )
        columns = {name: columns[name] for name in names}
    return [_described(name, values, run) for name, values in columns.items()]


def _described(name: str, values: np.ndarray, run: Run) -> Input:
    unit = run.roles.units.get(name, "")
    label, (low, high) = f"{name} {unit}".strip(), np.nanquantile(values, [0.01, 0.99])
    if TEMPERATURE.fullmatch(label) or low < -0.05 * abs(high):  # Its zero is arbitrary, or it has both signs.
        return Input(name, values, float(np.nanstd(values) / 3 or 1), np.inf, False)
    full = 100 if high > 1.1 else 1
    ceiling = max(full, np.nanmax(values)) if _PERCENTAGE.fullmatch(label) else np.inf
    return Input(name, values, None, ceiling, is_amount(values, run.site, unit))


def noisy_runs(
    experiment: Experiment, inputs: list[Input], moves: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Runs with noise added to the amounts, such as rain; and runs with each amount's extremes drawn in.

    A noisy measurement's extremes are too extreme, so drawing them in improves even a sound model (regression
    calibration: Carroll et al. 2006, chapter 4).
    """
    amounts = [one for one in inputs if one.is_amount]
    count = min(most - len(amounts), _MOST_NOISY_RUNS) if amounts else 0
    count = count if count >= _FEWEST_NOISY_RUNS else 0
    trials = []
    for _ in range(count):
        noisy = {one.name: one.moved(rng.normal(-(_NOISE**2) / 2, _NOISE, len(one.values))) for one in amounts}
        trials.append(Trial(f"noise added to {', '.join(noisy)}", moves, noisy))
    for one in amounts[:most]:
        drawn = np.maximum(one.values, 0) ** 0.9
        drawn *= np.nansum(one.values) / np.nansum(drawn)
        trials.append(Trial(f"{one.name} with its extremes drawn in", moves, {one.name: drawn}))
    noisy_ones, drawn_in = np.split(experiment.run(trials), [count])
    return noisy_ones[worked(noisy_ones)], drawn_in[worked(drawn_in)]
