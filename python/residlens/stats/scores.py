"""The registry of scores. Each is defined once here, for one run or a block of them.

In the definitions, o is observed and s is simulated. Every signed score is positive where the model is too high, too
late or too flashy; ``fdc_low`` alone keeps its paper's sign.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.stats.sample import Sample, UndefinedScoreError

Formula = Callable[[Sample], np.ndarray]
# The scale on which a score's interval is symmetric, and the way back. It keeps the interval within the score's range.
Link = tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]
_PLAIN: Link = (np.positive, np.positive)
_POSITIVE: Link = (np.log, np.exp)
_UP_TO_ONE: Link = (lambda score: -np.log1p(-score), lambda value: -np.expm1(-value))
_CORRELATION: Link = (np.arctanh, np.tanh)
_SHARE: Link = (lambda share: np.arctanh(2 * share - 1), lambda value: (np.tanh(value) + 1) / 2)


@dataclass(frozen=True)
class Score:
    """One score, and how to read it."""

    name: str
    label: str
    definition: str
    formula: Formula
    direction: str  # which is better: "higher", "lower", or "nearer" to ``best``
    best: float
    link: Link | None  # None: it rests on a single extreme, and has no interval
    amounts: bool  # it suits only amounts, such as flows
    power: float | None  # of the mean that pools it over rows, for a score in the quantity's units

    def loss(self, values: Any) -> Any:
        """The distance from the best value: lower is better, whatever the direction."""
        return abs(values - self.best)

    def __call__(self, sample: Sample) -> np.ndarray:
        """The score of each run, NaN where it is not finite. Raises UndefinedScoreError where no run could have one."""
        with np.errstate(all="ignore"):
            found = self.formula(sample)
            return np.where(np.isfinite(found) & np.isfinite(sample.mse), found, np.nan)


SCORES: dict[str, Score] = {}


def _score(
    label: str, direction: str, best: float, link: Link | None, *, amounts: bool = False, power: float | None = None
) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        name, definition = formula.__name__.lstrip("_"), " ".join((formula.__doc__ or "").split())
        SCORES[name] = Score(name, label, definition, formula, direction, best, link, amounts, power)
        return formula

    return register


def score_block(
    names: Iterable[str],
    observed: np.ndarray,
    simulated: np.ndarray,
    *,
    times: pd.Index | None = None,
    threshold: float | None = None,
) -> dict[str, np.ndarray]:
    """Scores of one site's runs: a value for each column of ``simulated``, which is rows x runs.

    ``observed`` is finite, and the rows are in order of time. A score that is undefined is NaN, as is every score
    of a run with a missing value.
    """
    sample = Sample(observed, np.asarray(simulated, dtype=float).T, times, threshold)
    return {name: values[:, 0] for name, values in evaluate(names, sample)[0].items()}


def evaluate(names: Iterable[str], sample: Sample) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Each score of a sample, and why those that are NaN for its first run are so."""
    found, reasons = {}, {}
    for name in names:
        try:
            if not len(sample.observed):
                raise UndefinedScoreError("no row has both an observed and a simulated value")
            found[name] = SCORES[name](sample)
            if np.isnan(found[name][:1, 0]).any():
                flat = np.ptp(sample.simulated[0]) == 0
                reasons[name] = "the simulation is constant" if flat else "it would divide by zero, or take its log"
        except UndefinedScoreError as reason:
            found[name] = np.full((len(sample.simulated), 1 + len(sample.blocks or ())), np.nan)
            reasons[name] = str(reason)
    return found, reasons


def _efficiency(*ratios: np.ndarray) -> np.ndarray:
    return 1 - np.sqrt(sum((ratio - 1) ** 2 for ratio in ratios))


def _percent(observed: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    return 100 * (simulated / np.where(np.isfinite(observed), observed, np.nan) - 1)


@_score("RMSE", "lower", 0, _POSITIVE, power=2)
def _rmse(sample: Sample) -> np.ndarray:
    """Root mean squared error."""
    return np.sqrt(sample.mse)


@_score("MAE", "lower", 0, _POSITIVE, power=1)
def _mae(sample: Sample) -> np.ndarray:
    """Mean absolute error."""
    return sample.mean(np.abs(sample.error))


@_score("Largest error", "lower", 0, None, power=np.inf)
def _max_error(sample: Sample) -> np.ndarray:
    """The largest absolute error."""
    return np.abs(sample.error).max(axis=1, keepdims=True)


@_score("Bias", "nearer", 0, _PLAIN, power=1)
def _bias(sample: Sample) -> np.ndarray:
    """Mean of simulated minus observed: positive where the model is too high."""
    return sample.mean(sample.error if sample.expected is None else sample.simulated - sample.expected)


@_score("NSE", "higher", 1, _UP_TO_ONE)
def _nse(sample: Sample) -> np.ndarray:
    """Nash-Sutcliffe efficiency, 1 - MSE / var(o). A bias lowers it."""
    return 1 - sample.mse / sample.variance


@_score("KGE", "higher", 1, _UP_TO_ONE)
def _kge(sample: Sample) -> np.ndarray:
    """Kling-Gupta efficiency (Gupta et al. 2009): 1 less the distance of r, alpha and beta from (1, 1, 1)."""
    return _efficiency(sample.correlation, sample.spread_ratio, sample.mean_ratio)


@_score("r²", "higher", 1, _SHARE)
def _r2(sample: Sample) -> np.ndarray:
    """The squared Pearson correlation. Unlike NSE, it is blind to bias and scale."""
    return sample.correlation**2


@_score("nRMSE (%)", "lower", 0, _POSITIVE)
def _nrmse(sample: Sample) -> np.ndarray:
    """RMSE as a percentage of the observations' range (max - min), unrounded."""
    return 100 * np.sqrt(sample.mse) / sample.range


@_score("Percent bias", "nearer", 0, _PLAIN, amounts=True)
def _pbias(sample: Sample) -> np.ndarray:
    """100 sum(s - o) / sum(o): positive where the model is too high, as in hydroGOF."""
    return 100 * (sample.mean_ratio - 1)


@_score("Correlation (KGE r)", "higher", 1, _CORRELATION)
def _kge_r(sample: Sample) -> np.ndarray:
    """Pearson's correlation."""
    return sample.correlation


@_score("Ratio of spreads (KGE alpha)", "nearer", 1, _POSITIVE)
def _kge_alpha(sample: Sample) -> np.ndarray:
    """sd(s) / sd(o): below 1 where the model varies too little."""
    return sample.spread_ratio


@_score("Ratio of means (KGE beta)", "nearer", 1, _PLAIN, amounts=True)
def _kge_beta(sample: Sample) -> np.ndarray:
    """mean(s) / mean(o)."""
    return sample.mean_ratio


@_score("KGE'", "higher", 1, _UP_TO_ONE, amounts=True)
def _kge_prime(sample: Sample) -> np.ndarray:
    """KGE with the ratio of coefficients of variation for alpha (Kling et al. 2012)."""
    return _efficiency(sample.correlation, sample.spread_ratio / sample.mean_ratio, sample.mean_ratio)


@_score("Non-parametric KGE", "higher", 1, _UP_TO_ONE, amounts=True)
def _kge_np(sample: Sample) -> np.ndarray:
    """KGE with Spearman's correlation, and the overlap of the normalised duration curves (Pool et al. 2018)."""
    spearman, area = sample.curves[4]
    return _efficiency(spearman, 1 - area / 2, sample.mean_ratio)


@_score("Log NSE", "higher", 1, _UP_TO_ONE, amounts=True)
def _log_nse(sample: Sample) -> np.ndarray:
    """NSE of log(x + mean(o) / 100), which weighs low values (Pushpalatha et al. 2012)."""
    return _nse(sample.logarithms)


@_score("Skill over the seasonal mean", "higher", 1, _UP_TO_ONE)
def _seasonal_skill(sample: Sample) -> np.ndarray:
    """1 - MSE / MSE of the climatology (Schaefli and Gupta 2007): other years' mean within 15 days of the date."""
    benchmark = sample.climatology - sample.observed
    known = np.isfinite(benchmark)
    return 1 - sample.total(sample.error**2 * known) / sample.total(np.where(known, benchmark, 0) ** 2)


@_score("High-flow bias, FHV (%)", "nearer", 0, _PLAIN, amounts=True)
def _fdc_high(sample: Sample) -> np.ndarray:
    """Percent bias in the volume of the duration curve's highest 2% (Yilmaz et al. 2008)."""
    return _percent(*sample.curves[0])


@_score("Mid-slope bias, FMS (%)", "nearer", 0, _PLAIN, amounts=True)
def _fdc_mid(sample: Sample) -> np.ndarray:
    """Percent bias in the log duration curve's slope from 20% to 70% exceedance (Yilmaz et al. 2008)."""
    return _percent(*sample.curves[1])


@_score("Low-flow shape, FLV (%)", "nearer", 0, None, amounts=True)
def _fdc_low(sample: Sample) -> np.ndarray:
    """Minus the percent bias in sum(log x - log min x) over the lowest 30% (Yilmaz et al. 2008).

    It is positive where the curve's tail is too flat, and blind to its level.
    """
    return -_percent(*sample.curves[2])


@_score("Low-flow bias (%)", "nearer", 0, _PLAIN, amounts=True)
def _low_flow_bias(sample: Sample) -> np.ndarray:
    """Percent bias in the volume of the duration curve's lowest 30%."""
    return _percent(*sample.curves[3])


@_score("Annual peak bias (%)", "nearer", 0, _PLAIN, amounts=True)
def _peak_bias(sample: Sample) -> np.ndarray:
    """Percent bias in the mean of the calendar years' maxima (Mizukami et al. 2019), with its sign."""
    return _percent(*map(sample.annual_maximum, sample.amounts))


@_score("Annual peak timing (steps)", "nearer", 0, _PLAIN, amounts=True)
def _peak_timing(sample: Sample) -> np.ndarray:
    """Mean steps from each year's observed peak to the highest simulated value within a week: late is positive."""
    return sample.peak_lag


@_score("Baseflow index, difference", "nearer", 0, _PLAIN, amounts=True)
def _baseflow_bias(sample: Sample) -> np.ndarray:
    """The baseflow index of s less that of o, by three passes of Lyne and Hollick's filter at 0.925 a day."""
    observed, simulated = map(sample.baseflow_index, sample.amounts)
    return simulated - observed


@_score("Flashiness bias (%)", "nearer", 0, _PLAIN, amounts=True)
def _flashiness_bias(sample: Sample) -> np.ndarray:
    """Percent bias in the Richards-Baker index, sum |x[t] - x[t-1]| / sum x (Baker et al. 2004)."""
    return _percent(*map(sample.flashiness, sample.amounts))


@_score("Hit rate", "higher", 1, _SHARE, amounts=True)
def _hit_rate(sample: Sample) -> np.ndarray:
    """Of the steps observed above the threshold, the share simulated above it. By default a tenth of o exceeds it."""
    observed, _, both = sample.exceedances
    if not observed[0, 0]:
        raise UndefinedScoreError("no observation is above the threshold")
    return both / observed


@_score("False alarm ratio", "lower", 0, _SHARE, amounts=True)
def _false_alarm_ratio(sample: Sample) -> np.ndarray:
    """Of the steps simulated above the threshold, the share not observed above it."""
    _, simulated, both = sample.exceedances
    if not simulated[:, 0].any():
        raise UndefinedScoreError("no simulated value is above the threshold")
    return 1 - both / simulated
