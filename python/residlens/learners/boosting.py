"""XGBoost, tuned by Bayesian search with early stopping and pruning."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xgboost as xgb
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens import trees
from residlens.dispatch import LOCAL, Workers
from residlens.learners.tuning import Range, Settings, Trial, tune
from residlens.stats.folds import Fold, blocked_folds

TRIALS = 8
MOST_ROUNDS = 400
_CHECK_EVERY = 5  # rounds
_PATIENCE = 4  # checks
_SMALLEST_GAIN = 1e-3  # of the loss
_GRID = 2.0**-13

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
_OTHER_STARTS = [STUMPS, USUAL | {"max_depth": 6, "colsample_bynode": 0.5}]


def standardised(target: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The target at unit variance, with its mean and scale. Rounding makes the trees the same in any units."""
    mean, scale = float(target.mean()), float(target.std()) or 1.0
    return np.round((target - mean) / scale / _GRID) * _GRID, mean, scale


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
        self,
        settings: Settings,
        rounds: int,
        seed: int,
        *,
        stop: bool = False,
        until: Callable[[int, xgb.Booster], bool] | None = None,
    ) -> tuple[xgb.Booster, np.ndarray]:
        """Grow trees on one core. With ``stop``, also return the test MSE every few rounds, until it stops falling.

        ``until(trees so far, booster)`` is the caller's own rule for stopping.
        """
        with self._lock:
            if not self._matrices:
                self._matrices.append(xgb.QuantileDMatrix(self.train, self.target, max_bin=self.bins, nthread=1))
                self._matrices += [] if self.test is None else [xgb.DMatrix(self.test, nthread=1)]
            fixed = {"nthread": 1, "seed": seed, "max_bin": self.bins, "base_score": float(self.target.mean())}
            booster = xgb.Booster(settings | fixed | {"seed_per_iteration": True}, self._matrices)
            curve: list[float] = []
            for done in range(rounds):
                booster.update(self._matrices[0], done)
                if until is not None and until(done + 1, booster):
                    break
                if stop and done % _CHECK_EVERY == 0:
                    curve.append(self.error(booster))
                    recent, earlier = curve[-_PATIENCE:], curve[:-_PATIENCE]
                    if earlier and min(recent) > (1 - _SMALLEST_GAIN) * min(earlier):
                        break
            return booster, np.array(curve)

    def error(self, booster: xgb.Booster) -> float:
        """The mean squared error on the test rows."""
        return float(np.mean((booster.predict(self._matrices[1], validate_features=False) - self.truth) ** 2))


def stopped_early(shared: tuple[Sequence[Split], int], job: tuple[Settings, int]) -> tuple[float, np.ndarray]:
    """One fold of one trial: its lowest test error, and the curve of errors."""
    (splits, seed), (settings, fold) = shared, job
    curve = splits[fold].boost(settings, MOST_ROUNDS, seed, stop=True)[1]
    return float(curve.min()), curve


@dataclass(frozen=True, eq=False)
class Search:
    """Trials, as test errors by trial, fold and length."""

    settings: list[Settings]
    errors: np.ndarray

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Search":
        """Gather curves. One that stopped early keeps its last value."""
        longest = max(len(curve) for trial in trials for curve in trial.extras)
        errors = [[np.pad(curve, (0, longest - len(curve)), "edge") for curve in trial.extras] for trial in trials]
        return cls([trial.settings for trial in trials], np.array(errors))

    def best(self) -> tuple[Settings, int]:
        """The settings, and the number of rounds, that do best over all folds."""
        trial, check = _lowest(self.errors.mean(axis=1))
        return self.settings[trial], 1 + check * _CHECK_EVERY

    def unseen_errors(self) -> np.ndarray:
        """Each fold's error, under the settings and length that the other folds chose."""
        picks = [_lowest(np.delete(self.errors, fold, axis=1).sum(axis=1)) for fold in range(self.errors.shape[1])]
        return np.array([self.errors[trial, fold, check] for fold, (trial, check) in enumerate(picks)])


def _lowest(errors: np.ndarray) -> tuple[int, int]:
    trial, check = np.unravel_index(errors.argmin(), errors.shape)
    return int(trial), int(check)


def search(splits: Sequence[Split], *, trials: int, seed: int, workers: Workers = LOCAL) -> Search:
    """Tune on these folds, whose target has unit variance."""
    first = [USUAL, *_OTHER_STARTS][:trials]
    found = tune(
        stopped_early, (splits, seed), SPACE, folds=len(splits), trials=trials, seed=seed, first=first, workers=workers
    )
    return Search.of(found)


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
