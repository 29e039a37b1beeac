"""From the model's quantities to what each cell holds, receives and is exposed to."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from residlens.errors import ResidlensError, listing
from residlens.models.heat import fluxes
from residlens.models.heat.inputs import Field

_REQUIRED = ("upstream_temp", "shortwave", "air_temp", "rel_humidity", "wind_speed", "discharge", "width", "depth")
_NO_FLOW = 1e-12  # m³/s


class Flow(NamedTuple):
    """The water in a cell, and what enters it in m³/s."""

    volume: Any
    surface: Any
    upstream: Any
    groundwater: Any
    groundwater_temp: Any
    tributary: Any
    tributary_temp: Any


class Tributary(NamedTuple):
    """A stream that joins the reach."""

    distance: float
    discharge: Field
    temp: Field


@dataclass(frozen=True, eq=False)
class Channel:
    """A reach cut into cells at ``edges``, in metres from its upstream end."""

    edges: np.ndarray
    fields: dict[str, Field]
    tributaries: list[Tributary]

    def __post_init__(self) -> None:
        if lacking := [name for name in _REQUIRED if name not in self.fields]:
            raise ResidlensError(
                f"stream_heat needs {listing(lacking)}. Give each as a column of the table or of reach=, or as a "
                f"number or another column's name, as in stream_heat.configure({lacking[0]}=...) "
                f"or --set {lacking[0]}=VALUE."
            )

    def inlet(self, name: str, tick: np.ndarray) -> np.ndarray:
        """A quantity at the upstream end, at each time."""
        return np.zeros(len(tick)) + self.fields[name].at(tick, self.edges[:1])[:, 0]

    def cells(self, tick: np.ndarray) -> np.ndarray:
        """Field x time x cell, as the solver takes it."""
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        given = {name: field.at(tick, middles) for name, field in self.fields.items()}
        flow, perimeter = self._flow(tick, given)
        parts = (*_exposure(given, perimeter), *flow)
        cells = np.empty((len(parts), len(tick), len(middles)))
        for place, part in zip(cells, parts, strict=True):
            place[:] = part
        return cells

    def _flow(self, tick: np.ndarray, given: dict[str, np.ndarray]) -> tuple[Flow, np.ndarray]:
        """The water in each cell, and its wetted perimeter over its width."""
        length = np.diff(self.edges)
        gain = given["groundwater_inflow"] * length
        if "discharge_profile" in self.fields:
            gain = gain + np.diff(self.fields["discharge_profile"].at(tick, self.edges) + 0 * self.edges)
        if "groundwater_temp" not in given and gain.max() > _NO_FLOW:
            raise ResidlensError("The reach gains groundwater, so stream_heat needs groundwater_temp, in °C. Give it.")
        joining, joining_temp = self._joining(tick)
        leaving = self.inlet("discharge", tick)[:, None] + np.cumsum(gain + joining, axis=1)
        if leaving.min() < -_NO_FLOW:
            dry = self.edges[1:][leaving.min(axis=0) < -_NO_FLOW][0]
            raise ResidlensError(f"The reach loses more water than it has by {dry:g} m. Check discharge and inflows.")
        width, depth = given["width"], given["depth"]
        perimeter = np.hypot(1, 4 * depth / width)  # of a triangle, which is twice as deep as its mean
        if "surveyed_discharge" in given:  # Manning's equation, for that triangle
            scale = (np.maximum(leaving, _NO_FLOW) / given["surveyed_discharge"]) ** (3 / 8)
            width, depth = width * scale, depth * scale
        # Water that seeps away leaves at the stream's own temperature, and so changes only the flow below.
        entering, seepage = np.maximum(leaving - gain - joining, 0), np.maximum(gain, 0)
        lateral = seepage, given.get("groundwater_temp", 0.0), joining, joining_temp
        return Flow(width * depth * length, width * length, entering, *lateral), perimeter

    def _joining(self, tick: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The discharge of tributaries into each cell, and their mixed temperature."""
        discharge, heat = np.zeros((2, len(tick) if self.tributaries else 1, len(self.edges) - 1))
        for tributary in self.tributaries:
            cell = max(int(np.searchsorted(self.edges, tributary.distance)) - 1, 0)
            flow, temp = (field.at(tick, self.edges[:1])[:, 0] for field in (tributary.discharge, tributary.temp))
            discharge[:, cell] += flow
            heat[:, cell] += flow * temp
        return discharge, heat / np.maximum(discharge, _NO_FLOW)


def _exposure(given: dict[str, np.ndarray], perimeter: np.ndarray) -> fluxes.Exposure:
    air, humidity = given["air_temp"], np.minimum(given["rel_humidity"] / 100, 1)
    saturation = fluxes.saturation.py_func(air)
    sky = given["longwave"] if "longwave" in given else fluxes.sky_longwave(air, humidity * saturation, given["cloud"])
    shade = np.minimum(given["shade"] * given["shade_factor"], 1)
    view_to_sky = given.get("view_to_sky", 1 - given["shade"])
    return fluxes.Exposure(
        shortwave=(1 - given["albedo"]) * np.maximum(given["shortwave"], 0) * (1 - shade),
        longwave=fluxes.absorbed_longwave(sky, given.get("canopy_temp", air), view_to_sky),
        air_temp=air,
        saturation=saturation,
        humidity=humidity,
        wind_speed=given["wind_speed"],
        psychrometric=fluxes.psychrometric(given["elevation"]),
        rain=given["precipitation"] / 3.6e6,
        bed_conductance=perimeter * given["bed_conductivity"] / given["bed_depth"] if "bed_temp" in given else 0.0,
        bed_temp=given.get("bed_temp", 0.0),
    )
