"""A fitted function from attributes to the target, both on the model's scale."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from residlens.explain import explain
from residlens.explain.attribution import attribute
from residlens.features.bases import principal_axes
from residlens.learners.forms import LinearForm, ZScores, row_products
from residlens.storage.stored import Stored

_MARGIN = 0.25  # of a column's range


@dataclass(frozen=True, eq=False)
class ModelMatrix(Stored):
    """Attributes as z-scores and dummies, and for ``global`` the rotation that makes them components."""

    levels: dict[str, list[str] | None]  # None for a number
    scaling: ZScores
    rotation: np.ndarray | None

    @classmethod
    def of(cls, X: pd.DataFrame, method: str) -> "ModelMatrix":
        """Fitted to training rows alone."""
        levels = {
            str(name): None if column.dtype.kind == "f" else list(column.cat.remove_unused_categories().cat.categories)
            for name, column in X.items()
        }
        plain = _plain(X, levels)
        scaling = ZScores.of(plain)
        return cls(levels, scaling, principal_axes(scaling.apply(plain)) if method == "global" else None)

    @property
    def owners(self) -> list[str]:
        """The attribute behind each column."""
        return [name for name, levels in self.levels.items() for _ in levels or [name]]

    def columns(self, X: pd.DataFrame) -> np.ndarray:
        return self.scaling.apply(_plain(X, self.levels))

    def features(self, columns: np.ndarray) -> np.ndarray:
        """What the learner sees of those columns."""
        return columns if self.rotation is None else row_products(columns, self.rotation)


def _plain(X: pd.DataFrame, levels: dict[str, list[str] | None]) -> np.ndarray:
    blocks = [X[name] == level if known else X[name] for name, known in levels.items() for level in known or [name]]
    return np.column_stack([block.to_numpy(dtype=float) for block in blocks])


@dataclass(frozen=True, eq=False)
class Trend(Stored):
    """A linear fit that levels off, as trees do, a little way beyond the values that it was fitted to."""

    line: LinearForm
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, y: np.ndarray) -> "Trend":
        """Ridge regression on z-scores Z (rows x columns): w = (Z'Z + 0.1 I)^-1 Z'(y - mean y).

        The penalty is slight. It only keeps dummies and near copies from making Z'Z singular.
        """
        weights = np.linalg.solve(columns.T @ columns + 0.1 * np.eye(columns.shape[1]), columns.T @ (y - y.mean()))
        margin = _MARGIN * np.ptp(columns, axis=0)
        return cls(LinearForm(weights, float(y.mean())), columns.min(axis=0) - margin, columns.max(axis=0) + margin)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        return self.line.predict(columns.clip(self.low, self.high))

    def terms(self, columns: np.ndarray) -> np.ndarray:
        """Each column's part in the prediction. The training rows' means are zero, so these are its SHAP values."""
        return columns.clip(self.low, self.high) * self.line.weights


class Contributions(NamedTuple):
    """As in an ``Explanation``. Only a given model's say how they were found."""

    values: pd.DataFrame
    baseline: float
    exact: bool | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Surface(Stored):
    """A learner that was fitted here, on top of a trend if there is one."""

    matrix: ModelMatrix
    form: Any
    trend: Trend | None = None

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        columns = self.matrix.columns(X)
        return self.form.predict(self.matrix.features(columns)) + (self.trend.predict(columns) if self.trend else 0)

    def contributions(self, X: pd.DataFrame, seed: int) -> Contributions:
        """SHAP values by attribute."""
        columns = self.matrix.columns(X)
        shares = attribute(self.form, columns, self.matrix.owners, rotation=self.matrix.rotation, seed=seed)
        values, baseline = shares.values(columns), shares.baseline
        if self.trend is not None:
            values = values + self.trend.terms(columns) @ np.eye(len(shares.names))[shares.owner]
            baseline += self.trend.line.intercept
        return Contributions(pd.DataFrame(values, columns=shares.names), baseline, None, [])


@dataclass(frozen=True, eq=False)
class Adopted(Stored):
    """A model that was trained elsewhere. ``named`` says whether it takes a data frame or a plain array."""

    form: Any
    named: bool

    def rows(self, X: pd.DataFrame) -> Any:
        return X if self.named else X.to_numpy()

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Missing where the model gives no value."""
        return np.asarray(self.form.predict(self.rows(X)), dtype=float).ravel()

    def contributions(self, X: pd.DataFrame, seed: int) -> Contributions:
        """SHAP values by attribute. A model with a link gives them on the link's scale."""
        found = explain(self.form, X, seed=seed)
        return Contributions(found.contributions.reset_index(drop=True), found.baseline, found.exact, found.notes)
