"""The kernels behind the scores that need a series sorted or filtered."""

import numpy as np

from residlens.kernels import kernel

HIGH, MIDDLE, LOW = 0.02, (0.2, 0.7), 0.3  # the duration curve's segments, after Yilmaz et al. (2008)
_PASSES = 3


@kernel()
def duration_curves(
    ordered: np.ndarray, logs: np.ndarray, order: np.ndarray, block: np.ndarray, blocks: int
) -> np.ndarray:
    """Summarise two duration curves, whole and then without each block, from one sorting.

    ``ordered``, its ``logs`` and the sorting ``order`` are 2 x rows: observed, then simulated. The result is
    (1 + blocks) x 2 x 5: the high volume, the middle slope, the low shape and the low volume of each curve. The last
    entry is Spearman's correlation for the first curve, and for the second the area between the normalised curves.
    """
    rows = len(block)
    found = np.full((1 + blocks, 2, 5), np.nan)
    labels, ranks = np.empty((2, rows), np.int8), np.empty(rows)
    kept, values = np.empty(rows + 1, np.int64), np.empty((2, rows + 1))
    for side in range(2):
        for place in range(rows):
            labels[side, place] = block[order[side, place]]
    totals, squares = np.zeros(2), np.zeros(2)
    for out in range(-1, blocks):
        count, product = 0, 0.0
        for side in range(2):
            curve, count = values[side], 0
            for place in range(rows):
                kept[count], curve[count] = place, ordered[side, place]
                count += labels[side, place] != out
            if count == 0:
                break
            start, total, square = 0, 0.0, 0.0
            for end in range(1, count + 1):
                total += curve[end - 1]
                if end == count or curve[end] != curve[start]:  # Ties share their mean rank.
                    rank = (start + end - count) / 2
                    square += (end - start) * rank * rank
                    for place in range(start, end):
                        if side == 0:
                            ranks[order[0, kept[place]]] = rank
                        else:
                            product += rank * ranks[order[1, kept[place]]]
                    start = end
            totals[side], squares[side] = total, square
            high = low = shape = 0.0
            for place in range(count - max(round(HIGH * count), 1), count):
                high += curve[place]
            for place in range(max(round(LOW * count), 1)):
                low += curve[place]
                shape += logs[side, kept[place]] - logs[side, kept[0]]
            slope = _quantile(curve, count, 1 - MIDDLE[0]) / _quantile(curve, count, 1 - MIDDLE[1])
            summary = found[out + 1, side]
            summary[0], summary[1], summary[2], summary[3] = high, np.log(slope), shape, low
        if count:
            area, first, second = 0.0, 1 / totals[0], 1 / totals[1]
            for place in range(count):
                area += abs(values[0, place] * first - values[1, place] * second)
            found[out + 1, 0, 4], found[out + 1, 1, 4] = product / np.sqrt(squares[0] * squares[1]), area
    return found


@kernel()
def _quantile(curve: np.ndarray, count: int, share: float) -> float:
    place = share * (count - 1)
    below = int(place)
    return curve[below] + (place - below) * (curve[min(below + 1, count - 1)] - curve[below])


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
