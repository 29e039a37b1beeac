"""Predict with small trees by scanning their splits, many rows to an instruction.

Number a tree's leaves from the left, and let each row point at the leftmost leaf of the subtree that it is in: at
first, leaf 0. Take the splits in preorder. A row is at a split exactly when it points at that split's leftmost leaf;
if it turns right, it moves to the leftmost leaf of the right child. After the last split, it points at its own leaf.

Every test is ``(code & bits) > rank`` on 16-bit codes, which are held in lanes of rows:

- A number's code is its rank among the column's thresholds, so float64 splits stay exact. There are two lanes, with
  missing values lowest and highest. A column with more thresholds than 16 bits can count is ranked in several pieces.
- A category's code is one bit. A lane serves 15 categories and missing values; a split takes a step for each lane.
"""

import numpy as np

from residlens.kernels import kernel
from residlens.trees.nodes import Nodes

Array = np.ndarray

_ALL_BITS = 0xFFFF
_PIECE = _ALL_BITS - 1
_WORD = 15
_TOGETHER = 4  # The kernel takes this many steps, and adds this many trees, in one pass over the rows.


def steps_by_node(nodes: Nodes) -> Array:
    """How many steps each node costs a scan, at most."""
    steps = (nodes.column >= 0).astype(np.int64)
    steps[nodes.subset >= 0] = -(-nodes.subsets.shape[1] // _WORD)
    return steps


class Scan:
    """The lanes and steps of the ``chosen`` trees, each of which has fewer than 65,536 leaves."""

    def __init__(self, nodes: Nodes, chosen: Array) -> None:
        is_leaf, wanted = nodes.column < 0, chosen[nodes.tree]
        splits = np.flatnonzero(wanted & ~is_leaf)
        numeric = self._numeric_tests(nodes, splits[nodes.subset[splits] < 0])
        tests = np.hstack([numeric, self._category_tests(nodes, splits[nodes.subset[splits] >= 0])])
        node, lane, bits, rank = tests[:, np.argsort(tests[0], kind="stable")]
        leaves_before = np.cumsum(wanted & is_leaf) - (wanted & is_leaf)
        first = leaves_before[nodes.starts[nodes.tree[node]]]
        leaves = leaves_before[node] - first, leaves_before[nodes.right[node]] - first
        self.lane = lane.astype(np.uint32)
        self.steps = np.stack([bits, rank, *leaves], axis=1).astype(np.uint16)
        # Trees with no steps and one leaf of zero fill the last pass.
        self.values = np.append(nodes.value[wanted & is_leaf], 0)
        roots = nodes.starts[:-1][chosen]
        spare = -len(roots) % _TOGETHER
        self.first_leaf = np.append(leaves_before[roots], np.full(spare, len(self.values) - 1)).astype(np.uint64)
        self.first_step = np.append(np.searchsorted(node, roots), np.full(spare + 1, len(node)))

    def _numeric_tests(self, nodes: Nodes, splits: Array) -> Array:
        """Rows of node, lane, bits and rank. Also sets the pieces: their columns, and their sorted ``edges``."""
        thresholds, level = np.unique(nodes.threshold[splits], return_inverse=True)
        base = max(len(thresholds), 1)
        keys, key = np.unique(nodes.column[splits].astype(np.int64) * base + level, return_inverse=True)
        column = keys // base
        rank = (np.arange(len(keys)) - np.searchsorted(column, column)) % _PIECE
        self.edges = thresholds[keys % base]
        self.first_edge = np.append(np.flatnonzero(rank == 0), len(keys))
        self.piece_column = column[rank == 0]
        lane = 2 * (np.cumsum(rank == 0) - 1)[key] + ~nodes.missing_left[splits]
        return np.stack([splits, lane, np.full(len(splits), _ALL_BITS), rank[key]])

    def _category_tests(self, nodes: Nodes, splits: Array) -> Array:
        self.last_code = nodes.subsets.shape[1] - 1
        self.words = self.last_code // _WORD + 1
        self.category_column, place = np.unique(nodes.column[splits], return_inverse=True)
        members = np.zeros((len(splits), self.words * _WORD), np.uint16)
        members[:, : self.last_code + 1] = nodes.subsets[nodes.subset[splits]]
        bits = members.reshape(len(splits), self.words, _WORD) @ (1 << np.arange(_WORD, dtype=np.uint16))
        bits[~nodes.missing_left[splits], 0] |= 1 << _WORD
        split, word = np.nonzero(bits)
        lane = 2 * len(self.piece_column) + place[split] * self.words + word
        return np.stack([splits[split], lane, bits[split, word], np.zeros_like(lane)])

    def add(self, chunk: Array, total: Array) -> None:
        """Add the trees' leaves to ``total``."""
        ranked, rows = 2 * len(self.piece_column), len(total)
        lanes = np.zeros((ranked + len(self.category_column) * self.words + 1, rows), np.uint16)
        _rank(chunk, self.piece_column, self.first_edge, self.edges, lanes)
        for place, column in enumerate(self.category_column):
            given, first = chunk[column], ranked + place * self.words
            code = np.where((given >= 0) & (given < self.last_code), given, self.last_code).astype(np.int64)
            word, bit = np.where(np.isnan(given), [[0], [_WORD]], np.divmod(code, _WORD))
            lanes[first + word, np.arange(rows)] = 1 << bit
        highest = lanes.max(axis=1)
        highest[ranked:] = np.bitwise_or.reduce(lanes[ranked:], axis=1)
        live = np.empty(np.diff(self.first_step).max(), np.uint64)
        at = np.empty((_TOGETHER, rows), np.uint16)
        _scan(lanes, highest, self.first_step, self.lane, self.steps, self.first_leaf, self.values, live, at, total)


@kernel()
def _rank(x: Array, columns: Array, first_edge: Array, edges: Array, lanes: Array) -> None:
    """Count the edges below each value. All rows halve their range together, so no search waits for a load."""
    for piece in range(len(columns)):
        column, low, high = columns[piece], 2 * piece, 2 * piece + 1
        first, span = first_edge[piece], first_edge[piece + 1] - first_edge[piece]
        while span:
            half = (span + 1) // 2
            for row in range(x.shape[1]):
                below = lanes[low, row]
                lanes[low, row] = below + half * (edges[np.uint64(first + below + half - 1)] < x[column, row])
            span -= half
        for row in range(x.shape[1]):
            lanes[high, row] = lanes[low, row] if x[column, row] == x[column, row] else _ALL_BITS


@kernel()
def _scan(
    lanes: Array,
    highest: Array,
    first_step: Array,
    lane: Array,
    steps: Array,
    first_leaf: Array,
    values: Array,
    live: Array,
    at: Array,
    total: Array,
) -> None:
    for tree in range(len(first_leaf)):
        slot, count = tree % _TOGETHER, 0
        for row in range(len(total)):
            at[slot, row] = 0
        # Steps at which no row turns right are left out: gbm's missing branches cost nothing on complete data.
        for step in range(first_step[tree], first_step[tree + 1]):
            live[count] = step
            count += highest[lane[step]] & steps[step, 0] > steps[step, 1]
        for place in range(0, count, _TOGETHER):
            # A step may be repeated without harm, which fills the last pass.
            a, b = live[place], live[min(place + 1, count - 1)]
            c, d = live[min(place + 2, count - 1)], live[min(place + 3, count - 1)]
            lane_a, bits_a, rank_a, from_a, to_a = lane[a], steps[a, 0], steps[a, 1], steps[a, 2], steps[a, 3]
            lane_b, bits_b, rank_b, from_b, to_b = lane[b], steps[b, 0], steps[b, 1], steps[b, 2], steps[b, 3]
            lane_c, bits_c, rank_c, from_c, to_c = lane[c], steps[c, 0], steps[c, 1], steps[c, 2], steps[c, 3]
            lane_d, bits_d, rank_d, from_d, to_d = lane[d], steps[d, 0], steps[d, 1], steps[d, 2], steps[d, 3]
            for row in range(len(total)):
                leaf = at[slot, row]
                leaf = to_a if (leaf == from_a) & (lanes[lane_a, row] & bits_a > rank_a) else leaf
                leaf = to_b if (leaf == from_b) & (lanes[lane_b, row] & bits_b > rank_b) else leaf
                leaf = to_c if (leaf == from_c) & (lanes[lane_c, row] & bits_c > rank_c) else leaf
                at[slot, row] = to_d if (leaf == from_d) & (lanes[lane_d, row] & bits_d > rank_d) else leaf
        if slot == _TOGETHER - 1:
            a, b, c, d = first_leaf[tree - 3], first_leaf[tree - 2], first_leaf[tree - 1], first_leaf[tree]
            for row in range(len(total)):
                pair = values[a + at[0, row]] + values[b + at[1, row]]
                total[row] += pair + (values[c + at[2, row]] + values[d + at[3, row]])
