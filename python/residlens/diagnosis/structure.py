"""Is there a pattern at all? One test, valid for residuals with memory, uneven spread and correlated sites.

The residual's own memory is filtered out of it and out of many candidate patterns. Each candidate gets a score
statistic. The strongest is then set against what chance gives, by flipping the signs of short blocks of time.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from residlens.diagnosis.quick_trees import held_out_trees
from residlens.features.calendar import harmonics
from residlens.features.inputs import Inputs, past_terms
from residlens.learners import boosting
from residlens.stats import sign_flips
from residlens.stats.whitening import Autoregression

_MOST_ROWS, _STRETCH = 60_000, 2_000
_HISTORY = 48
_ROWS_FOR_A_TERM = 20
_MOST_PAIRED_DRIVERS = 12
_CLEAR_SIGNAL = 0.5  # a share of the variance, on unseen periods

Candidates = tuple[str, str | None, np.ndarray]  # a family, the driver, and patterns as rows x patterns x columns


@dataclass(frozen=True)
class Pattern:
    """The test's verdict."""

    p_value: float
    lead: str | None = None  # the driver of the strongest candidate, if it has just one

    @property
    def found(self) -> bool:
        """Whether the residual is structured."""
        return self.p_value < sign_flips.LEVEL


def look_for_pattern(inputs: Inputs, seed: int) -> Pattern:
    """The chance of a pattern this strong, if the residual were only a constant plus autocorrelated noise."""
    run, rng = inputs.run, np.random.default_rng(seed)
    rows, stretch = _stretches(run.paired, run.site[run.paired], rng)
    residual, memory = boosting.standardised(run.residual[rows])[0], Autoregression(stretch, run.tick[rows])
    if len(memory.rows) < len(rows) / 2:  # Most sites were seen once, so there is no memory to filter.
        memory = Autoregression(np.zeros(len(rows), int), np.arange(len(rows), dtype=float))
    # A strong, smooth pattern would be taken for memory and filtered out with it, so it is set aside first.
    learned = held_out_trees(inputs, rows, residual, seed)
    left = pd.Series(residual - learned)
    clear = left.var() < 1 - _CLEAR_SIGNAL
    noise = (left - left.groupby(memory.stretch).transform("mean")).to_numpy() if clear else residual
    weight = _evening_weights(inputs, rows[memory.rows], memory.whiten(residual[:, None], memory.fit(noise))[:, 0])
    filter_ = memory.fit(noise, np.sqrt(weight))
    innovations = memory.whiten(residual[:, None], filter_)[:, 0]
    by_block = sign_flips.block_scores(weight * (innovations - weight @ innovations), run.tick[rows][memory.rows])

    def whitened(patterns: np.ndarray) -> np.ndarray:
        found = memory.whiten(patterns.reshape(len(rows), -1), filter_)
        return found - weight @ found

    on_trees = by_block @ whitened(learned)[:, 0]
    signs = sign_flips.flips(len(on_trees), rng)

    tails: list[tuple[str, str | None, np.ndarray]] = [("trees", None, _learned_tail(on_trees, signs))]
    sizes: Counter[str] = Counter(trees=1)
    for family, driver, patterns in _candidates(inputs, rows):
        white, shape = whitened(patterns), patterns.shape[1:]
        expected = (white**2).sum(axis=0).reshape(shape).sum(axis=1)
        tails.append(
            (family, driver, sign_flips.smallest_tail((by_block @ white).reshape(-1, *shape), signs, expected))
        )
        sizes[family] += patterns.shape[1]
    # Each family has the same chance to win, however many patterns it holds.
    weighed = np.array([sizes[family] * tail for family, _, tail in tails])
    return Pattern(sign_flips.p_value(weighed), tails[weighed[:, 0].argmin()][1])


def _evening_weights(inputs: Inputs, rows: np.ndarray, innovations: np.ndarray) -> np.ndarray:
    """Weights that sum to one, in inverse proportion to a variance that is log-linear in the drivers (Harvey 1976).

    Without them a few rows of great spread would carry every score, and skewed noise would not be symmetric there.
    """
    columns = [
        np.ones((len(rows), 1)),
        *(harmonics(inputs.run.times[rows], cycle)[:, :2] for cycle in inputs.coding.cycles.values()),
    ]
    for values in inputs.values.values():
        columns.append(
            ndtri(pd.Series(values[rows]).rank().fillna(len(rows) / 2).to_numpy()[:, None] / (len(rows) + 1))
        )
    design, size = np.hstack(columns), np.abs(innovations - np.median(innovations))
    if len(rows) < _ROWS_FOR_A_TERM * design.shape[1] or not size.any():
        return np.full(len(rows), 1 / len(rows))
    spread = design @ np.linalg.lstsq(design, np.log(size + 0.1 * size.mean()), rcond=1e-6)[0]
    weight = np.exp(-2 * spread)
    return weight / weight.sum()


def _learned_tail(scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Periods that train each other's trees are not independent, which can double the score's variance."""
    return ndtr(-(signs @ scores) / np.sqrt(2 * scores @ scores + 1e-18))


def _candidates(inputs: Inputs, rows: np.ndarray) -> Iterator[Candidates]:
    terms, current = past_terms(min(_HISTORY, max(len(rows) // 10, 3))), []
    for name in inputs.values:
        past = inputs.past(name, rows, terms)
        current.append(past[:, 0] - past[:, 0].mean())
        yield "line", name, past[:, :1, None]
        yield "curve", name, _hinges(past[:, 0])[:, None, :]
        yield "past", name, past[:, 1:, None]
        yield "bent past", name, np.abs(past[:, 1:, None] - past[:, 0].mean())
    for name in inputs.coding.gappy:
        yield "level", name, np.isnan(inputs.values[name][rows, None, None]).astype(float)
    for name in inputs.codes:
        yield "level", name, _dummies(inputs.codes[name][rows])[:, :, None]
    for name, cycle in inputs.coding.cycles.items():
        waves = harmonics(inputs.run.times[rows], cycle)
        current += [waves[:, 0], waves[:, 1]]
        yield "line", name, waves[:, None, :2]
        yield "curve", name, waves[:, None, :]
    factors = current[-_MOST_PAIRED_DRIVERS:]
    if len(factors) > 1:
        yield "pair", None, np.column_stack([first * second for first, second in combinations(factors, 2)])[:, :, None]
    for name in inputs.codes if factors else []:
        products = [dummy * factor for dummy in _dummies(inputs.codes[name][rows], 6).T for factor in factors]
        yield "pair", None, np.column_stack(products)[:, :, None]


def _hinges(values: np.ndarray) -> np.ndarray:
    knots = np.quantile(values, [0.25, 0.5, 0.75])
    return np.column_stack([values, np.maximum(values[:, None] - knots, 0)])


def _dummies(codes: np.ndarray, most: int = 100) -> np.ndarray:
    """An indicator for each level; past ``most`` levels, for each run of neighbouring levels."""
    rank = np.unique(codes, return_inverse=True)[1]
    count = min(int(rank.max()) + 1, most)
    return (rank[:, None] * count // (rank.max() + 1) == np.arange(count)).astype(float)


def _stretches(rows: np.ndarray, site: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to test and the unbroken stretch of each: whole sites, or for a large table a sample of pieces."""
    if len(rows) <= _MOST_ROWS:
        return rows, site.astype(int)
    piece = np.arange(len(rows)) // _STRETCH
    kept = np.isin(piece, rng.choice(piece[-1] + 1, _MOST_ROWS // _STRETCH, replace=False))
    return rows[kept], (piece + site)[kept]
