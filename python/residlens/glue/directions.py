"""Which way is better, for a score that another program wrote, as far as its name tells."""

import re
from collections.abc import Mapping

import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.glue.measures import BUILT_IN, DIRECTIONS
from residlens.stats.scores import SCORES
from residlens.table.columns import words
from residlens.table.sentinels import SENTINELS

_ERRORS = ("rmse", "mae", "mse", "sse", "nrmse", "max_error")
UNKNOWN = "unknown"
_RANKED = {name: score.direction for name, score in SCORES.items() if score.direction != "nearer"}
_KNOWN = BUILT_IN | dict.fromkeys(_ERRORS, "lower") | _RANKED
_LIKELIHOOD = re.compile(r"lik(e|elihood)?([ _.]?\d*|[ _.].*)", re.IGNORECASE)
_LOG = re.compile(r"ll|(log|ln) ?(l|lik|like|likelihood|p|prob|post|posterior) ?\d*")
_REVERSED = re.compile(
    r"\s*(-\s*2?|1\s*-|(one[ _.]?)?minus[ _.]?2?|neg(ative)?[ _.]?2?)[\s*_.]*(?P<rest>.+)", re.IGNORECASE
)
_SIZES = {*_ERRORS, "mape", "mare", "msle", "rmsle", "wsse", "rss", "ssr", "ssq", "rsr", "chi", "chisq", "phi"}
_LOSSES = {*_SIZES, "aic", "bic", "nll", "deviance", "error", "cost", "loss", "misfit"}
_EFFICIENCIES = {"nse", "nae", "kge"}
_LIKELIHOODS = {"lik", "like", "likelihood", "efficiency", "ns", "nash", "lognse", "lnnse"}
_INVERSES = {"neg", "negative", "minus", "inv", "inverse"}
_SIGNED = {"bias", "pbias", "me", "mbe"}
_LEAST_CODE = 999  # An efficiency is at most 1, or 100 as a percentage.


def names_likelihood(name: str, columns: list[str]) -> bool:
    """Whether a column is named like a likelihood. Beside r1, r2 is a parameter."""
    if name.lower() == "r2":
        return "r1" not in map(str.lower, columns)
    return name.lower() in _KNOWN or bool(_LIKELIHOOD.fullmatch(name) or _LOG.fullmatch(" ".join(words(name))))


def directions_of(names: list[str], given: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Each score's direction, and the scores for which that is only assumed."""
    stated = {one_of("A measure in directions", name, names): way for name, way in given.items()}
    stated = {name: one_of(f"The direction of {name!r}", way, DIRECTIONS) for name, way in stated.items()}
    sure = {name: _KNOWN[name.lower()] for name in names if name.lower() in _KNOWN} | stated
    ways = {name: sure.get(name) or _assumed(name) for name in names}
    return ways, [name for name in names if name not in sure and ways[name] != UNKNOWN]


def known_direction(name: str, way: str) -> str:
    """``way``, unless it is unknown, and must be asked for."""
    if way != UNKNOWN:
        return way
    if _is_signed(name):
        raise ResidlensError(
            f"{name!r} is named like a bias, which is best at zero, so neither higher nor lower is better. "
            f"Give its absolute value, with directions={{{name!r}: 'lower'}}."
        )
    raise ResidlensError(
        f"Is {name!r} better when higher or when lower? Its name does not say. Read the runs with "
        f"directions={{{name!r}: 'lower'}} (--direction {name}=lower), or 'higher', or 'log' for a log likelihood."
    )


def _is_signed(name: str) -> bool:
    return bool(_SIGNED & _stems(name))


def are_codes(name: str, way: str, scores: pd.Series) -> pd.Series:
    """Which scores mark a failed run. As an error, -9999 would be the best of all; as an efficiency, 9999 would."""
    stems = _stems(name)
    if way == "lower" and (name.lower() in _ERRORS or stems & _SIZES) and not stems & {"log", "ln"}:
        return scores < 0
    return ((scores >= _LEAST_CODE) | scores.isin(SENTINELS)) & bool(way == "higher" and stems & _EFFICIENCIES)


def _stems(name: str) -> set[str]:
    """The words of a name without their numbers, as in rmse1."""
    return {word.rstrip("0123456789") for word in words(name)}


def _assumed(name: str) -> str:
    stems = _stems(name)
    if _is_signed(name):
        return UNKNOWN
    if found := _REVERSED.fullmatch(name):
        return {UNKNOWN: UNKNOWN, "lower": "higher"}.get(_assumed(found["rest"]), "lower")
    if _LOG.fullmatch(" ".join(words(name))):
        return "log"
    loss, merit, inverse = (bool(stems & known) for known in (_LOSSES, _EFFICIENCIES | _LIKELIHOODS, _INVERSES))
    if loss and not stems & _EFFICIENCIES:  # A likelihood made from an error rises as the error falls.
        return "higher" if merit or inverse else "lower"
    return "higher" if merit and not loss and not inverse else UNKNOWN
