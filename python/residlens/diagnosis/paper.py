"""The recipe of Feigl et al. (2022) as published, for reproducing and comparing. docs/method.md gives its faults."""

from dataclasses import replace

import numpy as np
import pandas as pd
from xgboost import Booster

from residlens import trees
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.options import Options
from residlens.dispatch import Workers
from residlens.features.bases import Basis, fit_basis
from residlens.features.inputs import Coding, Inputs, past_terms
from residlens.learners.boosting import Split
from residlens.learners.tuning import Range, Settings, Trial, tune
from residlens.progress import progress
from residlens.stats.folds import random_folds

LAGS, TRIALS, FOLDS, REPEATS, TREES = range(13), 50, 10, 5, 5000
_TRAINING_SHARE = 13 / 18
_BINS = 256

# Appendix A. Its upper bound of 10 on colsample_bytree is a misprint for 1.
BOUNDS = {
    "learning_rate": Range(0.0, 1.0),
    "max_depth": Range(3, 20),
    "gamma": Range(0.01, 5.0),
    "min_child_weight": Range(0.0, 10.0),
    "max_delta_step": Range(0.0, 5.0),
    "subsample": Range(0.5, 1.0),
    "colsample_bytree": Range(0.3, 1.0),
    "scale_pos_weight": Range(1.2, 5.0),
    "reg_alpha": Range(4.0, 10.0),
    "reg_lambda": Range(1.0, 10.0),
}


def fit_as_published(inputs: Inputs, options: Options, workers: Workers) -> Fit:
    """PCA of all columns, a search for each lag setting on a random split, and the paper's Eq. 3."""
    run, seed = inputs.run, options.seed
    inputs = Inputs(run, _as_measured(inputs))
    residual = run.residual[run.paired]
    train, test = np.split(
        np.random.default_rng(seed).permutation(len(residual)), [round(_TRAINING_SHARE * len(residual))]
    )

    def components(lags: int) -> tuple[Basis, np.ndarray]:
        basis = fit_basis(inputs, run.paired, residual, past_terms(lags, windows=False), "global")
        return basis, basis.features(basis.columns(inputs, run.paired))

    best, lengths = {}, options.lags or LAGS
    with progress("Searching each lag setting", len(lengths)) as advance:
        for lags in lengths:
            best[lags] = _search(components(lags)[1][train], residual[train], options, workers)
            advance(1)
    lags = min(best, key=lambda length: best[length].loss)
    basis, scores = components(lags)
    model = trees.from_model(_grow(Split(scores[train], residual[train], bins=_BINS), best[lags].settings, seed))
    predicted = model.predict(scores)

    by_column = model.shap(scores) @ np.asarray(basis.rotation).T  # Eq. 3
    contributions = pd.DataFrame(by_column).T.groupby(np.array(basis.owners), sort=False).sum().T
    contributions[list(inputs.coding.cycles)] *= (lags + 1) / 2
    split = f"a random split, {options.repeats or REPEATS} x {options.folds or FOLDS} folds"
    return Fit(
        contributions=contributions,
        baseline=model.baseline,
        predicted=predicted,
        skill=float(1 - np.mean((predicted - residual)[test] ** 2) / residual[test].var()),
        settings={"learner": "xgboost", "trials": options.trials or TRIALS, "validation": split}
        | {"method": "the paper's Eq. 3", "chosen settings": best[lags].settings},
        lags=lags,
        validation=pd.DataFrame({"lags": list(best), "rmse": [trial.loss for trial in best.values()]}),
        points=pd.DataFrame(by_column, columns=[f"{owner} [{place}]" for place, owner in enumerate(basis.owners)]),
    )


def _as_measured(inputs: Inputs) -> Coding:
    """Eq. 3 changes sign with a driver, so each keeps the sign that it came with."""
    scaling = {name: (centre, abs(scale)) for name, (centre, scale) in inputs.coding.scaling.items()}
    return replace(inputs.coding, scaling=scaling)


def _grow(split: Split, settings: Settings, seed: int) -> Booster:
    # Appendix A tunes scale_pos_weight, which is for classes and does nothing here.
    rest = {name: value for name, value in settings.items() if name not in ("n_estimators", "scale_pos_weight")}
    return split.boost(rest, settings["n_estimators"], seed)[0]


def _rmse(shared: tuple[list[Split], int], job: tuple[Settings, int]) -> tuple[float, None]:
    (splits, seed), (settings, fold) = shared, job
    return float(np.sqrt(splits[fold].error(_grow(splits[fold], settings, seed)))), None


def _search(scores: np.ndarray, residual: np.ndarray, options: Options, workers: Workers) -> Trial:
    folds = random_folds(len(scores), options.folds or FOLDS, options.repeats or REPEATS, options.seed)
    splits = [Split(scores[f.train], residual[f.train], scores[f.test], residual[f.test], _BINS) for f in folds]
    most = options.trees or TREES
    space = BOUNDS | {"n_estimators": Range(min(50, most), most)}
    budget = {"folds": len(folds), "trials": options.trials or TRIALS, "seed": options.seed}
    return tune(_rmse, (splits, options.seed), space, prune=False, workers=workers, **budget)[0]  # type: ignore[arg-type]
