"""The groups of rows that simulations are compared in: sites, seasons, flow classes, periods and regimes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison.pairing import Simulations
from residlens.comparison.sums import ErrorSums, error_sums
from residlens.table.times import YEAR

Groups = dict[Any, np.ndarray]  # by name, positions among the sorted rows
_SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")
_CLASSES = {"low": 0.3, "middle": 0.9, "high": 1.0}  # the share of a site's rows up to the top of each


def standard_groups(simulations: Simulations) -> dict[str, Groups]:
    """Those that every table has, by kind."""
    overall = {"overall": simulations.run.paired}
    return {
        "scope": overall,
        "site": _sites(simulations),
        "season": _seasons(simulations),
        "class": _classes(simulations),
    }


def summed(
    simulations: Simulations, groups: Mapping[Any, np.ndarray], level: float, advance: Callable[[int], None]
) -> Iterator[tuple[Any, ErrorSums | None, float]]:
    """Each group's name, its sums unless it is empty, and its share of the chance of a false verdict (Bonferroni)."""
    alpha = (1 - level) / max(sum(len(rows) > 0 for rows in groups.values()), 1)
    for name, rows in groups.items():
        yield name, error_sums(simulations, rows) if len(rows) else None, alpha
        advance(1)


def _sites(simulations: Simulations) -> Groups:
    run = simulations.run
    if run.roles.site is None:
        return {}
    starts = np.searchsorted(run.site[run.paired], np.arange(1, len(run.sites.categories)))
    return dict(zip(run.sites.categories, np.split(run.paired, starts), strict=True))


def _seasons(simulations: Simulations) -> Groups:
    run = simulations.run
    if not run.roles.dated or np.ptp(run.tick[run.paired]) < 0.9 * YEAR or run.roles.step > YEAR / 3:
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
    found = {name: inside for code, name in enumerate(names) if len(inside := rows[codes == code])}
    return found if len(found) > 1 else {}
