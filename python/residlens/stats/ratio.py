"""An interval for the ratio of two RMSEs, from errors that have memory.

The statistic is the logarithm of the ratio of mean squared errors, with a jackknife over blocks of time, so that one
flood cannot pass for a steady gain. ``margin`` allows for memory that outlasts a block.
"""

from dataclasses import replace

import numpy as np

from residlens.stats.autocorrelation import mean_by_time, persistence
from residlens.stats.blocks import Blocks, leaving_out, pseudovalues, time_blocks
from residlens.stats.margin import margins

_ROUNDING = 1e-12
_TOWARDS_THE_BOUND = 0.4  # Measured: see the benchmarks of compare.
_MOST_ROUNDS = 20


def ratio_interval(
    before: np.ndarray,
    after: np.ndarray,
    tick: np.ndarray,
    *,
    dated: bool,
    risk: float,
) -> tuple[float, float]:
    """Bounds on the RMSE of the residuals ``after`` over that of ``before``. They miss it with chance ``risk``.

    All three have a value for each row, in any order, and sites may share times. No random numbers are drawn.
    """
    if not len(tick):
        return 0.0, np.inf
    times, moment = np.unique(tick, return_inverse=True)
    blocks = time_blocks(times, dated=dated)
    memory = max(persistence(mean_by_time(errors, moment), times, blocks.cycle) for errors in (before, after))
    logs = log_sums(blocks.sums(np.column_stack([before, after]) ** 2, tick))
    lower, upper = ratio_bounds(logs[:1], logs[1:], blocks, risk, memory)[:, 0]
    return float(lower), float(upper)


def log_sums(squares: np.ndarray) -> np.ndarray:
    """From squared errors as ... x models x blocks, the log of their total and then of the total without each block.

    A perfect simulation still gets a logarithm, from a trace of the others' errors.
    """
    with np.errstate(divide="ignore"):
        totals = leaving_out(squares)
        return np.log(totals + _ROUNDING**2 * totals.max(axis=-2, keepdims=True))


def ratio_bounds(
    before: np.ndarray, after: np.ndarray, blocks: Blocks, alpha: float, memory: np.ndarray | float
) -> np.ndarray:
    """2 x pairs: bounds on each ratio of RMSEs, from two arrays of pairs x (1 + B) like those of ``log_sums``.

    With d the estimated log ratio of MSEs, and p and q the pseudovalues of ``before`` and ``after``, a bound x solves

        |x - d| = margin(2 (w q - (1 - w) p)),    w = 1 / (1 + exp(k (x - d))).

    At k = 0 that is Wald's interval, which overstates the doubt when noise that both share dilutes a real gain. At
    k = 1 it is close to Fieller's (1954), which takes the variance at the bound, and has little power when errors
    are skewed. k = 0.4 lies between them, as a likelihood ratio's interval does. Within w, x is kept within |d| of
    d: no verdict needs more, and floods would make the interval run away.
    """
    with np.errstate(invalid="ignore"):
        estimate = after[:, 0] - before[:, 0]
        p, q = (np.tile(pseudovalues(logs), (2, 1)) for logs in (before, after))
    if blocks.days:  # A few days show neither the ratio's own daily cycle, nor how its variance changes with it.
        blocks = replace(blocks, waves=blocks.waves[:, :0])
    side, memory = np.repeat([-1, 1], len(estimate)), np.tile(np.broadcast_to(memory, len(estimate)), 2)
    reach = np.tile(np.abs(estimate) * (not blocks.days), 2)
    width, moving = np.zeros(len(side)), np.arange(len(side))
    for _ in range(_MOST_ROUNDS):
        last = width[moving]
        tilt = np.tanh(_TOWARDS_THE_BOUND * side[moving] * np.minimum(last, reach[moving]) / 2)[:, None]
        with np.errstate(invalid="ignore"):
            width[moving] = margins((1 - tilt) * q[moving] - (1 + tilt) * p[moving], blocks, alpha, memory[moving])
        moving = moving[np.abs(width[moving] - last) > 0.01 * width[moving] + _ROUNDING]
        if not len(moving):
            break
    with np.errstate(over="ignore"):
        return np.exp((np.nan_to_num(estimate) + (side * (width + _ROUNDING)).reshape(2, -1)) / 2)
