"""The contributions of any fitted model, by variable."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens import trees
from residlens.errors import ResidlensError, checked_seed, listing, nearest
from residlens.explain.additive import additive_values
from residlens.explain.agnostic import by_donors, is_exhaustive
from residlens.explain.attribution import attribute, predictions
from residlens.explain.stages import Stages, refuse_if_rows_interact, take_apart, variables
from residlens.result import Result
from residlens.table.contract import as_frame

_OWN_WEIGHTS = "TreeSHAP is relative to the training rows, so it is used only without background=."


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """``baseline + contributions.sum(axis=1) == predicted``, all on the scale of ``link``."""

    contributions: pd.DataFrame
    baseline: float
    predicted: pd.Series
    importance: pd.Series  # the mean absolute contribution, largest first
    values: pd.DataFrame  # the rows that were explained
    link: str = "identity"
    exact: bool | None = None  # whether the SHAP values are exact or sampled; None where that was not recorded
    notes: list[str] = field(default_factory=list)  # how they were found, and relative to which rows
    view: ClassVar[str] = "explanation"

    def summary(self) -> dict[str, Any]:
        """The headline numbers."""
        numbers = {"baseline": self.baseline, "link": self.link, "exact": self.exact, "importance": self.importance}
        return super().summary() | numbers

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

    Tree models get exact TreeSHAP, once their trees are seen to give the model's own predictions. Any other estimator,
    or a function of a table, is explained through its ``predict`` against ``background`` (by default, the training rows
    if the model keeps them, or else ``X``). So are trees that record their training rows' weights, if they are given
    a ``background``. A model trained on principal components is mapped back.
    """
    if not (callable(model) or hasattr(model, "predict")):
        raise ResidlensError(f"model must be a fitted model or a function, not a {type(model).__name__}.")
    rows = _by_name(X, variables(model, getattr(X, "columns", ())), "X")
    if not len(rows):
        raise ResidlensError("X has no rows. Give the rows to explain.")
    stages, seed = take_apart(model, rows, X), checked_seed(seed)
    if background is None:
        typical, source = (rows, "explained") if stages.reference is None else (stages.reference, "training")
    else:
        typical, source = background, "background"
        if stages.rotation is None and trees.supports(stages.final) and not stages.uncounted:
            stages = replace(stages, final=stages.final.predict, notes=[*stages.notes, _OWN_WEIGHTS])
    typical = typical if typical is rows else _by_name(typical, list(rows.columns), "background")
    found = _explained(stages, rows, typical, f"the {len(typical):,} {source} rows", seed)
    return replace(found, notes=[found.notes[0], *_class_note(model, found.link), *found.notes[1:]])


def _class_note(model: Any, link: str) -> list[str]:
    """Libraries differ on which of two classes they predict, and that decides every contribution's sign."""
    classes: Any = getattr(model, "classes_", ()) if hasattr(model, "predict_proba") else ()
    outcome = classes[1] if len(classes) == 2 else getattr(model, "outcome", None)
    scale = {"logit": "the log odds", "half_logit": "half the log odds"}.get(link, "the probability")
    return [] if outcome is None else [f"What is explained is {scale} of the class {str(outcome)!r}."]


def _explained(stages: Stages, rows: pd.DataFrame, typical: pd.DataFrame, against: str, seed: int) -> Explanation:
    columns = stages.prepare(rows)
    reference = columns if typical is rows else stages.prepare(typical)
    seen = stages.seen(rows, columns)
    seen_reference = seen if typical is rows else stages.seen(typical, reference)
    if stages.uncounted and len(typical) < 2:
        raise ResidlensError("This model's contributions are relative to typical rows. Give some with background=.")
    final = stages.final.counted(seen_reference) if stages.uncounted else stages.final
    shares = attribute(final, reference, stages.owners, rotation=stages.rotation, seed=seed, seen=seen_reference)
    predicted = pd.Series(shares.predict(seen), index=rows.index, name="predicted")
    if shares.ensemble is None:
        refuse_if_rows_interact(shares.predict, seen)

    values, baseline, exact = None, shares.baseline, True
    groups = len(shares.names) if stages.rotation is None else seen.shape[1]
    if shares.ensemble is not None:
        how = "The SHAP values are exact, from the model's trees."
        if stages.uncounted or stages.counted:
            source = against if stages.uncounted else f"{stages.counted:,} training rows"
            how += f" These do not record how many rows went each way, so that was counted from {source}."
    elif shares.linear_weights(seen) is not None:
        how = f"The model is linear, so the SHAP values are exact. They are relative to {against}."
    elif stages.rotation is None and (
        additive := additive_values(
            by_donors(partial(predictions, final), seen, seen_reference, shares.owner), len(rows), len(typical), groups
        )
    ):
        values, baseline = additive
        how = f"The model is a sum of one term for each variable, so the SHAP values are exact, relative to {against}."
    elif exact := is_exhaustive(len(typical), groups):
        how = f"The SHAP values are exact, from the model's own predict, relative to {against}."
    else:
        how = f"The SHAP values are sampled, from the model's own predict on {len(shares.background)} of {against}."
    mapped = ["They are those of the principal components, mapped back to the variables."]
    notes = [how, *(mapped if stages.rotation is not None else []), *stages.notes, *stages.new_labels(rows)]

    values = shares.values(columns, seen) if values is None else values
    contributions = pd.DataFrame(values, index=rows.index, columns=shares.names)
    link = "identity" if shares.ensemble is None else shares.ensemble.link
    importance = importance_of(contributions)
    return Explanation(contributions, baseline, predicted, importance, rows[shares.names], link, exact, notes)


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
