"""An autoregressive filter that takes a series' memory out, for rows in runs with gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_LAGS = (1, 2, 3)
_WINDOWS = (6, 16, 48, 160)  # Means of the recent past follow a long memory with few coefficients (Corsi 2009).


@dataclass(frozen=True, eq=False)
class Autoregression:
    """The past of rows that are sorted by stretch (a site, or a piece of one), then by time."""

    stretch: np.ndarray
    tick: np.ndarray

    @cached_property
    def age(self) -> np.ndarray:
        """How many rows of the same stretch come before each row."""
        place = np.arange(len(self.stretch))
        return place - np.maximum.accumulate(np.where(np.diff(self.stretch, prepend=-1) != 0, place, 0))

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that have a past, and so a filtered value."""
        return np.flatnonzero(self.age > 0)

    @cached_property
    def _lateness(self) -> np.ndarray:
        """From 0 after a usual interval towards 1 after a long gap, where less is remembered."""
        interval = self.tick[self.rows] - self.tick[self.rows - 1]
        return np.clip(1 - np.median(interval) / interval, -1, 1).round(1)

    def _predictors(self, values: np.ndarray, count: int) -> list[np.ndarray]:
        rows, age = self.rows, self.age[self.rows]
        found = [values[rows - 1] * self._lateness[:, None]]
        found += [values[rows - np.minimum(lag, age)] for lag in _LAGS[: count - 1]]
        if widths := _WINDOWS[: count - len(found)]:
            totals = np.vstack([np.zeros(values.shape[1]), np.cumsum(values, axis=0)])
            reaches = [np.minimum(width, age) for width in widths]
            found += [(totals[rows] - totals[rows - reach]) / reach[:, None] for reach in reaches]
        return found

    def fit(self, series: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
        """The coefficients that best predict a series from its past, with their number chosen by AIC.

        ``weight``, given at ``rows``, is in inverse proportion to the innovations' spread.
        """
        series = series - series.mean()
        most = 1 + len(_LAGS) + sum(8 * width <= self.age.max() for width in _WINDOWS)
        past, now = np.hstack(self._predictors(series[:, None], most)), series[self.rows]
        if weight is not None:
            past, now = past * (weight / weight.mean())[:, None], now * weight / weight.mean()
        fits = [np.linalg.lstsq(past[:, :count], now, rcond=1e-8)[0] for count in range(2, most + 1)]
        misfits = [np.mean((now - past[:, : len(fit)] @ fit) ** 2) + 1e-12 * series.var() + 1e-300 for fit in fits]
        best = fits[int(np.argmin(len(now) * np.log(misfits) + 2 * np.arange(len(fits))))]
        # Too little persistence would flatter slow drivers, and least squares understates it by about (1 + 3 phi) / n
        # (Kendall 1954). That is added back, with a standard error to spare.
        persistence = float(np.clip(best[1:].sum(), -1, 1))
        margin = (1 + 3 * persistence) / (self.age.max() + 1) + np.sqrt((1 - persistence**2) / len(series))
        best[1] += np.clip(margin, 0, max(1 - 1 / len(series) - persistence, 0))
        return best

    def whiten(self, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """What the past does not predict of each column, at ``rows``, less its mean."""
        values = values - values.mean(axis=0)
        left = values[self.rows]
        for coefficient, predictor in zip(coefficients, self._predictors(values, len(coefficients)), strict=True):
            left -= coefficient * predictor
        return left - left.mean(axis=0)
