"""mHM's daily_discharge.out: the date in parts, then Qobs and Qsim for each gauge, in m³/s."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared
from residlens.table.shapes import shape_of_pairs

TITLE = "mHM's discharge"


def recognises(source: Source) -> bool:
    return bool(re.match(r"\s*No\s+(Hour\s+)?Day\s+Mon\s+Year\s+Q(obs|sim)_\d", source.head[0]))


def read(source: Source) -> Iterator[pd.DataFrame]:
    names = source.head[0].split()
    time = [name for name in ("Year", "Mon", "Day", "Hour") if name in names]
    flows = [name for name in names if name.startswith("Q")]
    table = source.finish(source.spaced(1, names), time=time, missing=["-9999"])
    units, meaning = dict.fromkeys(flows, "m3/s"), dict.fromkeys(flows, "mean")
    yield declared(table, units=units, meaning=meaning, shape=shape_of_pairs(table))
