"""Simstrat's *_out.dat: days since the run's reference year, then a column for each level.

Levels of zero or less are depths below the surface. Positive ones are heights above the bottom.
"""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import how_to_give
from residlens.table.files.source import Source, declared

TITLE = "Simstrat's output"
_HEADER = r"(?:Datetime)?(?:[, ]+-?\d+\.\d+(?:E[-+]\d+)?)+,?$"


def recognises(source: Source) -> bool:
    if not (found := source.header(_HEADER, 8)):
        return False
    numbered = [bool(re.match(r'\s*"?\d+[.,]\d+', line)) for line in source.head[: found[0] + 4]]
    return not any(numbered[: found[0]]) and any(numbered[found[0] + 1 :])


def read(source: Source) -> Iterator[pd.DataFrame]:
    at, _ = source.header(_HEADER, 8) or (0, "")
    dated, options = "datetime" in source.head[at].lower(), source.options
    if dated and not options.origin and not options.time_numbers:
        raise ResidlensError(
            "Simstrat counts days from 1 January of the run's reference year, which the file does not give. "
            f"Give that date, such as {how_to_give('origin', '1981-01-01')}."
        )
    name = source.path.name.partition("_out")[0].rpartition("_")[2] or "value"
    for table in source.general(header=at + 1, time=["Datetime" if dated else "column_1"], time_numbers="steps"):
        levels = table.columns[1:]
        yield declared(
            table,
            units=dict.fromkeys(levels, {"T": "°C"}.get(name)),
            meaning=dict.fromkeys(levels, "instant"),
            profile="depth" if pd.to_numeric(levels.str.replace(",", ".")).max() <= 0 else "height",
            shape={"wide": name, "role": "simulated"},
        )
