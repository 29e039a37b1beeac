"""Which variables to take logs of."""

import numpy as np
import pandas as pd

_SKEWED = 0.5


def _skewness(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(np.mean((centred / centred.std()) ** 3)) if np.ptp(values) > 0 else 0.0


def wants_log(values: np.ndarray) -> bool:
    """Whether values are positive and skewed, and their logs less so."""
    if not len(values) or values.min() <= 0:
        return False
    return _skewness(values) > max(_SKEWED, abs(_skewness(np.log(values))))


def target_wants_log(target: np.ndarray, predictors: pd.DataFrame) -> bool:
    """As ``wants_log``; or else whether a linear model is likelier in logs (Box and Cox 1964)."""
    if target.min() <= 0 or wants_log(target):
        return bool(target.min() > 0)
    numbers = predictors.select_dtypes("number")
    X = np.column_stack([np.ones(len(target)), (numbers - numbers.mean()) / numbers.std().replace(0, 1)])
    logs = np.log(target)
    both = np.column_stack([target, logs * np.exp(logs.mean())])  # The geometric mean stands for the Jacobian.
    plain, logged = np.sum((both - X @ np.linalg.lstsq(X, both)[0]) ** 2, axis=0)
    return bool(len(target) > 2 * X.shape[1] and logged < plain * np.exp(-4 / len(target)))  # by 2 in log-likelihood
