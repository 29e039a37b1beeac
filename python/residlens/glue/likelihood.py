"""A likelihood for each run, and what it was made from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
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
    _logs: np.ndarray | None = None  # from a log likelihood, whose values underflow
    _errors: np.ndarray | None = None  # the scores that passed, if lower is better and nothing else was done to them

    view = "glue.likelihood"

    @property
    def effective_size(self) -> float:
        """How many equally weighted runs these are worth."""
        return effective_size(self._weights()) if self.values.any() else 0.0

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

    def _weights(self) -> pd.Series:
        """Weights that sum to 1. Structures are equally likely beforehand, however many runs each was given."""
        if not self.values.any():
            raise ResidlensError(f"No run is behavioural under {self.name}. {self._nearest()}")
        values = self.values / self.values.max()
        if self._runs.structure is not None:
            codes = self._runs.structure.cat.codes.to_numpy()
            values = values / np.bincount(codes)[codes]
        weights = (values / values.sum()).rename("weight")
        return weights[weights > 0]

    def _nearest(self) -> str:
        runs, parts = self._runs, []
        if runs.failed == len(runs):
            return f"All {len(runs):,} runs failed; the first gave {runs.failures.iloc[0]}."
        for scores in self.origins:
            best = scores.min() if runs.directions.get(str(scores.name)) == "lower" else scores.max()
            if np.isnan(best):
                return f"{scores.name} is undefined for every run, as when the observations are constant."
            parts.append(f"The best {scores.name} is {best:.4g}.")
        return f"{' '.join(parts)} Relax the threshold, widen the ranges, make more runs, or reject the model."


def effective_size(weights: pd.Series) -> float:
    """Kish's effective sample size: the squared sum of the weights, over the sum of their squares."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())
