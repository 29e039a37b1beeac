"""The stream heat model as users and GLUE call it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.models.heat.inputs import ReachInputs
from residlens.models.heat.quantities import refuse_unknown
from residlens.storage.atomic import PathLike
from residlens.table.contract import Run, as_frame, prepare
from residlens.table.values import measurements

_RANGES = {"shade": (0.0, 1.0), "view_to_sky": (0.0, 1.0), "groundwater_temp": (0.0, 20.0)}


@dataclass(frozen=True, eq=False, repr=False)
class StreamHeat:
    """Water temperature along a reach, for each row of a table of weather whose ``site`` is metres downstream.

    Each quantity is a number, a column of the table (it varies in time) or a column of ``reach`` (it varies with
    ``distance``). docs/stream-heat.md lists them. ``model(parameters, table)`` is the form that GLUE calls.
    """

    reach: pd.DataFrame | None = None
    tributaries: pd.DataFrame | None = None  # distance, discharge, temp
    length: float | None = None  # m
    step: float | None = None  # s
    spacing: float | None = None  # m
    longest_gap: float = 6.0  # h
    latent: str = "mass_transfer"
    sensible: str = "bowen"
    time: str | None = None
    site: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=_RANGES.copy)

    def __post_init__(self) -> None:
        for name in ("length", "step", "spacing", "longest_gap"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise ResidlensError(f"{name} must be a number above 0, not {value!r}.")
        object.__setattr__(self, "latent", one_of("latent", self.latent, ("mass_transfer", "penman")))
        object.__setattr__(self, "sensible", one_of("sensible", self.sensible, ("bowen", "dingman")))
        refuse_unknown(self.values)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self.values.items())
        return f"stream_heat(latent={self.latent!r}, sensible={self.sensible!r}{given})"

    def configure(self, **changes: Any) -> "StreamHeat":
        """A copy with these options and quantities. A quantity is a number, a column's name, or None to omit it."""
        options = {one.name: changes.pop(one.name) for one in fields(self) if one.name in changes}
        options["values"] = options.get("values", self.values) | changes
        return replace(self, **options)

    def for_roles(self, time: str | None, site: str | None) -> "StreamHeat":
        """A copy that takes its times and sites from these columns, unless it was given its own."""
        return replace(self, time=self.time or time, site=self.site or site)

    def __call__(self, parameters: Mapping[str, float], table: pd.DataFrame) -> np.ndarray:
        """The temperature on each row of ``table``, with these quantities held constant."""
        return self.configure(**parameters)._run(table, ["simulated"])["simulated"].to_numpy()

    def simulate(self, table: pd.DataFrame, **changes: Any) -> pd.DataFrame:
        """``simulated``, and each flux in W/m² averaged over the water upstream, on each row of ``table``."""
        from residlens.models.heat.fluxes import NAMES

        names = [f"{name}_flux" for name in (*NAMES, "groundwater", "tributary")]
        found = self.configure(**changes)._run(table, ["simulated", *names])
        found["net_flux"] = found[names].to_numpy().sum(axis=1)
        found.attrs["units"] = dict.fromkeys(found.columns, "W/m²") | {"simulated": "°C"}
        return found

    def read_hflux(self, path: PathLike) -> tuple["StreamHeat", pd.DataFrame]:
        """The model that an HFLUX input workbook describes, and its table of weather and observations."""
        from residlens.models.heat.hflux import read_workbook

        options, table = read_workbook(path)
        return self.configure(**options), table

    def _run(self, table: pd.DataFrame, outputs: list[str]) -> pd.DataFrame:
        from residlens.models.heat.channel import Channel, Tributary
        from residlens.models.heat.solver import cell_edges, solve

        table = as_frame(table)
        run = prepare(table, time=self.time, site=self.site, drivers=[], needs=())
        if not run.roles.dated:
            raise ResidlensError("stream_heat needs timestamps, but the table's times are step numbers. Give dates.")
        inputs = ReachInputs(table, run, self.reach, self.longest_gap)
        tributaries = [
            Tributary(distance, inputs.field(discharge, "discharge"), inputs.field(temp, "upstream_temp"))
            for distance, discharge, temp in self._tributaries()
        ]
        junctions = [tributary.distance for tributary in tributaries]
        sites, length = self._places(run, inputs.distances(), junctions)
        edges = cell_edges(np.unique([0, *sites, *junctions, length]), self.spacing)
        channel = Channel(edges, inputs.fields(self.values), tributaries)
        places, place = np.unique(sites, return_inverse=True)
        methods = self.latent == "penman", self.sensible == "dingman"
        solved = solve(channel, inputs.ticks, places, step=self.step, outputs=len(outputs), methods=methods)
        return run.labelled(pd.DataFrame(solved[inputs.moment, place[run.site]], columns=outputs))

    def _tributaries(self) -> list[tuple[float, Any, Any]]:
        if self.tributaries is None:
            return []
        given = as_frame(self.tributaries)
        if not {"distance", "discharge", "temp"} <= set(given.columns):
            raise ResidlensError("tributaries needs the columns 'distance' (m), 'discharge' (m³/s) and 'temp' (°C).")
        distances = measurements(given["distance"], "distance", [])
        return list(zip(distances, given["discharge"], given["temp"], strict=True))

    def _places(self, run: Run, surveyed: np.ndarray, junctions: list[float]) -> tuple[np.ndarray, float]:
        """Each site's distance, and the length of the reach. A table with no sites stands at the downstream end."""
        labels = [] if run.roles.site is None else list(run.sites.categories)
        sites = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(dtype=float)
        if not np.isfinite(sites).all():
            raise ResidlensError(
                f"Site {labels[np.isfinite(sites).argmin()]!r} is no distance. Give sites in metres downstream."
            )
        length = self.length or max([0.0, *surveyed, *sites])
        if not length:
            raise ResidlensError("stream_heat needs the reach's length. Give length=, reach=, or sites in metres.")
        for distance in (*sites, *junctions):
            if not 0 <= distance <= length:
                raise ResidlensError(f"A site or tributary at {distance:g} m is outside the reach, 0 to {length:g} m.")
        return (sites if labels else np.array([length])), length
