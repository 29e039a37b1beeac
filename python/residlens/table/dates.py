"""Times that are written as text. pandas parses them; this module decides which spelling the whole column uses."""

import re
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from residlens.errors import ResidlensError
from residlens.table.columns import how_to_give
from residlens.table.values import NO_VALUE
from residlens.table.zones import offset_seconds, with_offsets

ORDERS = {
    "dmy": ("%d-%m-%Y", "%d-%m-%y", "%d-%b-%y"),
    "mdy": ("%m-%d-%Y", "%m-%d-%y", "%d-%b-%y"),
    "ymd": ("%y-%m-%d", "%y-%b-%d"),
}
_IN_ANY_ORDER = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%b-%d-%y", "%Y-%b-%d", "%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/. 年] ?\d\d?[-/. 月] ?\d\d?[.日]?|\d\d?[-/.] ?\d\d?[-/.] ?(?:\d{4}|\d\d)"
    rf"|(?:\d{{4}}|\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ ,]*\d{{1,4}}"
    rf"|{_MONTH}[-/ ]\d\d?(?:st|nd|rd|th)?[-/ ,]+(?:\d{{4}}|\d\d)|{_MONTH}[-/ ]\d{{4}}|\d{{4}}[-/]{_MONTH}"
    r"|[12]\d{3}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/[12]\d{3}|[12]\d{3}[01]\d[0-3]\d|\d{6}"
)
CLOCK = r"\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?"
_AFTER_CLOCK = r" ?(?P<half>[ap]\.?m\.?)? ?(?P<zone>(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|[a-z]{1,4})?"
STAMP = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?P<date>{_DATE})"
    rf"(?:[t ,_:]+(?P<clock>{CLOCK}|\d\d?\.\d\d\.\d\d|\d\d(?:\d\d){{0,2}}|\d){_AFTER_CLOCK}|z)?$"
)
CLOCK_FIRST = rf"(?i)^({CLOCK}(?: ?[ap]m)?)[ _,]+({_DATE})$"
CLOCK_JOINED = r"^(\d{8})(\d\d:\d\d)$"
_LAST_SHORT_YEAR = 2049
_DAYS_TO_PLACE_THE_YEAR = 20


def parse_times(
    column: pd.Series, name: Hashable, notes: list[str], order: str | None = None
) -> tuple[pd.DatetimeIndex, str | None]:
    """Text as timestamps, zoned if it has UTC offsets; and the order of day, month and year, if that mattered."""
    text = pa.array(column.astype("string[pyarrow]"))
    try:
        return pd.DatetimeIndex(pc.cast(text, pa.timestamp("us")).to_numpy(zero_copy_only=False)), order
    except pa.ArrowInvalid:
        text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"[\s\p{Zs}]{2,}|[\t\p{Zs}]", " ")
    text = pc.replace_substring_regex(text, CLOCK_FIRST, r"\2 \1")
    if pc.any(pc.equal(pc.find_substring(text, ":"), 10)).as_py():
        text = pc.replace_substring_regex(text, CLOCK_JOINED, r"\1 \2")
    given = ~np.asarray(pc.or_(pc.is_null(text), pc.is_in(pc.utf8_lower(text), pa.array(NO_VALUE))))
    found = pc.extract_regex(pc.if_else(given, text, None), STAMP)
    parts = {part: pc.struct_field(found, part).to_pandas() for part in ("date", "clock", "half", "zone")}
    _refuse(column, name, given & parts["date"].isna().to_numpy(), "is not a date")

    codes, dates = pd.factorize(parts["date"])
    days, order = _days(pd.Series(dates, dtype=object), name, notes, order)
    times = days.take(codes, fill_value=pd.NaT) if len(days) else pd.DatetimeIndex([pd.NaT] * len(codes))
    _refuse(column, name, given & times.isna(), "is not a date" + (f" in the order {order}" if order else ""))
    times += (1e6 * _each(parts["clock"] + parts["half"], _clock_seconds)).round().astype("timedelta64[us]")
    _refuse(column, name, given & times.isna(), "has no such time of day")

    zoned = (parts["zone"].fillna("") != "").to_numpy(dtype=bool)
    if not zoned.any():
        return times, order
    offsets = _each(parts["zone"], offset_seconds)
    _refuse(column, name, zoned & np.isnan(offsets), "has a zone that is not known; write it as an offset, like +01:00")
    _refuse(column, name, given & ~zoned, "has no UTC offset, though other rows have")
    return with_offsets(times, offsets, notes), order


def _each(text: pd.Series, convert: Callable[[str], float]) -> np.ndarray:
    codes, distinct = pd.factorize(text)
    return np.array([*map(convert, distinct), np.nan], dtype=float)[codes]


def _refuse(column: pd.Series, name: Hashable, bad: np.ndarray, why: str) -> None:
    if bad.any():
        row = int(np.argmax(bad))
        raise ResidlensError(
            f"Column {name!r} must hold times, but {column.iloc[row]!r} in row {column.index[row]} {why}. "
            f"Correct that cell, or name another column with {how_to_give('time')}."
        )


def _clock_seconds(clock: str) -> float:
    """Seconds since midnight. Date libraries refuse 24:00, which loggers write for the end of a day."""
    digits, half = re.fullmatch(r"(.*?)(?:([ap])\.?m\.?)?", clock.lower()).groups()  # type: ignore[union-attr]
    fields = (
        re.findall(r"\d\d?", digits) if ":" not in digits else digits.replace(",", ".").replace("h", ":").split(":")
    )
    hours, minutes, seconds = [*map(float, fields), 0, 0, 0][:3]
    if half:
        hours = hours % 12 + 12 * (half == "p") if hours <= 12 else hours if half == "p" else np.nan
    total = 3600 * hours + 60 * minutes + seconds
    return total if minutes < 60 and seconds < 61 and total <= 86_400 else np.nan


def full_years(short: np.ndarray, name: Hashable, notes: list[str]) -> np.ndarray:
    """Two-digit years with their century."""
    if np.isin([_LAST_SHORT_YEAR % 100, _LAST_SHORT_YEAR % 100 + 1], short).all():
        raise ResidlensError(f"The century of the two-digit years in {name!r} is unclear. Write four digits.")
    years = short + np.where(short + 2000 > _LAST_SHORT_YEAR, 1900, 2000)
    span = dict.fromkeys(f"{year:.0f}" for year in (np.nanmin(years), np.nanmax(years)))
    notes.append(f"Two-digit years are read as {' to '.join(span)}.")
    return years


def _days(dates: pd.Series, name: Hashable, notes: list[str], order: str | None) -> tuple[pd.DatetimeIndex, str | None]:
    """Distinct dates, in the one order that fits them all. A date that does not fit is NaT."""
    spelt = pd.Series([_hyphenated(date) for date in dates], dtype=object)
    plain = _parsed(spelt, _IN_ANY_ORDER)
    unsure = plain.isna() & ~spelt.str.match(r"\d{4}").astype(bool)
    if not unsure.any():
        return pd.DatetimeIndex(plain), order
    if order is None and spelt.str.match(r"\d{4}").any():
        raise ResidlensError(
            f"Column {name!r} spells its dates in two ways, as {dates[~unsure].iloc[0]!r} and "
            f"{dates[unsure].iloc[0]!r}. A spreadsheet may have swapped day and month in some. If they are right, "
            f"give the order of the second kind, such as {how_to_give('date_order', 'dmy')}."
        )
    readings = {one: _parsed(spelt[unsure], ORDERS[one]) for one in ([order] if order else ORDERS)}
    if order is None:
        order = _settled(readings, dates[unsure], name)
        notes.append(f"Dates such as {dates[unsure].iloc[0]!r} are read in the order {order}.")
    days = readings[order].dropna()
    if len(short := days[~spelt[days.index].str.contains(r"\d{4}").astype(bool)]):
        years = full_years(short.dt.year.to_numpy() % 100, name, notes)
        days[short.index] = pd.to_datetime({"year": years, "month": short.dt.month, "day": short.dt.day})
    return pd.DatetimeIndex(plain.fillna(days)), order


def _hyphenated(date: str) -> str:
    if date.isdigit():
        return f"{date[:-4]}-{date[-4:-2]}-{date[-2:]}"
    return "-".join(part[:3] if part.isalpha() else part for part in re.findall(rf"\d+|{_MONTH[:-3]}", date.lower()))


def _parsed(dates: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    days = pd.Series(pd.NaT, index=dates.index, dtype="datetime64[us]")
    for spelling in formats:
        left = dates[days.isna()]
        days = days.fillna(pd.to_datetime(left, format=spelling, errors="coerce").astype("datetime64[us]"))
    return days


def _settled(readings: dict[str, pd.Series], dates: pd.Series, name: Hashable) -> str:
    """The order that the column itself settles. Day against month is never guessed from the spacing of dates."""
    most = max(days.count() for days in readings.values())
    fitting = {order: days for order, days in readings.items() if days.count() == most}
    if most < len(dates) or dates.str.contains("[A-Za-z]").all():
        return next(iter(fitting))
    if len(dates) >= _DAYS_TO_PLACE_THE_YEAR:
        # Weeks of consecutive days, read with the day as the year, would leap a year from each row to the next.
        leap = {order: days.diff().abs().median().days for order, days in fitting.items()}
        if min(leap.values()) == 1:
            fitting = {order: days for order, days in fitting.items() if leap[order] < 365}
    (order, days), *others = fitting.items()
    for other, rival in others:
        if (differ := days != rival).any():
            row = differ.idxmax()
            raise ResidlensError(
                f"The date order in column {name!r} is ambiguous: {dates[row]!r} may be {days[row]:%d %B %Y} or "
                f"{rival[row]:%d %B %Y}, and no row settles it. "
                f"Give {how_to_give('date_order', order)} or {how_to_give('date_order', other)}."
            )
    return order
