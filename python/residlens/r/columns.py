"""One column as plain vectors, with a kind, levels and a zone. ``columns.R`` is the other half."""

import datetime as dt
import zoneinfo
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from residlens.errors import ResidlensError
from residlens.table.zones import named_zone

Node = dict[str, Any]

_NA_INTEGER, _NA_INTEGER64 = np.iinfo(np.int32).min, np.iinfo(np.int64).min
_NA_REAL = np.array(0x7FF80000000007A2).view(float)  # R tells NA from NaN by the low word, 1954.
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def column_from_r(node: Node) -> Any:
    """A numpy or pandas array."""
    kind, values = node["kind"], np.asarray(node["values"])
    if kind in ("factor", "text"):
        return _labels(node, values)
    if kind in ("time", "date", "duration"):
        return _times(node, _reals(values))
    if kind == "double":
        return _reals(values)
    if kind == "integer64":
        values = values.view(np.int64)
    missing = values == (_NA_INTEGER64 if kind == "integer64" else _NA_INTEGER)
    if kind == "logical":
        return pd.arrays.BooleanArray(values > 0, missing) if missing.any() else values > 0
    return pd.arrays.IntegerArray(values, missing) if missing.any() else values


def _reals(values: np.ndarray) -> np.ndarray:
    """R's NA is a signalling NaN, on which numpy's arithmetic warns. One product quietens it, in a copy."""
    if values.dtype.kind == "i":
        return np.where(values == _NA_INTEGER, np.nan, values)
    with np.errstate(invalid="ignore"):
        return values * 1.0


def _labels(node: Node, values: np.ndarray) -> Any:
    levels = np.array(node["levels"], dtype=object)
    levels[np.asarray(node["blank"], dtype=int) - 1] = None
    if node["kind"] == "text":
        return pd.Index([None, *levels]).array.take(values)
    places, known = pd.factorize(levels)
    codes = np.append(-1, places).astype(np.min_scalar_type(-len(levels) - 1)).take(values, mode="clip")
    return pd.Categorical.from_codes(codes, list(known), node["ordered"], validate=False)


def _times(node: Node, values: np.ndarray) -> Any:
    ticks = np.floor(values, out=values) if node["kind"] == "date" else values
    ticks *= 86_400e6 if node["kind"] == "date" else 1e6
    np.rint(ticks, out=ticks)
    ticks[~(np.abs(ticks) < 2.0**63)] = _NA_INTEGER64
    whole = ticks.astype(np.int64)
    if node["kind"] != "time":
        return whole.view("M8[us]" if node["kind"] == "date" else "m8[us]")
    return pd.DatetimeIndex(whole.view("M8[us]"), copy=False).tz_localize("UTC").tz_convert(_zone_from_r(node)).array


def _zone_from_r(node: Node) -> dt.tzinfo:
    try:
        return zoneinfo.ZoneInfo(node["zone"])
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        if len(set(node["offsets"])) == 1:
            return named_zone(node["offsets"][0])
        raise ResidlensError(
            f"The time zone {node['zone']!r} has no standard name. Set attr(time, 'tzone') to one of OlsonNames()."
        ) from None


def column_to_r(column: pd.Series | pd.Index, *, date: bool = False) -> Node:
    """The node for a column. ``date`` says that its times were R's dates."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [str(level) for level in dtype.categories]
        return {
            "kind": "factor",
            "values": _codes(column.array.codes),
            "levels": levels,
            "ordered": bool(dtype.ordered),
        }
    if dtype.kind in "Mm":
        return _times_to_r(column, date)
    if dtype.kind == "f":
        values = column.to_numpy(dtype=float, na_value=np.nan) if not isinstance(dtype, np.dtype) else column.to_numpy()
        return {"kind": "double", "values": with_na(values)}
    if dtype.kind in "biu":
        return _whole_to_r(column)
    if is_object_dtype(dtype) and column.notna().any():
        typed = pd.Series(column.to_numpy()).convert_dtypes()
        if typed.dtype.kind in "biufMm":
            return column_to_r(typed)
    codes, labels = pd.factorize(column.map(str, na_action="ignore") if is_object_dtype(dtype) else column)
    return {"kind": "text", "values": _codes(codes), "levels": [str(label) for label in labels.tolist()]}


def with_na(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Doubles, with R's NA where they are missing."""
    missing = np.isnan(values) if missing is None else missing
    if not missing.any():
        return values.astype(float, copy=False)
    marked = values.astype(float)
    marked[missing] = _NA_REAL
    return marked


def _codes(codes: np.ndarray) -> np.ndarray:
    from_one = np.add(codes, 1, dtype=np.int32)
    from_one[codes < 0] = _NA_INTEGER
    return from_one


def _whole_to_r(column: pd.Series | pd.Index) -> Node:
    """R's integers have 32 bits, and its doubles hold 53 exactly."""
    missing, plain = np.asarray(column.isna()), getattr(column.dtype, "numpy_dtype", column.dtype)
    values = column.to_numpy(dtype=plain, na_value=0) if missing.any() else column.to_numpy(dtype=plain)
    largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    if largest < 2**31:
        values = values.astype(np.int32, copy=bool(missing.any()))
        if missing.any():
            values[missing] = _NA_INTEGER
        return {"kind": "logical" if plain.kind == "b" else "integer", "values": values}
    if largest <= 2**53 or largest >= 2**63:
        return {"kind": "double", "values": with_na(values, missing)}
    return {"kind": "integer64", "values": np.where(missing, _NA_INTEGER64, values.astype(np.int64)).view(float)}


def _times_to_r(column: pd.Series | pd.Index, date: bool) -> Node:
    index = (pd.TimedeltaIndex if column.dtype.kind == "m" else pd.DatetimeIndex)(column, copy=False)
    seconds = index.asi8 / _PER_SECOND[index.unit]
    if date:
        seconds /= 86_400
    seconds[index.isna()] = _NA_REAL
    if date or column.dtype.kind == "m":
        return {"kind": "date" if date else "duration", "values": seconds}
    return {"kind": "time", "values": seconds, "zone": _zone_to_r(index.tz)}


def _zone_to_r(zone: dt.tzinfo | None) -> str:
    """A fixed offset is written as POSIX has it, with the sign turned round."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    offset = dt.timedelta() if zone is None else zone.utcoffset(None)
    if offset is None:
        raise ResidlensError(f"The time zone {zone!r} has no name for R. Convert the times with .dt.tz_convert(name).")
    hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
    sign, turned = "+-" if offset > dt.timedelta() else "-+"
    if minutes:
        return f"<{sign}{hours:02}{minutes:02}>{turned}{hours:02}:{minutes:02}"
    return f"Etc/GMT{turned}{hours}" if hours else "UTC"
