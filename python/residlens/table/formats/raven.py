"""Raven's Hydrographs.csv: a count of days, the date and the hour, then each gauged subbasin's flows.

Flows are means over a step. By default a row ends its step, and the first row holds only the initial state. A run that
stamps the start of each step has no such row.
"""

from collections.abc import Iterator

import pandas as pd

from residlens.table.files.delimited import rows_of
from residlens.table.files.source import Source, declared
from residlens.table.shapes import shape_of_pairs

TITLE = "Raven's output"
_HEADER = r"time(?: ?\[d\])?,date,hour,.*\["


def recognises(source: Source) -> bool:
    return source.header(_HEADER) is not None


def read(source: Source) -> Iterator[pd.DataFrame]:
    at, separator = source.header(_HEADER) or (0, ",")
    names, first = rows_of("\n".join(source.head[at : at + 2]), separator)
    initial = "---" in first or any("precip" in name and not cell for name, cell in zip(names, first, strict=False))
    for table in source.general(header=at + 1, time=["date", "hour"], separator=separator):
        table = table.drop(columns=[name for name in table.columns[1:2] if name.lower().startswith("time")])
        flows = [name for name in table.columns if name.lower().endswith(("[m3/s]", "[mm/day]", "[mm/d]"))]
        stamp = "end" if initial else "start"
        yield declared(table, meaning=dict.fromkeys(flows, "mean"), stamp=stamp, shape=shape_of_pairs(table))
