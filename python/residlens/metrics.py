"""Skill scores. Each takes ``observed`` and ``simulated``, and uses the rows where both are present.

The scores of years and seasons need dates: give ``time=``, or a Series that is indexed by time.

>>> round(rmse([1, 2, 3], [1, 2, 5]), 4)
1.1547
"""

import warnings
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlens.errors import ResidlensError
from residlens.stats import scores as registry
from residlens.stats.sample import Sample, UndefinedScoreError
from residlens.stats.scoring import checked_threshold, undefined_notes
from residlens.table.times import as_times


class UndefinedScoreWarning(RuntimeWarning):
    """A score is NaN, for the reason given."""


class _Function(Protocol):
    def __call__(
        self, observed: ArrayLike, simulated: ArrayLike, *, time: Any = None, threshold: float | None = None
    ) -> float: ...


def _sample(observed: Any, simulated: Any, time: Any, threshold: float | None = None) -> Sample:
    try:
        obs, sim = np.asarray(observed, dtype=float), np.asarray(simulated, dtype=float)
    except (TypeError, ValueError) as error:
        raise ResidlensError(f"observed and simulated must hold numbers: {error}.") from None
    if obs.shape != sim.shape:
        raise ResidlensError(f"observed has shape {obs.shape} but simulated has {sim.shape}. They must match.")
    if time is None and isinstance(observed, pd.Series) and isinstance(observed.index, pd.DatetimeIndex):
        time = observed.index if observed.index.is_unique else None
    obs, sim = obs.ravel(), sim.ravel()
    rows = np.flatnonzero(np.isfinite(obs) & np.isfinite(sim))
    if time is None:
        return Sample(obs[rows], sim[None, rows], pd.Index(rows), checked_threshold(threshold))
    times = as_times(pd.Series(time), "time")
    if len(times) != len(obs):
        raise ResidlensError(f"time has {len(times):,} values but observed has {len(obs):,}. They must match.")
    if times[rows].dropna().has_duplicates:
        raise ResidlensError("time repeats a value. Score one site at a time, or give the table to diagnose.")
    rows = rows[times[rows].notna()]
    rows = rows[times[rows].argsort()]
    return Sample(obs[rows], sim[None, rows], times[rows], checked_threshold(threshold))


def _function(name: str) -> _Function:
    def score(observed: ArrayLike, simulated: ArrayLike, *, time: Any = None, threshold: float | None = None) -> float:
        found, reasons = registry.evaluate([name], _sample(observed, simulated, time, threshold))
        if reasons:
            warnings.warn(f"{name} is undefined: {reasons[name]}.", UndefinedScoreWarning, stacklevel=2)
        return float(found[name][0, 0])

    score.__name__ = score.__qualname__ = name
    score.__doc__ = registry.SCORES[name].definition
    return score


SCORES = {name: _function(name) for name in registry.SCORES}
rmse = SCORES["rmse"]
mae = SCORES["mae"]
max_error = SCORES["max_error"]
bias = SCORES["bias"]
nse = SCORES["nse"]
kge = SCORES["kge"]
r2 = SCORES["r2"]
nrmse = SCORES["nrmse"]
pbias = SCORES["pbias"]
kge_r = SCORES["kge_r"]
kge_alpha = SCORES["kge_alpha"]
kge_beta = SCORES["kge_beta"]
kge_prime = SCORES["kge_prime"]
kge_np = SCORES["kge_np"]
log_nse = SCORES["log_nse"]
seasonal_skill = SCORES["seasonal_skill"]
fdc_high = SCORES["fdc_high"]
fdc_mid = SCORES["fdc_mid"]
fdc_low = SCORES["fdc_low"]
low_flow_bias = SCORES["low_flow_bias"]
peak_bias = SCORES["peak_bias"]
peak_timing = SCORES["peak_timing"]
baseflow_bias = SCORES["baseflow_bias"]
flashiness_bias = SCORES["flashiness_bias"]
hit_rate = SCORES["hit_rate"]
false_alarm_ratio = SCORES["false_alarm_ratio"]


def scores(observed: ArrayLike, simulated: ArrayLike, *, time: Any = None, threshold: float | None = None) -> pd.Series:
    """Every score, by name. One that is undefined is NaN; ``.attrs["undefined"]`` says why, for the first eight."""
    values, reasons = registry.evaluate(SCORES, _sample(observed, simulated, time, threshold))
    found = pd.Series({name: value[0, 0] for name, value in values.items()})
    found.attrs["undefined"] = undefined_notes(found, reasons)
    return found


def definitions() -> pd.DataFrame:
    """Each score's label, its definition, its best value, and whether higher, lower or nearer to that is better."""
    fields = ["label", "direction", "best", "definition"]
    found = {name: [getattr(score, field) for field in fields] for name, score in registry.SCORES.items()}
    return pd.DataFrame.from_dict(found, orient="index", columns=fields).rename_axis("score")


def baseflow_index(flow: ArrayLike, *, time: Any = None) -> float:
    """The share of one series that is baseflow, by three passes of Lyne and Hollick's filter at 0.925 a day."""
    return _signature("baseflow_index", flow, time)


def flashiness(flow: ArrayLike, *, time: Any = None) -> float:
    """The Richards-Baker index of one series, sum |x[t] - x[t-1]| / sum x (Baker et al. 2004)."""
    return _signature("flashiness", flow, time)


def _signature(name: str, flow: ArrayLike, time: Any) -> float:
    sample = _sample(flow, flow, time)
    try:
        return float(getattr(sample, name)(sample.amounts[0])[0, 0])
    except UndefinedScoreError as reason:
        warnings.warn(f"{name} is undefined: {reason}.", UndefinedScoreWarning, stacklevel=3)
        return np.nan
