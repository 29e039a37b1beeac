"""An interval for the ratio of two RMSEs, from errors that have memory.

The record is cut into at most 32 blocks of time, and every site at one time falls in the same block. The statistic is
the logarithm of the ratio, with a jackknife standard error, so that one flood cannot pass for a steady gain. A
studentised bootstrap of the blocks gives the critical value. That treats blocks as independent, which in a short
record they are not, so the interval is then widened for the memory that may outlast a block.
"""

import numpy as np

from residlens.stats.autocorrelation import mean_by_time
from residlens.stats.mean_interval import half_width, plausible_memory
from residlens.table.times import DAY, YEAR

FEWEST_TIMES = 6
_MOST_BLOCKS = 32
_CYCLES_FOR_BLOCKS = 12
_DRAWS = 2000
_ROUNDING = 1e-12


def ratio_interval(
    before: np.ndarray, after: np.ndarray, tick: np.ndarray, *, dated: bool, risk: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Bounds on the RMSE of the residuals ``after`` over that of ``before``. They miss it with chance ``risk``."""
    times, moment = np.unique(tick, return_inverse=True)
    if len(times) < FEWEST_TIMES:
        return 0.0, np.inf
    squares = np.stack([np.bincount(moment, before**2), np.bincount(moment, after**2)])
    squares += _ROUNDING**2 * squares[::-1]  # a perfect simulation still has a logarithm
    days, years = (_cycles(times, period) if dated else 0 for period in (DAY, YEAR))
    # Blocks of whole days or years cancel the cycle, which would otherwise count as noise and mask the memory.
    units = next((cycles for cycles in (years, days) if cycles >= _CYCLES_FOR_BLOCKS), 0)
    blocks = round(units / np.ceil(units / _MOST_BLOCKS)) if units else min(len(times), _MOST_BLOCKS)
    memory = plausible_memory(mean_by_time(before, moment), mean_by_time(after, moment))
    with np.errstate(all="ignore"):
        width = _width(_block_sums(squares, blocks), memory, risk, rng)
        if 3 <= days < _CYCLES_FOR_BLOCKS:  # too few days to resample, yet the change must hold from day to day
            width = np.maximum(width, _width(_block_sums(squares, days), memory, risk, None))
        if not np.isfinite(width):
            return 0.0, np.inf
        lower, upper = np.exp((_jackknife(squares)[0] + np.array([-1, 1]) * (width + _ROUNDING)) / 2)
    return float(lower), float(upper)


def _cycles(times: np.ndarray, period: float) -> int:
    """How many days or years of values there are; none, if each holds a single value."""
    usual = np.median(np.unique((times - times[0]) // period, return_counts=True)[1])
    return round(len(times) / usual) if usual > 1 else 0


def _block_sums(squares: np.ndarray, blocks: int) -> np.ndarray:
    """Sums over exactly equal spans. A time on an edge is shared, as unequal blocks would look like fresh noise."""
    edges = np.linspace(0, squares.shape[1], blocks + 1)
    running = np.pad(squares.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.diff([np.interp(edges, np.arange(len(series)), series) for series in running])


def _width(sums: np.ndarray, memory: float, risk: float, rng: np.random.Generator | None) -> float:
    """Half the interval on the log ratio. With no ``rng``, the blocks are not resampled."""
    from scipy.special import stdtrit

    blocks = sums.shape[1]
    estimate, left_out, error = _jackknife(sums)
    if not _ROUNDING < error < np.inf:  # the same ratio in every block, or all of one error in a single block
        return float(error)
    width = half_width((blocks - 1) * (estimate - left_out), risk, memory)
    if rng is None:
        return width
    drawn, _, drawn_error = _jackknife(sums[:, rng.integers(blocks, size=(_DRAWS, blocks))])
    studentised = np.nan_to_num(np.abs(drawn - estimate) / drawn_error, nan=np.inf, posinf=np.inf)
    # A few dozen blocks cannot show a far tail: there, the excess over Student's t is carried outwards.
    seen = max(risk, 0.05)
    return width * max(np.quantile(studentised, 1 - seen, method="higher") / stdtrit(blocks - 1, 1 - seen / 2), 1)


def _jackknife(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log ratio, its value without each block, and its standard error. Blocks run along the last axis."""
    total = sums.sum(axis=-1, keepdims=True)
    rest = total - sums
    left_out = np.log(rest[1] / rest[0])
    return np.log(total[1] / total[0])[..., 0], left_out, np.sqrt((sums.shape[-1] - 1) * left_out.var(axis=-1))
