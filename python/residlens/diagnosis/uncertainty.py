"""How far to trust the bias, each driver's importance, a pair, and the assignment of new rows."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from residlens.diagnosis.error_model import Fit
from residlens.explain import importance_of
from residlens.features.calendar import harmonics
from residlens.features.inputs import Inputs
from residlens.stats.autocorrelation import correlation_time

_STRONG_PAIR = 0.4  # of the largest driver's own effect


def mean_margins(inputs: Inputs, columns: np.ndarray) -> np.ndarray:
    """Half of a 95% interval for the mean of each column, given on the paired rows, which have memory."""
    run = inputs.run
    _, first, moment = np.unique(run.tick[run.paired], return_index=True, return_inverse=True)
    series = np.column_stack([np.bincount(moment, column - column.mean()) for column in columns.T])
    series /= len(moment) / len(first)
    # A daily or yearly cycle repeats, and so is no source of doubt.
    waves = [harmonics(run.times[run.paired[first]], cycle) for cycle in inputs.coding.cycles.values()]
    known = np.column_stack([np.ones(len(series)), *waves])
    series -= known @ np.linalg.lstsq(known, series, rcond=1e-6)[0]
    # Taking the mean out hides some memory, the more so the shorter the record, which costs about two values.
    independent = np.maximum([len(series) / correlation_time(column) - 2 for column in series.T], 2)
    return stdtrit(np.maximum(independent / 3, 2), 0.975) * series.std(axis=0) / np.sqrt(independent)


def importance_interval(inputs: Inputs, fit: Fit) -> pd.DataFrame:
    """95% intervals, from which periods were seen, from the noise, and from a jackknife of the members."""
    importance = importance_of(fit.contributions)
    parts, left = fit.contributions.to_numpy(), inputs.run.residual[inputs.run.paired] - fit.predicted
    # Noise that happens to follow a contribution changes its size, by the doubt of a slope through the origin.
    stretch = mean_margins(inputs, parts * left[:, None]) / np.maximum((parts**2).mean(axis=0), np.finfo(float).tiny)
    margin = np.hypot(mean_margins(inputs, np.abs(parts)), stretch * fit.contributions.abs().mean())
    if fit.probe is not None:
        by_member = np.abs(fit.probe.contributions).mean(axis=1)
        spare = len(by_member) - 1
        margin = np.hypot(margin, stdtrit(spare, 0.975) * np.sqrt(spare * by_member.var(axis=0)))
    bounds = pd.DataFrame({"low": (importance - margin).clip(lower=0), "high": importance + margin})
    bounds["high"] += importance * _lent(fit.contributions, importance)
    return bounds.loc[importance.index].rename_axis("driver")


def _lent(contributions: pd.DataFrame, importance: pd.Series) -> pd.Series:
    """How much of each contribution's shape the weaker drivers repeat, as a share of it. That credit may be its own."""
    together, sizes = contributions.cov().loc[importance.index, importance.index].to_numpy(), importance.to_numpy()
    repeated = (together * (sizes < sizes[:, None] * (1 - 1e-9))).sum(axis=1)
    return pd.Series(repeated / np.maximum(np.diag(together), np.finfo(float).tiny), importance.index).clip(0, 1)


def strong_pair(interactions: pd.DataFrame | None, twins: list[list[str]]) -> list[str]:
    """The two drivers whose joint effect is largest, if it is large beside any driver's own effect."""
    if interactions is None:
        return []
    joint = interactions.mask(np.eye(len(interactions), dtype=bool), 0.0)
    for copies in twins:
        joint.loc[copies, copies] = 0.0
    first, second = np.unravel_index(joint.to_numpy().argmax(), joint.shape)
    strong = joint.iloc[first, second] > _STRONG_PAIR * np.diag(interactions).max()
    return sorted([joint.index[first], joint.index[second]]) if strong else []


def kappa(confusion: pd.DataFrame | None) -> float:
    """Cohen's kappa: agreement beyond what the margins give by chance."""
    if confusion is None:
        return np.nan
    shares = confusion.to_numpy() / confusion.to_numpy().sum()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else np.nan
