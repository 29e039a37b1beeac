"""Generated runs whose faults are known: correlated weather, planted errors and autocorrelated noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SHAPES = ("linear", "hinge", "step", "v", "delayed")
DELAY = 4


@dataclass(frozen=True)
class Planted:
    """A table, the error planted on each faulty driver, and each row's true regime."""

    table: pd.DataFrame
    errors: pd.DataFrame
    regimes: np.ndarray


def ar1(rng: np.random.Generator, rows: int, memory: float) -> np.ndarray:
    """Stationary AR(1) noise of unit variance."""
    shocks = rng.normal(size=rows) * np.sqrt(1 - memory**2)
    shocks[0] = rng.normal()
    return lfilter([1], [1, -memory], shocks)


def weather(seed: int, rows: int = 1729) -> pd.DataFrame:
    """Seven generated drivers at 15 minutes, which share a daily cycle and the cloud."""
    rng = np.random.default_rng([seed, 0])
    time = pd.date_range("2019-08-08 12:00", periods=rows, freq="15min")
    hour = (time.hour + time.minute / 60).to_numpy()
    cloud = 1 / (1 + np.exp(-1.5 * ar1(rng, rows, 0.985)))
    sun = np.maximum(np.sin(np.pi * (hour - 6) / 14), 0) * (hour > 6) * (hour < 20)
    shortwave = 900 * sun * (1 - 0.7 * cloud) * np.exp(0.1 * ar1(rng, rows, 0.5))
    air = 11 + 5 * np.sin(2 * np.pi * (hour - 9) / 24) * (1.3 - cloud) + 2.5 * ar1(rng, rows, 0.99)
    drivers = {
        "shortwave": shortwave,
        "air_temp": air,
        "canopy_temp": air + 0.005 * shortwave - 1 + 1.2 * ar1(rng, rows, 0.95),
        "humidity": np.clip(60 - 3 * (air - 11) + 20 * (cloud - 0.5) + 7 * ar1(rng, rows, 0.97), 5, 100),
        "longwave": 270 + 60 * cloud + 2 * (air - 11) + 8 * ar1(rng, rows, 0.9),
        "wind": np.exp(0.5 * sun + 0.45 * ar1(rng, rows, 0.85)),
        "discharge": 0.2 * np.exp(0.1 * np.cos(2 * np.pi * (hour - 4) / 24) + 0.15 * ar1(rng, rows, 0.99)),
    }
    return pd.DataFrame({"time": time} | drivers)


def fault(values: np.ndarray, shape: str) -> np.ndarray:
    """An error of unit variance that is a function of one driver."""
    z = (values - values.mean()) / values.std()
    error = {
        "linear": z,
        "hinge": np.maximum(z - np.quantile(z, 0.6), 0),
        "step": (z > np.quantile(z, 0.7)).astype(float),
        "v": np.abs(z),
        "delayed": np.concatenate([np.full(DELAY, z[0]), z[:-DELAY]]),
    }[shape]
    return error / error.std()


def with_residual(drivers: pd.DataFrame, residual: np.ndarray) -> pd.DataFrame:
    """A table in which simulated - observed is ``residual``."""
    simulated = 8 + 2 * np.sin(np.arange(len(drivers)) / 50)
    return drivers.assign(observed=simulated - residual, simulated=simulated)


def one_fault(drivers: pd.DataFrame, seed: int, memory: float = 0.9) -> Planted:
    """One fault, plus noise at half its size. Seeds in turn go through every shape on every driver."""
    names = list(drivers.columns.drop("time"))
    name = names[seed // len(SHAPES) % len(names)]
    error = fault(drivers[name].to_numpy(dtype=float), SHAPES[seed % len(SHAPES)])
    noise = 0.5 * ar1(np.random.default_rng([seed, 1]), len(drivers), memory)
    return Planted(with_residual(drivers, error + noise), pd.DataFrame({name: error}), np.zeros(len(error), int))


def two_faults(drivers: pd.DataFrame, seed: int, memory: float = 0.9) -> Planted:
    """Steps of opposite sign on two drivers, plus noise at half their sum's size. A regime is a pair of states."""
    rng = np.random.default_rng([seed, 2])
    names = rng.choice(drivers.columns.drop("time"), 2, replace=False)
    errors = pd.DataFrame(
        {name: sign * fault(drivers[name].to_numpy(float), "step") for name, sign in zip(names, (1, -1), strict=True)}
    )
    total = errors.sum(axis=1).to_numpy()
    table = with_residual(drivers, total + 0.5 * total.std() * ar1(rng, len(drivers), memory))
    return Planted(table, errors, (errors != 0).to_numpy() @ [1, 2])


def noise_only(drivers: pd.DataFrame, seed: int, memory: float) -> pd.DataFrame:
    """A run whose residual is AR(1) noise."""
    return with_residual(drivers, ar1(np.random.default_rng([seed, 3]), len(drivers), memory))
