"""The engine's objects as R holds them: their readable fields, the live object, and its saved bytes."""

import dataclasses
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import residlens
from residlens.errors import ResidlensError
from residlens.r.columns import Node
from residlens.r.values import from_r, to_r
from residlens.result import Result
from residlens.storage import archive
from residlens.storage.stored import Stored


class Held:
    """Keeps reticulate from converting an object, or from wrapping a callable one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def object_to_r(value: Any) -> Node:
    """The node for anything that is no plain data."""
    if _is_record(value):
        return to_r(_fields(value), object_to_r)
    node = {"kind": "object", "class": type(value).__name__, "text": repr(value), "live": Held(value)}
    node["fields"] = to_r(_fields(value), object_to_r)
    if type(value) in _process_models():
        return node | {"kind": "process"}
    return node | {"saved": _saved(value)}


def restore(node: Node) -> Any:
    """The object that R passed back: the live one, or after ``readRDS`` one that is made again."""
    if node.get("live") is not None:
        return node["live"].value
    if node.get("saved") is not None:
        return archive.read(io.BytesIO(node["saved"]), "The result")
    for model in _process_models():
        if model.__name__ == node["class"]:
            return model(**from_r(node["fields"]))
    raise ResidlensError(
        f"This {node['class']} holds a model that only its own R session could run. Its tables are intact. "
        "Make it again to use it on new rows, or to plot or report it."
    )


def _process_models() -> tuple[type, ...]:
    return residlens.models.PDM, type(residlens.models.stream_heat)


def _saved(value: Any) -> bytearray | None:
    if not isinstance(value, Stored):
        return None
    file = io.BytesIO()
    try:
        archive.write(value, file)
    except ResidlensError:  # It holds code. It still works for as long as this session lasts.
        return None
    return bytearray(file.getbuffer())


def _fields(value: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return {name: getattr(value, name) for name in names if name[0] != "_" and _readable(getattr(value, name))}


def _is_record(value: Any) -> bool:
    """A dataclass with nothing to do but hold readable fields."""
    return (
        dataclasses.is_dataclass(value)
        and not (isinstance(value, Result) or callable(value) or hasattr(value, "predict"))
        and all(_readable(getattr(value, field.name)) for field in dataclasses.fields(value))
    )


def _readable(value: Any) -> bool:
    """Tables, numbers, words and results are for users. Bare arrays and fitted learners are machinery."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(_readable, value.values() if isinstance(value, Mapping) else value))
    plain = isinstance(value, pd.DataFrame | pd.Series | Result) or np.isscalar(value) or pd.api.types.is_scalar(value)
    return plain or _is_record(value)
