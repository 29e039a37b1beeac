"""Is there a pattern at all? One test, valid for residuals with memory, uneven spread and correlated sites.

The residual's own memory is filtered out of it and out of many candidate patterns. Each candidate gets a score
statistic. The strongest is then set against what chance gives, by flipping the signs of short blocks of time.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from residlens.diagnosis.whitening import Memory
from residlens.features.calendar import sine_cosine
from residlens.features.inputs import Inputs, past_terms
from residlens.learners.folds import periods

LEVEL = 0.05
FLIPS = 999
_MOST_ROWS, _STRETCH = 60_000, 2_000
_MOST_BLOCKS = 1_000
_HISTORY = 48
_MOST_PAIRED_DRIVERS = 12
_CLEAR_SIGNAL = 0.5  # a share of the variance, on unseen periods

Candidates = tuple[str, np.ndarray]  # a family, and its patterns as rows x patterns x columns


def pattern_p_value(inputs: Inputs, seed: int) -> float:
    """The chance of a pattern this strong, if the residual were only a constant plus autocorrelated noise."""
    run, rng = inputs.run, np.random.default_rng(seed)
    rows, stretch = _stretches(run.paired, run.site[run.paired], rng)
    residual, memory = run.residual[rows], Memory(stretch, run.tick[rows])
    residual = (residual - residual.mean()) / (residual.std() or 1.0)
    if len(memory.rows) < len(rows) / 2:  # Most sites were seen once, so there is no memory to filter.
        memory = Memory(np.zeros(len(rows), int), np.arange(len(rows), dtype=float))
    filter_ = memory.fit(_noise(residual, inputs, rows))
    surprise = memory.whiten(residual[:, None], filter_)[:, 0]

    tick = run.tick[rows][memory.rows]
    moments = len(np.unique(tick))
    block = periods(tick, min(int(moments / max(moments ** (1 / 3) / 2, 1)), _MOST_BLOCKS))
    by_block = sparse.csr_array((surprise, (block, np.arange(len(block)))))
    signs = np.vstack([np.ones(block.max() + 1), rng.choice([-1.0, 1.0], (FLIPS, block.max() + 1))])

    tails: dict[str, list[np.ndarray]] = {}
    sizes: Counter[str] = Counter()
    for family, patterns in _candidates(inputs, rows):
        scores = by_block @ memory.whiten(patterns.reshape(len(rows), -1), filter_)
        tails.setdefault(family, []).append(_smallest_tail(scores.reshape(-1, *patterns.shape[1:]), signs))
        sizes[family] += patterns.shape[1]
    # Each family has the same chance to win, however many patterns it holds.
    strongest = np.min([sizes[family] * np.min(found, axis=0) for family, found in tails.items()], axis=0)
    return float(np.mean(strongest <= strongest[0] * (1 + 1e-9)))


def _smallest_tail(scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The best pattern's chi-squared tail under each flip. Scaling by the blocks' own scores allows uneven spread."""
    axes, sizes, _ = np.linalg.svd(scores.transpose(1, 0, 2), full_matrices=False)
    real = sizes > np.maximum(1e-7 * sizes[:, :1], 1e-9)
    statistic = ((signs @ np.hstack(list(axes * real[:, None, :]))) ** 2).reshape(len(signs), *real.shape).sum(axis=2)
    return chdtrc(max(real.sum(axis=1).max(), 1), statistic.max(axis=1))


def _candidates(inputs: Inputs, rows: np.ndarray) -> Iterator[Candidates]:
    terms, current = past_terms(min(_HISTORY, max(len(rows) // 10, 3))), []
    for name in inputs.values:
        past = inputs.past(name, rows, terms)
        current.append(past[:, 0] - past[:, 0].mean())
        yield "line", past[:, :1, None]
        yield "curve", _hinges(past[:, 0])[:, None, :]
        yield "past", past[:, 1:, None]
        yield "bent past", np.abs(past[:, 1:, None] - past[:, 0].mean())
    for name in inputs.coding.gappy:
        yield "level", np.isnan(inputs.values[name][rows, None, None]).astype(float)
    for name in inputs.codes:
        yield "level", _dummies(inputs.codes[name][rows])[:, :, None]
    for cycle in inputs.coding.cycles:
        waves = _waves(inputs, rows, cycle)
        current += [waves[:, 0], waves[:, 1]]
        yield "line", waves[:, None, :2]
        yield "curve", waves[:, None, :]
    factors = current[-_MOST_PAIRED_DRIVERS:]
    products = [first * second for first, second in combinations(factors, 2)]
    for name in inputs.codes:
        products += [dummy * factor for dummy in _dummies(inputs.codes[name][rows], 6).T for factor in factors]
    if products:
        yield "pair", np.column_stack(products)[:, :, None]


def _hinges(values: np.ndarray) -> np.ndarray:
    knots = np.quantile(values, [0.25, 0.5, 0.75])
    return np.column_stack([values, np.maximum(values[:, None] - knots, 0)])


def _dummies(codes: np.ndarray, most: int = 100) -> np.ndarray:
    """An indicator for each level; past ``most`` levels, for each run of neighbouring levels."""
    rank = np.unique(codes, return_inverse=True)[1]
    count = min(rank.max() + 1, most)
    return (rank[:, None] * count // (rank.max() + 1) == np.arange(count)).astype(float)


def _waves(inputs: Inputs, rows: np.ndarray, cycle: str) -> np.ndarray:
    turn = sine_cosine(inputs.run.times[rows], cycle) @ [1j, 1]
    return np.column_stack([part for harmonic in (1, 2, 3) for part in ((turn**harmonic).imag, (turn**harmonic).real)])


def _noise(residual: np.ndarray, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """The series whose memory is filtered out: the residual, less any pattern that clearly holds on unseen periods.

    A strong, smooth pattern would otherwise be taken for memory, and be filtered out with it.
    """
    blocks = [_hinges(inputs.past(name, rows, [])[:, 0]) for name in inputs.values]
    blocks += [_dummies(codes[rows]) for codes in inputs.codes.values()]
    blocks += [_waves(inputs, rows, cycle) for cycle in inputs.coding.cycles]
    period = periods(inputs.run.tick[rows], 5)
    left = residual
    for _ in range(min(3, len(blocks))):
        better = min((left - _held_out_fit(block, left, period) for block in blocks), key=np.var)
        if better.var() > 0.8 * left.var():
            break
        left = better
    return left if left.var() < (1 - _CLEAR_SIGNAL) * residual.var() else residual


def _held_out_fit(columns: np.ndarray, target: np.ndarray, period: np.ndarray) -> np.ndarray:
    columns = np.column_stack([np.ones(len(target)), columns])
    gram, moment, fitted = columns.T @ columns, columns.T @ target, np.zeros(len(target))
    for held in (period == one for one in range(period.max() + 1)):
        part = columns[held]
        ridge = gram - part.T @ part + 1e-3 * np.eye(len(gram))
        fitted[held] = part @ np.linalg.solve(ridge, moment - part.T @ target[held])
    return fitted


def _stretches(rows: np.ndarray, site: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to test and the unbroken stretch of each: whole sites, or for a large table a sample of pieces."""
    if len(rows) <= _MOST_ROWS:
        return rows, site.astype(int)
    piece = np.arange(len(rows)) // _STRETCH
    kept = np.isin(piece, rng.choice(piece[-1] + 1, _MOST_ROWS // _STRETCH, replace=False))
    return rows[kept], (piece + site)[kept]
