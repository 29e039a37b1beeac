"""R inside Python, through rpy2. It carries nodes as reticulate does, and uses none of rpy2's converters."""

import ctypes
import platform
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rpy2 import rinterface as ri
from rpy2.rinterface_lib import openrlib
from rpy2.situation import get_rlib_path

_SCALARS: Any = {str: ri.StrSexpVector, bool: ri.BoolSexpVector, int: ri.FloatSexpVector, float: ri.FloatSexpVector}


@cache
def _scripts() -> Any:
    handler = signal.getsignal(signal.SIGINT)
    ri.initr()
    if handler is not None:
        signal.signal(signal.SIGINT, handler)
    scripts = ri.baseenv["new.env"](parent=ri.baseenv)
    for path in sorted(Path(__file__).parent.glob("*.R")):
        ri.baseenv["sys.source"](str(path), scripts)
    return scripts


def lookup() -> "_Closure":
    """What ``session.attach`` takes."""
    return _Closure(_scripts()["answering"](_scripts()["script_named"]))


def packed(value: Any) -> Any:
    """The node for an rpy2 object."""
    return _read(_scripts()["pack_safely"](value))


class _Closure:
    def __init__(self, closure: Any) -> None:
        self.closure = closure

    def __call__(self, node: Any) -> Any:
        with _interruptible():
            answer = self.closure(_write(node))
        return _read(answer)


@contextmanager
def _interruptible() -> Iterator[None]:
    """An exception is lost inside R's callbacks, where Python's handler runs. So it tells R, and raises later."""
    pressed, usual = [], signal.getsignal(signal.SIGINT)

    def note(*_: Any) -> None:
        pressed.append(True)
        _set_pending(1)

    if not callable(usual):
        yield
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            _set_pending(0)
            raise KeyboardInterrupt


def _set_pending(flag: int) -> None:
    with suppress(OSError, ValueError):  # Where R has no such flag, its call runs to the end first.
        library = ctypes.CDLL(get_rlib_path(str(openrlib.R_HOME), platform.system()))
        ctypes.c_int.in_dll(library, "R_interrupts_pending").value = flag


def _read(value: Any) -> Any:
    match value.typeof:
        case ri.RTYPES.NILSXP:
            return None
        case ri.RTYPES.CLOSXP:
            return _Closure(value)
        case ri.RTYPES.VECSXP:
            items, names = [_read(item) for item in value], value.names
            return items if names is ri.NULL else dict(zip(names, items, strict=True))
    if "dim" not in value.list_attrs():
        return value[0]
    dtype = float if value.typeof == ri.RTYPES.REALSXP else np.int32
    return np.array(value.memoryview(), dtype) if len(value) else np.empty(0, dtype)


def _write(value: Any) -> Any:
    if value is None:
        return ri.NULL
    if isinstance(value, np.ndarray):
        vector: Any = ri.FloatSexpVector if value.dtype.kind == "f" else ri.IntSexpVector
        return vector.from_memoryview(memoryview(np.ascontiguousarray(value))) if len(value) else vector([])
    if isinstance(value, dict):
        named = _list(value.values())
        named.names = ri.StrSexpVector(list(value))
        return named
    if isinstance(value, list):
        return ri.StrSexpVector(value) if value and isinstance(value[0], str) else _list(value)
    return _SCALARS[type(value)]([value])


def _list(items: Any) -> Any:
    return ri.ListSexpVector([_write(item) for item in items])
