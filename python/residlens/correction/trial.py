"""The trial: how a corrector that was made from the earlier period alone does on the later one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens import metrics
from residlens.correction.corrector import Corrector
from residlens.correction.sample import Sample
from residlens.stats.ratio import ratio_interval
from residlens.table.contract import Run

LEVEL = 0.9
_LEVELS = (0.5, 0.6, 0.7, 0.8, LEVEL, 0.95)
_SCORES = ("rmse", "mae", "max_error", "bias")


@dataclass(frozen=True, eq=False)
class Trial:
    """The later period's rows, and their scores."""

    rows: pd.DataFrame
    scores: pd.DataFrame
    site_scores: pd.DataFrame
    coverage: pd.DataFrame
    ratio_interval: list[float]


def try_out(corrector: Corrector, sample: Sample, run: Run, rows: np.ndarray, beyond: np.ndarray, seed: int) -> Trial:
    """Score ``corrector`` on ``sample``, which is the sorted ``rows`` of ``run``."""
    observed, simulated, committee = run.observed[rows], run.simulated[rows], corrector.committee
    found = corrector.estimate(sample)
    bounds = {level: corrector.bounds(simulated, found, beyond, level) for level in _LEVELS}
    inside = {level: (ends["lower"] <= observed) & (observed <= ends["upper"]) for level, ends in bounds.items()}
    widths = [np.mean(ends["upper"] - ends["lower"]) for ends in bounds.values()]
    coverage = pd.DataFrame({"coverage": pd.DataFrame(inside).mean(), "mean_width": widths}).rename_axis("level")

    residuals = {"bias removal": committee.target.undo(committee.sites.offsets[sample.site])}
    residuals |= dict(zip(committee.forms, found.each.T, strict=True))
    methods = {name: np.maximum(simulated - values, corrector.floor) for name, values in residuals.items()}
    methods = {"uncorrected": simulated, **methods, "corrected": bounds[LEVEL]["corrected"]}

    frame = pd.DataFrame({"time": run.times[rows], "site": run.sites[rows], "observed": observed})
    frame = frame.assign(simulated=simulated, **bounds[LEVEL])
    by_site = [
        _scores(observed[own], {name: values[own] for name, values in methods.items()})
        .reset_index()
        .assign(site=site, rows=len(own), coverage=[np.nan] * (len(methods) - 1) + [inside[LEVEL][own].mean()])
        for site, own in frame.groupby("site", observed=True).indices.items()
    ]
    site_scores = pd.concat(by_site, ignore_index=True)[["site", "method", "rows", *_SCORES, "ratio", "coverage"]]
    errors, rng = methods["corrected"] - observed, np.random.default_rng(seed)
    interval = list(
        ratio_interval(sample.residual, errors, sample.tick, dated=run.roles.dated, risk=1 - LEVEL, rng=rng)
    )
    return Trial(run.labelled(frame, rows), _scores(observed, methods), site_scores, coverage, interval)


def _scores(observed: np.ndarray, methods: dict[str, np.ndarray]) -> pd.DataFrame:
    found = [[metrics.SCORES[name](observed, values) for name in _SCORES] for values in methods.values()]
    scores = pd.DataFrame(found, index=pd.Index(list(methods), name="method"), columns=list(_SCORES))
    return scores.assign(ratio=scores["rmse"] / (scores.loc["uncorrected", "rmse"] or np.nan))
