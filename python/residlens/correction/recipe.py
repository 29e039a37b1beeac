"""The options of ``correct``, checked and with their defaults filled in."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from residlens.errors import ResidlensError, checked_seed, fraction, one_of, whole_number
from residlens.features.builder import WINDOWS
from residlens.features.history import MOST_LAGS
from residlens.learners import catalogue
from residlens.stats.transforms import TRANSFORMS
from residlens.storage.stored import Stored

_MOST_SCALES = 12
_USUAL = {"learner": ("ridge", "ridge_trees", "extra_trees"), "memory": None, "windows": (), "lead": 0, "shrink": True}
_PRESETS = {"paper": {"learner": "forest", "memory": (), "windows": 2, "lead": 1, "shrink": False}}
_RESERVED = ("uncorrected", "bias removal", "scaling", "symptoms", "corrected")


@dataclass(frozen=True, eq=False)
class Recipe(Stored):
    """How a corrector is made."""

    learners: dict[str, dict[str, Any] | None]  # settings of the named ones; None for a user's estimator
    memory: list[float] | None  # None: chosen from the record's length
    windows: list[int]
    statistics: list[str]
    lead: int
    shrink: bool
    holdout: float
    seed: int
    transform: str | None = None
    own: dict[str, Any] = field(default_factory=dict)

    def estimator(self, name: str) -> Any:
        """A new, unfitted estimator."""
        settings = self.learners[name]
        if settings is None:
            return catalogue.resolve(self.own[name], self.seed)
        return catalogue.resolve(name, self.seed).set_params(**settings)

    def settled(self, found: dict[str, dict[str, Any]]) -> "Recipe":
        """The recipe with the outcome of each named learner's search, so that a refit does not search again."""
        learners = {name: None if given is None else given | found[name] for name, given in self.learners.items()}
        return replace(self, learners=learners)


def recipe_from(preset: Any, statistics: Any, holdout: Any, seed: Any, transform: Any, **options: Any) -> Recipe:
    """Check the options. One that is None takes the preset's value."""
    usual = _USUAL if preset is None else _PRESETS[one_of("preset", preset, _PRESETS)]
    given: dict[str, Any] = {name: usual[name] if value is None else value for name, value in options.items()}
    if not isinstance(given["shrink"], bool | np.bool_):
        raise ResidlensError(f"shrink must be True or False, not {given['shrink']!r}.")
    seed = checked_seed(seed)
    learners, own = _learners(given["learner"], seed)
    if preset is not None and "forest" in learners:
        learners["forest"] = {"validation": "oob"}
    memory = None if given["memory"] is None else [float(life) for life in _steps("memory", given["memory"])]
    asked = _several(WINDOWS if statistics is None else statistics)
    windows = _steps("windows", given["windows"])
    if statistics is not None and not (windows and asked):
        raise ResidlensError("statistics and windows go together. Give both, such as windows=2, statistics='mean'.")
    return Recipe(
        learners,
        memory,
        windows,
        list(dict.fromkeys(one_of("statistics", name, WINDOWS) for name in asked)),
        whole_number("lead", given["lead"], 0, MOST_LAGS),
        bool(given["shrink"]),
        fraction("holdout", holdout),
        seed,
        None if transform is None else one_of("transform", transform, TRANSFORMS),
        own,
    )


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _steps(option: str, value: Any) -> list[int]:
    """Lengths in steps. 0 stands for none."""
    lengths = sorted({whole_number(option, length, 0, 10**6) for length in _several(value)} - {0})
    if len(lengths) > _MOST_SCALES:
        raise ResidlensError(f"{option} has {len(lengths)} lengths; the limit is {_MOST_SCALES}. Give fewer.")
    return lengths


def _learners(asked: Any, seed: int) -> tuple[dict[str, dict[str, Any] | None], dict[str, Any]]:
    learners: dict[str, dict[str, Any] | None] = {}
    own = {}
    for label, given in asked.items() if isinstance(asked, dict) else ((None, one) for one in _several(asked)):
        learner = catalogue.ours_or_estimator(given)
        if isinstance(learner, str):
            learners[one_of("learner", learner, catalogue.LEARNERS)] = {}
            continue
        name = str(label or (given if isinstance(given, str) else type(learner).__name__))
        if name in (*learners, *catalogue.LEARNERS, *_RESERVED):
            name = f"{name} {len(learners) + 1}"
        learners[name], own[name] = None, catalogue.resolve(learner, seed)
    if not learners:
        raise ResidlensError("learner is empty. Name at least one, or leave the option out.")
    return learners, own
