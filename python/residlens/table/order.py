"""Putting rows in order of site and time."""

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import how_to_give
from residlens.table.times import as_times, ticks
from residlens.table.values import categories


def arrange(
    table: pd.DataFrame, time: str | None, site: str | None, notes: list[str]
) -> tuple[np.ndarray, pd.Index, pd.Categorical, dict[str, int]]:
    """Sort by site and time, leaving out rows that have no place, and refusing two rows in one place.

    Returns each sorted row's position in ``table``, its time and its site, and the count of rows left out by reason.
    """
    times = as_times(table.index.to_series() if time is None else table[time], time or "index", notes)
    sites = pd.Categorical.from_codes(np.zeros(len(table), int), [""]) if site is None else categories(table[site])
    tick = ticks(times)
    timeless = np.asarray(times.isna())
    counts = {"no time": int(timeless.sum()), "no site": int((~timeless & (sites.codes < 0)).sum())}
    placed = np.flatnonzero(~timeless & (sites.codes >= 0))
    if not len(placed):
        empty = f"a time in {time or 'the index'!r}" if timeless.all() else f"both a time and a site in {site!r}"
        raise ResidlensError(f"No row has {empty}. Fill that column, or name another.")
    order = placed[np.lexsort((tick[placed], sites.codes[placed]))]
    times, sites = times[order].rename(None), sites[order].remove_unused_categories()
    again = np.flatnonzero((np.diff(tick[order]) == 0) & (np.diff(sites.codes) == 0))
    if len(again):
        first = again[np.argmin(order[again + 1])]
        where = "" if site is None else f" at site {sites[first]!r}"
        raise ResidlensError(
            f"Time {times[first]}{where} is repeated, in {_two_rows(table, order[first : first + 2])}. "
            "If the rows are different sites or depths, name that column with "
            f"{how_to_give('site')}.{_splitting_hint(table, order, again, site)}"
            f"{_clock_change_hint(times[again])} Otherwise remove or average the repeats."
        )
    return order, times, sites, {reason: count for reason, count in counts.items() if count}


def _two_rows(table: pd.DataFrame, positions: np.ndarray) -> str:
    """Rows by their labels; or counted from 1, for those who know the table only as a file."""
    first, second = labels = table.index[positions]
    if "source" in table.attrs and labels.dtype.kind == "i":
        return f"data rows {first + 1} and {second + 1} of {table.attrs['source']}"
    return f"rows {first} and {second}"


def _splitting_hint(table: pd.DataFrame, order: np.ndarray, again: np.ndarray, site: str | None) -> str:
    """Name the column with the fewest labels in which all the repeated rows differ."""
    rows = order[again[:1000]], order[again[:1000] + 1]
    earlier, later = (table.iloc[one].astype(str).reset_index(drop=True) for one in rows)
    differ = table.columns[(earlier != later).all().to_numpy()]
    labels = {name: pd.concat([earlier[name], later[name]]).nunique() for name in differ if name != site}
    few = [name for name, count in labels.items() if count < len(earlier)]
    return f" They differ in {min(few, key=labels.__getitem__)!r}." if few else ""


def _clock_change_hint(repeated: pd.Index) -> str:
    if isinstance(repeated, pd.DatetimeIndex) and repeated.tz is None and repeated.hour.isin((1, 2, 3)).all():
        return f" If the clocks went back, read the file with {how_to_give('zone')}."
    return ""
