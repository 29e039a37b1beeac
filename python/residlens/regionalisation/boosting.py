"""Boosted trees in the terms of gbm (depth, trees, shrinkage, leaf size), grown by XGBoost or by gbm.

This is stochastic gradient boosting (Friedman 2002): each tree is fitted to a random bag of the rows. The search is
that of ``learners.boosting``.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.dispatch import Workers
from residlens.errors import ResidlensError
from residlens.learners import catalogue
from residlens.learners.boosting import EarlyStopping, Split, search, standardised
from residlens.learners.tuning import Range, Settings, tune
from residlens.regionalisation.options import Options
from residlens.regionalisation.surface import ModelMatrix, Surface, Trend
from residlens.regionalisation.validation import Scheme, optimism
from residlens.stats.folds import Fold

BAG_FRACTION = 0.3
_SMALLEST_BAG = 60  # rows; a bag of less than two leaves could never be split
_BINS = 1024  # Gauges are few, so a split can fall between almost any two, as in gbm.
_GROWTH = 1.1  # from one number of trees that is scored to the next
# Depth, shrinkage and trend. With so small a bag, quick shrinkage leaves noise in the fit, and in the choice of it.
_STARTS = [(4, 0.02, True), (4, 0.02, False), (10, 0.02, False), (1, 0.06, True)]


@dataclass(frozen=True, eq=False)
class _Detrended:
    """A fold as the trees see it: y = trend + mean + scale * the split's target."""

    matrix: ModelMatrix
    trend: Trend | None
    mean: float
    scale: float
    split: Split


@dataclass(frozen=True, eq=False)
class XgboostFold:
    """One fold of the gauges. Each process prepares it when it is first needed, and then it serves every trial."""

    X: pd.DataFrame
    y: np.ndarray
    fold: Fold
    options: Options
    _prepared: dict[bool, _Detrended] = field(default_factory=dict)

    @property
    def bag(self) -> float:
        """The share of the training rows that each tree sees."""
        if self.options.paper:
            return BAG_FRACTION
        return float(np.clip(_SMALLEST_BAG / len(self.fold.train), BAG_FRACTION, 0.8))

    def surface(self, settings: Settings) -> Surface:
        """The fitted model."""
        rows = self._rows(settings["trend"])
        grown = self._grow(rows.split, settings, settings["trees"])
        return Surface(rows.matrix, trees.weighted_sum([grown], [rows.scale], intercept=rows.mean), rows.trend)

    def curve(self, settings: Settings, stopping: EarlyStopping, seed: int) -> np.ndarray:
        """The test rows' sum of squared errors, over the target's variance so that units do not sway the search."""
        rows = self._rows(settings["trend"])
        return self._errors(rows.split, settings, stopping, seed) * rows.scale**2 * len(self.fold.test) / self.y.var()

    def _rows(self, with_trend: bool) -> _Detrended:
        if with_trend not in self._prepared:
            train, test = self.fold.train, self.fold.test
            matrix = ModelMatrix.of(self.X.iloc[train], self.options.method)
            columns = matrix.columns(self.X)
            trend = Trend.of(columns[train], self.y[train]) if with_trend else None
            rest, features = self.y - (trend.predict(columns) if trend else 0), matrix.features(columns)
            target, mean, scale = standardised(rest[train])
            held = (features[test], (rest[test] - mean) / scale) if len(test) else (None, None)
            split = Split(features[train], target, held[0], held[1], _BINS)
            self._prepared[with_trend] = _Detrended(matrix, trend, mean, scale, split)
        return self._prepared[with_trend]

    def _grow(self, split: Split, settings: Settings, rounds: int) -> Any:
        return split.boost(self._for_xgboost(settings), rounds, self.options.seed)[0]

    def _errors(self, split: Split, settings: Settings, stopping: EarlyStopping, seed: int) -> np.ndarray:
        return split.curve(self._for_xgboost(settings), stopping, seed)

    def _for_xgboost(self, settings: Settings) -> Settings:
        # gbm's interaction.depth counts a tree's splits, which are made best first.
        shape = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": settings["depth"] + 1, "reg_lambda": 0}
        rates = {"learning_rate": settings["shrinkage"], "min_child_weight": settings["leaf"], "subsample": self.bag}
        return shape | rates


class GbmFold(XgboostFold):
    """R's gbm grows the trees, through caret."""

    def _grow(self, split: Split, settings: Settings, rounds: int) -> Any:
        rows = np.arange(len(split.target))
        largest_leaf = int(np.ceil((len(rows) * self.bag - 1) / 2)) - 1  # gbm refuses any that is larger.
        if largest_leaf < 1:
            raise ResidlensError(f"gbm cannot learn from a fold of {len(rows)} gauges. Leave out learner=.")
        grid = {"n.trees": rounds, "interaction.depth": settings["depth"], "shrinkage": settings["shrinkage"]}
        grid["n.minobsinnode"] = min(settings["leaf"], largest_leaf)
        learner = catalogue.resolve("gbm", self.options.seed)
        learner.set_params(options={"tuneGrid": pd.DataFrame([grid]), "bag.fraction": self.bag})
        learner.fit(split.train, split.target, [Fold(rows, rows)])
        return trees.from_model(learner)

    def _errors(self, split: Split, settings: Settings, stopping: EarlyStopping, seed: int) -> np.ndarray:
        """gbm cannot be stopped early, so it is grown again, longer, while the error falls."""
        errors: list[float] = []
        grown, rate = None, settings["shrinkage"]
        for length in stopping.lengths:
            if grown is None or grown.n_trees < length:
                grown = self._grow(split, settings, int(min(stopping.lengths[-1], max(3 * length, 20 / rate))))
            errors.append(float(np.mean((_first_trees(grown, length).predict(split.test) - split.truth) ** 2)))
            if stopping.stalled(errors, rate):
                break
        return np.array(errors)


def _first_trees(ensemble: trees.Ensemble, count: int) -> trees.Ensemble:
    nodes = ensemble.nodes
    kept = {part.name: getattr(nodes, part.name)[: nodes.starts[count]] for part in fields(nodes)}
    return replace(ensemble, nodes=replace(nodes, **(kept | {"subsets": nodes.subsets})))


def fit_fold(folds: list[XgboostFold], job: tuple[Settings, int]) -> Surface:
    """The model of one fold."""
    return folds[job[1]].surface(job[0])


def choose_settings(folds: list[XgboostFold], scheme: Scheme, workers: Workers) -> tuple[list[Settings], pd.DataFrame]:
    """The settings for each of ``folds``, whose last is every row, and a table of the trials, best first.

    A fold gets the settings that did best on the other folds of its repeat, so that the choice does not flatter it.
    """
    options, by_optimism = folds[0].options, scheme.kind == "optimism"
    space, first = _space(options, by_optimism)
    how: dict[str, Any] = {"space": space, "first": first, "trials": options.trials, "seed": options.seed}
    how |= {"batch": max(2, options.trials // 8), "threads": not options.gbm, "workers": workers}
    if by_optimism:
        tried = tune(_optimism_loss, folds, folds=len(folds), prune=False, **how)
        return [tried[0].settings] * len(folds), pd.DataFrame([one.settings | {"rmse": one.loss} for one in tried])

    low, high = options.ranges["trees"]
    lengths = np.geomspace(low, high, 2 + int(np.log(high / low) / np.log(_GROWTH)))
    found = search(folds[:-1], stopping=EarlyStopping(np.unique(lengths.round()).astype(int), patience=5), **how)
    numbers = np.arange(len(scheme.folds))
    repeat = numbers // scheme.per_repeat
    chosen = [*(found.best((repeat == repeat[fold]) & (numbers != fold)) for fold in numbers), found.best()]
    totals, scored = found.errors.sum(axis=1), sum(len(fold.test) for fold in scheme.folds)
    table = pd.DataFrame(found.settings).assign(
        trees=found.lengths[totals.argmin(axis=1)], rmse=np.sqrt(totals.min(axis=1) * folds[0].y.var() / scored)
    )
    return [one | {"trees": n} for one, n in chosen], table.sort_values("rmse", kind="stable", ignore_index=True)


def _optimism_loss(folds: list[XgboostFold], job: tuple[Settings, int]) -> tuple[float, None]:
    """Weighted so that the mean over folds is the apparent RMSE plus the resamples' mean optimism."""
    one, resamples = folds[job[1]], len(folds) - 1
    errors = one.surface(job[0]).predict(one.X) - one.y
    if job[1] == resamples:
        return (resamples + 1) * float(np.sqrt(np.mean(errors**2))), None
    return (resamples + 1) / resamples * optimism(one.fold.train, errors), None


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
    return space | {"trend": trends}, first
