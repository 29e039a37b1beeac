"""The starting point: what was given, the first runs, and which parameters and inputs the model answers to."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.glue.record import VALIDATION, WARMUP
from residlens.glue.runs import Behavioural
from residlens.location.constants import STEP, Profile
from residlens.location.experiment import Experiment, Trial, worked
from residlens.location.inputs import Input
from residlens.location.misfit import Target

_HELD_OUT = 0.25
_ROUNDING = 1e-7  # of the simulation's spread: what another processor or order of summing may change


def given(
    model: Any, table: Any, parameters: Any, ranges: Any, simulations: Any, roles: dict[str, Any]
) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
    """The arguments, with what an ensemble or the model itself can supply."""
    if (model is None) == (simulations is None):
        raise ResidlensError("Give a model to run, or simulations= with the outputs of the planned sets, but not both.")
    ensemble = next((one for one in (model, parameters) if isinstance(one, Behavioural)), None)
    if ensemble is not None:
        runs = ensemble.runs
        if runs.structure is not None:
            raise ResidlensError("This ensemble pools several structures. Give the ensemble of one of them.")
        if parameters is None or parameters is ensemble:
            parameters = ensemble.parameters.loc[ensemble.weights.idxmax()]
        ranges = runs.settings.get("ranges") if ranges is None else ranges
        if table is None and runs._record is not None:
            table, roles = runs._record.table, _roles_of(runs._record, roles)
        if model is ensemble and (model := runs._sources[0].model if runs._sources else None) is None:
            raise ResidlensError("This ensemble does not hold its model. Attach it with .with_model(model).")
    if parameters is None and hasattr(model, "configure"):  # The heat model holds its own values.
        numbers = {name: value for name, value in model.values.items() if isinstance(value, int | float)}
        parameters = {name: numbers[name] for name in ranges or model.ranges if name in numbers} or None
    if parameters is None:
        raise ResidlensError("Give the model's present values, as in parameters={'k': 0.3}.")
    if table is None and simulations is None:
        raise ResidlensError("Give the table, with the observations and whatever the model reads.")
    validation = _HELD_OUT if roles["validation"] is None else roles["validation"]
    return (
        model,
        table,
        parameters,
        ranges,
        roles | {"validation": None if np.array_equal(validation, 0) else validation},
    )


def _roles_of(record: Any, roles: dict[str, Any]) -> dict[str, Any]:
    rows = record.rows.iloc[record.order]
    warming, held_out = rows[rows["period"] == WARMUP], rows["time"][rows["period"] == VALIDATION]
    own = {name: getattr(record.roles, name) for name in ("observed", "time", "site")}
    own["warmup"] = (
        int(warming.groupby("site", observed=True).size().max()) if "site" in rows and len(warming) else len(warming)
    )
    own["validation"] = (held_out.min(), held_out.max()) if len(held_out) else None
    return {name: own[name] if value is None else value for name, value in roles.items()}


def _check_repeat(experiment: Experiment, subject: str, current: np.ndarray, again: np.ndarray) -> None:
    if (apart := np.nan_to_num(np.abs(again - current))).max() > _ROUNDING * np.nanstd(current):
        row = experiment.record.rows.index[experiment.record.order[apart.argmax()]]
        raise ResidlensError(
            f"{subject} gave different results twice with the same values: {current[apart.argmax()]:.6g} and "
            f"{again[apart.argmax()]:.6g} in row {row}. A change could not be told from that. Give it a fixed seed, "
            "and start each run from the same state."
        )


def _like_noise(profile: Profile) -> bool:
    """Whether three runs are equally far apart, as random ones are. A parameter's effect would put them in a line."""
    runs = profile.simulations
    apart = np.sqrt(np.nansum((runs - np.roll(runs, 1, axis=0)) ** 2, axis=1))
    return bool(len(runs) == 3 and apart.min() > 0.8 * apart.max())


def first_runs(experiment: Experiment, model: str) -> tuple[np.ndarray, list[Profile]]:
    """The present run, which is made twice, and then each parameter lower and higher."""
    present = Trial("the present values", np.zeros(len(experiment.free)))
    current, again = experiment.run([present, present])
    for _, why in experiment.failures:
        raise ResidlensError(f"The model {model!r} fails with its present values: {why}")
    _check_repeat(experiment, f"The model {model!r}", current, again)
    profiles = [Profile(place, one.ends, {0.0: current}) for place, one in enumerate(experiment.free)]
    wanted = [(profile, move) for profile in profiles for move in experiment.free[profile.place].first_moves]
    for _ in range(2):  # Where a move fails, half of it may not.
        simulations = experiment.run([experiment.alone(profile.place, move) for profile, move in wanted])
        for (profile, move), simulated in zip(wanted, simulations, strict=True):
            profile.add(move, simulated)
        wanted = [(profile, move / 2) for profile, move in wanted if move not in profile.runs]
        wanted = [(profile, move) for profile, move in wanted if move not in profile.runs][: experiment.left]
    return current, profiles


def from_plan(experiment: Experiment, sets: pd.DataFrame, made: Any) -> tuple[np.ndarray, list[Profile]]:
    """The same, from runs that were made elsewhere."""
    if 0 in made.failures:
        raise ResidlensError(f"Run {sets.index[0]}, with the present values, failed: {made.failures[0]}. Run it again.")
    current, profiles = made.simulations[0], []
    for place, one in enumerate(experiment.free):
        profiles.append(Profile(place, one.ends, {0.0: current}))
        for run in np.flatnonzero(sets[one.name] != one.value):
            move = float(one.move_to(sets[one.name].iloc[run]))
            profiles[-1].add(move, made.simulations[run])
            if run in made.failures:
                label = f"run {sets.index[run]}, {experiment.alone(place, move).label}"
                experiment.failures.append((label, made.failures[run]))
    repeats = [run for run in np.flatnonzero((sets == sets.iloc[0]).all(axis=1))[1:] if run not in made.failures]
    for run in repeats:
        _check_repeat(
            experiment, f"In runs {sets.index[0]} and {sets.index[run]}, the model", current, made.simulations[run]
        )
    if not repeats and (noisy := [experiment.free[one.place].name for one in profiles if _like_noise(one)]):
        raise ResidlensError(
            f"The runs that change {listing(noisy)} differ as if at random, so the model may give different results "
            "twice. To check that, add the first set again as a further run."
        )
    return current, profiles


def _differs(simulations: np.ndarray, current: np.ndarray, target: Target) -> bool:
    return bool(np.abs(simulations - current)[..., target.rows].max() > _ROUNDING * current[target.rows].std())


def with_an_effect(
    experiment: Experiment, profiles: list[Profile], current: np.ndarray, target: Target
) -> tuple[list[Profile], dict[str, str]]:
    """The profiles that can be ranked, and why the others cannot."""
    kept, not_ranked = [], {}
    for profile in profiles:
        name = experiment.free[profile.place].name
        if len(profile.runs) == 1:
            not_ranked[name] = "every run that changed it failed"
        elif not _differs(profile.simulations, current, target):
            low, high = experiment.free[profile.place].moved(profile.grid()[[0, -1]])
            not_ranked[name] = f"it has no effect on the simulation, from {low:.4g} to {high:.4g}"
        else:
            kept.append(profile)
    if not kept:
        cause = f"The first failure: {experiment.failures[0][1]}" if experiment.failures else "None has any effect"
        raise ResidlensError(f"None of {listing(not_ranked)} can be ranked. {cause}. Check that the model uses them.")
    return kept, not_ranked


def read_by_the_model(
    experiment: Experiment, inputs: list[Input], current: np.ndarray, target: Target, not_ranked: dict[str, str]
) -> list[Input]:
    """The columns that change the simulation. The others serve only as conditions."""
    most, present = experiment.left // 6, np.zeros(len(experiment.free))
    not_ranked |= {one.name: "the budget has no run for it" for one in inputs[most:]}
    trials = [Trial(f"{one.name} raised", present, {one.name: one.moved(STEP)}) for one in inputs[:most]]
    kept = []
    for one, simulated in zip(inputs, experiment.run(trials), strict=False):
        if not worked(simulated):
            not_ranked[one.name] = "the run that changed it failed"
        elif _differs(simulated, current, target):
            kept.append(one)
    return kept
