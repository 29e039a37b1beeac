"""A generated case study with a known answer, after the alpine stream of Feigl et al. (2022).

Nothing here was measured. The true stream has shade that opens in the afternoon, and a canopy that is colder than the
air on clear nights and warmer in the sun. The model to be mended has fixed shade, and a canopy as warm as the air.
"""

from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import checked_seed
from residlens.features.calendar import position
from residlens.models.heat import stream_heat
from residlens.models.heat.fluxes import saturation, sky_longwave
from residlens.models.heat.sun import cos_zenith
from residlens.table.times import as_times

GENERATED = "These data are generated, not measured: a made-up stream with two planted faults."
PERIODS = {"afternoon": "12:00-17:00", "night": "21:00-06:00"}

model = stream_heat.configure(
    length=640,
    spacing=20,
    width=2.0,
    depth=0.1,
    surveyed_discharge=0.04,
    elevation=2084,
    shade=0.35,
    view_to_sky=0.35,
    groundwater_inflow=1e-5,
    groundwater_temp=3.5,
    bed_temp=4.0,
    canopy_temp="air_temp",
)

_UNITS = dict.fromkeys(("observed", "simulated", "air_temp", "canopy_temp", "upstream_temp"), "°C")
_UNITS |= {"shortwave": "W/m²", "longwave": "W/m²", "rel_humidity": "%", "wind_speed": "m/s", "discharge": "m³/s"}


def case_study(seed: int = 0) -> pd.DataFrame:
    """18 days at 15 minutes: ``time``, ``observed``, ``simulated`` by ``model``, and the drivers. All are generated."""
    rng = np.random.default_rng(checked_seed(seed))
    table = _weather(rng).round({"shortwave": 0, "longwave": 1, "rel_humidity": 1, "discharge": 5})
    table = table.round(dict.fromkeys(("air_temp", "canopy_temp", "upstream_temp", "wind_speed"), 2))
    truth = _mended(table, shade=True, canopy=True)
    table.insert(1, "observed", np.round(truth + 0.04 * _drift(rng, len(table), hours=0.75), 3))
    table.insert(2, "simulated", model({}, table))
    table.attrs = {"units": dict(_UNITS), "notes": [GENERATED]}
    return table


def afternoon_shade(times: Any) -> np.ndarray:
    """A factor on the shade that falls from 1 at 12:00 to 0 at 14:30, and is back at 1 by 17:00."""
    return np.interp(position(as_times(pd.Series(times), "time"), "hour"), [12, 14.5, 17], [1, 0, 1])


def mend(table: pd.DataFrame) -> pd.DataFrame:
    """The case study with three more simulations: ``shade_mended``, ``canopy_mended`` and ``revised``, with both."""
    return table.assign(
        shade_mended=_mended(table, shade=True, canopy=False),
        canopy_mended=_mended(table, shade=False, canopy=True),
        revised=_mended(table, shade=True, canopy=True),
    )


def _mended(table: pd.DataFrame, *, shade: bool, canopy: bool) -> np.ndarray:
    table = table.assign(shade_factor=afternoon_shade(table["time"]) if shade else 1)
    return model.configure(canopy_temp="canopy_temp" if canopy else "air_temp")({}, table)


def _drift(rng: np.random.Generator, steps: int, hours: float) -> np.ndarray:
    """AR(1) noise with a variance of 1, that forgets over about that many hours."""
    fading = np.exp(-np.arange(40 * hours) / (4 * hours))
    return np.convolve(rng.normal(size=steps + len(fading) - 1), fading, "valid") / np.linalg.norm(fading)


def _weather(rng: np.random.Generator) -> pd.DataFrame:
    time = pd.date_range("2019-08-08 12:00", "2019-08-26 12:00", freq="15min")

    def drift(hours: float) -> np.ndarray:
        return _drift(rng, len(time), hours)

    def delayed(values: np.ndarray, hours: float) -> np.ndarray:
        return pd.Series(values).ewm(halflife=4 * hours).mean().to_numpy()

    cloud = 1 / (1 + np.exp(0.6 - 1.3 * drift(14) - 0.7 * drift(1)))
    sun = cos_zenith(time, latitude=50.8, longitude=-115.2, utc_offset=-6)
    shortwave = 1100 * sun**1.15 * (1 - 0.75 * cloud**2)
    air_mass = drift(36)
    air = 6 + 2 * air_mass + 0.016 * delayed(shortwave, 1.2) + 0.4 * drift(1)
    vapour = np.minimum(saturation.py_func(2.5 + 1.5 * air_mass + 3 * cloud + drift(6)), saturation.py_func(air))
    columns = {
        "time": time,
        "shortwave": shortwave,
        "longwave": sky_longwave(air, vapour, cloud) + 4 * drift(1),
        "air_temp": air,
        "canopy_temp": air + 0.011 * delayed(shortwave, 0.4) - 4.5 * (1 - cloud) + 0.5 * drift(2),
        "rel_humidity": 100 * vapour / saturation.py_func(air),
        "wind_speed": (0.6 + 0.0008 * shortwave) * np.exp(0.45 * drift(2)),
        "discharge": 0.04 * np.exp(0.08 * drift(48) - 0.0002 * (delayed(shortwave, 3) - 250)),
        "upstream_temp": 3.2 + 0.04 * delayed(air, 2) + 0.05 * drift(6),
    }
    return pd.DataFrame(columns)
