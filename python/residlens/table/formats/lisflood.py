"""PCRaster's time series, as LISFLOOD writes them: a title, the number of columns, each one's name, then the rows."""

from collections.abc import Iterator

import pandas as pd

from residlens.table.files.names import distinct_names
from residlens.table.files.source import Source, declared

TITLE = "a PCRaster time series"


def recognises(source: Source) -> bool:
    return source.head[1].strip().isdecimal() and source.head[2].strip().lower() in ("timestep", "time")


def read(source: Source) -> Iterator[pd.DataFrame]:
    count = int(source.head[1])
    names = distinct_names(["timestep", *source.head[3 : count + 2]], [])
    source = source.from_step_one()
    table = source.finish(source.spaced(count + 2, names), time=["timestep"], time_numbers="steps", missing=["1e31"])
    yield declared(table, shape={"wide": source.path.stem, "role": "simulated"})
