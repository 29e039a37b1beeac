"""The columns that an error model learns from. A basis is fitted on training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from residlens.features.calendar import sine_cosine
from residlens.features.inputs import Inputs, Term
from residlens.storage.stored import Stored

METHODS = ("grouped", "global")
_LAG_COMPONENTS = 3
_MOST_DUMMIES = 12
_FEWEST_FOR_A_MEAN = 10  # The mean of a rarer level would hand the trees its rows' own residuals.
_SECOND_EFFECT = 0.05  # of the target's variance. Slow noise alone can match a lag by a few percent.
_BINS = 8


@dataclass(frozen=True, eq=False)
class Basis(Stored):
    """Standardised columns, each owned by one driver, and for ``global`` the rotation that makes them components."""

    terms: list[Term]
    weights: dict[str, np.ndarray]  # from a driver's current value and past to its columns
    level_means: dict[str, np.ndarray]  # the mean residual of each level, for drivers with many
    owners: list[str]
    mean: np.ndarray
    scale: np.ndarray
    rotation: np.ndarray | None

    def columns(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """The standardised columns."""
        blocks = _blocks(inputs, rows, self.terms, self.weights, self.level_means)
        return (np.hstack([block for _, block in blocks]) - self.mean) / self.scale

    def features(self, columns: np.ndarray) -> np.ndarray:
        """What the learner sees of those columns."""
        return (columns if self.rotation is None else columns @ self.rotation).astype(np.float32)


def fit_basis(inputs: Inputs, rows: np.ndarray, target: np.ndarray, terms: list[Term], method: str) -> Basis:
    """``grouped``: a block for each driver. ``global``: one PCA of every driver and lag."""
    weights = {
        name: _block_weights(inputs.past(name, rows, terms), target) if method == "grouped" else np.eye(1 + len(terms))
        for name in inputs.values
    }
    level_means = {
        name: _level_means(inputs.codes[name][rows], len(levels), target)
        for name, levels in inputs.coding.levels.items()
        if len(levels) > _MOST_DUMMIES
    }
    blocks = list(_blocks(inputs, rows, terms, weights, level_means))
    owners = [name for name, block in blocks for _ in range(block.shape[1])]
    columns = np.hstack([block for _, block in blocks])
    mean, spread = columns.mean(axis=0), columns.std(axis=0)
    scale = np.where(spread > 1e-9, spread, 1.0)
    rotation = principal_axes((columns - mean) / scale) if method == "global" else None
    return Basis(terms, weights, level_means, owners, mean, scale, rotation)


def principal_axes(columns: np.ndarray) -> np.ndarray:
    """Unit eigenvectors of the covariance, largest first. Each one's largest loading is positive."""
    variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(columns, rowvar=False)))
    axes = axes[:, variance >= 1e-10 * variance.max()][:, ::-1]
    return axes * np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(axes.shape[1])])


def most_telling(past: np.ndarray, target: np.ndarray) -> int:
    """The column of ``past`` whose binned values explain most of the target, whatever the shape."""
    return int(_explained(past, target).argmax())


def _explained(past: np.ndarray, target: np.ndarray) -> np.ndarray:
    bins = (_bins(past) + _BINS * np.arange(past.shape[1])).ravel(order="F")
    sums = np.bincount(bins, np.tile(target - target.mean(), past.shape[1]), _BINS * past.shape[1])
    explained = sums**2 / np.maximum(np.bincount(bins, minlength=len(sums)), 1)
    return explained.reshape(-1, _BINS).sum(axis=1)


def _bins(past: np.ndarray) -> np.ndarray:
    bins = np.zeros_like(past, dtype=np.int8)
    for edge in np.quantile(past[:, 0], np.arange(1, _BINS) / _BINS) + 1e-7:  # With so few, this beats a search.
        bins += past > edge
    return bins


def _block_weights(past: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The current value, the leading components of the past, and one lag or window as it is.

    Components smear a delay over several columns, which trees piece together badly. The plain column keeps it sharp.
    """
    picks = np.eye(past.shape[1])
    if past.shape[1] <= _LAG_COMPONENTS + 1:
        return picks
    axes = principal_axes(past[:, 1:])[:, :_LAG_COMPONENTS]
    if not (best := most_telling(past, target)):  # The current value is there already, so look at what it leaves.
        bins = _bins(past[:, :1])[:, 0]
        left = target - (np.bincount(bins, target) / np.maximum(np.bincount(bins), 1))[bins]
        explained = _explained(past, left)
        best = int(explained.argmax()) if explained.max() > _SECOND_EFFECT * len(target) * target.var() else 1
    return np.column_stack([picks[0], picks[:, 1:] @ axes, picks[best]])


def _level_means(codes: np.ndarray, levels: int, target: np.ndarray) -> np.ndarray:
    places = codes.astype(int) + 1
    counts, sums = np.bincount(places, minlength=levels + 1), np.bincount(places, target - target.mean(), levels + 1)
    return np.where(counts >= _FEWEST_FOR_A_MEAN, sums / (counts + 10), 0.0)


def _blocks(
    inputs: Inputs,
    rows: np.ndarray,
    terms: list[Term],
    weights: dict[str, np.ndarray],
    level_means: dict[str, np.ndarray],
) -> Iterator[tuple[str, np.ndarray]]:
    for name, weight in weights.items():
        yield name, inputs.past(name, rows, terms) @ weight
    for name in inputs.coding.gappy:
        yield name, np.isnan(inputs.values[name][rows, None]).astype(float)
    for name, levels in inputs.coding.levels.items():
        codes = inputs.codes[name][rows].astype(int)
        if name in level_means:  # Levels are in natural order, so a code follows a depth or a distance.
            yield name, np.column_stack([codes, level_means[name][codes + 1]])
        else:
            yield name, (codes[:, None] == np.arange(len(levels))).astype(float)
    for name, cycle in inputs.coding.cycles.items():
        yield name, sine_cosine(inputs.run.times[rows], cycle).round(12)
