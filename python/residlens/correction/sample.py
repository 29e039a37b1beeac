"""The rows that are learned from, and their division into an earlier and a later period."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.correction.design import Design, Inputs
from residlens.errors import ResidlensError
from residlens.stats.folds import Fold, blocked_folds, buffer
from residlens.table.contract import Run

FEWEST_TIMES = 12
MOST_ROWS = 100_000
_FEWEST_EARLIER = 8
_FOLDS = 5
_BY_ROW = ("X", "age", "count", "site", "place", "tick", "simulated", "size", "residual")


@dataclass(frozen=True, eq=False)
class Sample:
    """Inputs and residuals on the scale that is learned, sorted by site and time."""

    X: np.ndarray
    age: np.ndarray  # of each value of X, in steps
    count: np.ndarray  # of the values behind each
    site: np.ndarray
    place: np.ndarray  # the site's label as a number, or NaN
    tick: np.ndarray
    simulated: np.ndarray
    size: np.ndarray  # Errors are taken to be in proportion to this.
    residual: np.ndarray
    design: Design
    sites: int

    @classmethod
    def of(cls, inputs: Inputs, rows: np.ndarray) -> "Sample":
        design, record = inputs.design, inputs.record
        (X, age, count), site, simulated = inputs.matrices(rows), inputs.site_codes(rows), inputs.columns[0][rows]
        places = pd.to_numeric(pd.Series(record.labels), errors="coerce").replace([-np.inf, np.inf], np.nan)
        place, size = places.to_numpy(dtype=float)[record.site[rows]], design.size(simulated)
        residual = inputs.residual(rows)
        return cls(X, age, count, site, place, record.tick[rows], simulated, size, residual, design, len(design.sites))

    def narrowed(self, columns: np.ndarray) -> "Sample":
        """The same rows with only these features."""
        if len(columns) == self.X.shape[1]:
            return self
        chosen = {name: getattr(self, name)[:, columns] for name in ("X", "age", "count")}
        return replace(self, design=self.design.narrowed(columns), **chosen)

    def pooled(self) -> "Sample":
        """The same rows as if at one site, so that only their inputs tell them apart."""
        return replace(self, site=np.zeros_like(self.site), place=np.full(len(self.site), np.nan), sites=1)

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def folds(self) -> list[Fold]:
        """Contiguous periods, each with a gap around it."""
        return blocked_folds(self.tick, _FOLDS, buffer(self.tick, self.residual))


def learning_rows(run: Run, seed: int) -> np.ndarray:
    """The rows that have a residual, or a random ``MOST_ROWS`` of them."""
    times = len(np.unique(run.tick[run.paired]))
    if times < FEWEST_TIMES:
        raise ResidlensError(
            f"Only {times} times have both an observed and a simulated value. A correction and its interval cannot "
            f"be checked on fewer than {FEWEST_TIMES}. Give a longer record."
        )
    return np.sort(np.random.default_rng(seed).permutation(run.paired)[:MOST_ROWS])


def later_period(tick: np.ndarray, holdout: float) -> Fold:
    """Hold out the last ``holdout`` of the rows, by whole times."""
    later = tick > min(np.quantile(tick, 1 - holdout, method="lower"), np.unique(tick)[-2])
    if (times := len(np.unique(tick[~later]))) < _FEWEST_EARLIER:
        raise ResidlensError(
            f"holdout={holdout:g} leaves only {times} times to learn from, and {_FEWEST_EARLIER} are needed. "
            "Hold out less, or give a longer record."
        )
    return Fold(np.flatnonzero(~later), np.flatnonzero(later))
