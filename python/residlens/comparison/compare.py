"""Did a change to the model help, and where?"""

from typing import Any

import numpy as np
import pandas as pd

from residlens import metrics
from residlens.comparison.changes import Judge
from residlens.comparison.pairing import pair
from residlens.comparison.periods import period_rows
from residlens.comparison.regimes import match_regimes
from residlens.comparison.result import Comparison
from residlens.errors import checked_seed, fraction
from residlens.progress import progress
from residlens.table.contract import Run, as_frame


def compare(
    table: pd.DataFrame,
    *,
    before: str = "simulated",
    after: str = "revised",
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    periods: Any = None,
    diagnosis: Any = None,
    level: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """Compare two simulations of the same observations: overall, by site, by period and by regime.

    ``periods`` is a list, or a dict by name, of such as ``"21:00-06:00"``, ``"Jun-Aug"``, ``"2019-08-10 to
    2019-08-14"`` or the name of a column of true and false. ``diagnosis`` is a result of ``diagnose``, or its file.

    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> compare(pd.DataFrame({"time": range(500), "observed": noise, "simulated": 2, "revised": 0})).improved
    True
    """
    level, seed, table = fraction("level", level), checked_seed(seed), as_frame(table)
    old, new = pair(table, before, after, observed=observed, time=time, site=site)
    scored, notes = old.paired, old.notes

    regime, when = match_regimes(diagnosis, old, notes)
    groups: dict[str, dict[Any, np.ndarray]] = {
        "scope": {"overall": scored},
        "site": _site_rows(old),
        "period": {name: scored[inside[scored]] for name, inside in period_rows(periods, table, old).items()},
        "regime": {number: scored[regime[scored] == number] for number in when.index},
    }
    with progress("Comparing", sum(map(len, groups.values()))) as advance:
        judge = Judge(old.residual, new.residual, old.tick, old.roles.dated, level, seed, advance)
        overall, by_site, by_period, by_regime = (judge.changes(name, rows) for name, rows in groups.items())

    scores = {name: metrics.scores(run.observed, run.simulated) for name, run in (("before", old), ("after", new))}
    verdict = str(overall["verdict"].iloc[0])
    return Comparison(
        improved=verdict == "better",
        verdict=verdict,
        overall=overall,
        sites=by_site,
        periods=by_period,
        regimes=by_regime.assign(when=when),
        scores=pd.DataFrame(scores).rename_axis("score"),
        rows=_scored_rows(old, new, regime),
        before=str(old.roles.simulated),
        after=str(new.roles.simulated),
        roles=old.roles,
        level=level,
        seed=seed,
        left_out=old.left_out,
        notes=notes,
    )


def _site_rows(run: Run) -> dict[str, np.ndarray]:
    if run.roles.site is None:
        return {}
    starts = np.searchsorted(run.site[run.paired], np.arange(1, len(run.sites.categories)))
    return dict(zip(run.sites.categories, np.split(run.paired, starts), strict=True))


def _scored_rows(old: Run, new: Run, regime: np.ndarray) -> pd.DataFrame:
    columns = {"time": old.times} | ({} if old.roles.site is None else {"site": old.sites})
    columns |= {"observed": old.observed, "before": old.simulated, "after": new.simulated}
    columns |= {} if np.isnan(regime).all() else {"regime": pd.array(regime, dtype="Int64")}
    return old.labelled(pd.DataFrame(columns).iloc[old.paired], old.paired)
