"""The options of a diagnosis, checked before any work starts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from residlens.clusters import checked_choice
from residlens.errors import ResidlensError, checked_seed, one_of, whole_number
from residlens.features.bases import METHODS
from residlens.features.history import MOST_LAGS
from residlens.learners import catalogue

_BUDGETS = {"trials": (1, 10_000), "folds": (3, 50), "repeats": (1, 50), "trees": (10, 100_000)}


@dataclass(frozen=True)
class Options:
    """None stands for the default of the recipe in use."""

    learner: Any = None
    method: str = "grouped"
    paper: bool = False
    lags: list[int] | None = None
    trials: int | None = None
    folds: int | None = None
    repeats: int | None = None
    trees: int | None = None
    clusters: Any = None
    algorithm: Any = None
    seed: int = 0
    transform: str | None = None
    plain: bool = False  # the residual is explained as it is, as with model= or the paper's recipe


def checked_options(
    *,
    learner: Any,
    model: Any,
    method: str,
    preset: Any,
    lags: Any,
    clusters: Any,
    algorithm: Any,
    seed: Any,
    transform: Any,
    **budgets: Any,
) -> Options:
    """Refuse a wrong value, and any option that would otherwise be ignored."""
    paper = preset is not None and one_of("preset", preset, ["paper"]) == "paper"
    method, seed = one_of("method", method, METHODS), checked_seed(seed)
    learner = None if isinstance(learner, str) and learner.lower() == "xgboost" else learner
    given = {
        name
        for name, value in (
            budgets | {"learner": learner, "lags": lags, "preset": preset, "transform": transform}
        ).items()
        if value is not None
    }
    if model is not None:
        _refuse(given, "model=, which is already trained")
    elif paper:
        _refuse(given & {"learner", "transform"}, "preset='paper', which uses XGBoost on the plain residual")
    else:
        _refuse(given & {"repeats", "trees"}, "the default recipe: only preset='paper' has that budget")
        _refuse(given & {"trials"} if learner is not None else set(), "learner=: set the budget on the learner itself")
    checked_choice(clusters, algorithm)
    if lags is not None:
        lags = sorted({whole_number("lags", length, 0, MOST_LAGS) for length in np.ravel(lags).tolist() or [lags]})
    return Options(
        learner=None if learner is None else catalogue.resolve(learner, seed),
        method=method,
        paper=paper,
        lags=lags,
        clusters=clusters,
        algorithm=algorithm,
        seed=seed,
        transform=transform,
        plain=paper or model is not None,
        **{name: whole_number(name, budgets[name], *_BUDGETS[name]) for name in given & set(budgets)},
    )


def _refuse(options: set[str], because: str) -> None:
    if options:
        raise ResidlensError(f"{min(options)}= does not apply with {because}. Leave it out.")
