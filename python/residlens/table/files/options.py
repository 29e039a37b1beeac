"""What a user can say about a file, where the file does not say it."""

import codecs
import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from residlens.errors import ResidlensError, one_of, whole_number
from residlens.table.dates import ORDERS
from residlens.table.times import MEANINGS, since
from residlens.table.values import label_text
from residlens.table.zones import named_zone

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
KINDS = ("instant", "mean", "total", "min", "max")
STAMPS = {"start": 0.0, "middle": 0.5, "end": 1.0}  # the share of a period that lies before its stamp
REPLICATES = ("mean", "median", "min", "max", "first", "last")


@dataclass(frozen=True)
class Origin:
    """The time of the number 0, and the seconds in 1. ``bare``: only a date was given."""

    zero: Any
    unit: float
    bare: bool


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
    format: str | None = None
    origin: Origin | None = None
    where: Mapping[str, list[str]] = field(default_factory=dict)
    wide: str | bool = False
    replicates: str | None = None
    locations: Any = None
    meaning: Mapping[str | None, str] = field(default_factory=dict)  # by column; None stands for every column
    stamp: Mapping[str | None, str] = field(default_factory=dict)
    lenient: bool = False

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each option that is given by column, with each column that it names."""
        return [(one, name) for one in ("where", "meaning", "stamp") for name in getattr(self, one) if name]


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


def by_column(given: Any) -> list[tuple[str | None, Any]]:
    """Pairs of a column, or None, and a value: from "mean", {"rain": "sum"} or ["mean", "rain=sum"]."""
    if isinstance(given, Mapping):
        return [(name and str(name), value) for name, value in given.items()]
    texts = [] if given is None else _texts(given)
    return [(name or None, value) for name, _, value in (text.rpartition("=") for text in texts)]


def _where(given: Any) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for name, value in by_column(given):
        if name is None:
            raise ResidlensError(f"where needs a column and a value, such as 'quantity=Nitrate', not {value!r}.")
        wanted.setdefault(name, []).extend(_texts(value))
    return wanted


def _origin(given: Any) -> Origin:
    bare = "since" not in str(given).lower()
    date = f"{given}-01-01" if str(given).isdecimal() and len(str(given)) == 4 else given
    if not (found := since(f"days since {date}" if bare else str(given))):
        raise ResidlensError(f"origin must be like '1981-01-01' or 'hours since 1981-01-01 06:00', not {given!r}.")
    return Origin(*found, bare)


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
    "format": str,
    "origin": _origin,
    "where": _where,
    "wide": lambda given: given if isinstance(given, bool) else str(given),
    "replicates": lambda given: one_of("replicates", given, REPLICATES),
    "locations": lambda given: given,
    "meaning": lambda given: {name: one_of("meaning", kind, KINDS) for name, kind in by_column(given)},
    "stamp": lambda given: {name: one_of("stamp", side, STAMPS) for name, side in by_column(given)},
    "lenient": bool,
}


def read_options(**given: Any) -> ReadOptions:
    """Check each option that is not None."""
    checked = {one_of("A reading option", name, _CHECKS): value for name, value in given.items() if value is not None}
    return ReadOptions(**{name: _CHECKS[name](value) for name, value in checked.items()})  # type: ignore[operator]
