"""Fitted learners as plain arrays, which predict without scikit-learn and are saved without pickle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from residlens.errors import ResidlensError
from residlens.storage.stored import Stored

_BATCH = 2048


@dataclass(frozen=True, eq=False)
class ZScores(Stored):
    """The mean and standard deviation of each column, or of one series."""

    centre: Any
    scale: Any

    @classmethod
    def of(cls, values: np.ndarray) -> "ZScores":
        centre, scale = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        # What is left of a constant after its mean is taken off is rounding, and must not be magnified.
        return cls(centre, np.where(scale > 1e-12 * np.abs(centre), scale, np.where(centre == 0, 1, np.abs(centre))))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.scale

    def undo(self, scores: np.ndarray) -> np.ndarray:
        return scores * self.scale + self.centre


def row_products(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``rows @ weights``, summed so that a row's last digits do not depend on which rows come with it."""
    return np.einsum("ij,j...->i...", np.ascontiguousarray(rows, dtype=float), weights)


@dataclass(frozen=True, eq=False)
class LinearForm(Stored):
    """A weighted sum of the columns."""

    weights: np.ndarray
    intercept: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return row_products(X, self.weights) + self.intercept


@dataclass(frozen=True, eq=False)
class SumForm(Stored):
    """Forms whose predictions add up."""

    parts: list[Any]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.sum([part.predict(X) for part in self.parts], axis=0)


@dataclass(frozen=True, eq=False)
class InBatches(Stored):
    """A posterior on z-scores, asked a few rows at a time so that its kernel matrix or Jacobian stays small."""

    inputs: ZScores
    target: ZScores
    posterior: Any  # has mean(z) and variance(z)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.target.undo(self._over(self.posterior.mean, X))

    def deviation(self, X: np.ndarray) -> np.ndarray:
        return self.target.scale * np.sqrt(self._over(self.posterior.variance, X))

    def _over(self, answer: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
        return np.concatenate([answer(self.inputs.apply(X[at : at + _BATCH])) for at in range(0, len(X), _BATCH)])


@dataclass(frozen=True, eq=False)
class Unstored:
    """An estimator that has no stored form. It predicts, but cannot be saved."""

    estimator: Any

    def predict(self, X: np.ndarray) -> np.ndarray:
        predicted = np.asarray(self.estimator.predict(X), dtype=float).reshape(-1)
        if len(predicted) != len(X) or not np.isfinite(predicted).all():
            raise ResidlensError(
                f"The learner {type(self.estimator).__name__} did not predict one finite number for each row. "
                "Check its settings, or choose another learner."
            )
        return predicted


def form_of(estimator: Any) -> Any:
    """What predicts for a fitted estimator: its stored form where there is one."""
    from sklearn.linear_model import ElasticNet, LinearRegression, Ridge

    from residlens import trees

    if isinstance(getattr(estimator, "form_", None), Stored):
        return estimator.form_
    if trees.supports(estimator):
        return trees.from_model(estimator)
    if getattr(type(estimator), "predict", None) in (LinearRegression.predict, Ridge.predict, ElasticNet.predict):
        return LinearForm(np.ravel(estimator.coef_).astype(float), float(np.ravel(estimator.intercept_)[0]))
    return Unstored(estimator)
