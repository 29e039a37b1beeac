"""A test bed for faults that pass through a model's stores: a small HBV-type model, driven by real weather.

Its parameters are drawn, and its "observations" are generated: the true run with 8% AR(1) noise. The model under test
gets rain with 25% lognormal noise, so that even a sound model errs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numba
import numpy as np
import pandas as pd

from planted import ar1
from timing import data_folder

WEATHERS = ("snowy", "leaf")
WARMUP = 365
RANGES = {
    "melt": (2.0, 5.0),  # mm a day for each degree above zero
    "capacity": (150.0, 350.0),  # of the soil, mm
    "shape": (1.5, 3.5),
    "evaporation": (0.7, 1.0),  # of the potential
    "percolation": (0.8, 2.0),  # mm a day
    "quick_rate": (0.15, 0.4),
    "slow_rate": (0.015, 0.05),
    "routing": (0.3, 0.6),  # the share of a day's runoff that arrives later
}

# What a modeller would allow: wider than the drawn values, their halves and their doubles.
LIMITS = {name: (low / 3, 3 * high) for name, (low, high) in RANGES.items()}
LIMITS |= {"quick_rate": (0.05, 1.0), "routing": (0.1, 0.95)}
# Each missing process, and the parts that name it. The model multiplies pet by evaporation, so those two are one.
PROCESSES = {
    "snow undercatch": ("precip",),
    "seasonal evaporation": ("evaporation", "pet"),
    "seasonal melt": ("melt",),
    "seasonal quick_rate": ("quick_rate",),
    "seasonal slow_rate": ("slow_rate",),
}


@dataclass(frozen=True)
class Catchment:
    """Eleven years of weather, of which the first is for warming up."""

    weather: pd.DataFrame  # time, precip, air_temp, pet: as it was
    forcing: pd.DataFrame  # as the modeller has it
    parameters: dict[str, float]
    observed: np.ndarray

    def table(self, simulated: np.ndarray | None = None) -> pd.DataFrame:
        """Ten years of a run, by default of the sound model."""
        simulated = hbv(self.parameters, self.forcing) if simulated is None else simulated
        return self.forcing.assign(observed=self.observed, simulated=simulated)[WARMUP:].reset_index(drop=True)


def hbv(parameters: Mapping[str, float | np.ndarray], table: pd.DataFrame, snow: bool = True) -> np.ndarray:
    """Daily flow in mm. A parameter may have a value for each row."""
    varying = np.array([np.broadcast_to(parameters[name], len(table)) for name in RANGES], dtype=float)
    return _flow(varying, *(table[name].to_numpy(float, copy=True) for name in ("precip", "air_temp", "pet")), snow)


@numba.njit
def _flow(parameters: np.ndarray, precip: np.ndarray, air: np.ndarray, pet: np.ndarray, snow: bool) -> np.ndarray:
    flow = np.empty(len(precip))
    pack, soil, quick, slow, channel = 0.0, 100.0, 0.0, 20.0, 0.0
    for day in range(len(precip)):
        melt, capacity, shape, evaporation, percolation, quick_rate, slow_rate, routing = parameters[:, day]
        water = precip[day]
        if snow and air[day] < 0:
            pack, water = pack + water, 0.0
        else:
            melted = min(pack, melt * max(air[day], 0.0))
            pack, water = pack - melted, water + melted
        recharge = water * min(soil / capacity, 1.0) ** shape
        soil += water - recharge
        soil -= min(soil, evaporation * pet[day] * min(soil / (0.7 * capacity), 1.0))
        down = min(quick + recharge, percolation)
        quick, slow = quick + recharge - down, slow + down
        fast, base = min(quick_rate, 1.0) * quick, min(slow_rate, 1.0) * slow
        quick, slow, channel = quick - fast, slow - base, channel + fast + base
        flow[day] = max(1 - routing, 0.01) * channel
        channel -= flow[day]
    return flow


@cache
def _record(name: str) -> pd.DataFrame:
    if name == "snowy":
        table = pd.read_csv(data_folder() / "runs/sacsma_camels.csv", parse_dates=["time"])
        return table[["time", "precip", "air_temp", "pet"]]
    table = pd.read_csv(data_folder() / "catchment/leaf_river.csv", parse_dates=["time"])
    # The Leaf River's record has no temperature, so a warm one is generated.
    season = -np.cos(2 * np.pi * (table["time"].dt.day_of_year - 15) / 365.25)
    air = 19 + 8 * season + 2.5 * ar1(np.random.default_rng(0), len(table), 0.7)
    return pd.DataFrame({"time": table["time"], "precip": table["rain"], "air_temp": air, "pet": table["pet"]})


def observe(flow: np.ndarray, seed: int) -> np.ndarray:
    """A gauge's record of ``flow``."""
    return flow * np.exp(0.08 * ar1(np.random.default_rng([seed, 11]), len(flow), 0.8))


def catchment(seed: int, weather: str | None = None) -> Catchment:
    """Seeds take the two weathers in turn, unless one is named."""
    rng, record = np.random.default_rng([seed, 10]), _record(weather or WEATHERS[seed % 2])
    start = 365 * int(rng.integers(len(record) // 365 - 11))
    true = record[start : start + WARMUP + 3653].reset_index(drop=True)
    parameters = {name: float(rng.uniform(*ends)) for name, ends in RANGES.items()}
    forcing = true.assign(precip=true["precip"] * rng.lognormal(-(0.25**2) / 2, 0.25, len(true)))
    return Catchment(true, forcing, parameters, observe(hbv(parameters, true), seed))


def wrong_parameter(seed: int, name: str) -> tuple[Catchment, dict[str, float]]:
    """A catchment, and its parameters with one of them too low or too high by a factor of 1.7 to 2.3."""
    rng, found = np.random.default_rng([seed, 12]), catchment(seed, "snowy" if name == "melt" else None)
    value = found.parameters[name] * rng.uniform(1.7, 2.3) ** rng.choice([-1, 1])
    return found, found.parameters | {name: float(np.clip(value, *LIMITS[name]))}


def missing_process(seed: int, process: str) -> Catchment:
    """A catchment with a process that the model lacks. Snow is 45% more than is caught; a rate swings by exp(±0.4)."""
    name = PROCESSES[process][0]
    found = catchment(seed, "snowy" if name in ("precip", "melt") else None)
    if name == "precip":
        caught = found.forcing["precip"] / np.where(found.forcing["air_temp"] < 0, 1.45, 1)
        return replace(found, forcing=found.forcing.assign(precip=caught))
    peak = 172 if name == "melt" else np.random.default_rng([seed, 13]).uniform(0, 365)
    swing = np.exp(0.4 * np.cos(2 * np.pi * (found.weather["time"].dt.day_of_year.to_numpy() - peak) / 365.25))
    flow = hbv(found.parameters | {name: found.parameters[name] * swing}, found.weather)
    return replace(found, observed=observe(flow, seed))


def calibrated(found: Catchment, power: float = 0.5) -> dict[str, float]:
    """The least-squares parameters, for flows raised to ``power``."""
    from scipy.optimize import least_squares

    def errors(logs: np.ndarray) -> np.ndarray:
        return (hbv(dict(zip(RANGES, np.exp(logs), strict=True)), found.forcing) ** power - found.observed**power)[
            WARMUP:
        ]

    fit = least_squares(errors, np.log([*found.parameters.values()]), bounds=np.log([*LIMITS.values()]).T, ftol=1e-5)
    return dict(zip(RANGES, np.exp(fit.x).tolist(), strict=True))
