"""What the model's predictions go with, and its errors: contributions, clusters and their regions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens import trees
from residlens.clusters import Clustering, cluster
from residlens.clusters.regimes import describe_regimes
from residlens.clusters.rules import conditions_on
from residlens.dispatch import Workers
from residlens.explain import Explanation, importance_of
from residlens.explain.attribution import sample_rows
from residlens.regionalisation.gauges import Gauges
from residlens.regionalisation.options import QUICK_RANGES, Options
from residlens.regionalisation.training import Trained, validated
from residlens.regionalisation.validation import plan
from residlens.storage.stored import Stored

LEVEL = 0.05
FEWEST_TO_DIVIDE = 30
_MOST_ROWS, _MOST_ROWS_WITHOUT_TREES, _CLUSTERED_ROWS = 10_000, 200, 1000
_SMALLEST_SKILL = 0.02
_ERROR_TRIALS = 2


@dataclass(frozen=True, eq=False)
class Patterns(Stored):
    """Contributions, and their clusters where there are any."""

    explanation: Explanation
    clustering: Clustering | None
    regimes: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Errors:
    """Whether the errors at the gauges hold a pattern, and the pattern if they do."""

    p_value: float = np.nan
    skill: float = np.nan
    patterns: Patterns | None = None


def explained_rows(gauges: Gauges, trained: Trained, seed: int) -> np.ndarray:
    """The gauges whose predictions are explained: a sample, where all would take long."""
    form = trained.surface.form
    quick = trees.supports(form.stages().final if hasattr(form, "stages") else form)
    return sample_rows(np.arange(len(gauges.rows)), _MOST_ROWS if quick else _MOST_ROWS_WITHOUT_TREES, seed)


def model_patterns(gauges: Gauges, trained: Trained, options: Options) -> Patterns:
    """Explain the predictions at the gauges."""
    rows = explained_rows(gauges, trained, options.seed)
    return _patterns(gauges, trained, rows, trained.unseen - gauges.y, options.seed)


def error_patterns(gauges: Gauges, trained: Trained, options: Options, workers: Workers) -> Errors:
    """Learn the held-out errors from the attributes. They are explained only if that works on other gauges.

    Each gauge's gain is (e - mean e)² - (e - predicted e)², held out. The skill is the mean gain over var(e),
    and p is from a one-sided t-test on the mean gains of the regions, or else of the reaches.
    """
    from scipy.special import stdtr

    residual = trained.unseen - gauges.y
    rows = sample_rows(np.flatnonzero(np.isfinite(residual)), _MOST_ROWS, options.seed)
    errors, reach = residual[rows], gauges.reach[rows]
    if len(np.unique(reach)) < FEWEST_TO_DIVIDE or errors.std() <= 1e-9 * np.abs(gauges.y).max():
        return Errors()
    scheme = plan(gauges.regions[rows], reach, None, None, None, options.seed)
    plain = replace(options, learner=None, gbm=False, model=None, paper=False, ranges=QUICK_RANGES, trend=None)
    learned = validated(gauges.X.iloc[rows], errors, scheme, replace(plain, trials=_ERROR_TRIALS), workers)
    gain = (errors - errors.mean()) ** 2 - (errors - learned.unseen) ** 2
    # The errors of one region, or one reach, are not independent, so each counts once.
    means = pd.Series(gain).groupby(gauges.regions[rows] if scheme.kind == "regions" else reach).mean()
    p_value, skill = float(stdtr(len(means) - 1, -means.mean() / means.sem())), float(gain.mean() / errors.var())
    if not (p_value < LEVEL and skill > _SMALLEST_SKILL):
        return Errors(p_value, skill)
    return Errors(p_value, skill, _patterns(gauges, learned, rows, residual, options.seed))


def _patterns(gauges: Gauges, trained: Trained, rows: np.ndarray, residual: np.ndarray, seed: int) -> Patterns:
    contributions, baseline, exact, notes = trained.surface.contributions(gauges.X.iloc[rows], seed)
    contributions, values = (table.set_axis(gauges.index[rows]) for table in (contributions, gauges.values.iloc[rows]))
    predicted = (baseline + contributions.sum(axis=1)).rename("predicted")
    link = "log" if gauges.columns.target.log else getattr(trained.surface.form, "link", "identity")
    importance = importance_of(contributions)
    explanation = Explanation(contributions, baseline, predicted, importance, values, link, exact, notes)
    if len(rows) < FEWEST_TO_DIVIDE or not np.ptp(contributions.to_numpy(), axis=0).any():
        return Patterns(explanation, None, pd.DataFrame())
    found = cluster(contributions, sample=_CLUSTERED_ROWS, seed=seed)
    if len(found.centres) < 2:
        return Patterns(explanation, None, pd.DataFrame())
    return Patterns(explanation, found, _regimes(gauges, rows, explanation, found, residual[rows], seed))


def _regimes(
    gauges: Gauges, rows: np.ndarray, explained: Explanation, found: Clustering, residual: np.ndarray, seed: int
) -> pd.DataFrame:
    labels, values = found.labels.to_numpy(), explained.values
    table = describe_regimes(
        found,
        explained.contributions,
        residual,
        lambda name, some: conditions_on(name, values[name].iloc[some]),
        seed=seed,
    )
    table = table.drop(columns="share_too_high").rename(
        columns={"rows": "reaches", "share_of_time": "share", "drivers": "predictors"}
    )
    table.insert(2, "median", pd.Series(gauges.observed[rows]).groupby(labels).median())
    table.insert(table.shape[1] - 1, "regions", pd.Series(gauges.regions[rows]).groupby(labels).agg(_main_regions))
    return table


def _main_regions(regions: pd.Series) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in regions.value_counts(normalize=True).head(3).items())
