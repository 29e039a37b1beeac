"""The circular block bootstrap (Politis and Romano 1992). Every site at one time is drawn together."""

import numpy as np

from residlens.stats.autocorrelation import correlation_time


def block_length(series: np.ndarray, fewest_blocks: int = 8) -> int:
    """A block of twice the series' correlation time, short enough to leave ``fewest_blocks``."""
    wanted = max(2 * correlation_time(series), len(series) ** (1 / 3))
    return int(np.clip(np.ceil(wanted), 1, max(len(series) // fewest_blocks, 1)))


def block_counts(moments: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of ``moments`` times appears in one circular block resample. Use it as weights."""
    starts = rng.integers(moments, size=-(-moments // length))
    drawn = (starts[:, None] + np.arange(length)).ravel()[:moments] % moments
    return np.bincount(drawn, minlength=moments)
