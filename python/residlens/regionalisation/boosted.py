"""The tuning of boosted trees: their depth, number, shrinkage and leaf size."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import Workers
from residlens.learners.boosting import Search
from residlens.learners.tuning import Range, Settings, tune
from residlens.regionalisation.boosters import Booster, GbmBooster
from residlens.regionalisation.options import Options
from residlens.regionalisation.surface import Surface
from residlens.regionalisation.validation import Scheme, optimism
from residlens.stats.folds import Fold

_GROWTH = 1.1  # from one length that is scored to the next
# Depth, shrinkage and trend. With so small a bag, quick shrinkage leaves noise in the fit, and in the choice of it.
_STARTS = [(4, 0.02, True), (4, 0.02, False), (10, 0.02, False), (1, 0.06, True)]


@dataclass(eq=False)
class Study:
    """What every trial shares. Each process prepares a fold when it first needs it."""

    X: pd.DataFrame
    y: np.ndarray
    folds: list[Fold]  # the last is every row
    options: Options
    _prepared: dict[tuple[int, bool], Booster] = field(default_factory=dict)

    def fold(self, number: int, trend: bool) -> Booster:
        if (number, trend) not in self._prepared:
            kind = GbmBooster if self.options.gbm else Booster
            self._prepared[number, trend] = kind(self.X, self.y, self.folds[number], trend, self.options)
        return self._prepared[number, trend]

    @property
    def lengths(self) -> np.ndarray:
        """The numbers of trees that are scored."""
        low, high = self.options.ranges["trees"]
        return np.unique(np.geomspace(low, high, 2 + int(np.log(high / low) / np.log(_GROWTH))).round()).astype(int)


def fit_fold(study: Study, job: tuple[Settings, int]) -> Surface:
    """The model of one fold."""
    return study.fold(job[1], job[0]["trend"]).surface(job[0])


def _held_out_loss(study: Study, job: tuple[Settings, int]) -> tuple[float, np.ndarray]:
    # As a share of the variance, so that the search is the same in any units.
    curve = study.fold(job[1], job[0]["trend"]).curve(job[0], study.lengths) / study.y.var()
    return float(curve.min()), curve


def _optimism_loss(study: Study, job: tuple[Settings, int]) -> tuple[float, None]:
    """Weighted so that the mean over folds is the apparent RMSE plus the resamples' mean optimism."""
    errors, resamples = fit_fold(study, job).predict(study.X) - study.y, len(study.folds) - 1
    if job[1] == resamples:
        return (resamples + 1) * float(np.sqrt(np.mean(errors**2))), None
    return (resamples + 1) / resamples * optimism(study.folds[job[1]].train, errors), None


def choose_settings(study: Study, scheme: Scheme, workers: Workers) -> tuple[list[Settings], pd.DataFrame]:
    """The settings for each fold and then for all rows, and a table of the trials, best first.

    A fold gets the settings that did best on the other folds, so that the choice does not flatter its score.
    """
    options, by_optimism = study.options, scheme.kind == "optimism"
    space, first = _space(options, by_optimism)
    tried = tune(
        _optimism_loss if by_optimism else _held_out_loss,
        study,
        space,
        folds=len(scheme.folds) + by_optimism,
        trials=options.trials,
        seed=options.seed,
        first=first,
        batch=max(2, options.trials // 8),
        prune=not by_optimism,
        threads=not options.gbm,
        workers=workers,
    )
    if by_optimism:
        return [tried[0].settings] * len(study.folds), pd.DataFrame([t.settings | {"rmse": t.loss} for t in tried])
    errors, lengths = Search.of(tried).errors, study.lengths

    def best(folds: Any, among: Any = slice(None)) -> tuple[Settings, float]:
        total = errors[among][:, folds].sum(axis=1)
        trial, length = np.unravel_index(total.argmin(), total.shape)
        return tried[among][trial].settings | {"trees": int(lengths[length])}, float(total.min())

    numbers = np.arange(len(scheme.folds))
    repeat, scored = numbers // scheme.per_repeat, sum(len(fold.test) for fold in scheme.folds)
    chosen = [best((repeat == repeat[fold]) & (numbers != fold))[0] for fold in numbers]
    each = [best(numbers, slice(trial, trial + 1)) for trial in range(len(tried))]
    table = pd.DataFrame([one | {"rmse": np.sqrt(total * study.y.var() / scored)} for one, total in each])
    return [*chosen, best(numbers)[0]], table.sort_values("rmse", kind="stable", ignore_index=True)


def _space(options: Options, with_trees: bool) -> tuple[dict[str, Any], list[Settings]]:
    """The space, and the trials to begin with. Without held-out rows to stop on, the trees are one more setting."""
    ranges = {name: ends for name, ends in options.ranges.items() if with_trees or name != "trees"}
    trends = [True, False] if options.trend is None else [bool(options.trend)]
    space = {name: Range(low, high, log=name != "leaf") for name, (low, high) in ranges.items()}
    first: list[Settings] = []
    for depth, shrinkage, trend in _STARTS:
        start = {"depth": depth, "shrinkage": shrinkage, "leaf": 5, "trees": 500}
        start = {name: type(low)(np.clip(start[name], low, high)) for name, (low, high) in ranges.items()}
        start["trend"] = trend if trend in trends else trends[0]
        first += [] if start in first else [start]
    return space | {"trend": trends}, first[: options.trials]
