"""Distinct ways of fitting well: groups of behavioural parameter sets with a gap between them.

Clustering cuts up any cloud, even one blob or one ridge. So the clusters only suggest directions to look in, as do the
parameters themselves. The sets are divided where, along a direction, runs were tried but almost none was behavioural.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from residlens.clusters import Clustering, cluster
from residlens.errors import ResidlensError
from residlens.glue.quantiles import weighted_quantiles
from residlens.result import Result

_SETS_IN_A_CLUSTER, _MOST_CLUSTERS = 15, 10
_MOST_REJECTED = 100_000
_CHANCE = 0.05
_STRAY_SHARE = 0.01  # of the sets may lie in a gap
_CONTRAST = 10  # times as many must lie on each side


@dataclass(frozen=True, eq=False, repr=False)
class Ways(Result):
    """Ways are numbered from 1, the heaviest first. There may be only one."""

    labels: pd.Series  # by behavioural run
    ways: pd.DataFrame  # by way: its runs, its weight and its best run
    centres: pd.DataFrame  # by way: each parameter's weighted median
    parameters: pd.DataFrame
    separating: list[str]  # the parameters, from the one that differs most among the ways; in one way, trades off most
    log: list[str]
    clustering: Clustering  # of the standardised sets

    view = "glue.ways"

    @property
    def scores(self) -> pd.DataFrame:
        """The silhouette of each algorithm and size."""
        return self.clustering.scores

    def summary(self) -> dict[str, Any]:
        """The ways and their centres."""
        return super().summary() | {"ways": self.ways, "centres": self.centres}


def ways(every: pd.DataFrame, weights: pd.Series, log: list[str], seed: int) -> Ways:
    """Cluster those of all the sets that have ``weights``, on the scales that they were sampled on."""
    sets = every.loc[weights.index]
    every = every.assign(**{name: np.log(every[name]) for name in log}).loc[:, sets.nunique() > 1]
    if len(sets) < 2 * _SETS_IN_A_CLUSTER or every.empty:
        raise ResidlensError(
            f"Clustering needs at least {2 * _SETS_IN_A_CLUSTER} behavioural sets that differ, but there are "
            f"{len(sets.drop_duplicates())}. Make more runs, or relax the threshold."
        )
    every = (every - every.loc[sets.index].mean()) / every.loc[sets.index].std()
    points, rejected = every.loc[sets.index], every.drop(index=sets.index).iloc[:: len(every) // _MOST_REJECTED + 1]
    found = cluster(points, clusters=range(2, min(len(sets) // _SETS_IN_A_CLUSTER, _MOST_CLUSTERS) + 1), seed=seed)
    between = [one - other for one, other in combinations(found.centres.to_numpy(), 2)]
    # Seen at a slant, the levels of a grid overlap and feign gaps. So a parameter with levels is only seen head on.
    slanted = np.vstack([np.linalg.eigh(points.cov())[1].T, *between]) * (every.nunique() > len(every) / 10).to_numpy()
    parts = _divided(points.to_numpy(), rejected.to_numpy(), np.vstack([np.eye(points.shape[1]), slanted]))
    labels = pd.Series(np.argsort(np.argsort(-np.bincount(parts, weights)))[parts] + 1, sets.index, name="way")
    table = weights.groupby(labels).agg(runs="size", weight="sum", best_run="idxmax")
    medians = [weighted_quantiles(part, weights.loc[part.index], 0.5) for _, part in sets.groupby(labels)]
    apart, together = points.groupby(labels).transform("mean").var(), (points.corr() - np.eye(points.shape[1])).abs()
    separating = list((apart if len(table) > 1 else together.max()).sort_values(ascending=False, kind="stable").index)
    return Ways(labels, table, pd.DataFrame(medians, table.index, sets.columns), sets, separating, log, found)


def _divided(points: np.ndarray, rejected: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Labels from 0, after cutting at the clearest gap, and then again on each side."""
    gaps = [_clearest_gap(points @ direction, rejected @ direction) for direction in directions]
    best = int(np.argmin([chance for chance, _ in gaps]))
    chance, cut = gaps[best]
    labels = np.zeros(len(points), dtype=int)
    if chance * len(points) * len(directions) < _CHANCE:
        low, low_rejected = points @ directions[best] < cut, rejected @ directions[best] < cut
        labels[low] = _divided(points[low], rejected[low_rejected], directions)
        labels[~low] = labels.max() + 1 + _divided(points[~low], rejected[~low_rejected], directions)
    return labels


def _clearest_gap(along: np.ndarray, rejected: np.ndarray) -> tuple[float, float]:
    """The chance of the emptiest stretch, were sets as dense in it as in equal stretches beside it; its middle.

    With k sets in the stretch and m in the thinner neighbour, that is P(Binomial(k + m, 1/2) <= k).
    """
    along, rejected, found = np.sort(along), np.sort(rejected), [(1.0, 0.0)]
    for strays in {0, int(_STRAY_SHARE * len(along))}:
        low, high = along[: -strays - 1], along[strays + 1 :]
        before = np.arange(1, len(low) + 1) - along.searchsorted(2 * low - high)
        after = along.searchsorted(2 * high - low, "right") - np.arange(strays + 1, len(along))
        beside = np.minimum(before, after)
        # A stretch where nothing was tried, as between the levels of a grid, is no evidence of a gap.
        tried = rejected.searchsorted(high) - rejected.searchsorted(low, "right")
        clear = np.flatnonzero((tried > 2 * strays + 2) & (beside > _CONTRAST * strays))
        if len(clear):
            at = clear[beside[clear].argmax()]
            found.append((bdtr(strays, strays + beside[at], 0.5), (low[at] + high[at]) / 2))
    return min(found)
