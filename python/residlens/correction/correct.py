"""Learn a model's error where there are observations, and take it off where there are none."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from residlens.correction.corrector import train
from residlens.correction.design import Inputs, learn_design
from residlens.correction.places import site_places
from residlens.correction.recipe import recipe_from
from residlens.correction.record import Record
from residlens.correction.result import Correction, Residuals
from residlens.correction.sample import Sample, later_period, learning_rows
from residlens.correction.trial import try_out
from residlens.dispatch import connect
from residlens.table.contract import prepare

_FACTORS = ["slope", "evidence", "length", "strength"]


def correct(
    table: Any,
    *,
    observed: str | None = None,
    simulated: str | None = None,
    time: str | None = None,
    site: str | None = None,
    drivers: Sequence[str] | str | None = None,
    coordinates: Sequence[str] | None = None,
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

    ``learner`` is a name, a scikit-learn regressor, or a list of them to compare and blend. ``memory`` (half-lives),
    ``windows`` and ``lead`` count time steps. ``shrink=False`` applies the whole correction, whatever the evidence.
    The scores are for the last ``holdout`` of the rows. docs/correct.md describes every option.
    """
    recipe = recipe_from(
        preset, statistics, holdout, seed, learner=learner, memory=memory, windows=windows, lead=lead, shrink=shrink
    )
    run = prepare(table, observed=observed, simulated=simulated, time=time, site=site, drivers=drivers)
    rows, places = learning_rows(run, recipe.seed), site_places(table, run, coordinates)
    split = later_period(run.tick[rows], recipe.holdout)
    record = Record.of(run)
    design = learn_design(run, record, recipe)
    sample = Sample.of(Inputs(design, record), rows, run.residual[rows])

    # The trial's corrector owes nothing to the later period's observations. The final one uses them all.
    earlier, later = rows[split.train], rows[split.test]
    with connect(scheduler) as workers:
        on_trial = train(sample[split.train], run.observed[earlier], recipe, workers)
        recipe = recipe.settled(on_trial.committee.found)
        final = train(sample, run.observed[run.paired], recipe, workers)
    beyond = Inputs(design.ranged(record, earlier), record).novelty(later)[1]
    trial = try_out(on_trial, sample[split.test], run, later, beyond, recipe.seed)

    factors = [[getattr(one.blend, name) for name in _FACTORS] for one in (on_trial, final)]
    unused = len(run.paired) - len(rows)
    return Correction(
        scores=trial.scores,
        site_scores=trial.site_scores,
        coverage=trial.coverage,
        ratio_interval=trial.ratio_interval,
        held_out=trial.rows,
        weights=pd.Series(final.blend.weights, pd.Index(list(recipe.learners), name="learner"), name="weight"),
        strength=final.blend.strength,
        shrinkage=pd.DataFrame(factors, pd.Index(["trial", "final"], name="corrector"), _FACTORS),
        places=places,
        set_aside=run.set_aside,
        left_out=run.left_out | ({"not in the random sample": unused} if unused else {}),
        notes=run.notes,
        roles=run.roles,
        recipe=recipe,
        design=design,
        record=record,
        residuals=Residuals(rows, sample.residual),
        corrector=final,
    )
