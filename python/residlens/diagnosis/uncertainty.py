"""How far to trust each driver's importance, a pair, and the assignment of new rows."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from residlens.diagnosis.error_model import Fit
from residlens.explain import importance_of
from residlens.stats.margin import mean_margins
from residlens.table.contract import Run

_STRONG_PAIR = 0.4  # of the largest driver's own effect


def importance_interval(run: Run, fit: Fit, contributions: pd.DataFrame) -> pd.DataFrame:
    """95% intervals, from which periods were seen, from the noise, and from a jackknife of the members.

    ``contributions`` are the fit's and the symptoms', and ``run`` has the residual that the fit was given.
    """
    importance, parts = importance_of(contributions), contributions.to_numpy()
    left, margins = (
        run.residual[run.paired] - fit.predicted,
        partial(mean_margins, tick=run.tick[run.paired], dated=run.roles.dated),
    )
    # Noise that happens to follow a contribution changes its size, by the standard error of a slope through the origin.
    slope = margins(parts * left[:, None]) / np.maximum((parts**2).mean(axis=0), np.finfo(float).tiny)
    margin = np.hypot(margins(np.abs(parts)), slope * contributions.abs().mean())
    if fit.probe is not None:
        by_member = np.abs(fit.probe.contributions).mean(axis=1)
        spare, drivers = len(by_member) - 1, fit.contributions.columns
        margin[drivers] = np.hypot(margin[drivers], stdtrit(spare, 0.975) * np.sqrt(spare * by_member.var(axis=0)))
    bounds = pd.DataFrame({"low": (importance - margin).clip(lower=0), "high": importance + margin})
    bounds["high"] += importance * _lent(contributions, importance)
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
