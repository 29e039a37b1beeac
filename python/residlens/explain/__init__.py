"""The contributions of any fitted model, by variable."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens import trees
from residlens.errors import ResidlensError, checked_seed, listing, nearest
from residlens.explain.attribution import attribute
from residlens.explain.stages import take_apart, variables
from residlens.result import Result
from residlens.table.contract import as_frame


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """``baseline + contributions.sum(axis=1) == predicted``, all on the scale of ``link``."""

    contributions: pd.DataFrame
    baseline: float
    predicted: pd.Series
    importance: pd.Series  # the mean absolute contribution, largest first
    values: pd.DataFrame  # the rows that were explained
    link: str = "identity"
    view: ClassVar[str] = "explanation"

    def summary(self) -> dict[str, Any]:
        """The headline numbers."""
        return super().summary() | {"baseline": self.baseline, "link": self.link, "importance": self.importance}

    def table(self) -> pd.DataFrame:
        """``predicted``, with each variable's contribution beside it."""
        return self.contributions.add_prefix("contribution_").assign(predicted=self.predicted.to_numpy())

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for that library's plots."""
        import shap

        return shap.Explanation(
            self.contributions.to_numpy(),
            base_values=np.full(len(self.contributions), self.baseline),
            data=self.values.to_numpy(),
            feature_names=list(self.contributions.columns),
        )


def explain(model: Any, X: Any, *, background: Any = None, seed: int = 0) -> Explanation:
    """Share out a model's predictions for the rows of ``X`` among its variables.

    Tree models get exact TreeSHAP. Any other estimator, or a function of a table, is explained by the shap library
    against ``background`` (by default, rows of ``X``). A model trained on principal components is mapped back.
    """
    if not (callable(model) or hasattr(model, "predict") or hasattr(model, "stages")):
        raise ResidlensError(f"model must be a fitted model or a function, not a {type(model).__name__}.")
    model = trees.from_model(model) if trees.supports(model) and not hasattr(model, "stages") else model
    names = variables(model)
    rows = _by_name(X, names, "X")
    named = names is not None or (isinstance(X, pd.DataFrame) and not hasattr(model, "predict"))
    stages = take_apart(model, list(rows.columns), named=named)
    if background is not None and stages.rotation is None and trees.supports(stages.final):
        raise ResidlensError("Tree models are explained relative to their training rows. Leave out background=.")
    if named and names is None:  # A function of a table gets the labels that it was written for.
        stages = replace(stages, final=lambda table: model(table.set_axis(X.columns, axis=1)))
    typical = stages.reference if background is None else background
    columns = stages.prepare(rows)
    reference = columns if typical is None else stages.prepare(_by_name(typical, list(rows.columns), "background"))
    attribution = attribute(stages.final, reference, stages.owners, rotation=stages.rotation, seed=checked_seed(seed))
    contributions = pd.DataFrame(attribution.values(columns), index=rows.index, columns=attribution.names)
    predicted = pd.Series(attribution.predict(attribution.seen(columns)), index=rows.index, name="predicted")
    link = "identity" if attribution.ensemble is None else attribution.ensemble.link
    return Explanation(
        contributions, attribution.baseline, predicted, importance_of(contributions), rows[attribution.names], link
    )


def importance_of(contributions: pd.DataFrame) -> pd.Series:
    """Each variable's mean absolute contribution, largest first."""
    return contributions.abs().mean().sort_values(ascending=False, kind="stable").rename("importance")


def _by_name(rows: Any, names: list[str] | None, option: str) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame):
        array = np.asarray(rows)
        if array.ndim != 2 or (names is not None and array.shape[1] != len(names)):
            raise ResidlensError(f"{option} must be a table of rows x the model's columns, not of shape {array.shape}.")
        return as_frame(pd.DataFrame(array, columns=names or [f"x{place}" for place in range(array.shape[1])]))
    rows = as_frame(rows)
    if absent := [name for name in names or [] if name not in rows.columns]:
        raise ResidlensError(
            f"{option} lacks {listing(absent)}, which the model uses.{nearest(absent[0], rows.columns)}"
        )
    return rows if names is None else rows[names]
