"""Raven's Hydrographs.csv, ForcingFunctions.csv and the like: a count of days, the date and the hour, then the series.

Fluxes are means over a step. By default a row ends its step, and any row for day 0 is the initial state, whose forcing
is blank or repeats the next row's. Only a run that stamps the start of each step has a day 0 with forcing of its own.
"""

from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared
from residlens.table.shapes import shape_of_pairs

TITLE = "Raven's output"
_COUNTER = r"time(?: ?\[d\])?"
_HEADER = "".join(rf"(?=(?:.*,)?{name}(?:,|$))" for name in (_COUNTER, "date", "hour")) + r".*\["


def recognises(source: Source) -> bool:
    return source.header(_HEADER) is not None


def _stamp(days: pd.Series, series: pd.DataFrame) -> str:
    forcing = series.filter(regex=r"(?i)precip|rain")
    initial = forcing.iloc[0].isna().any() or series.duplicated().iloc[1:].any()
    return "start" if days.iloc[0] == 0 and not initial else "end"


def read(source: Source) -> Iterator[pd.DataFrame]:
    at, separator = source.header(_HEADER) or (0, ",")
    stamp = None
    for table in source.general(header=at + 1, time=["date", "hour"], separator=separator, missing=["-33333.3"]):
        counter = next(name for name in table.columns[1:] if name.lower().startswith("time"))
        stamp = stamp or _stamp(table[counter], table.iloc[:2].drop(columns=["time", counter]))
        table = table.drop(columns=counter)
        table.attrs["notes"] = [*table.attrs["notes"], f"Each row is taken to {stamp} its step."]
        flows = [name for name in table.columns if name.lower().endswith("[m3/s]")]
        fluxes = [name for name in table.columns if name.lower().endswith(("[mm/day]", "[mm/d]"))]
        shape = shape_of_pairs(table) or ({"simulated": flows[0]} if len(flows) == 1 else None)
        yield declared(table, meaning=dict.fromkeys(flows + fluxes, "mean"), stamp=stamp, shape=shape)
