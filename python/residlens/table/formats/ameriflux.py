"""AmeriFlux and FLUXNET tables. Each row is a mean, or for P a total, in local standard time.

BASE files give each period's two ends. The older Level 2 files have rows of units and of percentages under the names.
"""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.delimited import rows_of
from residlens.table.files.names import units_of
from residlens.table.files.source import Source, declared
from residlens.table.times import numbered_times

TITLE = "an AmeriFlux table"
_UNITS = {
    **dict.fromkeys(("LE", "H", "G", "NETRAD", "SW_IN", "SW_OUT", "LW_IN", "LW_OUT"), "W/m2"),
    **{"TA": "°C", "TS": "°C", "P": "mm", "WS": "m/s", "RH": "%", "PA": "kPa", "VPD": "hPa"},
}
_QUALIFIERS = re.compile(r"(_(PI|F|MDS|ERA|CORR|\d+|A))+$")
_BASE, _LEVEL_2 = "TIMESTAMP_START,TIMESTAMP_END", r"(?:\w+,)*DOY,(?:\w+,)*HRMIN\b"


def _percentages(source: Source, header: int) -> int | None:
    """How many lines under the header the row of percentages is."""
    return next((n for n in (2, 3, 4) if re.match(r'\s*"?100(\.0*)?"?\s*[,;\t]', source.head[header + n])), None)


def recognises(source: Source) -> bool:
    older = source.header(_LEVEL_2)
    return bool(source.header(_BASE) or (older and _percentages(source, older[0])))


def read(source: Source) -> Iterator[pd.DataFrame]:
    if older := source.header(_LEVEL_2):
        at, separator = older
        units = rows_of(next(line for line in source.head[at + 1 :] if line.strip(separator)), separator)[0]
        frame = source.typed(source.cells(at, separator, _percentages(source, at) or 1))
        frame.attrs["units"] = units_of(list(frame.columns), units)
        yield source.finish(frame, time=["YEAR", "DOY", "HRMIN"], missing=["-9999", "-6999"])
        return
    if not (found := source.header(_BASE)):
        raise ValueError("no row begins with TIMESTAMP_START")
    at = found[0]
    for table in source.general(header=at + 1, time=["TIMESTAMP_START"], missing=["-9999"]):
        if "TIMESTAMP_END" in table:
            table["TIMESTAMP_END"] = numbered_times(table["TIMESTAMP_END"], "TIMESTAMP_END", [], "digits")
        bases = {name: _QUALIFIERS.sub("", name) for name in table.columns[1:]}
        meaning = {name: "total" if base in ("P", "P_RAIN", "P_SNOW") else "mean" for name, base in bases.items()}
        stamp = "start" if "TIMESTAMP_END" in table else "end"
        yield declared(
            table, units={name: _UNITS.get(base) for name, base in bases.items()}, meaning=meaning, stamp=stamp
        )
