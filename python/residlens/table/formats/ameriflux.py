"""AmeriFlux and FLUXNET tables. Each row is a mean, or for P a total, in local standard time.

BASE files give each period's two ends. The older Level 2 files have rows of units and of percentages under the names.
"""

import io
import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.delimited import rows_of
from residlens.table.files.source import Source, declared
from residlens.table.times import numbered_times

TITLE = "an AmeriFlux table"
_UNITS = {
    **dict.fromkeys(("LE", "H", "G", "NETRAD", "SW_IN", "SW_OUT", "LW_IN", "LW_OUT"), "W/m2"),
    **{"TA": "°C", "TS": "°C", "P": "mm", "WS": "m/s", "RH": "%", "PA": "kPa", "VPD": "hPa"},
}
_QUALIFIERS = re.compile(r"(_(PI|F|MDS|ERA|CORR|\d+|A))+$")
_HEADER = re.compile(r"TIMESTAMP_START[,;\t]TIMESTAMP_END|YEAR,(?:\w+,)*DOY,HRMIN,")


def _header(source: Source) -> int | None:
    return next((at for at, line in enumerate(source.head[:30]) if _HEADER.match(line)), None)


def recognises(source: Source) -> bool:
    at = _header(source)
    return at is not None and ("TIMESTAMP" in source.head[at] or bool(re.match(r"100(\.0*)?,", source.head[at + 2])))


def read(source: Source) -> Iterator[pd.DataFrame]:
    if (at := _header(source)) is None:
        raise ValueError("no row begins with TIMESTAMP_START or YEAR")
    if "TIMESTAMP" not in source.head[at]:
        names, units = rows_of("\n".join(source.head[at : at + 2]), ",")
        cells = pd.read_csv(io.StringIO(source.text()), skiprows=at + 3, names=names, dtype=str, index_col=False)
        frame = source.typed(cells.set_axis(cells.index + at + 4))
        table = source.finish(frame, time=["YEAR", "DOY", "HRMIN"], missing=["-9999", "-6999"])
        yield declared(table, units=dict(zip(names, units, strict=False)))
        return
    for table in source.general(header=at + 1, time=["TIMESTAMP_START"], missing=["-9999"]):
        if "TIMESTAMP_END" in table:
            table["TIMESTAMP_END"] = numbered_times(table["TIMESTAMP_END"], "TIMESTAMP_END", [], "digits")
        bases = {name: _QUALIFIERS.sub("", name) for name in table.columns[1:]}
        meaning = {name: "total" if base in ("P", "P_RAIN", "P_SNOW") else "mean" for name, base in bases.items()}
        stamp = "start" if "TIMESTAMP_END" in table else "end"
        yield declared(
            table, units={name: _UNITS.get(base) for name, base in bases.items()}, meaning=meaning, stamp=stamp
        )
