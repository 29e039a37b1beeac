"""What ``compare`` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from residlens.result import Result
from residlens.table.contract import Roles


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """How the error changed from one simulation to another.

    ``overall``, ``sites``, ``periods`` and ``regimes`` have the same columns. ``change`` is the RMSE after over the
    RMSE before, minus 1, and ``lower`` and ``upper`` bound it. ``verdict`` is better, worse, unclear or unchanged.
    """

    view: ClassVar[str] = "comparison"

    improved: bool  # true only if the overall error is shown to have fallen
    verdict: str
    overall: pd.DataFrame
    sites: pd.DataFrame
    periods: pd.DataFrame
    regimes: pd.DataFrame
    scores: pd.DataFrame  # every skill score, before and after
    rows: pd.DataFrame  # those that were scored, with the input's labels
    before: str
    after: str
    roles: Roles
    level: float
    seed: int
    left_out: dict[str, int]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        fields = ("improved", "verdict", "before", "after", "level", "sites", "periods", "regimes", "left_out", "notes")
        overall = {"overall": self.overall.iloc[0].to_dict()}
        return super().summary() | {name: getattr(self, name) for name in fields} | overall | {"scores": self.scores}
