"""Heat fluxes into the water, in W/m², after Glose et al. (2017), Westhoff et al. (2007) and Boyd and Kasper (2003).

``Exposure`` holds all that does not depend on the water's temperature, for one cell at one time. ``fluxes`` adds that
temperature, and is the only part that the solver has to repeat.
"""

from typing import Any, NamedTuple

import numpy as np

from residlens.kernels import kernel

HEAT_CAPACITY = 1000 * 4182.0  # of water, J/m³/K
NAMES = ("shortwave", "longwave", "latent", "sensible", "precipitation", "bed")
_KELVIN = 273.15
_STEFAN_BOLTZMANN = 5.670374e-8
_EMISSIVITY = 0.96  # of water and of foliage
_AIR_HEAT_CAPACITY = 1.2041 * 1004  # J/m³/K
# Dingman (1994), for wind measured 0.5 m above ground that has plants 0.25 m tall.
_DINGMAN = _AIR_HEAT_CAPACITY * (0.4 / np.log((0.5 - 0.7 * 0.25) / (0.1 * 0.25))) ** 2


class Exposure(NamedTuple):
    """What a water surface is exposed to. Pressures are in kPa."""

    shortwave: Any  # absorbed
    longwave: Any  # absorbed
    air_temp: Any
    saturation: Any  # vapour pressure of saturated air
    humidity: Any  # from 0 to 1
    wind_speed: Any
    psychrometric: Any  # kPa/K
    rain: Any  # m/s
    bed_conductance: Any  # W/K for each m² of water surface
    bed_temp: Any


@kernel()
def saturation(temp: Any) -> Any:
    """Vapour pressure over water, in kPa: 0.611 exp(17.27 T / (237.3 + T)), with T in °C (Tetens)."""
    return 0.611 * np.exp(17.27 * temp / (237.3 + temp))


def emitted(temp: np.ndarray) -> np.ndarray:
    """The radiation of a black body."""
    return _STEFAN_BOLTZMANN * np.square(np.square(temp + _KELVIN))


def sky_longwave(air_temp: np.ndarray, vapour: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """For where longwave was not measured: Brutsaert's (1975) clear-sky emissivity, raised by cloud C.

    The emissivity is 1.72 (e / T)^(1/7) (1 + 0.22 C²), with the vapour pressure e in kPa and T in K.
    """
    return 1.72 * (vapour / (air_temp + _KELVIN)) ** (1 / 7) * (1 + 0.22 * cloud**2) * emitted(air_temp)


def absorbed_longwave(sky: np.ndarray, canopy_temp: np.ndarray, view_to_sky: np.ndarray) -> np.ndarray:
    """From the sky where the water sees it, and from the canopy elsewhere."""
    return _EMISSIVITY * (view_to_sky * sky + (1 - view_to_sky) * (_EMISSIVITY * emitted(canopy_temp)))


def psychrometric(elevation: np.ndarray) -> np.ndarray:
    """Bowen's coefficient times the standard air pressure at that height."""
    return 0.00061 * 101.3 * (1 - 0.0065 * elevation / 293) ** 5.256


@kernel()
def fluxes(water: float, at: Exposure, penman: bool, dingman: bool) -> tuple[float, ...]:
    """The fluxes of ``NAMES`` into water of that temperature.

    By mass transfer, latent = rho L (a + b wind) (e_air - e_surface), and sensible heat is that times Bowen's ratio,
    gamma (T_air - T) / (e_air - e_surface). ``penman`` takes latent heat from Penman's combination equation, and
    ``dingman`` takes sensible heat from a logarithmic wind profile.
    """
    longwave = at.longwave - _EMISSIVITY * _STEFAN_BOLTZMANN * (water + _KELVIN) ** 4
    surface = saturation(water)
    if penman:
        slope = 4100 * at.saturation / (237.3 + at.air_temp) ** 2
        # HFLUX weights the drying term by the psychrometric constant. It is kept, so that its workbooks carry over.
        drying = _AIR_HEAT_CAPACITY * at.saturation * (1 - at.humidity) * (0.54 * at.wind_speed + 0.5) / 245
        latent = -(slope * (at.shortwave + longwave) + at.psychrometric * drying) / (slope + at.psychrometric)
        # Unlike HFLUX's, this Bowen ratio stays finite in saturated air, and never sends heat from cold to warm.
        transfer = abs(latent) / (surface * max(1 - at.humidity, 0.05))
    else:
        transfer = 1000 * (2.501e6 - 2361 * water) * (1.505e-8 + 1.6e-8 * at.wind_speed)  # W/m²/kPa
        latent = transfer * (at.humidity * at.saturation - surface)
    sensible = (_DINGMAN * at.wind_speed if dingman else transfer * at.psychrometric) * (at.air_temp - water)
    rain = HEAT_CAPACITY * at.rain * (max(at.air_temp, 0.0) - water)
    return at.shortwave, longwave, latent, sensible, rain, at.bed_conductance * (at.bed_temp - water)
