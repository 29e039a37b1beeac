"""What the Bayesian learners share: a fitted form that gives a mean and a standard deviation."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from residlens.learners.forms import InBatches, ZScores


class BayesianRegressor(RegressorMixin, BaseEstimator):
    """A regressor that works on z-scores, and predicts from ``form_``."""

    form_: InBatches

    def _z_scores(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, ZScores, ZScores]:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        inputs, target = ZScores.of(X), ZScores.of(y)
        return inputs.apply(X), target.apply(y), inputs, target

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean. ``return_std`` adds the standard deviation of a new observation, noise included."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return (self.form_.predict(X), self.form_.deviation(X)) if return_std else self.form_.predict(X)
