"""Import a model of R's gbm package, from its plain vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from residlens.errors import ResidlensError, listing
from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes, from_links
from residlens.trees.rows import TreeInputs, level_text

_LINKS = {
    **dict.fromkeys(("gaussian", "laplace", "tdist", "quantile", "huberized", "coxph"), "identity"),
    **dict.fromkeys(("bernoulli", "pairwise"), "logit"),
    "adaboost": "half_logit",
    "poisson": "log",
}


def from_gbm(
    trees: Sequence[Sequence[Any]],
    *,
    c_splits: Sequence[Any],
    var_type: Any,
    var_levels: Sequence[Any],
    var_names: Any,
    init_f: float,
    distribution: str,
) -> Ensemble:
    """The ensemble that predicts as ``predict.gbm(type = "response")`` does with these trees, without any offset.

    The arguments are the fields of a ``gbm`` object, and ``distribution`` is its ``distribution$name``. Each tree is
    its eight vectors. ``var_levels`` holds text for a factor, ordered or not, and anything else for a number.
    """
    if distribution not in _LINKS:
        raise ResidlensError(
            f"A gbm model with the {distribution!r} distribution cannot be converted. Use one of {listing(_LINKS)}."
        )
    names, is_factor = [str(name) for name in np.atleast_1d(var_names)], np.atleast_1d(var_type) > 0
    if not len(names) == len(is_factor) == len(var_levels):
        raise ResidlensError("The gbm model is damaged: var.names, var.type and var.levels differ in length.")
    levels = {
        column: [level_text(label) for label in labels]
        for column, labels in enumerate(map(np.atleast_1d, var_levels))
        if is_factor[column] or (len(labels) and isinstance(labels[0], str))
    }
    nodes = _nodes(trees, c_splits, is_factor)
    return Ensemble(
        nodes, TreeInputs(len(names), names, levels), float(np.asarray(init_f).item()), _LINKS[distribution]
    )


def _nodes(trees: Sequence[Sequence[Any]], c_splits: Sequence[Any], is_factor: np.ndarray) -> Nodes:
    """Each three-way split becomes two on its column: a gate that sends missing values right, then the split itself.

    Node i of gbm becomes node 2i, its gate or leaf, and node 2i + 1. A column's splits count as one in TreeSHAP, so
    this changes no value.
    """
    sizes = np.array([np.size(tree[0]) for tree in trees], np.int64)
    if any(len(tree) != 8 or np.size(tree[6]) != size for tree, size in zip(trees, sizes, strict=True)):
        raise ResidlensError("The gbm model is damaged: each tree must be eight vectors of one length.")

    def joined(place: int) -> np.ndarray:
        return np.concatenate([[], *(np.atleast_1d(tree[place]) for tree in trees)])

    column, left, right, missing = (joined(place).astype(np.int32) for place in (0, 2, 3, 4))
    split_value, weight = joined(1), joined(6)
    first, split = np.repeat(np.cumsum(sizes) - sizes, sizes), np.flatnonzero(column >= 0)
    present = np.zeros(len(column))
    present[split] = weight[(first + left)[split]] + weight[(first + right)[split]]
    # Where a node saw no missing value, its missing child repeats its weight, so the three add up to twice that.
    unseen = split[weight[(first + missing)[split]] + present[split] > 1.5 * weight[split]]
    weight[(first + missing)[unseen]] = 0

    def paired(gate: Any, inner: Any) -> np.ndarray:
        return np.stack(np.broadcast_arrays(gate, inner), axis=1).ravel()

    on_factor = split[is_factor[column[split]]]
    return from_links(
        2 * sizes,
        left=paired(np.where(column < 0, -1, 2 * (np.arange(len(column)) - first) + 1), 2 * left),
        right=paired(2 * missing, 2 * right),
        cover=paired(weight, present),
        column=np.repeat(column, 2),
        threshold=paired(np.inf, np.nextafter(split_value, -np.inf)),  # gbm goes left below the split value.
        missing_left=np.tile([False, True], len(column)),
        value=np.repeat(split_value, 2),
        right_codes=_right_codes(on_factor, split_value, c_splits),
    )


def _right_codes(splits: np.ndarray, split_value: np.ndarray, c_splits: Sequence[Any]) -> dict[int, np.ndarray]:
    """A level is marked -1 for left, 1 for right, and 0 for the missing branch."""
    codes = {}
    for node in splits.tolist():
        marks = np.atleast_1d(c_splits[int(split_value[node])])
        codes[2 * node + 1] = np.flatnonzero(marks > 0)
        if not marks.all():
            codes[2 * node] = np.flatnonzero(marks == 0)
    return codes
