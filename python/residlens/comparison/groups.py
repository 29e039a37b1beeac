"""The groups of rows that simulations are compared in: sites, seasons, flow classes, periods and regimes."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.pairing import Simulations
from residlens.table.times import YEAR

Groups = dict[Any, np.ndarray]  # by name, positions among the sorted rows
_SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")
_CLASSES = {"low": 0.3, "middle": 0.9, "high": 1.0}  # the share of a site's rows up to the top of each


def standard_groups(simulations: Simulations) -> dict[str, Groups]:
    """Those that every table has, by kind. ``worth_comparing`` then says which of them to keep."""
    overall = {"overall": simulations.run.paired}
    return {
        "scope": overall,
        "site": _sites(simulations),
        "season": _seasons(simulations),
        "class": _classes(simulations),
    }


def worth_comparing(times: dict[str, Groups]) -> dict[str, Groups]:
    """From each group's distinct ticks: seasons need nearly a year, and a single season or class tells nothing."""
    kept = {kind: {name: own for name, own in times[kind].items() if len(own)} for kind in ("season", "class")}
    kept["season"] = kept["season"] if np.ptp(times["scope"]["overall"]) >= 0.9 * YEAR else {}
    return times | {kind: groups if len(groups) > 1 else {} for kind, groups in kept.items()}


def _sites(simulations: Simulations) -> Groups:
    run = simulations.run
    if run.roles.site is None:
        return {}
    starts = np.searchsorted(run.site[run.paired], np.arange(1, len(run.sites.categories)))
    return dict(zip(run.sites.categories, np.split(run.paired, starts), strict=True))


def _seasons(simulations: Simulations) -> Groups:
    run = simulations.run
    if not run.roles.dated or run.roles.step > YEAR / 3:
        return {}
    return _named(run.paired, run.times.month.to_numpy()[run.paired] % 12 // 3, _SEASONS)


def _classes(simulations: Simulations) -> Groups:
    """By the mean of the observation and the median simulation, ranked within its site.

    Classing by the observation alone would favour whichever model is lowest at low values and highest at high ones.
    """
    run = simulations.run
    middle = run.observed[run.paired] + np.median(simulations.values[:, run.paired], axis=0)
    rank = pd.Series(middle).groupby(run.site[run.paired]).rank(pct=True)
    return _named(run.paired, np.searchsorted(list(_CLASSES.values()), rank), tuple(_CLASSES))


def _named(rows: np.ndarray, codes: np.ndarray, names: tuple[str, ...]) -> Groups:
    return {name: rows[codes == code] for code, name in enumerate(names)}
