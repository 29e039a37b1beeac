"""Manning's equation, Q = A R^(2/3) S^(1/2) / n, in metres and seconds."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.table.columns import as_frame, find_column, matching
from residlens.table.ids import id_column, id_text
from residlens.table.values import measurements

QUANTITIES = (
    *("n", "slope", "stage", "datum", "width", "side_slope", "area", "radius", "perimeter"),
    *("flat_tub", "volume", "bed_area", "lengthkm"),
)
_MAY_BE_ZERO = ("side_slope", "width", "area", "radius", "perimeter", "flat_tub", "volume", "bed_area")
_FORMS = (
    "width for a simple channel; area with radius or perimeter; lengthkm with flat_tub, or with volume and bed_area; "
    "or a table of hydraulics"
)


@dataclass(frozen=True, eq=False)
class Section:
    """Each quantity of a table's rows: the number that was given for it, or else the column of its name."""

    table: pd.DataFrame
    given: Mapping[str, Any]

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if one_of("A parameter", name, QUANTITIES) != name:
                raise ResidlensError(f"Write the parameter {name!r} in lower case.")
            if not isinstance(value, Real) or not _possible(name, np.array(value, dtype=float)):
                raise ResidlensError(f"{name} cannot be {value!r}. Give a {_wanted(name)}.")

    def has(self, *names: str) -> bool:
        return all(name in self.given or matching(self.table.columns, name) for name in names)

    def get(self, name: str, default: float | None = None) -> np.ndarray:
        """The quantity on each row. An impossible value in a column counts as missing."""
        if name in self.given or (default is not None and not self.has(name)):
            return np.full(len(self.table), float(self.given.get(name, default)))
        if not self.has(name):
            raise ResidlensError(f"Manning's equation needs {name!r}. Give it as a number, or as a column.")
        values = measurements(self.table[find_column(self.table, name, name)], name, [])
        return np.where(_possible(name, values), values, np.nan)

    def factor(self) -> np.ndarray:
        """The section factor, A R^(2/3)."""
        if "width" not in self.given:
            if self.has("flat_tub"):
                return self.get("flat_tub") / (1000 * self.get("lengthkm"))
            if self.has("volume", "bed_area"):
                return _factor(self.get("volume"), self.get("bed_area")) / (1000 * self.get("lengthkm"))
            if self.has("area", "radius"):
                return self.get("area") * self.get("radius") ** (2 / 3)
            if self.has("area", "perimeter"):
                return _factor(self.get("area"), self.get("perimeter"))
        if not self.has("width"):
            raise ResidlensError(f"The channel's shape is not given. Give {_FORMS}.")
        depth, width, side = self.depth().clip(min=0), self.get("width"), self.get("side_slope", 0.0)
        return _factor(depth * (width + side * depth), width + 2 * depth * np.hypot(1, side))

    def depth(self) -> np.ndarray:
        """The stage above that of zero flow."""
        return self.get("stage") - self.get("datum", 0.0)

    def unit_flow(self, hydraulics: Any = None, id: str | None = None) -> np.ndarray:
        """The flow if n were 1."""
        return np.sqrt(self.get("slope")) * (self.factor() if hydraulics is None else self._looked_up(hydraulics, id))

    def _looked_up(self, hydraulics: Any, id: str | None) -> np.ndarray:
        """Interpolate factor^(3/5), which in a wide channel is linear in depth. Nothing is extrapolated."""
        table, depth = as_frame(hydraulics), self.depth()
        known = Section(table, {name: value for name, value in self.given.items() if name == "lengthkm"})
        points = pd.DataFrame({"stage": known.get("stage"), "root": known.factor() ** 0.6})
        name = id_column(table, id if id and matching(table.columns, id) else None)
        points["reach"] = id_text(table[name]).array if name else ""
        wanted = id_text(self.table[find_column(self.table, name, "id")]).array if name else np.full(len(depth), "")
        rows_of, found = pd.Series(depth).groupby(wanted).indices, np.full(len(depth), np.nan)
        for reach, curve in points[points["reach"].isin(list(rows_of))].dropna().sort_values("stage").groupby("reach"):
            if (repeated := curve["stage"].duplicated()).any():
                stage = curve["stage"][repeated].iloc[0]
                raise ResidlensError(
                    f"The hydraulics give the stage {stage:g} twice. Keep one, or name the reaches' id."
                )
            dry = 0.0 if curve["root"].iloc[0] == 0 else np.nan
            found[rows_of[reach]] = np.interp(depth[rows_of[reach]], curve["stage"], curve["root"], dry, np.nan)
        return found ** (5 / 3)


def _possible(name: str, values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & ((name in ("stage", "datum")) | (values >= 0 if name in _MAY_BE_ZERO else values > 0))


def _wanted(name: str) -> str:
    return "number" if name in ("stage", "datum") else "positive number"


def _factor(area: np.ndarray, perimeter: np.ndarray) -> np.ndarray:
    radius = np.divide(area, perimeter, out=np.where(area == 0, 0.0, np.nan), where=perimeter > 0)
    return area * radius ** (2 / 3)


def rating_curve(parameters: Mapping[str, float], table: Any, *, hydraulics: Any = None) -> pd.Series:
    """The flow in m³/s on each row of ``table``. A quantity that is not among ``parameters`` is read from its column.

    >>> table = pd.DataFrame({"stage": [0.0, 1.0]})
    >>> rating_curve({"n": 0.03, "slope": 1e-3, "width": 10}, table).round(2).tolist()
    [0.0, 9.33]
    """
    section = Section(as_frame(table), dict(parameters))
    return pd.Series(section.unit_flow(hydraulics) / section.get("n"), index=table.index, name="flow")


def flat_tub(hand: Any, stages: Any, *, cell_area: float, terrain_slope: Any = 0.0) -> pd.DataFrame:
    """Flood a catchment's cells to each stage, from their heights above the nearest drainage (Zheng et al. 2018).

    The columns are ``stage``, the water's ``volume`` V, the wet ``bed_area`` B, and ``flat_tub``, V (V / B)^(2/3).
    """
    heights, stages = np.ravel(hand).astype(float), np.ravel(stages).astype(float)
    if np.size(terrain_slope) not in (1, len(heights)) or not (isinstance(cell_area, Real) and cell_area > 0):
        raise ResidlensError("Give a positive cell_area in m², and one terrain_slope or one for each cell of hand.")
    bed = cell_area * np.hypot(1, np.broadcast_to(np.ravel(terrain_slope), heights.shape))
    order = np.argsort(heights)
    order = order[heights[order] >= 0]  # A raster marks the cells outside the catchment as NaN or negative.
    wet = np.searchsorted(heights[order], stages)
    volume = cell_area * (wet * stages - np.append(0, np.cumsum(heights[order]))[wet])
    bed_area = np.append(0, np.cumsum(bed[order]))[wet]
    return pd.DataFrame(
        {"stage": stages, "volume": volume, "bed_area": bed_area, "flat_tub": _factor(volume, bed_area)}
    )
