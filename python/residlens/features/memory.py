"""Memory: exponentially weighted means that fade with time, not with rows."""

import numpy as np

from residlens.kernels import kernel

_FEWEST_IN_RECORD = 8
_MOST_SCALES = 6


def half_lives(steps: float, longest: float) -> list[float]:
    """1, 4, 16... steps, as far as a record of this length repeats them. A slower memory would stand for the date."""
    slowest = min(steps / _FEWEST_IN_RECORD, longest)
    powers = int(np.log2(max(slowest, 1))) // 2
    return (4 ** np.linspace(0, powers, min(powers + 1, _MOST_SCALES))).tolist()


@kernel()
def faded_mean(values: np.ndarray, elapsed: np.ndarray, half_life: float) -> np.ndarray:
    """The mean of the values so far, each weighted by ``0.5 ** (age / half_life)``. Gaps keep the last mean.

    ``elapsed`` is the time since the row before, and is infinite on a site's first row.
    """
    means = np.empty(len(values))
    mean, weight, last, fade = np.nan, 0.0, 0.0, 1.0
    for row in range(len(values)):
        if elapsed[row] != last:
            last = elapsed[row]
            fade = 0.5 ** (last / half_life)
        if last == np.inf:
            mean = np.nan
        weight *= fade
        if not np.isnan(values[row]):
            weight += 1
            mean = values[row] if np.isnan(mean) else mean + (values[row] - mean) / weight
        means[row] = mean
    return means


@kernel()
def faded_count(present: np.ndarray, elapsed: np.ndarray, half_life: float) -> np.ndarray:
    """How many values ``faded_mean`` rests on: the sum of their weights."""
    counts, count = np.empty(len(present)), 0.0
    for row in range(len(present)):
        count = count * 0.5 ** (elapsed[row] / half_life) + present[row]
        counts[row] = count
    return counts
