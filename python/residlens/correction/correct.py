"""Learn a model's error where there are observations, and take it off where there are none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.correction.blend import FACTORS
from residlens.correction.clocks import find_clocks
from residlens.correction.corrector import blend_of, corrector_of
from residlens.correction.design import Inputs, learn_design
from residlens.correction.forecasting.archive import Archive
from residlens.correction.forecasting.forecaster import checked_horizons, train_forecasters
from residlens.correction.forecasting.skill import try_forecasts
from residlens.correction.forecasting.targets import Targets
from residlens.correction.forward import fit_forward
from residlens.correction.holdout import period_ratios, score_methods, try_out
from residlens.correction.places import site_places
from residlens.correction.recipe import recipe_from
from residlens.correction.record import Record
from residlens.correction.regional import for_new_sites
from residlens.correction.result import Correction
from residlens.correction.sample import Sample, later_period, learning_rows
from residlens.correction.scaling import learn_scaling, with_later_signs
from residlens.dispatch import connect, one_core_each
from residlens.errors import ResidlensError
from residlens.table.attributes import by_site, usable, with_attributes
from residlens.table.columns import as_frame, optional_column
from residlens.table.contract import prepare
from residlens.table.suspect import without_suspect

_CLOCK = "it mostly rises or falls with time, so its effect cannot be told from a drift"


def correct(
    table: Any,
    *,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    drivers: Sequence[str] | str | None = None,
    coordinates: Sequence[str] | None = None,
    attributes: Any = None,
    transform: str | None = None,
    horizons: Sequence[int] | int | None = None,
    issued: str | None = None,
    learner: Any = None,
    memory: Sequence[int] | int | None = None,
    windows: Sequence[int] | int | None = None,
    statistics: Sequence[str] | str | None = None,
    lead: int | None = None,
    shrink: bool | None = None,
    holdout: float = 0.25,
    preset: str | None = None,
    seed: int = 0,
    scheduler: Any = None,
) -> Correction:
    """Fit a corrector to ``table``. Its ``.predict(new_rows)`` gives corrected values with intervals.

    With ``horizons``, its ``.forecast(rows)`` also uses the observations up to each issue time. ``attributes`` is a
    table by site. ``learner`` is a name, a scikit-learn regressor, or a list of them to compare and blend.
    ``horizons``, ``memory`` (half-lives), ``windows`` and ``lead`` count time steps. ``shrink=False`` applies the
    learners' whole correction, whatever the evidence. The scores are for the last ``holdout`` of the rows.
    docs/correct.md describes every option.
    """
    options = {"learner": learner, "memory": memory, "windows": windows, "lead": lead, "shrink": shrink}
    recipe, table = recipe_from(preset, statistics, holdout, seed, transform, **options), as_frame(table)
    steps = None if horizons is None else checked_horizons(horizons)
    set_aside: dict[str, str] = {}
    if attributes is not None:
        site = optional_column(table, site, "site")
        attributes, set_aside = usable(by_site(attributes, site), table, str(site))
        table = with_attributes(table, attributes, site)
        drivers = drivers if drivers is None else [*([drivers] if isinstance(drivers, str) else drivers), *attributes]
    issued, archive = _archive(table, issued, bool(steps), time, site, observed)
    if archive and (recipe.lead or recipe.windows):
        raise ResidlensError("lead and windows do not apply to an archive of forecasts. Leave them, and preset, out.")
    table = archive.past() if archive else table
    run = without_suspect(prepare(table, observed=observed, simulated=simulated, time=time, site=site, drivers=drivers))

    rows, record, places = learning_rows(run, recipe.seed), Record.of(run), site_places(table, run, coordinates)
    split = later_period(run.tick[rows], recipe.holdout)
    earlier, later = rows[split.train], rows[split.test]
    scaling = learn_scaling(run, earlier, recipe.transform)
    sample = Sample.of(Inputs(learn_design(run, record, scaling, recipe), record), rows)
    clocks, clock_drivers = find_clocks(sample)

    # The trial's corrector owes nothing to the later period's observations. The final one uses them all.
    forecaster = forecasts = forecast_scores = ungauged_scores = ungauged_sites = None
    with connect(scheduler) as workers, one_core_each():
        first, second, settled = fit_forward(sample.narrowed(np.flatnonzero(~clocks)), split, recipe, workers)
        blends, factors = zip(*(blend_of(fit, recipe, run.roles.dated) for fit in (first, second)), strict=True)
        on_trial, final = corrector_of(first, blends[0], recipe), corrector_of(second, blends[1], recipe)
        inputs = Inputs(second.sample.design, record)
        trial = try_out(on_trial, inputs, run, earlier, later)
        if ungauged := for_new_sites(inputs, rows, split, (on_trial, final), settled, workers):
            found = {"corrected": ungauged.corrected}
            ungauged_scores, ungauged_sites = score_methods(inputs, run, ungauged.rows, found)
        if archive or steps:
            everything = np.arange(len(run.tick))
            targets = archive.targets(run.roles, inputs) if archive else Targets.continuous(run, inputs, everything)
            steps = steps or checked_horizons(targets.leads())
            tried, forecaster = train_forecasters(targets, steps, (first, second), (on_trial, final), settled, workers)
            forecasts, forecast_scores = try_forecasts(tried, on_trial, targets, recipe.seed)

    shrinkage = pd.DataFrame(list(factors), pd.Index(["trial", "final"], name="corrector"), FACTORS)
    unused, names = len(run.paired) - len(rows), final.committee.names
    return Correction(
        scores=trial.scores,
        site_scores=trial.site_scores,
        coverage=trial.coverage,
        class_coverage=trial.class_coverage,
        ratio_interval=trial.ratio_interval,
        held_out=trial.rows,
        periods=period_ratios(second.held, names, run.times[rows][run.tick[rows] >= second.held.sample.tick.min()]),
        weights=pd.Series(final.blend.weights, pd.Index(names, name="learner"), name="weight"),
        strength=final.blend.strength,
        shrinkage=shrinkage.assign(strength=[blend.strength for blend in blends]),
        ungauged_scores=ungauged_scores,
        ungauged_sites=ungauged_sites,
        forecast_scores=forecast_scores,
        held_out_forecasts=forecasts,
        places=places,
        attributes=attributes,
        set_aside=set_aside | run.set_aside | dict.fromkeys(clock_drivers, _CLOCK),
        left_out=run.left_out | ({"not in the random sample": unused} if unused else {}),
        notes=run.notes,
        roles=run.roles,
        issued=issued,
        recipe=settled,
        design=replace(inputs.design, scaling=with_later_signs(scaling, run)),
        record=record,
        learned=rows,
        corrector=final,
        regional=ungauged.corrector if ungauged else None,
        forecaster=forecaster,
    )


def _archive(
    table: pd.DataFrame, issued: str | None, forecasting: bool, time: str | None, site: str | None, observed: str | None
) -> tuple[str | None, Archive | None]:
    """The column of issue times and the archive, if it was named, or forecasts are asked for, or times repeat."""
    column = optional_column(table, issued, "issued")
    if column is None or column == time:
        return None, None
    archive = Archive(table, column, time, site, observed)
    return (column, archive) if issued or forecasting or archive.repeats else (None, None)
