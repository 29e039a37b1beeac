"""What a user can say about a file, where the file does not say it."""

import codecs
import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from residlens.errors import ResidlensError, one_of, whole_number
from residlens.table.dates import ORDERS
from residlens.table.times import MEANINGS
from residlens.table.values import label_text
from residlens.table.zones import named_zone

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """The options of ``read_table``, checked. ``lenient`` lets a file lack the columns that are named."""

    time: list[str] | None = None  # empty: the table has no times
    site: str | None = None
    date_order: str | None = None
    time_numbers: str | None = None
    zone: dt.tzinfo | None = None
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    lenient: bool = False


def _texts(given: Any) -> list[str]:
    return [label_text(one) for one in (given if isinstance(given, list | tuple | set) else [given])]


def _separator(given: Any) -> str:
    found = SEPARATORS.get(str(given).lower(), "\t" if given == "\\t" else str(given))
    if len(found) != 1 or not found.isascii() or found in '"\r\n\0':
        raise ResidlensError(f"separator must be one character, or 'tab' or 'space', not {given!r}.")
    return found


def _encoding(given: Any) -> str:
    try:
        "".encode(codecs.lookup(str(given)).name)
    except (LookupError, ValueError):
        raise ResidlensError(f"There is no encoding {given!r}. Give one such as 'utf-8' or 'cp1251'.") from None
    return str(given)


_CHECKS = {
    "time": lambda given: [] if given is False else _texts(given),
    "site": str,
    "date_order": lambda given: one_of("date_order", given, ORDERS),
    "time_numbers": lambda given: one_of("time_numbers", given, MEANINGS),
    "zone": lambda given: given if isinstance(given, dt.tzinfo) else named_zone(given),
    "sheet": label_text,
    "header": lambda given: whole_number("header", int(given) if str(given).isdecimal() else given),
    "separator": _separator,
    "decimal": lambda given: one_of("decimal", {"point": ".", "comma": ","}.get(str(given), given), ".,"),
    "encoding": _encoding,
    "missing": _texts,
    "text": _texts,
    "lenient": bool,
}


def read_options(**given: Any) -> ReadOptions:
    """Check each option that is not None."""
    checked = {one_of("A reading option", name, _CHECKS): value for name, value in given.items() if value is not None}
    return ReadOptions(**{name: _CHECKS[name](value) for name, value in checked.items()})  # type: ignore[operator]
