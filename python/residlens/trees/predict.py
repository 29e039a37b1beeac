"""Prediction: small trees are scanned (see scan.py), and large ones are walked."""

import numpy as np

from residlens.kernels import kernel
from residlens.trees.nodes import Nodes

Array = np.ndarray


class Predictor:
    """An ensemble, laid out for prediction."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.roots = nodes.starts[:-1]
        self.right = nodes.right

    def sum_of_trees(self, chunk: Array) -> Array:
        """1 x rows."""
        nodes, rows = self.nodes, chunk.shape[1]
        total = np.zeros(rows)
        if len(self.roots):
            splits = (nodes.column, nodes.threshold, nodes.missing_left, nodes.subset, nodes.subsets, self.right)
            _walk(chunk, self.roots, splits, nodes.value, np.empty((2, rows), np.uint32), total)
        return total[None]


@kernel(inline="always")
def goes_right_by_code(subsets: Array, subset: int, code: float) -> bool:
    """Whether a split on categories sends ``code`` right."""
    last = subsets.shape[1] - 1
    return subsets[subset, int(code) if 0 <= code < last else last]


@kernel()
def _walk(x: Array, roots: Array, splits: tuple, value: Array, scratch: Array, total: Array) -> None:
    """Move every unfinished row down one level in turn. The rows are independent, so their cache misses overlap."""
    column, threshold, missing_left, subset, subsets, right = splits
    at, unfinished = scratch[0], scratch[1]
    for root in roots:
        for row in range(len(total)):
            at[row], unfinished[row] = root, row
        count = len(total) if column[root] >= 0 else 0
        while count:
            remaining = 0
            for place in range(count):
                row = unfinished[place]
                node = at[row]
                given = x[np.uint32(column[node]), row]
                turns = given > threshold[node]
                if subset[node] >= 0:
                    turns = goes_right_by_code(subsets, subset[node], given)
                if given != given:
                    turns = not missing_left[node]
                node = np.uint32(node + 1 + turns * (right[node] - node - 1))
                at[row], unfinished[np.uint32(remaining)] = node, row
                remaining += column[node] >= 0
            count = remaining
        for row in range(len(total)):
            total[row] += value[at[row]]
