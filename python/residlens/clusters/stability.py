"""Would the same clusters be found in another stretch of record?"""

import numpy as np

from residlens.clusters import Clustering, unit_points
from residlens.clusters.sweep import absorb_small, assign, partitions
from residlens.dispatch import one_core_each
from residlens.explain.attribution import sample_rows
from residlens.stats.bootstrap import block_counts

_DRAWS = 20
_ROWS = 600


def stability(
    clustering: Clustering, values: np.ndarray, moment: np.ndarray, block: int, smallest: float, seed: int
) -> np.ndarray:
    """Each cluster's mean Jaccard overlap with its best match, over block resamples clustered afresh (Hennig 2007).

    ``moment`` is each row's rank in time, and ``block`` the number of moments drawn together.
    """
    rng, moments = np.random.default_rng(seed), int(moment.max()) + 1
    rows = sample_rows(np.arange(len(values)), 4 * _ROWS, seed)
    points, moment = unit_points(values[rows]), moment[rows]
    original = np.eye(len(clustering.centres))[clustering.labels.to_numpy()[rows] - 1]
    overlaps = []
    with one_core_each():
        for draw in range(_DRAWS):
            drawn = sample_rows(
                np.repeat(points, block_counts(moments, block, rng)[moment], axis=0), _ROWS, seed + draw
            )
            size = min(clustering.size, len(np.unique(drawn, axis=0)))
            labels = partitions(drawn, clustering.algorithm, [size], seed)[0] if size > 1 else np.zeros(len(drawn), int)
            labels = absorb_small(drawn, labels, int(smallest * len(drawn) / 2))
            again = np.eye(labels.max() + 1)[assign(points, drawn, labels, clustering.algorithm)]
            both = original.T @ again
            overlaps.append(
                (both / np.maximum(original.sum(axis=0)[:, None] + again.sum(axis=0) - both, 1)).max(axis=1)
            )
    return np.mean(overlaps, axis=0)
