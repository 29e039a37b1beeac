"""CE-QUAL-W2's time series (tsr) and spreadsheet profiles (spr). Day 1.0 is the midnight that begins the year."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared

TITLE = "CE-QUAL-W2's output"
_PROFILES = re.compile(r"\s*Constituent[\s,]+Julian_day[\s,]+Depth")


def recognises(source: Source) -> bool:
    return bool(_PROFILES.match(source.head[0]) or re.match(r"\s*JDAY[\s,]+DLT\(s\)", source.head[0]))


def read(source: Source) -> Iterator[pd.DataFrame]:
    profiles = bool(_PROFILES.match(source.head[0]))
    time = ["Julian_day" if profiles else "JDAY"]
    for table in source.from_step_one().general(header=1, time=time, time_numbers="steps", missing=["-99"]):
        declared(table, meaning=dict.fromkeys(table.columns[1:], "instant"))
        yield declared(table, profile="depth", site_from="Depth") if profiles else table
