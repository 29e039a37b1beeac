"""Which parameters make a run likely, interactions included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, checked_seed
from residlens.explain import Explanation, explain
from residlens.learners.boosting import Boosting
from residlens.stats.scores import score_block

_FEWEST_RUNS, _MOST_RUNS = 50, 10_000
_HELD_OUT = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodExplanation(Explanation):
    """An explanation of trees that learned a likelihood. ``skill`` is their NSE on runs that they never saw."""

    likelihood: str = ""
    skill: float = np.nan

    view = "glue.explanation"

    def summary(self) -> dict[str, Any]:
        """The headline numbers."""
        return super().summary() | {"likelihood": self.likelihood, "skill": self.skill}


def explain_likelihood(parameters: pd.DataFrame, likelihood: pd.Series, name: str, seed: int) -> LikelihoodExplanation:
    """Fit trees to a seeded sample of the runs that worked, and explain them on that sample."""
    seed = checked_seed(seed)
    chosen = np.random.default_rng(seed).permutation(len(parameters))[:_MOST_RUNS]
    sets, values = parameters.iloc[chosen], likelihood.to_numpy()[chosen]
    if len(chosen) < _FEWEST_RUNS or np.ptp(values) == 0:
        raise ResidlensError(
            f"An explanation needs at least {_FEWEST_RUNS} runs whose likelihoods differ, but of {len(chosen):,} runs, "
            f"{np.count_nonzero(values):,} have one under {name}. Make more, or relax the threshold."
        )
    held = int(len(chosen) * _HELD_OUT)
    model = Boosting(random_state=seed).fit(sets.iloc[held:], values[held:])
    skill = score_block(["nse"], values[:held], model.predict(sets.iloc[:held])[:, None])["nse"][0]
    found = explain(model, parameters.iloc[np.sort(chosen)], seed=seed)
    return LikelihoodExplanation(**vars(found), likelihood=name, skill=float(skill))
