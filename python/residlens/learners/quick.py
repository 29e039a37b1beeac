"""The learners that ``correct`` uses by default, as functions from rows to a stored form.

They are fitted many times over. Importing scikit-learn would take as long as all those fits.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from residlens.kernels import kernel
from residlens.learners.forms import LinearForm, SumForm, ZScores
from residlens.stats.folds import Fold, blocked_folds
from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes
from residlens.trees.rows import TreeInputs

_PENALTIES = np.geomspace(100, 1e-4, 13)
_ROWS_FOR_RANGE = 48
_TRIED = 0.4  # of the columns
_DRAWS = 1 << 14


def ridge(
    X: np.ndarray, y: np.ndarray, folds: Sequence[Fold] | None = None, penalty: float | None = None
) -> tuple[LinearForm, float]:
    """Minimise mean((y - a - z b)^2) + penalty |b|^2, for z-scores z of ``X`` (rows x columns).

    Unless it is given, the penalty is the best on ``folds``; without those, the rows are taken to be in time order.
    """
    inputs = ZScores.of(X)
    columns = np.column_stack([np.ones(len(y)), inputs.apply(X), y])
    products = columns.T @ columns
    if penalty is None:
        loss = np.zeros(len(_PENALTIES))
        for fold in folds or blocked_folds(np.arange(len(y)), 4):
            times = np.bincount(fold.train, minlength=len(y))
            others = columns[times != 1]  # Far fewer rows are left out than are kept.
            path = _path(products + (others.T * (times[times != 1] - 1)) @ others, _PENALTIES)
            test = columns[fold.test]
            loss += ((test[:, :-1] @ path - test[:, -1:]) ** 2).sum(axis=0)
        penalty = float(_PENALTIES[loss.argmin()])
    best = _path(products, np.array([penalty]))[:, 0]
    weights = best[1:] / inputs.scale
    return LinearForm(weights, float(best[0] - weights @ inputs.centre)), penalty


def _path(products: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The intercept and the weights for each penalty, from the sums of products of (1, z, y)."""
    means = products[0, 1:] / products[0, 0]
    covariance = products[1:, 1:] / products[0, 0] - np.outer(means, means)
    variances, axes = np.linalg.eigh(covariance[:-1, :-1])
    weights = axes @ ((axes.T @ covariance[:-1, -1])[:, None] / (variances[:, None] + penalties))
    return np.vstack([means[-1] - means[:-1] @ weights, weights])


def ridge_trees(X: np.ndarray, y: np.ndarray, folds: Sequence[Fold] | None, seed: int) -> SumForm:
    """Ridge regression, then extra trees on what it leaves. It follows a trend, and also bends."""
    line = ridge(X, y, folds)[0]
    return SumForm([line, extra_trees(X, y - line.predict(X), seed)])


def extra_trees(
    X: np.ndarray, y: np.ndarray, seed: int, *, trees: int = 32, leaf: int = 3, most_rows: int = 8_000
) -> Ensemble:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel 2006). Above ``most_rows``, each draws that many rows.

    A node draws a cut for some of the columns, and takes the best that leaves ``leaf`` rows on each side.
    """
    X, rng, mean = np.require(X, np.float32, ["C", "W"]), np.random.default_rng(seed), float(np.mean(y))
    spread = float(np.std(y)) or 1.0
    scores, draws, grown = ((y - mean) / spread).astype(np.float32), rng.random(_DRAWS + X.shape[1], np.float32), []
    for _ in range(trees):
        rows = np.arange(len(y)) if len(y) <= most_rows else np.sort(rng.choice(len(y), most_rows, replace=False))
        nodes = np.zeros((2 * (len(rows) // leaf + 1), 4))
        grown.append(nodes[: _grow(X, scores, rows, leaf, draws, rng.integers(_DRAWS, size=(len(nodes), 2)), nodes)])
    column, threshold, value, shares = np.concatenate(grown).T
    none = np.full(len(column), -1)
    forest = Nodes(column, threshold, none < 0, none, np.zeros((0, 1), bool), spread * value / trees, shares)
    return Ensemble(forest, TreeInputs(X.shape[1]), mean)


@kernel()
def _grow(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, leaf: int, draws: np.ndarray, offsets: np.ndarray, nodes: np.ndarray
) -> int:
    """Write one tree to ``nodes`` in preorder, as (column, threshold, value, share of the parent), and count them.

    A node is a span of ``rows``. All its cuts are tried in one pass, along the rows of ``X``, which the compiler turns
    into vector instructions. Each node reads its random numbers from ``draws``, at its two ``offsets``.
    """
    width = X.shape[1]
    low, high, cut = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    above, total_above = np.empty(width, np.float32), np.empty(width, np.float32)
    waiting, count, zero, one = [(0, len(rows), len(rows))], 0, np.float32(0), np.float32(1)
    while waiting:
        start, stop, parent = waiting.pop()
        size, total, best, most = stop - start, 0.0, -1, 0.0
        for at in range(start, stop):
            total += y[rows[at]]
        if size >= 2 * leaf:
            low[:], high[:], above[:], total_above[:] = np.inf, -np.inf, 0, 0
            for at in range(start, stop, 1 + size // _ROWS_FOR_RANGE):
                x = X[rows[at]]
                for column in range(width):
                    low[column], high[column] = min(low[column], x[column]), max(high[column], x[column])
            where, whether = draws[offsets[count, 0] :], draws[offsets[count, 1] :]
            for column in range(width):
                cut[column] = low[column] + where[column] * (high[column] - low[column])
            for at in range(start, stop):
                x, centred = X[rows[at]], np.float32(y[rows[at]] - total / size)
                for column in range(width):
                    right = one if x[column] > cut[column] else zero
                    above[column] += right
                    total_above[column] += right * centred
            for column in range(width):
                if leaf <= above[column] <= size - leaf:
                    gain = total_above[column] ** 2 / (above[column] * (size - above[column]))
                    gain *= 1.0 if whether[column] < _TRIED else 1e-12  # The others serve only if none of these can.
                    if gain > most:
                        best, most = column, gain
        nodes[count, 0], nodes[count, 3] = best, size / parent
        if best < 0:
            nodes[count, 2] = total / size
        else:
            nodes[count, 1], middle = cut[best], start
            for at in range(start, stop):
                row = rows[at]
                rows[at], rows[middle] = rows[middle], row
                middle += X[row, best] <= cut[best]
            waiting.append((middle, stop, size))
            waiting.append((start, middle, size))
        count += 1
    return count


QUICK: dict[str, Callable[[np.ndarray, np.ndarray, Sequence[Fold], int], Any]] = {
    "ridge": lambda X, y, folds, seed: ridge(X, y, folds)[0],
    "ridge_trees": ridge_trees,
    "extra_trees": lambda X, y, folds, seed: extra_trees(X, y, seed),
}
