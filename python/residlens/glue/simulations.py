"""Another program's simulations, with a row or a column for each run, matched to the runs and to the table."""

import os
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.frames import by_run, frame_of, numbers, places_by_number, row_names
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import GlueRecord, make_record
from residlens.table.columns import matching


def read_simulations(given: Any, table: Any, runs: pd.Index, **options: Any) -> tuple[GlueRecord, np.ndarray]:
    """The record, and the simulations as runs x its rows by site and time. ``options`` are ``make_record``'s."""
    table = None if table is None else frame_of(table, "table", time=options["time"], site=options["site"])
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        frame = _frame(given, options["time"])
        time = next((name for role in (options["time"], "time") for name in matching(frame.columns, role)), None)
        if time is not None or isinstance(frame.index, pd.DatetimeIndex):
            return _by_column(frame, time, table, runs, options)
        given = by_run(frame, "simulations", runs)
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
            return frame_of(given, "simulations", **reading)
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
    values = frame.drop(columns=spent + row_names(frame))
    if values.shape[1] != len(runs):
        raise ResidlensError(f"There are {len(runs):,} parameter sets, but {values.shape[1]:,} columns of simulations.")
    own = make_record(frame[spent], time=time, site=options["site"], needs=())
    if table is None:
        table, options = frame[spent], options | {"time": time}
    record = make_record(table, **options)
    chosen = places_by_number(values.columns, runs, "simulations")
    return record, numbers(values).to_numpy().T[np.ix_(chosen, _places(own, record))]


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
