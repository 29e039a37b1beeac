"""PDM's time loop, for many parameter sets at once.

One set's steps depend on each other, but sets do not. So sets lie side by side in groups of LANES, and the innermost
loops run across a group and vectorise. The state is groups x fields x lanes. The last group is padded, so that a set
meets the same instructions, and gives the same bits, wherever it lies. A library's pow would stop the vectorising,
so the two powers of a wet step come from series, to a relative error of about 1e-15.
"""

import math

import numpy as np

from residlens.kernels import kernel

LANES = 64
_CMAX, _POWER, _SHARE, _SLOW_RATE, _QUICK_RATE, _SMAX, _SOIL, _SLOW, _Q1, _Q2, _Q3, _EVAPORATION = range(12)

_LOG2_SERIES = np.array([2 / (odd * math.log(2)) for odd in range(19, 0, -2)])
_EXP2_SERIES = np.array([math.log(2) ** order / math.factorial(order) for order in range(12, -1, -1)])
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ROUNDER = 1.5 * 2.0**52  # Adding this rounds a float to a whole number, which then lies in the low bits.
_FUSED = {"contract"}


def pack(cmax: np.ndarray, b: np.ndarray, share: np.ndarray, slow: np.ndarray, quick: np.ndarray) -> np.ndarray:
    """The state of these sets, with empty stores."""
    groups = -(-len(cmax) // LANES)
    fields = np.zeros((_EVAPORATION + 1, groups * LANES))
    fields[:_SOIL] = 1
    fields[:_SOIL, : len(cmax)] = cmax, b + 1, share, slow, quick, cmax / (b + 1)
    return np.ascontiguousarray(fields.reshape(-1, groups, LANES).transpose(1, 0, 2))


def first_account(state: np.ndarray) -> tuple[float, float, float, float]:
    """The first set's last evaporation, and its water in the soil, the quick tanks and the slow tank."""
    first = state[0, :, 0]
    return first[_EVAPORATION], first[_SOIL], first[_Q1] + first[_Q2] + first[_Q3], first[_SLOW]


@kernel(fastmath=_FUSED)
def _raise(values: np.ndarray, powers: np.ndarray, logs: np.ndarray) -> None:
    """Raise values of at most 1 to positive powers, in place. A value of zero or less gives zero."""
    for lane in range(len(values)):
        bits = np.float64(values[lane]).view(np.int64)
        octave = (bits - _ROOT_HALF_BITS) >> 52
        near_one = np.int64(bits - (octave << 52)).view(np.float64)
        ratio = (near_one - 1) / (near_one + 1)
        total = 0.0
        for term in range(len(_LOG2_SERIES)):
            total = total * (ratio * ratio) + _LOG2_SERIES[term]
        logs[lane] = max(powers[lane] * (np.int32(octave) + ratio * total), -1000.0)
    for lane in range(len(values)):
        rounded = logs[lane] + _ROUNDER
        rest = logs[lane] - (rounded - _ROUNDER)
        total = 0.0
        for term in range(len(_EXP2_SERIES)):
            total = total * rest + _EXP2_SERIES[term]
        scale = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
        values[lane] = total * scale if values[lane] > 0 else 0.0


@kernel(fastmath=_FUSED)
def _drain(stores: np.ndarray, rates: np.ndarray, water: np.ndarray) -> None:
    """Pass ``water`` through a linear tank, in place."""
    for lane in range(len(water)):
        held = stores[lane] + water[lane]
        water[lane] = rates[lane] * held
        stores[lane] = held - water[lane]


@kernel(fastmath=_FUSED)
def advance(state: np.ndarray, rain: np.ndarray, pet: np.ndarray, fresh: np.ndarray, flow: np.ndarray) -> None:
    """Fill ``flow`` (steps x sets), and leave ``state`` as it is after the last step."""
    lanes = state.shape[2]
    work = np.empty((7, lanes))
    room, scratch, quick, slow, root, per_cmax, per_smax = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    for group in range(len(state)):
        own = state[group]
        soil, smax, share, evaporation = own[_SOIL], own[_SMAX], own[_SHARE], own[_EVAPORATION]
        for lane in range(lanes):
            root[lane], per_cmax[lane], per_smax[lane] = 1 / own[_POWER, lane], 1 / own[_CMAX, lane], 1 / smax[lane]
        for step in range(len(rain)):
            wet, demand = rain[step], pet[step]
            if fresh[step]:
                own[_SOIL:] = 0.0
            if wet > 0:
                # The Pareto store: 1 - S / Smax = (1 - C / cmax) ** (b + 1). Rain raises the critical capacity C.
                for lane in range(lanes):
                    room[lane] = (smax[lane] - soil[lane]) * per_smax[lane]
                _raise(room, root, scratch)
                for lane in range(lanes):
                    room[lane] -= wet * per_cmax[lane]
                _raise(room, own[_POWER], scratch)
                for lane in range(lanes):
                    soaked = min(max(smax[lane] * (1 - room[lane]) - soil[lane], 0.0), wet)
                    soil[lane] += soaked
                    quick[lane] = share[lane] * (wet - soaked)
                    slow[lane] = (1 - share[lane]) * (wet - soaked)
            else:
                for lane in range(lanes):
                    quick[lane] = slow[lane] = 0.0
            for lane in range(lanes):
                evaporation[lane] = soil[lane] * min(demand * per_smax[lane], 1.0)
                soil[lane] -= evaporation[lane]
            _drain(own[_SLOW], own[_SLOW_RATE], slow)
            for tank in range(_Q1, _Q3 + 1):
                _drain(own[tank], own[_QUICK_RATE], quick)
            out = flow[step, group * lanes : (group + 1) * lanes]
            for lane in range(len(out)):
                out[lane] = quick[lane] + slow[lane]
