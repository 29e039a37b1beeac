"""The options of ``regionalise``, checked before any work starts."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

import residlens
from residlens.errors import ResidlensError, checked_seed, one_of, whole_number
from residlens.features.bases import METHODS

VALIDATIONS = ("regions", "cv", "optimism")
PAPER_RANGES = {"depth": (1, 15), "trees": (500, 40_000), "shrinkage": (0.001, 0.1), "leaf": (5, 15)}
# Slower shrinkage costs trees in proportion, and gains almost nothing.
QUICK_RANGES = PAPER_RANGES | {"trees": (1, 5000), "shrinkage": (0.02, 0.1)}
_LIMITS = {"depth": 255, "trees": 100_000, "leaf": 1_000_000}
_TRIALS, _PAPER_TRIALS = 8, 24


@dataclass(frozen=True, eq=False)
class Options:
    """``learner`` is None for the boosted trees that are tuned here: by XGBoost, or else by ``gbm``."""

    learner: Any
    gbm: bool
    model: Any
    method: str
    paper: bool
    log: list[str] | bool | None
    above: dict[str, float] | None
    validation: str | None
    folds: int | None
    repeats: int | None
    trials: int
    ranges: dict[str, Any]
    trend: bool | None
    per_region: int | None
    seed: int


def checked_options(*, learner: Any, model: Any, method: str, preset: str | None, **given: Any) -> Options:
    """Fill in the defaults, and refuse what cannot be used together."""
    paper = preset is not None and bool(one_of("preset", preset, ["paper"]))
    if model is not None and learner is not None:
        raise ResidlensError("Give a learner to train or a model that is already trained, not both.")
    named = learner.lower() if isinstance(learner, str) else None
    learner = None if named in ("xgboost", "gbm") else learner
    _refuse_unused(learner, model, given)
    validation, trend = given["validation"], given["trend"]
    if not (trend is None or isinstance(trend, bool | np.bool_)):
        raise ResidlensError(f"trend must be True or False, not {trend!r}.")
    if validation is not None:
        validation = one_of("validation", validation, VALIDATIONS)
    elif paper and model is None:
        validation = "optimism"

    def count(name: str, low: int, high: int | None) -> int | None:
        return None if given[name] is None else whole_number(name, given[name], low, high)

    return Options(
        learner=learner,
        gbm=named == "gbm",
        model=_model(model),
        method=one_of("method", method, METHODS),
        paper=paper,
        log=_log(True if paper and given["log"] is None else given["log"], model),
        above=_above(given["above"]),
        validation=validation,
        folds=count("folds", 2, 1000),
        repeats=count("repeats", 1, 100),
        trials=count("trials", 1, 10_000) or (_PAPER_TRIALS if paper else _TRIALS),
        ranges=(PAPER_RANGES if paper else QUICK_RANGES) | _ranges(given["ranges"]),
        trend=None if trend is None and not paper else bool(trend),
        per_region=None if given["per_region"] == math.inf else count("per_region", 1, None),
        seed=checked_seed(given["seed"]),
    )


def _model(model: Any) -> Any:
    if not isinstance(model, str | os.PathLike):
        return model
    return residlens.r.read_model(model)  # type: ignore[attr-defined]


def _refuse_unused(learner: Any, model: Any, given: dict[str, Any]) -> None:
    unused = [name for name in ("trials", "ranges", "trend") if given[name] is not None]
    if unused and (model is not None or learner is not None):
        raise ResidlensError(f"{unused[0]}= sets the tuning of learner='xgboost' or 'gbm' only. Leave it out.")
    unused = [name for name in ("validation", "folds", "repeats") if given[name] is not None]
    if unused and model is not None:
        raise ResidlensError(f"A model that is already trained cannot be refitted for {unused[0]}=. Leave it out.")


def _log(log: Any, model: Any) -> list[str] | bool | None:
    if log is None and model is not None:
        raise ResidlensError(
            "A trained model does not record which logs were taken before it was trained. State them: log=True "
            "(--log all) for the target and every predictor, log=False (--log none), or a list of columns."
        )
    if log is None or isinstance(log, bool | np.bool_):
        return log if log is None else bool(log)
    return [str(name) for name in np.ravel(log)]


def _above(above: Any) -> dict[str, float] | None:
    if above is None or above is False:
        return above if above is None else {}
    if not isinstance(above, Mapping) or not all(isinstance(v, Real) and not math.isnan(v) for v in above.values()):
        raise ResidlensError(f"above must map columns to numbers, such as {{'slope': 1e-5}}, not {above!r}.")
    return {str(name): float(value) for name, value in above.items()}


def _ranges(ranges: Any) -> dict[str, Any]:
    if not isinstance(ranges, Mapping | None):
        raise ResidlensError(f"ranges must be a mapping, such as {{'depth': (1, 5)}}, not {ranges!r}.")
    checked: dict[str, Any] = {}
    for key, bounds in (ranges or {}).items():
        name, ends = one_of("A name in ranges", key, PAPER_RANGES), np.ravel(bounds).tolist()
        if name != "shrinkage":
            ends = [whole_number(name, end, 1, _LIMITS[name]) for end in ends]
        elif all(isinstance(end, Real) and 0 < float(end) <= 1 for end in ends):
            ends = [float(end) for end in ends]
        else:
            raise ResidlensError(f"shrinkage must lie above 0 and at most at 1, not {bounds!r}.")
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise ResidlensError(f"Give {name} one value, or its lowest and then its highest, not {bounds!r}.")
        checked[name] = (ends[0], ends[-1])
    return checked
