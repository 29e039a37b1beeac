"""A result's predictions, beside the columns that identify each row."""

from pathlib import Path
from typing import Any

import pandas as pd

from residlens.cli.inputs import read_files
from residlens.table.columns import matching, time_column


def read_attributes(file: Path | None, site: str | None) -> pd.DataFrame | None:
    """A table by site. The options for reading the run's own files do not apply to it."""
    from residlens.table.read import read_table

    return None if file is None else read_table(file, time=False, site=site)


def read_new_rows(files: list[Path], result: Any) -> pd.DataFrame:
    """The files that a saved result is applied to."""
    roles = getattr(result, "roles", None)
    # A table that was read for training has its times in a column of the default name, whatever the file called it.
    time = None if roles is None or roles.time == "time" else roles.time
    return read_files(files, time=time, site=roles and roles.site)


def predicted_rows(result: Any, table: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """One row for each of ``table``. A result that has no roles keeps every column that it was given."""
    predicted = result.predict(table, **options)
    if not isinstance(predicted, pd.DataFrame):
        predicted = pd.Series(predicted, name=getattr(predicted, "name", None) or "predicted").to_frame()
    if (roles := getattr(result, "roles", None)) is not None:
        time = time_column(table, roles.time if matching(table.columns, roles.time) else None)
        wanted = filter(None, [time, getattr(result, "issued", None), roles.site, roles.observed, roles.simulated])
        table = table[[column for name in wanted for column in matching(table.columns, name)]]
    given = table.rename(columns={name: f"{name}_given" for name in predicted.columns})
    return pd.concat([given.reset_index(drop=True), predicted.reset_index(drop=True)], axis=1)
