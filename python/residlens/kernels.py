"""How numba kernels are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function on first use, and cache it on disk. It releases the GIL, so threads can share the work.

    numba caches in ``NUMBA_CACHE_DIR``, beside the source, or in the user's cache folder. If none can be written,
    each process compiles for itself.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        # numba watches only the function's own file. It names the cache after the function, so the name holds the rest.
        module = sys.modules[function.__module__]
        inlined = b"\0".join(filter(None, _inlined(module, {module})))
        function.__qualname__ += "_" + hashlib.sha256(inlined).hexdigest()[:12]
        settings = {"nogil": True, "error_model": "numpy", **options}
        with suppress(RuntimeError):
            return numba.njit(cache=True, **settings)(function)
        return numba.njit(**settings)(function)

    return compiled


def _inlined(module: ModuleType, seen: set[ModuleType]) -> Iterator[bytes]:
    """What numba may build into this module's kernels: its constants, and the files whose kernels it imports."""
    package = module.__name__.partition(".")[0] + "."
    for name, value in list(vars(module).items()):
        jitted = type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__")
        home = sys.modules.get(value.__module__) if jitted else value
        if not isinstance(home, ModuleType):
            yield b"" if name.startswith("__") else _constant(value)
        elif home not in seen and home.__name__.startswith(package) and not hasattr(home, "__path__"):
            seen.add(home)
            yield Path(str(home.__file__)).read_bytes()
            yield from _inlined(home, seen)


def _constant(value: Any) -> bytes:
    """Empty for what no kernel can hold. A named tuple's class counts by its fields."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, tuple):
        return b",".join(map(_constant, value))
    if isinstance(value, type):
        return _constant(getattr(value, "_fields", None))
    return repr(value).encode() if isinstance(value, Number | str) else b""
