"""A snowpack before the model. No part that varies can stand in for it: it keeps water for months."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.location.conditions import FROST, Condition
from residlens.location.inputs import TEMPERATURE, Input

_PRECIPITATION = re.compile(r".*(prec|rain|prcp|pcp|ppt).*|(p|pr|tp|rr)([ _].*)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Snowpack(Input):
    """Precipitation. A move, from 0 to 1, is the share of it that passes through the pack."""

    temperature: str
    released: np.ndarray

    def moved(self, move: np.ndarray | float) -> np.ndarray:
        """What reaches the model."""
        return np.asarray(self.values + move * (self.released - self.values))


def snowpacks(
    inputs: list[Input], conditions: list[Condition], drivers: pd.DataFrame, site: np.ndarray
) -> Iterator[Snowpack]:
    """One for each precipitation that the model reads, and each temperature that falls below 0."""
    for name in (one.name for one in conditions if one.family == FROST and TEMPERATURE.fullmatch(one.name)):
        for one in inputs:
            if one.is_amount and _PRECIPITATION.fullmatch(one.name):
                water = released(one.values, drivers[name].to_numpy(), site)
                yield Snowpack(one.name, one.values, None, np.inf, True, name, water)


def released(precipitation: np.ndarray, temperature: np.ndarray, site: np.ndarray) -> np.ndarray:
    """Rain and melt by the degree-day method (Hock 2003). All are by site and time.

    The pack is S_t = max(S_t-1 + snow_t - k max(T_t, 0), 0). k is a step's mean precipitation, which needs no units,
    and in a humid climate is near the usual 3 mm for a degree and day.
    """
    snow = np.nan_to_num(precipitation) * (temperature < 0)
    balance = pd.Series(snow - np.nanmean(precipitation) * np.fmax(temperature, 0)).groupby(site).cumsum()
    pack = balance - balance.groupby(site).cummin().clip(upper=0)
    return np.asarray(np.maximum(precipitation - (pack - pack.groupby(site).shift(fill_value=0)).to_numpy(), 0))
