"""The paper's checks. They assume independent rows, so they support a diagnosis and decide nothing."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from residlens.explain.attribution import sample_rows
from residlens.features.bases import fit_basis
from residlens.features.inputs import Inputs
from residlens.storage.stored import Stored

_MOST_ROWS, _HOEFFDING_ROWS, _COMPONENTS = 50_000, 400, 8


@dataclass(frozen=True, eq=False)
class Checks(Stored):
    """The F-test of a linear regression, the drivers' correlations, and Hoeffding's D between components."""

    f_statistic: float
    f_p_value: float
    correlations: pd.DataFrame  # in the order of their complete linkage
    linkage: np.ndarray
    hoeffding: pd.DataFrame


def supporting_checks(inputs: Inputs, seed: int) -> Checks:
    """Run the checks on the drivers' current values."""
    run = inputs.run
    if not inputs.coding.names:
        return Checks(np.nan, np.nan, pd.DataFrame(), np.zeros((0, 4)), pd.DataFrame())
    rows = sample_rows(run.paired, _MOST_ROWS, seed)
    basis = fit_basis(inputs, rows, np.zeros(len(rows)), [], "global")
    scores = basis.columns(inputs, rows) @ basis.rotation
    leading = sample_rows(scores[:, :_COMPONENTS], _HOEFFDING_ROWS, seed).round(9)
    names = [f"PC{place + 1}" for place in range(leading.shape[1])]
    dependence = np.eye(len(names))
    for first, second in combinations(range(len(names)), 2):
        dependence[first, second] = dependence[second, first] = hoeffding_d(leading[:, first], leading[:, second])
    correlations = run.drivers.select_dtypes("number").iloc[rows].corr()
    return Checks(*f_test(scores, run.residual[rows]), *_grouped(correlations), pd.DataFrame(dependence, names, names))


def f_test(columns: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """The overall F statistic of a least-squares fit with an intercept, and its p-value."""
    columns, target = columns - columns.mean(axis=0), target - target.mean()
    weights, _, rank, _ = np.linalg.lstsq(columns, target, rcond=1e-8)
    left, spare = np.sum((target - columns @ weights) ** 2), len(target) - rank - 1
    if not (rank > 0 and spare > 0 and left > 0):
        return np.nan, np.nan
    statistic = (target @ target - left) / rank / (left / spare)
    return float(statistic), float(fdtrc(rank, spare, statistic))


def hoeffding_d(x: np.ndarray, y: np.ndarray) -> float:
    """Hoeffding's (1948) D, times 30: near 0 for independent values, and 1 where one determines the other's rank."""
    n = len(x)
    below_x, below_y = ((np.sign(values[:, None] - values) + 1) / 2 for values in (x, y))
    r, s, q = below_x.sum(axis=1) + 0.5, below_y.sum(axis=1) + 0.5, (below_x * below_y).sum(axis=1) + 0.75
    d1, d2 = np.sum((q - 1) * (q - 2)), np.sum((r - 1) * (r - 2) * (s - 1) * (s - 2))
    d3 = np.sum((r - 2) * (s - 2) * (q - 1))
    return float(30 * ((n - 2) * (n - 3) * d1 + d2 - 2 * (n - 2) * d3) / np.prod(n - np.arange(5.0)))


def _grouped(correlations: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(correlations) < 2:
        return correlations, np.zeros((0, 4))
    distance = 1 - correlations.fillna(0).abs().clip(upper=1).to_numpy()
    tree = linkage(distance[np.triu_indices(len(distance), 1)], "complete")
    return correlations.iloc[leaves_list(tree), leaves_list(tree)], tree
