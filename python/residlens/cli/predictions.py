"""A result's predictions, beside the columns that identify each row."""

from typing import Any

import pandas as pd

from residlens.table.columns import matching, time_column


def predicted_rows(result: Any, table: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """One row for each of ``table``. A result that has no roles keeps every column that it was given."""
    predicted = result.predict(table, **options)
    if not isinstance(predicted, pd.DataFrame):
        predicted = pd.Series(predicted, name=getattr(predicted, "name", None) or "predicted").to_frame()
    if (roles := getattr(result, "roles", None)) is not None:
        time = time_column(table, roles.time if matching(table.columns, roles.time) else None)
        wanted = filter(None, [time, roles.site, roles.observed, roles.simulated])
        table = table[[column for name in wanted for column in matching(table.columns, name)]]
    given = table.rename(columns={name: f"{name}_given" for name in predicted.columns})
    return pd.concat([given.reset_index(drop=True), predicted.reset_index(drop=True)], axis=1)
