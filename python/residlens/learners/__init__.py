"""Scikit-learn estimators for residuals, with their folds and tuning. Each is imported on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Boosting": "boosting",
    "TunedForest": "forest",
    "GaussianProcess": "gaussian_process",
    "BayesianMLPRegressor": "mlp",
    "BayesianMLPClassifier": "mlp",
    "RelevanceVectorMachine": "rvm",
    "BlockedRidge": "ridge",
    "BoostedRidge": "ridge",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
