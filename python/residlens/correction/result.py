"""What ``correct`` returns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.correction import prediction
from residlens.correction.committee import Part, fit_committees
from residlens.correction.corrector import Corrector
from residlens.correction.design import Design, Inputs
from residlens.correction.forecasting.forecaster import Forecaster
from residlens.correction.holdout import LEVEL
from residlens.correction.imputation import Imputer
from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.correction.sample import Sample, later_period
from residlens.dispatch import connect
from residlens.errors import ResidlensError, fraction, listing, whole_number
from residlens.learners.forms import Unstored
from residlens.partitions.output import refuse_for_a_frame
from residlens.partitions.prediction import predict_partitions
from residlens.partitions.sources import is_partitioned
from residlens.result import Result
from residlens.stats.autocorrelation import mean_by_time
from residlens.stats.bootstrap import block_counts, block_length
from residlens.storage.atomic import PathLike
from residlens.table.contract import Roles

RESAMPLES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Correction(Result):
    """A corrector that was fitted to the whole table, and the scores of a trial that left out its later period."""

    view: ClassVar[str] = "correction"

    scores: pd.DataFrame  # by method: errors, the ratio of the RMSE to the uncorrected one, and skill
    site_scores: pd.DataFrame  # the same for each site and method
    coverage: pd.DataFrame  # by level: the share of observations inside, and the mean width
    class_coverage: pd.DataFrame | None  # of 90% intervals, at low and high values and by season
    ratio_interval: list[float]  # 90%, for the ratio of "corrected"
    held_out: pd.DataFrame  # the later period's rows: time, site, observed, simulated, corrected, lower, upper
    periods: pd.DataFrame | None  # each candidate's RMSE ratio in each period, when trained on those before it
    weights: pd.Series  # by candidate
    strength: float  # the share of their blend that is applied
    shrinkage: pd.DataFrame  # what sets it, in the trial and in the final corrector
    ungauged_scores: pd.DataFrame | None  # as scores, at sites that were held out whole
    ungauged_sites: pd.DataFrame | None  # the same for each site
    forecast_scores: pd.DataFrame | None  # for each horizon and method: rmse, mae, ratio to AR(1), crps, coverage
    held_out_forecasts: pd.DataFrame | None
    places: pd.DataFrame | None  # the sites' coordinates
    attributes: pd.DataFrame | None
    set_aside: dict[str, str]
    left_out: dict[str, int]
    notes: list[str]
    roles: Roles
    issued: str | None  # an archive's column of issue times
    recipe: Recipe
    design: Design
    record: Record
    learned: np.ndarray  # the record's rows that were learned from
    corrector: Corrector
    regional: Corrector | None  # for new sites
    forecaster: Forecaster | None
    _refits: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    @property
    def horizons(self) -> list[int]:
        """Those that ``forecast`` gives, in steps."""
        return list(self.forecaster.updaters) if self.forecaster else []

    def predict(
        self, table: Any, *, level: float = LEVEL, attributes: Any = None, output: Any = None, scheduler: Any = None
    ) -> Any:
        """Correct the simulation in each row of ``table``. No observation, later row or other site's row is used.

        The columns are ``corrected``, ``lower`` and ``upper``; the flags ``out_of_range``, ``new_site``,
        ``missing_input`` and ``short_history``; and ``out_of_range_columns``, which names those that are. A row with no
        time, site or simulated value has no corrected value. ``attributes`` takes the place of those given in training.

        A folder of Parquet or a Dask data frame is corrected in batches of sites, on any ``scheduler``. Its rows go to
        the folder ``output``, and their counts are returned.
        """
        level = fraction("level", level)
        if is_partitioned(table):
            return predict_partitions(self, table, output, scheduler, level=level, attributes=attributes)
        refuse_for_a_frame(table, output=output, scheduler=scheduler)
        return prediction.predict(self, table, level, attributes)

    def forecast(
        self, table: Any, *, level: float = LEVEL, latest: bool = False, attributes: Any = None
    ) -> pd.DataFrame:
        """Forecast each row of ``table`` at each horizon, from the observations up to its issue time and no later.

        The columns are ``time``, ``site``, ``horizon``, ``corrected``, ``lower``, ``upper``, ``issued``, ``simulated``,
        ``observation_age`` (in steps before ``time``) and ``missing_input``. ``latest=True`` keeps one forecast for
        each time after a site's last observation or, of an archive, the last issue.
        """
        return prediction.forecast(self, table, fraction("level", level), bool(latest), attributes)

    def bootstrap(self, resamples: int = RESAMPLES, *, scheduler: Any = None) -> pd.DataFrame:
        """Each learner's RMSE on the later period, when refitted to block resamples of the earlier one."""
        resamples = whole_number("resamples", resamples, 1, 10_000)
        if resamples not in self._refits:
            self._refits[resamples] = self._refit(resamples, scheduler)
        return self._refits[resamples].copy()

    def _refit(self, resamples: int, scheduler: Any) -> pd.DataFrame:
        # A user's estimator is not saved, so a loaded result can refit only the named learners.
        at_hand = {name: s for name, s in self.recipe.learners.items() if s is not None or name in self.recipe.own}
        if not at_hand:
            return pd.DataFrame()
        sample = Sample.of(inputs := Inputs(self.design, self.record), self.learned)
        split, rng = later_period(sample.tick, self.recipe.holdout), np.random.default_rng(self.recipe.seed)
        moment = np.unique(sample.tick[split.train], return_inverse=True)[1]
        series = mean_by_time(sample.residual[split.train], moment)
        drawn = (block_counts(len(series), block_length(series), rng)[moment] for _ in range(resamples))
        parts = [Part(np.repeat(split.train, times), np.arange(sample.X.shape[1])) for times in drawn]
        later, rows = Imputer.of(sample[split.train]).filled(sample[split.test]), self.learned[split.test]
        # As in ``scores``: sites of unlike sizes are scored apart, and the median is taken.
        group = np.zeros(len(rows)) if self.design.scaling.shared else self.record.site[rows]

        def rmse(residual: np.ndarray) -> float:
            errors = pd.Series(inputs.restored(rows, residual) - self.record.observed[rows])
            return np.sqrt((errors**2).groupby(group).mean()).median()

        with connect(scheduler) as workers:
            committees = fit_committees(sample, parts, replace(self.recipe, learners=at_hand), workers)
            found = [list(map(rmse, one.predict(later).T[-len(at_hand) :])) for one in committees]
        return pd.DataFrame(found, columns=list(at_hand))

    def save(self, path: PathLike) -> Path:
        """Write the corrector to one file, which ``residlens.load`` opens in Python and in R."""
        if live := [name for name, form in self.corrector.committee.forms.items() if isinstance(form, Unstored)]:
            raise ResidlensError(
                f"The learner {listing(live)} cannot be saved: it has no form but Python code, and saved files hold "
                "none. Use a named learner, a tree model or a linear model, or predict without saving."
            )
        return super().save(path)

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        shown = (
            "scores ratio_interval coverage class_coverage weights strength shrinkage ungauged_scores forecast_scores"
        )
        parts = {name: getattr(self, name) for name in (*shown.split(), "set_aside", "left_out", "notes")}
        return super().summary() | {name: part for name, part in parts.items() if part is not None}
