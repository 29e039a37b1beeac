"""The kernels behind the scores that need a series sorted or filtered."""

import numpy as np

from residlens.kernels import kernel

HIGH, MIDDLE, LOW = 0.02, (0.2, 0.7), 0.3  # the duration curve's segments, after Yilmaz et al. (2008)
_PASSES = 3


@kernel(fastmath={"reassoc"})
def duration_curves(
    ordered: np.ndarray, logs: np.ndarray, order: np.ndarray, block: np.ndarray, blocks: int
) -> np.ndarray:
    """Summarise two duration curves, whole and then without each block, from one sorting.

    ``ordered``, its ``logs`` and the sorting ``order`` are 2 x rows: observed, then simulated. The result is
    (1 + blocks) x 2 x 5: the high volume, the middle slope, the low shape and the low volume of each curve. The last
    entry is Spearman's correlation for the first curve, and for the second the area between the normalised curves.
    A value's rank follows from how many kept values come before the start and the end of its tie.
    """
    rows = len(block)
    found, ties = np.full((1 + blocks, 2, 5), np.nan), _ties(ordered, order)
    labels, before = np.empty((2, rows), np.int8), np.zeros((2, rows + 1), np.int32)
    curves = np.empty((2, rows + 1))
    for side in range(2):
        for place in range(rows):
            labels[side, place] = block[order[side, place]]
    for out in range(-1, blocks):
        count = np.uint32(0)
        for side in range(2):
            count = np.uint32(0)
            for place in range(rows):
                curves[side, count] = ordered[side, place]
                count = np.uint32(count + (labels[side, place] != out))
                before[side, place + 1] = count
        if count == 0:
            continue
        kept, totals = np.int64(count), np.empty(2)
        high, low = max(round(HIGH * kept), 1), max(round(LOW * kept), 1)
        for side in range(2):
            curve, summary = curves[side, :kept], found[out + 1, side]
            totals[side], summary[0], summary[3] = _sum(curve), _sum(curve[-high:]), _sum(curve[:low])
            summary[1] = np.log(_quantile(curve, 1 - MIDDLE[0]) / _quantile(curve, 1 - MIDDLE[1]))
            lowest, shape = logs[side, np.searchsorted(before[side], 1) - 1], 0.0
            for place in range(np.searchsorted(before[side], low)):
                shape += logs[side, place] - lowest if labels[side, place] != out else 0.0
            summary[2] = shape
        area, first, second = 0.0, 1 / totals[0], 1 / totals[1]
        for place in range(kept):
            area += abs(curves[0, place] * first - curves[1, place] * second)
        product = observed_squares = simulated_squares = 0.0
        for row in range(rows):
            if block[row] != out:
                observed = float(before[0, ties[row, 0]] + before[0, ties[row, 1]] - kept)
                simulated = float(before[1, ties[row, 2]] + before[1, ties[row, 3]] - kept)
                product += observed * simulated
                observed_squares += observed * observed
                simulated_squares += simulated * simulated
        found[out + 1, 0, 4], found[out + 1, 1, 4] = product / np.sqrt(observed_squares * simulated_squares), area
    return found


@kernel()
def _ties(ordered: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Rows x 4: where the values that equal a row's begin and end on the observed curve, and on the simulated."""
    rows = order.shape[1]
    ties = np.empty((rows, 4), np.uint32)
    for side in range(2):
        start = 0
        for end in range(1, rows + 1):
            if end == rows or ordered[side, end] != ordered[side, start]:
                for place in range(start, end):
                    ties[order[side, place], 2 * side], ties[order[side, place], 2 * side + 1] = start, end
                start = end
    return ties


@kernel(fastmath={"reassoc"})
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for place in range(len(values)):
        total += values[place]
    return total


@kernel()
def _quantile(curve: np.ndarray, share: float) -> float:
    place = share * (len(curve) - 1)
    below = int(place)
    return curve[below] + (place - below) * (curve[min(below + 1, len(curve) - 1)] - curve[below])


@kernel()
def baseflow(flow: np.ndarray, follows: np.ndarray, alpha: float) -> np.ndarray:
    """Lyne and Hollick's (1979) filter, run forwards, backwards and forwards along each row of runs x times.

    quick[t] = max(alpha quick[t-1] + (1 + alpha) / 2 (flow[t] - flow[t-1]), 0), and the baseflow is the rest, never
    below zero. ``follows[t]`` is false after a gap, where the filter starts again with no quick flow.
    """
    base, times = flow.copy(), flow.shape[1]
    for series in base:
        for sweep in range(_PASSES):
            quick = last = 0.0
            for step in range(times):
                now = times - 1 - step if sweep % 2 else step
                value = series[now]
                joined = step > 0 and follows[now + sweep % 2]
                quick = min(max(alpha * quick + (1 + alpha) / 2 * (value - last), 0.0), value) if joined else 0.0
                series[now], last = value - quick, value
    return base
