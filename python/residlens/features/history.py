"""A driver's past. Lags and windows count time, not rows, and never cross a site or reach into the future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer

MOST_LAGS = 1000


@dataclass(frozen=True, eq=False)
class History:
    """Looks back from rows that are sorted by ``site``, then ``tick``."""

    tick: np.ndarray
    site: np.ndarray
    step: float

    def first_after(self, back: float) -> np.ndarray:
        """For each row, the first row of its site that is less than ``back`` steps older."""
        found = np.empty(len(self.tick), dtype=np.int64)
        edges = np.flatnonzero(np.diff(self.site, prepend=-1, append=-1))
        for start, stop in zip(edges[:-1], edges[1:], strict=True):  # noqa: RUF007
            own = self.tick[start:stop]
            found[start:stop] = start + np.searchsorted(own, own - back * self.step, side="right")
        return found

    def lagged_rows(self, lag: int) -> np.ndarray:
        """For each row, the row nearest to ``lag`` steps before it, or -1 if none is within half a step of that."""
        wanted = self.tick - lag * self.step
        after = self.first_after(lag)
        before = np.maximum(after - 1, 0)
        miss_before = np.where((after > 0) & (self.site[before] == self.site), wanted - self.tick[before], np.inf)
        miss_after = self.tick[after] - wanted
        nearest = np.where(miss_before <= miss_after, before, after)
        return np.where(np.minimum(miss_before, miss_after) <= self.step / 2, nearest, -1)


def rolling(values: np.ndarray, starts: np.ndarray, statistic: str) -> np.ndarray:
    """The count, sum, mean, min or max of the present values from each row's place in ``starts`` to the row itself."""
    windows = pd.Series(values).rolling(_Bounds(start=starts.astype(np.int64)), min_periods=1)
    return getattr(windows, statistic)().to_numpy()


class _Bounds(BaseIndexer):
    start: np.ndarray

    def get_window_bounds(  # pandas checks these names.
        self,
        num_values: int = 0,
        min_periods: int | None = None,
        center: bool | None = None,
        closed: str | None = None,
        step: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.start, np.arange(1, num_values + 1)
