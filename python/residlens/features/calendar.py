"""The hour and the season, where the record can show them."""

import numpy as np
import pandas as pd

from residlens.table.times import DAY, YEAR, ticks

_PERIODS = {"hour": DAY, "season": YEAR}


def cycles(times: pd.Index, step: float) -> list[str]:
    """The cycles that the step resolves and the record repeats. A cycle seen only once would stand for the date."""
    if not isinstance(times, pd.DatetimeIndex):
        return []
    span = np.ptp(ticks(times)) + step
    return [
        name
        for name, period in _PERIODS.items()
        if step <= period / 2 and span >= 1.5 * period and np.ptp(position(times, name)) > 0
    ]


def position(times: pd.DatetimeIndex, cycle: str) -> np.ndarray:
    """The hour of the day, or the day of the year, by the clock of the timestamps' own zone."""
    if cycle == "hour":
        return (times.hour + times.minute / 60 + times.second / 3600).to_numpy(dtype=float)
    return times.day_of_year.to_numpy(dtype=float)


def sine_cosine(times: pd.DatetimeIndex, cycle: str) -> np.ndarray:
    """A cycle as two columns, so that its end meets its start."""
    angle = 2 * np.pi * position(times, cycle) / (24 if cycle == "hour" else 365.25)
    return np.column_stack([np.sin(angle), np.cos(angle)])


def harmonics(times: pd.DatetimeIndex, cycle: str) -> np.ndarray:
    """The sines and cosines of a cycle's first three harmonics."""
    turn = sine_cosine(times, cycle) @ [1j, 1]
    return np.column_stack([part for power in (1, 2, 3) for part in ((turn**power).imag, (turn**power).real)])
