"""Find when a process-based model is wrong, what goes with the error, and how to correct it.

Every public name is imported on first use, so that ``import residlens`` loads no numerical library.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from residlens.errors import ResidlensError

__version__ = "0.1.0"

_HOMES = {
    "read_table": "table.read",
    "join": "table.join",
    "diagnose": "diagnose",
    "explain": "explain",
    "cluster": "clusters",
    "compare": "compare",
    "correct": "correct",
    "regionalise": "regionalise",
    "load": "storage.archive",
}
_MODULES = ("glue", "learners", "metrics", "models", "r", "trees")

__all__ = ["ResidlensError", *_HOMES, *_MODULES]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"residlens.{_HOMES[name]}"), name)
        if name in _MODULES:
            return import_module(f"residlens.{name}")
        raise AttributeError(f"module 'residlens' has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module residlens.diagnose would otherwise hide the function rl.diagnose.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return list(__all__)


sys.modules[__name__].__class__ = _Package
