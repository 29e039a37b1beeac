"""The change of error in groups of rows, each with its interval and verdict."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.stats.ratio import ratio_interval

_COLUMNS = ("rows", "rmse_before", "rmse_after", "change", "lower", "upper", "verdict", "bias_before", "bias_after")


@dataclass(frozen=True, eq=False)
class Judge:
    """Two series of residuals on the same rows, and how sure a verdict on them must be."""

    before: np.ndarray
    after: np.ndarray
    tick: np.ndarray
    dated: bool
    level: float
    seed: int
    advance: Callable[[int], None]

    def changes(self, name: str, groups: Mapping[Any, np.ndarray]) -> pd.DataFrame:
        """A row for each group of row positions. The intervals hold all together (Bonferroni)."""
        risk = (1 - self.level) / max(sum(len(rows) > 0 for rows in groups.values()), 1)
        found = [self._change(rows, risk) for rows in groups.values()]
        names: list[Hashable] = list(groups)
        return pd.DataFrame(found, index=pd.Index(names, name=name), columns=list(_COLUMNS))

    def _change(self, rows: np.ndarray, risk: float) -> dict[str, Any]:
        self.advance(1)
        if not len(rows):
            return {"rows": 0, "verdict": "unclear"}
        before, after = self.before[rows], self.after[rows]
        rmse_before, rmse_after = np.sqrt(np.mean(before**2)), np.sqrt(np.mean(after**2))
        if np.abs(after - before).max() <= 1e-9 * rmse_before:  # no more than rounding, as from writing a file
            ratio = lower = upper = 1.0
            verdict = "unchanged"
        else:
            ratio = rmse_after / rmse_before if rmse_before else np.inf
            rng = np.random.default_rng(self.seed)
            lower, upper = ratio_interval(before, after, self.tick[rows], dated=self.dated, risk=risk, rng=rng)
            lower, upper = min(lower, ratio), max(upper, ratio)
            verdict = "better" if upper < 1 else "worse" if lower > 1 else "unclear"
        found = len(rows), rmse_before, rmse_after, ratio - 1, lower - 1, upper - 1, verdict
        return dict(zip(_COLUMNS, (*found, before.mean(), after.mean()), strict=True))
