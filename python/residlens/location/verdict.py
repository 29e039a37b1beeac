"""One test over every constant and every process that was tried, and the verdict that follows from it."""

from dataclasses import dataclass, field

import numpy as np

from residlens.location.misfit import Misfit
from residlens.stats import sign_flips
from residlens.stats.folds import periods

LEVEL = 0.05
_MOMENTS = 300  # Flips are of about 180 blocks, which outlast most of the memory that the filter leaves.
_LONG_RECORD = 2500  # times
_MOSTLY = 0.25
CONSTANTS = "constants"


def least_shares(tick: np.ndarray) -> tuple[float, float]:
    """What a constant must remove of the error, and a process of what the refit leaves, besides passing the test.

    Noise in the inputs leaves small but real patterns in a sound model's error, and larger ones in a short record.
    benchmarks/bench_locate.py measures how often they pass these shares.
    """
    short = max(np.sqrt(_LONG_RECORD / len(np.unique(tick))), 1)
    return 0.05 * short, 0.025 * short


def is_short(tick: np.ndarray) -> bool:
    """Whether the blocks that are flipped are under seven steps long, so that a slow drift can outlast many."""
    return len(np.unique(tick)) < _LONG_RECORD / 2


@dataclass(eq=False)
class Evidence:
    """Score statistics under shared flips of sign, which allows for all candidates at once (``stats.sign_flips``)."""

    misfit: Misfit
    rng: np.random.Generator
    signs: np.ndarray | None = None
    tails: list[tuple[str, str, int, np.ndarray]] = field(default_factory=list)  # family, part, patterns, by flip

    def add(self, family: str, part: str, error: np.ndarray, patterns: np.ndarray) -> None:
        """``patterns`` is terms x patterns x columns, filtered as ``error`` is."""
        flat = self.misfit.on_innovations(patterns.reshape(len(error), -1))
        by_block = sign_flips.block_scores(error[: len(flat)], periods(self.misfit.target.tick, _MOMENTS))
        scores = by_block @ (flat / np.maximum(flat.std(axis=0), 1e-300))
        self.signs = sign_flips.flips(len(scores), self.rng) if self.signs is None else self.signs
        tail = sign_flips.smallest_tail(scores.reshape(-1, *patterns.shape[1:]), self.signs)
        self.tails.append((family, part, patterns.shape[1], tail))

    def p_values(self) -> tuple[dict[str, float], dict[str, float]]:
        """For each parameter as a constant, and for each part as a process. Every family has the same chance."""
        sizes = {family: sum(one[2] for one in self.tails if one[0] == family) for family, *_ in self.tails}
        weighed = np.array([sizes[family] * tail for family, _, _, tail in self.tails])
        strongest = weighed.min(axis=0)
        constants: dict[str, float] = {}
        processes: dict[str, float] = {}
        for (family, part, *_), own in zip(self.tails, weighed[:, 0], strict=True):
            found = constants if family == CONSTANTS else processes
            found[part] = min(found.get(part, 1.0), float(np.mean(strongest <= own * (1 + 1e-9))))
        return constants, processes


def verdict(constants: float, process: float, unexplained: bool) -> str:
    """From the share that each removes, or 0 where it is not shown to help.

    Where a process is needed, no constant values mend the model. They still come first if they do most of the work,
    and more is asked of them if they leave a strong pattern ``unexplained``.
    """
    if (unexplained and constants <= 2 * _MOSTLY) or (process and constants <= max(process, _MOSTLY)):
        return "structure"
    return "parameter" if constants else "none"
