"""A likelihood for each run, and what it was made from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.result import Result

if TYPE_CHECKING:
    from residlens.glue.ensemble import Behavioural
    from residlens.glue.runs import Runs


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood(Result):
    """``values`` are finite and not negative. ``before`` holds the scores or likelihoods that they came from."""

    name: str
    values: pd.Series
    before: list[pd.Series]
    measures: list[str]  # the runs' scores that these go back to
    _runs: "Runs"

    view = "glue.likelihood"

    @property
    def effective_size(self) -> float:
        """How many equally weighted runs these are worth."""
        return effective_size(self.values)

    @property
    def origins(self) -> list[pd.Series]:
        """The scores that these go back to, before any threshold or transform."""
        return [self._runs.scores[name] for name in self.measures] or self.before

    def transform(self, kind: str, parameter: float | None = None) -> "Likelihood":
        """As ``Runs.transform``."""
        return self._runs.transform(self, kind, parameter)

    def combine(self, other: Any, how: str = "bayes", w1: float = 1, w2: float = 1) -> "Likelihood":
        """As ``Runs.combine``."""
        return self._runs.combine(self, other, how, w1, w2)

    def behavioural(self, threshold: float | None = None, **options: Any) -> "Behavioural":
        """As ``Runs.behavioural``."""
        return self._runs.behavioural(self, threshold, **options)


def effective_size(weights: pd.Series) -> float:
    """Kish's effective sample size: the squared sum of the weights, over the sum of their squares."""
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())
