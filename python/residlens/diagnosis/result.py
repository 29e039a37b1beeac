"""What a diagnosis returns."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.clusters import Clustering
from residlens.clusters.regimes import leading_drivers
from residlens.diagnosis.checks import Checks
from residlens.diagnosis.error_model import ErrorModel
from residlens.diagnosis.mending import Mending
from residlens.diagnosis.rows import side_by_side
from residlens.errors import ResidlensError
from residlens.explain import Explanation
from residlens.features.inputs import Inputs
from residlens.partitions.output import refuse_for_a_frame
from residlens.partitions.prediction import predict_partitions
from residlens.partitions.sources import is_partitioned
from residlens.result import Result
from residlens.table.contract import Roles, conform


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """Tables by row hold the rows that have a residual, in the input's order and with its labels.

    docs/diagnose.md describes each field.
    """

    suspect: pd.DataFrame
    symptoms: pd.DataFrame
    site_symptoms: pd.DataFrame | None
    sites: pd.DataFrame | None
    site_groups: pd.DataFrame | None
    site_links: pd.DataFrame | None
    snow: dict[str, Any] | None
    structured: bool
    p_value: float
    skill: float
    driver_p_value: float
    driver_skill: float
    lead: str | None
    scores: pd.Series
    score_intervals: pd.DataFrame
    score_spread: pd.DataFrame | None
    other_scores: pd.DataFrame
    site_scores: pd.DataFrame | None
    bias_interval: list[float]
    baseline: float
    contributions: pd.DataFrame
    predicted: pd.Series
    importance: pd.Series
    importance_interval: pd.DataFrame
    site_importance: pd.DataFrame | None
    effects: pd.DataFrame
    effect_volumes: pd.DataFrame
    interactions: pd.DataFrame | None
    pair: list[str]
    twins: list[list[str]]
    one_offs: pd.DataFrame
    clusters: pd.Series
    regimes: pd.DataFrame
    regime_errors: pd.DataFrame
    clustering: Clustering | None
    confusion: pd.DataFrame | None
    kappa: float
    rows: pd.DataFrame
    values: pd.DataFrame
    sampled: list[str] | None  # the sites that were learned from, if not all
    lags: int
    validation: pd.DataFrame | None
    checks: Checks
    amount: bool
    roles: Roles
    settings: dict[str, Any]
    set_aside: dict[str, str]
    left_out: dict[str, int]
    notes: list[str]
    mending: Mending
    model: ErrorModel | None
    site_offsets: dict[str, float]  # what the model lacks of the contribution of each site outside the sample
    view: ClassVar[str] = "diagnosis"

    def predict(self, table: Any, *, output: Any = None, scheduler: Any = None) -> Any:
        """The predicted residual, and the regime, of each row of a table that needs no observations.

        A folder of Parquet or a Dask data frame is read in batches of sites, on any ``scheduler``. Its rows go to the
        folder ``output``, and their count is returned.
        """
        if self.model is None and self.driver_contributions().to_numpy().any():
            raise ResidlensError("A diagnosis with model= or preset='paper' cannot take new rows. Use the default.")
        if is_partitioned(table):
            return predict_partitions(self._without_rows(), table, output, scheduler)
        refuse_for_a_frame(table, output=output, scheduler=scheduler)
        run = conform(table, self.roles)
        rows = np.arange(len(run.order))
        drivers, regime = pd.DataFrame(index=rows), pd.NA
        if self.model is not None:
            drivers = self.model.contributions(Inputs(self.mending.aligned(run), self.model.coding), rows)
            if self.site_offsets:
                drivers[self.roles.site] += np.array([self.site_offsets.get(one, 0) for one in run.sites.categories])[
                    run.site
                ]
            regime = pd.NA if self.clustering is None else self.clustering.predict(drivers)
        predicted = self.baseline + self.mending.applied(run, rows).contributions(drivers)[0].sum(axis=1, skipna=False)
        return run.labelled(pd.DataFrame({"predicted": predicted, "regime": regime}).astype({"regime": "Int64"}))

    def _without_rows(self) -> "Diagnosis":
        """As it is sent to workers."""
        empty = {
            name: getattr(self, name).iloc[:0] for name in ("rows", "contributions", "values", "predicted", "clusters")
        }
        clustering = self.clustering and replace(self.clustering, labels=self.clustering.labels.iloc[:0])
        return replace(self, clustering=clustering, **empty)

    def driver_contributions(self) -> pd.DataFrame:
        """``contributions``, without the symptoms' columns."""
        return self.contributions.drop(columns=self.mending.columns)

    def regime_drivers(self, regime: int) -> list[str]:
        """The drivers with the largest contributions in a regime."""
        if self.clustering is None or not self.mending.scale.relative:
            return leading_drivers(self.clusters.to_numpy(), self.driver_contributions())[regime]
        fitted = pd.DataFrame(self.clustering.fitted, columns=self.clustering.centres.columns)  # on the error scale
        return leading_drivers(self.clustering.points["cluster"].to_numpy(), fitted)[regime]

    def explanation(self) -> Explanation:
        """The contributions with the values behind them, as ``explain`` returns them."""
        exact = None if self.model is None else self.model.members[0].attribution.ensemble is not None or None
        return Explanation(self.contributions, self.baseline, self.predicted, self.importance, self.values, exact=exact)

    def to_shap(self) -> Any:
        """A ``shap.Explanation``, for that library's plots."""
        return self.explanation().to_shap()

    def table(self) -> pd.DataFrame:
        """``rows``, with each driver's contribution beside them."""
        return side_by_side(self.rows, self.contributions)

    def site_table(self) -> pd.DataFrame:
        """``sites``, with every score and its interval, each symptom's size and share, and the drivers' importance."""
        if self.sites is None or self.site_scores is None or self.site_symptoms is None or self.site_importance is None:
            raise ResidlensError(
                "This diagnosis has no table of sites: it has just one, or an earlier release saved it."
            )
        symptoms = self.site_symptoms.drop(columns=["within", "window"]).unstack()
        symptoms.columns = [f"{name}_{part}" for part, name in symptoms.columns]
        scores = self.site_scores.drop(columns=self.sites.columns, errors="ignore")
        return pd.concat(
            [self.sites, scores, symptoms.sort_index(axis=1), self.site_importance.add_prefix("importance_")],
            axis=1,
            join="inner",
        )

    @property
    def row_count(self) -> int:
        """How many rows have a residual, at all sites."""
        return (
            len(self.rows) if self.sampled is None or self.site_scores is None else int(self.site_scores["rows"].sum())
        )

    def summary(self) -> dict[str, Any]:
        """The headline numbers."""
        names = "suspect symptoms site_groups site_links snow structured p_value skill driver_p_value driver_skill"
        names += " scores score_intervals score_spread other_scores bias_interval baseline importance"
        names += " importance_interval pair twins one_offs regimes kappa lags settings set_aside left_out notes"
        names += " sampled" * bool(self.sampled)
        return super().summary() | {"rows": self.row_count} | {name: getattr(self, name) for name in names.split()}
