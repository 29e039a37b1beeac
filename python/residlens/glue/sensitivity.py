"""Hornberger, Spear and Young's sensitivity: how far behavioural parameter values lie from the others."""

import numpy as np
import pandas as pd

from residlens.glue.quantiles import weighted_quantiles


def sensitivity(parameters: pd.DataFrame, weights: pd.Series, levels: list[float]) -> pd.DataFrame:
    """Each parameter's Kolmogorov-Smirnov distance and large-sample p-value, and its weighted quantiles.

    ``parameters`` is all the runs x parameters, and ``weights`` is for the m behavioural runs. With F and G the
    unweighted distribution functions of those and of the n others, D = max |F - G| (Spear and Hornberger 1980). The
    p-value is the tail of Kolmogorov's distribution at D sqrt(m n / (m + n)).
    """
    from scipy.special import kolmogorov

    chosen, rows = parameters.index.isin(weights.index), {}
    for name, column in parameters.items():
        inside, outside = column[chosen].dropna(), np.sort(column[~chosen].dropna())
        distance = _distance(np.sort(inside), outside) if len(inside) and len(outside) else np.nan
        p_value = kolmogorov(distance * np.sqrt(len(inside) * len(outside) / max(len(inside) + len(outside), 1)))
        quantiles = weighted_quantiles(inside, weights.loc[inside.index], levels) if len(inside) else [np.nan] * 3
        rows[name] = [distance, p_value, *quantiles]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["distance", "p_value", "lower", "median", "upper"])
    return table.rename_axis("parameter").sort_values("distance", ascending=False, kind="stable")


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    """The largest gap between two sorted samples' distribution functions. It lies at, or just before, a step."""
    at = one.searchsorted(one, "right") / len(one) - other.searchsorted(one, "right") / len(other)
    before = one.searchsorted(one) / len(one) - other.searchsorted(one) / len(other)
    return float(np.abs([at, before]).max())
