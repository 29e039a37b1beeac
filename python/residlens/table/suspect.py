"""Observations that were probably never measured: flat lines, straight-line infill and repeated codes.

A stretch is judged by the record's own habits, and by nothing else. Where values at that level often repeat, as when
they are coarsely rounded, a flat stretch must be far longer to be a surprise. Where such stretches are a
habit, as below a dam, they are not suspect.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from residlens.table.contract import Run

COLUMNS = ["site", "start", "end", "kind", "rows", "value"]
FLAT, STRAIGHT, REPEATED = "flat line", "straight line", "repeated value"
LEFT_OUT = "a suspect observation"
_SHORTEST = 10  # rows
_NEIGHBOURS = 200  # runs of a similar level, which show what is usual there
_OUTLASTS = 5  # times the longest stretches that are usual
_LEVELS = 15  # distinct values beside a flat stretch
_LONG_LINE = 1000  # rows times steps of rounding; a recession can pass for a shorter line
_SET_POINT = 3  # stretches at one level
_HABIT = 8  # stretches at a site
_BOUND = 0.02  # of the other values may lie beyond a floor or a ceiling

Stretch = tuple[str, np.ndarray]  # a kind, and positions


def find_suspect(run: Run) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each suspect stretch, and whether each of the run's sorted rows is suspect."""
    measured = np.flatnonzero(np.isfinite(run.observed) & (run.censored == 0))
    suspect, found = np.zeros(len(run.order), bool), []
    for rows in np.split(measured, np.flatnonzero(np.diff(run.site[measured])) + 1):
        for kind, places in _stretches(run.observed[rows], run.tick[rows]) if len(rows) > 3 * _SHORTEST else ():
            first, last = rows[places[0]], rows[places[-1]]
            value = np.nan if kind == STRAIGHT else run.observed[first]
            found.append((run.sites[first], run.times[first], run.times[last], kind, len(places), value))
            suspect[rows[places]] = True
    return pd.DataFrame(found, columns=COLUMNS), suspect


def without_suspect(run: Run) -> Run:
    """The run with suspect observations missing. They are counted in ``left_out`` and named in ``notes``."""
    return leaving_out(run, *find_suspect(run))


def leaving_out(run: Run, stretches: pd.DataFrame, suspect: np.ndarray) -> Run:
    """``without_suspect``, for what ``find_suspect`` gave."""
    if not (count := int(suspect[run.paired].sum())):
        return run
    observed, note = np.where(suspect, np.nan, run.observed), f"{suspect_text(stretches)} They are left out."
    return replace(run, observed=observed, left_out=run.left_out | {LEFT_OUT: count}, notes=[*run.notes, note])


def suspect_text(stretches: pd.DataFrame, most: int = 4) -> str:
    """A sentence that names the longest stretches."""
    longest, named = stretches.sort_values("rows", ascending=False, kind="stable"), []
    for one in longest.head(most).itertuples():
        span = " to ".join(str(time).removesuffix(" 00:00:00") for time in (one.start, one.end))
        what = {
            FLAT: f"a flat line at {one.value:.6g} for {one.rows:,} rows, from {span}",
            STRAIGHT: f"a straight line for {one.rows:,} rows, from {span}",
            REPEATED: f"the value {one.value:.6g}, far from all others, in {one.rows:,} rows from {span}",
        }[one.kind]
        named.append(what + (f" at site {one.site}" if one.site else ""))
    more = f"; and {len(longest) - most:,} more" if len(longest) > most else ""
    return f"{longest['rows'].sum():,} observations are suspect: {'; '.join(named)}{more}."


def _stretches(values: np.ndarray, tick: np.ndarray) -> Iterator[Stretch]:
    """One site's, whose values are in time order."""
    codes = _isolated(values)
    yield from ((REPEATED, np.flatnonzero(values == code)) for code in codes)
    rest = np.flatnonzero(~np.isin(values, codes))
    values, tick = values[rest], tick[rest]
    if not np.ptp(values):
        return
    flat = [one for one in _surprising(values, np.diff(values) == 0) if _interrupts(values, one)]
    levels = [values[one[0]] for one in flat]
    flat = [one for one in flat if levels.count(values[one[0]]) < _SET_POINT]
    yield from ((FLAT, rest[one]) for one in flat)
    yield from ((STRAIGHT, rest[one]) for one in _straight(values, tick))


def _isolated(values: np.ndarray) -> list[float]:
    """Repeated values at either end, further from the rest than the nearest twentieth of those spans."""
    distinct, counts = np.unique(values, return_counts=True)
    visits = np.unique(values[np.append(True, np.diff(values) != 0)], return_counts=True)[1]
    near, found = max(len(distinct) // 20, 10), []
    for sign in (1, -1) if len(distinct) > 2 * near else ():
        levels, times = sign * distinct[::sign], np.where(distinct < 0, counts, visits)[::sign]
        repeated = (times[:5] >= 3) & (levels[:5] != 0)
        repeated &= [
            sign * level < 0 <= np.median(distinct) or not _approached(values, values == sign * level, sign)
            for level in levels[:5]
        ]
        for count in range(int(np.cumprod(repeated).sum()), 0, -1):
            gap, rest = levels[count] - levels[count - 1], levels[count:]
            # Below zero, where nothing else is, a smaller gap is enough.
            if gap > rest[2 if sign == 1 and levels[count - 1] < 0 <= rest[0] else near] - rest[0]:
                found += list(sign * levels[:count])
                break
    return found


def _interrupts(values: np.ndarray, flat: np.ndarray) -> bool:
    """Whether the record moves freely on each side of a flat stretch. Rounded values creep up to theirs."""
    sides = values[max(flat[0] - len(flat), 0) : flat[0]], values[flat[-1] + 1 :][: len(flat)]
    lively = all(len(np.unique(side)) >= min(0.8 * len(side), _LEVELS) for side in sides)
    return lively and not _is_bound(values, flat)


def _is_bound(values: np.ndarray, flat: np.ndarray) -> bool:
    """Whether a river may rest at this level: dry or frozen, or at its least release or its greatest intake."""
    others, level = np.delete(values, flat), values[flat[0]]
    if level == 0:  # An outage that was filled with zeros comes once, out of nowhere.
        return bool(np.any(others == 0)) or _approached(values, values == 0, 1 if np.median(others) > 0 else -1)
    beyond = min(np.mean(others < level), np.mean(others > level))
    return bool(beyond == 0 or (beyond <= _BOUND and np.sum(others == level) >= _SHORTEST))


def _approached(values: np.ndarray, held: np.ndarray, sign: int) -> bool:
    """Whether the rows beside those ``held`` are often among the lowest, or for a negative sign the highest."""
    beside = np.convolve(held, [1, 1, 1], "same").astype(bool) & ~held
    return bool(np.mean(sign * values[beside] <= np.quantile(sign * values[~held], 0.25)) >= 0.5)


def _surprising(values: np.ndarray, linked: np.ndarray) -> list[np.ndarray]:
    """Runs of rows, each ``linked`` to the next, that are rare, and far outlast the others of a similar level."""
    run = np.append(0, np.cumsum(~linked))
    lengths, starts, found = np.bincount(run), np.flatnonzero(np.append(True, ~linked)), []
    long = np.flatnonzero(lengths >= _SHORTEST)
    if len(long) and len(lengths) > 2 * _SHORTEST:
        level = np.bincount(run, values) / lengths
        high = lengths[level > np.quantile(values, 0.25)]  # Low flows stand still for reasons of their own.
        order = np.argsort(level, kind="stable")
        for one, place in zip(long, np.argsort(order)[long], strict=True):
            similar = lengths[order[max(place - _NEIGHBOURS // 2, 0) : place + _NEIGHBOURS // 2]]
            if lengths[one] >= _OUTLASTS * np.sort(similar)[-_HABIT] and np.sum(high >= lengths[one] / 2) < _HABIT:
                found.append(starts[one] + np.arange(lengths[one]))
    return found


def _straight(values: np.ndarray, tick: np.ndarray) -> list[np.ndarray]:
    """The inner rows of sloping stretches that lie on a line, to within the rounding of the values."""
    rounding = max(np.diff(np.unique(values)).min(), 2e-7 * np.abs(values).max())
    between = values[:-2] + (values[2:] - values[:-2]) * (tick[1:-1] - tick[:-2]) / (tick[2:] - tick[:-2])
    on_line = np.pad(np.abs(values[1:-1] - between) <= 0.51 * rounding, 1)
    found = []
    for rows in _surprising(values, on_line[:-1] & on_line[1:]):
        misfit = values[rows] - np.interp(tick[rows], tick[rows[[0, -1]]], values[rows[[0, -1]]])
        rise = np.ptp(values[rows]) / rounding
        if rise >= max(_LEVELS, _LONG_LINE / len(rows)) and np.abs(misfit).max() <= 1.01 * rounding:
            found.append(rows)
    return found
