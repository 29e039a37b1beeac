"""Whether the error that a correction leaves is moving or growing with time. If so, later intervals must be wider."""

from dataclasses import dataclass

import numpy as np

from residlens.stats.autocorrelation import correlation_time, mean_by_time
from residlens.storage.stored import Stored

_SURE_RAMP = (3.0, 5.0)  # standard errors


@dataclass(frozen=True)
class Drift(Stored):
    """Trends for each tick after ``middle``: of the error, and of its size as a share of the mean size."""

    middle: float = 0.0
    shift: float = 0.0
    growth: float = 0.0

    @classmethod
    def of(cls, errors: np.ndarray, scores: np.ndarray, tick: np.ndarray) -> "Drift":
        """``scores`` are the sizes of the held-out ``errors``, over the sizes that were expected."""
        shift, growth = sure_trend(errors, tick), sure_trend(scores, tick)
        return cls(float(np.unique(tick).mean()), shift, max(0.0, growth) / float(scores.mean() or 1.0))

    @property
    def found(self) -> bool:
        return bool(self.shift or self.growth)

    def widened(self, half: np.ndarray, tick: np.ndarray) -> np.ndarray:
        """Half-widths that allow for either trend going on. A moving error also grows, so the two are not added."""
        since = np.maximum(tick - self.middle, 0)
        return np.maximum(half + abs(self.shift) * since, half * (1 + self.growth * since))


def sure_trend(values: np.ndarray, tick: np.ndarray) -> float:
    """The least-squares slope, or as much of it as stands clear of what slow noise would give."""
    times, moment = np.unique(tick, return_inverse=True)
    if len(times) < 3:
        return 0.0
    since, values = times - times.mean(), mean_by_time(values, moment)
    slope = since @ values / (since @ since)
    left = values - values.mean() - slope * since
    stderr = np.sqrt(left.var() * correlation_time(left) / (since @ since))
    return float(slope * np.interp(abs(slope) / stderr, _SURE_RAMP, (0, 1))) if stderr else float(slope)
