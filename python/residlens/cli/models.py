"""A fitted model that a command line names by its file."""

import json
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
        return _as_it_was_saved(library, name, path)
    except Exception:  # Each library has errors of its own.
        raise ResidlensError(f"{str(path)!r} is missing, or is no {name} model. Write one with save_model().") from None


def _as_it_was_saved(library: Any, name: str, path: Path) -> Any:
    """A library's plainest class predicts otherwise than its estimators: without the link, or past the best round."""
    if name == "CatBoost":
        classes = library.CatBoost().load_model(path).classes_
        return (library.CatBoostClassifier if len(classes) else library.CatBoostRegressor)().load_model(path)
    model = library.Booster(model_file=path)
    kind = json.loads(model.attr("scikit_learn") or "{}").get("_estimator_type") if name == "XGBoost" else None
    if kind in ("regressor", "classifier"):
        model = library.XGBRegressor() if kind == "regressor" else library.XGBClassifier()
        model.load_model(path)
    return model
