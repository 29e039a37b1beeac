"""Distinct ways of fitting well: groups of behavioural parameter sets with a gap between them.

Clustering cuts up any cloud, even one blob or one ridge. So clusters are joined again unless the sets thin out clearly
between them, and what is left apart is reported.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from residlens.clusters import Clustering, cluster
from residlens.errors import ResidlensError
from residlens.glue.quantiles import weighted_quantiles
from residlens.result import Result

if TYPE_CHECKING:
    from residlens.glue.ensemble import Behavioural

_SETS_IN_A_CLUSTER, _MOST_CLUSTERS = 15, 10
_CHANCE = 0.002
_DEEPEST_SHALLOW_GAP = 1 / 3  # of the lower peak


@dataclass(frozen=True, eq=False, repr=False)
class Ways(Result):
    """Ways are numbered from 1, the heaviest first. There may be only one."""

    labels: pd.Series  # by behavioural run
    ways: pd.DataFrame  # by way: its runs, its weight and its best run
    centres: pd.DataFrame  # by way: each parameter's weighted median
    parameters: pd.DataFrame
    separating: list[str]  # the parameters, from the one that differs most among the ways
    log: list[str]
    clustering: Clustering  # of the standardised sets, before clusters that touch were joined

    view = "glue.ways"

    @property
    def scores(self) -> pd.DataFrame:
        """The silhouette of each algorithm and size."""
        return self.clustering.scores

    def summary(self) -> dict[str, Any]:
        """The ways and their centres."""
        return super().summary() | {"ways": self.ways, "centres": self.centres}


def ways(ensemble: "Behavioural", seed: int) -> Ways:
    """Cluster an ensemble's sets, on the scales that they were sampled on."""
    sets, weights, log = ensemble.parameters, ensemble.weights, ensemble.runs.log
    if ensemble.structures is not None:
        raise ResidlensError("Pooled structures have different parameters. Cluster each structure's own ensemble.")
    points = sets.assign(**{name: np.log(sets[name]) for name in log}).loc[:, sets.nunique() > 1]
    if len(sets) < 2 * _SETS_IN_A_CLUSTER or points.empty:
        raise ResidlensError(
            f"Clustering needs at least {2 * _SETS_IN_A_CLUSTER} behavioural sets that differ, but there are "
            f"{len(sets.drop_duplicates())}. Make more runs, or relax the threshold."
        )
    points = (points - points.mean()) / points.std()
    found = cluster(points, clusters=range(2, min(len(sets) // _SETS_IN_A_CLUSTER, _MOST_CLUSTERS) + 1), seed=seed)
    joined = _joined(points.to_numpy(), found.labels.to_numpy() - 1)
    labels = pd.Series(np.argsort(np.argsort(-np.bincount(joined, weights)))[joined] + 1, sets.index, name="way")
    table = weights.groupby(labels).agg(runs="size", weight="sum", best_run="idxmax")
    medians = [weighted_quantiles(part, weights.loc[part.index], 0.5) for _, part in sets.groupby(labels)]
    separating = list(points.groupby(labels).transform("mean").var().sort_values(ascending=False, kind="stable").index)
    return Ways(labels, table, pd.DataFrame(medians, table.index, sets.columns), sets, separating, log, found)


def _joined(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    touching = np.zeros((labels.max() + 1,) * 2, dtype=bool)
    for one, other in combinations(range(len(touching)), 2):
        touching[one, other] = not _has_gap(points[labels == one], points[labels == other])
    return connected_components(touching, directed=False)[1][labels]


def _has_gap(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether, along the line from one centre to the other, far fewer sets lie midway than at either centre."""
    start, axis = one.mean(axis=0), other.mean(axis=0) - one.mean(axis=0)
    along = (np.vstack([one, other]) - start) @ axis / (axis @ axis)
    first, *midway, last = (int((np.abs(along - place) < 1 / 6).sum()) for place in (0, 0.4, 0.5, 0.6, 1))
    peak, gap = min(first, last), min(midway)
    return gap < _DEEPEST_SHALLOW_GAP * peak and bdtr(gap, gap + peak, 0.5) < _CHANCE
