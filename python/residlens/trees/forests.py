"""Import R's ranger and randomForest, from the plain vectors that ``r/trees.R`` makes of either."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import from_links
from residlens.trees.rows import TreeInputs


def from_forest(
    nodes: dict[str, Any], sizes: np.ndarray, names: list[str], levels: Sequence[Any], unordered: np.ndarray
) -> Ensemble:
    """The mean of trees of ``sizes`` nodes. ``levels`` and ``unordered`` have an entry for each column.

    ``nodes`` holds ``left``, ``right``, ``column``, ``split``, ``value``, ``missing_left`` and perhaps ``cover``,
    with links and columns counted from 0. A number goes left if it is at most ``split``, and so does a level's number,
    counted from 1. For an unordered factor, the bits of ``split`` mark the levels that go right. Without ``cover``,
    the shares are placeholders until ``Ensemble.counted`` sets them.
    """
    left, right, column = (nodes[part].astype(np.int64) for part in ("left", "right", "column"))
    labels = {place: list(known) for place, known in enumerate(levels) if known}
    on_sets = np.flatnonzero((left >= 0) & unordered[column])
    bits = np.arange(max((len(labels[place]) for place in labels if unordered[place]), default=0))
    members = (nodes["split"][on_sets].astype(np.int64)[:, None] >> bits) & 1
    linked = from_links(
        sizes,
        left=left,
        right=right,
        cover=np.ones(len(left)) if nodes.get("cover") is None else nodes["cover"],
        column=column,
        threshold=nodes["split"] - np.isin(column, list(labels)),
        missing_left=nodes["missing_left"],
        value=nodes["value"] / len(sizes),
        right_codes=dict(zip(on_sets.tolist(), map(np.flatnonzero, members), strict=True)),
    )
    return Ensemble(linked, TreeInputs(len(names), names, labels))
