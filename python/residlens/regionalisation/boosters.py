"""Boosted trees for one fold, in the terms of gbm (depth, trees, shrinkage, leaf size): by XGBoost or by gbm."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.errors import ResidlensError
from residlens.learners import catalogue
from residlens.learners.boosting import Split, standardised
from residlens.learners.tuning import Settings
from residlens.regionalisation.options import Options
from residlens.regionalisation.surface import Layout, Surface, Trend
from residlens.stats.folds import Fold

BAG_FRACTION = 0.3
_SMALLEST_BAG = 60  # rows; a bag of less than two leaves could never be split
_BINS = 1024  # Gauges are few, so a split can fall between almost any two, as in gbm.
_PATIENCE = 5  # lengths


class Booster:
    """One fold's rows, scaled and with any trend taken off. They serve every trial. XGBoost grows the trees."""

    def __init__(self, X: pd.DataFrame, y: np.ndarray, fold: Fold, trend: bool, options: Options) -> None:
        self.layout = Layout.of(X.iloc[fold.train], options.method)
        columns = self.layout.columns(X)
        self.trend = Trend.of(columns[fold.train], y[fold.train]) if trend else None
        rest, seen = y - (self.trend.predict(columns) if self.trend else 0), self.layout.seen(columns)
        target, self.mean, self.scale = standardised(rest[fold.train])
        self.test, self.truth = seen[fold.test], (rest[fold.test] - self.mean) / self.scale
        test, truth = (self.test, self.truth) if len(fold.test) else (None, None)
        self.split = Split(seen[fold.train], target, test, truth, _BINS)
        self.bag = BAG_FRACTION if options.paper else float(np.clip(_SMALLEST_BAG / len(target), BAG_FRACTION, 0.8))
        self.seed = options.seed

    def surface(self, settings: Settings) -> Surface:
        """The fitted model."""
        ensemble = trees.weighted_sum([self._grow(settings, settings["trees"])], [self.scale], intercept=self.mean)
        return Surface(self.layout, ensemble, self.trend)

    def curve(self, settings: Settings, lengths: np.ndarray) -> np.ndarray:
        """The test rows' sum of squared errors at each length, until it has stopped falling."""
        return np.array(self._mean_errors(settings, lengths)) * self.scale**2 * len(self.truth)

    def _grow(self, settings: Settings, rounds: int, until: Any = None) -> Any:
        # gbm's interaction.depth counts a tree's splits, which are made best first.
        shape = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": settings["depth"] + 1, "reg_lambda": 0}
        rates = {"learning_rate": settings["shrinkage"], "min_child_weight": settings["leaf"], "subsample": self.bag}
        return self.split.boost(shape | rates, rounds, self.seed, until=until)[0]

    def _mean_errors(self, settings: Settings, lengths: np.ndarray) -> list[float]:
        errors: list[float] = []

        def enough(grown: int, booster: Any) -> bool:
            if grown < lengths[len(errors)]:
                return False
            errors.append(self.split.error(booster))
            return _stalled(errors, grown, settings)

        self._grow(settings, int(lengths[-1]), enough)
        return errors


class GbmBooster(Booster):
    """R's gbm grows the trees, through caret."""

    def _grow(self, settings: Settings, rounds: int, until: Any = None) -> Any:
        rows = np.arange(len(self.split.target))
        largest_leaf = int(np.ceil((len(rows) * self.bag - 1) / 2)) - 1  # gbm refuses any that is larger.
        if largest_leaf < 1:
            raise ResidlensError(f"gbm cannot learn from a fold of {len(rows)} gauges. Leave out learner=.")
        grid = {"n.trees": rounds, "interaction.depth": settings["depth"], "shrinkage": settings["shrinkage"]}
        grid["n.minobsinnode"] = min(settings["leaf"], largest_leaf)
        learner = catalogue.resolve("gbm", self.seed)
        learner.set_params(options={"tuneGrid": pd.DataFrame([grid]), "bag.fraction": self.bag})
        learner.fit(self.split.train, self.split.target, [Fold(rows, rows)])
        return trees.from_model(learner)

    def _mean_errors(self, settings: Settings, lengths: np.ndarray) -> list[float]:
        """gbm cannot be stopped early, so it is grown again, longer, while the error falls."""
        errors: list[float] = []
        grown = None
        for length in lengths:
            if grown is None or grown.n_trees < length:
                grown = self._grow(settings, int(min(lengths[-1], max(3 * length, 20 / settings["shrinkage"]))))
            errors.append(float(np.mean((_first_trees(grown, length).predict(self.test) - self.truth) ** 2)))
            if _stalled(errors, length, settings):
                break
        return errors


def _stalled(errors: list[float], grown: int, settings: Settings) -> bool:
    level = len(errors) > _PATIENCE and min(errors[-_PATIENCE:]) > 0.999 * min(errors[:-_PATIENCE])
    return level and grown * settings["shrinkage"] >= 1


def _first_trees(ensemble: trees.Ensemble, count: int) -> trees.Ensemble:
    nodes = ensemble.nodes
    kept = {part.name: getattr(nodes, part.name)[: nodes.starts[count]] for part in fields(nodes)}
    return replace(ensemble, nodes=replace(nodes, **(kept | {"subsets": nodes.subsets})))
