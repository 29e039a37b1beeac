"""The one description of clusters for a modeller, whether their rows are times, gauges or sites."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from residlens.clusters import SMALLEST_SHARE, Clustering
from residlens.clusters.rules import Conditions, phi
from residlens.clusters.stability import stability
from residlens.explain import importance_of
from residlens.explain.attribution import sample_rows

_LEADING_SHARE = 0.3  # of the largest contribution
_MOST_LEADING = 3
_MINOR, _MOST_IN_RULES = 0.15, 8  # A driver with less than this share of the top importance stays out of the rules.
_DESCRIBED_ROWS = 8_000

Candidates = Callable[[str, np.ndarray], Iterable[tuple[str, np.ndarray]]]


def describe_regimes(
    found: Clustering,
    contributions: pd.DataFrame,
    residual: np.ndarray,
    conditions: Candidates,
    *,
    points: np.ndarray | None = None,
    moment: np.ndarray | None = None,
    block: int = 1,
    smallest: float = SMALLEST_SHARE,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each cluster: its size and error, its leading drivers, a rule that picks it out, and its stability.

    ``conditions(driver, rows)`` gives candidate conditions, in words and as masks of those rows. ``points`` is what was
    clustered, if not the contributions. For rows with memory, ``moment`` and ``block`` are as in ``stability``.
    """
    labels, importance = found.labels.to_numpy(), importance_of(contributions)
    some, leading = described_rows(labels, seed), importance.index[importance >= _MINOR * importance.max()]
    candidates = [condition for name in leading[:_MOST_IN_RULES] for condition in conditions(name, some)]
    table = error_by_regime(labels, residual).assign(drivers=leading_drivers(labels, contributions).map(", ".join))
    table = table.join(rules_by_regime(labels[some], Conditions.of(candidates, len(some))))
    points = contributions.to_numpy() if points is None else points
    moment = np.arange(len(labels)) if moment is None else moment
    return table.assign(stability=stability(found, points, moment, block, smallest, seed))


def described_rows(labels: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the rows that holds every cluster."""
    return np.union1d(
        sample_rows(np.arange(len(labels)), _DESCRIBED_ROWS, seed), np.unique(labels, return_index=True)[1]
    )


def error_by_regime(labels: np.ndarray, residual: np.ndarray) -> pd.DataFrame:
    """How much of the record and of the squared error each regime holds, and the error's sign and size there."""
    groups = pd.DataFrame({"residual": residual, "square": residual**2, "high": residual > 0}).groupby(labels)
    means = groups.mean()
    columns = {
        "rows": groups.size(),
        "share_of_time": groups.size() / len(labels),
        "share_of_error": groups["square"].sum() / (np.nansum(residual**2) or np.nan),
        "mean_residual": means["residual"],
        "rmse": np.sqrt(means["square"]),
        "share_too_high": means["high"],
    }
    return pd.DataFrame(columns).rename_axis("regime")


def leading_drivers(labels: np.ndarray, contributions: pd.DataFrame) -> pd.Series:
    """The drivers with the largest absolute contributions in each regime, as lists."""
    sizes = contributions.abs().groupby(labels).mean()
    ranked = {
        regime: row[row >= _LEADING_SHARE * row.max()].nlargest(_MOST_LEADING) for regime, row in sizes.iterrows()
    }
    return pd.Series({regime: list(row.index) for regime, row in ranked.items()}, name="drivers")


def rules_by_regime(labels: np.ndarray, conditions: Conditions) -> pd.DataFrame:
    """Each regime's rule, with its accuracy, the share of its picks that are right, and the share that it finds."""
    described = {}
    for regime in np.unique(labels):
        member = labels == regime
        rule, picked = conditions.rule(member)
        described[regime] = {
            "rule": rule,
            "rule_accuracy": np.mean(picked == member),
            "rule_precision": member[picked].mean(),
            "rule_recall": picked[member].mean(),
            "rule_phi": float(phi(np.sum(picked & member), picked.sum(), member)),
        }
    return pd.DataFrame.from_dict(described, orient="index")
