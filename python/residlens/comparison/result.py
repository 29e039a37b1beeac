"""What ``compare`` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from residlens.result import Result
from residlens.table.contract import Roles


@dataclass(frozen=True, eq=False, repr=False)
class Compared(Result):
    """What a comparison of two simulations and a ranking of several both hold."""

    sites: pd.DataFrame
    seasons: pd.DataFrame
    classes: pd.DataFrame  # low, middle and high values
    periods: pd.DataFrame
    regimes: pd.DataFrame
    scores: pd.DataFrame  # score x simulation, never transformed
    score_intervals: pd.DataFrame  # (score, model) x (lower, upper), at 95%
    site_scores: pd.DataFrame  # (site, model) x scores, with their intervals
    suited: list[str]  # the scores that suit the quantity
    rows: pd.DataFrame  # those that were scored, with the input's labels
    roles: Roles
    transform: str | None
    amount: bool  # the quantity is like a flow
    relative: bool  # sites count alike, so that an RMSE over several is a geometric mean
    level: float
    seed: int
    left_out: dict[str, int]
    notes: list[str]

    @property
    def row_count(self) -> int:
        """How many rows were scored. Of a large folder, ``rows`` holds only a sample of them."""
        return int(self.sites["rows"].groupby(level=0).first().sum()) if len(self.sites) else len(self.rows)

    def site_table(self) -> pd.DataFrame:
        """``sites`` with the scores that suit the quantity, as ``sites.csv`` holds them."""
        if self.site_scores.empty:
            return self.sites
        scores = self.site_scores[[name for name in self.suited if name not in ("rmse", "bias")]]
        if self.sites.index.nlevels == 1:
            scores = scores.unstack("model").reindex(
                columns=pd.MultiIndex.from_product([scores.columns, self.scores.columns])
            )
            scores.columns = ["_".join(parts) for parts in scores.columns]
        return self.sites.join(scores)

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        fields = ("level", "transform", "sites", "seasons", "classes", "periods", "regimes", "left_out", "notes")
        return super().summary() | {name: getattr(self, name) for name in (*fields, "scores")}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Compared):
    """How the error changed from one simulation to another.

    ``overall``, ``sites``, ``seasons``, ``classes``, ``periods`` and ``regimes`` have the same columns. ``change`` is
    the RMSE after over the RMSE before, minus 1, and ``lower`` and ``upper`` bound it. ``verdict`` is better, worse,
    unclear or unchanged.
    """

    view: ClassVar[str] = "comparison"

    improved: bool  # true only if the overall error is shown to have fallen
    verdict: str
    overall: pd.DataFrame
    before: str
    after: str

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        found = {name: getattr(self, name) for name in ("improved", "verdict", "before", "after")}
        return found | {"overall": self.overall.iloc[0].to_dict()} | super().summary()


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Compared):
    """Several simulations in order of their error.

    ``ranking`` is indexed by model, best first, and ``sites``, ``seasons``, ``classes``, ``periods`` and ``regimes`` by
    group and model. ``change`` is a model's RMSE over the best one's, minus 1, and ``lower`` and ``upper`` bound it.
    ``verdict`` is best, worse or unclear.
    """

    view: ClassVar[str] = "comparison.ranking"

    best: str
    ranking: pd.DataFrame
    pairs: pd.DataFrame  # the change between every two models
    winners: pd.DataFrame  # (scope, group): the best model, and whether its lead is clear
    shared: pd.DataFrame  # (scope, group): the error that all models have
    models: list[str]

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        found = {"best": self.best, "ranking": self.ranking, "winners": self.winners, "shared": self.shared}
        return found | super().summary() | {"sites": self.sites["verdict"].eq("best").groupby("model").sum()}
