"""USGS RDB: comments, then names and a row of widths, between tabs. Each further site repeats all three.

A series is named by its number, its parameter's code and, for daily values, its statistic's code.
"""

import io
import re
from collections.abc import Iterator

import pandas as pd

from residlens.table.files.source import Source, declared
from residlens.table.times import DAY

TITLE = "a USGS RDB file"
_HEADER = re.compile(r"^agency_cd\t.*\n\d*[sdn](?:\t\d*[sdn])+\s*\n", re.M)
_SERIES = re.compile(r"(?:\d+_)??(\d{5})(?:_(0000\d))?")
_NO_VALUE = ["Ice", "Eqp", "Ssn", "Bkw", "Dis", "Dry", "Fld", "Mnt", "Pr", "Rat", "Tst", "ZFl", "***"]
_UNITS = {"00060": "ft3/s", "00065": "ft", "72019": "ft", "00010": "°C", "00020": "°C", "00045": "in", "00300": "mg/L"}
_STATISTICS = {"00001": "max", "00002": "min", "00003": "mean", "00006": "total"}


def recognises(source: Source) -> bool:
    return any(line.startswith("agency_cd\t") for line in source.head) and bool(_HEADER.search("\n".join(source.head)))


def read(source: Source) -> Iterator[pd.DataFrame]:
    several = sum(bool(re.match(r"#\s+USGS \d{8}", line)) for line in source.head) > 1
    several |= sum(line.startswith("agency_cd\t") for line in source.head) > 1
    for table in [_stacked(source)] if several else source.general(separator="\t", missing=_NO_VALUE):
        series = {name: found for name in table.columns if (found := _SERIES.fullmatch(name))}
        daily = any(found[2] for found in series.values())
        yield declared(
            table,
            units={name: _UNITS.get(found[1]) for name, found in series.items()},
            meaning={name: _STATISTICS.get(found[2]) for name, found in series.items()},
            stamp="start" if daily else None,
            period=DAY if daily else None,
            site_from="site_no" if "site_no" in table and table["site_no"].nunique() > 1 else None,
            shape={"observed": next(iter(series))} if len(series) == 1 else None,
        )


def _stacked(source: Source) -> pd.DataFrame:
    """Each site's rows under the last, with series matched by their codes, since their numbers differ by site."""
    text, blocks = source.text(), []
    headers = list(_HEADER.finditer(text))
    for header, end in zip(headers, [*(one.start() for one in headers[1:]), len(text)], strict=True):
        names, rows = header[0].partition("\n")[0].split("\t"), io.StringIO(text[header.end() : end])
        cells = pd.read_csv(rows, sep="\t", names=names, dtype=str, comment="#", index_col=False, quoting=3)
        blocks.append(cells.set_axis(cells.index + text.count("\n", 0, header.end()) + 1))
    if len({tuple(block.columns) for block in blocks}) > 1:
        for block in blocks:
            bare = block.columns.str.replace(r"^\d+_(?=\d{5}(_|$))", "", regex=True)
            block.columns = bare.where(~bare.duplicated(keep=False), block.columns)
    return source.finish(source.typed(pd.concat(blocks), missing=_NO_VALUE))
