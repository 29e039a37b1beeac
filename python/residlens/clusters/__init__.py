"""Group rows that have like contributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.clusters.sweep import ALGORITHMS, absorb_small, assign, centres_of, partitions, silhouettes
from residlens.dispatch import LOCAL, one_core_each
from residlens.errors import ResidlensError, checked_seed, fraction, listing, one_of, whole_number
from residlens.explain.attribution import sample_rows
from residlens.features.bases import principal_axes
from residlens.progress import progress
from residlens.result import Result

SIZES = range(2, 16)
SAMPLE = 4000
SMALLEST_SHARE = 0.02
WELL_APART = 0.7  # Kaufman and Rousseeuw's silhouette of a strong structure. A line cut in two scores about 0.6.
_MOST_SAMPLE, _MOST_CLUSTERS = 20_000, 50
_GRID = 2.0**-24  # Rounding keeps ties, and so clusters, the same in any units.


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """Clusters are numbered from 1, largest first."""

    labels: pd.Series
    scores: pd.DataFrame  # algorithm, size, clusters (left after small ones are absorbed), silhouette
    algorithm: str
    size: int
    silhouette: float
    centres: pd.DataFrame
    points: pd.DataFrame  # the fitted rows: cluster, silhouette, and scores on two principal components
    variance_shares: list[float]  # of those components
    fitted: np.ndarray  # the values of those rows
    view: ClassVar[str] = "clustering"

    def predict(self, contributions: Any) -> pd.Series:
        """The cluster of each new row: that of the nearest centre, or for a linkage of the nearest fitted row."""
        contributions = _table(contributions)
        if absent := [name for name in self.centres if name not in contributions]:
            raise ResidlensError(f"The table lacks {listing(absent)}. Give the columns that were clustered.")
        values = _finite(contributions[self.centres.columns])
        labels = assign(values, self.fitted, self.points["cluster"].to_numpy(), self.algorithm)
        return pd.Series(labels, index=contributions.index, name="cluster")

    def summary(self) -> dict[str, Any]:
        """The headline numbers."""
        return super().summary() | {"algorithm": self.algorithm, "silhouette": self.silhouette, "scores": self.scores}


def cluster(
    contributions: Any,
    *,
    clusters: int | Sequence[int] | None = None,
    algorithm: str | Sequence[str] | None = None,
    smallest: float = SMALLEST_SHARE,
    sample: int = SAMPLE,
    penalty: float = 0.0,
    seed: int = 0,
) -> Clustering:
    """Try k-means, Ward and complete linkage for 2 to 15 clusters, and keep the best mean silhouette.

    ``clusters`` and ``algorithm`` narrow the choice. A cluster with less than the share ``smallest`` of the rows joins
    its nearest neighbour before scoring, so outliers cannot win. Above ``sample`` rows, a seeded sample is clustered
    and the other rows are assigned as new ones are. ``penalty`` is taken off a silhouette under 0.7 for each cluster
    beyond two: a continuous range scores about alike however it is cut.
    """
    frame, seed = _table(contributions), checked_seed(seed)
    sizes, algorithms = checked_choice(clusters, algorithm)
    values = _finite(frame)
    fitted = sample_rows(np.arange(len(frame)), whole_number("sample", sample, 10, _MOST_SAMPLE), seed)
    points = unit_points(values[fitted])
    most = min(len(np.unique(points, axis=0)), len(points) - 1)
    if most < min(sizes):
        raise ResidlensError(f"There are too few distinct rows for {min(sizes)} clusters. Give more, or ask for fewer.")
    sizes = [size for size in sizes if size <= most]
    fewest = int(np.ceil(len(points) * (smallest and fraction("smallest", smallest))))

    with one_core_each():
        found = _sweep(points, algorithms, sizes, seed)
        labellings = [absorb_small(points, labels, max(fewest, 2) if smallest else 1) for labels in found]
        if clusters is not None and not any(labels.max() + 1 in sizes for labels in labellings):
            labellings = [absorb_small(points, labels, 1) for labels in found]  # The user's count comes first.
        widths = silhouettes(points, labellings)
    scores = pd.MultiIndex.from_product([algorithms, sizes], names=["algorithm", "size"]).to_frame(index=False)
    scores = scores.assign(clusters=[labels.max() + 1 for labels in labellings], silhouette=widths.mean(axis=1))
    cost = (penalty and fraction("penalty", penalty)) * (scores["clusters"] - 2) * (scores["silhouette"] < WELL_APART)
    best = int((scores["silhouette"] - cost).where(scores["clusters"].isin(sizes)).fillna(-2).round(9).argmax())

    centres = centres_of(values[fitted], labellings[best])
    labels = assign(values, values[fitted], labellings[best], scores["algorithm"][best])
    labels[fitted] = labellings[best]
    plane, shares = _plane(values[fitted])
    placed = {"cluster": labels[fitted] + 1, "silhouette": widths[best], "pc1": plane[:, 0], "pc2": plane[:, 1]}
    return Clustering(
        labels=pd.Series(labels + 1, index=frame.index, name="cluster"),
        scores=scores,
        algorithm=scores["algorithm"][best],
        size=int(scores["size"][best]),
        silhouette=float(scores["silhouette"][best]),
        centres=pd.DataFrame(centres, index=pd.RangeIndex(1, len(centres) + 1, name="cluster"), columns=frame.columns),
        points=pd.DataFrame(placed, index=frame.index[fitted]),
        variance_shares=shares,
        fitted=values[fitted],
    )


def checked_choice(clusters: Any, algorithm: Any) -> tuple[list[int], list[str]]:
    """The sizes and algorithms that the options ask for."""
    sizes = np.ravel(SIZES if clusters is None else clusters).tolist() or [clusters]
    algorithms = np.ravel(ALGORITHMS if algorithm is None else algorithm).tolist() or [algorithm]
    return (
        sorted({whole_number("clusters", size, 2, _MOST_CLUSTERS) for size in sizes}),
        list(dict.fromkeys(one_of("algorithm", name, ALGORITHMS) for name in algorithms)),
    )


def unit_points(values: np.ndarray) -> np.ndarray:
    """Rows centred, and scaled by one factor for all columns."""
    centred = values - values.mean(axis=0)
    return np.round(centred / (centred.std() or 1.0) / _GRID) * _GRID


def _table(given: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(given.contributions if isinstance(given, Result) else given)  # type: ignore[attr-defined]
    except (AttributeError, TypeError, ValueError):
        raise ResidlensError(f"Give a table of rows x contributions, not a {type(given).__name__}.") from None


def _finite(frame: pd.DataFrame) -> np.ndarray:
    if frame.empty:
        raise ResidlensError("There are no rows to cluster.")
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            raise ResidlensError(f"Column {name!r} is not numeric, so it cannot be clustered. Leave it out.")
        if (bad := ~np.isfinite(column.to_numpy(dtype=float, na_value=np.nan))).any():
            raise ResidlensError(
                f"Column {name!r} is missing or infinite in row {frame.index[bad][0]}. Drop such rows."
            )
    return frame.to_numpy(dtype=float)


def _sweep(points: np.ndarray, algorithms: list[str], sizes: list[int], seed: int) -> list[np.ndarray]:
    jobs = [
        (algorithm, part)
        for algorithm in algorithms
        for part in ([[size] for size in sizes] if algorithm == "kmeans" else [sizes])
    ]
    found: list[np.ndarray] = []
    with progress("Clustering", len(algorithms) * len(sizes)) as advance:
        for labellings in LOCAL.map(_partitions, (points, seed), jobs, threads=True):
            found += labellings
            advance(len(labellings))
    return found


def _partitions(shared: tuple[np.ndarray, int], job: tuple[str, list[int]]) -> list[np.ndarray]:
    with one_core_each():
        return partitions(shared[0], *job, shared[1])


def _plane(values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    centred = values - values.mean(axis=0)
    plane = np.pad(centred @ principal_axes(centred)[:, :2], ((0, 0), (0, 1)))[:, :2]
    return plane, list(map(float, plane.var(axis=0) / centred.var(axis=0).sum()))
