"""The likelihood-weighted distribution of one variable."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, fraction
from residlens.glue.quantiles import checked_levels, weighted_quantiles
from residlens.glue.weighting import effective_size
from residlens.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Result):
    """A variable's quantiles. ``table`` has each behavioural run's value, weight and cumulative weight, by value."""

    variable: str
    likelihood: str
    level: float
    lower: float
    median: float
    upper: float
    mean: float
    effective_size: float
    left_out: int  # behavioural runs that have no value
    table: pd.DataFrame

    view = "glue.distribution"

    def quantiles(self, levels: Any = (0.05, 0.5, 0.95)) -> pd.Series:
        """The variable's value at each level."""
        asked = checked_levels(levels)
        found = weighted_quantiles(self.table["value"], self.table["weight"], asked)
        return pd.Series(found, pd.Index(asked, name="level"), name=self.variable)


def central(level: float) -> list[float]:
    """The levels of the lower bound, the median and the upper bound. Rounding makes 0.9 give exactly 0.05."""
    return [round((1 - level) / 2, 14), 0.5, round((1 + level) / 2, 14)]


def distribution(values: pd.Series, weights: pd.Series, likelihood: str, level: float) -> Distribution:
    """Weigh ``values``, which are for all runs, by the ``weights`` of the behavioural ones."""
    level, name = fraction("level", level), str(values.name)
    table = pd.DataFrame({"value": values.loc[weights.index], "weight": weights})
    table = table[np.isfinite(table["value"])].sort_values("value", kind="stable")
    if table.empty:
        raise ResidlensError(f"No behavioural run has a value of {name!r}. Choose another variable.")
    table["weight"] /= table["weight"].sum()
    table["cumulative"] = table["weight"].cumsum()
    lower, median, upper = weighted_quantiles(table["value"], table["weight"], central(level)).tolist()
    mean, size = float(table["value"] @ table["weight"]), effective_size(table["weight"])
    return Distribution(name, likelihood, level, lower, median, upper, mean, size, len(weights) - len(table), table)
