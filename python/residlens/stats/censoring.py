"""The mean of observations of which some are known only to lie beyond a limit, as non-detects are."""

from collections.abc import Callable

import numpy as np

_FEWEST_DETECTS = 10
_NODES = (np.arange(12) + 0.5) / 12
_STEP = 1e-4


def expected_observations(
    observed: np.ndarray, simulated: np.ndarray, censored: np.ndarray, limit: np.ndarray
) -> np.ndarray | None:
    """Stand-ins for one site's n observations, fit for their mean and its jackknife alone. None if none is censored.

    A censored regression (Tobin 1958) of observed on simulated gives each censored row its expected value. Positive
    quantities are taken to a power that is fitted too (Box and Cox 1964). Each row then carries its influence on the
    fit, g' H^-1 s: g is the gradient of the expected values' sum, H the information and s the row's score. Those add
    up to zero, and pass the doubt of the fit on to any interval. Too few detects for a fit also give None.
    """
    if not (hidden := censored != 0).any():
        return None
    values = np.where(hidden, limit, observed)
    if np.count_nonzero(~hidden) < _FEWEST_DETECTS or not np.ptp(values[~hidden]):
        return None
    from scipy.optimize import minimize

    model = _Regression(values, simulated, censored)
    with np.errstate(all="ignore"):
        fit = minimize(lambda at: -model.log_likelihood(at).mean(), model.start, method="BFGS").x
        scores = _gradient(model.log_likelihood, fit)
        information = -_gradient(lambda at: _gradient(model.log_likelihood, at).sum(axis=1), fit)
        if not np.isfinite(information).all():
            return None
        influence = _gradient(model.expected, fit).sum(axis=1) @ np.linalg.pinv(information, 1e-9) @ scores
        values[hidden] = model.expected(fit)
    return values + influence - influence.mean()


def _gradient(function: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    return np.array([function(at + step) - function(at - step) for step in _STEP * np.eye(len(at))]) / (2 * _STEP)


class _Regression:
    """t(y) = a + b t(x) + sigma e, with e normal. The parameters are a, b, log sigma and, if y > 0, t's power."""

    def __init__(self, values: np.ndarray, simulated: np.ndarray, censored: np.ndarray) -> None:
        self.positive, self.hidden, self.side = values.min() > 0, censored != 0, censored[censored != 0]
        self.unit = np.exp(np.log(values).mean()) if self.positive else values.std()
        self.y, self.x = values / self.unit, simulated / self.unit
        if self.positive:
            self.x = np.maximum(self.x, self.y.min() / 100)
        y, _ = self._transformed(np.zeros(4))
        self.start = np.array([y.mean(), 0.0, np.log(y.std()), 0.0][: 3 + self.positive])

    def _transformed(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import boxcox

        y, x = (boxcox(self.y, at[3]), boxcox(self.x, at[3])) if self.positive else (self.y, self.x)
        return y, at[0] + at[1] * (x - x.mean()) / (x.std() if np.ptp(x) else 1.0)

    def log_likelihood(self, at: np.ndarray) -> np.ndarray:
        """Of each row."""
        from scipy.special import log_ndtr

        y, centre = self._transformed(at)
        z = (y - centre) / np.exp(at[2])
        found = -(z**2) / 2 - at[2] + ((at[3] - 1) * np.log(self.y) if self.positive else 0)
        found[self.hidden] = log_ndtr(-self.side * z[self.hidden])
        return found

    def expected(self, at: np.ndarray) -> np.ndarray:
        """Of each censored row, as the mean of evenly spaced quantiles beyond its limit."""
        from scipy.special import inv_boxcox, log_ndtr, ndtri_exp

        y, centre = (values[self.hidden] for values in self._transformed(at))
        beyond = log_ndtr(self.side * (centre - y) / np.exp(at[2]))
        draws = centre - self.side * np.exp(at[2]) * ndtri_exp(beyond + np.log(_NODES)[:, None])
        if self.positive:  # A power may leave some of a tail with no value: below, that is zero.
            draws = np.nan_to_num(inv_boxcox(draws, at[3]), nan=0.0 if at[3] > 0 else self.y.max())
        return self.unit * draws.mean(axis=0)
