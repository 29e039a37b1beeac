"""Runs that another program made: tables of parameters, likelihoods, variables and simulations, matched by run."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, whole_number
from residlens.glue.bounds import RunSource
from residlens.glue.directions import are_codes, directions_of, names_likelihood
from residlens.glue.measures import Batch, Measures, Scorer
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import GlueRecord, Limits, make_record
from residlens.glue.runs import Runs, scored_runs
from residlens.glue.sampling import logged_names
from residlens.glue.simulators import NOT_FINITE, Layout, Simulations, without_codes
from residlens.table.columns import matching
from residlens.table.contract import as_frame, find_column, optional_column
from residlens.table.values import is_numeric, measurements

_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_NUMBERED = re.compile(r"(V|X|column_)?\d+")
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
    transform: str | None = None,
) -> Runs:
    """Runs from data frames or files with one row for each run, in the same order or matched by a column ``run``.

    ``simulations`` has a row for each run and a column for each row of ``table``; or else a time column and then a
    column for each run. They are scored where there are observations, and ``scores`` is added to those scores.
    """
    sets = parameter_table(parameters)
    given = pd.DataFrame(index=sets.index) if scores is None else _by_run(scores, "scores", sets.index)
    ways, assumed = directions_of(list(given), directions or {})
    given = _possible(given, ways)
    periods = {"warmup": warmup, "validation": validation, "limits": limits, "transform": transform}
    if simulations is not None:
        needs = ("observed",) if scores is None or table is not None else ()
        roles = {"observed": observed, "time": time, "site": site, "needs": needs}
        record, values = _simulations(simulations, table, sets.index, **roles, **periods)
        if scores is not None and validation is not None:
            record = replace(record, notes=[_NOT_HELD_OUT, *record.notes])
        runs = _scored(sets, without_codes(values), record, measures)
    elif scores is None:
        raise ResidlensError("Give the runs' scores, or their simulations with the observations, or both.")
    elif idle := [name for name, value in (periods | {"measures": measures}).items() if value is not None]:
        raise ResidlensError(f"{idle[0]}= cannot change scores that are already made. Give the simulations too.")
    else:
        runs = Runs(sets, given[[]], {}, pd.Series([], sets.index[:0], object, "reason"))
    outputs = None if variables is None else _by_run(variables, "variables", sets.index).apply(without_codes, raw=True)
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
    frame = _labelled(file, "runs")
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
    # Beven's files have no header. A column that is said to be a likelihood, and has no name to doubt it by, is one.
    unnamed = [name for name in second if _NUMBERED.fullmatch(name) and name not in (directions or {})]
    ways = dict.fromkeys(unnamed, "higher") | dict(directions or {})
    runs = from_tables(frame[first], frame[second], variables=frame[third] if third else None, directions=ways)
    return replace(runs, assumed=unnamed + runs.assumed)


def read_outputs(simulations: Any, table: Any, runs: pd.Index, **options: Any) -> tuple[GlueRecord, Simulations]:
    """The record, and the simulations of the ``runs`` in a layout of ``from_tables``. ``options`` are the record's."""
    unset = {"observed": None, "time": None, "site": None, "limits": None, "needs": ("observed",)}
    record, values = _simulations(simulations, table, runs, **unset | options)
    values = without_codes(values)
    failures = Layout(record, record.order).incomplete(values.T)
    values[list(failures)] = np.nan
    return record, Simulations(values, failures)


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
    return scored_runs(sets, Batch(source.held, np.vstack(scores), None, failures), score, record, source)


def _with_given(runs: Runs, given: pd.DataFrame, ways: dict[str, str]) -> Runs:
    """Put the other program's scores first, so that their numbers stay. They take the place of ours of that name."""
    ours = [name for name in runs.scores if name not in map(str.lower, given)]
    scores = pd.concat([given, runs.scores[ours]], axis=1)
    scores.loc[runs.failures.index] = np.nan
    reasons = runs.failures.reindex(scores.index).fillna("no score")
    directions = ways | {name: runs.directions[name] for name in ours}
    return replace(runs, scores=scores, directions=directions, failures=reasons[scores.isna().all(axis=1)])


def _simulations(given: Any, table: Any, runs: pd.Index, **options: Any) -> tuple[GlueRecord, np.ndarray]:
    """The record, and the simulations as runs x its rows by site and time. ``options`` are ``make_record``'s."""
    table = None if table is None else _frame_of(table, "table", time=options["time"], site=options["site"])
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        frame = _frame(given, options["time"])
        time = next((name for role in (options["time"], "time") for name in matching(frame.columns, role)), None)
        if time is not None or isinstance(frame.index, pd.DatetimeIndex):
            return _by_column(frame, time, table, runs, options)
        given = _by_run(frame, "simulations", runs)
        if given.columns.str.match(r"\d{4}-\d\d-\d\d").all():
            own = pd.DataFrame({"time": given.columns})
            record = make_record(own if table is None else table, **options)
            return record, given.to_numpy()[:, _places(make_record(own, needs=()), record)]
    values = as_numbers("simulations", given)
    if table is None and options["needs"]:
        raise ResidlensError("Give table=, with the times and the observations that the simulations are scored on.")
    table = pd.DataFrame({"time": np.arange(values.shape[-1])}) if table is None else table
    if values.shape != (len(runs), len(table)):
        raise ResidlensError(
            f"The simulations have shape {values.shape}, not {len(runs):,} runs x {len(table):,} rows of the table. "
            "Transpose them, or give them a time column if each run is a column."
        )
    record = make_record(table, **options)
    return record, values[:, record.order]


def _frame(given: Any, time: str | None) -> pd.DataFrame:
    """A file's layout is not known until it is read: the times may be a column, or the header, or absent."""
    first = None
    for reading in ({"time": time}, {"time": None}, {"header": 1}):
        try:
            return _frame_of(given, "simulations", **reading)
        except ResidlensError as error:
            first = first or error
    raise ResidlensError(str(first))


def _by_column(
    frame: pd.DataFrame, time: str | None, table: Any, runs: pd.Index, options: dict[str, Any]
) -> tuple[GlueRecord, np.ndarray]:
    """Simulations with a column for each run."""
    others = [name for role in ("site", "observed") for name in matching(frame.columns, options[role] or role)]
    limits = options["limits"] if isinstance(options["limits"], list | tuple) else ()
    spent = [*([time] if time else []), *others, *(name for limit in limits for name in matching(frame.columns, limit))]
    values = frame.drop(columns=spent + _row_names(frame))
    if values.shape[1] != len(runs):
        raise ResidlensError(f"There are {len(runs):,} parameter sets, but {values.shape[1]:,} columns of simulations.")
    own = make_record(frame[spent], time=time, site=options["site"], needs=())
    if table is None:
        table, options = frame[spent], options | {"time": time}
    record = make_record(table, **options)
    chosen = _places_by_number(values.columns, runs, "simulations")
    return record, _numbers(values).to_numpy().T[np.ix_(chosen, _places(own, record))]


def _places(own: GlueRecord, record: GlueRecord) -> np.ndarray:
    """Where the simulations hold each of the record's rows, by site and time."""
    ours, theirs = (
        pd.MultiIndex.from_frame(one.rows.iloc[one.order].filter(["site", "time"])) for one in (record, own)
    )
    places = theirs.get_indexer(ours) if ours.nlevels == theirs.nlevels else np.full(len(ours), -1)
    for row in record.order[places < 0][:1]:
        raise ResidlensError(
            f"The simulations have nothing for row {record.rows.index[row]} of the table, at "
            f"{record.rows['time'].iloc[row]}. Give both the same times and sites."
        )
    return own.order[places]


@dataclass(frozen=True)
class RunFile:
    """A path with its options for ``read_table``, for a file whose layout is worked out as it is read."""

    path: Path
    reading: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)


def _frame_of(given: Any, what: str, **reading: Any) -> pd.DataFrame:
    """A data frame whose names are text. ``reading`` is for ``read_table``."""
    if isinstance(given, RunFile):
        return _read(given.path, {"time": False} | reading | given.reading)
    if isinstance(given, str | os.PathLike):
        return _read(given, {"time": False} | reading)
    if isinstance(given, Mapping):
        given = pd.DataFrame([given] if given and all(map(np.isscalar, given.values())) else given)
    frame = pd.DataFrame(given) if isinstance(given, pd.Series) else given
    if not isinstance(frame, pd.DataFrame):
        raise ResidlensError(
            f"{what} must be a data frame or a file, with named columns, not a {type(given).__name__}."
        )
    # Simulations have a column for each run or time, so the limit on a table's width is not for them.
    names = frame.columns.map(str)
    return frame.set_axis(names, axis=1) if what == "simulations" and names.is_unique else as_frame(frame)


def _read(file: Any, reading: dict[str, Any]) -> pd.DataFrame:
    from residlens.table.read import read_table

    frame = read_table(file, **reading)
    first = frame.iloc[0].dropna().tolist() if all(map(_UNNAMED.fullmatch, frame.columns)) else []
    # pandas heads unnamed columns 0, 1, 2..., which look like data.
    headed: dict[str, Any] = {"header": 1} | reading
    return read_table(file, **headed) if first[1:] and first == list(range(len(first))) else frame


def _row_names(frame: pd.DataFrame) -> list[str]:
    """The first column, if it alone had no name in its file: pandas and R write row labels so."""
    unnamed = [name for name in frame if _UNNAMED.fullmatch(name)]
    return unnamed if unnamed == list(frame.columns[:1]) and frame.shape[1] > 1 else []


def _labelled(given: Any, what: str) -> pd.DataFrame:
    """A table whose index labels its runs: the column ``run`` if there is one."""
    frame = _frame_of(given, what)
    if (column := optional_column(frame, None, "run")) is not None:
        frame = frame.drop(columns=_row_names(frame)).set_index(column).rename_axis("run")
    elif _row_names(frame):
        frame = frame.set_index(_row_names(frame)).rename_axis("run")
    if frame.index.has_duplicates:
        raise ResidlensError(f"Run {frame.index[frame.index.duplicated()][0]} is repeated in the {what}. Relabel it.")
    return frame


def _numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """The table as floats. No number is taken for a missing-value code: -999 can be a real log likelihood."""
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.astype(float)
    columns = {n: c.astype(float) if c.dtype.kind in "biuf" else measurements(c, n, []) for n, c in frame.items()}
    return pd.DataFrame(columns, frame.index)


def parameter_table(given: Any) -> pd.DataFrame:
    """Parameter sets as finite numbers, under their runs' labels."""
    sets = _numbers(_labelled(given, "parameters"))
    if sets.empty:
        raise ResidlensError("The table of parameters has no column of parameters. Name them with parameters=.")
    for row, column in np.argwhere(~np.isfinite(sets.to_numpy()))[:1]:
        raise ResidlensError(f"Run {sets.index[row]} has no value of {sets.columns[column]!r}. Give it one.")
    return sets


def _by_run(given: Any, what: str, runs: pd.Index) -> pd.DataFrame:
    """A table of numbers, in the order of ``runs`` and under their labels."""
    frame = _numbers(_labelled(given, what))
    if len(frame) != len(runs):
        raise ResidlensError(
            f"There are {len(runs):,} parameter sets but {len(frame):,} rows of {what}. They must match."
        )
    if _is_unlabelled(frame.index):
        return frame.set_axis(runs)
    if not len(absent := runs[~runs.isin(frame.index)]):
        return frame.reindex(runs)
    if _is_unlabelled(runs):
        # Parallel jobs write their results as they finish, so run numbers outrank the order of the rows.
        return frame.iloc[_places_by_number(frame.index, runs, what) if frame.index.name else slice(None)].set_axis(
            runs
        )
    raise ResidlensError(f"Run {absent[0]} has parameters but no {what}. Give both tables the same run labels.")


def _places_by_number(names: pd.Index, runs: pd.Index, what: str) -> np.ndarray:
    """Each run's place among names such as run1, run10 and run2. Names that are not numbered keep their order."""
    text, places = names.map(str), np.arange(len(names))
    if (matched := text.get_indexer(runs.map(str))).min() >= 0:
        return matched
    stems, digits = (part for _, part in text.str.extract(r"^(.*?)(\d+)(?:\.0)?$").items())
    # R and the file reader number unnamed columns by their place.
    if digits.isna().any() or stems.nunique() > 1 or stems[0] in ("V", "column_"):
        return places
    numbered = pd.Index(digits.map(int))
    if numbered.is_unique and (matched := numbered.get_indexer(runs)).min() >= 0:
        return matched
    if numbered.is_monotonic_increasing:
        return places
    if _is_unlabelled(runs) and numbered.is_unique and numbered.max() - numbered.min() == len(runs) - 1:
        return numbered.argsort()
    raise ResidlensError(
        f"The {what} are numbered out of order ({', '.join(text[:3])}...), and not as the parameter sets are. "
        "Give the parameters a column 'run' with the same numbers."
    )


def _is_unlabelled(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))
