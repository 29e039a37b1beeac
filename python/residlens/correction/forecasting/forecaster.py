"""A forecast for each horizon: AR(1) updating, and a blend of learners for what it leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.correction.blend import Blend
from residlens.correction.committee import Committee
from residlens.correction.corrector import Corrector, Estimate, blend_of, with_unknown_inputs
from residlens.correction.forecasting.adaptive import Feedback
from residlens.correction.forecasting.predictors import Predictors, ar1_coefficient
from residlens.correction.forecasting.targets import ROUNDING, Targets
from residlens.correction.forward import Fit, fit_forward
from residlens.correction.intervals import Intervals, calibrate
from residlens.correction.recipe import Recipe
from residlens.correction.sample import FEWEST_TIMES, Sample
from residlens.dispatch import Workers
from residlens.errors import ResidlensError, whole_number
from residlens.progress import progress
from residlens.stats.folds import Fold
from residlens.storage.stored import Stored
from residlens.table.times import ticks

MOST_HORIZONS = 60
_SLOWEST_DECAY = 0.97  # for each step without an observation


@dataclass(frozen=True, eq=False)
class Updater(Stored):
    """What was learned for one horizon, from errors that were up to about ``reach`` steps old at the target."""

    committee: Committee
    blend: Blend
    intervals: Intervals
    reach: float


@dataclass(frozen=True, eq=False)
class Forecaster(Stored):
    """Updaters by horizon, in order."""

    updaters: dict[int, Updater]
    ar1: float  # of the simulation's errors
    earlier_ar1: float  # the same in the earlier period: the learners predict what that leaves
    decay: float  # the same for those that the plain correction leaves
    learned_until: float  # a tick

    def issue(
        self, predictors: Predictors, among: np.ndarray, plain: Estimate, plain_half: np.ndarray, level: float
    ) -> pd.DataFrame:
        """A row for each forecast of the targets ``among``, on the scale that is learned.

        Where the latest observation is older than the horizon, a longer horizon's updater takes over. Beyond its
        reach, the forecast and its interval fade into those of the ``plain`` correction.
        """
        targets, horizons, frames = predictors.targets, np.array(list(self.updaters)), []
        for place, (horizon, own) in enumerate(self.updaters.items()):
            rows = np.flatnonzero(targets.at(horizon, among))
            issued = targets.issue_times(horizon, among[rows])
            last = targets.latest_known(among[rows], issued)
            age, chosen = predictors.age(among[rows], last), np.full(len(rows), place)
            if targets.issued is None:  # In an archive, each horizon has a simulation of its own.
                late = age > own.reach + 0.5
                chosen[late] = np.searchsorted(horizons, age[late] + 0.5) - 1
            carried, (learned, half, share) = predictors.carried(among[rows], last, self.ar1), np.zeros((3, len(rows)))
            for number in np.unique(chosen[last >= 0]):
                updater, used = self.updaters[horizons[number]], (chosen == number) & (last >= 0)
                sample = predictors.sample(plain.sample[rows[used]], among[rows[used]], last[used])
                learned[used] = updater.blend.apply(updater.committee.predict(sample))
                like = replace(sample, site=updater.committee.sites.nearest(sample))
                half[used] = updater.intervals.quantile(level) * updater.intervals.spread(like, learned[used])
                if updater.blend.strength:
                    learned[used] += plain.sample.simulated[rows[used]] - sample.simulated - carried[used]
                share[used] = self.decay ** np.maximum(age[used] - updater.reach - 0.1, 0)
            half = with_unknown_inputs(half, plain.input_stderr[rows], level)
            found = {
                "target": among[rows],
                "horizon": horizon,
                "issued": issued,
                "last": last,
                "residual": share * (carried + learned) + (1 - share) * plain.correction[rows],
                "learned": share * learned,
                "half": np.hypot(_part(share, half), _part(np.sqrt(1 - share**2), plain_half[rows])),
            }
            frames.append(pd.DataFrame(found))
        return pd.concat(frames, ignore_index=True)

    def adapted(self, targets: Targets, issued: pd.DataFrame, level: float) -> pd.DataFrame:
        """The forecasts, adapted to how earlier ones did. Those for the training period did too well to count."""
        design, target = targets.inputs.design, issued["target"].to_numpy()
        residual, learned, half = (issued[name].to_numpy(copy=True) for name in ("residual", "learned", "half"))
        tick, since = targets.run.tick[target], ticks(pd.Index(issued["issued"])) + ROUNDING * design.step
        truth = np.where(tick > self.learned_until, targets.inputs.residual(targets.rows[target]), np.nan)
        simulated = targets.inputs.columns[0][targets.rows[target]]
        for horizon, own in issued.groupby("horizon").indices.items():
            times, scores = (targets.site[target[own]], tick[own], since[own]), self.updaters[horizon].intervals.scores
            with np.errstate(all="ignore"):
                errors = (truth[own] - residual[own]) / half[own]
                share = Feedback(*times).share(learned[own] / half[own], errors)
                residual[own] -= (1 - share) * learned[own]
                half[own] *= Feedback(*times).widening(np.abs(truth[own] - residual[own]) / half[own], scores, level)
                # Floods are few, so their misses would be lost among the rest.
                high = simulated[own] - residual[own] > design.centre[0] + design.scale[0]
                misses, feedback = np.abs(truth - residual)[own[high]], Feedback(*(one[high] for one in times))
                half[own[high]] *= feedback.widening(misses / half[own[high]], scores, level).clip(1)
        return issued.assign(residual=residual, half=half)


def _part(share: np.ndarray, half: np.ndarray) -> np.ndarray:
    """No share of an unbounded interval is none."""
    return share * np.where(share > 0, half, 0)


def checked_horizons(horizons: Any) -> list[int]:
    """Whole numbers of steps, in order."""
    given = list(horizons) if isinstance(horizons, list | tuple | range | np.ndarray | pd.Index) else [horizons]
    found = sorted({whole_number("horizons", steps, 1, 10**6) for steps in given})
    if not 0 < len(found) <= MOST_HORIZONS:
        raise ResidlensError(f"Give from 1 to {MOST_HORIZONS} horizons, such as horizons=[1, 3, 7], not {len(found)}.")
    return found


def train_forecasters(
    targets: Targets,
    horizons: list[int],
    fits: tuple[Fit, Fit],
    correctors: tuple[Corrector, Corrector],
    recipe: Recipe,
    workers: Workers,
) -> tuple[Forecaster, Forecaster]:
    """The trial's forecaster and the final one, to go with their plain ``correctors``."""
    step, earlier = targets.run.roles.step, fits[0].sample
    predictors = Predictors(targets, ar1_coefficient(earlier.residual, earlier.site, earlier.tick / step))
    updaters: tuple[dict[int, Updater], ...] = ({}, {})
    with progress("Fitting the forecasts", len(horizons)) as advance:
        for horizon in horizons:
            among, last, reach = _learning_cases(predictors, horizon, earlier.tick.max(), recipe.seed)
            plain = correctors[1].imputer.filled(Sample.of(targets.inputs, targets.rows[among]))
            sample, later = predictors.sample(plain, among, last), plain.tick > earlier.tick.max()
            split = Fold(np.flatnonzero(~later), np.flatnonzero(later))
            both = fit_forward(sample, split, recipe, workers, screen=False)[:2]
            for found, fit in zip(updaters, both, strict=True):
                blend = blend_of(fit, recipe, targets.run.roles.dated)[0]
                intervals = calibrate(fit.held, blend.apply(fit.held.predicted), recipe.seed, adaptive=True)
                found[horizon] = Updater(fit.committee, blend, intervals, reach)
            advance(1)

    def forecaster(found: dict[int, Updater], fit: Fit, corrector: Corrector) -> Forecaster:
        held = fit.held.sample
        left = (held.residual - corrector.blend.apply(fit.held.predicted)) / held.size
        decay = min(ar1_coefficient(left, held.site, held.tick / step), _SLOWEST_DECAY)
        ar1 = ar1_coefficient(fit.sample.residual, fit.sample.site, fit.sample.tick / step)
        return Forecaster(found, ar1, predictors.ar1, decay, float(fit.sample.tick.max()))

    return forecaster(updaters[0], fits[0], correctors[0]), forecaster(updaters[1], fits[1], correctors[1])


def _learning_cases(
    predictors: Predictors, horizon: int, split: float, seed: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """The targets whose latest known error is about as fresh as usual, in order; those errors; and their reach."""
    targets = predictors.targets
    among = targets.scored(horizon, seed)
    last = targets.latest_known(among, targets.issue_times(horizon, among))
    age, tick = predictors.age(among, last), targets.run.tick[among]
    usual = age[(last >= 0) & (tick <= split)]
    reach = max(2 * float(np.median(usual)) - horizon, horizon) if len(usual) else 0.0
    fresh = age <= reach + 0.5
    if len(np.unique(tick[fresh & (tick <= split)])) < FEWEST_TIMES or not (fresh & (tick > split)).any():
        raise ResidlensError(
            f"Too few rows have both an observation and another {horizon} steps before it, in the earlier period or in "
            "the later one. Leave that horizon out, or give a longer record."
        )
    return among[fresh], last[fresh], reach
