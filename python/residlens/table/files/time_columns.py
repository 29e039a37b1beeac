"""Which of a file's columns hold its times."""

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import how_to_give, matching, names_labels, no_such_column, plain_name, words
from residlens.table.files.cells import BLANK, DATE, HOUR, NUMBER, look
from residlens.table.files.names import PARTS, TIME_WORDS, names_time, part_name, unnamed
from residlens.table.files.options import ReadOptions
from residlens.table.numbered_times import DATE_WORDS, likely_meaning
from residlens.table.values import spread_rows

Parts = dict[str, str]  # "stamp", "zone", or a key of PARTS: the column that holds it

_ZONE_NAMES = {"tzcd", "tz", "timezone", "utcoffset"}
_CLOCK_NAMES = PARTS["hour"] | {"time", "zeit", "uhrzeit", "tid", "tijd", "timeofday", "clock"}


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
    if len(named) < 2 and parts and (not parts.get("stamp") or _is_date_alone(sample[parts["stamp"]])):
        parts = _with_clock(parts, frame, looks)
    zones = [name for name in frame.columns if part_name(name) in _ZONE_NAMES and frame[name].dtype.kind == "O"]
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
