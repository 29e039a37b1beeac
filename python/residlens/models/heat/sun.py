"""The height of the sun, and how much of its light water reflects."""

import numpy as np
import pandas as pd

from residlens.features.calendar import position

_REFRACTIVE_INDEX = 1.333


def cos_zenith(clock: pd.DatetimeIndex, latitude: float, longitude: float, utc_offset: float) -> np.ndarray:
    """The cosine of the sun's zenith angle, or 0 below the horizon (FAO Irrigation and Drainage Paper 56)."""
    day = position(clock, "season")
    declination, season = 0.409 * np.sin(2 * np.pi * day / 365 - 1.39), 2 * np.pi * (day - 81) / 364
    equation_of_time = 0.1645 * np.sin(2 * season) - 0.1255 * np.cos(season) - 0.025 * np.sin(season)
    angle = np.pi / 12 * (position(clock, "hour") + longitude / 15 - utc_offset + equation_of_time - 12)
    north = np.radians(latitude)
    return np.clip(np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * np.cos(angle), 0, 1)


def reflectance(cosine: np.ndarray) -> np.ndarray:
    """Fresnel's reflectance of flat water, for unpolarised light at that cosine of the zenith angle."""
    n = _REFRACTIVE_INDEX
    refracted = np.sqrt(1 - (1 - cosine**2) / n**2)
    across = (cosine - n * refracted) / (cosine + n * refracted)
    along = (n * cosine - refracted) / (n * cosine + refracted)
    return (across**2 + along**2) / 2
