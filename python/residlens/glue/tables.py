"""Runs that another program made: tables of parameters, likelihoods, variables and simulations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, whole_number
from residlens.glue.directions import are_codes, directions_of, names_likelihood
from residlens.glue.frames import by_run, labelled, parameter_table
from residlens.glue.jobs import ScoredRuns
from residlens.glue.measures import NOT_FINITE, Measures, Scorer
from residlens.glue.record import GlueRecord, Limits
from residlens.glue.runs import Runs, scored_runs
from residlens.glue.sampling import logged_names
from residlens.glue.simulations import read_simulations
from residlens.glue.sources import RunSource
from residlens.table.contract import find_column
from residlens.table.sentinels import find_sentinels
from residlens.table.values import is_numeric

_SCORED_AT_ONCE = 256
_NOT_HELD_OUT = "The scores that were given are used as they are. If they cover the validation period, it is no test."

Columns = Sequence[str] | str | int | None


def from_tables(
    parameters: Any,
    scores: Any = None,
    simulations: Any = None,
    *,
    table: Any = None,
    variables: Any = None,
    directions: Mapping[str, str] | None = None,
    log: Sequence[str] | str = (),
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    warmup: Any = None,
    validation: Any = None,
    limits: Limits = None,
    measures: Measures | None = None,
) -> Runs:
    """Runs from data frames or files with one row for each run, in the same order or matched by a column ``run``.

    ``simulations`` has a row for each run and a column for each row of ``table``; or else a time column and then a
    column for each run. They are scored where there are observations, and ``scores`` is added to those scores.
    """
    sets = parameter_table(parameters)
    given = pd.DataFrame(index=sets.index) if scores is None else by_run(scores, "scores", sets.index)
    ways, assumed = directions_of(list(given), directions or {})
    given = _possible(given, ways)
    periods = {"warmup": warmup, "validation": validation, "limits": limits}
    if simulations is not None:
        needs = ("observed",) if scores is None or table is not None else ()
        roles = {"observed": observed, "time": time, "site": site, "needs": needs}
        record, values = read_simulations(simulations, table, sets.index, **roles, **periods)
        if scores is not None and validation is not None:
            record = replace(record, notes=[_NOT_HELD_OUT, *record.notes])
        runs = _scored(sets, _without_codes(values), record, measures)
    elif scores is None:
        raise ResidlensError("Give the runs' scores, or their simulations with the observations, or both.")
    elif idle := [name for name, value in (periods | {"measures": measures}).items() if value is not None]:
        raise ResidlensError(f"{idle[0]}= cannot change scores that are already made. Give the simulations too.")
    else:
        runs = Runs(sets, given[[]], {}, pd.Series([], sets.index[:0], object, "reason"))
    outputs = None if variables is None else by_run(variables, "variables", sets.index).apply(_without_codes, raw=True)
    described: dict[str, Any] = {"log": logged_names(log, list(sets)), "settings": {"model": "tables"}}
    return replace(_with_given(runs, given, ways), variables=outputs, assumed=assumed, **described)


def read_runs(
    file: Any,
    *,
    parameters: Columns = None,
    likelihoods: Columns = None,
    variables: Columns = None,
    directions: Mapping[str, str] | None = None,
) -> Runs:
    """Runs from one file or data frame: a row for each run, with its parameters, then likelihoods, then variables.

    Give each group's column names, or how many columns it has. By default the likelihoods are the columns named for a
    measure or like ``lik1``; parameters come before them, and variables after.
    """
    frame = labelled(file, "runs")
    names = list(frame.columns)
    first = _chosen(frame, parameters, "parameters", names)
    if isinstance(likelihoods, Real) and first is None:
        raise ResidlensError("With a count of likelihoods, give parameters= too, to say where they start.")
    rest = [name for name in names if name not in (first or [])]
    second = _chosen(frame, likelihoods, "likelihoods", rest)
    second = second or [name for name in rest if names_likelihood(name, names)]
    if not second:
        raise ResidlensError(
            f"None of the columns {listing(names)} is named like a likelihood. Name them with likelihoods=, "
            "or give the counts, as in parameters=4, likelihoods=2."
        )
    first = first or names[: min(map(names.index, second))]
    rest = [name for name in names if name not in first + second]
    third = _chosen(frame, variables, "variables", rest) or [name for name in rest if is_numeric(frame[name])]
    return from_tables(frame[first], frame[second], variables=frame[third] if third else None, directions=directions)


def _chosen(frame: pd.DataFrame, given: Any, option: str, free: list[str]) -> list[str] | None:
    if isinstance(given, Real):
        return free[: whole_number(option, given, 1, len(free))]
    names = [given] if isinstance(given, str) else given
    return None if names is None else [find_column(frame, str(name), option) for name in names]


def _possible(scores: pd.DataFrame, ways: dict[str, str]) -> pd.DataFrame:
    """The scores, without infinities and the codes by which programs mark a failed run."""
    kept = {
        name: column.mask(np.isinf(column) | are_codes(name, ways[name], column)) for name, column in scores.items()
    }
    return pd.DataFrame(kept, scores.index)


def _without_codes(values: np.ndarray) -> np.ndarray:
    """A model's outputs, with NaN for codes such as -9999, which would otherwise enter the bounds."""
    return np.where(find_sentinels(values.ravel())[0].reshape(values.shape), np.nan, values)


def _scored(sets: pd.DataFrame, values: np.ndarray, record: GlueRecord, measures: Measures | None) -> Runs:
    score, scores, failures = Scorer(record, record.order, measures), [], {}
    for first in range(0, len(sets), _SCORED_AT_ONCE):
        found, failed = score(np.ascontiguousarray(values[first : first + _SCORED_AT_ONCE].T))
        scores.append(found)
        failures.update({first + run: why for run, why in failed.items()})
    source = RunSource({name: name for name in sets}, np.arange(len(sets)), values)
    if not score.periods:
        failures = pd.Series(NOT_FINITE, sets.index[~np.isfinite(values).any(axis=1)], object, "reason")
        return Runs(sets, pd.DataFrame(index=sets.index), {}, failures, _record=record, _sources=[source])
    return scored_runs(sets, ScoredRuns(0, np.vstack(scores), failures, None), score.directions, record, source)


def _with_given(runs: Runs, given: pd.DataFrame, ways: dict[str, str]) -> Runs:
    """Put the other program's scores first, so that their numbers stay. They take the place of ours of that name."""
    ours = [name for name in runs.scores if name not in map(str.lower, given)]
    scores = pd.concat([given, runs.scores[ours]], axis=1)
    scores.loc[runs.failures.index] = np.nan
    reasons = runs.failures.reindex(scores.index).fillna("no score")
    directions = ways | {name: runs.directions[name] for name in ours}
    return replace(runs, scores=scores, directions=directions, failures=reasons[scores.isna().all(axis=1)])
