"""The nodes of an ensemble, and how a library's linked trees are put in this form."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from residlens.errors import ResidlensError
from residlens.storage.stored import Stored

_TYPES = {
    "column": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "subset": np.int32,
    "subsets": np.bool_,
    "value": np.float64,
    "share": np.float64,
}


@dataclass(frozen=True, eq=False, repr=False)
class Nodes(Stored):
    """Binary trees, one after another, each in preorder: a split, its left subtree, then its right subtree.

    That order alone fixes the trees' shapes, so no links are stored, and none can point astray.
    """

    column: np.ndarray  # -1 at a leaf.
    threshold: np.ndarray  # A number goes right if it is above this, in float64.
    missing_left: np.ndarray
    subset: np.ndarray  # At a split on categories, its row of `subsets`; otherwise -1.
    subsets: np.ndarray  # Whether each category code goes right. The last column serves all codes out of range.
    value: np.ndarray  # What a leaf adds to the margin; 0 at a split.
    share: np.ndarray  # The part of its parent's training weight that a node received.

    def __post_init__(self) -> None:
        # Fixed types mean that each kernel is compiled once. The kernels check no bounds, so this does.
        for name, dtype in _TYPES.items():
            object.__setattr__(self, name, np.require(getattr(self, name), dtype, ["C", "W"]))
        if not (
            {getattr(self, name).shape for name in _TYPES if name != "subsets"} == {(self.column.size,)}
            and self.subsets.ndim == 2
            and self.subsets.shape[1] > 0
            and self.subset.max(initial=-1) < len(self.subsets)
            and self.starts[-1] == self.column.size
        ):
            raise ResidlensError("These nodes do not form whole trees. Convert the model again with from_model.")

    def _balance(self) -> np.ndarray:
        """Splits less leaves before each node, and after the last. It reaches a new low where a tree ends."""
        return np.append(0, np.cumsum(np.where(self.column >= 0, 1, -1)))

    @cached_property
    def starts(self) -> np.ndarray:
        """The first node of each tree, and then the number of nodes."""
        return np.flatnonzero(np.diff(np.minimum.accumulate(self._balance()), prepend=1))

    @cached_property
    def tree(self) -> np.ndarray:
        """The tree of each node."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    @cached_property
    def right(self) -> np.ndarray:
        """Each split's right child: the next node with the same balance. Its left child is the next node."""
        balance = self._balance()[:-1] + self.tree
        order = np.argsort(balance.astype(np.min_scalar_type(balance.max(initial=0))), kind="stable")
        right = np.zeros(len(order), np.int32)
        right[order[:-1]] = order[1:]
        return right

    def covered(self, visits: np.ndarray) -> "Nodes":
        """The same trees, with shares that follow from how many rows end at each leaf."""
        splits = np.flatnonzero(self.column >= 0)
        # A subtree ends at the leaf that is reached by always turning right.
        last = np.where(self.column >= 0, self.right, np.arange(len(self.column)))
        while not np.array_equal(further := last[last], last):
            last = further
        upto = np.cumsum(visits)
        cover = upto[last] - upto + visits
        return replace(self, share=_shares(cover, splits + 1, self.right[splits]))


def from_links(
    sizes: np.ndarray,
    *,
    left: np.ndarray,
    right: np.ndarray,
    cover: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    right_codes: dict[int, np.ndarray] | None = None,
) -> Nodes:
    """Order trees of ``sizes`` nodes. Links count from a tree's first node, its root; ``left`` is -1 at a leaf.

    ``right_codes`` gives, for each split on categories, the codes that go right. Pruned nodes are dropped.
    """
    roots = np.cumsum(sizes, dtype=np.int64) - sizes
    split = left >= 0
    first = np.repeat(roots, sizes)
    left, right = left + first, right + first
    order, parents = _preorder(roots, split, left, right)
    share = _shares(cover, left[parents], right[parents])
    subset, subsets = _subsets(right_codes or {}, len(split))
    return Nodes(
        column=np.where(split, column, -1)[order],
        threshold=np.where(split & (subset < 0), threshold, 0)[order],
        missing_left=missing_left[order],
        subset=subset[order],
        subsets=subsets,
        value=np.where(split, 0, value)[order],
        share=share[order],
    )


def _shares(cover: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    share, both = np.ones(len(cover)), cover[left].astype(float) + cover[right]
    for child in (left, right):
        share[child] = np.divide(cover[child], both, out=np.full(len(both), 0.5), where=both > 0)
    return share


def _preorder(
    roots: np.ndarray, split: np.ndarray, left: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The reachable nodes in preorder, and the splits among them. All trees advance together, a level at a time."""
    levels = [roots[split[roots]]]
    seen = 0
    while len(levels[-1]):
        children = np.concatenate([left[levels[-1]], right[levels[-1]]])
        levels.append(children[split[children]])
        seen += len(children)
        if seen > len(split):
            raise ResidlensError("The model is damaged: the links between its nodes form a loop. Fit it again.")
    size = np.ones(len(split), np.int64)
    for parents in reversed(levels):
        size[parents] += size[left[parents]] + size[right[parents]]
    place = np.full(len(split), -1)
    place[roots] = np.cumsum(size[roots]) - size[roots]
    for parents in levels:
        place[left[parents]] = place[parents] + 1
        place[right[parents]] = place[parents] + 1 + size[left[parents]]
    reached = np.flatnonzero(place >= 0)
    order = np.zeros(size[roots].sum(), np.int64)
    order[place[reached]] = reached
    return order, np.concatenate(levels)


def _subsets(right_codes: dict[int, np.ndarray], nodes: int) -> tuple[np.ndarray, np.ndarray]:
    codes = np.concatenate([[], *right_codes.values()]).astype(np.int64)
    subsets = np.zeros((len(right_codes), codes.max(initial=-1) + 2), bool)
    subsets[np.repeat(np.arange(len(right_codes)), [len(part) for part in right_codes.values()]), codes] = True
    subset = np.full(nodes, -1)
    subset[list(right_codes)] = np.arange(len(right_codes))
    return subset, subsets


def float32_edge(threshold: np.ndarray) -> np.ndarray:
    """The largest float64 x for which ``float32(x) <= threshold``.

    XGBoost and most of scikit-learn round their inputs to float32. Moving that rounding into the thresholds gives
    the same branches with no rounded copy of the data, and lets trees of either precision share an ensemble.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        below = threshold.astype(np.float32)
        below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
        above = np.nextafter(below, np.float32(np.inf))
        halfway = (below.astype(float) + above) / 2
        return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
