"""Which rule brings each column to the observations' times."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.table.align import RULES, Alignment
from residlens.table.columns import matching, no_such_column, words
from residlens.table.times import DAY

Rules = dict[str | None, str]  # by column; None stands for every other column

_AMOUNT = re.compile(r"rain(fall)?|precip\w*|prcp|ppt|niederschlag|pluie|snowfall|pet|et0|eto|evap\w*")
_NOT_AN_AMOUNT = {"rate", "intensity", "cum", "cumulative", "accumulated", "accum", "flag", "type", "temp"}
_PER_TIME = re.compile(r"/ ?(s|min|h|d)|(s|h|hr|d|day)\^?-1|per (s|min|h|d)", re.IGNORECASE)


def checked_rules(how: Any, columns: list[str]) -> Rules:
    """From "mean", {"rain": "sum"} or ["mean", "rain=sum"]."""
    if isinstance(how, Mapping):
        pairs = list(how.items())
    else:
        given = how if isinstance(how, Sequence) and not isinstance(how, str) else [] if how is None else [how]
        pairs = [(name or None, rule) for name, _, rule in (str(one).rpartition("=") for one in given)]
    for name, _ in pairs:
        if name is not None and not matching(columns, name):
            raise no_such_column(columns, str(name), "how")
    return {name and matching(columns, name)[0]: one_of("how", rule, RULES) for name, rule in pairs}


def rule_for(name: str, unit: str, numeric: bool, simulated: bool, alignment: Alignment, rules: Rules) -> str:
    """The rule that was given; or one that suits the column's name and the two steps."""
    plain = "hold" if alignment.coarser and not simulated else "sample"
    if not numeric:
        if rules.get(name, plain) not in ("sample", "hold"):
            raise ResidlensError(f"Column {name!r} holds labels, which have no {rules[name]}. Use 'sample' or 'hold'.")
        return rules.get(name, plain)
    if rule := rules.get(name) or rules.get(None):
        return rule
    named = words(name)
    falls = any(map(_AMOUNT.fullmatch, named)) and not simulated
    amount = falls and not _NOT_AN_AMOUNT & set(named) and not _PER_TIME.search(unit)
    if amount and (alignment.finer or (alignment.coarser and alignment.source.step < 40 * DAY)):
        return "sum"
    averaged = falls or alignment.target.calendar or alignment.window or alignment.period
    return "mean" if alignment.finer and averaged else plain


def checked_period(period: Any, dated: bool) -> float | None:
    """A length such as '7D' in seconds; or a number of steps."""
    if period is None:
        return None
    number = pd.to_numeric(str(period), errors="coerce")
    try:
        length = float(number) if not dated else pd.Timedelta(period).total_seconds() if np.isnan(number) else np.nan
    except (ValueError, OverflowError):
        length = np.nan
    if not 0 < length < np.inf:
        example = "a length of time, such as '30min' or '7D'" if dated else "a number of steps"
        raise ResidlensError(f"period must be {example}, not {period!r}.")
    return length
