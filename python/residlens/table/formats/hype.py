"""HYPE's time outputs and forcing files: DATE, then a column for each subbasin. A row is stamped at its start."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared

TITLE = "a HYPE time series"
# By the file's name or its variable: the role or the name of its values, their unit and their meaning.
_SERIES = {
    "qobs": ("observed", "m3/s", "mean"),
    "rout": ("observed", "m3/s", "mean"),
    "cout": ("simulated", "m3/s", "mean"),
    "pobs": (None, "mm", "total"),
    "tobs": (None, "°C", "mean"),
    "tminobs": (None, "°C", "min"),
    "tmaxobs": (None, "°C", "max"),
}
_NAME = re.compile(r"(?i)time([a-z0-9]{4})(?![a-z])|((?:q|p|t|tmin|tmax|rh|sf|sw|u)obs)")


def _header(source: Source) -> int:
    return next(at for at, line in enumerate(source.head) if not line.startswith("!!"))


def recognises(source: Source) -> bool:
    by_subbasin = re.fullmatch(r"(?i)date(?:[\s,;]+\d+)+", source.head[_header(source)])
    return bool(by_subbasin and (_header(source) or _NAME.search(source.path.name)))


def read(source: Source) -> Iterator[pd.DataFrame]:
    comment = dict(re.findall(r"(\w+)=([^;]*)", " ".join(source.head[: _header(source)])))
    named = _NAME.search(source.path.name)
    name = comment.get("variable") or (named and (named[1] or named[2])) or source.path.stem
    role, unit, kind = _SERIES.get(name.lower(), (None, None, None))
    shape = {"wide": name} | ({"role": role} if role else {})
    for table in source.general(header=_header(source) + 1, missing=["-9999"]):
        units, meaning = (dict.fromkeys(table.columns[1:], one) for one in (comment.get("unit", unit), kind))
        yield declared(table, units=units, meaning=meaning, stamp="start", shape=shape)
