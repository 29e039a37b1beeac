"""How far the mean of a few consecutive blocks may lie from the long-run mean, when their memory is not known.

Every interval of a mean, a score or a ratio of errors comes from here. A short record looks less persistent than it
is, so plugging in an estimated autocorrelation is too bold. Instead the values are taken as block means of an AR(1)
process, and Student's t is averaged over every length of memory, each weighted by its restricted likelihood
(Patterson and Thompson 1971). A record that could be one slow swing gets a wide interval.
"""

from functools import cache, lru_cache

import numpy as np

from residlens.stats.autocorrelation import mean_by_time, persistence
from residlens.stats.blocks import FEWEST_TIMES, Blocks, leaving_out, pseudovalues, time_blocks

_LENGTHS = np.geomspace(2**-10, 8, 26)  # e-folding times, in lengths of the record
_PLAUSIBLE = 6  # times the persistence that the errors show: up to there, any length of memory is as likely as another
_LEAST_PLAUSIBLE = 1 / 32
_LOG_T = np.linspace(-12, 12, 2401)
_HALVINGS = 8


def mean_margins(columns: np.ndarray, tick: np.ndarray, *, dated: bool, level: float = 0.95) -> np.ndarray:
    """Half of an interval for the long-run mean of each column of ``columns``, which is rows x columns.

    ``tick`` is each row's time, in any order. Rows at one time, as of several sites, may be correlated in any way.
    Divide by each site's scale first, if sites are to count alike. With fewer than six times, it is infinite.
    """
    blocks = time_blocks(tick, dated=dated)
    if len(blocks) < FEWEST_TIMES:
        return np.full(columns.shape[1], np.inf)
    means = leaving_out(blocks.sums(columns, tick)) / leaving_out(blocks.sums(np.ones((len(tick), 1)), tick))
    times, moment = np.unique(tick, return_inverse=True)
    memory = np.array([persistence(mean_by_time(column, moment), times, blocks.cycle) for column in columns.T])
    return margins(pseudovalues(means), blocks, 1 - level, memory)


def margins(values: np.ndarray, blocks: Blocks, alpha: float, memory: np.ndarray | float = 1 / 32) -> np.ndarray:
    """For each row of ``values`` (statistics x blocks), the distance from its mean that is exceeded with chance alpha.

    With R the blocks' correlation under one length of memory, X a constant and the cycle's waves, and Q the
    generalised residual sum of squares on v = B - rank(X) degrees of freedom,

        weight = prior |R|^(-1/2) |X' R^-1 X|^(-1/2) Q^(-v/2),    SE^2 = (Q / v) 1'R1 / B^2,

    and the margin m solves sum(weight P(|t_v| > m / SE)) = alpha. It is infinite where no interval can be given.
    ``memory`` is the ``persistence`` of the errors behind each row. Far longer memories get little prior weight.
    """
    found = np.full(len(values), np.inf)
    if len(blocks) < FEWEST_TIMES:
        return found
    finite = np.isfinite(values).all(axis=1)
    found[finite] = 0.0
    varying = np.flatnonzero(finite)[np.ptp(values[finite], axis=1) > 0]
    size = np.ptp(values[varying], axis=1)
    chosen = values[varying] / size[:, None]
    plausible = np.maximum(_PLAUSIBLE * np.broadcast_to(memory, len(values))[varying], _LEAST_PLAUSIBLE)
    log_prior = 3 * np.log(np.minimum(plausible[:, None] / _LENGTHS, 1))
    width = _margins(chosen, blocks, alpha, log_prior)
    if blocks.days:  # A cycle whose size drifts is no AR(1) process, so the mean must also hold from day to day.
        daily = chosen.reshape(len(chosen), blocks.days, len(blocks) // blocks.days).mean(axis=2)
        width = np.maximum(width, _margins(daily, _plain(blocks.days), alpha, log_prior))
    found[varying] = size * width
    return found


def tail_allowance(values: np.ndarray, alpha: float) -> np.ndarray:
    """A factor for each row's margin, above 1 where a few blocks carry its variance, as floods do.

    That variance is known less well: it has 2 (sum v^2)^2 / (B var(v^2)) degrees of freedom (Satterthwaite 1946).
    """
    from scipy.special import stdtrit

    count = values.shape[1]
    if count < FEWEST_TIMES:
        return np.ones(len(values))
    with np.errstate(all="ignore"):
        squares = ((values - values.mean(axis=1, keepdims=True)) / np.ptp(values, axis=1, keepdims=True)) ** 2
        freedom = np.fmin(2 * squares.sum(axis=1) ** 2 / (count * squares.var(axis=1)), count - 1)
    return stdtrit(freedom, alpha / 2) / stdtrit(count - 1, alpha / 2)


@cache
def _plain(count: int) -> Blocks:
    return Blocks(np.arange(count), np.empty((count, 0)))


def _margins(values: np.ndarray, blocks: Blocks, alpha: float, log_prior: np.ndarray) -> np.ndarray:
    freedom = len(blocks) - 1 - blocks.waves.shape[1]
    precision, log_weight, mean_variance = _candidates(blocks)
    centred = values - values.mean(axis=1, keepdims=True)
    centred -= centred @ blocks.waves @ blocks.waves.T
    tamed = _winsorised(centred)
    misfit = np.maximum(np.einsum("ksb,sb->sk", tamed @ precision, tamed), 1e-300)
    log_weight = log_prior + log_weight - freedom / 2 * np.log(misfit)
    weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
    width = _mixture_quantile(weight, np.log(misfit / freedom * mean_variance) / 2, freedom, alpha)
    return width * centred.std(axis=1)


@lru_cache(maxsize=4)
def _candidates(blocks: Blocks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each length of memory: the matrix that gives Q, the log of the rest of its weight, and 1'R1 / B^2."""
    inverse, log_determinant, mean_variance = _correlations(len(blocks))
    design = np.column_stack([np.ones(len(blocks)), blocks.waves])
    weighted = inverse @ design
    information = design.T @ weighted
    precision = inverse - weighted @ np.linalg.solve(information, weighted.transpose(0, 2, 1))
    return precision, -(log_determinant + np.linalg.slogdet(information)[1]) / 2, mean_variance


@cache
def _correlations(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inverse, log determinant and mean of the correlation matrix of ``count`` block means, for each memory."""
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    decay = (1 / (_LENGTHS * count))[:, None, None]
    neighbours = np.expm1(-decay) ** 2 / (2 * (decay + np.expm1(-decay)))
    correlation = np.where(apart == 0, 1, neighbours * np.exp(-decay * np.maximum(apart - 1, 0)))
    return np.linalg.inv(correlation), np.linalg.slogdet(correlation)[1], correlation.mean(axis=(1, 2))


def _winsorised(values: np.ndarray) -> np.ndarray:
    """Standardised rows with outliers drawn in: one wild block at an end would pass for the start of a long swing."""
    ordered, tenth = np.sort(values, axis=1), values.shape[1] // 10
    low, high = ordered[:, [tenth]], ordered[:, [-1 - tenth]]
    reach = np.where(high - low > 1e-6, (high - low) / 2, np.inf)
    values = np.clip(values, low - reach, high + reach)
    return (values - values.mean(axis=1, keepdims=True)) / np.maximum(values.std(axis=1, keepdims=True), 1e-300)


def _mixture_quantile(weight: np.ndarray, log_error: np.ndarray, freedom: int, alpha: float) -> np.ndarray:
    """By bisection, the distance that each row's mixture of scaled t distributions exceeds with chance alpha."""
    tail = _t_tail(freedom)
    critical, wanted = np.interp(-alpha, -tail, _LOG_T), alpha * weight.sum(axis=1)

    def excess(log_width: np.ndarray) -> np.ndarray:
        return np.log((weight * np.interp(log_width[:, None] - log_error, _LOG_T, tail)).sum(axis=1) / wanted + 1e-300)

    low, step = log_error.min(axis=1) + critical - 1e-3, np.ptp(log_error, axis=1) + 2e-3
    for _ in range(_HALVINGS):
        step /= 2
        low += step * (excess(low + step) > 0)
    first, second = excess(low), excess(low + step)
    return np.exp(low + step * np.clip(first / np.maximum(first - second, 1e-300), 0, 1))


@cache
def _t_tail(freedom: int) -> np.ndarray:
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.exp(_LOG_T))
