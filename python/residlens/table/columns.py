"""Finding a column by its name, and what a name says about its column."""

import re
import shlex
import unicodedata
from collections.abc import Iterable
from typing import Any

import pandas as pd

from residlens.errors import ResidlensError, listing, nearest

MOST_ROWS = 20_000_000
MOST_COLUMNS = 5_000

_LABEL_WORDS = re.compile(
    r"id|no|nr|site|station|stn|gauge|gage|basin|reach|well|name|comid|\w*code|huc\d*|fips|(feature|site|sta|object)id"
)


def plain_name(name: Any) -> str:
    """A name without its letter case, its outer spaces, or the way in which its accents are stored."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def words(name: str) -> list[str]:
    """The words of a name, in lower case and without what is in brackets: 'sampleDate (UTC)' gives sample, date."""
    bare = re.sub(r"\(.*?\)|\[.*?\]", " ", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", bare).lower())


def names_labels(name: str) -> bool:
    """Whether a name is that of ids or labels, such as site_no or COMID, and not of measurements."""
    return any(_LABEL_WORDS.fullmatch(word) for word in words(name)[-1:])


def how_to_give(option: str, value: str = "") -> str:
    """An option as it is written in Python and R, and then on the command line."""
    flag = f"--{option.replace('_', '-')}"
    return f"{option}={value!r} ({flag} {shlex.quote(value)})" if value else f"{option}= ({flag})"


def matching(columns: Iterable[str], name: Any) -> list[str]:
    """The column of exactly that name; or else those that differ from it only as ``plain_name`` allows."""
    columns = list(columns)
    return [name] if name in columns else [column for column in columns if plain_name(column) == plain_name(name)]


def no_such_column(columns: Iterable[str], name: str, option: str) -> ResidlensError:
    """The error for a mistyped name, with the nearest match."""
    columns = list(columns)
    longer = [column for column in columns if words(name) and words(column)[: len(words(name))] == words(name)]
    hint = f" Did you mean {longer[0]!r}?" if len(longer) == 1 else nearest(name, columns)
    return ResidlensError(
        f"The table has no column {name!r}.{hint} "
        f"Name the right one with {how_to_give(option)}. The columns are {listing(columns, 30)}."
    )


def declared_column(table: pd.DataFrame, role: str) -> str | None:
    """The column that the format of the table's file gives this role."""
    name = table.attrs.get("site_from") if role == "site" else table.attrs.get("shape", {}).get(role)
    return name if name in table.columns else None


def find_column(table: pd.DataFrame, name: str, option: str) -> str:
    """The column of that name, in any letter case."""
    found = matching(table.columns, name)
    if len(found) > 1:
        raise ResidlensError(f"Columns {listing(found)} all match {name!r}. Give the exact one with {option}=.")
    if not found and name == option and (declared := declared_column(table, option)):
        return declared
    if not found:
        error = no_such_column(table.columns, name, option)
        shaped = " For the layout that its format implies, pass the table through join first."
        raise ResidlensError(f"{error}{shaped}") if "wide" in table.attrs.get("shape", {}) else error
    return found[0]


def optional_column(table: pd.DataFrame, name: Any, option: str) -> str | None:
    """The column that was named; or else the one called ``option``, or that the file's format declares for it."""
    if name is None and not matching(table.columns, option):
        return declared_column(table, option)
    return find_column(table, option if name is None else str(name), option)


def time_column(table: pd.DataFrame, name: str | None) -> str | None:
    """The column of times, or None for the index. A name that the times had in their file still finds them."""
    wanted = str(name or "time")
    if not matching(table.columns, wanted):
        if matching(table.attrs.get("time_from", []), wanted):
            return find_column(table, "time", "time")
        dated = isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)
        if (dated and plain_name(wanted) == "time") or plain_name(table.index.name or "") == plain_name(wanted):
            return None
    return find_column(table, wanted, "time")


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the stated limits."""
    if rows > MOST_ROWS:
        raise ResidlensError(f"The table has more than {MOST_ROWS:,} rows, the limit. Split it by site or by period.")
    if columns > MOST_COLUMNS:
        raise ResidlensError(f"The table has {columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep those you need.")


def as_frame(table: Any) -> pd.DataFrame:
    """A data frame of a size that we accept, whose column names are distinct text."""
    if not isinstance(table, pd.DataFrame):
        raise ResidlensError(f"Expected a data frame, not {type(table).__name__}. Read a file with read_table(path).")
    if not len(table):
        raise ResidlensError("The table has 0 rows. Check the file, or the filter that made the table.")
    check_size(*table.shape)
    table = table.set_axis([str(name) for name in table.columns], axis=1)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ResidlensError(f"More than one column is named {listing(repeated)}. Give each its own name.")
    return table
