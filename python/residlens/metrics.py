"""Skill scores. Each takes ``observed`` and ``simulated``, and uses the rows where both are present.

>>> round(rmse([1, 2, 3], [1, 2, 5]), 4)
1.1547
"""

import warnings
from collections.abc import Callable
from functools import wraps

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlens.errors import ResidlensError


class UndefinedScoreWarning(RuntimeWarning):
    """A score is NaN, for the reason given."""


def _score(formula: Callable[[np.ndarray, np.ndarray], float]) -> Callable[[ArrayLike, ArrayLike], float]:
    @wraps(formula)
    def score(observed: ArrayLike, simulated: ArrayLike) -> float:
        try:
            obs, sim = np.asarray(observed, dtype=float), np.asarray(simulated, dtype=float)
        except (TypeError, ValueError) as error:
            raise ResidlensError(f"observed and simulated must hold numbers: {error}.") from None
        if obs.shape != sim.shape:
            raise ResidlensError(f"observed has shape {obs.shape} but simulated has {sim.shape}. They must match.")
        both = np.isfinite(obs) & np.isfinite(sim)
        try:
            if not both.any():
                raise ZeroDivisionError("no row has both an observed and a simulated value")
            return float(formula(obs[both], sim[both]))
        except ZeroDivisionError as reason:
            warnings.warn(f"{formula.__name__} is undefined: {reason}.", UndefinedScoreWarning, stacklevel=2)
            return np.nan

    return score


def _varying(values: np.ndarray, what: str = "the observations are") -> np.ndarray:
    if np.ptp(values) == 0:
        raise ZeroDivisionError(f"{what} constant")
    return values


def _correlation(observed: np.ndarray, simulated: np.ndarray) -> float:
    return np.corrcoef(_varying(observed), _varying(simulated, "the simulation is"))[0, 1]


@_score
def rmse(observed: np.ndarray, simulated: np.ndarray) -> float:
    """Root mean squared error."""
    return np.sqrt(np.mean((simulated - observed) ** 2))


@_score
def mae(observed: np.ndarray, simulated: np.ndarray) -> float:
    """Mean absolute error."""
    return np.mean(np.abs(simulated - observed))


@_score
def max_error(observed: np.ndarray, simulated: np.ndarray) -> float:
    """The largest absolute error."""
    return np.max(np.abs(simulated - observed))


@_score
def bias(observed: np.ndarray, simulated: np.ndarray) -> float:
    """Mean of simulated minus observed: positive where the model is too high."""
    return np.mean(simulated - observed)


@_score
def nse(observed: np.ndarray, simulated: np.ndarray) -> float:
    """Nash-Sutcliffe efficiency, from squared errors, so that a bias lowers it."""
    return 1 - np.mean((simulated - observed) ** 2) / np.var(_varying(observed))


@_score
def kge(observed: np.ndarray, simulated: np.ndarray) -> float:
    """Kling-Gupta efficiency (Gupta et al. 2009): correlation, and the ratios of spreads and of means."""
    correlation = _correlation(observed, simulated)
    if observed.mean() == 0:
        raise ZeroDivisionError("the observations have a mean of zero")
    terms = np.array([correlation, simulated.std() / observed.std(), simulated.mean() / observed.mean()])
    return 1 - np.sqrt(np.sum((terms - 1) ** 2))


@_score
def r2(observed: np.ndarray, simulated: np.ndarray) -> float:
    """The squared Pearson correlation. Unlike NSE, it is blind to bias and scale."""
    return _correlation(observed, simulated) ** 2


@_score
def nrmse(observed: np.ndarray, simulated: np.ndarray) -> float:
    """RMSE as a percentage of the observations' range (max - min), unrounded."""
    return 100 * rmse(observed, simulated) / np.ptp(_varying(observed))


SCORES = {score.__name__: score for score in (rmse, mae, max_error, bias, nse, kge, r2, nrmse)}


def scores(observed: ArrayLike, simulated: ArrayLike) -> pd.Series:
    """Every score, by name. One that is undefined is NaN, and ``.attrs["undefined"]`` lists the reasons."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UndefinedScoreWarning)
        found = pd.Series({name: score(observed, simulated) for name, score in SCORES.items()})
    found.attrs["undefined"] = [str(one.message) for one in caught if one.category is UndefinedScoreWarning]
    return found
