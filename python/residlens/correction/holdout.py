"""The trial: how a corrector that was made from the earlier period alone does on the later one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.correction.blend import HeldOut
from residlens.correction.corrector import Corrector
from residlens.correction.design import Inputs
from residlens.correction.sample import Sample
from residlens.stats.ratio import ratio_interval
from residlens.stats.scores import SCORES, score_block
from residlens.table.contract import Run

LEVEL = 0.9
_LEVELS = (0.5, 0.6, 0.7, 0.8, LEVEL, 0.95)
_ERRORS = ["rmse", "mae", "max_error", "bias"]
_SKILLS = ["nse", "kge", "kge_alpha", "pbias", "peak_bias", "log_nse"]
_FEWEST_IN_A_CLASS = 20
_SEASONS = np.array(["December to February", "March to May", "June to August", "September to November"])


@dataclass(frozen=True, eq=False)
class Holdout:
    """The later period's rows, and their scores."""

    rows: pd.DataFrame
    scores: pd.DataFrame
    site_scores: pd.DataFrame
    coverage: pd.DataFrame
    class_coverage: pd.DataFrame
    ratio_interval: list[float]


def try_out(corrector: Corrector, inputs: Inputs, run: Run, earlier: np.ndarray, rows: np.ndarray) -> Holdout:
    """Score ``corrector``, which learned from the ``earlier`` of the sorted rows of ``run``, on ``rows``."""
    found, beyond = corrector.estimate(Sample.of(inputs, rows)), inputs.novelty(rows, *inputs.ranges(earlier))[1]
    halves = {level: corrector.half_width(found, beyond, level) for level in _LEVELS}
    ends = {
        level: [inputs.restored(rows, found.correction + way * half) for way in (1, -1)]
        for level, half in halves.items()
    }
    corrected = inputs.restored(rows, found.correction)
    observed = _observed(run, rows, corrected)
    inside = pd.DataFrame({level: (lower <= observed) & (observed <= upper) for level, (lower, upper) in ends.items()})
    widths = [np.mean(upper - lower) for lower, upper in ends.values()]
    coverage = pd.DataFrame({"coverage": inside.mean(), "mean_width": widths}).rename_axis("level")

    methods = {
        name: inputs.restored(rows, one) for name, one in zip(corrector.committee.names, found.each.T, strict=True)
    }
    scores, site_scores = score_methods(inputs, run, rows, methods | {"corrected": corrected})
    frame = pd.DataFrame({"time": run.times[rows], "site": run.sites[rows], "observed": observed})
    frame = frame.assign(simulated=run.simulated[rows], corrected=corrected, lower=ends[LEVEL][0], upper=ends[LEVEL][1])
    covered = site_scores["site"].map(inside[LEVEL].groupby(frame["site"].astype(str)).mean())
    site_scores["coverage"] = covered.where(site_scores["method"] == "corrected")

    before, after = (errors / inputs.divisor[rows] for errors in (run.residual[rows], corrected - observed))
    interval = ratio_interval(before, after, run.tick[rows], dated=run.roles.dated, risk=1 - LEVEL)
    by_class = _by_class(frame, inside[LEVEL], found.sample.design.cycles)
    return Holdout(run.labelled(frame, rows), scores, site_scores, coverage, by_class, list(interval))


def _observed(run: Run, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A result beyond a detection limit counts as the allowed value nearest to ``values``."""
    if not run.censored.any():
        return run.observed[rows]
    everywhere = run.simulated.copy()
    everywhere[rows] = values
    return run.observed_against(everywhere)[rows]


def score_methods(
    inputs: Inputs, run: Run, rows: np.ndarray, methods: dict[str, np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scores by method, and by site and method, of the simulation and of these values for the sorted ``rows``.

    Skill is that of the median site, and so are the errors unless the sites share a scale. ``ratio`` is of the RMSE to
    the uncorrected one, over all rows, each relative to its site's scale.
    """
    methods = {"uncorrected": run.simulated[rows]} | methods
    values, scaling = np.column_stack(list(methods.values())), inputs.design.scaling
    # Each method's errors, about the same observations.
    values = values + np.column_stack([run.observed[rows] - _observed(run, rows, one) for one in values.T])
    observed, index = run.observed[rows], pd.Index(list(methods), name="method")
    names = _ERRORS + [name for name in _SKILLS if scaling.non_negative or not SCORES[name].amounts]
    by_site = {}
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(run.site[rows])) + 1):
        found = pd.DataFrame(score_block(names, observed[own], values[own], times=run.times[rows[own]]), index)
        found.insert(len(_ERRORS), "ratio", found["rmse"] / (found["rmse"].iloc[0] or np.nan))
        found.insert(0, "rows", len(own))
        by_site[run.sites[rows[own[0]]]] = found
    site_scores = pd.concat(by_site, names=["site"]).reset_index()
    scores = site_scores.drop(columns=["site", "rows"]).groupby("method", sort=False).median()
    if scaling.shared:
        scores[_ERRORS] = pd.DataFrame(score_block(_ERRORS, observed, values), index)
    pooled = np.sqrt((((values - observed[:, None]) / inputs.divisor[rows, None]) ** 2).mean(axis=0))
    return scores.assign(ratio=pooled / (pooled[0] or np.nan)), site_scores


def _by_class(frame: pd.DataFrame, inside: pd.Series, cycles: list[str]) -> pd.DataFrame:
    """Coverage among each site's low and high corrected values, and in each season."""
    rank = frame.groupby("site", observed=True)["corrected"].rank(pct=True)
    classes = {"lowest tenth": rank <= 0.1, "middle": (rank > 0.1) & (rank <= 0.9), "highest tenth": rank > 0.9}
    if "season" in cycles:
        classes |= {name: frame["time"].dt.month % 12 // 3 == place for place, name in enumerate(_SEASONS)}
    found = {name: (own.sum(), inside[own].mean()) for name, own in classes.items() if own.sum() >= _FEWEST_IN_A_CLASS}
    return pd.DataFrame(list(found.values()), pd.Index(list(found), name="class", dtype=object), ["rows", "coverage"])


def period_ratios(held: HeldOut, names: list[str], times: pd.Index) -> pd.DataFrame:
    """Periods x candidates: the RMSE over the uncorrected one, relative to the errors' size. ``times`` is by row."""
    residual, size = held.sample.residual[:, None], held.sample.size[:, None]
    squares = (
        pd.DataFrame((np.column_stack([residual, held.predicted - residual]) / size) ** 2).groupby(held.fold).sum()
    )
    ratios = np.sqrt(squares.iloc[:, 1:].div(squares[0].where(squares[0] > 0), axis=0))
    return ratios.set_axis(names, axis=1).set_axis(pd.Index(pd.Series(times).groupby(held.fold).min(), name="from"))
