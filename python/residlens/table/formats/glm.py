"""The General Lake Model's output.nc (Hipsey et al. 2019). Its layers move, and NS of them are in use at each time.

'z', or 'H' in later versions, is the height of each layer's top above the lake's bottom.
A row is one layer at one time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from residlens.table.columns import check_size
from residlens.table.files.source import Source, declared
from residlens.table.formats import netcdf

TITLE = "GLM's output"


def _heights(data: Any) -> Any:
    found = (data[name] for name in ("H", "z") if name in data.variables)
    return next((variable for variable in found if variable.dimensions[:2] == ("time", "z")), None)


def recognises(source: Source) -> bool:
    if source.container != "netcdf":
        return False
    with netcdf.opened(source) as data:
        return _heights(data) is not None and all(size == 1 for size in _heights(data).shape[2:])


def read(source: Source) -> Iterator[pd.DataFrame]:
    with netcdf.opened(source) as data:
        layered = _heights(data)
        check_size(layered.size // 10, len(data.variables))  # Room is set aside for far more layers than are used.
        tops = np.ma.filled(layered[:].astype(float), np.nan).reshape(layered.shape[:2])
        used = np.ma.filled(data["NS"][:], 0) if "NS" in data.variables else np.isfinite(tops).sum(axis=1)
        step, layer = np.nonzero(np.arange(tops.shape[1]) < used[:, None])
        bottoms = np.where(layer > 0, tops[step, layer - 1], 0)
        depth = tops[step, used[step] - 1] - (tops[step, layer] + bottoms) / 2
        notes = ["'depth' is that of each layer's middle, below the surface at that time."]
        columns = {"time": netcdf.times(data["time"], data["time"][:], notes)[step], "depth": depth}
        for name, variable in data.variables.items():
            dims = tuple(dim for dim in variable.dimensions if dim in ("time", "z") or len(data.dimensions[dim]) > 1)
            if name not in (*columns, "NS") and dims in (("time",), ("time", "z")):
                values = netcdf.values(variable).reshape(tops.shape[: len(dims)])
                columns[name] = values[(step, layer)[: len(dims)]]
        units = {name: getattr(data[name], "units", "") for name in list(columns)[2:]} | {"depth": "m"}
    table = source.finish(pd.DataFrame(columns, index=np.arange(len(step)) + 1), time=["time"])
    table.attrs["notes"] += notes
    yield declared(
        table,
        units={name: unit for name, unit in units.items() if unit != "unknown"},
        meaning=dict.fromkeys(table.columns[1:], "instant"),
        profile="depth",
        site_from="depth",
        shape={"simulated": "temp"},
    )
