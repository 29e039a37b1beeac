"""Make and score runs in batches, here or on a cluster."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from residlens.dispatch import connect
from residlens.glue.measures import Scorer
from residlens.glue.simulators import Fast, Plain, Sets, size, some
from residlens.storage.stored import Stored

_FAST_BATCH = 1024
_MOST_SENT = 32
_LONGEST_REASON = 300


@dataclass(frozen=True, eq=False)
class ScoredRuns(Stored):
    """The outcome of consecutive runs, from position ``first``."""

    first: int
    scores: np.ndarray  # runs x periods x measures
    failures: dict[int, str]  # by position in this batch
    simulations: np.ndarray | None  # runs x the simulator's rows


Batches = Generator[ScoredRuns, None, None]


def joined(batches: list[ScoredRuns]) -> ScoredRuns:
    """Consecutive batches as one."""
    first = batches[0].first
    failures = {batch.first - first + run: why for batch in batches for run, why in batch.failures.items()}
    kept = [batch.simulations for batch in batches if batch.simulations is not None]
    return ScoredRuns(
        first, np.vstack([batch.scores for batch in batches]), failures, np.vstack(kept) if kept else None
    )


@dataclass(frozen=True, eq=False)
class Job:
    """What to do with each parameter set."""

    simulate: Fast | Plain
    score: Scorer
    keep: bool

    def batches(self, sets: Sets, scheduler: Any = None, first: int = 0) -> Batches:
        """Run the sets from position ``first``, in order."""
        fast = isinstance(self.simulate, Fast)
        with connect(scheduler) as workers:
            width = _FAST_BATCH if fast else 1 if workers.client is None else min(size(sets) // 256 + 1, _MOST_SENT)
            items = ((start, some(sets, slice(start, start + width))) for start in range(first, size(sets), width))
            yield from workers.map(_batch, self, items, threads=fast and not self.score.functions)

    def repeats(self, sets: Sets, scores: np.ndarray) -> bool:
        """Whether these sets earn these scores again."""
        return same_scores(_batch(replace(self, keep=False), (0, sets)).scores, scores)


def same_scores(again: np.ndarray, before: np.ndarray) -> bool:
    """Whether two sets of scores differ by no more than another processor's rounding."""
    return np.allclose(again, before, rtol=1e-7, atol=0, equal_nan=True)


def _batch(job: Job, item: tuple[int, Sets]) -> ScoredRuns:
    first, sets = item
    parts = []
    for start in range(0, size(sets), job.simulate.width):
        block, errors = job.simulate(some(sets, slice(start, start + job.simulate.width)))
        scores, failures = job.score(block)
        reasons = {run: why[:_LONGEST_REASON] for run, why in (failures | errors).items()}
        parts.append(ScoredRuns(first + start, scores, reasons, block.T if job.keep else None))
    return joined(parts)
