"""A digest of a model: its code, and the user's functions, values and programs that the code refers to.

Comments, line numbers and the rest of a script play no part. An installed library counts by its version.
"""

import dis
import enum
import hashlib
import os
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ctypes import CDLL
from datetime import date, timedelta
from functools import cache, partial
from importlib.util import find_spec
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from residlens.glue.command import Command
from residlens.glue.simulators import is_r_function

_PROGRAM_MARKS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_PLAIN = Number | bytes | date | timedelta | enum.Enum | range | slice | np.generic | None


def fingerprint(value: Any) -> str:
    """A digest that is the same in another process, unless ``value`` or what it refers to has changed."""
    walk = _Walk()
    walk.add(value)
    return walk.digest.hexdigest()


class _Walk:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.within: set[int] = set()
        self.seen: dict[int, Any] = {}  # Holding a value keeps its id from being used again.

    def add(self, value: Any) -> None:
        if isinstance(value, _PLAIN):
            self.digest.update(value if isinstance(value, bytes) else f"{value!r};".encode())
        elif id(value) not in self.within and id(value) not in self.seen:
            if callable(value):
                self.seen[id(value)] = value
            self.within.add(id(value))
            for part in _parts(value):
                self.add(part)
            self.within.remove(id(value))


def _parts(value: Any) -> Iterator[Any]:
    """What a value's behaviour rests on."""
    yield type(value).__name__.encode()
    if isinstance(value, str | os.PathLike):
        yield from _text_parts(os.fsdecode(value))
    elif isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        frame = pd.DataFrame(value)
        yield repr(list(frame.columns)).encode()
        mixed = {name: str for name, dtype in frame.dtypes.items() if dtype is np.dtype(object)}
        yield pd.util.hash_pandas_object(frame.astype(mixed), index=False).to_numpy()
    elif isinstance(value, np.ndarray):
        yield from (value.shape, value.tolist() if value.dtype.hasobject else value.tobytes())
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(map(fingerprint, value))
    elif isinstance(value, CDLL):
        yield _contents(value._name)
    elif isinstance(value, Command):
        yield from (vars(value), [_contents(path) for path in value.sources()])
    elif is_r_function(value):
        yield value.through("code_of")
    else:
        yield from _code_parts(value)


def _text_parts(text: str) -> Iterator[bytes]:
    """A scratch path is new in each session. A file that is named may be the model's output, unless it is a program."""
    if not text.startswith(tempfile.gettempdir() + os.sep):
        yield text.encode(errors="backslashreplace")
    with suppress(OSError, ValueError):
        if Path(text).is_file():
            with Path(text).open("rb") as file:
                is_program = file.read(4).startswith(_PROGRAM_MARKS)
            yield from [_contents(text)] if is_program else []


def _code_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, value.co_consts)
    elif isinstance(value, ModuleType):
        yield _module(value.__name__)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif type(value).__name__ == "fortran":  # f2py's routines do not say which module they are from.
        modules = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items())}
        compiled = [name for name in sorted(modules) if "__f2py_numpy_version__" in modules[name]]
        yield from (_module(name) for name in compiled if any(part is value for part in modules[name].values()))
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, FunctionType) and not _is_installed(value.__code__.co_filename):
        yield from _function_parts(value)
    elif isinstance(value, type) and _is_users(value):
        yield from (value.__bases__, {name: part for name, part in vars(value).items() if _is_behaviour(name, part)})
    elif _is_users(type(value)) or isinstance(value, SimpleNamespace) or type(value).__module__.startswith("residlens"):
        slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
        yield from (type(value), getattr(value, "__dict__", None), slots)
    else:  # A library's function, class or object, which may wrap the user's function, as numba's do.
        yield from (getattr(value, name, None) for name in ("__qualname__", "__wrapped__", "pyfunc"))
        yield _module(str(getattr(value, "__module__", "")))


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    steps = list(_instructions(function.__code__))
    used = [function.__globals__.get(step.argval) for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not filled yet.
            used.append(cell.cell_contents)
    used = list({id(part): part for part in used}.values())
    attributes = sorted({step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")})
    modules = [part for part in used if isinstance(part, ModuleType)]
    for module in modules:  # The list grows as a package's modules are found.
        if not _is_installed(getattr(module, "__file__", None) or "."):
            found = [vars(module)[name] for name in attributes if name in vars(module)]
            modules += [part for part in found if isinstance(part, ModuleType) and part not in modules]
            used += found
    yield from used
    yield from (_module(step.argval) for step in steps if step.opname == "IMPORT_NAME")


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_behaviour(name: str, part: Any) -> bool:
    return not name.startswith(("__", "_abc_")) or isinstance(part, FunctionType)


def _is_users(kind: type) -> bool:
    name = kind.__module__
    file = getattr(sys.modules.get(name), "__file__", None)
    return name.partition(".")[0] not in sys.stdlib_module_names and not (file and _is_installed(file))


def _module(name: str) -> Any:
    """An installed module's version, or the contents of the user's own."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.has_location or name == "__main__":
        return name
    if not _is_installed(str(spec.origin)):
        return _contents(str(spec.origin))
    return name, _version(name.partition(".")[0])


@cache
def _version(package: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


@cache
def _is_installed(file: str) -> bool:
    places = [
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        str(Path(__file__).parents[1]),
    ]
    return file.startswith("<frozen") or any(Path(file).is_relative_to(place) for place in places)


def _contents(path: Any) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except (OSError, TypeError):
        return b""
