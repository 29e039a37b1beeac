"""Prediction: small trees are scanned (see scan.py), and large ones are walked."""

import numpy as np

from residlens.kernels import kernel
from residlens.trees.nodes import Nodes
from residlens.trees.scan import Scan, steps_by_node

Array = np.ndarray

_MOST_STEPS = 512  # Beyond this, following one path costs less than testing every split.


class Predictor:
    """An ensemble, laid out for prediction. The layout never depends on the rows, so neither does the rounding."""

    def __init__(self, nodes: Nodes, *, scan: bool = True) -> None:
        roots = nodes.starts[:-1]
        small = np.add.reduceat(steps_by_node(nodes), roots) <= _MOST_STEPS if scan else np.zeros(len(roots), bool)
        self.scan = Scan(nodes, small) if small.any() else None
        self.large_roots = roots[~small]
        self.splits = (nodes.column, nodes.threshold, nodes.missing_left, nodes.subset, nodes.subsets, nodes.right)
        self.value = nodes.value

    def visits(self, chunk: Array, rows: int) -> Array:
        """For each node, how many of the chunk's first ``rows`` end there, in the trees that are walked."""
        visits, scratch = np.zeros(len(self.value)), np.empty((2, rows), np.uint32)
        _walk(chunk, self.large_roots, self.splits, self.value, scratch, np.zeros(rows), visits)
        return visits

    def sum_of_trees(self, chunk: Array) -> Array:
        """1 x rows."""
        total = np.zeros(chunk.shape[1])
        if self.scan:
            self.scan.add(chunk, total)
        if len(self.large_roots):
            scratch = np.empty((2, len(total)), np.uint32)
            _walk(chunk, self.large_roots, self.splits, self.value, scratch, total, np.empty(0))
        return total[None]


@kernel(inline="always")
def goes_right_by_code(subsets: Array, subset: int, code: float) -> bool:
    """Whether a split on categories sends ``code`` right."""
    last = subsets.shape[1] - 1
    return subsets[subset, int(code) if 0 <= code < last else last]


@kernel()
def _walk(x: Array, roots: Array, splits: tuple, value: Array, scratch: Array, total: Array, visits: Array) -> None:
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
        for row in range(len(total) if len(visits) else 0):
            visits[at[row]] += 1
