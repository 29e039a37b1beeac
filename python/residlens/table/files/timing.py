"""Which of a file's columns hold its times, and how they make one column, alike in every chunk."""

import datetime as dt
import re

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import how_to_give, matching, names_labels, no_such_column, plain_name, words
from residlens.table.dates import full_years, parse_times
from residlens.table.files.cells import BLANK, DATE, HOUR, NUMBER, look
from residlens.table.files.names import (
    PARTS,
    TIME_WORDS,
    is_unit,
    names_time,
    part_name,
    stated_order,
    stated_zone,
    unnamed,
)
from residlens.table.files.options import ReadOptions
from residlens.table.times import (
    DATE_WORDS,
    SECONDS_IN,
    as_durations,
    as_times,
    counted_from,
    duration_text,
    likely_meaning,
    numbered_times,
    plain_numbers,
    since,
)
from residlens.table.values import NO_VALUE, is_numeric, spread_rows
from residlens.table.zones import in_zone, offset_seconds, with_offsets

Parts = dict[str, str]  # "stamp", "zone", or a key of PARTS: the column that holds it

_ZONE_NAMES = re.compile(r"^(tz|tzcd|utcoffset)$|timezone(code)?$|timedatumcd$")
_CLOCK_NAMES = PARTS["hour"] | {"time", "zeit", "uhrzeit", "tid", "tijd", "timeofday", "clock"}
_ROWS_TO_MIDNIGHT = 10_000
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def find_parts(frame: pd.DataFrame, options: ReadOptions, notes: list[str]) -> Parts:
    """The columns that together give each row's time; none, for a table without times."""
    if options.time == []:
        return {}
    sample = frame.iloc[spread_rows(len(frame))]
    named = _named(list(frame.columns), options)
    looks = {name: _look(sample[name]) for name in (named if len(named) > 1 else frame.columns)}
    if len(named) > 1:
        parts = _in_given_order(named, looks, sample)
    elif named:
        calendar = _calendar(looks) if named[0] not in _stamps(sample, looks) else {}
        begins = named[0] in calendar.values()
        parts = calendar if begins else {"stamp": named[0]}
        if looks[named[0]] == HOUR and not begins:
            parts = {"stamp": stamps[0], "hour": named[0]} if (stamps := _stamps(sample, looks)) else parts
    else:
        parts = _unaided(sample, looks, notes)
        if not parts and options.origin and not options.lenient:
            parts = {"stamp": frame.columns[0]}
    if len(named) < 2 and parts and (not parts.get("stamp") or _is_date_alone(sample[parts["stamp"]])):
        parts = _with_clock(parts, frame, looks)
    zones = [name for name in frame.columns if _ZONE_NAMES.search(part_name(name)) and frame[name].dtype.kind == "O"]
    return parts | ({"zone": zones[0]} if parts and zones else {})


def _named(columns: list[str], options: ReadOptions) -> list[str]:
    wanted = options.time or []
    if len(wanted) == 1 and not matching(columns, wanted[0]):
        wanted = wanted[0].split(",")
    absent = [name for name in wanted if not matching(columns, name)]
    if absent and not options.lenient and [plain_name(name) for name in wanted] != ["time"]:
        raise no_such_column(columns, absent[0], "time")
    return [] if absent else list(dict.fromkeys(matching(columns, name)[0] for name in wanted))


def _look(column: pd.Series) -> str:
    if column.dtype.kind in "Mm":
        return DATE if column.dtype.kind == "M" else HOUR
    if column.dtype.kind in "iuf":
        return NUMBER if column.notna().any() else BLANK
    given = column.dropna()
    seen = [look(str(cell)) for cell in given.iloc[:: max(len(given) // 20, 1)]]
    return max(sorted(set(seen) - {BLANK}), key=seen.count, default=BLANK)


def _numbers(column: pd.Series) -> np.ndarray:
    given = column if column.dtype.kind in "iuf" else pd.to_numeric(column.astype(str), errors="coerce")
    values = given.to_numpy(dtype=float, na_value=np.nan)
    return values[np.isfinite(values)]


def _stamps(sample: pd.DataFrame, looks: dict[str, str]) -> list[str]:
    """The columns that hold dates, the likeliest to be the rows' own first."""
    found = []
    for place, (name, seen) in enumerate(looks.items()):
        named = bool(TIME_WORDS & set(words(name)))
        counted = seen == NUMBER and named and likely_meaning(_numbers(sample[name]), name, True) != "steps"
        if counted or (seen == DATE and (named or place < 3 or sample[name].dtype.kind == "M")):
            found.append(name)
    return sorted(
        found, key=lambda name: (plain_name(name) != "time", sample[name].nunique() == 1, not names_time(name))
    )


def _unaided(sample: pd.DataFrame, looks: dict[str, str], notes: list[str]) -> Parts:
    stamps, calendar = _stamps(sample, looks), _calendar(looks)
    called_time = next(iter(matching(looks, "time")), None)
    if called_time and called_time not in stamps:
        goes_with_date = (stamps or calendar) and (looks[called_time] == BLANK or _is_clock(sample[called_time]))
        counts_dates = stamps and sample[stamps[0]].is_unique and _counts_up(sample[called_time])
        if counts_dates or not goes_with_date:
            stamps.insert(0, called_time)
    if stamps:
        if len(stamps) > 1:
            notes.append(f"There are dates in {listing(stamps[1:])}. To use those, give {how_to_give('time')}.")
        return {"stamp": stamps[0]}
    if calendar := calendar or _unnamed_calendar(sample):
        return calendar
    steps = [name for name in looks if words(name) in (["time"], ["step"], ["timestep"], ["time", "step"])]
    dates = [name for name in looks if len(words(name)) == 1 and words(name)[0] in DATE_WORDS and looks[name]]
    found = dates + steps or [name for name in looks if looks[name] == NUMBER and _holds_date_digits(sample[name])]
    return {"stamp": found[0]} if found else {}


def _holds_date_digits(column: pd.Series) -> bool:
    """Whether a column of any name but an id's holds dates such as 20240131, mostly a month or less apart."""
    values = np.unique(_numbers(column))
    if names_labels(str(column.name)) or len(values) < 3 or likely_meaning(values, "") != "digits":
        return False
    days = values // 10 ** (len(f"{values[0]:.0f}") - 8)
    return bool(np.median(np.diff(days)) <= 100)


def _counts_up(column: pd.Series) -> bool:
    return len(values := _numbers(column)) > 2 and bool(np.all(np.diff(values) == 1))


def _unnamed_calendar(sample: pd.DataFrame) -> Parts:
    """In a file with no header, three columns in a row that can only be the year, the month and the day."""
    names = list(sample.columns)
    for three in zip(names, names[1:], names[2:], strict=False):
        if all(name.startswith(unnamed(0)[:-1]) and sample[name].dtype.kind == "i" for name in three):
            year, month, day = (sample[name] for name in three)
            if year.between(1800, 2200).all() and month.between(1, 12).all() and day.between(1, 31).all():
                dated = (day.max() >= 28 or _counts_up(day)) and not sample[list(three)].duplicated().any()
                return dict(zip(("year", "month", "day"), three, strict=True)) if dated else {}
    return {}


def _calendar(looks: dict[str, str]) -> Parts:
    """A year with a month and a day, a day of the year, or a month alone."""
    names = list(looks)
    for three in zip(names, names[1:], names[2:], strict=False):
        year, month, day = map(part_name, three)
        if year in PARTS["year"] | {"y"} and (month, day) == ("m", "d"):  # Only together do these letters mean a date.
            return dict(zip(("year", "month", "day"), three, strict=True))
    parts: Parts = {}
    for part in ("year", "month", "day", "doy"):
        if found := [name for name in looks if part_name(name) in PARTS[part] and looks[name]]:
            parts[part] = found[0]
    if "day" in parts and "month" not in parts:
        parts.setdefault("doy", parts.pop("day"))
    if "doy" in parts:
        parts.pop("doy" if "day" in parts else "month", None)
    return parts if "year" in parts and len(parts) > 1 else {}


def _is_date_alone(column: pd.Series) -> bool:
    given = column.dropna()
    if column.dtype.kind == "M":
        return bool((given == given.dt.normalize()).all())
    if column.dtype.kind in "iuf":
        return bool((given % 1 == 0).all() and (given < 1e8).all() and (given > 3000).all())
    return not given.astype(str).str.replace(r"\b00:00(:00)?$", "", regex=True).str.contains(r":|\dT\d|\d{9}").any()


def _is_clock(column: pd.Series) -> bool:
    """Whether a column holds times of day: 13:30, 13.5, 1330, or a spreadsheet's fraction of a day."""
    if _look(column) != NUMBER:
        return _look(column) == HOUR
    values = _numbers(column)
    if not len(values) or values.min() < 0:
        return False
    digits = values.max() >= 100 and values.max() <= 240_000 and np.all(values % 1 == 0) and np.all(values % 100 < 60)
    return bool(values.max() <= 24 or digits)


def _with_clock(parts: Parts, frame: pd.DataFrame, looks: dict[str, str]) -> Parts:
    """Add the columns that hold the time of day, if there are any."""
    columns = list(looks)
    free = [name for name in columns if name not in parts.values()]
    beside = columns[max(map(columns.index, parts.values())) + 1 :][:1]
    clocks = [name for name in free if looks[name] == HOUR and (names_time(name) or name in beside)]
    if plain_name(parts.get("stamp")) != "time" or not frame[parts["stamp"]].is_unique:
        clocks += [name for name in free if part_name(name) in _CLOCK_NAMES and _is_clock(frame[name])]
    clocks += [name for name in beside if part_name(name) == "h" and _numbers_hours(frame, name, parts)]
    if "hour" in parts or not clocks:
        return parts
    parts = parts | {"hour": clocks[0]}
    for part, before in (("minute", "hour"), ("second", "minute")):
        if before in parts and looks[parts[before]] == NUMBER:
            at = columns.index(parts[before])
            near = [name for name in columns[max(at - 1, 0) : at + 2] if name not in parts.values()]
            extremes = {"min"} if "max" in map(part_name, columns) else set()
            found = [name for name in near if part_name(name) in PARTS[part] - extremes]
            if found and (part == "second" or np.all(_numbers(frame[found[0]]) % 1 == 0)):
                parts[part] = found[0]
    return parts


def _numbers_hours(frame: pd.DataFrame, name: str, parts: Parts) -> bool:
    """Whether a column 'H' counts the hours of days that are repeated. It may as well be a stage."""
    hours, again = _numbers(frame[name]), frame.duplicated(list(parts.values())).to_numpy()
    hourly = len(hours) == len(frame) > 2 and np.median(np.diff(hours) % 24) == 1
    return bool(hourly and again.any() and _is_clock(frame[name]))


def _in_given_order(named: list[str], looks: dict[str, str], sample: pd.DataFrame) -> Parts:
    """The parts for a list of columns: a date and a clock; or the year, then month and day or day of the year."""
    clock, calendar = ["hour", "minute", "second"], _calendar(looks)
    if calendar:
        rest = [name for name in named if name not in calendar.values()]
        return calendar | dict(zip(clock, rest, strict=False))
    first = _numbers(sample[named[0]])
    if looks[named[0]] == DATE or (len(first) and first.min() > 3000):
        order = ["stamp", *clock]
    elif looks[named[0]] == NUMBER:
        order = ["year", "doy"] if _numbers(sample[named[1]]).max(initial=0) > 12 else ["year", "month", "day"]
        order += clock
    else:
        order = []
    if len(named) > len(order):
        raise ResidlensError(
            f"Columns {listing(named)} do not make a time. List a date and a clock, or year, month, day, hour, minute."
        )
    return dict(zip(order, named, strict=False))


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

    def closes_days(self, frame: pd.DataFrame, times: pd.Series) -> bool:
        """Whether midnight is written 24:00, as it is where each stamp ends a period."""
        cells = frame[self.parts.get("hour") or next(iter(self.parts.values()))]
        if cells.dtype.kind == "M":
            return False
        first = times.iloc[:_ROWS_TO_MIDNIGHT]
        cells = cells.iloc[np.flatnonzero(first == first.dt.normalize())[:100]].astype(str)
        before = "^" if "hour" in self.parts else r"(?:\d[ T_,]+|^\d{8})"
        written = cells.str.contains(rf"{before}24(?::?00){{0,2}}(?:\.0+)?(?:$|[ Z+-]\D|[+-]|Z)")
        return bool(len(cells) and written.all())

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
        if self.options.origin and is_numeric(column):
            zero, unit = self.options.origin.zero, self.options.origin.unit
            notes.append(f"The numbers in {name!r} count steps of {duration_text(unit, True)}, with 0 at {zero}.")
            return counted_from(zero, plain_numbers(column, name), unit)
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
        distinct = column.drop_duplicates()
        if not is_numeric(distinct) and distinct.astype(str).str.contains(r"(?i)[:h]|\d ?(?:utc|gmt|z)").any():
            text = distinct.astype("string").str.strip()
            text, row = text.mask(text.str.lower().isin(NO_VALUE)), pd.Index(distinct).get_indexer(column)
            clocks = parse_times("2000-01-01 " + text, name, [])[0] if days.tz is None else None
            if clocks is not None and clocks.tz is None:
                return days + (clocks - pd.Timestamp("2000-01-01"))[row]
            text = text.iloc[row].set_axis(frame.index)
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
    hundredths = set((100 * (pd.unique(hours[np.isfinite(hours)]) % 1)).round(6))
    twelfths = {round(100 * n / 12) for n in range(12)}
    return "hh.mm" if hundredths <= set(range(60)) and not hundredths <= twelfths else "hour"
