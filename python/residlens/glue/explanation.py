"""Which parameters make a run likely, interactions included."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from residlens import metrics
from residlens.errors import ResidlensError, checked_seed
from residlens.explain import Explanation, explain
from residlens.glue.likelihood import Likelihood
from residlens.learners.boosting import Boosting

if TYPE_CHECKING:
    from residlens.glue.runs import Runs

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


def explain_likelihood(runs: "Runs", likelihood: Likelihood, seed: int) -> LikelihoodExplanation:
    """Fit trees to a seeded sample of the runs that worked, and explain them on that sample."""
    seed, worked = checked_seed(seed), np.flatnonzero(~runs.parameters.index.isin(runs.failures.index))
    chosen = np.random.default_rng(seed).permutation(worked)[:_MOST_RUNS]
    sets, values = runs.parameters.iloc[chosen], likelihood.values.to_numpy()[chosen]
    if len(chosen) < _FEWEST_RUNS or np.ptp(values) == 0:
        raise ResidlensError(
            f"An explanation needs at least {_FEWEST_RUNS} runs whose likelihoods differ, but of {len(chosen):,} runs, "
            f"{np.count_nonzero(values):,} have one under {likelihood.name}. Make more, or relax the threshold."
        )
    held = int(len(chosen) * _HELD_OUT)
    model = Boosting(random_state=seed).fit(sets.iloc[held:], values[held:])
    skill = metrics.scores(values[:held], model.predict(sets.iloc[:held]))["nse"]
    found = explain(model, runs.parameters.iloc[np.sort(chosen)], seed=seed)
    return LikelihoodExplanation(**vars(found), likelihood=likelihood.name, skill=float(skill))
