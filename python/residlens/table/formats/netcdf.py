"""NetCDF as the CF conventions define it: times (4.4), bounds and cell methods (7.1, 7.3), and stations (appendix H).

netCDF4 unpacks values, and masks those that are unwritten or out of their valid range.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.table.columns import check_size, find_column, how_to_give, matching, names_labels
from residlens.table.files.options import STAMPS, ReadOptions
from residlens.table.files.parquet import decoding, with_names
from residlens.table.files.source import Source, declared
from residlens.table.times import DAY, counted_from
from residlens.table.zones import fixed_zone, offset_seconds

TITLE = "NetCDF"
_ZONE = re.compile(
    r"(?i)(?:(?<=\d)\s*(Z|UTC|GMT)|(?<=:\d\d)(?:\.\d+)?\s*((?:UTC)?[+-]\d\d?(?::?\d\d)?)|\s([+-]\d\d?(?::?\d\d)?))$"
)
_METHODS = {"point": "instant", "mean": "mean", "sum": "total", "minimum": "min", "maximum": "max"}
_AXES = {"lat": ("lat", "latitude"), "lon": ("lon", "longitude", "long"), "y": ("y",), "x": ("x",)}
_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")

Rows = dict[str, np.ndarray]  # for each dimension, each row's place along it


def recognises(source: Source) -> bool:
    return source.container == "netcdf"


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """The file as a netCDF4 dataset."""
    try:
        import netCDF4
    except ImportError:
        raise ResidlensError("Reading NetCDF needs an extra: pip install 'residlens[netcdf]'.") from None
    with decoding("NetCDF file"), netCDF4.Dataset(source.path) as data:
        data.set_auto_chartostring(False)
        yield data


def read(source: Source) -> Iterator[pd.DataFrame]:
    notes: list[str] = []
    with opened(source) as data:
        bounds = {getattr(variable, "bounds", None) for variable in data.variables.values()}
        variables = {name: one for name, one in data.variables.items() if name not in bounds and not _links(one)}
        clock = _time_variable(variables)
        cells = _nearest_cells(data, source.options.locations) if source.options.locations is not None else {}
        rows = _rows(data, variables, clock, cells)
        kept = {name: one for name, one in variables.items() if set(_dims(one, clock)) <= set(rows)}
        check_size(len(next(iter(rows.values()))), len(kept))
        columns = {name: _column(one, clock, rows, cells) for name, one in kept.items()}
        periods = _dated(data, kept, clock, rows, columns, notes)
        units = {name: getattr(one, "units", "") for name, one in kept.items() if columns[name].dtype.kind != "M"}
        meaning = {name: _meaning(one, clock) for name, one in kept.items()}
        ids = [name for name, one in kept.items() if getattr(one, "cf_role", "") == "timeseries_id"]
        depths = [
            name
            for name, one in kept.items()
            if name in rows and (name == "depth" or getattr(one, "positive", "") == "down")
        ]
        if unused := [name for name in variables if name not in kept]:
            notes.append(f"{listing(unused)} vary along other dimensions, and are left out.")
        timed = () if clock is None else clock.dimensions
        places = {dim: at for dim, at in rows.items() if dim not in (*columns, *cells, *timed) and not ids}
        time = None if clock is None else clock.name
    frame = pd.DataFrame(places | columns)
    site = next(iter(ids or [dim for dim in rows if dim in frame and names_labels(dim.removesuffix("s"))]), None)
    if cells:
        frame["site"] = cells["site"][frame.pop("site")] if "site" in frame else cells["site"][rows["site"]]
    elif site and "site" not in frame:
        frame = frame.rename(columns={site: "site"})
    frame.index += 1
    frame = with_names(frame[frame[time].notna()] if time and len(timed) > 1 else frame, units)
    frame.attrs["notes"] += notes
    table = source.finish(frame, **({"time": [time]} if time else {}))
    profile = {"profile": "depth", "site_from": depths[0]} if depths and "site" not in table else {}
    yield declared(table, meaning=meaning, **periods, **profile)


def _links(variable: Any) -> bool:
    """Whether a variable ties a ragged array's samples to their stations."""
    return bool({"sample_dimension", "instance_dimension"} & set(variable.ncattrs()))


def _time_variable(variables: dict[str, Any]) -> Any:
    timed = [one for one in variables.values() if " since " in str(getattr(one, "units", ""))]
    timed += [variables["time"]] if "time" in variables else []
    return max(
        timed, key=lambda one: (one.size > 1, "time" in (one.name, getattr(one, "standard_name", ""))), default=None
    )


def _dims(variable: Any, clock: Any) -> tuple[str, ...]:
    """The dimensions along which a variable varies: not its characters, nor any of length 1 but the time."""
    sizes = list(zip(variable.dimensions, variable.shape, strict=True))[: -1 if variable.dtype == "S1" else None]
    return tuple(dim for dim, size in sizes if size != 1 or (clock is not None and dim in clock.dimensions))


def _rows(data: Any, variables: dict[str, Any], clock: Any, cells: Rows) -> Rows:
    """A row for each time and station. A grid's two dimensions count as one, that of the sites."""
    shapes = [
        tuple(dict.fromkeys("site" if dim in cells else dim for dim in _dims(one, clock))) for one in variables.values()
    ]
    timed = set() if clock is None else set(clock.dimensions)
    shapes = [shape for shape in shapes if shape and timed <= set(shape)]
    dims = max(shapes, key=lambda shape: (len(shape), shapes.count(shape)), default=())
    if not dims or len(dims) > 2 + bool(cells):
        raise ResidlensError(
            f"It holds no station series: its dimensions are {listing(data.dimensions)}. To take the cell of a grid "
            f"that is nearest to each site, give {how_to_give('locations')}."
        )
    dims = tuple(sorted(dims, key=lambda dim: dim in timed))
    sizes = [len(cells["site"]) if cells and dim == "site" else len(data.dimensions[dim]) for dim in dims]
    check_size(int(np.prod(sizes, dtype=float)), 0)
    rows = dict(zip(dims, np.indices(sizes).reshape(len(dims), -1), strict=True))
    for link in filter(_links, data.variables.values()):
        if getattr(link, "sample_dimension", None) in rows:
            stations = np.repeat(np.arange(link.size), np.ma.filled(link[:], 0))
            station, sample = link.dimensions[0], link.sample_dimension
        elif hasattr(link, "instance_dimension") and link.dimensions[0] in rows:
            stations, station, sample = np.ma.filled(link[:], -1), link.instance_dimension, link.dimensions[0]
        else:
            continue
        rows[station] = np.append(stations, -1)[np.minimum(rows[sample], len(stations))]
        rows = {dim: places[rows[station] >= 0] for dim, places in rows.items()}
    return rows | {dim: places[rows["site"]] for dim, places in cells.items() if dim != "site"}


def values(variable: Any, index: Any = ...) -> np.ndarray:
    """Numbers with NaN where they are masked, or text."""
    found = variable[index]
    if variable.dtype == "S1":
        letters = np.ascontiguousarray(np.ma.filled(np.atleast_1d(found), b""))
        return np.char.strip(np.char.decode(letters.view(f"S{letters.shape[-1]}")[..., 0], errors="replace"))
    if not np.ma.is_masked(found):
        return np.asarray(found)
    return np.ma.filled(found if found.dtype.kind == "f" else found.astype(float), np.nan)


def _column(variable: Any, clock: Any, rows: Rows, cells: Rows) -> np.ndarray:
    """A variable's value on each row. Of a grid, only the sites' cells are read."""
    dims, count = _dims(variable, clock), len(next(iter(rows.values())))
    sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
    if cells.keys() & dims:
        sites = range(len(cells["site"]))
        each = [values(variable, tuple(cells[dim][n] if dim in cells else slice(None) for dim in sizes)) for n in sites]
        found, dims = np.stack(each), ("site", *(dim for dim in dims if dim not in cells))
        sizes["site"] = len(sites)
    else:
        found = values(variable)
    return np.broadcast_to(found.reshape([sizes[dim] for dim in dims])[tuple(rows[dim] for dim in dims)], count).copy()


def _nearest_cells(data: Any, locations: Any) -> Rows:
    """The sites' labels, and each one's place along the grid's two dimensions."""
    if isinstance(locations, Mapping):
        given = pd.DataFrame([(name, *point) for name, point in locations.items()], columns=["site", "lat", "lon"])
    elif isinstance(locations, pd.DataFrame):
        given = locations
    else:
        (given,) = Source(Path(locations), ReadOptions(time=[]), None, lambda _: None).general()

    def named(names: Any, axis: str) -> str | None:
        return next((found for name in _AXES[axis] for found in matching(names, name)), None)

    axes = next(
        (
            pair
            for pair in (("lat", "lon"), ("y", "x"))
            if all(named(given, one) and named(data.variables, one) for one in pair)
        ),
        None,
    )
    if axes is None:
        raise ResidlensError("locations and the grid must both give 'lat' and 'lon', or both 'y' and 'x'.")
    north, east = (data[named(data.variables, axis)] for axis in axes)
    dims = north.dimensions if north.ndim == 2 else (*north.dimensions, *east.dimensions)
    if len(set(dims)) != 2:
        raise ResidlensError("It holds no grid, so locations does not apply. Pick its stations with where=.")
    ys, xs = (
        (values(north), values(east)) if north.ndim == 2 else np.meshgrid(values(north), values(east), indexing="ij")
    )

    def distance(y: Any, x: Any, other_y: Any, other_x: Any) -> np.ndarray:
        across = ((x - other_x + 180) % 360 - 180) * np.cos(np.radians(y)) if axes[0] == "lat" else x - other_x
        return np.hypot(y - other_y, across)

    sites, places = given[find_column(given, "site", "locations")].to_numpy(), []
    for site, y, x in zip(sites, *(given[named(given, axis)].astype(float) for axis in axes), strict=True):
        away = np.nan_to_num(distance(ys, xs, y, x), nan=np.inf)
        cell = np.unravel_index(away.argmin(), away.shape)
        beside = tuple(abs(at - 1) % size for at, size in zip(cell, away.shape, strict=True))
        if not away[cell] <= distance(ys[cell], xs[cell], ys[beside], xs[beside]):
            raise ResidlensError(
                f"Site {site!r}, at {axes[0]} {y:g} and {axes[1]} {x:g}, is outside the grid. Check it."
            )
        places.append(cell)
    return {"site": sites, **dict(zip(dims, np.transpose(places), strict=True))}


def _meaning(variable: Any, clock: Any) -> str | None:
    names = "time" if clock is None else f"time|{re.escape(clock.name)}"
    found = re.search(rf"\b(?:{names}):\s*(?:\w+:\s*)*(\w+)", str(getattr(variable, "cell_methods", "")))
    return _METHODS.get(found[1]) if found else None


def _dated(
    data: Any, kept: dict[str, Any], clock: Any, rows: Rows, columns: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    """Decode the times among ``columns``, and return the stamp and the period that the clock's bounds declare."""
    periods: dict[str, Any] = {}
    timed = {name: one for name, one in kept.items() if " since " in str(getattr(one, "units", ""))}
    if clock is not None and clock.name in timed and getattr(clock, "bounds", None) in data.variables:
        ends = np.sort(values(data[clock.bounds])).reshape(*clock.shape, 2)[
            tuple(rows[dim] for dim in clock.dimensions)
        ]
        start, length = ends[..., 0], np.ptp(ends, axis=-1)
        if np.all(length > 0):
            share = (columns[clock.name] - start) / length
            sides = [side for side, at in STAMPS.items() if np.allclose(share, at, atol=0.06 if at == 0.5 else 1e-4)]
            periods["stamp"] = next(iter(sides), "start")
            # CDO bounds a day's mean by its first and last samples, such as 00:00 and 23:00. It stands for the day.
            steps = np.diff(np.unique(start))
            sampled = len(steps) > 0 and 0.749 < length.max() / steps.min() < 0.9999 and not np.ptp(length.round(6))
            if sampled or not sides or (sides == ["middle"] and not np.allclose(share, 0.5, atol=1e-4)):
                periods["stamp"], columns[clock.name] = "start", start
                notes.append("Each row is stamped at the start of its bounds.")
            first = times(clock, ends.reshape(-1, 2)[0], [])
            if (
                not sampled
                and np.allclose(length, length.max(), rtol=1e-4)
                and (seconds := (first[1] - first[0]).total_seconds()) < 28 * DAY
            ):
                periods["period"] = (
                    DAY
                    if getattr(clock, "calendar", "") not in ("", *_REAL_CALENDARS) and seconds == 2 * DAY
                    else seconds
                )
    for name, variable in timed.items():
        columns[name] = times(variable, columns[name], notes)
    return periods


def times(variable: Any, numbers: np.ndarray, notes: list[str]) -> pd.DatetimeIndex:
    """Numbers in a variable's units and calendar, as times in the zone that its units state."""
    import cftime

    units, calendar = str(variable.units).strip(), str(getattr(variable, "calendar", "standard")).lower()
    zone = _ZONE.search(units)
    units = units[: zone.start()] if zone else units
    codes, distinct = pd.factorize(np.ma.filled(np.ma.asarray(numbers, dtype=float), np.nan))
    if calendar in _REAL_CALENDARS and not units.lower().startswith("month"):
        # Counting from a nearby time leaves the calendar's reform of 1582 to cftime.
        whole = np.floor(distinct.min())
        zero, one = cftime.num2date([whole, whole + 1], units, calendar)
        found = counted_from(pd.Timestamp(zero.isoformat()), distinct - whole, (one - zero).total_seconds())
    elif units.lower().startswith("month"):
        zero = pd.Timestamp(units.partition(" since ")[2])
        found = pd.DatetimeIndex([zero + pd.DateOffset(months=int(number)) for number in distinct])
    else:
        found = _real_dates(cftime.num2date(distinct, units, calendar), calendar, notes)
    found = found.as_unit("us").take(codes, fill_value=pd.NaT)
    return found.tz_localize(fixed_zone(offset_seconds("".join(zone.groups(""))))) if zone else found


def _real_dates(dates: np.ndarray, calendar: str, notes: list[str]) -> pd.DatetimeIndex:
    """A model calendar's dates. The days of a 360-day year are spread over the real one, but its months are kept."""
    parts = pd.DataFrame(
        [date.timetuple()[:6] for date in dates], columns=["year", "month", "day", "hour", "minute", "second"]
    )
    if calendar != "360_day" or parts["day"].nunique() == 1:
        parts["day"] = parts["day"].clip(upper=28) if calendar == "360_day" else parts["day"]
        notes.append(f"Dates of the {calendar} calendar are taken as the real ones of the same name.")
        return pd.DatetimeIndex(pd.to_datetime(parts, errors="coerce"))
    notes.append("The 360_day calendar's days are spread over each real year, so five or six dates a year have no row.")
    new_year = pd.DatetimeIndex(pd.to_datetime(parts.assign(month=1, day=1)))
    day = (30 * (parts["month"] - 1) + parts["day"] - 0.5).to_numpy() * (365 + new_year.is_leap_year) // 360
    return new_year + day.astype("m8[D]")
