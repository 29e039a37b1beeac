"""Every algorithm at every size, with the work shared: one set of distances, and one tree for each linkage."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

from residlens.dispatch import LOCAL, cores

ALGORITHMS = ("kmeans", "ward", "complete")
_STARTS = 3
_CHUNK = 256
_FEW = 20  # A k-d tree pays for many rows of few columns.


def partitions(points: np.ndarray, algorithm: str, sizes: Sequence[int], seed: int) -> list[np.ndarray]:
    """One labelling for each size."""
    if algorithm != "kmeans":
        return _cuts(linkage(pdist(points), algorithm), sizes)
    return [KMeans(size, n_init=_STARTS, random_state=seed).fit(points).labels_ for size in sizes]


def _cuts(tree: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    """Undo the last merges. Cutting by height instead would give too few clusters where heights tie."""
    count, labellings = len(tree) + 1, []
    for size in sizes:
        parent = np.arange(2 * count - 1)
        parent[tree[: count - size, :2].astype(int)] = count + np.arange(count - size)[:, None]
        while not np.array_equal(higher := parent[parent], parent):
            parent = higher
        labellings.append(np.unique(parent[:count], return_inverse=True)[1])
    return labellings


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each cluster, for labels from 0."""
    members = np.eye(labels.max() + 1)[labels]
    return members.T @ points / members.sum(axis=0)[:, None]


def nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The position in ``others`` of the row nearest to each point."""
    if len(others) > _FEW and points.shape[1] <= _FEW:
        return KDTree(others).query(points, workers=cores())[1]
    chunks = np.array_split(points, 1 + len(points) * len(others) // 2**22)
    return np.concatenate(list(LOCAL.map(_nearest, others, chunks, threads=len(chunks) > 1)))


def _nearest(others: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cdist(points, others, "sqeuclidean").argmin(axis=1)


def assign(points: np.ndarray, fitted: np.ndarray, labels: np.ndarray, algorithm: str) -> np.ndarray:
    """Label new points: by the nearest centre for k-means, and by the nearest fitted row for a linkage."""
    if algorithm != "kmeans":
        return labels[nearest(points, fitted)]
    names, codes = np.unique(labels, return_inverse=True)
    return names[nearest(points, centres_of(fitted, codes))]


def absorb_small(points: np.ndarray, labels: np.ndarray, fewest: int) -> np.ndarray:
    """Give the rows of clusters smaller than ``fewest`` to the nearest larger one, and renumber by size."""
    labels = np.unique(labels, return_inverse=True)[1]
    counts = np.bincount(labels)
    large = np.flatnonzero(counts >= min(fewest, int(counts.max())))
    stray = ~np.isin(labels, large)
    labels[stray] = large[nearest(points[stray], centres_of(points, labels)[large])]
    _, first, labels, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -counts)))[labels]


def silhouettes(points: np.ndarray, labellings: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's silhouette (Rousseeuw 1987) under each labelling; NaN for a labelling of one cluster.

    A block of distances times the stacked membership matrices gives every row's distance to every cluster at once.
    """
    members = np.hstack([np.eye(labels.max() + 1)[labels] for labels in labellings])
    blocks = LOCAL.map(_distance_sums, (points, members), range(0, len(points), _CHUNK), threads=True)
    edges = np.cumsum([labels.max() + 1 for labels in labellings])[:-1]
    by_labelling = np.split(np.vstack(list(blocks)), edges, axis=1)
    return np.array([_silhouette(sums, labels) for sums, labels in zip(by_labelling, labellings, strict=True)])


def _distance_sums(shared: tuple[np.ndarray, np.ndarray], start: int) -> np.ndarray:
    points, members = shared
    return cdist(points[start : start + _CHUNK], points) @ members


def _silhouette(sums: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if len(counts) == 1:
        return np.full(len(labels), np.nan)
    inside, means = sums[own] / np.maximum(counts[labels] - 1, 1), sums / counts
    means[own] = np.inf
    outside = means.min(axis=1)
    larger = np.maximum(inside, outside)
    return np.divide(outside - inside, larger, out=np.zeros(len(labels)), where=(larger > 0) & (counts[labels] > 1))
