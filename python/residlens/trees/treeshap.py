"""Exact path-dependent TreeSHAP (Lundberg et al. 2020), as an integral of derivatives.

Let each column j be known with probability p_j, and F(p) be the tree's expected value. Column j's Shapley value is
the integral of dF/dp_j along the diagonal p = t, from 0 to 1 (Owen 1972). A pair's interaction is the integral of
the mixed derivative. Both are polynomials in t, so Gauss-Legendre quadrature is exact, with half as many points as a
path has distinct columns.

F is the value of a soft tree, in which a split sends the part f of a row to the left:

    f = share + pull * t / a,    df/dp = pull * kept / a^2,    a = kept * (1 - t) + t

``share`` is the left child's part of the training weight. ``kept`` is the product of the shares of earlier splits on
the same column. ``pull`` is 1 - share if the row goes left, -share if it goes right, and 0 if one of those earlier
splits has sent it elsewhere. Going down gives the part of the row that reaches each split; coming up gives the value
below it; and the split adds reach * df/dp * (left value - right value) to its column. Every step is a weighted mean,
so deep trees lose no accuracy. Rows are the innermost loop, a block at a time, so that it vectorises.
"""

import numpy as np

from residlens.kernels import kernel
from residlens.trees.nodes import Nodes
from residlens.trees.predict import goes_right_by_code
from residlens.trees.rows import BLOCK

Array = np.ndarray

_POINTS = 3  # One pass over a tree takes this many of the quadrature's points, a, b and c.
# A level of the path has one frame, of runs of BLOCK values: the pull, and then four more things for each point.
# Constant offsets into one array let the compiler see that the runs do not overlap.
_B, _C = BLOCK, 2 * BLOCK
_REACH, _LEFT, _RIGHT, _LOG_SLOPE, _FRAME = (BLOCK * (1 + _POINTS * part) for part in range(5))
# What the kernel reads of a split, in one place. Unsigned indices spare numba a test for negative ones.
_SPLIT = np.dtype(
    [(name, np.uint32) for name in ("column", "depth", "back", "above")]
    + [(name, np.bool_) for name in ("missing_left", "is_right", "splits_left", "splits_right")]
    + [("subset", np.int32)]
    + [(name, np.float64) for name in ("threshold", "turn", "part", "left", "right", "kept", "leaf_right", "leaf_gap")]
)
_LEAST_PULL = 1e-100  # The sign of a pull also records the row's turn, so a share of 0 must not erase it.


class Paths:
    """What TreeSHAP needs to know of the path to each node."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        above = np.arange(len(nodes.column), dtype=np.int32) - 1
        depth, earlier, distinct = np.zeros((3, len(above)), np.int32)
        kept, reach = np.ones((2, len(above)))
        _trace(nodes.column, nodes.right, nodes.share, above, depth, earlier, distinct, kept, reach)
        at = np.flatnonzero(nodes.column >= 0)
        left, right, same = at + 1, nodes.right[at], earlier[at]
        self.starts, self.splits = np.searchsorted(at, nodes.starts), np.empty(len(at), _SPLIT)
        for name, values in {
            **{name: getattr(nodes, name)[at] for name in ("column", "threshold", "missing_left", "subset")},
            "depth": depth[at],
            "above": np.cumsum(nodes.column >= 0)[above[at]] - 1,
            "is_right": above[at] != at - 1,
            "back": depth[same],  # The level of the last split on this column, and the turn that was taken there.
            "turn": np.where(above[same] == same - 1, 1, -1),
            "kept": kept[same],
            "part": nodes.share[at],
            "left": nodes.share[left],
            "right": nodes.share[right],
            "splits_left": nodes.column[left] >= 0,
            "splits_right": nodes.column[right] >= 0,
            "leaf_right": nodes.value[right],
            "leaf_gap": nodes.value[left] - nodes.value[right],
        }.items():
            self.splits[name] = values
        self.mean = float(np.sum(reach * nodes.value))
        self.levels = int(depth.max(initial=0)) + 1
        needed = (np.maximum.reduceat(distinct, nodes.starts[:-1]).astype(np.int64) + 1) // 2
        self.points = -(-needed // _POINTS) * _POINTS
        self.rules = _gauss_legendre(self.points)

    def shap(self, chunk: Array, group: Array) -> Array:
        """Groups x rows."""
        return self._run(chunk, group, pairs=False)[0]

    def interactions(self, chunk: Array, group: Array) -> Array:
        """(Groups x groups) x rows."""
        single, ordered = self._run(chunk, group, pairs=True)
        width = len(single)
        ordered = ordered.reshape(width, width, -1)
        values = (ordered + ordered.transpose(1, 0, 2)) / 2
        values[np.arange(width), np.arange(width)] = single - values.sum(axis=1)
        return values.reshape(width * width, -1)

    def _run(self, chunk: Array, group: Array, pairs: bool) -> tuple[Array, Array]:
        width, rows = group.max() + 1, chunk.shape[1]
        x, single = _aligned((len(chunk), rows // BLOCK, BLOCK)), _aligned((width, rows // BLOCK, BLOCK))
        paired = _aligned((width * width * pairs, rows // BLOCK, BLOCK))
        frames = _aligned(((self.levels + 1) * _FRAME,))
        x[:], frames[:_LEFT] = chunk.reshape(x.shape), 1
        trees = (self.starts, self.splits, self.nodes.subsets, self.points, self.rules)
        _shap(x, group.astype(np.uint32), trees, frames, single, paired)
        return single.reshape(-1, rows), paired.reshape(-1, rows)


def _aligned(shape: tuple[int, ...]) -> Array:
    """An array that starts on a cache line: a vector that straddles two lines takes twice as long to store."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def _gauss_legendre(points: Array) -> Array:
    """``rules[n]`` holds the n places and the n weights of the rule on (0, 1), for each n in ``points``."""
    most = points.max(initial=0)
    rules = np.zeros((most + 1, 2, most))
    for count in np.unique(points[points > 0]):
        places, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (places + 1) / 2, weights / 2
    return rules


@kernel()
def _trace(
    column: Array,
    right: Array,
    share: Array,
    above: Array,
    depth: Array,
    earlier: Array,
    distinct: Array,
    kept: Array,
    reach: Array,
) -> None:
    """Fill in each node's parent (``above``), depth, count of distinct columns, and product of shares (``reach``).

    A split's ``earlier`` is the node by which its path left the last split on the same column, or else the root.
    ``kept`` is the product of the shares of the column that leads into a node.
    """
    for node in range(len(column)):
        if column[node] < 0:
            continue
        same = node
        while depth[same] > 0 and column[above[same]] != column[node]:
            same = above[same]
        earlier[node] = same
        for side in range(2):
            child = right[node] if side else node + 1
            above[child] = node
            depth[child] = depth[node] + 1
            distinct[child] = distinct[node] + (depth[same] == 0)
            kept[child] = kept[same] * share[child]
            reach[child] = reach[node] * share[child]


@kernel(inline="always")
def _tilts(places: tuple, kept: float) -> tuple:
    """t / a, and kept / a^2, at three points."""
    a, b, c = places
    over_a, over_b, over_c = 1 / (kept * (1 - a) + a), 1 / (kept * (1 - b) + b), 1 / (kept * (1 - c) + c)
    return (a * over_a, b * over_b, c * over_c), (kept * over_a**2, kept * over_b**2, kept * over_c**2)


@kernel(fastmath={"contract"})
def _shap(x: Array, group: Array, trees: tuple, frames: Array, single: Array, paired: Array) -> None:
    """Depth-first passes over each tree. It is a single function because numba's calls would cost more than it.

    ``frames`` holds the current path: a split of depth d has frame d + 1, with the values of its two subtrees. In
    frame 0 the pull and the reach are 1.
    """
    starts, splits, subsets, points, rules = trees
    for block in range(x.shape[1]):
        for tree in range(len(points)):
            count = points[tree]
            for first in range(0, count, _POINTS):
                places = rules[count, 0, first], rules[count, 0, first + 1], rules[count, 0, first + 2]
                weights = rules[count, 1, first], rules[count, 1, first + 1], rules[count, 1, first + 2]
                for place in range(starts[tree], starts[tree + 1]):
                    split = splits[np.uint32(place)]
                    up, back = split.depth * _FRAME, split.back * _FRAME
                    here, column, edge, turn = up + _FRAME, split.column, split.threshold, split.turn
                    to_left, to_right = max(split.right, _LEAST_PULL), -max(split.left, _LEAST_PULL)
                    if_missing = to_left if split.missing_left else to_right
                    if split.subset < 0:
                        for row in range(BLOCK):
                            given = x[column, block, row]
                            pulled = to_right if given > edge else to_left if given <= edge else if_missing
                            frames[here + row] = pulled if frames[back + row] * turn > 0 else 0.0
                    else:
                        for row in range(BLOCK):
                            given = x[column, block, row]
                            pulled = to_right if goes_right_by_code(subsets, split.subset, given) else to_left
                            frames[here + row] = (pulled if given == given else if_missing) * (
                                frames[back + row] * turn > 0
                            )

                    # Down: the part of each row that gets here from the parent.
                    part, side = split.part, 0.0 if split.depth == 0 else -1.0 if split.is_right else 1.0
                    tilts, slopes = _tilts(places, splits[split.above].kept if split.depth else 1.0)
                    in_a, in_b, in_c = side * tilts[0], side * tilts[1], side * tilts[2]
                    for point in range(_POINTS if len(paired) else 0):
                        for row in range(BLOCK):
                            pulled = side * frames[up + row]
                            sent = part + tilts[point] * pulled
                            frames[here + _LOG_SLOPE + point * BLOCK + row] = (
                                slopes[point] * pulled / sent if sent else 0.0
                            )
                    finished = not (split.splits_left or split.splits_right)
                    # Many splits have two leaves. These go down and up in one loop, and store no reach.
                    at_once = finished and not len(paired)
                    if not at_once:
                        for row in range(BLOCK):
                            pulled, at = frames[up + row], up + _REACH + row
                            frames[at + _FRAME] = frames[at] * (part + in_a * pulled)
                            frames[at + _FRAME + _B] = frames[at + _B] * (part + in_b * pulled)
                            frames[at + _FRAME + _C] = frames[at + _C] * (part + in_c * pulled)

                    # Up: finish each split whose subtrees are done.
                    while finished:
                        own, left, up = group[split.column], split.left, split.depth * _FRAME
                        here, to = up + _FRAME, up + (_RIGHT if split.is_right else _LEFT)
                        on_left, on_right = 1.0 * split.splits_left, 1.0 * split.splits_right
                        leaf_right, leaf_gap = split.leaf_right, split.leaf_gap
                        (tilt_a, tilt_b, tilt_c), slopes = _tilts(places, split.kept)
                        by_a, by_b, by_c = weights[0] * slopes[0], weights[1] * slopes[1], weights[2] * slopes[2]
                        if at_once:
                            mean = leaf_right + left * leaf_gap
                            for row in range(BLOCK):
                                moved, before, at = frames[here + row] * leaf_gap, frames[up + row], up + _REACH + row
                                reached = by_a * frames[at] * (part + in_a * before)
                                reached += by_b * frames[at + _B] * (part + in_b * before)
                                reached += by_c * frames[at + _C] * (part + in_c * before)
                                single[own, block, row] += moved * reached
                                frames[to + row] = mean + tilt_a * moved
                                frames[to + _B + row] = mean + tilt_b * moved
                                frames[to + _C + row] = mean + tilt_c * moved
                        else:
                            for row in range(BLOCK):
                                pulled, at = frames[here + row], here + row
                                a = on_right * frames[at + _RIGHT]
                                b = on_right * frames[at + _RIGHT + _B]
                                c = on_right * frames[at + _RIGHT + _C]
                                gap_a = on_left * frames[at + _LEFT] - a + leaf_gap
                                gap_b = on_left * frames[at + _LEFT + _B] - b + leaf_gap
                                gap_c = on_left * frames[at + _LEFT + _C] - c + leaf_gap
                                reached = by_a * gap_a * frames[at + _REACH]
                                reached += by_b * gap_b * frames[at + _REACH + _B]
                                reached += by_c * gap_c * frames[at + _REACH + _C]
                                single[own, block, row] += pulled * reached
                                frames[to + row] = a + leaf_right + (left + tilt_a * pulled) * gap_a
                                frames[to + _B + row] = b + leaf_right + (left + tilt_b * pulled) * gap_b
                                frames[to + _C + row] = c + leaf_right + (left + tilt_c * pulled) * gap_c
                        higher = split
                        while len(paired) and higher.depth:
                            upper, higher = (higher.depth + 1) * _FRAME, splits[higher.above]
                            pair = own * len(single) + group[higher.column]
                            for point in range(_POINTS if group[higher.column] != own else 0):
                                by = weights[point] * slopes[point]
                                for row in range(BLOCK):
                                    run = point * BLOCK + row
                                    gap = on_left * frames[here + _LEFT + run] - on_right * frames[here + _RIGHT + run]
                                    credit = by * frames[here + row] * (gap + leaf_gap) * frames[here + _REACH + run]
                                    paired[pair, block, row] += credit * frames[upper + _LOG_SLOPE + run]
                        if split.depth == 0:
                            break
                        is_right, split, at_once = split.is_right, splits[split.above], False
                        finished = is_right or not split.splits_right
