"""Rows for the steps that have no observation, so that the drivers keep their history through a join."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.table.join.align import Axis
from residlens.table.join.parts import Part
from residlens.table.times import DAY, ticks
from residlens.table.values import is_numeric

_LEAD_IN = 365  # steps before a site's first sparse observation
_MOST_ADDED = 2_000_000
_HOUR = 3600.0


def with_history(observed: Axis, sources: list[Axis], pace: float | None) -> tuple[Axis, np.ndarray]:
    """``observed`` with the steps between its rows, and each new row's position in ``observed``, or -1 if it is added.

    ``pace`` is the step that suits sparse observations; with None, they keep their own.
    """
    step = _step(observed, pace)
    sparse = step != observed.step
    months = observed.calendar == "M"
    # Days and months are counted on the clock, since they differ in length.
    unit = "M" if months else "D" if observed.dated and step % DAY == 0 and _on_the_clock(observed) else None
    position, size = (
        _positions(observed.times, unit, observed.tick),
        observed.months if months else step / DAY if unit else step,
    )
    ends = [_positions(_on_clock(s.times[[s.tick.argmin()]], observed.times), unit, s.tick.min()) for s in sources]
    first = np.diff(observed.site, prepend=-1) != 0
    counts = np.where(first, _LEAD_IN * sparse, np.round(np.diff(position, prepend=0) / size) - 1)
    counts = np.clip(np.minimum(counts, (position - min(map(np.min, ends))) // size + 1), 0, None).astype(np.int64)
    if counts.sum() > _MOST_ADDED:  # The steps nearest before each observation are kept.
        counts = np.minimum(counts, _MOST_ADDED // np.count_nonzero(counts))

    # Steps are counted back from each observation, so that its lags fall on rows.
    row = np.repeat(np.arange(len(counts)), counts + 1)
    back = np.cumsum(counts + 1)[row] - 1 - np.arange(len(row))
    times = _earlier(observed.times[row], back * size, unit).where(back > 0, observed.times[row])
    return replace(observed, times=times, site=observed.site[row], every=step), np.where(back == 0, row, -1)


def _step(observed: Axis, pace: float | None) -> float:
    """The observations' own step, unless they are sparse: irregular, or more than a day apart."""
    if pace is None or observed.calendar == "M" or observed.kind == "period":
        return observed.step
    sparse = observed.regularity <= 0.5
    if observed.dated:
        sparse |= observed.step > 1.25 * DAY
        pace = max(pace, DAY if observed.calendar else _HOUR)
    return pace if sparse and (not len(observed.gaps) or pace < observed.step) else observed.step


def _on_the_clock(observed: Axis) -> bool:
    """False for rows that keep one time of day in UTC, and so change theirs when the clocks do."""
    return len(np.unique(observed.tick % DAY)) > 1 or len(np.unique(ticks(observed.times.tz_localize(None)) % DAY)) == 1


def _on_clock(times: pd.Index, like: pd.Index) -> pd.Index:
    return times.tz_convert(like.tz) if getattr(times, "tz", None) else times


def _positions(times: pd.Index, unit: str | None, tick: np.ndarray) -> np.ndarray:
    return times.tz_localize(None).to_period(unit).asi8 if unit else tick


def _earlier(times: pd.Index, back: np.ndarray, unit: str | None) -> pd.Index:
    if not isinstance(times, pd.DatetimeIndex):
        return times - (back.astype(times.dtype) if times.dtype.kind == "i" else back)
    if unit is None:
        return times - (back * 1e6).round().astype("timedelta64[us]")
    clock = times.tz_localize(None)
    periods = clock.to_period(unit)
    shifted = periods - back.astype(np.int64)
    if unit == "M" and clock.is_month_end.all():
        periods, shifted = periods + 1, shifted + 1
    clock = shifted.to_timestamp() + (clock - periods.to_timestamp())
    return clock.tz_localize(times.tz, np.ones(len(clock), dtype=bool), "shift_forward")


def assembled(
    base: Part, order: np.ndarray, axis: Axis, origin: np.ndarray, useful: np.ndarray, joined: dict[str, Any]
) -> pd.DataFrame:
    """``base``, which ``order`` sorts, with the ``joined`` columns and the ``useful`` rows of ``axis``.

    If no row is added, the base keeps its order and labels. Otherwise rows are sorted, and those with no place go last.
    An added row has its time, and the base's labels that never change at its site.
    """
    take, own = pd.api.extensions.take, np.flatnonzero(origin >= 0)
    if useful.sum() == len(own):
        table, places = base.frame, np.full(len(base.frame), -1)
        places[order] = own
    else:
        kept, unplaced = np.flatnonzero(useful), np.setdiff1d(np.arange(len(base.frame)), order)
        places = np.append(kept, np.full(len(unplaced), -1))
        rows = np.append(np.append(order, -1)[origin[kept]], unplaced)
        following = np.append(order[np.searchsorted(own, kept)], unplaced)
        columns = {}
        for name, column in base.frame.items():
            fixed = name == base.site or (not is_numeric(column) and _fixed(column.iloc[order], axis.site[own]))
            columns[name] = take(column.array, following if fixed else rows, allow_fill=True)
        times = axis.times[kept]
        columns["time"] = (times.append(pd.Index(base.frame["time"].array[unplaced])) if len(unplaced) else times).array
        table = pd.DataFrame(columns)
    added = {name: take(values, places, allow_fill=True) for name, values in joined.items()}
    return pd.DataFrame({name: column.array for name, column in table.items()} | added).set_axis(table.index)


def _fixed(labels: pd.Series, site: np.ndarray) -> bool:
    return not np.any(np.diff(pd.factorize(labels.astype(str))[0])[np.diff(site) == 0])
