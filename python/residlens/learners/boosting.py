"""The one search for boosted trees: Bayesian over their settings, with early stopping for their number.

A trial grows trees on each fold and records the test error as they are added. So one fit scores every number of trees,
and the choice is the lowest cell of a table of trials x numbers of trees, summed over folds.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import xgboost as xgb
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens import trees
from residlens.learners.tuning import Range, Settings, Space, Trial, tune
from residlens.stats.folds import Fold, blocked_folds

TRIALS = 8
_SMALLEST_GAIN = 1e-3  # of the loss
_XGBOOST_RATE = 0.3  # its default
_GRID = 2.0**-13
_EVERY = slice(None)

# For a target of unit variance.
SPACE = {
    "max_depth": Range(1, 6),
    "learning_rate": Range(0.08, 0.35, log=True),
    "min_child_weight": Range(2.0, 60.0, log=True),
    "gamma": Range(0.05, 15.0, log=True),
    "reg_lambda": Range(1.0, 60.0, log=True),
    "subsample": Range(0.5, 1.0),
    "colsample_bynode": Range(0.4, 1.0),
}
USUAL = {
    "max_depth": 3,
    "learning_rate": 0.2,
    "min_child_weight": 8.0,
    "gamma": 1.0,
    "reg_lambda": 5.0,
    "subsample": 0.8,
    "colsample_bynode": 1.0,
}
STUMPS = USUAL | {"max_depth": 1, "learning_rate": 0.35}
_STARTS = [USUAL, STUMPS, USUAL | {"max_depth": 6, "colsample_bynode": 0.5}]


def standardised(target: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The target at unit variance, with its mean and scale. Rounding makes the trees the same in any units."""
    mean, scale = float(target.mean()), float(target.std()) or 1.0
    return np.round((target - mean) / scale / _GRID) * _GRID, mean, scale


@dataclass(frozen=True, eq=False)
class EarlyStopping:
    """The numbers of trees at which the test error is taken, and how many in a row may fail to lower it."""

    lengths: np.ndarray
    patience: int

    def stalled(self, errors: Sequence[float], learning_rate: float) -> bool:
        """Whether to stop, after these errors. Until trees x rate reaches 1, a level error is only a slow start."""
        recent, earlier = errors[-self.patience :], errors[: -self.patience]
        started = self.lengths[len(errors) - 1] * learning_rate >= 1
        return bool(earlier and started and min(recent) > (1 - _SMALLEST_GAIN) * min(earlier))


STOPPING = EarlyStopping(np.arange(1, 400, 5), patience=4)


class BoostedFold(Protocol):
    """What the search needs of a fold."""

    def curve(self, settings: Settings, stopping: EarlyStopping, seed: int) -> np.ndarray:
        """The test error at each of ``stopping.lengths``, until it has stalled."""


@dataclass(eq=False)
class Split:
    """One fold's rows. They are binned once, in each process that uses them, and serve every trial."""

    train: np.ndarray
    target: np.ndarray
    test: np.ndarray | None = None
    truth: np.ndarray | None = None
    bins: int = 128
    _matrices: list[xgb.DMatrix] = field(default_factory=list)
    _lock: Any = field(default_factory=threading.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Split, (self.train, self.target, self.test, self.truth, self.bins)

    def boost(
        self, settings: Settings, rounds: int, seed: int, stopping: EarlyStopping | None = None
    ) -> tuple[xgb.Booster, np.ndarray]:
        """Grow trees on one core. With ``stopping``, also return the test MSE at its lengths, until it has stalled."""
        with self._lock:
            if not self._matrices:
                self._matrices.append(xgb.QuantileDMatrix(self.train, self.target, max_bin=self.bins, nthread=1))
                self._matrices += [] if self.test is None else [xgb.DMatrix(self.test, nthread=1)]
            fixed = {"nthread": 1, "seed": seed, "max_bin": self.bins, "base_score": float(self.target.mean())}
            booster = xgb.Booster(settings | fixed | {"seed_per_iteration": True}, self._matrices)
            curve: list[float] = []
            for done in range(rounds):
                booster.update(self._matrices[0], done)
                if stopping is not None and done + 1 == stopping.lengths[len(curve)]:
                    curve.append(self.error(booster))
                    if stopping.stalled(curve, settings.get("learning_rate", _XGBOOST_RATE)):
                        break
            return booster, np.array(curve)

    def curve(self, settings: Settings, stopping: EarlyStopping, seed: int) -> np.ndarray:
        """The test MSE at each of ``stopping.lengths``, until it has stalled."""
        return self.boost(settings, int(stopping.lengths[-1]), seed, stopping)[1]

    def error(self, booster: xgb.Booster) -> float:
        """The mean squared error on the test rows."""
        return float(np.mean((booster.predict(self._matrices[1], validate_features=False) - self.truth) ** 2))


def stopped_early(
    shared: tuple[Sequence[BoostedFold], int], job: tuple[Settings, int], stopping: EarlyStopping = STOPPING
) -> tuple[float, np.ndarray]:
    """One fold of one trial: its lowest test error, and the curve of errors."""
    (splits, seed), (settings, fold) = shared, job
    curve = splits[fold].curve(settings, stopping, seed)
    return float(curve.min()), curve


@dataclass(frozen=True, eq=False)
class Search:
    """The trials that were not pruned."""

    settings: list[Settings]
    errors: np.ndarray  # trials x folds x lengths
    lengths: np.ndarray  # numbers of trees

    @classmethod
    def of(cls, trials: Sequence[Trial], stopping: EarlyStopping = STOPPING) -> "Search":
        """Gather curves. One that stopped early keeps its last value."""
        longest = max(len(curve) for trial in trials for curve in trial.extras)
        errors = [[np.pad(curve, (0, longest - len(curve)), "edge") for curve in trial.extras] for trial in trials]
        return cls([trial.settings for trial in trials], np.array(errors), stopping.lengths[:longest])

    def best(self, folds: np.ndarray | slice = _EVERY) -> tuple[Settings, int]:
        """The settings, and the number of trees, that do best over these folds."""
        trial, check = self._lowest(folds)
        return self.settings[trial], int(self.lengths[check])

    def unseen_errors(self) -> np.ndarray:
        """Each fold's error, under the settings and length that the other folds chose."""
        folds = np.arange(self.errors.shape[1])
        picks = [self._lowest(folds != fold) for fold in folds]
        return np.array([self.errors[trial, fold, check] for fold, (trial, check) in enumerate(picks)])

    def _lowest(self, folds: np.ndarray | slice) -> tuple[int, int]:
        totals = self.errors[:, folds].sum(axis=1)
        trial, check = np.unravel_index(totals.argmin(), totals.shape)
        return int(trial), int(check)


def search(
    splits: Sequence[BoostedFold],
    *,
    trials: int,
    seed: int,
    space: Space = SPACE,
    first: Sequence[Settings] = _STARTS,
    stopping: EarlyStopping = STOPPING,
    **options: Any,
) -> Search:
    """Tune on these folds. The default space suits a target of unit variance. ``options`` are those of ``tune``."""
    score = partial(stopped_early, stopping=stopping)
    found = tune(score, (splits, seed), space, folds=len(splits), trials=trials, seed=seed, first=first, **options)
    return Search.of(found, stopping)


class Boosting(RegressorMixin, BaseEstimator):
    """XGBoost that tunes itself, on ``folds`` or else on five contiguous blocks of the rows as given."""

    def __init__(self, trials: int = TRIALS, random_state: int = 0) -> None:
        self.trials = trials
        self.random_state = random_state

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "Boosting":
        """Tune, then fit to every row."""
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=2, y_numeric=True)
        target, mean, scale = standardised(y.astype(float))
        folds = folds or blocked_folds(np.arange(len(y)), 5)
        splits = [Split(X[fold.train], target[fold.train], X[fold.test], target[fold.test]) for fold in folds]
        self.settings_, self.rounds_ = search(splits, trials=self.trials, seed=self.random_state).best()
        booster = Split(X, target).boost(self.settings_, self.rounds_, self.random_state)[0]
        grown = trees.weighted_sum([booster], [scale], intercept=mean)
        names = list(getattr(self, "feature_names_in_", [])) or None
        self.ensemble_ = replace(grown, inputs=replace(grown.inputs, names=names))
        return self

    @property
    def ensemble(self) -> trees.Ensemble:
        """The fitted trees, in the target's units."""
        return self.ensemble_

    def predict(self, X: Any) -> np.ndarray:
        """One value for each row."""
        check_is_fitted(self)
        return self.ensemble_.predict(validate_data(self, X, reset=False, ensure_all_finite="allow-nan"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
