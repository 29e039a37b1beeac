"""Fit the model, and predict every gauge as if it had none."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.dispatch import Workers
from residlens.errors import ResidlensError
from residlens.explain.attribution import predictions
from residlens.explain.stages import variables
from residlens.learners import catalogue
from residlens.learners.forms import form_of
from residlens.progress import progress
from residlens.regionalisation.columns import Columns
from residlens.regionalisation.gauges import Gauges
from residlens.regionalisation.options import Options
from residlens.regionalisation.surface import Adopted, ModelMatrix, Surface
from residlens.regionalisation.validation import FOLDS, Scheme, optimism, plan
from residlens.stats.folds import Fold, random_folds


@dataclass(frozen=True, eq=False)
class Trained:
    """A model, with its predictions for the gauges on the model's scale."""

    surface: Surface | Adopted
    fitted: np.ndarray
    unseen: np.ndarray  # by a model that was not trained on the row
    scheme: Scheme | None = None
    estimate: float = np.nan  # the scheme's own estimate of the RMSE
    settings: dict[str, Any] = field(default_factory=dict)
    trials: pd.DataFrame | None = None


def train(gauges: Gauges, options: Options, workers: Workers) -> Trained:
    """Learn from the rows within the cap. The final model predicts the others, which it has not seen."""
    X, within = gauges.X, gauges.training
    scheme = plan(
        gauges.regions[within], gauges.reach[within], options.validation, options.folds, options.repeats, options.seed
    )
    found = validated(X[within], gauges.y[within], scheme, options, workers)
    fitted = found.surface.predict(X)
    unseen = np.where(np.isin(gauges.reach, gauges.reach[within]), np.nan, fitted)
    unseen[within] = found.unseen
    return Trained(found.surface, fitted, unseen, scheme, found.estimate, found.settings, found.trials)


def validated(X: pd.DataFrame, y: np.ndarray, scheme: Scheme, options: Options, workers: Workers) -> Trained:
    """Fit a model to each fold, and then to every row.

    The estimate is the RMSE of all held-out predictions; or, by the optimism bootstrap, the RMSE of the final fit plus
    the resamples' mean optimism.
    """
    from residlens.regionalisation.boosting import GbmFold, XgboostFold, choose_settings, fit_fold

    folds, trials = [*scheme.folds, Fold(np.arange(len(y)), np.arange(0))], None
    if options.learner is None:
        boosted = [(GbmFold if options.gbm else XgboostFold)(X, y, fold, options) for fold in folds]
        chosen, trials = choose_settings(boosted, scheme, workers)
        jobs = zip(chosen, range(len(chosen)), strict=True)
        surfaces = workers.map(fit_fold, boosted, jobs, threads=not options.gbm)
        settings = chosen[-1] | {"bag_fraction": boosted[-1].bag}
    else:
        surfaces, settings = workers.map(_fit_learner, (X, y, options), [fold.train for fold in folds]), {}
    predicted = []
    with progress("Validating", len(folds)) as advance:
        for surface in surfaces:
            predicted.append(surface.predict(X))
            advance(1)
    *by_fold, fitted = predicted
    errors = [(fold, one - y) for fold, one in zip(scheme.folds, by_fold, strict=True)]
    if scheme.kind == "optimism":
        estimate = np.sqrt(np.mean((fitted - y) ** 2)) + np.mean([optimism(fold.train, e) for fold, e in errors])
    else:
        estimate = np.sqrt(np.mean(np.concatenate([e[fold.test] for fold, e in errors]) ** 2))
    return Trained(surface, fitted, scheme.unseen(by_fold), scheme, float(estimate), settings, trials)


def _fit_learner(shared: tuple[pd.DataFrame, np.ndarray, Options], rows: np.ndarray) -> Surface:
    """A learner that tunes itself does so within the fold, on splits that keep a resample's copies together."""
    X, y, options = shared
    matrix, (distinct, copy_of) = ModelMatrix.of(X.iloc[rows], options.method), np.unique(rows, return_inverse=True)
    held = [np.isin(copy_of, fold.test) for fold in random_folds(len(distinct), FOLDS, 1, options.seed)]
    inner = [Fold(np.flatnonzero(~out), np.flatnonzero(out)) for out in held if out.any()]
    estimator = catalogue.resolve(options.learner, options.seed)
    return Surface(matrix, form_of(catalogue.fit(estimator, matrix.features(matrix.columns(X))[rows], y[rows], inner)))


def adopt(gauges: Gauges, options: Options) -> Trained:
    """Take a trained model as it is. Nothing says whether it has seen these gauges."""
    model = options.model
    _check_logs(getattr(model, "transformed", {}), gauges.columns)
    form = trees.from_model(model, gauges.X) if trees.supports(model) and not hasattr(model, "stages") else model
    surface = Adopted(form, variables(model) is not None or hasattr(form, "inputs"))
    fitted = predictions(form, surface.rows(gauges.X))
    if gauges.columns.target.log and fitted.max() > np.log(np.finfo(float).max):
        raise ResidlensError(f"The model predicts {fitted.max():.3g}, which is no log. Check what log= states.")
    return Trained(surface, fitted, fitted)


def _check_logs(transformed: dict[str, str], columns: Columns) -> None:
    """A model with a formula says what it does to its variables, and ``log`` must not contradict it."""
    predictors, target = {one.name: one for one in columns.predictors}, columns.target
    for name, term in transformed.items():
        if name in predictors:
            if predictors[name].log:
                raise ResidlensError(f"The model's formula takes {term} itself. Leave {name!r} out of log=.")
        elif term.replace("`", "") == f"log({name})":
            if name == target.name and not target.log:
                raise ResidlensError(f"The model predicts {term}. Add {name!r} to log=, so that the log is undone.")
        elif name == target.name or target.log:
            raise ResidlensError(
                f"The model predicts {term}, and only a natural log can be undone. Train it on {name!r} or its log()."
            )
