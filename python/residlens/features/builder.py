"""The one feature builder. A model keeps its list of features, so what is built by default may change."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from residlens.features.history import History


class Feature(NamedTuple):
    """One column that a learner sees. Lengths are in time steps."""

    driver: str
    transform: str  # "lag", or the "mean" of a window that ends at the row
    length: float
    lead: int = 0


class Builder:
    """Features of ``drivers``, whose rows are sorted by ``site``, then ``tick``."""

    def __init__(self, drivers: Mapping[str, np.ndarray], tick: np.ndarray, site: np.ndarray, step: float) -> None:
        self._drivers, self._history = drivers, History(tick, site, step)
        self._reach: dict[tuple[str, float], np.ndarray] = {}
        self._totals: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def column(self, feature: Feature, rows: np.ndarray) -> np.ndarray:
        """A feature's value on each of ``rows``; NaN where no value lies behind it."""
        reach = self._rows_reached(feature)[rows]
        if feature.transform == "lag":
            return np.where(reach >= 0, self._drivers[feature.driver][reach], np.nan)
        total, present = self._running_totals(feature.driver)
        count = present[rows + 1] - present[reach]
        return (total[rows + 1] - total[reach]) / np.where(count > 0, count, np.nan)

    def _rows_reached(self, feature: Feature) -> np.ndarray:
        key, history = (feature.transform, feature.length), self._history
        if key not in self._reach:
            lag = feature.transform == "lag"
            rows = history.lagged_rows(int(feature.length)) if lag else history.first_after(feature.length - 0.5)
            self._reach[key] = rows.astype(np.int32)
        return self._reach[key]

    def _running_totals(self, driver: str) -> tuple[np.ndarray, np.ndarray]:
        if driver not in self._totals:
            padded = np.append(np.nan, self._drivers[driver])
            self._totals[driver] = np.nancumsum(padded), np.cumsum(np.isfinite(padded), dtype=np.int32)
        return self._totals[driver]
