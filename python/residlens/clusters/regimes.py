"""What a modeller needs to know of each cluster, whether its rows are times or places."""

import numpy as np
import pandas as pd

from residlens.clusters.rules import Conditions, phi

_LEADING_SHARE = 0.3  # of the largest contribution
_MOST_LEADING = 3


def error_by_regime(labels: np.ndarray, residual: np.ndarray) -> pd.DataFrame:
    """How much of the record and of the squared error each regime holds, and the error's sign and size there."""
    groups = pd.DataFrame({"residual": residual, "square": residual**2, "high": residual > 0}).groupby(labels)
    means = groups.mean()
    columns = {
        "rows": groups.size(),
        "share_of_time": groups.size() / len(labels),
        "share_of_error": groups["square"].sum() / np.sum(residual**2),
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
