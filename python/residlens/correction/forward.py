"""Fitting the candidates as they will be used: each period is predicted from those before it."""

from dataclasses import dataclass

import numpy as np

from residlens.correction.blend import HeldOut
from residlens.correction.committee import Committee, Part, fit_committees
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.correction.screening import screened
from residlens.dispatch import Workers
from residlens.learners.quick import QUICK
from residlens.stats.folds import Fold, forward_folds

_PERIODS = 5
_FEWEST_TIMES = 3
_FEWEST_ROWS = 100  # for the other learners, which may refuse fewer


@dataclass(frozen=True, eq=False)
class Fit:
    """A committee, the rows that it learned from, and the forward predictions of those rows."""

    committee: Committee
    sample: Sample
    held: HeldOut


def fit_forward(
    sample: Sample, split: Fold, recipe: Recipe, workers: Workers, *, screen: bool = True
) -> tuple[Fit, Fit, Recipe]:
    """The fit to the earlier rows, the fit to all rows, and the recipe with the outcome of its searches.

    The later rows are the last forward fold. Nothing in the first fit depends on their observations.
    """
    earlier, quick = split.train, set(recipe.learners) <= set(QUICK)
    inner = _inner_folds(sample.tick[earlier])
    if not quick:
        inner = [one for one in inner[:-1] if len(one.train) >= _FEWEST_ROWS] + inner[-1:]
    folds = [*(Fold(earlier[one.train], earlier[one.test]) for one in inner), split]
    parts = [Part(one.train, screened(sample, one.train) if screen else np.arange(sample.X.shape[1])) for one in folds]
    parts.append(Part(np.arange(len(sample.X)), parts[-1].columns))
    fitted: dict[int, Committee] = {}
    if not quick:
        (fitted[len(folds) - 1],) = fit_committees(sample, [parts[-2]], recipe, workers)
        recipe = recipe.settled(fitted[len(folds) - 1].found)
    rest = [place for place in reversed(range(len(parts))) if place not in fitted]  # the longest first
    fitted |= dict(zip(rest, fit_committees(sample, [parts[place] for place in rest], recipe, workers), strict=True))

    on_trial, final = fitted[len(folds) - 1], fitted[len(folds)]
    predicted, fold = np.empty((len(sample.X), len(final.names))), np.full(len(sample.X), -1)
    for number, one in enumerate(folds):
        predicted[one.test] = fitted[number].predict(sample[one.test].narrowed(parts[number].columns))
        fold[one.test] = number
    sample = sample.narrowed(parts[-1].columns)
    held = HeldOut(sample, predicted, fold)
    before = held[(fold >= 0) & (fold < len(folds) - 1)]
    return Fit(on_trial, sample[earlier], before), Fit(final, sample, held[fold >= 0]), recipe


def _inner_folds(tick: np.ndarray) -> list[Fold]:
    """Those with enough times to learn from. If a few times hold most of the rows, the times are halved instead."""
    folds = [one for one in forward_folds(tick, _PERIODS) if len(np.unique(tick[one.train])) >= _FEWEST_TIMES]
    later = tick > np.median(np.unique(tick))
    return folds or [Fold(np.flatnonzero(~later), np.flatnonzero(later))]
