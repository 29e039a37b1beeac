"""What ``correct`` returns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.correction.committee import fit_committees
from residlens.correction.corrector import Corrector
from residlens.correction.design import Design, Inputs
from residlens.correction.imputation import Imputer
from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.correction.sample import Sample, later_period
from residlens.correction.trial import LEVEL
from residlens.dispatch import connect
from residlens.errors import ResidlensError, fraction, listing, whole_number
from residlens.learners.forms import Unstored
from residlens.result import Result
from residlens.stats.autocorrelation import mean_by_time
from residlens.stats.bootstrap import block_counts, block_length
from residlens.storage.atomic import PathLike
from residlens.storage.stored import Stored
from residlens.table.columns import as_frame, matching
from residlens.table.contract import Roles, conform

RESAMPLES = 20
_FEWEST_RESAMPLES, _REFITTED_ROWS = 5, 60_000


@dataclass(frozen=True, eq=False)
class Residuals(Stored):
    """The rows of the record that were learned from, with their residuals."""

    rows: np.ndarray
    residual: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Correction(Result):
    """A corrector that was fitted to the whole table, and the scores of a trial that left out its later period."""

    view: ClassVar[str] = "correction"

    scores: pd.DataFrame  # by method: rmse, mae, max_error, bias, and the ratio of the RMSE to the uncorrected one
    site_scores: pd.DataFrame  # the same for each site and method
    coverage: pd.DataFrame  # by level: the share of observations inside, and the mean width
    ratio_interval: list[float]  # 90%, for the ratio of "corrected"
    held_out: pd.DataFrame  # the later period's rows: time, site, observed, simulated, corrected, lower, upper
    weights: pd.Series  # by learner
    strength: float  # the share of the learned correction that is applied
    shrinkage: pd.DataFrame  # its factors, in the trial and in the final corrector
    places: pd.DataFrame | None  # the sites' coordinates
    set_aside: dict[str, str]
    left_out: dict[str, int]
    notes: list[str]
    roles: Roles
    recipe: Recipe
    design: Design
    record: Record
    residuals: Residuals
    corrector: Corrector
    _refits: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    def predict(self, table: Any, *, level: float = LEVEL) -> pd.DataFrame:
        """Correct the simulation in each row of ``table``. No observation and no later row is used.

        The columns are ``corrected``, ``lower`` and ``upper``, and the flags ``out_of_range``, ``new_site``,
        ``missing_input`` and ``short_history``. A row with no time, site or simulated value has no corrected value.
        """
        level, run = fraction("level", level), conform(_unobserved(table, self.roles), self.roles)
        record, rows = self.record.continued(run)
        sample = Sample.of(inputs := Inputs(self.design, record), rows, run.residual)
        outside, beyond, missing = inputs.novelty(rows)
        found = self.corrector.estimate(sample)
        flags = {
            "out_of_range": outside | self.corrector.committee.sites.past_the_ends(sample.place),
            "new_site": sample.site < 0,
            "missing_input": missing,
            "short_history": found.unknown & ~missing,
        }
        columns = self.corrector.bounds(run.simulated, found, beyond, level) | flags
        frame = run.labelled(pd.DataFrame(columns).astype(float))
        return frame.fillna({name: float(name == "missing_input") for name in flags}).astype(dict.fromkeys(flags, bool))

    @property
    def report_resamples(self) -> int:
        """How many resamples the report shows. On a long record, 20 would take longer than the fit itself."""
        return min(max(_REFITTED_ROWS // len(self.residuals.rows), _FEWEST_RESAMPLES), RESAMPLES)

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
        sample = Sample.of(Inputs(self.design, self.record), self.residuals.rows, self.residuals.residual)
        split = later_period(sample.tick, self.recipe.holdout)
        moment, rng = (
            np.unique(sample.tick[split.train], return_inverse=True)[1],
            np.random.default_rng(self.recipe.seed),
        )
        series = mean_by_time(sample.residual[split.train], moment)
        length = block_length(series)
        parts = [np.repeat(split.train, block_counts(len(series), length, rng)[moment]) for _ in range(resamples)]
        later = Imputer.of(sample[split.train]).filled(sample[split.test])
        most = self.record.values[self.residuals.rows[split.test], :1] - self.corrector.floor
        with connect(scheduler) as workers:
            committees = fit_committees(sample, parts, replace(self.recipe, learners=at_hand), workers)
            errors = (np.minimum(one.predict(later), most) - later.residual[:, None] for one in committees)
            return pd.DataFrame([np.sqrt(np.mean(each**2, axis=0)) for each in errors], columns=list(at_hand))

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
        shown = ("scores", "ratio_interval", "coverage", "weights", "strength", "shrinkage", "set_aside", "left_out")
        return super().summary() | {name: getattr(self, name) for name in (*shown, "notes")}


def _unobserved(table: Any, roles: Roles) -> pd.DataFrame:
    """Drop the observations, so that not even a fault in them can matter."""
    table = as_frame(table)
    return table.drop(columns=matching(table.columns, roles.observed))
