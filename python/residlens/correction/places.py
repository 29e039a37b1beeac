"""Where the sites are, for the map."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from residlens.errors import ResidlensError
from residlens.table.attributes import coordinate_columns
from residlens.table.contract import Run, as_frame, find_column
from residlens.table.values import is_numeric, measurements


def site_places(table: Any, run: Run, coordinates: Sequence[str] | None) -> pd.DataFrame | None:
    """Each site's east and north coordinates: the columns named, or a usual pair that is fixed at each site."""
    table = as_frame(table)
    if coordinates is not None:
        if isinstance(coordinates, str) or len(coordinates) != 2 or coordinates[0] == coordinates[1]:
            raise ResidlensError(f"coordinates must name two columns, east then north, not {coordinates!r}.")
        return _by_site(table, run, [find_column(table, str(name), "coordinates") for name in coordinates]).mean()
    for pair in coordinate_columns(table.columns) if len(run.sites.categories) > 1 else ():
        if all(is_numeric(table[name]) for name in pair):
            grouped = _by_site(table, run, pair)
            if (grouped.nunique() <= 1).all(axis=None):
                return grouped.mean()
    return None


def _by_site(table: pd.DataFrame, run: Run, names: list[str]) -> Any:
    values = pd.DataFrame({name: measurements(table[name], name, [])[run.order] for name in names})
    return values.groupby(pd.Index(run.sites.astype(str), name="site"), sort=False)
