"""Locate a fault: would another parameter value mend the model, or which part would have to vary, and with what?"""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.regimes import Regimes
from residlens.errors import ResidlensError, checked_seed, fraction, one_of, whole_number
from residlens.glue.record import CALIBRATION, WARMUP, GlueRecord, make_record
from residlens.glue.runner import Runner
from residlens.glue.tables import parameter_table, read_outputs
from residlens.location import checks, constants, processes, ranking, start
from residlens.location.conditions import conditions
from residlens.location.constants import Profile
from residlens.location.experiment import Experiment, worked
from residlens.location.inputs import Input, candidate_inputs, noisy_runs
from residlens.location.misfit import Misfit, Target, fit_misfit
from residlens.location.parameters import free_parameters, read_plan, starting_values
from residlens.location.ranking import Ranking
from residlens.location.result import Location
from residlens.location.snow import snowpacks
from residlens.location.verdict import verdict
from residlens.progress import progress
from residlens.stats.scales import is_amount, site_scales
from residlens.stats.transforms import TRANSFORMS, learn_transform
from residlens.storage.atomic import PathLike
from residlens.table.contract import Run, prepare

RUNS_FOR_A_PARAMETER = 40
_FEWEST_TIMES = 100
_MOST_VALUES = 100_000_000  # rows x the runs that are held


def locate(
    model: Any,
    table: pd.DataFrame | None = None,
    *,
    parameters: Any = None,
    ranges: Any = None,
    simulations: Any = None,
    inputs: list[str] | str | None = None,
    drivers: list[str] | str | None = None,
    diagnosis: Any = None,
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    warmup: Any = None,
    validation: Any = None,
    transform: str | None = None,
    budget: int | None = None,
    level: float = 0.95,
    workers: int | None = None,
    timeout: float | None = None,
    checkpoint: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Location:
    """Find the parameter, or the missing process, that would mend ``model(parameters, table)``.

    ``model`` is anything that ``glue.run`` takes, or a behavioural ensemble. For runs made elsewhere it is None, and
    ``simulations`` holds the outputs for the sets of ``locate_plan``. docs/locate.md describes the options.
    """
    level, seed, notes = fraction("level", level), checked_seed(seed), list[str]()
    roles = {"observed": observed, "time": time, "site": site, "warmup": warmup, "validation": validation}
    model, table, parameters, ranges, roles = start.given(model, table, parameters, ranges, simulations, roles)
    with ExitStack() as stack:
        if simulations is None:
            values = starting_values(parameters)
            free = free_parameters(values, ranges, getattr(model, "ranges", None), notes)
            record = make_record(table, warmup_days=getattr(model, "warmup_days", 0), **roles)
            budget = RUNS_FOR_A_PARAMETER * len(free) if budget is None else budget
            budget = whole_number("budget", budget, 2 * len(free) + 2)
            work = {"workers": workers, "timeout": timeout, "checkpoint": checkpoint, "scheduler": scheduler}
            runner = stack.enter_context(Runner(model, record, **work))
        else:
            sets = parameter_table(parameters)
            values, free = read_plan(sets, ranges, notes)
            record, made = read_outputs(simulations, table, sets.index, **roles)
            runner, budget = None, 0
        columns = {name: getattr(record.roles, name) for name in ("observed", "time", "site")}
        run = prepare(record.table, drivers=drivers, needs=("observed",), **columns)
        run = replace(run, observed=record.rows["observed"].to_numpy()[record.order])  # with detection limits
        target = _target(record, run, transform, len(free))
        changeable = candidate_inputs(run, record.table, inputs) if runner and runner.reads_table else []
        regimes = Regimes.of(diagnosis, notes)
        if regimes.rows is not None and np.isnan(regimes.match(run)).all():
            raise ResidlensError(
                "No row has a site and time that the diagnosis covers. Give the diagnosis of this run."
            )
        experiment = Experiment(runner, record, values, free, budget, stack.enter_context(progress("Locating", budget)))

        name = getattr(model, "__name__", type(model).__name__) if runner else "runs made elsewhere"
        current, profiles = start.first_runs(experiment, name) if runner else start.from_plan(experiment, sets, made)
        profiles, not_ranked = start.with_an_effect(experiment, profiles, current, target)
        changeable = start.read_by_the_model(experiment, changeable, current, target, not_ranked)
        ranked, misfit = _search(experiment, run, target, current, profiles, changeable, np.random.default_rng(seed))
        outcome = verdict(ranked.constants_gain, ranked.process_gain, bool(ranked.unexplained))
        change, moves, after, was_run = _suggested(experiment, ranked, outcome)

    notes += ranking.cautions(ranked, experiment)
    rows = record.rows.iloc[record.order].reset_index(drop=True).assign(current=current)
    rows = rows.assign(**{"refitted": ranked.fit.simulated} if outcome == "structure" else {})
    rows = rows.assign(**{} if after is None else {"suggested": after})
    comparison, judgements = checks.judged(rows, run, target.transform, level, seed, notes)
    scored = (rows["period"] != WARMUP).to_numpy() & np.isfinite(run.observed)
    mended = ({} if after is None else {"the suggested change": after}) | ranking.mended_runs(ranked, experiment)
    transformed = target.transform.kind if target.transform else "none"
    return Location(
        verdict=outcome,
        p_value=min(*ranked.p_constants.values(), *ranked.p_processes.values(), 1.0),
        parameters=ranking.parameter_table(ranked, experiment, level),
        processes=ranking.process_table(ranked, experiment),
        together=ranked.together,
        change=change,
        suggested=experiment.parameters(moves),
        was_run=was_run,
        holds=checks.holds(judgements),
        checks=judgements,
        comparison=comparison,
        regimes=checks.by_regime(regimes, run, current, mended, scored),
        profiles=ranking.profile_table(ranked, experiment, current, misfit),
        rows=run.labelled(rows),
        failures=pd.DataFrame(experiment.failures, columns=["run", "reason"]),
        not_ranked=not_ranked,
        runs=experiment.made if runner else len(sets),
        roles=run.roles,
        settings={"model": name, "transform": transformed, "budget": budget, "level": level, "seed": seed}
        | {"inputs": [one.name for one in changeable], "refitted": ranked.fit.was_run},
        notes=list(dict.fromkeys([*notes, *record.notes])),
    )


def _target(record: GlueRecord, run: Run, transform: str | None, free: int) -> Target:
    """Amounts, such as flows, are judged by their square roots unless ``transform`` says otherwise."""
    rows = np.flatnonzero((record.rows["period"].to_numpy()[record.order] == CALIBRATION) & np.isfinite(run.observed))
    observed, site, tick = run.observed[rows], run.site[rows].astype(int), run.tick[rows]
    if (times := len(np.unique(tick))) < _FEWEST_TIMES or not (np.diff(site) == 0).any():
        raise ResidlensError(
            f"locate needs observations at {_FEWEST_TIMES} times or more, and more than one at a site, but has "
            f"{times:,} times outside the warm-up and the validation period. Shorten those, or give a longer record."
        )
    if len(record.order) * (7 * free + 50) > _MOST_VALUES:
        raise ResidlensError(
            f"With {free} free parameters, locate takes up to {_MOST_VALUES // (7 * free + 50):,} rows, but the table "
            f"has {len(record.order):,}. Use fewer sites or years, or fix some parameters."
        )
    if transform is None:
        transform = "sqrt" if is_amount(observed, site, run.roles.unit) and observed.min() >= 0 else "none"
    kind = one_of("transform", transform, (*TRANSFORMS, "none"))
    chosen = np.where(np.isin(np.arange(len(run.site)), rows), run.observed, np.nan)
    learned = None if kind == "none" else learn_transform(kind, chosen, run.site)
    return Target(
        rows, observed, run.censored[rows], site, tick, learned, site_scales(observed, site, run.roles.unit)[site]
    )


def _search(
    experiment: Experiment,
    run: Run,
    target: Target,
    current: np.ndarray,
    profiles: list[Profile],
    inputs: list[Input],
    rng: np.random.Generator,
) -> tuple[Ranking, Misfit]:
    """Each step takes what it needs of the budget, but leaves ``reserve`` for the steps that follow."""
    reserve = experiment.left // 6

    def misfit_at(moves: np.ndarray, simulated: np.ndarray, most: int) -> Misfit:
        return fit_misfit(target, simulated, *noisy_runs(experiment, inputs, moves, most, rng))

    def best_first(misfit: Misfit) -> list[constants.Alone]:
        return sorted((constants.best_alone(one, misfit) for one in profiles), key=lambda one: -one.share)

    misfit = misfit_at(np.zeros(len(experiment.free)), current, experiment.left // 12)
    constants.search(experiment, profiles, misfit, 3, 3 * reserve)
    fit = constants.refit(experiment, best_first(misfit), misfit, 4, 3 * reserve)
    # What the refit leaves is closer to the noise than the first error was, so the filter is learned again.
    misfit = misfit_at(fit.moves, fit.simulated, experiment.left // 4)
    constants.search(experiment, profiles, misfit, 1, 2 * reserve)
    listed = conditions(run, fit.simulated, target.rows)
    parts = processes.parts(experiment, fit, [*inputs, *snowpacks(inputs, listed, run.drivers, run.site)], misfit)
    return ranking.rank(
        experiment, current, best_first(misfit), fit, parts, listed, misfit, 3 * reserve // 2, rng
    ), misfit


def _suggested(
    experiment: Experiment, ranked: Ranking, outcome: str
) -> tuple[str, np.ndarray, np.ndarray | None, bool]:
    """The kind of change, the parameters' moves, its simulation if there is one, and whether that was really run."""
    if outcome == "structure":
        if not ranked.process_gain:
            return "none", np.zeros(len(experiment.free)), None, False
        best = ranked.candidates[0]
        if best.moves is None:
            return "process", ranked.fit.moves, None, False
        return "process", best.moves, best.simulated, isinstance(best.part.source, Input)
    if ranked.needs_all:
        return "parameters", ranked.fit.moves, ranked.fit.simulated, ranked.fit.was_run
    first = ranked.alone[0]
    if not ranked.gains[experiment.free[first.profile.place].name]:
        return "none", np.zeros(len(experiment.free)), None, False
    trial = experiment.alone(first.profile.place, first.move)
    was_run = bool(worked(simulated := experiment.run([trial])[0]))
    return "parameter", trial.moves, simulated if was_run else first.simulated, was_run
