"""The heat equation of a reach, by implicit upwind finite volumes.

Taking continuity out of d(AT)/dt + d(QT)/dx = Q_L T_L + W q / (rho c) leaves, for a cell of volume V and surface S,

    V (T - T_old) / dt = Q_in (T_upstream - T) + sum of Q_L (T_L - T) + S q(T) / (rho c).

Water flows one way, so one sweep downstream solves a step. Each new T is a weighted mean of the temperatures that feed
it, plus the exchange at that same T: no step or spacing can make it oscillate. It is accurate to first order.

``cells`` is field x step x cell, with the fields of ``Exposure`` and then those of ``Flow``.
"""

from typing import Any, NamedTuple

import numpy as np

from residlens.kernels import kernel
from residlens.models.heat.fluxes import HEAT_CAPACITY, Exposure, fluxes

_PROBE = 1e-3  # K, for the slope of the net flux
_LINEAR = 0.1  # K. Over so small a change, the flux departs from its tangent by about 0.01 W/m².
_FURTHEST = 10.0  # K, for one Newton step


class Flow(NamedTuple):
    """The water in a cell, and what enters it in m³/s."""

    volume: Any
    surface: Any
    upstream: Any
    groundwater: Any
    groundwater_temp: Any
    tributary: Any
    tributary_temp: Any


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
def advance(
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
