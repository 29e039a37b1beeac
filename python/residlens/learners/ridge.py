"""Ridge regression, with its penalty chosen on blocked folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens.learners import catalogue
from residlens.learners.forms import SumForm, form_of
from residlens.learners.quick import ridge
from residlens.stats.folds import Fold


class BlockedRidge(RegressorMixin, BaseEstimator):
    """Ridge regression on z-scores. Unless ``penalty`` (for each row) is given, the best on ``folds`` is taken.

    Without ``folds``, the rows are taken to be in time order. One decomposition for each fold serves every penalty.
    """

    def __init__(self, penalty: float | None = None) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any, folds: Sequence[Fold] | None = None) -> "BlockedRidge":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        self.form_, self.penalty_ = ridge(X, y, folds, self.penalty)
        self.coef_, self.intercept_ = self.form_.weights, self.form_.intercept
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
