"""The ids of reaches, which are always text."""

import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import find_column, how_to_give, matching
from residlens.table.values import label_text


def id_column(table: pd.DataFrame, name: str | None, *, needed: bool = False) -> str | None:
    """The column that was named; or else ``comid`` or ``id``, if there is one."""
    if name is not None:
        return find_column(table, str(name), "id")
    found = [*matching(table.columns, "comid"), *matching(table.columns, "id")]
    if needed and not found:
        raise ResidlensError(f"The table has no column 'comid' or 'id'. Name its ids with {how_to_give('id')}.")
    return found[0] if found else None


def id_text(column: pd.Series) -> pd.Series:
    """Ids as text, so that 5, 5.0 and '5' are one reach and '05' is another. A blank id is missing."""
    if column.dtype.kind not in "iu" and not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(label_text, na_action="ignore")
    return column.astype("string").str.strip().replace("", pd.NA)
