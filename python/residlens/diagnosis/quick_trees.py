"""What untuned trees make of a series. They find steps and joint effects, at a small part of the error model's cost."""

import numpy as np

from residlens.dispatch import LOCAL
from residlens.explain.attribution import sample_rows
from residlens.features.bases import fit_basis
from residlens.features.inputs import Inputs, past_terms
from residlens.learners import boosting
from residlens.stats.folds import Fold, blocked_folds, clock

MOST_ROWS = 8_000


def held_out_trees(inputs: Inputs, rows: np.ndarray, target: np.ndarray, seed: int, lags: int = 0) -> np.ndarray:
    """Each period's ``target``, given on ``rows``, as it is predicted from the other periods."""
    scaled, mean, scale = boosting.standardised(target)

    def predict(_: None, fold: Fold) -> np.ndarray:
        train = sample_rows(fold.train, MOST_ROWS, seed)
        basis = fit_basis(inputs, rows[train], scaled[train], past_terms(lags), "grouped")
        seen, unseen = (basis.features(basis.columns(inputs, rows[part])) for part in (train, fold.test))
        booster = boosting.Split(seen, scaled[train], bins=256).boost(boosting.USUAL | {"max_depth": 2}, 50, seed)[0]
        return booster.inplace_predict(unseen)

    folds, learned = _folds(inputs, rows), np.zeros(len(rows))
    for fold, predicted in zip(folds, LOCAL.map(predict, None, folds, threads=True), strict=True):
        learned[fold.test] = predicted
    return mean + scale * learned


def held_out_line(inputs: Inputs, rows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The same by least squares on the drivers' current values. So few trees follow a straight line badly."""
    design = np.column_stack([np.ones(len(rows)), *(np.nan_to_num(values[rows]) for values in inputs.values.values())])
    learned = np.zeros(len(rows))
    for fold in _folds(inputs, rows):
        learned[fold.test] = design[fold.test] @ np.linalg.lstsq(design[fold.train], target[fold.train], rcond=1e-6)[0]
    return learned


def _folds(inputs: Inputs, rows: np.ndarray) -> list[Fold]:
    return blocked_folds(clock(inputs.run.tick[rows], inputs.run.site[rows]), 5)
