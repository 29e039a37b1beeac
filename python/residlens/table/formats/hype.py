"""HYPE's time outputs and forcing files, with a column for each subbasin; and its basin outputs, with one for each
variable above a row of units. A row is stamped at its start.
"""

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
_NO_VALUE = ["-9999", "*" * 16]  # Stars fill a field that its number overflows.


def _header(source: Source) -> int:
    """The place of the names. Comments above them begin with '!!', but for older versions' single line."""
    at = next(at for at, line in enumerate(source.head) if not line.startswith("!!"))
    return at + bool(re.match(r"(?i)date[\s,;]", source.head[at + 1]))


def _of_one_basin(source: Source) -> bool:
    names, units = source.head[_header(source) :][:2]
    return bool(re.match(r"DATE[\s,;]", names) and re.match(r"UNITS[\s,;]", units) and re.search(r"\bcout\b", names))


def recognises(source: Source) -> bool:
    by_subbasin = re.fullmatch(r"(?i)date(?:[\s,;]+\d+)+", source.head[_header(source)])
    signed = source.head[0].startswith("!!") or _NAME.search(source.path.name)
    return bool(by_subbasin and signed) or _of_one_basin(source)


def read(source: Source) -> Iterator[pd.DataFrame]:
    at, one_basin = _header(source), _of_one_basin(source)
    comment = dict(re.findall(r"(\w+)=([^;]*)", " ".join(source.head[:at])))
    named = _NAME.search(source.path.name)
    name = comment.get("variable") or (named and (named[1] or named[2])) or source.path.stem
    role, unit, kind = _SERIES.get(name.lower(), (None, None, None))
    yearly = {"time_numbers": "digits"} if re.match(r"\d{4}[\s,;]", source.head[at + 1 + one_basin]) else {}
    for table in source.general(header=at + 1, missing=_NO_VALUE, **yearly):
        if one_basin:
            flows = {_SERIES[one][0]: one for one in ("rout", "cout") if one in table and table[one].notna().any()}
            yield declared(table, meaning=dict.fromkeys(flows.values(), "mean"), stamp="start", shape=flows)
            continue
        units, meaning = (dict.fromkeys(table.columns[1:], one) for one in (comment.get("unit", unit), kind))
        shape = {"wide": name} | ({"role": role} if role else {})
        yield declared(table, units=units, meaning=meaning, stamp="start", shape=shape)
