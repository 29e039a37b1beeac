"""Lake buoys' profiles, as GLEON and rLakeAnalyzer keep them: a time, then columns such as wtr_0.5, by depth."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared

TITLE = "a lake buoy's profiles"
_HEADER = re.compile(r'(?i)"?datetime"?(?:[\t,;]"?(wtr|doobs|sal)_\d+(?:\.\d+)?"?)+')


def recognises(source: Source) -> bool:
    return bool(_HEADER.fullmatch(source.head[0]))


def read(source: Source) -> Iterator[pd.DataFrame]:
    for table in source.general(header=1):
        name = table.columns[1].partition("_")[0].lower()
        units = dict.fromkeys(table.columns[1:], {"wtr": "°C", "doobs": "mg/L"}.get(name))
        yield declared(table, units=units, profile="depth", shape={"wide": name, "role": "observed"})
