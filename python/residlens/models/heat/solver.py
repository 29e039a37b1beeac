"""The heat equation of a reach, by implicit upwind finite volumes.

Taking continuity out of d(AT)/dt + d(QT)/dx = Q_L T_L + W q / (rho c) leaves, for a cell of volume V and surface S,

    V (T - T_old) / dt = Q_in (T_upstream - T) + sum of Q_L (T_L - T) + S q(T) / (rho c).

Water flows one way, so one sweep downstream solves a step. Each new T is a weighted mean of the temperatures that feed
it, plus the exchange at that same T: no step or spacing can make it oscillate. It is accurate to first order.

``cells`` is field x step x cell, with the fields of ``Exposure`` and then those of ``Flow``.
"""

import numpy as np

from residlens.errors import ResidlensError
from residlens.kernels import kernel
from residlens.models.heat.channel import Channel, Flow
from residlens.models.heat.fluxes import HEAT_CAPACITY, Exposure, fluxes
from residlens.progress import progress

MOST_CELLS = 100_000
MOST_CELL_STEPS = 2e10
_CELL_STEPS_AT_ONCE = 2**15
_FOR_EVER = 1e12  # seconds: one step of this length reaches the steady state
_PROBE = 1e-3  # K, for the slope of the net flux
_LINEAR = 0.1  # K. Over so small a change, the flux departs from its tangent by about 0.01 W/m².
_FURTHEST = 10.0  # K, for one Newton step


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
    """Time x site x output, for sorted ``ticks`` and ``sites``. The first output is the temperature.

    The steps are taken a few at a time, so that ``cells`` stays small.
    """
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
            _advance(
                water, seconds, channel.inlet("upstream_temp", tick), channel.cells(tick), slot, edges, *methods, out
            )
            done(len(number))
    return out


def _start(channel: Channel, tick: np.ndarray) -> tuple[np.ndarray, float]:
    """The first temperatures, and a step that either keeps them or brings them to the steady state."""
    given = "initial_temp" in channel.fields
    start = channel.fields["initial_temp" if given else "upstream_temp"].at(tick, channel.edges[1:])[0]
    return np.maximum(start, np.zeros(len(channel.edges) - 1)), 1 / _FOR_EVER if given else _FOR_EVER


@kernel()
def _settle(water: float, weight: float, heat: float, area: float, at: Exposure, penman: bool, dingman: bool) -> float:
    """Solve ``weight * T = heat + area * q(T)`` by Newton's method, from ``water``. Ice is not modelled: T >= 0."""
    furthest, change = _FURTHEST, 0.0
    for _ in range(100):
        net = sum(fluxes(water, at, penman, dingman))
        slope = min((sum(fluxes(water + _PROBE, at, penman, dingman)) - net) / _PROBE, 0.0)
        wanted = (heat + area * net - weight * water) / (weight - area * slope)
        if wanted * change < 0:  # it overshot, as it can at a kink in the flux
            furthest = abs(change) / 2
        change = max(min(wanted, furthest), -furthest, -water)
        water += change
        if abs(change) < _LINEAR:
            break
    return water


@kernel()
def _advance(
    water: np.ndarray,
    seconds: np.ndarray,
    inlet: np.ndarray,
    cells: np.ndarray,
    slot: np.ndarray,
    edges: np.ndarray,
    penman: bool,
    dingman: bool,
    out: np.ndarray,
) -> None:
    """Take ``water``, the cells' temperatures, through steps of those ``seconds``.

    A step whose ``slot`` is not negative is recorded in ``out[slot]``, at each of the sorted cell ``edges``: the
    temperature there and then, if there is room, each flux averaged over the surface upstream.
    """
    gained = np.zeros(out.shape[2] - 1)
    for step in range(len(seconds)):
        above, site, wetted = inlet[step], 0, 0.0
        gained[:] = 0
        for cell in range(len(water)):
            c = cells[:, step, cell]
            at = Exposure(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9])
            flow = Flow(c[10], c[11], c[12], c[13], c[14], c[15], c[16])
            kept = flow.volume / seconds[step]
            weight = kept + flow.upstream + flow.groundwater + flow.tributary
            heat = kept * water[cell] + flow.upstream * above
            heat += flow.groundwater * flow.groundwater_temp + flow.tributary * flow.tributary_temp
            above = water[cell] = _settle(water[cell], weight, heat, flow.surface / HEAT_CAPACITY, at, penman, dingman)
            if slot[step] < 0:
                continue
            if len(gained):
                for kind, flux in enumerate(fluxes(above, at, penman, dingman)):
                    gained[kind] += flow.surface * flux
                gained[-2] += HEAT_CAPACITY * flow.groundwater * (flow.groundwater_temp - above)
                gained[-1] += HEAT_CAPACITY * flow.tributary * (flow.tributary_temp - above)
                wetted += flow.surface
            while site < len(edges) and edges[site] <= cell + 1:
                out[slot[step], site, 0] = above if edges[site] else inlet[step]
                for kind in range(len(gained)):
                    out[slot[step], site, kind + 1] = gained[kind] / wetted
                site += 1
