"""Turn results into JSON and plain arrays, and back. docs/saved-format.md describes the tags."""

import datetime as dt
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype

from residlens.errors import ResidlensError
from residlens.storage.schema import taken_apart
from residlens.storage.schema.kind import Entry
from residlens.table.zones import zone_name


def encode(value: Any, put: Callable[[np.ndarray], str]) -> Any:
    """A JSON value that describes ``value``. ``put`` stores an array and returns its name."""

    def tagged(tag: str, **parts: Any) -> dict[str, Any]:
        return {"type": tag} | {name: encode(part, put) for name, part in parts.items()}

    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return tagged("float", text=repr(value))
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if value is pd.NA or value is pd.NaT or (isinstance(value, np.datetime64 | np.timedelta64) and np.isnat(value)):
        return None
    if isinstance(value, list):
        return [encode(item, put) for item in value]
    if isinstance(value, tuple):
        return tagged("tuple", items=list(value))
    if isinstance(value, dict):
        return tagged("dict", keys=list(value), values=list(value.values()))
    if entry := taken_apart(value):
        return {
            "type": "object",
            "kind": entry.tag,
            "fields": {name: encode(part, put) for name, part in entry.fields.items()},
        }
    if isinstance(value, dt.datetime | np.datetime64):
        return tagged("timestamp", values=pd.DatetimeIndex([value]).array)
    if isinstance(value, dt.date):
        return tagged("date", text=value.isoformat())
    if isinstance(value, dt.timedelta | np.timedelta64):
        return tagged("duration", text=pd.Timedelta(value).isoformat())
    if isinstance(value, pd.Interval):
        return tagged("interval", left=value.left, right=value.right, closed=value.closed)
    if isinstance(value, pd.DataFrame):
        columns = [column.array for _, column in value.items()]
        return tagged("frame", index=value.index, names=value.columns, columns=columns, attrs=dict(value.attrs))
    if isinstance(value, pd.Series):
        return tagged("series", index=value.index, name=value.name, values=value.array, attrs=dict(value.attrs))
    if isinstance(value, pd.RangeIndex):
        return tagged("range", bounds=[value.start, value.stop, value.step], name=value.name)
    if isinstance(value, pd.MultiIndex):
        return tagged("multi_index", levels=[value.get_level_values(level) for level in range(value.nlevels)])
    if isinstance(value, pd.Index):
        return tagged("index", name=value.name, values=value.array)
    if isinstance(value, pd.Categorical):
        return tagged("categorical", codes=value.codes, levels=value.categories, ordered=value.ordered)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if isinstance(value.dtype, pd.DatetimeTZDtype):
            return tagged("zoned", utc=value.tz_convert(None).to_numpy(), zone=_zone(value.tz))
        if isinstance(value.dtype, pd.PeriodDtype):
            return tagged("periods", starts=value.to_timestamp().to_numpy(), frequency=value.freqstr)
        if isinstance(value.dtype, np.dtype) or type(value) is pd.arrays.NumpyExtensionArray:
            return encode(np.asarray(value), put)
        return tagged("nullable", values=value.to_numpy(dtype=object, na_value=None), dtype=str(value.dtype))
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "O":
            return {"type": "array", "name": put(value)}
        codes, labels = _coded(value.ravel())
        return tagged("labels", codes=codes.astype(np.int32).reshape(value.shape), labels=labels)
    raise ResidlensError(
        f"A {type(value).__name__} cannot be saved. Use text, numbers or times for labels and options."
    )


def _coded(cells: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Text is stored once for each label. Other cells are kept one by one: 1 equals True, and a list has no hash."""
    if pd.api.types.infer_dtype(cells) not in ("string", "integer", "boolean", "date"):
        return np.arange(len(cells)), list(cells)
    codes, distinct = pd.factorize(cells)
    return codes, list(distinct)


def _zone(zone: dt.tzinfo) -> str:
    if name := zone_name(zone):
        return name
    raise ResidlensError(f"The time zone {zone!r} has no name to save. Convert the times with .dt.tz_convert(name).")


def _zoned(utc: np.ndarray, zone: str) -> Any:
    return pd.DatetimeIndex(utc).tz_localize("UTC").tz_convert(zone).array


def _labels(codes: np.ndarray, labels: list[Any]) -> np.ndarray:
    return np.fromiter([*labels, None], dtype=object)[codes]


def _series(values: Any, index: pd.Index | None = None, name: Any = None, attrs: Any = ()) -> pd.Series:
    series = pd.Series(values, index=index, name=name, dtype=values.dtype)
    series.attrs = dict(attrs)
    return series


def _nullable(values: np.ndarray, dtype: str) -> Any:
    # Before pandas 3, "str" meant numpy's text, which would spell a missing label as 'None'.
    return pd.array(values, dtype=dtype if isinstance(pd.api.types.pandas_dtype(dtype), ExtensionDtype) else object)


def _frame(index: pd.Index, names: pd.Index, columns: list[Any], attrs: dict[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame({place: _series(column) for place, column in enumerate(columns)}, index=range(len(index)))
    frame.index, frame.columns, frame.attrs = index, names, attrs
    return frame


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": lambda text: float(text),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "timestamp": lambda values: pd.Timestamp(values[0]),
    "date": lambda text: dt.date.fromisoformat(text),
    "duration": lambda text: pd.Timedelta(text),
    "frame": _frame,
    "series": _series,
    "range": lambda bounds, name: pd.RangeIndex(*bounds, name=name),
    "multi_index": lambda levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda name, values: pd.Index(values, name=name, dtype=values.dtype, tupleize_cols=False),
    "categorical": lambda codes, levels, ordered: pd.Categorical.from_codes(codes, levels, ordered),
    "zoned": _zoned,
    "periods": lambda starts, frequency: pd.DatetimeIndex(starts).to_period(frequency).array,
    "nullable": _nullable,
    "interval": lambda left, right, closed: pd.Interval(left, right, closed),
    "labels": _labels,
}


def decode(node: Any, get: Callable[[str], np.ndarray]) -> Any:
    """Undo ``encode``. Objects come back as entries. ``get`` reads an array by name."""
    if isinstance(node, list):
        return [decode(item, get) for item in node]
    if not isinstance(node, dict):
        return node
    if node["type"] == "array":
        return get(node["name"])
    if node["type"] == "object":
        return Entry(node["kind"], {name: decode(part, get) for name, part in node["fields"].items()})
    return _BUILDERS[node["type"]](**{name: decode(part, get) for name, part in node.items() if name != "type"})
