"""How far to trust the bias, each driver's importance, a pair, and the assignment of new rows."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from residlens.bootstrap import correlation_time, mean_by_time
from residlens.diagnosis.error_model import Fit
from residlens.explain import importance_of

_STRONG_PAIR = 0.4  # of the largest driver's own effect


def mean_margin(values: np.ndarray, moment: np.ndarray) -> float:
    """Half of a 95% interval for the mean of rows with memory. ``moment`` is each row's rank in time."""
    series = mean_by_time(values - values.mean(), moment) * np.bincount(moment) / np.bincount(moment).mean()
    # Taking the mean out hides some memory, the more so the shorter the record, which costs about two values.
    independent = max(len(series) / correlation_time(series) - 2, 2)
    return float(stdtrit(max(independent / 3, 1), 0.975) * series.std() / np.sqrt(independent))


def importance_interval(fit: Fit, moment: np.ndarray) -> pd.DataFrame:
    """95% intervals, from which periods were seen and from a jackknife of the members over their training periods."""
    importance = importance_of(fit.contributions)
    margin = fit.contributions.abs().apply(lambda sizes: mean_margin(sizes.to_numpy(), moment))
    if fit.probe is not None:
        by_member = np.abs(fit.probe.contributions).mean(axis=1)
        spare = len(by_member) - 1
        margin = np.hypot(margin, stdtrit(spare, 0.975) * np.sqrt(spare * by_member.var(axis=0)))
    bounds = pd.DataFrame({"low": (importance - margin).clip(lower=0), "high": importance + margin})
    return bounds.loc[importance.index].rename_axis("driver")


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
