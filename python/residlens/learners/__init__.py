"""Scikit-learn estimators for residuals, with their folds and tuning. Each is imported on first use."""

from residlens.lazy import export_lazily

_HOMES = {
    "Boosting": "boosting",
    "TunedForest": "forest",
    "QuickTrees": "forest",
    "GaussianProcess": "gaussian_process",
    "BayesianMLPRegressor": "mlp",
    "BayesianMLPClassifier": "mlp",
    "RelevanceVectorMachine": "rvm",
    "BlockedRidge": "ridge",
    "BoostedRidge": "ridge",
}

__all__ = list(_HOMES)

export_lazily(__name__, _HOMES)
