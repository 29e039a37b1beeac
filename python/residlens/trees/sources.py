"""Which models can be converted, and by which importer."""

import sys
from typing import Any

from residlens.errors import ResidlensError
from residlens.trees import scikit, xgb
from residlens.trees.ensemble import Ensemble


def from_model(model: Any) -> Ensemble:
    """Convert a fitted XGBoost model, or a scikit-learn tree, forest or gradient boosting model.

    An ``Ensemble`` passes through, and an object that holds one as ``.ensemble`` gives that.
    """
    if (held := _held(model)) is not None:
        return held
    importer = _importer(model)
    if importer is None:
        raise ResidlensError(
            f"This {type(model).__name__} is not a tree model that residlens can convert. It converts XGBoost, and "
            "scikit-learn's trees, forests and gradient boosting. residlens.explain takes any model."
        )
    if reason := importer.obstacle(model):
        raise ResidlensError(f"This {type(model).__name__} cannot be converted: {reason}")
    return importer.convert(model)


def supports(model: Any) -> bool:
    """Whether ``from_model`` accepts this model. Nothing is converted, and no library is imported."""
    importer = _importer(model)
    return _held(model) is not None or (importer is not None and not importer.obstacle(model))


def _held(model: Any) -> Ensemble | None:
    held = getattr(model, "ensemble", model)
    return held if isinstance(held, Ensemble) else None


def _importer(model: Any) -> Any:
    for importer in (xgb, scikit):
        for module, names in importer.CLASSES.items():
            # A library that was never imported cannot have made the model.
            for kind in (getattr(sys.modules.get(module), name, ()) for name in names):
                # A subclass with its own predict may do anything with the trees.
                if isinstance(model, kind) and type(model).predict is kind.predict:  # type: ignore[union-attr]
                    return importer
    return None
