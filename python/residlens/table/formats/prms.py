"""PRMS data and statvar files (Markstrom et al. 2015, USGS Techniques and Methods 6-B7).

Both list their variables above the rows. A data file gives each one's number of columns, and ends the list with ####.
A statvar file counts its variables first, gives each one's element, and numbers its rows.
"""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.columns import MOST_COLUMNS
from residlens.table.files.names import distinct_names
from residlens.table.files.source import Source

TITLE = "a PRMS data or statvar file"
_LISTED = re.compile(r"\s*([A-Za-z]\w*)\s+(\d+)")
_TIME = ["year", "month", "day", "hour", "minute", "second"]


def _layout(head: list[str]) -> tuple[int, list[str]] | None:
    """The number of lines above the rows, and the columns' names."""
    if head[0].strip().isdecimal() and 0 < (count := int(head[0])) < len(head) - 1:
        listed = [found.groups() for line in head[1 : count + 1] if (found := _LISTED.fullmatch(line))]
        names = [name for name, _ in listed]
        names = [name if names.count(name) == 1 else f"{name}_{element}" for name, element in listed]
        return (count + 1, ["step", *_TIME, *names]) if len(listed) == count else None
    end = next((at for at, line in enumerate(head) if line.startswith("####")), 0)
    lines = [_LISTED.fullmatch(line) for line in head[1:end] if line and not line.startswith("//")]
    if not lines or not all(lines):
        return None
    counts = [(found[1], min(int(found[2]), MOST_COLUMNS)) for found in lines if found]
    return end + 1, [
        *_TIME,
        *(name if count == 1 else f"{name}_{n + 1}" for name, count in counts for n in range(count)),
    ]


def recognises(source: Source) -> bool:
    return _layout(source.head) is not None


def read(source: Source) -> Iterator[pd.DataFrame]:
    if not (layout := _layout(source.head)):
        raise ValueError("no variables are listed above the rows")
    frame = source.spaced(layout[0], distinct_names(layout[1], []))
    yield source.finish(frame.drop(columns="step", errors="ignore"), time=_TIME, missing=["-999"])
