"""What a part of the model might vary with: the calendar, a driver, its recent history, or the simulation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.features.calendar import cycles, position, sine_cosine
from residlens.table.contract import Run
from residlens.table.times import duration_text

# Real runs go to the families in this order. In the test each has the same chance to win, whatever its size.
FAMILIES = ALWAYS, SEASON, FROST, LEVEL, HISTORY, SIMULATED, HOUR = (
    "always",
    "season",
    "below zero",
    "level",
    "history",
    "simulated",
    "hour",
)
_HISTORY_STEPS = 30
_WINDOW_HOURS = (2, 3, 5, 8)
_RAREST = 0.02
_MOST_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Condition:
    """g(t), as all rows x columns: true while the condition holds, a window of hours, or the season's two waves."""

    family: str
    name: str
    when: str
    values: np.ndarray


def conditions(run: Run, simulated: np.ndarray, rows: np.ndarray) -> list[Condition]:
    """Those that the ``rows`` which choose a change can tell from a constant. None looks at the observations."""
    found: dict[bytes, Condition] = {}
    for one in sorted(_all(run, simulated, rows), key=lambda one: FAMILIES.index(one.family)):
        if one.family in (ALWAYS, SEASON) or _RAREST < one.values[rows].mean() < 1 - _RAREST:
            found.setdefault(one.values[rows].tobytes(), one)
    return list(found.values())


def _all(run: Run, simulated: np.ndarray, rows: np.ndarray) -> Iterator[Condition]:
    yield Condition(ALWAYS, ALWAYS, "at all times", np.ones((len(simulated), 1), bool))
    shown = cycles(run.times[rows], run.roles.step)
    if SEASON in shown:
        yield Condition(SEASON, SEASON, "", sine_cosine(run.times, SEASON))
    if HOUR in shown:
        hour = position(run.times, HOUR)[:, None]
        for length in _WINDOW_HOURS:
            for start in range(24):
                when = f"from {start:02}:00 to {(start + length) % 24:02}:00"
                # A window is half open at those hours: the filter would punish a sudden edge that is a little off.
                phase = np.minimum((hour - start + length / 2) % 24 / (2 * length), 1)
                yield Condition(HOUR, HOUR, when, np.sin(np.pi * phase).round(9) ** 2)
    recent = duration_text(_HISTORY_STEPS * run.roles.step, run.roles.dated)
    for name, column in run.drivers.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            for level in column.value_counts().index[:_MOST_LEVELS]:
                yield Condition(LEVEL, str(name), f"when {name} is {level}", (column == level).to_numpy()[:, None])
            continue
        values = column.to_numpy()
        if np.nanquantile(values, _RAREST) < -0.05 * np.nanstd(values):
            yield Condition(FROST, str(name), f"when {name} is below 0", values[:, None] < 0)
        yield from _quartiles(LEVEL, str(name), str(name), values, rows)
        mean = column.groupby(run.site).rolling(_HISTORY_STEPS, min_periods=1).mean().to_numpy()
        yield from _quartiles(HISTORY, f"recent {name}", f"the mean of {name} over the last {recent}", mean, rows)
    if run.roles.site is None or len(run.sites.categories) == 1:
        yield from _quartiles(SIMULATED, SIMULATED, "the simulation", simulated, rows)
        return
    rank = pd.Series(simulated).groupby(run.site).rank(pct=True).to_numpy()[:, None]
    for word, holds in (("lowest", rank <= 0.25), ("highest", rank > 0.75)):
        yield Condition(SIMULATED, SIMULATED, f"when the simulation is in the {word} quarter of its site's", holds)
    for code, site in enumerate(
        run.sites.categories[:_MOST_LEVELS] if len(run.sites.categories) <= _MOST_LEVELS else []
    ):
        yield Condition(LEVEL, "site", f"at site {site}", run.site[:, None] == code)


def _quartiles(family: str, name: str, words: str, values: np.ndarray, rows: np.ndarray) -> Iterator[Condition]:
    """The lowest and the highest quarter, cut at round numbers."""
    known = values[rows][np.isfinite(values[rows])]
    if not len(known) or np.ptp(known) == 0:
        return
    low, high = np.quantile(known, [0.25, 0.75])
    low, high = np.round([low, high], 1 - int(np.floor(np.log10(high - low or known.std())))) + 0.0
    yield Condition(family, name, f"when {words} is at most {low:.6g}", values[:, None] <= low)
    yield Condition(family, name, f"when {words} is above {high:.6g}", values[:, None] > high)
