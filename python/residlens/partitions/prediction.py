"""A result's predictions beside the columns that identify each row: of one table, or written batch by batch."""

from typing import Any

import pandas as pd

from residlens.errors import ResidlensError
from residlens.partitions.batches import Batch, opened
from residlens.partitions.merging import added_counts, merged_notes
from residlens.partitions.output import RowFolder, writing
from residlens.table.columns import matching, time_column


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


def predict_partitions(result: Any, table: Any, output: Any, scheduler: Any, **options: Any) -> pd.Series:
    """Write ``predicted_rows`` to the folder ``output``. Returns the count of rows, and of those with each flag."""
    if output is None:
        raise ResidlensError(
            "The predictions for a folder or a Dask data frame are written out. Give output= a folder."
        )
    # A table that was read for training has its times in a column of the default name, whatever the file called it.
    time = None if result.roles.time == "time" else result.roles.time
    with writing(output, table) as folder, opened(table, scheduler, time=time, site=result.roles.site) as whole:
        found = list(whole.map("Predicting", _predict, (result, options, folder), whole.batches()))
    counts = pd.Series(added_counts(counts for counts, _ in found), name="rows").reindex(found[0][0], fill_value=0)
    counts.attrs["notes"] = [*whole.notes, *merged_notes([notes for _, notes in found])]
    return counts


def _predict(
    shared: tuple[Any, dict[str, Any], RowFolder], table: pd.DataFrame, batch: Batch
) -> tuple[dict[str, int], list[str]]:
    result, options, folder = shared
    rows = predicted_rows(result, table, **options)
    # A column of whole numbers that has a gap in some batches only would differ in type between the parts.
    measured = [name for role in (result.roles.observed, result.roles.simulated) for name in matching(rows, role)]
    folder.write(rows.astype({name: float for name in measured if rows[name].dtype.kind in "iu"}), batch.number)
    flags = rows.select_dtypes(bool).sum()
    return {"written": len(rows)} | {name: int(count) for name, count in flags.items()}, table.attrs.get("notes", [])
