"""Forests: quick extra trees, and a random forest that is tuned by Bayesian search."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens import trees
from residlens.errors import one_of, whole_number
from residlens.learners.quick import extra_trees
from residlens.learners.tuning import Range, Settings, Space, tune
from residlens.stats.folds import Fold, blocked_folds

_MOST_ROWS_IN_A_TREE = 20_000
_PILOT_TREES = 12


def space(rows: int, columns: int) -> Space:
    """The bounds of the search, in scikit-learn's names. They keep the trees shallow. Leaves are splits + 1."""
    return {
        "min_samples_leaf": Range(1, int(np.clip(rows // 4, 1, 30)), log=True),
        "max_features": Range(1, columns, log=True),
        "max_leaf_nodes": Range(2, int(np.clip(rows // 2, 2, 256)), log=True),
        "n_estimators": Range(30, 300, log=True),
    }


class QuickTrees(RegressorMixin, BaseEstimator):
    """Extra trees with fixed settings. Above ``most_rows``, each tree draws that many rows."""

    def __init__(self, most_rows: int = 8_000, random_state: int = 0) -> None:
        self.most_rows = most_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "QuickTrees":
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True)
        self.form_ = extra_trees(X, y, self.random_state, most_rows=whole_number("most_rows", self.most_rows, 1))
        return self

    @property
    def ensemble(self) -> trees.Ensemble:
        """The fitted trees."""
        return self.form_

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.form_.predict(validate_data(self, X, dtype=np.float32, reset=False))


class TunedForest(RegressorMixin, BaseEstimator):
    """A random forest that tunes itself in ``trials`` steps, unless ``settings`` for the forest are given.

    ``validation="blocked"`` scores on ``folds``, or else on contiguous blocks of the rows as given. ``"oob"`` scores
    on out-of-bag rows, which favours deep trees when neighbouring rows are alike.
    """

    def __init__(
        self, trials: int = 20, validation: str = "blocked", settings: Settings | None = None, random_state: int = 0
    ) -> None:
        self.trials = trials
        self.validation = validation
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "TunedForest":
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True, ensure_min_samples=2)
        self.settings_ = self.settings or self._search(X, y, folds)
        self.settled_ = {"settings": self.settings_}
        self.__dict__.pop("ensemble", None)
        self.forest_ = _forest(self.settings_, len(y), self.random_state).fit(X, y)
        return self

    @cached_property
    def ensemble(self) -> trees.Ensemble:
        """The fitted trees, converted once for each fit."""
        return trees.from_model(self.forest_)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.forest_.predict(validate_data(self, X, dtype=np.float32, reset=False))

    def _search(self, X: np.ndarray, y: np.ndarray, folds: Sequence[Fold] | None) -> Settings:
        out_of_bag = one_of("validation", self.validation, ("blocked", "oob")) == "oob"
        folds = [] if out_of_bag else folds or blocked_folds(np.arange(len(y)), 3)
        tried = tune(
            _loss,
            (X, y, folds, self.random_state),
            space(*X.shape),
            folds=len(folds) or 1,
            trials=whole_number("trials", self.trials, 1),
            seed=self.random_state,
        )
        return tried[0].settings


def _forest(settings: Settings, rows: int, seed: int, **options: Any) -> RandomForestRegressor:
    drawn = _MOST_ROWS_IN_A_TREE if rows > _MOST_ROWS_IN_A_TREE else None
    return RandomForestRegressor(**{"max_samples": drawn, "random_state": seed} | settings | options)


def _loss(shared: tuple, job: tuple[Settings, int]) -> tuple[float, None]:
    (X, y, folds, seed), (settings, which) = shared, job
    if not folds:
        errors = _forest(settings, len(y), seed, oob_score=True).fit(X, y).oob_prediction_ - y
        return float(np.mean(errors**2)), None
    train, test = folds[which].train, folds[which].test
    pilot = _forest(settings, len(train), seed, n_estimators=_PILOT_TREES).fit(X[train], y[train])
    each = np.array([tree.predict(X[test], check_input=False) for tree in pilot.estimators_])
    return expected_error(each, y[test], settings["n_estimators"]), None


def expected_error(each: np.ndarray, y: np.ndarray, trees: int) -> float:
    """The mean squared error of a forest of so many ``trees``, from the predictions of a few (trees x rows).

    Trees are independent given the data, so it is an endless forest's error plus their variance over their number.
    """
    surplus = each.var(axis=0, ddof=1) * (1 / len(each) - 1 / trees)
    return float(np.mean((each.mean(axis=0) - y) ** 2 - surplus))
