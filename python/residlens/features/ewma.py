"""Exponentially weighted moving averages, whose weights decay with time and not with rows."""

import numpy as np

from residlens.kernels import kernel

_FEWEST_IN_RECORD = 8
_MOST_SCALES = 6


def half_lives(steps: float, longest: float) -> list[float]:
    """1, 4, 16... steps, as far as a record of this length repeats them. A slower memory would stand for the date."""
    slowest = min(steps / _FEWEST_IN_RECORD, longest)
    powers = int(np.log2(max(slowest, 1))) // 2
    return (4 ** np.linspace(0, powers, min(powers + 1, _MOST_SCALES))).tolist()


class Ewma:
    """m(t) = sum of w x / sum of w, over the values so far, with w = 0.5 ** (age / half_life). NaN has no weight.

    ``elapsed`` is the time since the row before, and is infinite on a site's first row. The recursion resumes where
    the last span began, so a long series can be taken a span at a time.
    """

    def __init__(self, values: np.ndarray, elapsed: np.ndarray, half_life: float) -> None:
        self._values, self._elapsed, self._half_life = values, elapsed, float(half_life)
        self._firsts = np.flatnonzero(elapsed == np.inf)
        self._row, self._state = 0, np.array([np.nan, np.nan, 0.0])

    def at(self, rows: np.ndarray) -> np.ndarray:
        """3 x rows: the average, the weighted mean age of the values behind it, and the sum of their weights."""
        if not len(rows):
            return np.empty((3, 0))
        start, stop = int(rows.min()), int(rows.max()) + 1
        first = self._firsts[np.searchsorted(self._firsts, start, side="right") - 1]
        span = slice(self._row if first <= self._row <= start else first, stop)
        found = np.empty((3, stop - start))
        _recur(
            np.require(self._values[span], float, ["C", "W"]), self._elapsed[span], self._half_life, self._state, found
        )
        self._row = start
        return found[:, rows - start]


def merged(older: np.ndarray, newer: np.ndarray, since: np.ndarray, half_life: float) -> np.ndarray:
    """The average over two stretches, each as ``Ewma.at`` gives it. The older one ended ``since`` steps ago."""
    with np.errstate(invalid="ignore"):
        older = np.array(
            [older[0], older[1] + since, np.where(since < np.inf, older[2] * 0.5 ** (since / half_life), 0)]
        )
        weight = older[2] + newer[2]
        both = newer[:2] + (older[:2] - newer[:2]) * older[2] / weight
    moments = np.where(older[2] == 0, newer[:2], np.where(np.isnan(newer[0]), older[:2], both))
    return np.vstack([moments, weight])


@kernel()
def _recur(values: np.ndarray, elapsed: np.ndarray, half_life: float, state: np.ndarray, found: np.ndarray) -> None:
    """Fill ``found`` for the last rows of ``values``, and move ``state`` on to just before the first of those."""
    mean, age, weight = state[0], state[1], state[2]
    skipped, last, decay = len(values) - found.shape[1], 0.0, 1.0
    for row in range(len(values)):
        if row == skipped:
            state[0], state[1], state[2] = mean, age, weight
        if elapsed[row] == np.inf:
            mean, age, weight = np.nan, np.nan, 0.0
        else:
            if elapsed[row] != last:
                last = elapsed[row]
                decay = 0.5 ** (last / half_life)
            age, weight = age + last, weight * decay
        if not np.isnan(values[row]):
            weight += 1
            if np.isnan(mean):
                mean, age = values[row], 0.0
            else:
                mean, age = mean + (values[row] - mean) / weight, age - age / weight
        if row >= skipped:
            found[0, row - skipped], found[1, row - skipped], found[2, row - skipped] = mean, age, weight
