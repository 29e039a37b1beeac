"""Did a change to the model help, and where? Which of several models is best?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison import ranks
from residlens.comparison.changes import change_table
from residlens.comparison.groups import Groups, standard_groups, summed
from residlens.comparison.pairing import Simulations, pair
from residlens.comparison.periods import period_rows
from residlens.comparison.regimes import match_regimes
from residlens.comparison.result import Comparison, Ranking
from residlens.comparison.sums import error_sums
from residlens.errors import ResidlensError, checked_seed, fraction, listing
from residlens.progress import progress
from residlens.stats.scoring import score_run
from residlens.table.contract import as_frame

MOST_MODELS = 200
_FIELDS = {"site": "sites", "season": "seasons", "class": "classes", "period": "periods", "regime": "regimes"}
_RESERVED = ("time", "site", "observed", "regime")  # the other columns of ``rows``


def compare(
    table: pd.DataFrame,
    *,
    before: str = "simulated",
    after: str = "revised",
    models: Sequence[str] | None = None,
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    periods: Any = None,
    diagnosis: Any = None,
    transform: str | None = None,
    threshold: Any = None,
    level: float = 0.95,
    seed: int = 0,
) -> Any:
    """Compare simulations of the same observations: overall, and by site, season, flow class, period and regime.

    It gives a ``Comparison`` of ``before`` and ``after``, or a ``Ranking`` of the columns ``models``. ``periods`` is a
    list, or a dict by name, of such as ``"21:00-06:00"``, ``"Jun-Aug"``, ``"2019-08-10 to 2019-08-14"`` or the name of
    a column of true and false. ``diagnosis`` is a result of ``diagnose``, or its file. ``transform`` is ``"log"`` or
    ``"sqrt"``. ``threshold`` is the value above which hits and false alarms are counted.

    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> table = pd.DataFrame({"time": range(500), "observed": noise, "simulated": 2, "revised": 0, "other": 1})
    >>> compare(table).improved
    True
    >>> list(compare(table, models=["simulated", "revised", "other"]).ranking.index)
    ['revised', 'other', 'simulated']
    """
    level, seed, table = fraction("level", level), checked_seed(seed), as_frame(table)
    simulations = pair(table, _columns(before, after, models), transform, observed=observed, time=time, site=site)
    run, names = simulations.run, ["before", "after"] if models is None else _distinct(simulations.names)

    regime, when = match_regimes(diagnosis, run, run.notes)
    groups = standard_groups(simulations) | {
        "period": {name: run.paired[inside[run.paired]] for name, inside in period_rows(periods, table, run).items()},
        "regime": {number: run.paired[regime[run.paired] == number] for number in when.index},
    }
    fields = _scores(simulations, names, threshold) | {
        "rows": _scored_rows(simulations, names, regime),
        "roles": run.roles,
        "transform": simulations.transform and simulations.transform.kind,
        "amount": simulations.amount,
        "relative": simulations.relative,
        "level": level,
        "seed": seed,
        "left_out": run.left_out,
        "notes": run.notes,
    }
    with progress("Comparing", sum(map(len, groups.values())) * (1 if models is None else 2)) as advance:
        return (_comparison if models is None else _ranking)(simulations, groups, when, fields, advance)


def _comparison(
    simulations: Simulations, groups: dict[str, Groups], when: pd.Series, fields: dict[str, Any], advance: Callable
) -> Comparison:
    tables = {
        kind: change_table(kind, summed(simulations, rows, fields["level"], advance)) for kind, rows in groups.items()
    }
    tables["regime"] = tables["regime"].assign(when=when)
    verdict = str(tables["scope"]["verdict"].iloc[0])
    return Comparison(
        improved=verdict == "better",
        verdict=verdict,
        overall=tables["scope"],
        before=simulations.names[0],
        after=simulations.names[1],
        **{field: tables[kind] for kind, field in _FIELDS.items()},
        **fields,
    )


def _ranking(
    simulations: Simulations, groups: dict[str, Groups], when: pd.Series, fields: dict[str, Any], advance: Callable
) -> Ranking:
    models, level, plain = simulations.names, fields["level"], replace(simulations, transform=None)
    groups = {"overall" if kind == "scope" else kind: rows for kind, rows in groups.items()}
    tables = {
        kind: ranks.rank_table(kind, summed(simulations, rows, level, advance), models) for kind, rows in groups.items()
    }
    tables["regime"] = tables["regime"].assign(when=when[tables["regime"].index.get_level_values(0)].to_numpy())
    pairs = ranks.pair_table(error_sums(simulations, simulations.run.paired), 1 - level, models)
    ranking = ranks.with_rank_bounds(tables["overall"].droplevel(0), pairs)
    shared = ranks.shared_table({kind: summed(plain, rows, level, advance) for kind, rows in groups.items()})
    return Ranking(
        best=str(ranking.index[0]),
        ranking=ranking.join(fields["scores"].loc[["nse", "kge"]].T),
        pairs=pairs,
        winners=ranks.winners(tables),
        shared=shared if simulations.amount else shared.assign(pbias=np.nan),
        models=models,
        **{field: tables[kind] for kind, field in _FIELDS.items()},
        **fields,
    )


def _columns(before: str, after: str, models: Any) -> dict[str, str]:
    if models is None:
        return {"before": before, "after": after}
    if (before, after) != ("simulated", "revised"):
        raise ResidlensError("Give models=, or before= and after=, but not both.")
    names = list(models) if pd.api.types.is_list_like(models) else [models]
    if len(names) < 2:
        raise ResidlensError(f"models needs two columns or more, as in ['a', 'b', 'c'], not {models!r}.")
    if len(names) > MOST_MODELS:
        raise ResidlensError(f"models has {len(names):,} columns, and at most {MOST_MODELS} can be ranked. Use GLUE.")
    return {f"models[{place}]": name for place, name in enumerate(names)}


def _distinct(names: list[str]) -> list[str]:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ResidlensError(f"models names {listing(repeated)} more than once. Give each column once.")
    if taken := [name for name in names if name in _RESERVED]:
        raise ResidlensError(f"A model cannot be called {taken[0]!r}, which names a role. Rename its column.")
    return names


def _scores(simulations: Simulations, names: list[str], threshold: Any) -> dict[str, Any]:
    found = [score_run(simulations.run, simulated=values, threshold=threshold) for values in simulations.values]
    scores = pd.DataFrame({name: one.scores for name, one in zip(names, found, strict=True)}).rename_axis("score")
    by_site = [one.site_scores for one in found if one.site_scores is not None]
    return {
        "scores": scores,
        "score_intervals": _by_model([one.intervals for one in found], names),
        "site_scores": _by_model(by_site, names) if by_site else pd.DataFrame(),
        "suited": [name for name in scores.index if any(name in one.suited for one in found)],
    }


def _by_model(tables: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([tables[0].index, names], names=[tables[0].index.name, "model"])
    return pd.concat(tables, keys=names).swaplevel().reindex(index)


def _scored_rows(simulations: Simulations, names: list[str], regime: np.ndarray) -> pd.DataFrame:
    run = simulations.run
    columns = {"time": run.times} | ({} if run.roles.site is None else {"site": run.sites})
    columns |= {"observed": run.observed, **dict(zip(names, simulations.values, strict=True))}
    columns |= {} if np.isnan(regime).all() else {"regime": pd.array(regime, dtype="Int64")}
    return run.labelled(pd.DataFrame(columns).iloc[run.paired], run.paired)
