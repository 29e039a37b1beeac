"""Periods that a user names: hours of the day, months, a span of dates or steps, or a column of true and false."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.features.calendar import position
from residlens.table.contract import Run

_MONTHS = "january february march april may june july august september october november december"
_FORMS = "Write '21:00-06:00', 'Jun-Aug', '2019-08-10 to 2019-08-14', or the name of a column of true and false."


def period_rows(periods: Any, table: pd.DataFrame, run: Run) -> dict[str, np.ndarray]:
    """For each period by name, which of the run's sorted rows lie in it."""
    if periods is None:
        return {}
    if not isinstance(periods, Mapping):
        several = isinstance(periods, list | tuple) and not _is_pair(periods, table)
        periods = {_text(period): period for period in (periods if several else [periods])}
    found = {}
    for name, period in periods.items():
        text = _text(period)
        try:
            found[str(name)] = _flags(table[text])[run.order] if text in table.columns else _within(text, run.times)
        except (ValueError, TypeError) as error:
            raise ResidlensError(f"Cannot use the period {text!r}: {error}. {_FORMS}") from None
    return found


def _is_pair(given: Any, table: pd.DataFrame) -> bool:
    """Whether a list of two is a start and an end, and not two periods."""
    return len(given) == 2 and all(
        not isinstance(end, list | tuple) and str(end) not in table.columns and re.fullmatch(r"[\d:.]+", str(end))
        for end in given
    )


def _text(period: Any) -> str:
    return " to ".join(map(str, period)) if isinstance(period, list | tuple | np.ndarray) else str(period)


def _flags(column: pd.Series) -> np.ndarray:
    if not column.dropna().isin([0, 1]).all():
        raise ValueError("that column holds more than true and false")
    return column.isin([1]).to_numpy()


def _within(text: str, times: pd.Index) -> np.ndarray:
    ends = re.split(r"\s+to\s+|\s*–\s*|\s+-\s+", text.strip())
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
        clock = times.tz_localize(None)
        first, last = pd.Period(start).start_time, pd.Period(end).end_time
        if first > last:
            raise ValueError("it ends before it starts")
        return np.asarray((clock >= first) & (clock <= last))
    if _hour(start) == _hour(end):
        raise ValueError("it needs a start and a different end")
    return _around(position(times, "hour"), _hour(start), _hour(end))


def _around(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """From ``start`` up to ``end``, through midnight or the new year if need be."""
    return (values >= start) & (values < end) if start < end else (values >= start) | (values < end)


def _month(word: str) -> int:
    for number, month in enumerate(_MONTHS.split(), 1):
        if len(word) >= 3 and month.startswith(word.lower()):
            return number
    raise ValueError(f"{word!r} is not a month")


def _hour(text: str) -> float:
    if found := re.fullmatch(r"(\d{1,2}(?:\.\d+)?)(?::([0-5]\d))?(?::([0-5]\d))?", text):
        hours, minutes, seconds = (float(part or 0) for part in found.groups())
        if (hour := hours + minutes / 60 + seconds / 3600) <= 24:
            return hour
    raise ValueError(f"{text!r} is not a time of day")
