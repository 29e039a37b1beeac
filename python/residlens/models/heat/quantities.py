"""The model's inputs: their names, units, plausible limits and defaults."""

import re
from typing import Any, NamedTuple

import numpy as np

from residlens.errors import ResidlensError, listing, nearest
from residlens.table import units


class Quantity(NamedTuple):
    """One input. With no default, it is either required or derived from others."""

    unit: str
    low: float
    high: float
    default: float | None = None


_WATER, _AIR, _SHARE = ("°C", -1, 60), ("°C", -70, 70), ("a share", 0, 1)

QUANTITIES = {
    "upstream_temp": Quantity(*_WATER),
    "shortwave": Quantity("W/m²", -50, 2000),  # pyranometers read a little below zero at night
    "air_temp": Quantity(*_AIR),
    "rel_humidity": Quantity("%", 0, 110),
    "wind_speed": Quantity("m/s", 0, 100),
    "longwave": Quantity("W/m², incoming", 50, 800),
    "cloud": Quantity(*_SHARE, 0),
    "canopy_temp": Quantity(*_AIR),
    "precipitation": Quantity("mm/h", 0, 1000, 0),
    "shade": Quantity(*_SHARE, 0),
    "shade_factor": Quantity("a multiplier", 0, 100, 1),
    "view_to_sky": Quantity(*_SHARE),
    "albedo": Quantity(*_SHARE, 0.05),
    "elevation": Quantity("m", -500, 9000, 0),
    "discharge": Quantity("m³/s", 0, 1e6),
    "width": Quantity("m", 1e-3, 1e5),
    "depth": Quantity("m", 1e-3, 1e3),
    "surveyed_discharge": Quantity("m³/s", 1e-9, 1e6),
    "groundwater_inflow": Quantity("m³/s for each metre", -10, 10, 0),
    "groundwater_temp": Quantity(*_WATER),
    "bed_temp": Quantity("°C", -30, 60),
    "bed_depth": Quantity("m", 1e-3, 100, 0.5),
    "bed_conductivity": Quantity("W/m/K", 0, 100, 1.4),
    "initial_temp": Quantity(*_WATER),
}

# Units that loggers and agencies use for a quantity, whose values can pass its limits. They are spelled as by `plain`.
_OTHER_UNITS = {
    "°C": r"(°|deg(rees?)?)?(f|fahrenheit|k|kelvin)",
    "W/m²": r"(mj|kj|j/|kw|wh|ly|langley|[uμ]mol|[uμ]e).*",
    "m/s": r"km.*|kph|mph|kn|kts?|knots?|(ft|cm|mi).*",
    "mm/h": r"mm/?(d|s|\d*min).*|(in|cm|kg|m/).*",
    "m³/s": r"[lm]?l/?[sdm].*|cfs|(ft|cubicfe|mm|gal).*|gpm|mgd|m3/?(d|h|min).*",
    "m": r"cm|mm|km|ft|feet|in|inch(es)?",
}
_AMOUNT = "mm"  # of precipitation in a step, which is a rate only if the step is an hour


def refuse_unknown(names: Any) -> None:
    """Stop at a name that is no quantity of the model."""
    for name in names:
        if name not in QUANTITIES:
            raise ResidlensError(
                f"stream_heat has no quantity {name!r}.{nearest(name, QUANTITIES)} It has {listing(QUANTITIES, 40)}."
            )


def check_unit(unit: str, name: str, column: str, hourly: bool = False) -> None:
    """Stop at a column whose file gave it another unit than the model's."""
    wanted, plain = QUANTITIES[name].unit, units.plain(unit)
    others = _OTHER_UNITS.get(re.split("[ ,]", wanted)[0], "")
    if plain and (re.fullmatch(others, plain) or (name == "precipitation" and plain == _AMOUNT and not hourly)):
        raise ResidlensError(
            f"Column {column!r} is in {unit}, but stream_heat takes {name} in {wanted}. Convert it, under a new name "
            "or with its unit changed in the table's attrs['units']."
        )


def check(values: np.ndarray, name: str, place: str, labels: object = None) -> np.ndarray:
    """Return ``values``, unless one lies outside the limits of that quantity, as it does in the wrong unit."""
    unit, low, high, _ = QUANTITIES[name]
    if len(wrong := np.flatnonzero((values < low) | (values > high))):
        row = "" if labels is None else f", row {labels[wrong[0]]},"  # type: ignore[index]
        raise ResidlensError(
            f"{place}{row} gives {values[wrong[0]]:g}, but {name} must be from {low:g} to {high:g} ({unit}). "
            "Check its unit, or correct the value."
        )
    if name == "rel_humidity" and labels is not None and np.isfinite(values).any() and np.nanmax(values) <= 1:
        raise ResidlensError(f"{place} is never above 1, but rel_humidity is in percent. Multiply it by 100.")
    return values
