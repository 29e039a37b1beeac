"""SWAT's output.rch, printed by day, month or year (Arnold et al. 2012, Input/Output Documentation, chapter 32).

Names fill fields of 12 characters, and end with their unit. MON is the day of the year, the month or the year.
A monthly file closes each year with that year's rows, and ends with the whole run's,
whose MON is a number of years such as 12.0.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import how_to_give
from residlens.table.files.names import distinct_names
from residlens.table.files.source import Source, declared

TITLE = "SWAT's output.rch"
_HEADER = re.compile(r"\s*(RCH\s+GIS\s.*?AREAkm2)(.*)")
_FIELD = 12
# By a name's ending: its unit and its meaning.
_ENDINGS = {
    "km2": ("km2", None),
    "cms": ("m3/s", "mean"),
    "mg/kg": ("mg/L", "mean"),  # of water
    "mg/l": ("mg/L", "mean"),
    "degc": ("°C", "mean"),
    "bed_pstmg": ("mg", None),
    "tons": ("t", "total"),
    "kg": ("kg", "total"),
    "mg": ("mg", "total"),
    "ct": (None, "total"),
}


def recognises(source: Source) -> bool:
    return any(map(_HEADER.match, source.head[:12]))


def read(source: Source) -> Iterator[pd.DataFrame]:
    at, header = next((at, found) for at, line in enumerate(source.head) if (found := _HEADER.match(line)))
    first, rest = header[1].split(), header[2]
    if "DET" in first or len(rest) % _FIELD:
        raise ValueError("it is printed within days" if "DET" in first else "its names do not fill fields of 12")
    names = distinct_names([*first, *(rest[n : n + _FIELD] for n in range(0, len(rest), _FIELD))], [])
    frame = source.spaced(at + 1, ["REACH", *names], labels=("REACH", "MON"), more=2)
    notes = frame.attrs["notes"]
    if "MON" in frame:
        times = _times(frame["MON"], source)
    else:
        times = pd.to_datetime(frame[["YR", "MO", "DA"]].set_axis(["year", "month", "day"], axis=1)).to_numpy()
    if summaries := np.count_nonzero(np.isnat(times)):
        notes.append(f"{summaries:,} rows sum up a year or the whole run, and are left out.")
    frame = frame.drop(columns=["REACH", "MON", "MO", "DA", "YR"], errors="ignore")
    frame = frame.assign(time=times.astype("M8[us]"))[~np.isnat(times)]
    frame.attrs = {"notes": notes}
    known = {name: _ENDINGS.get(next(filter(name.lower().endswith, _ENDINGS), ""), (None, None)) for name in names}
    units, meaning = ({name: pair[place] for name, pair in known.items()} for place in (0, 1))
    table = source.finish(frame, time=["time"])
    shape = {"simulated": "FLOW_OUTcms"}
    yield declared(table, units=units, meaning=meaning, stamp="start", site_from="RCH", shape=shape)


def _times(printed: pd.Series, source: Source) -> np.ndarray:
    """Each row's first day; NaT for a summary."""
    codes, distinct = pd.factorize(printed)
    number = np.array([np.nan if "." in text else int(text) for text in distinct])[codes]
    years, within = pd.Series(np.where(number > 366, number, np.nan)), np.where(number <= 366, number, np.nan)
    if not within[0] > 0:
        return (years.to_numpy() - 1970).astype("M8[Y]")
    if years.notna().any():
        year = years.bfill().fillna(years.max() + 1).to_numpy()
        return (12 * (year - 1970) + within - 1).astype("M8[M]")
    new_year = np.diff(within, prepend=0) < 0
    year = _first_year(source) + np.cumsum(new_year)
    if new_year.any() and np.nanmax(within) == 12:  # months, from which the years' rows were deleted
        return (12 * (year - 1970) + within - 1).astype("M8[M]")
    days = (year - 1970).astype("M8[Y]").astype("M8[D]") + (within - 1).astype("m8[D]")
    if np.any(np.diff(days)[new_year[1:]] != np.timedelta64(1, "D")):
        raise ResidlensError(
            f"Counted from {year[0]}, its years do not have the calendar's lengths. "
            f"Give the first printed year, after any warm-up, with {how_to_give('origin')}."
        )
    return days


def _first_year(source: Source) -> int:
    """From ``origin``; or else from the run's file.cio, as the first year and the years that are not printed."""
    if source.options.origin:
        return source.options.origin.zero.year
    settings = source.path.with_name("file.cio")
    found = re.findall(r"(\d+)\s*\|\s*(?:IYR|NYSKIP)\b", settings.read_text("latin-1")) if settings.is_file() else []
    if len(found) != 2:
        raise ResidlensError(
            "This output.rch does not give its years. Keep the run's file.cio beside it, or give the first printed "
            f"year, such as {how_to_give('origin', '1990-01-01')}."
        )
    return sum(map(int, found))
