"""A short rule that picks out a cluster: up to three conditions, all of which must hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

_MOST_CONDITIONS = 3
_SMALLEST_GAIN = 0.03  # in phi, for one more condition
_LEVELS = np.concatenate([[0.01, 0.02], np.arange(1, 30) / 30, [0.98, 0.99]])


@dataclass(frozen=True, eq=False)
class Conditions:
    """Candidate conditions in words, and whether each holds on each row."""

    words: list[str]
    holds: np.ndarray  # conditions x rows

    @classmethod
    def of(cls, candidates: list[tuple[str, np.ndarray]], rows: int) -> "Conditions":
        """Gather (words, mask) pairs."""
        masks = np.array([mask for _, mask in candidates], dtype=np.float32).reshape(len(candidates), rows)
        return cls([words for words, _ in candidates], masks)

    def rule(self, member: np.ndarray, most: int = _MOST_CONDITIONS) -> tuple[str, np.ndarray]:
        """Add the condition that most raises phi until none helps. Returns the rule, and the rows that it picks."""
        picked, score = np.ones(len(member), dtype=np.float32), 0.0
        chosen: list[int] = []
        while self.words and len(chosen) < most:
            scores = phi(self.holds @ (picked * member), self.holds @ picked, member)
            best = int(scores.argmax())
            if scores[best] < score + _SMALLEST_GAIN:
                break
            picked, score = picked * self.holds[best], scores[best]
            chosen.append(best)
        for one in list(chosen):  # A later, tighter bound can leave an earlier one idle.
            rest = [other for other in chosen if other != one]
            if rest and np.array_equal(self.holds[rest].prod(axis=0), picked):
                chosen = rest
        return " and ".join(sorted(self.words[one] for one in chosen)), picked > 0


def phi(hits: np.ndarray, picks: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The correlation between being picked and being a member. Unlike accuracy, it is 0 for picking everything."""
    share, picked = member.mean(), np.asarray(picks, dtype=float) / len(member)
    spread = np.sqrt(share * (1 - share) * picked * (1 - picked))
    return (np.asarray(hits, dtype=float) / len(member) - share * picked) / np.where(spread > 0, spread, np.inf)


def conditions_on(name: str, column: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Conditions on one variable. Thresholds are rounded first, so that a rule is scored as it is printed."""
    if column.hasnans:
        yield f"{name} missing", column.isna().to_numpy()
    if column.dtype.kind not in "iuf":
        for level in column.dropna().unique():
            yield f"{name} is {level}", (column == level).to_numpy()
            yield f"{name} is not {level}", (column != level).to_numpy()
        return
    values = column.to_numpy(dtype=float)
    if not np.nanstd(values) > 0:
        return
    quantiles = np.nanquantile(values, _LEVELS)
    quantiles = np.append(quantiles, np.linspace(quantiles[0], quantiles[-1], 30))
    decimals = 2 - np.floor(np.log10(np.nanstd(values) * 3))
    for threshold in np.unique(np.round(quantiles, int(decimals))):
        yield f"{name} above {threshold + 0.0:.10g}", values > threshold
        yield f"{name} at most {threshold + 0.0:.10g}", values <= threshold
