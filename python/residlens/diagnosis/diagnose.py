"""When is the model wrong, and what goes with the error? After Feigl et al. (2022), "Learning from mistakes"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from residlens.diagnosis.assemble import assemble
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.fitting import fit_error_model
from residlens.diagnosis.given import constant_fit, fit_from_model, is_constant
from residlens.diagnosis.options import Options, checked_options
from residlens.diagnosis.paper import fit_as_published
from residlens.diagnosis.regimes import find_regimes, no_regimes
from residlens.diagnosis.result import Diagnosis
from residlens.diagnosis.structure import Pattern, look_for_pattern
from residlens.dispatch import connect, one_core_each
from residlens.errors import ResidlensError
from residlens.features.inputs import Inputs, learn_coding
from residlens.table.contract import Run, prepare

FEWEST_TIMES = 30


def diagnose(
    table: Any,
    *,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    drivers: Sequence[str] | str | None = None,
    learner: Any = None,
    model: Any = None,
    method: str = "grouped",
    preset: str | None = None,
    lags: int | Sequence[int] | None = None,
    clusters: int | Sequence[int] | None = None,
    algorithm: str | Sequence[str] | None = None,
    trials: int | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    trees: int | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Diagnosis:
    """Find whether the residual (simulated - observed) holds a pattern, which drivers go with it, and its regimes.

    Args:
        table: A data frame of time, observed, simulated and drivers; or a behavioural GLUE ensemble.
        observed, simulated, time, site, drivers: The columns that play each role, where not the defaults.
        learner: The error model: tuned XGBoost by default, another learner's name, or any scikit-learn regressor.
        model: A model that is already trained on the residual, to explain instead of fitting one.
        method: "grouped" gives each driver a block of its own; "global" uses one PCA of all columns.
        preset: "paper" follows the published recipe.
        lags: Steps of history, or several lengths to choose among. By default validation chooses.
        clusters, algorithm: The number of regimes, and "kmeans", "ward" or "complete". By default silhouettes choose.
        trials, folds: The budget of the search. ``repeats`` and ``trees`` lower the rest of the paper's.
        scheduler: A Dask ``Client`` or address, to run the trials and folds on.
        seed: The same table and seed give the same result.
    """
    budgets = {"trials": trials, "folds": folds, "repeats": repeats, "trees": trees}
    choices = {"lags": lags, "clusters": clusters, "algorithm": algorithm, "seed": seed}
    options = checked_options(learner=learner, model=model, method=method, preset=preset, **choices, **budgets)
    if hasattr(table, "to_run_table"):
        table = table.to_run_table()
    run = prepare(
        _without_envelope(table), observed=observed, simulated=simulated, time=time, site=site, drivers=drivers
    )
    inputs = _inputs(run, options)

    with one_core_each():
        if is_constant(run):
            return assemble(table, inputs, Pattern(1.0), constant_fit(inputs), no_regimes(), options)
        pattern = look_for_pattern(inputs, options.seed)
        fit = _fit(table, inputs, model, options, scheduler)
        if not pattern.found and fit.model is not None:  # What it learned is noise, so only its skill is kept.
            fit = replace(constant_fit(inputs), skill=fit.skill, settings=fit.settings, validation=fit.validation)
        worth_dividing = pattern.found and not fit.skill <= 0
        regimes = find_regimes(inputs, fit, options) if worth_dividing else no_regimes()
        return assemble(table, inputs, pattern, fit, regimes, options)


def _fit(table: Any, inputs: Inputs, model: Any, options: Options, scheduler: Any) -> Fit:
    if model is not None:
        return fit_from_model(model, table, inputs, options.seed)
    with connect(scheduler) as workers:
        return (fit_as_published if options.paper else fit_error_model)(inputs, options, workers)


def _without_envelope(table: Any) -> Any:
    envelope = getattr(table, "attrs", {}).get("envelope")
    return table.drop(columns=list(envelope)) if envelope else table


def _inputs(run: Run, options: Options) -> Inputs:
    times, needed = len(np.unique(run.tick[run.paired])), max(FEWEST_TIMES, 2 * (options.folds or 0))
    if times < needed:
        raise ResidlensError(
            f"Only {times} times have both an observed and a simulated value, and a diagnosis needs {needed}. "
            "Give a longer record."
        )
    if options.lags and max(options.lags) >= len(np.unique(run.tick)):
        raise ResidlensError(f"lags={max(options.lags)} reaches past the start of the whole record. Give fewer.")
    coding = learn_coding(run)
    if not coding.names:
        reasons = "".join(f" {name!r} was set aside: {reason}." for name, reason in run.set_aside.items())
        raise ResidlensError(f"The table has no usable driver.{reasons} Add columns such as the model's inputs.")
    return Inputs(run, coding)
