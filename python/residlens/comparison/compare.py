"""Did a change to the model help, and where? Which of several models is best?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison import ranks
from residlens.comparison.pairing import Simulations
from residlens.comparison.partitioned import tally_partitions
from residlens.comparison.regimes import Regimes
from residlens.comparison.result import Comparison, Ranking
from residlens.comparison.tally import Outline, Part, Question, Tally
from residlens.errors import ResidlensError, checked_seed, fraction
from residlens.partitions.output import refuse_for_a_frame
from residlens.partitions.sources import is_partitioned
from residlens.stats.scoring import gather

MOST_MODELS = 200
_FIELDS = {"site": "sites", "season": "seasons", "class": "classes", "period": "periods", "regime": "regimes"}


def compare(
    table: Any,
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
    output: Any = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Any:
    """Compare simulations of the same observations: overall, and by site, season, flow class, period and regime.

    It gives a ``Comparison`` of ``before`` and ``after``, or a ``Ranking`` of the columns ``models``. ``periods`` is a
    list, or a dict by name, of such as ``"21:00-06:00"``, ``"Jun-Aug"``, ``"2019-08-10 to 2019-08-14"`` or the name of
    a column of true and false. ``diagnosis`` is a result of ``diagnose``, or its file. ``transform`` is ``"log"`` or
    ``"sqrt"``. ``threshold`` is the value above which hits and false alarms are counted.

    ``table`` may be a folder of Parquet or a Dask data frame, which is read in batches of sites, on any ``scheduler``.
    ``rows`` then holds a sample of the sites, and all rows are written to the folder ``output``, if one is named.

    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> table = pd.DataFrame({"time": range(500), "observed": noise, "simulated": 2, "revised": 0, "other": 1})
    >>> compare(table).improved
    True
    >>> list(compare(table, models=["simulated", "revised", "other"]).ranking.index)
    ['revised', 'other', 'simulated']
    """
    level, seed = fraction("level", level), checked_seed(seed)
    notes: list[str] = []
    roles, regimes = {"observed": observed, "time": time, "site": site}, Regimes.of(diagnosis, notes)
    question = Question(
        _columns(before, after, models), roles, models is not None, periods, transform, threshold, level
    )
    if is_partitioned(table):
        part, outline, tally = tally_partitions(table, question, regimes, output, scheduler, seed)
    else:
        refuse_for_a_frame(table, output=output, scheduler=scheduler)
        part = Part.of(table, question, regimes)
        tally = part.tally(outline := Outline.of([part.outline()], regimes))
    simulations = part.simulations
    tables, shared = tally.tables(question, part.names)
    fields = _scores(simulations, part.names, outline, tally, threshold) | {
        "rows": part.rows(),
        "roles": simulations.run.roles,
        "transform": simulations.transform and simulations.transform.kind,
        "amount": simulations.amount,
        "relative": simulations.relative,
        "level": level,
        "seed": seed,
        "left_out": outline.left_out,
        "notes": [*outline.notes, *([simulations.transform.note()] if simulations.transform else []), *notes],
    }
    tables["regime"] = tables["regime"].assign(when=regimes.when[tables["regime"].index.get_level_values(0)].array)
    fields |= {field: tables[kind] for kind, field in _FIELDS.items()}
    if models is None:
        return _comparison(simulations, tables["scope"], fields)
    return _ranking(simulations, tally, tables, pd.concat([one for one in shared.values() if len(one)]), fields)


def _comparison(simulations: Simulations, overall: pd.DataFrame, fields: dict[str, Any]) -> Comparison:
    verdict, (before, after) = str(overall["verdict"].iloc[0]), simulations.names
    return Comparison(
        improved=verdict == "better", verdict=verdict, overall=overall, before=before, after=after, **fields
    )


def _ranking(
    simulations: Simulations,
    tally: Tally,
    tables: dict[str, pd.DataFrame],
    shared: pd.DataFrame,
    fields: dict[str, Any],
) -> Ranking:
    pairs = ranks.pair_table(tally.sums["scope"]["overall"][0], 1 - fields["level"], simulations.names)
    ranking = ranks.with_rank_bounds(tables["scope"].droplevel(0), pairs)
    return Ranking(
        best=str(ranking.index[0]),
        ranking=ranking.join(fields["scores"].loc[["nse", "kge"]].T),
        pairs=pairs,
        winners=ranks.winners({"overall" if kind == "scope" else kind: table for kind, table in tables.items()}),
        shared=shared if simulations.amount else shared.assign(pbias=np.nan),
        models=simulations.names,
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


def _scores(
    simulations: Simulations, names: list[str], outline: Outline, tally: Tally, threshold: Any
) -> dict[str, Any]:
    amount, blocks = simulations.amount, outline.blocks(simulations.run.roles.dated)
    pooled = not (amount or simulations.relative)
    found = [
        gather(one, blocks, amount=amount, pooled=pooled, thresholded=threshold is not None) for one in tally.scores
    ]
    scores = pd.DataFrame({name: one.scores for name, one in zip(names, found, strict=True)}).rename_axis("score")
    by_site = [one.site_scores for one in found if simulations.run.roles.site is not None]
    return {
        "scores": scores,
        "score_intervals": _by_model([one.intervals for one in found], names),
        "site_scores": _by_model(by_site, names) if by_site else pd.DataFrame(),
        "suited": [name for name in scores.index if any(name in one.suited for one in found)],
    }


def _by_model(tables: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([tables[0].index, names], names=[tables[0].index.name, "model"])
    return pd.concat(tables, keys=names).swaplevel().reindex(index)
