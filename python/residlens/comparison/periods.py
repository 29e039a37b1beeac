"""Periods that a user names: hours of the day, months, a span of dates or steps, or a column of true and false."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.features.calendar import position
from residlens.table.contract import Run
from residlens.table.times import DAY

_MONTHS = "january february march april may june july august september october november december"
_DATE = re.compile(r"\d{4}(-\d\d?){0,2}(?:(?<=-\d\d)[ T]\d\d?(:\d\d){0,2}(\.\d+)? ?(?P<zone>Z|[+-]\d\d:?\d\d)?)?")
_FORMS = "Write '21:00-06:00', 'Jun-Aug', '2019-08-10 to 2019-08-14', or the name of a column of true and false."


def period_rows(periods: Any, table: pd.DataFrame, run: Run) -> dict[str, np.ndarray]:
    """For each period by name, which of the run's sorted rows lie in it."""
    if periods is None:
        return {}
    if not isinstance(periods, Mapping):
        several = isinstance(periods, list | tuple) and not (_is_pair(periods, table) or _is_mask(periods))
        periods = {_text(period): period for period in (periods if several else [periods])}
    found = {}
    for name, period in periods.items():
        text = _text(period)
        try:
            if _is_mask(period):
                raise ValueError("true and false must be a column of the table, so that they stay with their rows")
            found[str(name)] = _flags(table[text])[run.order] if text in table.columns else _within(text, run)
        except (ValueError, TypeError) as error:
            raise ResidlensError(f"Cannot use the period {text!r}: {error}. {_FORMS}") from None
    return found


def _is_pair(given: Any, table: pd.DataFrame) -> bool:
    """Whether two items are a start and an end, and not two periods. Two months or dates are so only in a tuple."""
    texts = [str(end) for end in given if not isinstance(end, list | tuple) and str(end) not in table.columns]
    return len(given) == len(texts) == 2 and all(
        re.fullmatch(r"[\d:.]+", end)
        or ((isinstance(given, tuple) or ":" in end) and (end.isalpha() or _DATE.fullmatch(end)))
        for end in texts
    )


def _is_mask(period: Any) -> bool:
    if isinstance(period, list | tuple):
        return len(period) > 0 and isinstance(period[0], bool | np.bool_)
    return pd.api.types.is_bool_dtype(getattr(period, "dtype", None))


def _text(period: Any) -> str:
    if _is_mask(period):
        return "True, False..."
    return " to ".join(map(str, period)) if isinstance(period, list | tuple | np.ndarray) else str(period)


def _flags(column: pd.Series) -> np.ndarray:
    if not column.dropna().isin([0, 1]).all():
        raise ValueError("that column holds more than true and false")
    return column.isin([1]).to_numpy()


def _within(text: str, run: Run) -> np.ndarray:
    times, ends = run.times, re.split(r"\s+to\s+|\s*–\s*|\s+-\s+|/(?=\d{4}-)", text.strip())
    if len(ends) == 1 and not re.match(r"\d{4}-\d\d(-|$)", ends[0]):
        ends = ends[0].split("-")
    if len(ends) > 2:
        raise ValueError("it has more than a start and an end")
    start, end = ends[0].strip(), ends[-1].strip()
    if not isinstance(times, pd.DatetimeIndex):
        if not all(re.fullmatch(r"-?[\d.]+", step) for step in (start, end)):
            raise ValueError("the table's times are step numbers, so give steps, such as '100 to 200'")
        return np.asarray((times >= float(start)) & (times <= float(end)))
    if start.isalpha():
        return _around(times.month.to_numpy(), _month(start), _month(end) + 1)
    if re.match(r"\d{4}(-|$)", start):
        return _dates(times, start, end)
    if _hour(start) == _hour(end):
        raise ValueError("it needs a start and a different end")
    hours = position(times, "hour")
    if run.roles.step >= DAY and np.ptp(hours) <= 1:  # summer time may move a daily stamp by an hour
        raise ValueError("it names hours of the day, but the table has one value a day or fewer")
    return _around(hours, _hour(start), _hour(end))


def _dates(times: pd.DatetimeIndex, start: str, end: str) -> np.ndarray:
    """From the start of one year, month, day or time to the end of another. With no zone, use the table's clock."""
    ends = []
    for text, side in ((start, "start_time"), (end, "end_time")):
        if not (found := _DATE.fullmatch(text)) or int(text[:4]) < 1000:
            raise ValueError(f"{text!r} is not a date like 2019-08-10 or 2019-08-10 06:00")
        moment = getattr(pd.Period(text.removesuffix(found["zone"] or "").strip()), side)
        if found["zone"] and times.tz is None:
            raise ValueError("it has a time zone, but the table's times have none")
        ends.append(moment.tz_localize(pd.Timestamp(text).tz) if found["zone"] else moment)
    first, last = ends
    if (first.tz is None) != (last.tz is None):
        raise ValueError("only one of its ends has a time zone")
    if first > last:
        raise ValueError("it ends before it starts")
    clock = times if first.tz else times.tz_localize(None)
    return np.asarray((clock >= first) & (clock <= last))


def _around(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """From ``start`` up to ``end``, through midnight or the new year if need be."""
    return (values >= start) & (values < end) if start < end else (values >= start) | (values < end)


def _month(word: str) -> int:
    for number, month in enumerate(_MONTHS.split(), 1):
        if len(word) >= 3 and month.startswith(word.lower()):
            return number
    raise ValueError(f"{word!r} is not a month")


def _hour(text: str) -> float:
    if re.fullmatch(r"\d\d?\.(?!00)[0-5]\d", text):
        raise ValueError(f"{text!r} could be hours and minutes, or decimal hours, so give it with a colon")
    if found := re.fullmatch(r"(\d{1,2}(?:\.\d+)?)(?::([0-5]\d))?(?::([0-5]\d))?", text):
        hours, minutes, seconds = (float(part or 0) for part in found.groups())
        if (hour := hours + minutes / 60 + seconds / 3600) <= 24:
            return hour
    raise ValueError(f"{text!r} is not a time of day")
