"""When is the model wrong, and what goes with the error? After Feigl et al. (2022), "Learning from mistakes"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.diagnosis.assemble import Steps, assemble
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.fitting import fit_error_model
from residlens.diagnosis.given import constant_fit, fit_from_model, is_constant
from residlens.diagnosis.mending import Mending
from residlens.diagnosis.options import Options, checked_options
from residlens.diagnosis.other_sites import OtherSites
from residlens.diagnosis.paper import fit_as_published
from residlens.diagnosis.regimes import find_regimes, no_regimes
from residlens.diagnosis.result import Diagnosis
from residlens.diagnosis.structure import Pattern, look_for_pattern
from residlens.diagnosis.symptoms import find_symptoms
from residlens.dispatch import connect, one_core_each
from residlens.errors import ResidlensError, listing
from residlens.features.inputs import Inputs, learn_coding
from residlens.partitions.division import Division, divided
from residlens.stats.error_scale import learn_error_scale, own_units
from residlens.stats.scoring import site_thresholds
from residlens.table.attributes import by_site, constant_at_sites, usable
from residlens.table.contract import Run, as_frame, prepare
from residlens.table.drivers import driver_values
from residlens.table.suspect import find_suspect, leaving_out

FEWEST_TIMES = 30


def diagnose(
    table: Any,
    *,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    drivers: Sequence[str] | str | None = None,
    attributes: Any = None,
    transform: str | None = None,
    threshold: Any = None,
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
    output: Any = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Diagnosis:
    """Find what kind of error the residual (simulated - observed) is, which drivers go with the rest, and when.

    Args:
        table: A data frame of time, observed, simulated and drivers; or a behavioural GLUE ensemble. A folder of
            Parquet or a Dask data frame is read in batches of sites, and learned from a sample of them.
        observed, simulated, time, site, drivers: The columns that play each role, where not the defaults.
        attributes: A table with a row for each site. Columns that are constant within sites count as attributes too.
        transform: "log" or "sqrt" to judge errors on that scale, or "none". By default a flow's errors are relative.
        threshold: The level for hits and false alarms: a number, or one for each site by name.
        learner: The error model: tuned XGBoost by default, another learner's name, or any scikit-learn regressor.
        model: A model that is already trained on the residual, to explain instead of fitting one.
        method: "grouped" gives each driver a block of its own; "global" uses one PCA of all columns.
        preset: "paper" follows the published recipe.
        lags: Steps of history, or several lengths to choose among. By default validation chooses.
        clusters, algorithm: The number of regimes, and "kmeans", "ward" or "complete". By default silhouettes choose.
        trials, folds: The budget of the search. ``repeats`` and ``trees`` lower the rest of the paper's.
        output: For a folder or a Dask data frame, the folder to which every site's rows are written.
        scheduler: A Dask ``Client`` or address, to run the trials, the folds and the batches of sites on.
        seed: The same table and seed give the same result.
    """
    budgets = {"trials": trials, "folds": folds, "repeats": repeats, "trees": trees}
    choices = {"lags": lags, "clusters": clusters, "algorithm": algorithm, "seed": seed, "transform": transform}
    options = checked_options(learner=learner, model=model, method=method, preset=preset, **choices, **budgets)
    if hasattr(table, "to_run_table"):
        table = table.to_run_table()
    roles: dict[str, Any] = {"observed": observed, "time": time, "site": site}
    # A given model, or the paper's, cannot explain new rows; and a user's learner may be R's, which cannot be sent.
    limits = {"keep_whole": options.plain, "send": options.learner is None}
    with divided(table, scheduler, output, options.seed, **limits, **roles) as division:
        if division.batches and options.plain:
            raise ResidlensError(
                "model= and preset= need the whole table in memory. Leave them out, or give fewer sites."
            )
        run = prepare(_without_envelope(division.sample), simulated=simulated, drivers=drivers, **roles)
        return _diagnose(division, run, attributes, drivers is None, threshold, model, options)


def _diagnose(
    division: Division, run: Run, attributes: Any, by_default: bool, threshold: Any, model: Any, options: Options
) -> Diagnosis:
    """``run`` is the whole table or, of a large one, the sample from which everything is learned."""
    table, sites = division.sample, run.sites.categories.append(pd.Index(division.others))
    run, constants, given = _with_attributes(run, table, attributes, by_default, sites)
    suspect, doubtful = find_suspect(run)
    trusted = _long_enough(leaving_out(run, suspect, doubtful), options)
    site_thresholds(threshold, sites)
    scale, coding = learn_error_scale(trusted, options.transform), learn_coding(trusted)
    others = OtherSites.of(division, trusted, scale, list(constants), threshold)

    with one_core_each():
        symptoms = find_symptoms(Inputs(trusted, coding), scale, options.seed, others.symptoms if others else None)
        mending = Mending(own_units(trusted), {}, {}) if options.plain else Mending.of(trusted, others.scale, symptoms)
        inputs = Inputs(mending.remainder(trusted), coding)
        pattern, fit = _explain_the_rest(table, trusted, inputs, model, options, division.scheduler)
        fit = fit.without_baseline() if mending.scale.relative else fit
        regimes = find_regimes(inputs, fit, options) if pattern.found and not fit.skill <= 0 else no_regimes()
        steps = Steps(run, trusted, suspect, symptoms, mending, inputs, pattern, fit, regimes, others)
        return assemble(table, steps, pd.concat([others.constants(constants), given], axis=1), options, threshold)


def _explain_the_rest(
    table: Any, run: Run, inputs: Inputs, model: Any, options: Options, scheduler: Any
) -> tuple[Pattern, Fit]:
    if not inputs.coding.names or is_constant(run, inputs.run.residual[run.paired]):
        return Pattern(1.0), constant_fit(inputs)
    pattern = look_for_pattern(inputs, options.seed)
    if model is not None:
        return pattern, fit_from_model(model, table, inputs, options.seed)
    with connect(scheduler) as workers:
        fit = (fit_as_published if options.paper else fit_error_model)(inputs, options, workers)
    if not pattern.found and fit.model is not None:  # What it learned is noise, so only its skill is kept.
        fit = replace(constant_fit(inputs), skill=fit.skill, settings=fit.settings, validation=fit.validation)
    return pattern, fit


def _with_attributes(
    run: Run, table: Any, attributes: Any, by_default: bool, sites: pd.Index
) -> tuple[Run, pd.DataFrame, pd.DataFrame | None]:
    """The constants of sites, and the attributes given. Unless named as drivers, they are judged on held-out sites."""
    known, numbers = constant_at_sites(run.drivers, run.sites), None
    moved = dict.fromkeys(known.columns if by_default else (), "it is constant at each site, and so an attribute")
    if attributes is not None:
        with_every_site = pd.DataFrame({run.roles.site: sites}, columns=as_frame(table).columns)
        given, set_aside = usable(by_site(attributes, run.roles.site), with_every_site, str(run.roles.site))
        if len(lacking := sites.difference(given.index)):
            run.notes.append(f"The attributes have no row for {listing(lacking)}.")
        numbers = pd.DataFrame(
            {name: driver_values(one, str(name), run.notes) for name, one in given.items()}, given.index
        )
        moved |= set_aside
    names, levels = [name for name in run.roles.drivers if name not in moved], run.roles.levels
    roles = replace(run.roles, drivers=names, levels={name: levels[name] for name in names if name in levels})
    return replace(run, roles=roles, drivers=run.drivers[names], set_aside=run.set_aside | moved), known, numbers


def _without_envelope(table: Any) -> Any:
    envelope = getattr(table, "attrs", {}).get("envelope")
    return table.drop(columns=list(envelope)) if envelope else table


def _long_enough(run: Run, options: Options) -> Run:
    times, needed = len(np.unique(run.tick[run.paired])), max(FEWEST_TIMES, 2 * (options.folds or 0))
    if times < needed:
        raise ResidlensError(
            f"Only {times} times have both an observed and a simulated value, and a diagnosis needs {needed}. "
            "Give a longer record."
        )
    if options.lags and max(options.lags) >= len(np.unique(run.tick)):
        raise ResidlensError(f"lags={max(options.lags)} reaches past the start of the whole record. Give fewer.")
    return run
