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

Array = np.ndarray

_BLOCK = 128  # It divides rows.BLOCK. numba's cache would not notice a change to a constant from another file.
_LEAST_PULL = 1e-100  # The sign of a pull also records the row's turn, so a share of 0 must not erase it.


class Paths:
    """What TreeSHAP needs to know of the path to each node."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        above = np.arange(len(nodes.column), dtype=np.int32) - 1
        depth, earlier, distinct = np.zeros((3, len(above)), np.int32)
        kept, reach = np.ones((2, len(above)))
        _trace(nodes.column, nodes.right, nodes.share, above, depth, earlier, distinct, kept, reach)
        self.links = (nodes.right, above, depth, earlier, kept, nodes.share, nodes.value)
        self.mean = float(np.sum(reach * nodes.value))
        self.levels = int(depth.max(initial=0)) + 1
        self.points = (np.maximum.reduceat(distinct, nodes.starts[:-1]).astype(np.int64) + 1) // 2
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
        nodes, width, rows = self.nodes, group.max() + 1, chunk.shape[1]
        single = _aligned((width, rows // _BLOCK, _BLOCK), 0)
        paired = _aligned((width * width * pairs, rows // _BLOCK, _BLOCK), 0)
        stack = (self.levels, self.rules.shape[2], _BLOCK)
        below = _aligned((2 * self.levels, *stack[1:]), 0)
        _shap(
            chunk.reshape(len(chunk), -1, _BLOCK),
            group,
            (nodes.starts, nodes.column, nodes.threshold, nodes.missing_left, nodes.subset, nodes.subsets),
            self.links,
            (self.points, self.rules),
            (_aligned((self.levels, _BLOCK), 1), _aligned(stack, 1), _aligned(stack, 0), below),
            single,
            paired,
        )
        return single.reshape(-1, rows), paired.reshape(-1, rows)


def _aligned(shape: tuple[int, ...], fill: float) -> Array:
    """An array that starts on a cache line: a vector that straddles two lines takes twice as long to store."""
    size = int(np.prod(shape))
    spare = np.full(size + 8, fill, float)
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


@kernel(fastmath={"contract"})
def _shap(
    x: Array, group: Array, splits: tuple, links: tuple, quadrature: tuple, stacks: tuple, single: Array, paired: Array
) -> None:
    """One depth-first pass over each tree. It is a single function because numba's calls would cost more than it.

    The stacks hold the current path, a split of depth d at level d + 1. Level 0 of ``pull`` and ``reach`` is 1.
    ``below`` has two slots for each level, left and right; slot 0 is zero, and stands for any leaf.
    """
    starts, column, threshold, missing_left, subset, subsets = splits
    right, above, depth, earlier, kept, share, value = links
    points, rules = quadrature
    pull, reach, log_slope, below = stacks
    for block in range(x.shape[1]):
        for tree in range(len(points)):
            count = points[tree]
            for node in range(starts[tree], starts[tree + 1]):
                if column[node] < 0:
                    continue
                level, split_on, edge, same = depth[node] + 1, column[node], threshold[node], earlier[node]
                back, turn = depth[same], 1.0 if above[same] == same - 1 else -1.0
                to_left, to_right = max(share[right[node]], _LEAST_PULL), -max(share[node + 1], _LEAST_PULL)
                if_missing = to_left if missing_left[node] else to_right
                if subset[node] < 0:
                    for row in range(_BLOCK):
                        given = x[split_on, block, row]
                        pulled = to_right if given > edge else to_left if given <= edge else if_missing
                        pull[level, row] = pulled if pull[back, row] * turn > 0 else 0.0
                else:
                    for row in range(_BLOCK):
                        given = x[split_on, block, row]
                        pulled = to_right if goes_right_by_code(subsets, subset[node], given) else to_left
                        pull[level, row] = (pulled if given == given else if_missing) * (pull[back, row] * turn > 0)

                # Down: the part of each row that gets here from the parent.
                side = 0.0 if level == 1 else 1.0 if above[node] == node - 1 else -1.0
                part, before = share[node], kept[earlier[above[node]]] if level > 1 else 1.0
                for point in range(count):
                    t = rules[count, 0, point]
                    inverse = 1 / (before * (1 - t) + t)
                    tilt, slope = side * t * inverse, side * before * inverse * inverse
                    for row in range(_BLOCK):
                        reach[level, point, row] = reach[level - 1, point, row] * (part + tilt * pull[level - 1, row])
                    if len(paired):
                        for row in range(_BLOCK):
                            sent = part + tilt * pull[level - 1, row]
                            log_slope[level, point, row] = slope * pull[level - 1, row] / sent if sent else 0.0

                # Up: finish each split whose subtrees are done.
                done, finished = np.int64(node), column[node + 1] < 0 and column[right[node]] < 0
                while finished:
                    own, part, before = group[column[done]], share[done + 1], kept[earlier[done]]
                    is_right = above[done] != done - 1
                    slot = 2 * level - 1 + is_right
                    slot_left = 2 * level + 1 if column[done + 1] >= 0 else 0
                    slot_right = 2 * level + 2 if column[right[done]] >= 0 else 0
                    leaf_right, leaf_gap = value[right[done]], value[done + 1] - value[right[done]]
                    for point in range(count):
                        t = rules[count, 0, point]
                        inverse = 1 / (before * (1 - t) + t)
                        tilt, weight = t * inverse, rules[count, 1, point] * before * inverse * inverse
                        for row in range(_BLOCK):
                            pulled, on_right = pull[level, row], below[slot_right, point, row]
                            gap = below[slot_left, point, row] - on_right + leaf_gap
                            single[own, block, row] += weight * pulled * gap * reach[level, point, row]
                            below[slot, point, row] = on_right + leaf_right + (part + tilt * pulled) * gap
                        higher = done
                        for upper in range(level if len(paired) else 0, 1, -1):
                            higher = above[higher]
                            if group[column[higher]] != own:
                                pair = own * len(single) + group[column[higher]]
                                for row in range(_BLOCK):
                                    gap = below[slot_left, point, row] - below[slot_right, point, row] + leaf_gap
                                    credit = weight * pull[level, row] * gap * reach[level, point, row]
                                    paired[pair, block, row] += credit * log_slope[upper, point, row]
                    done, level = above[done], level - 1
                    finished = level > 0 and (is_right or column[right[done]] < 0)
