"""One table of reaches: ids as text, attributes joined to them, and regions."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import as_frame, find_column, matching, plain_name
from residlens.table.ids import id_column, id_text
from residlens.table.values import categories

NO_REGION = "unknown"


@dataclass(frozen=True, eq=False)
class Reaches:
    """The table, with what places each of its rows."""

    table: pd.DataFrame
    id: str | None
    region: str | None  # the column that the regions come from
    regions: np.ndarray
    matched: np.ndarray  # whether the row has attributes
    notes: list[str]
    local: list[str]  # the columns that are not known for the other reaches of the attributes


def join_reaches(reaches: Any, attributes: Any, *, id: str | None, region: str | bool | None) -> Reaches:
    """Give each row of ``reaches`` its attributes and its region."""
    table = as_frame(reaches)
    notes, name = list(table.attrs.get("notes", [])), id_column(table, id, needed=attributes is not None)
    matched, local = np.ones(len(table), dtype=bool), list[str]()
    if name is not None:
        table = table.assign(**{name: id_text(table[name])})
        if attributes is not None:
            table, matched, local = _with_attributes(table, name, attributes, notes)
    column = _region_column(table, region)
    return Reaches(table, name, column, _regions(table, column), matched, notes, local)


def _chunks(attributes: Any, name: str) -> Iterable[pd.DataFrame]:
    if isinstance(attributes, str | os.PathLike):
        from residlens.table.read import read_chunks

        return read_chunks(attributes, time=False, text=name)
    return attributes if isinstance(attributes, Iterator) else [as_frame(attributes)]


def _keys(ids: pd.Series) -> pd.Series:
    """A column of whole numbers that had a gap is often written as 5.0, which is still reach 5."""
    return id_text(ids).str.replace(r"^([1-9]\d*)\.0+$", r"\1", regex=True)


def _with_attributes(
    table: pd.DataFrame, name: str, attributes: Any, notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    keys = _keys(table[name])
    wanted, parts, others = keys.dropna().unique(), [], 0
    for chunk in _chunks(attributes, name):
        own = find_column(chunk, name, "id")
        ids = _keys(chunk[own])
        keep = ids.isin(wanted).to_numpy()
        parts.append(chunk[keep].drop(columns=own).set_axis(ids[keep]))
        others += int(np.sum(~keep))
    found = pd.concat(parts)
    notes += [f"In the attributes: {note}" for note in chunk.attrs.get("notes", [])]
    if not len(found):
        raise ResidlensError(
            f"No {name} is in both tables. The reaches have {listing(wanted[:3])}, and the attributes have "
            f"{listing(ids[:3])}. Ids are matched as text, so check for lost leading zeros."
        )
    if found.index.has_duplicates:
        repeated = found.index[found.index.duplicated()][0]
        raise ResidlensError(f"The attributes have more than one row for {name} {repeated!r}. Keep one of them.")
    if shared := [column for column in found if matching(table.columns, column)]:
        notes.append(f"Both tables have {listing(shared)}. The values in the table of reaches are used.")
    added = found.drop(columns=shared).reindex(keys)
    joined = table.assign(**{column: values.array for column, values in added.items()})
    local = [column for column in table if others and not matching(found.columns, column)]
    return joined, keys.isin(found.index).to_numpy(), local


def _region_column(table: pd.DataFrame, region: str | bool | None) -> str | None:
    if region is None:
        return next((found[0] for name in ("region", "reachcode") if (found := matching(table.columns, name))), None)
    return None if region is False else find_column(table, str(region), "region")


def _regions(table: pd.DataFrame, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(len(table), "all", dtype=object)
    labels = table[column]
    if plain_name(column) == "reachcode":
        codes = id_text(labels)
        # A reach code has an even number of digits, unless it was read as a number and lost its leading zero.
        labels = codes.mask((codes.str.len() % 2 == 1).fillna(False), "0" + codes).str[:2]
    return pd.Series(categories(labels)).astype(object).fillna(NO_REGION).to_numpy()
