"""Put a file's time columns together as one column, in the same way for every chunk of the file."""

import datetime as dt

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import how_to_give, matching, words
from residlens.table.dates import full_years, parse_times
from residlens.table.files.names import is_unit, stated_order, stated_zone
from residlens.table.files.options import ReadOptions
from residlens.table.files.time_columns import Parts
from residlens.table.numbered_times import (
    DATE_WORDS,
    SECONDS_IN,
    as_durations,
    counted_from,
    likely_meaning,
    numbered_times,
    plain_numbers,
    since,
)
from residlens.table.times import as_times
from residlens.table.values import NO_VALUE, is_numeric
from residlens.table.zones import in_zone, offset_seconds, with_offsets

_ANY_DAY = "2000-01-01"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Timing:
    """Reads times from ``parts``. What the first rows settle (date order, meaning of numbers, zone) holds for all."""

    def __init__(self, parts: Parts, units: dict[str, str], options: ReadOptions) -> None:
        self.parts, self.options = parts, options
        self.heading = " ".join(f"{name} {units.get(name, '')}" for name in parts.values())
        self.counts_in = units.get(parts.get("stamp", ""), "")
        self.order = options.date_order or stated_order(self.heading)
        self.meaning = options.time_numbers
        self.stated_zone = stated_zone(self.heading)
        self.hour_unit: str | None = None
        self.zone: dt.tzinfo | None = None

    def times(self, frame: pd.DataFrame, notes: list[str]) -> pd.Index:
        """Each row's time."""
        times = self._stamps(frame, notes) if "stamp" in self.parts else self._days(frame, notes)
        if not isinstance(times, pd.DatetimeIndex):
            return times
        if "hour" in self.parts:
            days, times = times, self._with_clock(times, frame, notes)
            if lost := int((days.notna() & times.isna()).sum()):
                notes.append(f"{lost:,} rows have a date but nothing in {self.parts['hour']!r}, and so have no time.")
        if times.tz is None and "zone" in self.parts and times.notna().any():
            times = self._with_zone_column(times, frame[self.parts["zone"]], notes)
        if self.options.zone is not None:
            if times.tz is None and self.stated_zone and times.notna().any():
                times = with_offsets(times, np.full(len(times), offset_seconds(self.stated_zone)), notes)
            site = matching(frame.columns, self.options.site or "site")
            return in_zone(times, self.options.zone, frame[site[0]] if site else None, notes)
        return self._in_first_zone(times)

    def ends_days(self, frame: pd.DataFrame) -> bool:
        """Whether the rows are all stamped 24:00."""
        cells = frame[self.parts.get("hour") or next(iter(self.parts.values()))]
        cells = pd.concat([cells.iloc[:500], cells.iloc[-500:]]).dropna().astype(str)
        before = "^" if "hour" in self.parts else r"(?:\d[ T_,]+|^\d{8})"
        return bool(
            len(cells) and cells.str.contains(rf"{before}24(?::?00){{0,2}}(?:\.0+)?(?:$|[ Z+-]\D|[+-]|Z)").all()
        )

    def _in_first_zone(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        self.zone = self.zone or times.tz
        if self.zone is None or times.tz == self.zone:
            return times
        if times.tz is None or not times.tz_convert(self.zone).tz_localize(None).equals(times.tz_localize(None)):
            raise ResidlensError(f"Its UTC offset changes after the first rows. Give {how_to_give('zone')}.")
        return times.tz_convert(self.zone)

    def _stamps(self, frame: pd.DataFrame, notes: list[str]) -> pd.Index:
        name = self.parts["stamp"]
        column = frame[name]
        if column.dtype.kind in "Mmb" or isinstance(column.dtype, pd.PeriodDtype | pd.CategoricalDtype):
            return as_times(column, name, notes)
        if self.meaning is None and _has_short_years(column, name):
            column = column.map("{:06.0f}".format, na_action="ignore")
        elif is_numeric(column):
            return self._from_numbers(column, name, notes)
        times, self.order = parse_times(column, name, notes, self.order)
        return times

    def _from_numbers(self, column: pd.Series, name: str, notes: list[str]) -> pd.Index:
        if self.meaning is None and (origin := since(self.heading)):
            return counted_from(origin[0], plain_numbers(column, name), origin[1])
        if self.meaning is None:
            elapsed = words(name) == ["time"] and is_unit(self.counts_in) and self.counts_in.upper() != "UTC"
            self.meaning = "steps" if elapsed else likely_meaning(plain_numbers(column, name), name, from_file=True)
        return numbered_times(column, name, notes, self.meaning)

    def _days(self, frame: pd.DataFrame, notes: list[str]) -> pd.DatetimeIndex:
        columns = {part: frame[name] for part, name in self.parts.items() if part in ("year", "month", "day", "doy")}
        if "month" in columns and not is_numeric(columns["month"]):
            numbers = columns["month"].astype(str).str[:3].str.lower().map({m: n + 1 for n, m in enumerate(_MONTHS)})
            columns["month"] = numbers.astype(object).where(numbers.notna(), columns["month"])
        parts = pd.DataFrame({part: plain_numbers(column, self.parts[part]) for part, column in columns.items()})
        given = parts.notna().all(axis=1).to_numpy()
        if given.any() and parts["year"].max() < 100:
            parts["year"] = full_years(parts["year"].to_numpy(), self.parts["year"], notes)
        dates = parts.reindex(columns=["year", "month", "day"], fill_value=1)
        sound = (dates % 1 == 0).all(axis=1) & (dates >= 1).all(axis=1) & (dates <= [9999, 12, 31]).all(axis=1)
        days = pd.DatetimeIndex(pd.to_datetime(dates.where(sound, 1).astype(int), errors="coerce")).as_unit("us")
        days = days.where(sound.to_numpy() & (dates["year"] >= 1000).to_numpy())
        if "doy" in parts:
            # Day 366 of a common year is how some loggers write the midnight that ends it.
            doy = parts["doy"].where((parts["doy"] >= 1) & (parts["doy"] < 367 + days.is_leap_year)).to_numpy()
            days += as_durations((np.floor(doy) if "hour" in self.parts else doy) - 1, SECONDS_IN["day"])
        self._refuse(frame, given & days.isna(), "date")
        return days

    def _with_clock(self, days: pd.DatetimeIndex, frame: pd.DataFrame, notes: list[str]) -> pd.DatetimeIndex:
        name = self.parts["hour"]
        column = frame[name]
        if column.dtype.kind == "m":
            return days + column.to_numpy()
        if not is_numeric(column) and column.astype(str).str.contains(r"(?i)[:h]|\d ?(?:utc|gmt|z)").any():
            text = column.astype("string").str.strip()
            text = text.mask(text.str.lower().isin(NO_VALUE))
            # The day goes in front so that a clock's UTC offset is matched to a zone on the right date.
            dated = pd.Series(days.strftime("%Y-%m-%d "), index=frame.index, dtype="string") + text
            times = parse_times(dated, name, notes)[0]
            return times if days.tz is None or times.tz else times.tz_localize(days.tz, "NaT", "NaT")
        hours = plain_numbers(column, name)
        self.hour_unit = self.hour_unit or _hour_unit(hours, name, column.dtype.kind == "O")
        if self.hour_unit == "hh.mm":
            notes.append(f"The numbers in {name!r} are read as hours and minutes: 10.30 is half past ten.")
            hours = (100 * hours).round()
        if self.hour_unit in SECONDS_IN:
            clock = as_durations(hours, SECONDS_IN[self.hour_unit])
        else:
            digits = hours * (1 if self.hour_unit == "hhmmss" else 100)
            seconds = digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100
            clock = as_durations(np.where((digits // 100 % 100 < 60) & (digits % 100 < 60), seconds, -1), 1)
        for part in ("minute", "second"):
            if part in self.parts:
                clock = clock + as_durations(plain_numbers(frame[self.parts[part]], self.parts[part]), SECONDS_IN[part])
        self._refuse(frame, (clock < np.timedelta64(0, "h")) | (clock > np.timedelta64(24, "h")), "time of day")
        return days + clock

    def _with_zone_column(self, times: pd.DatetimeIndex, zones: pd.Series, notes: list[str]) -> pd.DatetimeIndex:
        offsets = zones.astype(object).map({zone: offset_seconds(str(zone)) for zone in zones.dropna().unique()})
        if offsets[np.asarray(times.notna())].isna().any():
            notes.append(f"Column {zones.name!r} is not all UTC offsets or their usual names, so it is not applied.")
            return times
        return with_offsets(times, offsets.to_numpy(dtype=float), notes)

    def _refuse(self, frame: pd.DataFrame, bad: np.ndarray, what: str) -> None:
        if bad.any():
            row = frame[list(self.parts.values())].iloc[int(np.argmax(bad))]
            cells = " ".join(f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row)
            raise ResidlensError(
                f"Columns {listing(row.index)} hold {cells} in row {row.name}, which is no {what}. "
                f"Correct that row, or name the columns of times with {how_to_give('time')}."
            )


def _has_short_years(column: pd.Series, name: str) -> bool:
    """Whether a column of dates holds six digits, such as 810131, that are neither serials nor YYYYMM."""
    if column.dtype.kind not in "iuf" or not DATE_WORDS & set(words(name)):
        return False
    return 1e5 <= column.max() < 1e6 and likely_meaning(plain_numbers(column, name), name) == "steps"


def _hour_unit(hours: np.ndarray, name: str, padded: bool) -> str:
    """How a number gives the time of day: 13.5, 13.30, 1330, 133000 or 0.5625."""
    most = np.nanmax(hours, initial=0)
    if most > 2400 or (padded and most >= 100):
        return "hhmmss"
    if most > 24:
        return "hhmm"
    if most <= 1 and np.any(hours % 1 > 0) and "time" in words(name):
        return "day"
    # Decimal hours would pass .59, or fall on whole twelfths of an hour.
    hundredths = set((100 * (hours[np.isfinite(hours)] % 1)).round(6))
    twelfths = {round(100 * n / 12) for n in range(12)}
    return "hh.mm" if hundredths <= set(range(60)) and not hundredths <= twelfths else "hour"
