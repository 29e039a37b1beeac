"""Read the input workbook of HFLUX 3.1 (Glose et al. 2017). Its sheets are known by name, its columns by position."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from residlens.errors import ResidlensError, listing
from residlens.models.heat.sun import cos_zenith, reflectance
from residlens.storage.atomic import PathLike

_CONDUCTIVITY = {"clay": 0.84, "sand": 1.2, "gravel": 1.4, "cobbles": 2.5}  # W/m/K, HFLUX's values from Lapham (1989)


class _Workbook:
    def __init__(self, path: PathLike) -> None:
        self.name = repr(str(path))
        try:
            self.sheets = pd.read_excel(Path(path).expanduser(), sheet_name=None, header=None, engine="calamine")
        except (OSError, ValueError, CalamineError) as error:
            raise ResidlensError(f"Cannot read {self.name} as a workbook: {error}. Give HFLUX's .xlsx input.") from None

    def fault(self, sheet: str, cause: str) -> ResidlensError:
        return ResidlensError(f"Sheet {sheet!r} of {self.name} {cause}. Lay it out as in HFLUX's example workbook.")

    def cells(self, sheet: str) -> pd.DataFrame:
        if sheet not in self.sheets or self.sheets[sheet].empty:
            raise self.fault(sheet, "is missing or empty")
        return self.sheets[sheet].dropna(how="all").dropna(how="all", axis=1)

    def columns(self, sheet: str, count: int | None = None, rows: int | None = None, gaps: bool = False) -> np.ndarray:
        """A sheet's first ``count`` columns of numbers, without the row of names that it may have."""
        cells = self.cells(sheet).iloc[:, :count]
        cells = cells.iloc[int(isinstance(cells.iloc[0, 0], str)) :]
        numbers = cells.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
        if not gaps and len(wrong := np.argwhere(~np.isfinite(numbers))):
            raise self.fault(sheet, f"needs a number in row {cells.index[wrong[0, 0]] + 1}, column {wrong[0, 1] + 1}")
        if not len(numbers) or numbers.shape != (rows or len(numbers), count or numbers.shape[1]):
            wanted = f"{rows or 'some'} rows of {count or 'some'} numbers"
            raise self.fault(sheet, f"has {len(numbers)} rows of {numbers.shape[1]}, but it needs {wanted}")
        return numbers.T

    def series(self, sheet: str, count: int, time: int = 0) -> np.ndarray:
        """As ``columns``, where one of them holds minutes."""
        columns = self.columns(sheet, count)
        if (np.diff(columns[time]) < 0).any():
            raise self.fault(sheet, "has times that are out of order")
        return columns


def read_workbook(path: PathLike) -> tuple[dict[str, Any], pd.DataFrame]:
    """The model's options, and a table with a row for each time and logger."""
    book = _Workbook(path)
    settings = book.columns("settings", 1)[0]
    if len(settings) < 4 or not np.isin(settings[1:4], (1, 2)).all():
        raise book.fault("settings", "needs a 1 or a 2 in each of rows 2 to 4")
    (minutes,), (nodes,) = book.series("time_mod", 1), book.columns("dist_mod", 1)
    if len(minutes) < 2 or len(nodes) < 2 or nodes[0] != 0:
        raise book.fault("time_mod" if len(minutes) < 2 else "dist_mod", "needs two or more values, starting at 0")
    latitude, longitude, hours_west, elevation = book.columns("site_info", 1, rows=4)[0]
    weather, start = _weather(book, minutes[0], minutes[-1])
    if settings[1] == 1:
        weather["albedo"] = reflectance(cos_zenith(pd.DatetimeIndex(weather["time"]), latitude, longitude, -hours_west))
    table = _with_loggers(book, weather, start)
    table.attrs["units"] = dict.fromkeys(("observed", "air_temp", "upstream_temp"), "°C")
    table.attrs["units"] |= {"shortwave": "W/m²", "rel_humidity": "%", "wind_speed": "m/s"}
    return {
        "reach": _reach(book, start),
        "length": float(nodes[-1]),
        "step": 60 * float(np.diff(minutes).max()),
        "spacing": float(np.diff(nodes).max()),
        "longest_gap": float(np.ptp(minutes)) / 60,
        "elevation": float(elevation),
        "latent": "penman" if settings[2] == 1 else "mass_transfer",
        "sensible": "bowen" if settings[3] == 1 else "dingman",
    }, table


def _clock(start: pd.Timestamp, minutes: np.ndarray) -> pd.DatetimeIndex:
    return start + pd.to_timedelta(np.round(60 * minutes), unit="s")


def _weather(book: _Workbook, first: float, last: float) -> tuple[pd.DataFrame, pd.Timestamp]:
    """A row for each time of the weather or of the upstream logger, and the time of minute 0."""
    met, upstream = book.series("met_data", 10, time=5), book.series("temp_x0_data", 2)
    try:
        start = pd.Timestamp(*met[:5, 0].astype(int)) - pd.Timedelta(minutes=met[5, 0])
    except ValueError as error:
        raise book.fault("met_data", f"does not start with a date ({error})") from None
    for sheet, known in (("met_data", met[5]), ("temp_x0_data", upstream[0])):
        if known[0] > first or known[-1] < last:
            raise book.fault(sheet, f"does not cover the run, minutes {first:g} to {last:g}")
    minutes = np.unique(np.concatenate([met[5], upstream[0]]).clip(first, last))
    names = ("shortwave", "air_temp", "rel_humidity", "wind_speed")
    sources = {name: (met[5], values) for name, values in zip(names, met[6:], strict=True)}
    sources |= {"upstream_temp": tuple(upstream), "cloud": tuple(book.series("cloud_data", 2))}
    columns = {name: np.interp(minutes, *source) for name, source in sources.items()}
    return pd.DataFrame({"time": _clock(start, minutes)} | columns), start


def _with_loggers(book: _Workbook, weather: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """The optional sheet ``temp`` has a row for each initial temperature, and a column for each upstream one."""
    sites, times = book.columns("temp_t0_data", 2)[0], _clock(start, book.columns("temp_x0_data", 2)[0])
    table = pd.DataFrame({"site": sites}).merge(weather, how="cross")
    if "temp" in book.sheets:
        observed = book.columns("temp", len(times), rows=len(sites), gaps=True).T.ravel()
        logged = pd.Series(
            observed, pd.MultiIndex.from_product([sites, times], names=["site", "time"]), name="observed"
        )
        table = table.join(logged, on=["site", "time"])
    first = [name for name in ("time", "site", "observed") if name in table]
    return table[[*first, *weather.columns[1:]]]


def _reach(book: _Workbook, start: pd.Timestamp) -> pd.DataFrame:
    def profile(sheet: str, *names: str) -> pd.DataFrame:
        return pd.DataFrame(book.columns(sheet, len(names) + 1).T, columns=["distance", *names])

    def surveys(name: str, distance: np.ndarray, minutes: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        times = _clock(start, minutes).repeat(len(distance))
        return pd.DataFrame({"distance": np.tile(distance, len(minutes)), "time": times, name: values.ravel()})

    # Like HFLUX, take a triangular section and ignore the area that was surveyed. Its mean depth is half the greatest.
    section = profile("dim_data", "area", "width", "depth", "surveyed_discharge").drop(columns="area")
    bed, (gauged,) = profile("bed_data1", "bed_depth"), book.columns("time_dis", 1)
    discharge, bed_temp = book.columns("dis_data", len(gauged) + 1), book.columns("bed_data2", rows=len(bed) + 1)
    sediment = book.cells("sed_type").iloc[-len(bed) :, 0].astype(str).str.strip().str.lower()
    if len(sediment) != len(bed) or not sediment.isin(list(_CONDUCTIVITY)).all():
        raise book.fault("sed_type", f"needs one of {listing(_CONDUCTIVITY)} for each row of 'bed_data1'")
    parts = [
        section.assign(depth=section["depth"] / 2),
        profile("shade_data", "shade", "view_to_sky"),
        profile("T_L_data", "groundwater_temp"),
        profile("temp_t0_data", "initial_temp"),
        bed.assign(bed_conductivity=sediment.map(_CONDUCTIVITY).to_numpy()),
        surveys("discharge", discharge[0], gauged, discharge[1:]),
        surveys("bed_temp", bed["distance"].to_numpy(), bed_temp[:, 0], bed_temp[:, 1:]),
    ]
    return pd.concat(parts, ignore_index=True)
