"""Choose the cells and the steps, and take the solver through them in pieces of bounded size."""

import numpy as np

from residlens.errors import ResidlensError
from residlens.models.heat.channel import Channel
from residlens.models.heat.solver import advance
from residlens.progress import progress

MOST_CELLS = 100_000
MOST_CELL_STEPS = 2e10
_CELL_STEPS_AT_ONCE = 2**15
_FOR_EVER = 1e12  # seconds: one step of this length reaches the steady state


def _pieces(knots: np.ndarray, longest: float) -> np.ndarray:
    """Into how many equal pieces, none above ``longest``, each interval is cut."""
    return np.maximum(np.ceil(np.diff(knots) / longest - 1e-9), 1)


def cell_edges(knots: np.ndarray, spacing: float | None) -> np.ndarray:
    """Edges at most ``spacing`` apart that include each of the sorted ``knots``."""
    pieces = _pieces(knots, knots[-1] / 100 if spacing is None else spacing)
    if pieces.sum() > MOST_CELLS:
        raise ResidlensError(
            f"The reach would have {pieces.sum():,.0f} cells; the limit is {MOST_CELLS:,}. Raise spacing=."
        )
    return np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), knots)


def solve(
    channel: Channel,
    ticks: np.ndarray,
    sites: np.ndarray,
    *,
    step: float | None,
    outputs: int,
    methods: tuple[bool, bool],
) -> np.ndarray:
    """Time x site x output, for sorted ``ticks`` and ``sites``. The first output is the temperature."""
    cells = len(channel.edges) - 1
    if step is None:
        step = max(60.0, float(np.median(np.diff(ticks))) / 15) if len(ticks) > 1 else 60.0
    recorded = np.append(0, _pieces(ticks, step).cumsum())
    if recorded[-1] * cells > MOST_CELL_STEPS:
        raise ResidlensError(
            f"{recorded[-1]:,.0f} steps of {cells:,} cells pass the limit of {MOST_CELL_STEPS:g}. "
            "Raise step= or spacing=."
        )
    steps, at_once = int(recorded[-1]) + 1, max(_CELL_STEPS_AT_ONCE // cells, 1)
    out, edges = np.empty((len(ticks), len(sites), outputs)), np.searchsorted(channel.edges, sites)
    water, first_step = _start(channel, ticks[:1])
    with progress("Solving the reach", steps) as done:
        for start in range(0, steps, at_once):
            number = np.arange(start - 1, min(start + at_once, steps))
            tick = np.interp(number, recorded, ticks)
            number, tick, seconds = number[1:], tick[1:], np.diff(tick)
            seconds[number == 0] = first_step
            slot = np.searchsorted(recorded, number)
            slot[recorded[slot] != number] = -1
            advance(
                water, seconds, channel.inlet("upstream_temp", tick), channel.cells(tick), slot, edges, *methods, out
            )
            done(len(number))
    return out


def _start(channel: Channel, tick: np.ndarray) -> tuple[np.ndarray, float]:
    """The first temperatures, and a step that either keeps them or brings them to the steady state."""
    given = "initial_temp" in channel.fields
    start = channel.fields["initial_temp" if given else "upstream_temp"].at(tick, channel.edges[1:])[0]
    return np.maximum(start, np.zeros(len(channel.edges) - 1)), 1 / _FOR_EVER if given else _FOR_EVER
