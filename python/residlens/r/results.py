"""The engine's objects as R holds them: their readable fields, the live object, and its saved bytes."""

import dataclasses
import io
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.r.columns import Node
from residlens.r.values import from_r, to_r
from residlens.result import Result
from residlens.storage import archive, schema
from residlens.storage.stored import Stored
from residlens.table.contract import Roles

# By tag, the classes that no file holds. R keeps their fields, and they are made again from those.
_REMADE = {"stream_heat": "models.heat.model:StreamHeat", "caret": "r.learner:Caret"}


class Held:
    """Keeps reticulate from converting an object, or from wrapping a callable one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def object_to_r(value: Any) -> Node:
    """The node for anything that is no plain data."""
    if _is_record(value):
        return to_r(_fields(value), object_to_r)
    tag = _tag(value)
    role = "result" if isinstance(value, Result) else "learner" if tag == "caret" else "fitted"
    return {
        "kind": "object",
        "class": tag,
        "role": "model" if tag and callable(value) else role,
        "text": repr(value),
        "live": Held(value),
        "fields": to_r(_fields(value), object_to_r),
        "saved": _saved(value),
    }


def _tag(value: Any) -> str | None:
    home = f"{type(value).__module__.removeprefix('residlens.')}:{type(value).__name__}"
    return schema.tag_of(value) or next((tag for tag, known in _REMADE.items() if known == home), None)


def hold(node: Node) -> Held:
    """Make an object again from what R kept of it, as after ``readRDS``."""
    if node["saved"] is not None:
        return Held(archive.read(io.BytesIO(node["saved"]), "The result"))
    tag = re.sub(r"\B(?=[A-Z][a-z])", "_", node["class"] or "").lower()  # Release 0.1 wrote tags in camel case.
    if home := schema.KINDS[tag].home if tag == "pdm" else _REMADE.get(tag):  # It also kept PDM by its fields.
        module, _, name = home.partition(":")
        return Held(getattr(import_module(f"residlens.{module}"), name)(**from_r(node["fields"])))
    raise ResidlensError(
        "This object holds a model that only its own R session could run. Its tables are intact. "
        "Make it again to use it on new rows, or to plot or report it."
    )


def _saved(value: Any) -> bytearray | None:
    if not isinstance(value, Stored):
        return None
    file = io.BytesIO()
    try:
        archive.write(value, file)
    except ResidlensError:  # It holds code. It still works until R exits.
        return None
    return bytearray(file.getbuffer())


def _fields(value: Any) -> dict[str, Any]:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    names = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    found = {name: getattr(value, name) for name in names if name[0] != "_"}
    if isinstance(value, Result | Roles):
        # A property that is itself a result, such as an ensemble's runs, would be copied whole.
        derived = {name: getattr(value, name) for name, one in vars(type(value)).items() if isinstance(one, property)}
        found |= {name: one for name, one in derived.items() if name[0] != "_" and not isinstance(one, Result)}
    return {name: one for name, one in found.items() if _readable(one)}


def _is_record(value: Any) -> bool:
    """A dataclass with nothing to do but hold readable fields. One that holds a table may have arrays beside it."""
    if not dataclasses.is_dataclass(value) or isinstance(value, Result) or callable(value) or hasattr(value, "predict"):
        return False
    parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    has_table = any(isinstance(part, pd.DataFrame) for part in parts)
    return all(_readable(part) or (has_table and isinstance(part, np.ndarray)) for part in parts)


def _readable(value: Any) -> bool:
    """Tables, numbers, words and results are for users. Bare arrays and fitted learners are machinery."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(_readable, value.values() if isinstance(value, Mapping) else value))
    plain = isinstance(value, pd.DataFrame | pd.Series | Result) or np.isscalar(value) or pd.api.types.is_scalar(value)
    return plain or _is_record(value)
