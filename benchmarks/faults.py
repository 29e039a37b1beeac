"""Plain faults to plant in a run of the test bed, each with its true size."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Fault = Callable[[np.ndarray, np.random.Generator], tuple[np.ndarray, float]]


def _smooth(flow: np.ndarray, days: int) -> np.ndarray:
    return pd.Series(flow).rolling(days, center=True, min_periods=1).mean().to_numpy()


def delayed(flow: np.ndarray, days: float) -> np.ndarray:
    return np.interp(np.arange(len(flow)) - days, np.arange(len(flow)), flow)


def offset(flow: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    size = rng.uniform(0.15, 0.4) * flow.mean()
    return flow + size, size


def scale(flow: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    size = rng.choice([0.7, 0.8, 1.2, 1.3, 1.6])
    return flow * size, size


def timing(flow: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    size = rng.choice([-2, -1, 1, 1.5, 2, 3])
    return delayed(flow, size), size


def damping(flow: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Too smooth or too flashy. Its size depends on the window that it is judged over, so none is given."""
    if rng.random() < 0.5:
        return _smooth(flow, rng.choice([7, 11, 15])), np.nan
    slow = _smooth(np.log(flow), rng.choice([11, 21]))
    return np.exp(slow + 1.8 * (np.log(flow) - slow)), np.nan


def seasonal_timing(flow: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The mean annual cycle of the logarithms is shifted; or the 91-day mean, which has no exact size."""
    size, angle = rng.choice([-30, -20, 20, 30]), 2 * np.pi * np.arange(len(flow)) / 365.25
    if rng.random() < 0.5:
        return flow * delayed(_smooth(flow, 91), size) / _smooth(flow, 91), np.nan
    waves = [np.exp(1j * np.outer(angle - 2 * np.pi * days / 365.25, [1, 2, 3])).view(float) for days in (0, size)]
    return flow * np.exp((waves[1] - waves[0]) @ np.linalg.lstsq(waves[0], np.log(flow) - np.log(flow).mean())[0]), size


def drift(flow: np.ndarray, rng: np.random.Generator, starts: tuple[float, ...] = (0, 0.5)) -> tuple[np.ndarray, float]:
    """The size is the ratio of the last factor to the first, after the year of warming up.

    The model is right at one of ``starts``, as shares of the record.
    """
    size = rng.choice([0.6, 1.5, 1.8])
    return flow * size ** (np.arange(-365, len(flow) - 365) / (len(flow) - 366) - rng.choice(starts)), size


FAULTS: dict[str, Fault] = {one.__name__: one for one in (offset, scale, timing, damping, seasonal_timing, drift)}
