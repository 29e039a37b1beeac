"""The behavioural runs: their weights, their bounds, and the way on to a diagnosis."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.bounds import coverage, through_time
from residlens.glue.distribution import Distribution, central, distribution
from residlens.glue.likelihood import Likelihood, effective_size
from residlens.glue.quantiles import checked_levels
from residlens.glue.record import WARMUP, GlueRecord, make_record
from residlens.glue.sensitivity import sensitivity
from residlens.glue.sources import Request
from residlens.result import Result

if TYPE_CHECKING:
    from residlens.glue.explanation import LikelihoodExplanation
    from residlens.glue.runs import Runs
    from residlens.glue.ways import Ways

_BOUNDS = ["lowest", "lower", "median", "upper", "highest"]


@dataclass(frozen=True, eq=False, repr=False)
class Behavioural(Result):
    """Behavioural runs. ``bounds`` and ``coverage`` are None where the runs came with no simulations."""

    likelihood: str
    level: float
    weights: pd.Series  # by behavioural run; they sum to 1
    parameters: pd.DataFrame
    scores: pd.DataFrame
    effective_size: float
    sensitivity: pd.DataFrame  # by parameter, the most sensitive first
    structures: pd.DataFrame | None  # after pooling: each one's runs, behavioural runs and weight
    bounds: pd.DataFrame | None  # by the table's row: time, site, observed, period, then lowest ... highest
    coverage: pd.DataFrame | None  # by period
    _likelihood: Likelihood

    view = "glue.ensemble"

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def runs(self) -> "Runs":
        """All the runs that these were chosen from."""
        return self._likelihood._runs

    def quantiles(
        self, levels: Any = (0.05, 0.5, 0.95), *, table: pd.DataFrame | None = None, scheduler: Any = None
    ) -> pd.DataFrame:
        """Weighted quantiles, with a row for each row of the table and a column for each level.

        With ``table``, the behavioural sets are run on that forcing, from the model's initial state.
        """
        asked, (record, bounds) = checked_levels(levels), self._series()
        known = dict(zip([0, *central(self.level), 1], _BOUNDS, strict=True))
        if table is None and all(level in known for level in asked):
            return bounds[[known[level] for level in asked]].set_axis(asked, axis=1)
        if table is not None:
            record = make_record(table, time=record.roles.time, site=record.roles.site, needs=())
        requests = _requests(self.runs, self.weights, record, scheduler)
        return pd.DataFrame(through_time(requests, self.weights.to_numpy(), asked), record.rows.index, asked)

    def explain(self, *, seed: int = 0) -> "LikelihoodExplanation":
        """Share out the likelihood of all the runs among the parameters."""
        return self.runs.explain(self._likelihood, seed=seed)

    def distribution(self, variable: Any) -> Distribution:
        """The weighted distribution of a variable or a parameter, or of one number for each of all the runs."""
        return distribution(self.runs.variable(variable), self.weights, self.likelihood, self.level)

    def cluster(self, *, seed: int = 0) -> "Ways":
        """Group these parameter sets into distinct ways of fitting well."""
        from residlens.glue.ways import ways

        return ways(self, seed)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """As ``Result.plot``. Without simulations there is no hydrograph, so the dotty plots are the default."""
        return super().plot("dotty" if kind is None and self.bounds is None else kind, ax, **options)

    def with_model(self, model: Any) -> "Behavioural":
        """As ``Runs.with_model``."""
        return replace(self, _likelihood=replace(self._likelihood, _runs=self.runs.with_model(model)))

    def to_run_table(self) -> pd.DataFrame:
        """The table that ``diagnose`` reads: the weighted median as ``simulated``, and the range of these runs."""
        record, bounds = self._series()
        roles, envelope = record.roles, ("behavioural_lowest", "behavioural_highest")
        own = {name: bounds[name] for name in ("time", "site") if name in bounds}
        own["observed"] = bounds["observed"].mask((bounds["period"] == WARMUP).to_numpy())
        own |= {"simulated": bounds["median"], envelope[0]: bounds["lowest"], envelope[1]: bounds["highest"]}
        spent = {roles.time, roles.site, roles.observed, roles.simulated, *record.limit_columns}
        drivers = {name: column for name, column in record.table.items() if name not in spent | set(own)}
        table = pd.DataFrame({name: column.array for name, column in (own | drivers).items()}, bounds.index)
        units = roles.units | (dict.fromkeys(("observed", "simulated"), roles.unit) if roles.unit else {})
        warmup = int((bounds["period"] == WARMUP).sum())
        notes = [f"The {warmup:,} rows of the warm-up are left out, as if they had no observation."] if warmup else []
        table.attrs = {"envelope": envelope, "units": units, "notes": notes}
        return table

    def runs_table(self) -> pd.DataFrame:
        """Every run's parameters, scores, weight, and reason for failing."""
        runs = self.runs
        later = None if runs.validation_scores is None else runs.validation_scores.add_prefix("validation_")
        weights, reasons = (
            self.weights.reindex(runs.scores.index, fill_value=0),
            runs.failures.reindex(runs.scores.index),
        )
        parts = [
            runs.structure,
            runs.parameters,
            runs.scores,
            later,
            runs.variables,
            weights,
            reasons.rename("failure"),
        ]
        return pd.concat(parts, axis=1).rename_axis("run")

    def summary(self) -> dict[str, Any]:
        """The counts, the effective sample size, the coverage and the sensitivities."""
        shown = ("likelihood", "level", "effective_size", "coverage", "sensitivity", "structures")
        own = {"findings": self.findings(), "behavioural": len(self)}
        return self.runs.summary() | own | {name: getattr(self, name) for name in shown}

    def _series(self) -> tuple[GlueRecord, pd.DataFrame]:
        if self.bounds is None or self.runs._record is None:
            raise ResidlensError(
                "These runs came with no simulations, so they have no time series. Give from_tables the simulations, "
                "or use .distribution(variable) for a single variable."
            )
        return self.runs._record, self.bounds


def ensemble(likelihood: Likelihood, weights: pd.Series, level: float, scheduler: Any) -> Behavioural:
    """Describe the runs that have ``weights``."""
    runs, bounds, held = likelihood._runs, None, None
    if (record := runs._record) is not None:
        runs = replace(runs, _sources=[request.holding() for request in _requests(runs, weights, record, scheduler)])
        found = through_time(_requests(runs, weights, record, scheduler), weights.to_numpy(), [0, *central(level), 1])
        bounds = record.rows.assign(**dict(zip(_BOUNDS, found.T, strict=True)))
        held = coverage(bounds, record)
    parameters, scores = runs.parameters.loc[weights.index], runs.scores.loc[weights.index]
    table, structures = sensitivity(runs.parameters, weights, central(level)), _structures(runs, weights)
    size, chosen = effective_size(weights), replace(likelihood, _runs=runs)
    return Behavioural(chosen.name, level, weights, parameters, scores, size, table, structures, bounds, held, chosen)


def _requests(runs: "Runs", weights: pd.Series, record: GlueRecord, scheduler: Any) -> list[Request]:
    """The behavioural runs of each structure. Pooled runs lie structure by structure, so the order is the weights'."""
    codes = np.zeros(len(runs), int) if runs.structure is None else runs.structure.cat.codes.to_numpy()
    chosen, requests = runs.parameters.index.isin(weights.index), []
    for code, source in enumerate(runs._sources):
        own = chosen & (codes == code)
        rmse = runs.scores["rmse"].to_numpy()[own] if "rmse" in runs.scores else None
        places, is_new = np.flatnonzero(chosen[codes == code]), record is not runs._record
        requests.append(Request(source, places, runs.parameters[own], record, is_new, rmse, scheduler))
    return requests


def _structures(runs: "Runs", weights: pd.Series) -> pd.DataFrame | None:
    if runs.structure is None:
        return None
    groups = weights.reindex(runs.structure.index).groupby(runs.structure, observed=False)
    return groups.agg(runs="size", behavioural="count", weight="sum").rename(index=str)
