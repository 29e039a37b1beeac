"""Campbell Scientific's TOA5: a title, then rows of names, units and processing. A record closes its interval."""

import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.delimited import rows_of
from residlens.table.files.source import Source, declared

TITLE = "a Campbell TOA5 table"
_PROCESSING = {
    "Smp": "instant",
    "Avg": "mean",
    "WVc": "mean",
    "Tot": "total",
    "ETsz": "total",
    "Min": "min",
    "Max": "max",
}


def recognises(source: Source) -> bool:
    return bool(re.match(r'"?TOA5\b', source.head[0]))


def read(source: Source) -> Iterator[pd.DataFrame]:
    separator = next(iter(re.findall(r"[,;\t]", source.head[0])), ",")
    names, _, processing = rows_of("\n".join(source.head[1:4]), separator)
    meaning = {name: _PROCESSING.get(code) for name, code in zip(names, processing, strict=False)}
    for table in source.general(header=2, separator=separator):
        yield declared(table, meaning=meaning, stamp="end")
