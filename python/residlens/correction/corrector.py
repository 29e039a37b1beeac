"""A fitted corrector: from inputs to a corrected value and its interval."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from residlens.correction.blend import Blend, HeldOut, choose_blend
from residlens.correction.committee import Committee, fit_committees
from residlens.correction.imputation import DONOR_FREEDOM, Imputer
from residlens.correction.intervals import Intervals, calibrate
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.dispatch import Workers
from residlens.storage.stored import Stored


@dataclass(frozen=True, eq=False)
class Estimate:
    """The predicted residual of some rows, and what its interval is made of."""

    tick: np.ndarray
    each: np.ndarray  # rows x learners
    correction: np.ndarray
    size: np.ndarray  # of the error, as a multiple of the conformal quantile
    unknown: np.ndarray  # whether any input had to be estimated
    input_stderr: np.ndarray
    site_stderr: np.ndarray


@dataclass(frozen=True, eq=False)
class Corrector(Stored):
    """Corrected = simulated - the blend's residual, and never below ``floor``."""

    committee: Committee
    blend: Blend
    intervals: Intervals
    imputer: Imputer
    floor: float

    def estimate(self, sample: Sample) -> Estimate:
        """Predict the residual from the inputs of ``sample``."""
        unknown, sites = self.imputer.find(sample), self.committee.sites
        sample = self.imputer.filled(sample)
        each = self.committee.predict(sample)
        correction, input_stderr, site_stderr = self.blend.apply(each), np.zeros(len(each)), np.zeros(len(each))
        if (lacking := unknown.any(axis=1)).any() and self.blend.strength:
            input_stderr[lacking] = self._input_stderr(sample[lacking], unknown[lacking], correction[lacking])
        if (unseen := sites.unseen(sample.site)).any():
            site_stderr[unseen] = self._site_stderr(sample[unseen], correction[unseen])
        like = np.where(unseen, -1, sample.site)
        if (between := unseen & sites.on_line(sample.place)).any():
            first, second, share = sites.neighbours(sample.place[between])
            like[between] = np.where(share < 0.5, first, second)
        size = self.intervals.relative_size(sample.X, like, correction)
        return Estimate(sample.tick, each, correction, size, lacking, input_stderr, site_stderr)

    def bounds(self, simulated: np.ndarray, found: Estimate, beyond: np.ndarray, level: float) -> dict[str, np.ndarray]:
        """The columns corrected, lower and upper. The width grows with the distance ``beyond`` the training range."""
        sites, tail = len(self.committee.sites.known), (1 + level) / 2
        reach = stdtrit(max(sites - 1, 2), tail) * np.sqrt(1 + 1 / sites)
        stderr = np.hypot(stdtrit(DONOR_FREEDOM, tail) * found.input_stderr, reach * found.site_stderr)
        half = np.hypot(self.intervals.quantile(level) * found.size, stderr) * (1 + beyond)
        half = self.intervals.drift.widened(half, found.tick)
        corrected = np.maximum(simulated - found.correction, self.floor)
        lower = np.maximum(simulated - found.correction - half, self.floor)
        return {"corrected": corrected, "lower": lower, "upper": corrected + half}

    def _input_stderr(self, sample: Sample, unknown: np.ndarray, correction: np.ndarray) -> np.ndarray:
        """How far the correction moves over the values that the unknown inputs might have had."""
        others = (self.committee.predict(replace(sample, X=X)) for X in self.imputer.alternatives(sample.X, unknown))
        moves = [(self.blend.apply(each) - correction) ** 2 for each in others]
        return np.sqrt(sum(moves) / len(moves))

    def _site_stderr(self, sample: Sample, correction: np.ndarray) -> np.ndarray:
        """How far the residual differs from site to site. One site cannot say, so all of its correction is in doubt."""
        committee, sites = self.committee, self.committee.sites
        if len(sites.known) == 1:
            return np.abs(correction)
        here = np.column_stack([self.blend.apply(each) for each in committee.at_known_sites(sample.X)])
        stderr = np.maximum(here.std(axis=1, ddof=1), sites.offsets[sites.known].std(ddof=1) * committee.target.scale)
        if (between := sites.on_line(sample.place) & ~sites.past_the_ends(sample.place)).any():
            first, second, share = sites.neighbours(sample.place[between])
            step = self.blend.apply(committee.at(sample.X[between], first) - committee.at(sample.X[between], second))
            # The change may come anywhere between the two, as at a thermocline.
            stderr[between] = np.hypot(step * np.sqrt(share * (1 - share)), sites.scatter * committee.target.scale)
        return stderr


def train(sample: Sample, observed: np.ndarray, recipe: Recipe, workers: Workers) -> Corrector:
    """Fit the learners to ``sample``. Then blend, shrink and calibrate them on each period in turn."""
    (committee,) = fit_committees(sample, [np.arange(len(sample.X))], recipe, workers)
    held = _cross_predict(sample, recipe.settled(committee.found), workers)
    blend = choose_blend(held, recipe.shrink)
    intervals = calibrate(held, blend.apply(held.predicted), recipe.seed)
    floor = 0.0 if observed.min() >= 0 else -np.inf
    return Corrector(committee, blend, intervals, Imputer.of(sample), floor)


def _cross_predict(sample: Sample, recipe: Recipe, workers: Workers) -> HeldOut:
    folds = sample.folds()
    predicted, period = np.empty((len(sample.X), len(recipe.learners))), np.empty(len(sample.X), int)
    for number, committee in enumerate(fit_committees(sample, [fold.train for fold in folds], recipe, workers)):
        rows = folds[number].test
        predicted[rows], period[rows] = committee.predict(sample[rows]), number
    return HeldOut(sample, predicted, period)
