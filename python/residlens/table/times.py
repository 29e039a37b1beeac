"""The time axis: timestamps or numbers, what the numbers stand for, and the order of rows in time."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.columns import how_to_give, words
from residlens.table.dates import parse_times
from residlens.table.values import categories, is_numeric, measurements

DAY = 86_400.0
YEAR = 365.25 * DAY
MEANINGS = ("steps", "digits", "serial", "unix")
DATE_WORDS = {"date", "dates", "datetime", "timestamp", "datum", "fecha", "dato", "yyyymmdd"}
SECONDS_IN = {"day": 86_400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}

_DIGITS = {4: "%Y", 6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d", 12: "%Y%m%d", 14: "%Y%m%d"}
_SERIAL_ZERO = pd.Timestamp("1899-12-30")
_SERIAL_1950, _SERIAL_1990, _SERIAL_2100 = 18_264, 32_874, 73_051  # As R's date, the serial of 1990 is in 2060.
_LONGEST_SECONDS = 2.5e11  # about 8,000 years


def as_times(column: pd.Series, name: Hashable, notes: list[str] | None = None) -> pd.Index:
    """A column as a DatetimeIndex, or as an index of step numbers. Text is read as it is in files."""
    notes = [] if notes is None else notes
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.DatetimeIndex(column.dt.to_timestamp())
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind == "m":
        return pd.Index(column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan))
    if column.dtype.kind == "b":
        raise ResidlensError(f"Column {name!r} holds true and false, not times. Name another with time=.")
    if is_numeric(column):
        return numbered_times(column, name, notes)
    return parse_times(column, name, notes)[0]


def ticks(times: pd.Index) -> np.ndarray:
    """Times as numbers on an even scale: seconds since 1970 in UTC, or the step numbers themselves."""
    if isinstance(times, pd.DatetimeIndex):
        return times.as_unit("us").asi8 / 1e6
    return times.to_numpy(dtype=float)


def usual_step(tick: np.ndarray, site: np.ndarray) -> float:
    """The median interval between a site's rows, which must be sorted by site and time."""
    steps = np.diff(tick)[np.diff(site) == 0]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0


def duration_text(length: float, dated: bool) -> str:
    """'15 min', '3 days' or '8 steps', for a length in ticks."""
    if not dated:
        return f"{length:g} step{'' if length == 1 else 's'}"
    for size, unit, least in ((YEAR, "years", 2), (DAY, "days", 1), (3600, "h", 1), (60, "min", 1)):
        if length >= least * size:
            return "1 day" if length == DAY else f"{length / size:.3g} {unit}"
    return f"{length:.3g} s"


def plain_numbers(column: pd.Series, name: Hashable) -> np.ndarray:
    """A column of numbers that count time, among which 999 is as good as any other."""
    if column.dtype.kind not in "iuf":
        measurements(column, name, [])  # for its check of stray words
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    coded = np.isin(values, (-9999, -999)) & ~(values[~np.isin(values, (-9999, -999))] < 0).any()
    return np.where(np.isfinite(values) & ~coded, values, np.nan)


def numbered_times(column: pd.Series, name: Hashable, notes: list[str], meaning: str | None = None) -> pd.Index:
    """Numbers as times. With no ``meaning``, they are step numbers unless their name or digits say otherwise."""
    values = plain_numbers(column, name)
    meaning = meaning or likely_meaning(values, str(name))
    if meaning == "unclear":
        first = np.nanmin(values)
        serial, counted = ((zero + pd.DateOffset(days=int(first))).date() for zero in (_SERIAL_ZERO, pd.Timestamp(0)))
        raise ResidlensError(
            f"Column {name!r} holds numbers from {first:g}, and nothing says what they count. As a spreadsheet's dates "
            f"they begin on {serial}: give {how_to_give('time_numbers', 'serial')}. As R's they begin on {counted}: "
            f"give {how_to_give('origin', '1970-01-01')}, or the date that your model counts days from. If they are "
            f"steps, give {how_to_give('time_numbers', 'steps')}. These are options of read_table."
        )
    if meaning == "steps":
        return pd.Index(column.to_numpy() if column.dtype.kind in "iu" and not np.isnan(values).any() else values)
    if meaning == "digits":
        times, what = _from_digits(values), "the digits of dates, year first"
    elif meaning == "serial":
        times, what = counted_from(_SERIAL_ZERO, values, SECONDS_IN["day"]), "a spreadsheet's serial dates"
    else:
        unit = 1e-3 if np.nanmax(values, initial=0) > 1e11 else 1
        times, what = counted_from(pd.Timestamp(0, tz="UTC"), values, unit), "Unix times, in UTC"
    if (bad := times.isna() & ~np.isnan(values)).any():
        raise ResidlensError(
            f"Column {name!r} holds {what}, but {values[bad][0]:.15g} in row {column.index[bad][0]} is no such time. "
            f"Correct that cell, or give {how_to_give('time_numbers', 'steps')}."
        )
    notes.append(f"The numbers in {name!r} are read as {what}. If they are steps, give time_numbers='steps'.")
    return times


def likely_meaning(values: np.ndarray, name: str, from_file: bool = False) -> str:
    """What the numbers stand for. It is "unclear" where serial dates, R's dates and step numbers all fit."""
    distinct = np.unique(values[np.isfinite(values)])
    if not len(distinct):
        return "steps"
    low, high, named = distinct[0], distinct[-1], bool(DATE_WORDS & set(words(name)))
    if low >= (1e5 if named else 1e7) and np.all(distinct % 1 == 0):
        days = _from_digits(distinct[:: max(1, len(distinct) // 500)])
        if np.mean((days.year >= 1800) & (days.year <= 2300)) > 0.9:
            return "digits"
    if (named or from_file) and (5e8 < low <= high < 4e9 or 5e11 < low <= high < 4e12):
        return "unix"
    if named:
        dated = "serial" if high >= _SERIAL_1990 else "unclear"
        return dated if low > 3000 and high < 2 * _SERIAL_2100 else "steps"
    within_a_month = len(distinct) > 1 and np.median(np.diff(distinct)) <= 31
    if not (from_file and _SERIAL_1950 <= low <= high < _SERIAL_2100 and within_a_month):
        return "steps"
    return "serial" if high >= _SERIAL_1990 and np.any(distinct % 1) else "unclear"


def _from_digits(values: np.ndarray) -> pd.DatetimeIndex:
    """YYYY, YYYYMM, YYYYDDD or YYYYMMDD, then any of hh, mm and ss. The hour may be 24."""
    known = (values > 0) & (values < 1e14) & (values % 1 == 0)
    width = len(str(int(np.median(values[known])))) if known.any() else 0
    if width not in _DIGITS:
        return pd.DatetimeIndex([pd.NaT] * len(values))
    dates, clock = np.divmod(np.where(known, values, 0).astype(np.int64), 10 ** max(width - 8, 0))
    codes, distinct = pd.factorize(dates)
    text = pd.Index([str(date) if len(str(date)) == min(width, 8) else "" for date in distinct], dtype=object)
    days = pd.to_datetime(text, format=_DIGITS[width], errors="coerce").as_unit("us")
    clock = clock * 10 ** (14 - width)
    hours, minutes, seconds = clock // 10_000, clock // 100 % 100, clock % 100
    times = days[codes] + (3600 * hours + 60 * minutes + seconds).astype("timedelta64[s]")
    return times.where((clock <= 240_000) & (minutes < 60) & (seconds < 60))


def as_durations(values: np.ndarray, unit: float) -> np.ndarray:
    """Counts of ``unit`` seconds as durations. 0.17 h is ten minutes, to the precision with which it was written."""
    seconds = np.where(np.abs(values) < _LONGEST_SECONDS / unit, values, np.nan) * unit
    known = ~np.isnan(seconds)
    if unit > 1 and np.any(np.abs((seconds[known] + 30) % 60 - 30) > 1e-3):
        decimals = next((d for d in range(1, 8) if np.all(values[known].round(d) == values[known])), 8)
        for grid in (300, 60, 1):
            if np.nanmax(np.abs((seconds + grid / 2) % grid - grid / 2)) <= 0.51 * unit * 10.0**-decimals + 0.01:
                seconds = (seconds / grid).round() * grid
                break
    return (seconds * 1000).round().astype("timedelta64[ms]").astype("timedelta64[us]")


def counted_from(origin: pd.Timestamp, values: np.ndarray, unit: float) -> pd.DatetimeIndex:
    """The times that lie ``values`` units after ``origin``."""
    times = pd.DatetimeIndex(origin.tz_localize(None).as_unit("us").to_datetime64() + as_durations(values, unit))
    return times.where((times.year >= 1) & (times.year <= 9999)).tz_localize(origin.tz)


def since(unit: str) -> tuple[pd.Timestamp, float] | None:
    """The origin and the seconds in a unit such as 'days since 1970-01-01'."""
    if not (found := re.search(r"(?:(\d+) ?)?(day|hour|minute|second)s? since (\d{4}-[^)\]]+)", unit, re.IGNORECASE)):
        return None
    origin = pd.to_datetime(found[3], errors="coerce")
    return None if pd.isna(origin) else (origin, int(found[1] or 1) * SECONDS_IN[found[2].lower()])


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
            f"{_clock_change_hint(times[again])} To keep some rows, read with {how_to_give('where')}; "
            f"to merge replicates, with {how_to_give('replicates', 'mean')}."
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
