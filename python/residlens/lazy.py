"""Packages whose public names are imported on first use."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any


def export_lazily(package: str, homes: Mapping[str, str], modules: Sequence[str] = ()) -> None:
    """Give ``package`` each name in ``homes``, from the submodule listed for it, and the submodules ``modules``."""

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name in homes:
                return getattr(import_module(f"{package}.{homes[name]}"), name)
            if name in modules:
                return import_module(f"{package}.{name}")
            raise AttributeError(f"module {package!r} has no attribute {name!r}")

        def __setattr__(self, name: str, value: Any) -> None:
            # Importing the module residlens.explain would otherwise hide the function rl.explain.
            if not (name in homes and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return list(self.__all__)

    sys.modules[package].__class__ = Package
