"""Take a fitted model apart into its preparation, its PCA if it has one, and the learner at its end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.explain.attribution import predictions


@dataclass(frozen=True, eq=False)
class Stages:
    """``final`` predicts from ``prepare(X)``, or from ``prepare(X) @ rotation`` where there is a rotation.

    ``owners`` names the variable behind each prepared column, and ``rotation`` has unit columns. A model of any
    origin can offer these itself, through a method ``stages()``, and its training rows as ``reference``.
    """

    final: Any
    prepare: Callable[[pd.DataFrame], Any]
    owners: list[str]
    rotation: np.ndarray | None = None
    reference: pd.DataFrame | None = None


def variables(model: Any) -> list[str] | None:
    """The names of the columns that a model was trained on, if it knows them."""
    if hasattr(model, "stages"):
        return list(dict.fromkeys(model.stages().owners))
    if trees.supports(model):
        return trees.from_model(model).features
    return [str(name) for name in getattr(model, "feature_names_in_", [])] or None


def take_apart(model: Any, names: list[str], *, named: bool) -> Stages:
    """A model's stages. ``named`` says whether it takes a data frame with those ``names``, or a plain array."""
    if hasattr(model, "stages"):
        return model.stages()

    def given(rows: pd.DataFrame) -> Any:
        return rows if named else rows.to_numpy()

    steps = [step for _, step in getattr(model, "steps", []) if step not in (None, "passthrough")]
    pca = steps[-2] if len(steps) > 1 and type(steps[-2]).__name__ == "PCA" else None
    scalers = steps[: -2 if pca else -1]
    if not steps or not all(type(step).__name__.endswith("Scaler") for step in scalers):
        return Stages(model, given, names)

    def scaled(rows: pd.DataFrame) -> Any:
        columns = given(rows)
        for scaler in scalers:
            columns = scaler.transform(columns)
        return columns

    if pca is None:
        return Stages(steps[-1], scaled, names)
    if not pca.whiten:
        return Stages(steps[-1], lambda rows: np.asarray(scaled(rows)) - pca.mean_, names, pca.components_.T)
    spread = np.sqrt(pca.explained_variance_)
    return Stages(
        lambda scores: predictions(steps[-1], scores / spread),
        lambda rows: np.asarray(scaled(rows)) - pca.mean_,
        names,
        pca.components_.T,
    )
