"""A test of many candidate patterns at once, by flipping the signs of score contributions (Hemerik et al. 2020).

With innovations e and a whitened pattern z, a block b of time has the score u_b = sum of e_t z_t, over all sites. With
no pattern, the u_b have mean zero and are nearly independent, so their signs may be flipped. The strongest candidate is
set against the strongest under each flip, which allows for the number of candidates (Westfall and Young 1993).
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from residlens.stats.folds import periods

LEVEL = 0.05
FLIPS = 999
_MOST_BLOCKS = 1_000


def block_scores(innovations: np.ndarray, tick: np.ndarray) -> sparse.csr_array:
    """Blocks x rows: multiply it by patterns, as rows x columns, to get their scores in each short block of time."""
    moments = len(np.unique(tick))
    block = periods(tick, min(int(moments / max(moments ** (1 / 3) / 4, 1)), _MOST_BLOCKS))
    return sparse.csr_array((innovations / (innovations.std() or 1), (block, np.arange(len(block)))))


def flips(blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Signs as (1 + FLIPS) x blocks. The first row flips nothing."""
    return np.vstack([np.ones(blocks), rng.choice([-1.0, 1.0], (FLIPS, blocks))])


def smallest_tail(scores: np.ndarray, signs: np.ndarray, expected: np.ndarray | None = None) -> np.ndarray:
    """The best pattern's chi-squared tail under each flip. ``scores`` is blocks x patterns x a pattern's columns.

    The statistic is (sum u)' (sum u u')^-1 (sum u). Scaling by the blocks' own scores allows uneven spread.
    Skewed noise that lacks its long tail where a pattern is strong gives a large sum and a small scale at once. So the
    record's own scale is no less than ``expected``: each pattern's sum of u^2, were the noise spread evenly.
    """
    axes, sizes, _ = np.linalg.svd(scores.transpose(1, 0, 2), full_matrices=False)
    real = sizes > np.maximum(1e-7 * sizes[:, :1], 1e-9)
    statistic = ((signs @ np.hstack(list(axes * real[:, None, :]))) ** 2).reshape(len(signs), *real.shape).sum(axis=2)
    if expected is not None:
        statistic[0] *= np.minimum((sizes**2).sum(axis=1) / np.maximum(expected, 1e-300), 1)
    return chdtrc(max(real.sum(axis=1).max(), 1), statistic.max(axis=1))


def p_value(tails: np.ndarray) -> float:
    """The share of flips whose strongest candidate is as strong as the record's. ``tails`` is candidates x flips."""
    strongest = tails.min(axis=0)
    return float(np.mean(strongest <= strongest[0] * (1 + 1e-9)))
