"""When a cluster occurs: its hours, its months, its sites, and a period that is typical of it."""

import calendar
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from residlens.table.times import DAY, YEAR, ticks

REMAINDER = "the remainder"
_MOST_OF_IT = 0.7
_REMAINDER = 0.8  # of all rows
_CONTRAST = 0.25  # A span is named only if it holds this much more of the cluster than of the other rows.


def spans(times: pd.Index, cycle: str) -> Iterator[tuple[str, np.ndarray]]:
    """Every run of whole hours or months, in words and as a mask."""
    count, place = (24, np.asarray(times.hour)) if cycle == "hour" else (12, np.asarray(times.month) - 1)
    for length in range(1, count):
        for start in range(count):
            if cycle == "hour":
                words = f"{start:02d}:00 to {(start + length) % 24:02d}:00"
            else:
                words = " to ".join(dict.fromkeys(calendar.month_name[(start + k) % 12 + 1] for k in (0, length - 1)))
            yield words, (place - start) % count < length


def when(member: np.ndarray, times: pd.Index, cycles: list[str], sites: pd.Series | None) -> str:
    """The spans that hold most of a cluster and least of the rest, or 'at no special time'."""
    if member.mean() > _REMAINDER:  # Whatever span it fills, it fills the others too.
        return REMAINDER
    found = [_most_marked(member, spans(times, cycle)) for cycle in cycles]
    found.append(_most_marked(member, [_stretch(member, times)]))
    if sites is not None:
        found.append(_most_marked(member, _site_sets(member, sites)))
    return "mostly " + ", ".join(filter(None, found)) if any(found) else "at no special time"


def are_places(labels: pd.Index) -> bool:
    """Whether labels are depths or distances, whose ranges mean something, and not the numbers of gauges."""
    numbers = pd.to_numeric(labels, errors="coerce")
    return bool(len(labels) > 4 and numbers.notna().all() and not ((numbers % 1 == 0) & (numbers >= 1000)).all())


def peak_hour(times: pd.DatetimeIndex) -> float:
    """The circular mean of the hour of day."""
    angle = np.angle(np.exp(2j * np.pi * (times.hour + times.minute / 60).to_numpy() / 24).sum())
    return float(angle * 24 / (2 * np.pi) % 24)


def typical_period(
    typical: np.ndarray, times: pd.Index, site: np.ndarray, step: float, cycles: list[str]
) -> tuple[int, int]:
    """The first and last of the sorted rows in the window, at one site, that holds the most typical rows."""
    cycle = 2 * DAY if "hour" in cycles else YEAR if "season" in cycles else 0
    length, tick = max(cycle, (30 if cycle else 200) * step), ticks(times)
    place = tick - tick.min() + site * (np.ptp(tick) + 2 * length)
    first, stop = np.searchsorted(place, place - length / 2), np.searchsorted(place, place + length / 2, side="right")
    total = np.append(0, np.cumsum(typical))
    centre = int(((total[stop] - total[first]) * typical).argmax())
    return int(first[centre]), int(stop[centre] - 1)


def _most_marked(member: np.ndarray, candidates: Iterable[tuple[str, np.ndarray]]) -> str:
    held = [(mask[member].mean(), mask[~member].mean(), -mask.sum(), words) for words, mask in candidates]
    marked = [
        (own - others, size, -place, words)
        for place, (own, others, size, words) in enumerate(held)
        if own >= _MOST_OF_IT
    ]
    contrast, *_, words = max(marked, default=(0, 0, 0, ""))
    return words if contrast >= _CONTRAST else ""


def _stretch(member: np.ndarray, times: pd.Index) -> tuple[str, np.ndarray]:
    own = times[member].sort_values()
    first, last = own[int(0.03 * len(own))], own[int(0.97 * len(own))]
    mask = np.asarray((times >= first) & (times <= last))
    if not isinstance(times, pd.DatetimeIndex):
        return f"steps {first:.10g} to {last:.10g}", mask
    return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (first, last))), mask


def _site_sets(member: np.ndarray, sites: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """The few commonest sites, and for depths or distances the range that holds the cluster."""
    common = sites[member].value_counts().index
    for count in range(1, min(4, len(common)) + 1):
        chosen = [level for level in sites.cat.categories if level in common[:count]]
        yield f"at {sites.name} {' or '.join(chosen)}", sites.isin(chosen).to_numpy()
    if are_places(sites.cat.categories):
        codes = sites.cat.codes.to_numpy()
        for start in (0.0, 0.075, 0.15):
            low, high = np.quantile(codes[member], [start, start + 0.85], method="nearest")
            words = f"at {sites.name} {sites.cat.categories[low]} to {sites.cat.categories[high]}"
            yield words, (codes >= low) & (codes <= high)
