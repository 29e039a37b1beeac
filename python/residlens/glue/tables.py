"""Runs that another program made: tables of parameters, likelihoods, variables and simulations."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, one_of, whole_number
from residlens.glue.jobs import ScoredRuns
from residlens.glue.measures import DIRECTIONS, KNOWN, NOT_FINITE, Measures, Scorer
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import GlueRecord, Limits, make_record
from residlens.glue.runs import Runs, scored_runs
from residlens.glue.sampling import logged_names
from residlens.glue.sources import RunSource
from residlens.table.contract import as_frame, find_column, optional_column
from residlens.table.values import is_numeric, label_text, measurements

_LIKELIHOOD = re.compile(r"(lik|like|likelihood)[ _.]?\d*|(lik|like|likelihood)[ _.].*", re.IGNORECASE)
_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_SCORED_AT_ONCE = 256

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
    given = pd.DataFrame(index=sets.index) if scores is None else _by_run(scores, "scores", sets.index)
    given = given.where(np.isfinite(given))
    ways = _directions(list(given), directions or {})
    if simulations is not None:
        periods = {"warmup": warmup, "validation": validation, "limits": limits}
        needs = ("observed",) if scores is None or table is not None else ()
        roles = {"observed": observed, "time": time, "site": site}
        record, values = _simulations(simulations, table, sets.index, needs, roles, periods)
        runs = _with_given(_scored(sets, values, record, measures), given, ways)
    elif scores is not None:
        failures = pd.Series("no score", sets.index[given.isna().all(axis=1)], object, "reason")
        runs = Runs(sets, given, ways, failures)
    else:
        raise ResidlensError("Give the runs' scores, or their simulations with the observations, or both.")
    outputs = None if variables is None else _by_run(variables, "variables", sets.index)
    return replace(runs, variables=outputs, log=logged_names(log, list(sets)), settings={"model": "tables"})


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
    frame = _labelled(file, "runs")
    names = list(frame.columns)
    first = _chosen(frame, parameters, "parameters", names)
    if isinstance(likelihoods, Real) and first is None:
        raise ResidlensError("With a count of likelihoods, give parameters= too, to say where they start.")
    rest = [name for name in names if name not in (first or [])]
    second = _chosen(frame, likelihoods, "likelihoods", rest)
    second = second or [name for name in rest if name.lower() in KNOWN or _LIKELIHOOD.fullmatch(name)]
    if not second:
        raise ResidlensError(
            f"None of the columns {listing(names)} is named like a likelihood. Name them with likelihoods=, "
            "or give the counts, as in parameters=4, likelihoods=2."
        )
    first = first or names[: min(map(names.index, second))]
    rest = [name for name in names if name not in first + second]
    third = _chosen(frame, variables, "variables", rest) or [name for name in rest if is_numeric(frame[name])]
    return from_tables(frame[first], frame[second], variables=frame[third] if third else None, directions=directions)


def parameter_table(given: Any) -> pd.DataFrame:
    """Parameter sets as finite numbers, under their runs' labels."""
    sets = _numbers(_labelled(given, "parameters"))
    if sets.empty:
        raise ResidlensError("The table of parameters has no column of parameters. Name them with parameters=.")
    for row, column in np.argwhere(~np.isfinite(sets.to_numpy()))[:1]:
        raise ResidlensError(f"Run {sets.index[row]} has no value of {sets.columns[column]!r}. Give it one.")
    return sets


def _chosen(frame: pd.DataFrame, given: Any, option: str, free: list[str]) -> list[str] | None:
    if isinstance(given, Real):
        return free[: whole_number(option, given, 1, len(free))]
    names = [given] if isinstance(given, str) else given
    return None if names is None else [find_column(frame, str(name), option) for name in names]


def _frame(given: Any, what: str, time: str | bool | None = False) -> pd.DataFrame:
    if isinstance(given, str | os.PathLike):
        from residlens.table.read import read_table

        return as_frame(read_table(given, time=time))
    if isinstance(given, pd.Series | Mapping):
        return as_frame(pd.DataFrame(given))
    if not isinstance(given, pd.DataFrame):
        raise ResidlensError(
            f"{what} must be a data frame or a file, with named columns, not a {type(given).__name__}."
        )
    return as_frame(given)


def _row_names(frame: pd.DataFrame) -> list[str]:
    """The first column, if it alone had no name in its file: pandas and R write row labels so."""
    unnamed = [name for name in frame if _UNNAMED.fullmatch(name)]
    return unnamed if unnamed == list(frame.columns[:1]) and frame.shape[1] > 1 else []


def _labelled(given: Any, what: str) -> pd.DataFrame:
    """A table whose index labels its runs: the column ``run`` if there is one."""
    frame = _frame(given, what)
    if (column := optional_column(frame, None, "run")) is not None:
        frame = frame.drop(columns=_row_names(frame)).set_index(column).rename_axis("run")
    elif _row_names(frame):
        frame = frame.set_index(_row_names(frame)).rename_axis("run")
    if frame.index.has_duplicates:
        raise ResidlensError(f"Run {frame.index[frame.index.duplicated()][0]} is repeated in the {what}. Relabel it.")
    return frame


def _numbers(frame: pd.DataFrame) -> pd.DataFrame:
    # No value is taken for a missing-value code here: -999 can be a real log likelihood or parameter.
    numbers = {n: c.astype(float) if c.dtype.kind in "biuf" else measurements(c, n, []) for n, c in frame.items()}
    return pd.DataFrame(numbers, frame.index)


def _by_run(given: Any, what: str, runs: pd.Index) -> pd.DataFrame:
    frame = _numbers(_labelled(given, what))
    if len(frame) != len(runs):
        raise ResidlensError(
            f"There are {len(runs):,} parameter sets but {len(frame):,} rows of {what}. They must match."
        )
    unlabelled = [index.name is None and index.equals(pd.RangeIndex(len(runs))) for index in (frame.index, runs)]
    if unlabelled[0] or (unlabelled[1] and not runs.isin(frame.index).all()):
        return frame.set_axis(runs)
    if len(absent := runs[~runs.isin(frame.index)]):
        raise ResidlensError(f"Run {absent[0]} has parameters but no {what}. Give both tables the same run labels.")
    return frame.reindex(runs)


def _directions(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    stated = {one_of("A measure in directions", name, names): way for name, way in given.items()}
    ways = {name: stated.get(name, KNOWN.get(name.lower(), "higher")) for name in names}
    return {name: one_of(f"The direction of {name!r}", way, DIRECTIONS) for name, way in ways.items()}


def _simulations(
    given: Any, table: Any, runs: pd.Index, needs: Sequence[str], roles: dict[str, Any], periods: dict[str, Any]
) -> tuple[GlueRecord, np.ndarray]:
    """The record, and the simulations as runs x its rows by site and time."""
    frame = _frame(given, "simulations", roles["time"]) if isinstance(given, str | os.PathLike | pd.DataFrame) else None
    table = None if table is None else _frame(table, "table", roles["time"])
    if frame is not None and _is_timed(frame, roles["time"]):
        return _by_time(frame, table, runs, needs, roles, periods)
    values = as_numbers("simulations", given) if frame is None else _by_run(frame, "simulations", runs).to_numpy()
    if table is None and needs:
        raise ResidlensError("Give table=, with the times and the observations that the simulations are scored on.")
    table = pd.DataFrame({"time": np.arange(values.shape[-1])}) if table is None else table
    if values.shape != (len(runs), len(table)):
        raise ResidlensError(
            f"The simulations have shape {values.shape}, not {len(runs):,} runs x {len(table):,} rows of the table. "
            "Transpose them, or give them a time column if each run is a column."
        )
    record = make_record(table, needs=needs, **roles, **periods)
    return record, values[:, record.order]


def _is_timed(frame: pd.DataFrame, time: str | None) -> bool:
    return isinstance(frame.index, pd.DatetimeIndex) or (time or "time").lower() in frame.columns.str.lower()


def _by_time(
    frame: pd.DataFrame,
    table: Any,
    runs: pd.Index,
    needs: Sequence[str],
    roles: dict[str, Any],
    periods: dict[str, Any],
) -> tuple[GlueRecord, np.ndarray]:
    """Simulations with a column for each run, matched to the table by site and time."""
    own = make_record(frame, needs=(), **(roles if table is None else roles | {"observed": None}))
    spent = [name for name in (own.roles.time, own.roles.site, own.roles.observed) if name is not None]
    names, labels = [name for name in frame if name not in spent + _row_names(frame)], [label_text(run) for run in runs]
    if len(names) != len(runs):
        raise ResidlensError(f"There are {len(runs):,} parameter sets, but {len(names):,} columns of simulations.")
    record = make_record(frame[spent] if table is None else table, needs=needs, **roles, **periods)
    ours, theirs = (
        pd.MultiIndex.from_frame(one.rows.iloc[one.order].filter(["site", "time"])) for one in (record, own)
    )
    places = theirs.get_indexer(ours) if ours.nlevels == theirs.nlevels else np.full(len(ours), -1)
    for row in record.order[places < 0][:1]:
        raise ResidlensError(
            f"The simulations have nothing for row {record.rows.index[row]} of the table, at "
            f"{record.rows['time'].iloc[row]}. Give both the same times and sites."
        )
    values = [measurements(frame[name], name, []) for name in (labels if set(labels) == set(names) else names)]
    return record, np.array(values)[:, own.order[places]]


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
    return replace(runs, scores=scores, directions=ways | {name: runs.directions[name] for name in ours})
