"""What value does a parameter take where there is no gauge? After the roughness model of Johnson et al. (2021)."""

from collections.abc import Mapping, Sequence
from typing import Any

from residlens.dispatch import connect, one_core_each
from residlens.errors import ResidlensError
from residlens.regionalisation.assemble import assemble
from residlens.regionalisation.gauges import choose_gauges
from residlens.regionalisation.options import checked_options
from residlens.regionalisation.patterns import error_patterns, model_patterns
from residlens.regionalisation.reaches import join_reaches
from residlens.regionalisation.result import Regionalisation
from residlens.regionalisation.training import adopt, train


def regionalise(
    reaches: Any,
    *,
    target: str | None = None,
    predictors: Sequence[str] | str | None = None,
    attributes: Any = None,
    id: str | None = None,
    region: str | bool | None = None,
    per_region: int | None = 500,
    log: Sequence[str] | str | bool | None = None,
    above: Mapping[str, float] | bool | None = None,
    learner: Any = None,
    model: Any = None,
    method: str = "grouped",
    preset: str | None = None,
    validation: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    trials: int | None = None,
    ranges: Mapping[str, Any] | None = None,
    trend: bool | None = None,
    curves: Any = None,
    hydraulics: Any = None,
    constant: float | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Regionalisation:
    """Learn a parameter from the attributes of gauged reaches, to predict it at the others.

    Args:
        reaches: A data frame with the ``target`` column, which is missing where there is no gauge.
        predictors: The attributes to learn from. By default, every other usable column.
        attributes: A second data frame, or a file of any length, that is joined to ``reaches`` by ``id``.
        id: The column of ids. By default ``comid`` or ``id``.
        region: The column of regions. By default ``region``, or else the HUC2 of ``reachcode``. False for none.
        per_region: The most reaches to train on from each of several regions. The rest are held out and scored.
        log: The columns, target included, to take logs of; or True or False for all. By default the data decide.
        above: For each column, a value at or below which it is impossible. By default, NHDPlus's in an NHDPlus table.
        learner: "xgboost" or R's "gbm", which are tuned here; another name; or any scikit-learn regressor.
        model: A model that is already trained, or the path of an ``.rds`` file. It needs ``log``.
        method: "grouped" learns from the attributes themselves; "global" from their principal components.
        preset: "paper" follows the published recipe.
        validation: "regions", "cv" or "optimism". By default regions are left out, if there are enough.
        folds, repeats, trials: The folds or bootstrap resamples, the repeats of "cv", and the tuner's trials.
        ranges: The lowest and highest ``depth``, ``trees``, ``shrinkage`` and ``leaf`` to tune over.
        trend: Whether the trees start from a linear fit, which in logs is a power law. By default validation chooses.
        curves, constant: Recorded rating curves to score a predicted Manning's n on, and the n to compare it with.
        hydraulics: A table of each channel's shape by stage, where ``curves`` does not give the shape.
        scheduler: A Dask ``Client`` or address, to run the trials and folds on.
        seed: The same table and seed give the same result.
    """
    given: dict[str, Any] = {"log": log, "above": above, "per_region": per_region, "trend": trend, "seed": seed}
    given |= {"validation": validation, "folds": folds, "repeats": repeats, "trials": trials, "ranges": ranges}
    options = checked_options(learner=learner, model=model, method=method, preset=preset, **given)
    if curves is None and not (hydraulics is None and constant is None):
        raise ResidlensError("hydraulics= and constant= serve to score rating curves. Give curves= too.")
    joined = join_reaches(reaches, attributes, id=id, region=region)
    gauges = choose_gauges(joined, target, predictors, options)

    with connect(scheduler) as workers, one_core_each():
        trained = train(gauges, options, workers) if model is None else adopt(gauges, options)
        patterns = model_patterns(gauges, trained, options)
        errors = error_patterns(gauges, trained, options, workers)
    return assemble(gauges, trained, patterns, errors, options, curves=curves, hydraulics=hydraulics, constant=constant)
