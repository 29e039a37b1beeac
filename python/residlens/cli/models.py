"""A fitted model that a command line names by its file."""

from importlib import import_module
from pathlib import Path
from typing import Any

from residlens.errors import ResidlensError
from residlens.storage.archive import load

_LIBRARIES = {".json": "XGBoost", ".ubj": "XGBoost", ".txt": "LightGBM", ".cbm": "CatBoost"}


def read_model(path: Path) -> Any:
    """R's ``.rds``, a file of XGBoost, LightGBM or CatBoost, or our own saved file. Pickles are never opened."""
    if path.suffix.lower() == ".rds":
        from residlens import r

        return r.read_model(path)
    if path.suffix.lower() not in _LIBRARIES:
        return load(path)
    name = _LIBRARIES[path.suffix.lower()]
    try:
        library = import_module(name.lower())
    except ImportError:
        raise ResidlensError(f"{str(path)!r} needs {name}. Run: pip install '{name.lower()}'") from None
    try:
        return library.CatBoost().load_model(path) if name == "CatBoost" else library.Booster(model_file=path)
    except Exception:  # Each library has errors of its own.
        raise ResidlensError(f"{str(path)!r} is missing, or is no {name} model. Write one with save_model().") from None
