"""Any value as a node of plain lists and vectors, and back. ``values.R`` is the other half."""

import datetime as dt
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import LOCAL
from residlens.errors import ResidlensError
from residlens.r.columns import Node, column_from_r, column_to_r

_DATES = "dates_in_r"  # in a table's attrs: the columns that were R's dates
_R_ROWS = "row"  # the name of an index that holds R's own row numbers
_ROWS_WORTH_THREADS = 200_000
_LISTED_ATTRS = ("notes", "time_from", "envelope")


class RFunction:
    """An R function. Its arguments and its value are converted column by column."""

    def __init__(self, call: Callable[[Node], Node | None], through: Any = None) -> None:
        self._call, self._through = call, through

    def through(self, name: str, *arguments: Any) -> Any:
        """Call the function ``name`` of our R scripts, with this function as its first argument."""
        return RFunction(self._through)(name, *arguments)

    def __call__(self, *positional: Any, **named: Any) -> Any:
        require_main_thread()
        arguments = {"kind": "list", "items": [listed(positional), to_r(named)], "names": ["positional", "named"]}
        return from_r(self._call(arguments))

    def __deepcopy__(self, memo: Any) -> "RFunction":
        return self

    def __reduce__(self) -> Any:
        raise ResidlensError("An R function runs only in this process. Leave out scheduler=.")


def require_main_thread() -> None:
    """R hangs or aborts if another thread enters it."""
    if threading.current_thread() is not threading.main_thread():
        raise ResidlensError("R can be called only from the main thread. Call from there, and leave out scheduler=.")


def from_r(node: Node | None) -> Any:
    """A vector of one is a scalar, a named vector or list is a dict, and so is an empty list."""
    if node is None:
        return None
    match node["kind"]:
        case "vector":
            items = [None if item is pd.NA else item for item in pd.Series(column_from_r(node["column"])).tolist()]
            if node["column"]["kind"] == "date":  # As the end of a period, a date is the whole day.
                items = [item.date() if isinstance(item, pd.Timestamp) else item for item in items]
            return items[0] if len(items) == 1 and not node["names"] else _named(items, node["names"])
        case "list":
            return _named([from_r(item) for item in node["items"]], node["names"]) or {}
        case "array":
            values = column_from_r(node["column"])
            values = np.array(values) if isinstance(values, np.ndarray) else values.to_numpy(float, na_value=np.nan)
            return values.reshape(tuple(node["shape"]), order="F")
        case "frame":
            return _frame_from_r(node)
        case "error":
            raise ResidlensError(f"In R: {node['message']}")
        case "interrupt":
            raise KeyboardInterrupt
        case "function":
            return RFunction(node["call"], node["through"])
        case "model":
            from residlens.r.models import described  # Only a model needs the trees.

            return described(from_r(node["description"]))
    return node["live"].value


def _named(items: list[Any], names: list[str] | None) -> Any:
    if not names or not any(names):
        return items
    if not all(names) or len(set(names)) < len(names):
        raise ResidlensError(f"Give every element a name of its own, or name none. The names are {names}.")
    return dict(zip(names, items, strict=True))


def _frame_from_r(node: Node) -> pd.DataFrame:
    attrs, names, columns = from_r(node["attrs"]), node["names"], node["columns"]
    attrs |= {name: np.atleast_1d(attrs[name]).tolist() for name in _LISTED_ATTRS if name in attrs}
    unzoned = np.atleast_1d(attrs.pop("unzoned", []))

    def convert(_: None, place: int) -> Any:
        array = column_from_r(columns[place])
        return array.tz_localize(None) if names[place] in unzoned and columns[place].get("zone") == "UTC" else array

    arrays = list(LOCAL.map(convert, None, range(len(names)), threads=node["rows"] > _ROWS_WORTH_THREADS))
    frame = pd.DataFrame(dict(enumerate(arrays)), index=pd.RangeIndex(node["rows"]), copy=False)
    frame.columns = pd.Index(names)
    if node["labels"] is not None:
        labels = pd.Index(column_from_r(node["labels"]))
        frame.index = labels.astype(np.int64) - 1 if labels.dtype.kind == "i" else labels
    dates = [name for name, column in zip(names, columns, strict=True) if column["kind"] == "date"]
    frame.attrs = attrs | ({_DATES: dates} if dates else {})
    return frame


def counted_from_one(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame from R, labelled by R's own row numbers, which messages and results then show."""
    if frame.index.dtype.kind == "i":
        frame.index = (frame.index + 1).rename(_R_ROWS)
    return frame


def _refuse(value: Any) -> Node:
    raise ResidlensError(f"A {type(value).__name__} cannot be given to R. Use numbers, text, lists or tables.")


def to_r(value: Any, other: Callable[[Any], Node] = _refuse) -> Node:
    """A Series is a vector, named by its labels, and a dict is a named list. ``other`` takes what is no plain data."""
    if value is None:
        return {"kind": "null"}
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if type(value) in (str, bool, float) and value == value:
        return {"kind": "scalar", "value": value}
    if isinstance(value, pd.DataFrame):
        return _frame_to_r(value)
    if isinstance(value, pd.Series):
        labels = _row_labels(value.index)
        return {"kind": "vector", "column": column_to_r(value), "names": None if labels is None else _texts(labels)}
    if isinstance(value, np.ndarray) and value.ndim > 1:
        flat = column_to_r(pd.Series(value.ravel("F")))
        return {"kind": "array", "column": flat, "shape": np.array(value.shape, np.int32)}
    if isinstance(value, Mapping):
        return {"kind": "list", "items": [to_r(item, other) for item in value.values()], "names": _texts(value)}
    if isinstance(value, list | tuple) and not _alike(value):
        return listed(value, other)
    if _is_scalar(value) or isinstance(value, list | tuple | range | np.ndarray | pd.Index):
        return {"kind": "vector", "column": column_to_r(pd.Series([value] if _is_scalar(value) else value))}
    return other(value)


def listed(items: Any, other: Callable[[Any], Node] = _refuse) -> Node:
    """An unnamed list, even of things that could be one vector."""
    return {"kind": "list", "items": [to_r(item, other) for item in items]}


def _is_scalar(value: Any) -> bool:
    return value is pd.NA or isinstance(value, str | int | float | np.generic | dt.date | dt.timedelta)


def _alike(items: Any) -> bool:
    return all(map(_is_scalar, items)) and len({isinstance(item, str) for item in items}) < 2


def _texts(labels: Any) -> list[str]:
    return [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]


def _row_labels(index: pd.Index) -> pd.Index | None:
    """Unnamed whole numbers count rows, from 0 in Python and from 1 in R. None stands for R's automatic names."""
    if index.name not in (None, _R_ROWS) or index.dtype.kind not in "iu":
        return index
    index = index if index.name is None else index.rename(None) - 1
    return None if index.equals(pd.RangeIndex(len(index))) else index + 1


def _frame_to_r(frame: pd.DataFrame) -> Node:
    labels = _row_labels(frame.index)
    if labels is not None and (labels.nlevels > 1 or labels.has_duplicates or labels.hasnans):
        return _frame_to_r(frame.reset_index(allow_duplicates=True))  # R's row names are single and distinct.
    if labels is not None and (labels.name is not None or labels.dtype.kind != "i" or abs(labels).max() >= 2**31):
        labels = pd.Index(_texts(labels))
    attrs = dict(frame.attrs)
    dates = attrs.pop(_DATES, ())
    clocks = {name for name, dtype in frame.dtypes.items() if isinstance(dtype, np.dtype) and dtype.kind == "M"}
    if unzoned := sorted(_texts(clocks - set(dates))):
        attrs["unzoned"] = unzoned

    def convert(_: None, column: pd.Series) -> Node:
        return column_to_r(column, date=column.name in clocks and column.name in dates)

    columns = [column for _, column in frame.items()]
    return {
        "kind": "frame",
        "names": _texts(frame.columns),
        "columns": list(LOCAL.map(convert, None, columns, threads=len(frame) > _ROWS_WORTH_THREADS)),
        "rows": len(frame),
        "labels": None if labels is None or not len(labels) else column_to_r(labels),
        "attrs": to_r({name: part for name, part in attrs.items() if part}),
    }
