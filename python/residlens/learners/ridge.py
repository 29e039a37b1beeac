"""Ridge regression, with its penalty chosen on blocked folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens.learners import catalogue
from residlens.learners.forms import LinearForm, SumForm, ZScores, form_of
from residlens.stats.folds import Fold, blocked_folds

_PENALTIES = np.geomspace(100, 1e-4, 13)


class BlockedRidge(RegressorMixin, BaseEstimator):
    """Ridge regression on z-scores. Unless ``penalty`` (for each row) is given, the best on ``folds`` is taken.

    Without ``folds``, the rows are taken to be in time order. One decomposition for each fold serves every penalty.
    """

    def __init__(self, penalty: float | None = None) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "BlockedRidge":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        inputs = ZScores.of(X)
        z = inputs.apply(X)
        self.penalty_ = self.penalty
        if self.penalty is None:
            loss = np.zeros(len(_PENALTIES))
            for fold in folds or blocked_folds(np.arange(len(y)), 4):
                weights, intercepts = _path(z[fold.train], y[fold.train], _PENALTIES)
                loss += ((z[fold.test] @ weights + intercepts - y[fold.test, None]) ** 2).sum(axis=0)
            self.penalty_ = float(_PENALTIES[loss.argmin()])
        weights, intercepts = _path(z, y, np.array([self.penalty_]))
        self.coef_ = weights[:, 0] / inputs.scale
        self.intercept_ = float(intercepts[0] - self.coef_ @ inputs.centre)
        self.form_ = LinearForm(self.coef_, self.intercept_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.form_.predict(validate_data(self, X, dtype=float, reset=False))


class BoostedRidge(RegressorMixin, BaseEstimator):
    """Ridge regression, then the learner named ``trees`` on what it leaves. It follows a trend, and also bends."""

    def __init__(self, trees: str = "quick_xgboost", random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "BoostedRidge":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        line = BlockedRidge().fit(X, y, folds)
        bends = catalogue.resolve(self.trees, self.random_state).fit(X, y - line.predict(X))
        self.form_ = SumForm([line.form_, form_of(bends)])
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.form_.predict(validate_data(self, X, dtype=float, reset=False))


def _path(z: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns x penalties) and intercepts."""
    centre = z.mean(axis=0)
    z = z - centre
    variances, axes = np.linalg.eigh(z.T @ z / len(y))
    weights = axes @ ((axes.T @ (z.T @ (y - y.mean()) / len(y)))[:, None] / (variances[:, None] + penalties))
    return weights, y.mean() - centre @ weights
