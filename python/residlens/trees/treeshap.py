"""Exact path-dependent TreeSHAP (Lundberg et al. 2020), by quadrature.

Take a leaf of value v. For each distinct column j on its path, let r_j be the product of the shares of that column's
edges, and s_j be 1 if the row follows all of them, else 0. With a_j(t) = r_j (1 - t) + s_j t, P = v prod_j a_j and
g_j = (s_j - r_j) / a_j, the leaf gives column i the integral of P g_i over 0 < t < 1, and gives a pair the integral
of P g_i g_j. These are polynomials, so Gauss-Legendre quadrature with ceil(columns / 2) points is exact. Every a_j is
non-negative and nothing is expanded into coefficients, so deep trees lose no accuracy.

Leaves share their work. Going down an edge updates the product; coming back up, the edge credits its column with
(the sum of P below it) x (the change that it made to g). The changes along a path add up to the leaf's own g.
The cost is nodes x points for each row. Rows are the innermost loop, a block at a time, so that it vectorises.
"""

import numpy as np

from residlens.kernels import kernel
from residlens.trees.nodes import Nodes
from residlens.trees.predict import goes_right_by_code
from residlens.trees.rows import BLOCK

Array = np.ndarray


class Paths:
    """What TreeSHAP needs to know of the path to each node."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.depth, self.earlier, self.distinct = np.zeros((3, len(nodes.column)), np.int32)
        self.kept, reach = np.ones((2, len(nodes.column)))
        self.above = np.zeros(len(nodes.column), np.int32)
        _trace(
            nodes.column,
            nodes.right,
            nodes.share,
            self.above,
            self.depth,
            self.earlier,
            self.distinct,
            self.kept,
            reach,
        )
        self.mean = float(np.sum(reach * nodes.value))
        self.levels = int(self.depth.max(initial=0)) + 1
        self.points = (np.maximum.reduceat(self.distinct, nodes.starts[:-1]).astype(np.int64) + 1) // 2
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
        single = np.zeros((width, rows // BLOCK, BLOCK))
        paired = np.zeros((width * width * pairs, rows // BLOCK, BLOCK))
        stack = (self.levels, self.rules.shape[2], BLOCK)
        _shap(
            chunk.reshape(len(chunk), -1, BLOCK),
            group,
            (nodes.starts, nodes.column, nodes.threshold, nodes.missing_left, nodes.subset, nodes.subsets),
            (nodes.value, nodes.share, self.above, self.depth, self.earlier, self.kept),
            (self.points, self.rules),
            (_aligned(stack), _aligned(stack), _aligned(stack), _aligned((self.levels, BLOCK))),
            np.zeros(self.levels, np.int64),
            single,
            paired,
        )
        return single.reshape(-1, rows), paired.reshape(-1, rows)


def _aligned(shape: tuple[int, ...]) -> Array:
    """Ones that start on a cache line: a vector that straddles two lines takes twice as long to store."""
    size = int(np.prod(shape))
    spare = np.ones(size + 8)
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
    """Describe the edge into each node.

    ``above`` is its parent, ``earlier`` the depth of the last edge before it on the same column (or 0), ``kept`` the
    product of that column's shares so far, and ``reach`` the product of all shares.
    """
    for parent in range(len(column)):
        if column[parent] < 0:
            continue
        same = parent
        while depth[same] > 0 and column[above[same]] != column[parent]:
            same = above[same]
        for side in range(2):
            child = right[parent] if side else parent + 1
            above[child] = parent
            depth[child] = depth[parent] + 1
            earlier[child] = depth[same]
            distinct[child] = distinct[parent] + (depth[same] == 0)
            kept[child] = kept[same] * share[child]
            reach[child] = reach[parent] * share[child]


@kernel(fastmath={"contract"})
def _shap(
    x: Array,
    group: Array,
    splits: tuple,
    edges: tuple,
    quadrature: tuple,
    stacks: tuple,
    path: Array,
    single: Array,
    paired: Array,
) -> None:
    starts, column, threshold, missing_left, subset, subsets = splits
    value, share, above, depth, earlier, kept = edges
    points, rules = quadrature
    # By depth: the product of the a_j, the sum of P below, the change in g, and s. Depth 0 of the product and of s is 1.
    product, below, change, follows = stacks
    for block in range(x.shape[1]):
        for tree in range(len(points)):
            count, end = points[tree], starts[tree + 1]
            path[0] = starts[tree]
            for node in range(starts[tree] + 1, end):
                level, back, parent = depth[node], earlier[node], above[node]
                path[level] = node
                split_on, is_right = column[parent], node != parent + 1
                edge, takes_missing = threshold[parent], missing_left[parent] != is_right
                if subset[parent] < 0:
                    for row in range(BLOCK):
                        given, so_far = x[split_on, block, row], follows[back, row]
                        takes = (given > edge) == is_right if given == given else takes_missing
                        follows[level, row] = so_far if takes else 0.0
                else:
                    for row in range(BLOCK):
                        given = x[split_on, block, row]
                        takes = goes_right_by_code(subsets, subset[parent], given) == is_right
                        follows[level, row] = follows[back, row] * (takes if given == given else takes_missing)

                now, before, part, leaf = kept[node], kept[path[back]], share[node], value[node]
                for point in range(count):
                    t = rules[count, 0, point]
                    a_now, a_before = now * (1 - t) + t, before * (1 - t) + t
                    # A row stays on this column's edges, leaves them here, or has left them already.
                    stays, leaves = a_now / a_before, now * (1 - t) / a_before
                    g_before = (1 - before) / a_before
                    g_stays, g_leaves = (1 - now) / a_now - g_before, -1 / (1 - t) - g_before
                    for row in range(BLOCK):
                        on, was_on = follows[level, row] > 0, follows[back, row] > 0
                        grown = product[level - 1, point, row] * (stays if on else leaves if was_on else part)
                        product[level, point, row] = grown
                        below[level, point, row] = grown * leaf
                        change[level, point, row] = g_stays if on else g_leaves if was_on else 0.0

                for done in range(level, (depth[node + 1] if node + 1 < end else 1) - 1, -1):
                    own = group[column[path[done - 1]]]
                    for point in range(count):
                        weight = rules[count, 1, point]
                        for row in range(BLOCK):
                            total = below[done, point, row]
                            single[own, block, row] += weight * total * change[done, point, row]
                            below[done - 1, point, row] += total
                        for higher in range(1, done if len(paired) else 0):
                            other = group[column[path[higher - 1]]]
                            if other != own:
                                for row in range(BLOCK):
                                    credit = weight * below[done, point, row] * change[done, point, row]
                                    paired[own * len(single) + other, block, row] += credit * change[higher, point, row]
