"""How far the mean of a few consecutive blocks may lie from the long-run mean, when their memory is not known.

Every interval of a mean, a score or a ratio of errors comes from here. A short record looks less persistent than it
is, so plugging in an estimated autocorrelation is too bold. Instead the values are taken as block means of an AR(1)
process, and Student's t is averaged over every length of memory, each weighted by its restricted likelihood
(Patterson and Thompson 1971). A record that could be one slow swing gets a wide interval.
"""

from functools import cache, lru_cache

import numpy as np

from residlens.stats.blocks import FEWEST_TIMES, Blocks, leaving_out, pseudovalues, time_blocks

_LENGTHS = np.geomspace(2**-10, 3, 24)  # e-folding times, in lengths of the record
_PRIOR = np.minimum(1 / 16 / _LENGTHS, 1)
_LOG_T = np.linspace(-12, 12, 2401)
_HALVINGS = 16


def mean_margins(columns: np.ndarray, tick: np.ndarray, *, dated: bool, level: float = 0.95) -> np.ndarray:
    """Half of an interval for the long-run mean of each column of ``columns``, which is rows x columns.

    ``tick`` is each row's time, in any order. Rows at one time, as of several sites, may be correlated in any way.
    Divide by each site's scale first, if sites are to count alike. With fewer than six times, it is infinite.
    """
    blocks = time_blocks(tick, dated=dated)
    if len(blocks) < FEWEST_TIMES:
        return np.full(columns.shape[1], np.inf)
    means = leaving_out(blocks.sums(columns, tick)) / leaving_out(blocks.sums(np.ones((len(tick), 1)), tick))
    return margins(pseudovalues(means), blocks, 1 - level)


def margins(values: np.ndarray, blocks: Blocks, alpha: float) -> np.ndarray:
    """For each row of ``values`` (statistics x blocks), the distance from its mean that is exceeded with chance alpha.

    With R the blocks' correlation under one length of memory, X a constant and the cycle's waves, and Q the
    generalised residual sum of squares on v = B - rank(X) degrees of freedom,

        weight = prior |R|^(-1/2) |X' R^-1 X|^(-1/2) Q^(-v/2),    SE^2 = (Q / v) 1'R1 / B^2,

    and the margin m solves sum(weight P(|t_v| > m / SE)) = alpha. It is infinite where no interval can be given.
    """
    found = np.full(len(values), np.inf)
    if len(blocks) < FEWEST_TIMES:
        return found
    finite = np.isfinite(values).all(axis=1)
    found[finite] = 0.0
    varying = np.flatnonzero(finite)[np.ptp(values[finite], axis=1) > 0]
    chosen = values[varying] / np.ptp(values[varying], axis=1, keepdims=True)
    found[varying] = np.ptp(values[varying], axis=1) * _margins(chosen, blocks, alpha)
    return found


def _margins(values: np.ndarray, blocks: Blocks, alpha: float) -> np.ndarray:
    from scipy.special import stdtrit

    freedom = len(blocks) - 1 - blocks.waves.shape[1]
    precision, log_weight, mean_variance = _candidates(blocks)
    centred = values - values.mean(axis=1, keepdims=True)
    centred -= centred @ blocks.waves @ blocks.waves.T
    tamed = _winsorised(centred)
    misfit = np.maximum(np.einsum("ksb,sb->sk", tamed @ precision, tamed), 1e-300)
    log_weight = log_weight - freedom / 2 * np.log(misfit)
    weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
    width = _mixture_quantile(weight, np.log(misfit / freedom * mean_variance) / 2, freedom, alpha)
    # Where a few blocks carry the variance, as floods do, it is known less well (Satterthwaite 1946).
    with np.errstate(all="ignore"):
        fewer = np.fmin(2 / (len(blocks) * (centred**2).var(axis=1) / (centred**2).sum(axis=1) ** 2), freedom)
    fewer = np.minimum(fewer, np.maximum(np.count_nonzero(np.abs(values) > 1e-9, axis=1) - 1, 1))
    return width * centred.std(axis=1) * stdtrit(fewer, alpha / 2) / stdtrit(freedom, alpha / 2)


@lru_cache(maxsize=4)
def _candidates(blocks: Blocks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each length of memory: the matrix that gives Q, the log of the rest of its weight, and 1'R1 / B^2."""
    inverse, log_determinant, mean_variance = _correlations(len(blocks))
    design = np.column_stack([np.ones(len(blocks)), blocks.waves])
    weighted = inverse @ design
    information = design.T @ weighted
    precision = inverse - weighted @ np.linalg.solve(information, weighted.transpose(0, 2, 1))
    return precision, np.log(_PRIOR) - (log_determinant + np.linalg.slogdet(information)[1]) / 2, mean_variance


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
    step = np.ptp(log_error, axis=1) / 2
    middle = log_error.min(axis=1) + critical + step
    for _ in range(_HALVINGS):
        step /= 2
        middle += step * np.sign((weight * np.interp(middle[:, None] - log_error, _LOG_T, tail)).sum(axis=1) - wanted)
    return np.exp(middle)


@cache
def _t_tail(freedom: int) -> np.ndarray:
    from scipy.special import stdtr

    return 2 * stdtr(freedom, -np.exp(_LOG_T))
