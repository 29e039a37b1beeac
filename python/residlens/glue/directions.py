"""Which way is better, for a score that another program wrote, as far as its name tells."""

import re
from collections.abc import Mapping

from residlens.errors import ResidlensError, one_of
from residlens.glue.measures import BUILT_IN, DIRECTIONS
from residlens.table.columns import words

ERRORS = ("rmse", "mae", "mse", "sse", "nrmse", "max_error")  # never below zero
_KNOWN = BUILT_IN | dict.fromkeys(ERRORS, "lower") | {"r2": "higher"}
_LIKELIHOOD = re.compile(r"lik(e|elihood)?([ _.]?\d*|[ _.].*)", re.IGNORECASE)
_LOG = re.compile(r"ll|(log|ln) ?(l|lik|like|likelihood) ?\d*")
_LOSSES = {*ERRORS, "mape", "rss", "ssr", "ssq", "rsr", "aic", "bic", "nll", "error", "cost", "loss", "misfit", "phi"}
_TURNED = {"neg", "negative", "minus", "inv", "inverse", "lik", "like", "likelihood"}
_SIGNED = {"bias", "pbias"}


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
    return {name: sure.get(name) or _assumed(name) for name in names}, [name for name in names if name not in sure]


def refuse_signed(name: str) -> None:
    """Stop a score that is best at zero from being ranked by its sign."""
    if _SIGNED & set(words(name)):
        raise ResidlensError(
            f"{name!r} is named like a bias, which is best at zero, so neither higher nor lower is better. "
            f"Give its absolute value, with directions={{{name!r}: 'lower'}}."
        )


def _assumed(name: str) -> str:
    parts = words(name)
    if _LOG.fullmatch(" ".join(parts)):
        return "log"
    if parts[:1] in (["neg"], ["negative"]) and _LOG.fullmatch(" ".join(parts[1:])):
        return "lower"
    return "lower" if _LOSSES & set(parts) and not _TURNED & set(parts) else "higher"
