"""SWAT+ text outputs: a title, then names from 'jday mon day yr', with units in line with them on a second row.

A month or a year is dated by its last day. Reservoir files put the names above, and the units beside 'jday'.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from residlens.table.files.names import distinct_names
from residlens.table.files.source import Source, declared

TITLE = "SWAT+ output"
_HEADER = re.compile(r"\s*jday\s+mon\s+day\s+yr\s+unit\s")
_CSV_HEADER = "jday,mon,day,yr,unit,"
_DATE = ["yr", "mon", "day"]
_LABELS = ("name", "type", "plant_cov", "mgt_ops")


def recognises(source: Source) -> bool:
    return any(map(_HEADER.match, source.head[:3])) or bool(source.header(_CSV_HEADER))


def _in_line(line: str, header: str) -> dict[int, str]:
    """The words of ``line``, by the place in ``header`` of the word that each stands most nearly in line with."""
    spans = np.array([word.span() for word in re.finditer(r"\S+", header)])
    return {int(np.abs(spans - word.span()).sum(axis=1).argmin()): word[0] for word in re.finditer(r"\S+", line)}


def read(source: Source) -> Iterator[pd.DataFrame]:
    found = source.header(_CSV_HEADER)
    for table in source.general(header=found[0] + 1, time=_DATE) if found else [_spaced(source)]:
        meaning = {name: "mean" for name, unit in table.attrs["units"].items() if unit.endswith("/s")}
        table = _whole_periods(table) if source.rows is None else table
        yield declared(table, meaning=meaning, site_from="unit", shape={"simulated": "flo_out"})


def _whole_periods(table: pd.DataFrame) -> pd.DataFrame:
    """Without a last month or year that the end of the run cut short."""
    dates = pd.DatetimeIndex(table["time"].dropna().unique())
    for period, whole in (("year", dates.is_year_end), ("month", dates.is_month_end)):
        if len(dates) > 2 and whole[:-1].all() and not whole[-1]:
            table.attrs["notes"].append(f"The last {period} is cut short on {dates[-1].date()}, and is left out.")
            return table[table["time"] != dates[-1]]
    return table


def _spaced(source: Source) -> pd.DataFrame:
    at = next(at for at, line in enumerate(source.head) if _HEADER.match(line))
    header, skip = source.head[at], at + 1
    names, units = header.split(), {}
    if not re.match(r"\s*\d+\s+\d+\s", source.head[skip]):
        units, skip = _in_line(source.head[skip], header), skip + 1
    elif at == 2 and source.head[1]:
        above = _in_line(source.head[1], header)
        units = {place: names[place] for place in above}
        names = [above.get(place, name) for place, name in enumerate(names)]
    names = distinct_names(names, [])
    frame = source.spaced(skip, names, labels=_LABELS)
    known = {names[place]: unit for place, unit in units.items() if unit.strip("-")}
    return declared(source.finish(frame, time=_DATE), units=known)
