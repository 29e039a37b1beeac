"""The learners that go by a name, and what the workflows may ask of any learner."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

import residlens
from residlens.errors import ResidlensError, one_of
from residlens.stats.folds import Fold

_QUICK_XGBOOST = {
    "n_estimators": 100,
    "learning_rate": 0.08,
    "max_depth": 4,
    "min_child_weight": 5,
    "subsample": 0.7,
    "colsample_bytree": 0.5,
    "max_bin": 64,
    "n_jobs": 1,
}

# name: module, class, settings
LEARNERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "xgboost": ("residlens.learners.boosting", "Boosting", {}),
    "forest": ("residlens.learners.forest", "TunedForest", {}),
    "gp": ("residlens.learners.gaussian_process", "GaussianProcess", {}),
    "mlp": ("residlens.learners.mlp", "BayesianMLPRegressor", {}),
    "rvm": ("residlens.learners.rvm", "RelevanceVectorMachine", {}),
    "ridge": ("residlens.learners.ridge", "BlockedRidge", {}),
    "boosted_ridge": ("residlens.learners.ridge", "BoostedRidge", {}),
    "ridge_trees": ("residlens.learners.ridge", "BoostedRidge", {"trees": "extra_trees"}),
    "extra_trees": ("residlens.learners.forest", "QuickTrees", {}),
    "quick_xgboost": ("xgboost", "XGBRegressor", _QUICK_XGBOOST),
}


def ours_or_estimator(learner: Any) -> Any:
    """A name that is none of ours becomes the bridge's estimator for it. Anything else passes through."""
    if isinstance(learner, str) and learner.lower() not in LEARNERS:
        return residlens.r.learner_named(learner, LEARNERS)
    return learner


def resolve(learner: Any, seed: int) -> Any:
    """A new, unfitted estimator for a name or a scikit-learn regressor. ``seed`` fills each unset random_state."""
    from sklearn.base import clone, is_classifier

    learner = ours_or_estimator(learner)
    if isinstance(learner, str):
        module, name, settings = LEARNERS[one_of("learner", learner, LEARNERS)]
        estimator = getattr(import_module(module), name)(**settings)
    elif isinstance(learner, type):
        raise ResidlensError(f"learner must be an estimator, not its class. Write {learner.__name__}().")
    elif not (hasattr(learner, "fit") and hasattr(learner, "predict")):
        raise ResidlensError(
            f"learner must be one of {', '.join(LEARNERS)}, or a scikit-learn regressor, not {learner!r}."
        )
    elif hasattr(learner, "__sklearn_tags__") and is_classifier(learner):
        raise ResidlensError(f"{type(learner).__name__} is a classifier. The residual is a number: give a regressor.")
    else:
        estimator = clone(learner, safe=False)
    given = estimator.get_params() if hasattr(estimator, "get_params") else {}
    seeds = [key for key in given if key.endswith("random_state") and (given[key] is None or isinstance(learner, str))]
    return estimator.set_params(**dict.fromkeys(seeds, seed)) if seeds else estimator


def fit(estimator: Any, X: Any, y: np.ndarray, folds: Sequence[Fold]) -> Any:
    """Fit ``estimator`` and return it. One whose ``fit`` accepts ``folds=`` tunes itself on those."""
    from sklearn.utils.validation import has_fit_parameter

    estimator.fit(X, y, **({"folds": list(folds)} if folds and has_fit_parameter(estimator, "folds") else {}))
    return estimator
