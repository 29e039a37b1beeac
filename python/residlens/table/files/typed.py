"""Files whose columns already have their kinds: Parquet, and station series in NetCDF."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import check_size, names_labels
from residlens.table.files.names import distinct_names, is_label, units_of
from residlens.table.files.options import ReadOptions


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Damage to a binary file can surface as almost any error of the library that decodes it."""
    try:
        yield
    except (ResidlensError, MemoryError):
        raise
    except Exception as error:
        raise ResidlensError(
            f"It cannot be read as a {what} ({error}). Check that it is whole, or save it again."
        ) from None


def parquet_frames(
    path: Path, options: ReadOptions, rows: int | None, advance: Callable[[int], None]
) -> Iterator[pd.DataFrame]:
    """Frames of at most ``rows`` rows; or the whole table, within the limit on rows."""
    import pyarrow.parquet

    with decoding("Parquet file"), pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
        count, done = file.metadata.num_rows, 0
        check_size(0 if rows else count, len(file.schema_arrow))
        saved = json.loads((file.schema_arrow.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        for batch in file.iter_batches(rows) if rows else [file.read()]:
            batch.validate(full=True)
            frame = batch.to_pandas(date_as_object=False)
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                if rows and name in frame and pyarrow.types.is_integer(column.type) and is_label(name, options):
                    frame[name] = column.cast(pyarrow.string()).to_pandas().array
            meant = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
            frame = frame.reset_index(drop=not meant, allow_duplicates=True)
            frame.index += done + 1
            done += len(frame)
            yield _named(frame, saved.get("units", {}))
            advance(path.stat().st_size * len(frame) // max(count, 1))


def _named(frame: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    notes: list[str] = []
    frame.columns = pd.Index(names := distinct_names([str(name) for name in frame.columns], notes))
    frame.attrs = {"units": units_of(names, [str(units.get(name, "")) for name in names]), "notes": notes}
    return frame


def netcdf_frame(path: Path) -> pd.DataFrame:
    """One row for each time and station, with a column for each variable that varies along no other dimension."""
    try:
        import netCDF4  # noqa: F401
        import xarray
    except ImportError:
        raise ResidlensError("Reading NetCDF needs an extra: pip install 'residlens[netcdf]'.") from None

    with decoding("NetCDF file"), xarray.open_dataset(path, engine="netcdf4", decode_timedelta=False) as opened:
        bounds = [variable.attrs.get("bounds") for variable in opened.variables.values()]
        data = opened.drop_vars([name for name in bounds if name in opened]).reset_coords()
        data = data.squeeze([name for name, size in data.sizes.items() if size == 1 and name != "time"]).reset_coords()
        shapes = [variable.dims for variable in data.data_vars.values() if 1 <= variable.ndim <= 2]
        widest = max((variable.dims for variable in data.data_vars.values()), key=len, default=())
        if not shapes or len(widest) > 2:
            raise ResidlensError(
                f"It holds no station series: its dimensions are {listing(data.sizes)}. Take your sites out of the "
                "grid first, for instance with xarray's sel."
            )
        dims = max(shapes, key=lambda shape: (len(shape), shapes.count(shape)))
        unused = [name for name, variable in data.variables.items() if not set(variable.dims) <= set(dims)]
        data = data.drop_vars(unused)
        check_size(int(np.prod([data.sizes[dim] for dim in dims])), len(data.variables))
        frame = data.to_dataframe(sorted(dims, key=lambda dim: dim == "time")).reset_index()
        attrs = {str(name): variable.attrs for name, variable in data.variables.items()}
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].map(_plain_cell)
    frame = _with_site(frame, attrs, [str(dim) for dim in dims])
    frame.index += 1
    frame = _named(frame, {name: one.get("units", "") for name, one in attrs.items()})
    if unused:
        frame.attrs["notes"].append(f"{listing(unused)} vary along other dimensions, and are left out.")
    return frame


def _plain_cell(cell: Any) -> Any:
    """Text for bytes, and for the dates of a model's calendar. 30 February is then refused, as in any file."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    return cell.isoformat() if hasattr(cell, "calendar") else cell


def _with_site(frame: pd.DataFrame, attrs: dict[str, dict[str, Any]], dims: list[str]) -> pd.DataFrame:
    """Name the stations' ids 'site', and drop a dimension that only numbers them."""
    ids = [name for name, one in attrs.items() if one.get("cf_role") == "timeseries_id"]
    stations = [dim for dim in dims if names_labels(dim.removesuffix("s"))]
    if "site" in attrs or not (ids or stations):
        return frame
    site = (ids or stations)[0]
    return frame.drop(columns=[dim for dim in dims if dim not in attrs and dim != site]).rename(columns={site: "site"})
