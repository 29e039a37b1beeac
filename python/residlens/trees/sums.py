"""Weighted sums of ensembles."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from residlens.errors import ResidlensError
from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes
from residlens.trees.sources import from_model


def weighted_sum(models: Iterable[Any], weights: Any = None, *, intercept: float = 0.0) -> Ensemble:
    """One ensemble whose margin is ``intercept + sum(weight * margin)``. Without weights, it is their mean.

    The models may come from different libraries, but must share their columns, categories and link.
    """
    parts = [from_model(model) for model in models]
    if not parts:
        raise ResidlensError("weighted_sum needs at least one model.")
    scales = np.full(len(parts), 1 / len(parts)) if weights is None else np.atleast_1d(weights)
    if scales.shape != (len(parts),) or scales.dtype.kind not in "iuf" or not np.isfinite(scales).all():
        raise ResidlensError(f"weights must be {len(parts)} finite numbers, one for each model, not {weights!r}.")
    for part in parts[1:]:
        _check_alike(parts[0], part)
    intercept += float(scales @ [part.intercept for part in parts])
    return Ensemble(_join([part.nodes for part in parts], scales), parts[0].inputs, intercept, parts[0].link)


def _check_alike(first: Ensemble, other: Ensemble) -> None:
    pairs = {"link": (first.link, other.link)} | {
        f"columns ({field.name})": (getattr(first.inputs, field.name), getattr(other.inputs, field.name))
        for field in fields(first.inputs)
    }
    for what, (ours, theirs) in pairs.items():
        if ours != theirs:
            raise ResidlensError(
                f"Models that differ in their {what} cannot be summed: {ours!r:.200} against {theirs!r:.200}. "
                "Fit them to the same columns, on the same scale."
            )


def _join(parts: list[Nodes], scales: np.ndarray) -> Nodes:
    width = max(part.subsets.shape[1] for part in parts)
    offsets = np.cumsum([0] + [len(part.subsets) for part in parts])
    return Nodes(
        column=np.concatenate([part.column for part in parts]),
        threshold=np.concatenate([part.threshold for part in parts]),
        missing_left=np.concatenate([part.missing_left for part in parts]),
        subset=np.concatenate(
            [np.where(part.subset < 0, -1, part.subset + offsets[place]) for place, part in enumerate(parts)]
        ),
        subsets=np.concatenate([part.subsets.take(np.arange(width), axis=1, mode="clip") for part in parts]),
        value=np.concatenate([part.value * scale for part, scale in zip(parts, scales, strict=True)]),
        share=np.concatenate([part.share for part in parts]),
    )
