"""Which models can be converted, and by which importer.

An importer is a module with ``CLASSES``, and the functions ``obstacle``, ``convert``, ``names`` and ``own_predict``.
"""

import sys
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.trees import guard, lgb, scikit, xgb
from residlens.trees.ensemble import Ensemble


def from_model(model: Any, rows: Any = None) -> Ensemble:
    """Convert a fitted XGBoost or LightGBM model, or a scikit-learn tree, forest or gradient boosting model.

    The trees are checked against the model's own ``predict``, on made-up rows and on a sample of ``rows``, and are
    refused if they differ. An ``Ensemble`` passes through, and an object that holds one as ``.ensemble`` gives that.
    """
    if (held := _held(model)) is not None:
        return held
    importer = importer_of(model)
    if importer is None:
        raise ResidlensError(
            f"This {type(model).__name__} is not a tree model that residlens can convert. It converts XGBoost, "
            "LightGBM, and scikit-learn's trees, forests and gradient boosting. residlens.explain takes any model."
        )
    if reason := importer.obstacle(model):
        raise ResidlensError(f"This {type(model).__name__} cannot be converted: {reason}")
    ensemble = importer.convert(model)
    _check(model, importer, ensemble, _probe(model, importer, ensemble))
    if rows is not None:
        _check(model, importer, ensemble, guard.telling_rows(_as_trained(rows, ensemble)))
    return ensemble


def supports(model: Any) -> bool:
    """Whether ``from_model`` can convert this model. Nothing is converted, and no library is imported."""
    importer = importer_of(model)
    return _held(model) is not None or (importer is not None and not importer.obstacle(model))


def importer_of(model: Any) -> Any:
    """The importer for the model's library, whether or not this model can be converted."""
    for importer in (xgb, lgb, scikit):
        for module, names in importer.CLASSES.items():
            # A library that was never imported cannot have made the model.
            for kind in (getattr(sys.modules.get(module), name, ()) for name in names):
                # A subclass with its own predict may do anything with the trees.
                if isinstance(model, kind) and type(model).predict is kind.predict:  # type: ignore[union-attr]
                    return importer
    return None


def _held(model: Any) -> Ensemble | None:
    held = getattr(model, "ensemble", model)
    return held if isinstance(held, Ensemble) else None


def _probe(model: Any, importer: Any, ensemble: Ensemble) -> Any:
    inputs, codes = ensemble.inputs, guard.probe(ensemble)
    if inputs.arrays_hold_codes:
        return codes
    if importer is scikit:
        return guard.labelled(codes, scikit.categories(model), inputs.names)
    return guard.labelled(codes, {at: np.array(known, float) for at, known in inputs.levels.items()}, None).to_numpy()


def _as_trained(rows: Any, ensemble: Ensemble) -> Any:
    """A table's columns under the model's names and in its order, with labels as categories."""
    if not isinstance(rows, pd.DataFrame):
        return np.asarray(rows)
    inputs = ensemble.inputs
    table = pd.concat(inputs.select(rows), axis=1, ignore_index=True)
    table = table.astype(dict.fromkeys(inputs.levels, "category")) if inputs.arrays_hold_codes else table
    return table if inputs.names is None else table.set_axis(inputs.names, axis=1)


def _check(model: Any, importer: Any, ensemble: Ensemble, rows: Any) -> None:
    """Some models refuse gaps or new labels, which the trees take. Rows that the source refuses cannot be checked."""
    for tried in (rows, rows[np.asarray(pd.notna(rows)).all(axis=1)]):
        theirs = None
        with suppress(Exception), warnings.catch_warnings(action="ignore"):  # Each library has errors of its own.
            theirs = np.ravel(importer.own_predict(model, tried))
        if theirs is not None:
            return guard.check(ensemble, tried, theirs.astype(float), single=importer is xgb)
    return None
