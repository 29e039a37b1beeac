"""A fitted corrector: from inputs to a corrected value and its interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from residlens.correction.blend import Blend, HeldOut, choose_blend
from residlens.correction.committee import Committee, fit_committees
from residlens.correction.intervals import Intervals, calibrate
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.dispatch import Workers
from residlens.storage.stored import Stored


@dataclass(frozen=True, eq=False)
class Corrector(Stored):
    """Corrected = simulated - the blend's residual, and never below ``floor``."""

    committee: Committee
    blend: Blend
    intervals: Intervals
    floor: float

    def correction(self, X: np.ndarray, site: np.ndarray) -> np.ndarray:
        """The predicted residual."""
        return self.blend.apply(self.committee.predict(X, site)) if self.blend.strength else np.zeros(len(X))

    def half_width(
        self, X: np.ndarray, site: np.ndarray, correction: np.ndarray, beyond: np.ndarray, level: float
    ) -> np.ndarray:
        """The conformal half-width. It grows at an unseen site, and with the distance ``beyond`` the training range."""
        half = self.intervals.half_width(X, site, correction, level)
        unseen = ~np.isin(site, self.committee.known)
        if unseen.any():
            sites = len(self.committee.known)
            reach = stdtrit(max(sites - 1, 2), (1 + level) / 2) * np.sqrt(1 + 1 / sites)
            half[unseen] = np.hypot(half[unseen], reach * self._between_sites(X[unseen], correction[unseen]))
        return half * (1 + beyond)

    def bounds(self, simulated: np.ndarray, correction: np.ndarray, half: np.ndarray) -> dict[str, np.ndarray]:
        """The columns corrected, lower and upper."""
        corrected = np.maximum(simulated - correction, self.floor)
        lower = np.maximum(simulated - correction - half, self.floor)
        return {"corrected": corrected, "lower": lower, "upper": corrected + half}

    def _between_sites(self, X: np.ndarray, correction: np.ndarray) -> np.ndarray:
        """How far the residual differs from site to site. One site cannot say, so all of its correction is in doubt."""
        committee = self.committee
        if len(committee.known) == 1:
            return np.abs(correction)
        here = np.column_stack([self.blend.apply(each) for each in committee.at_known_sites(X)]).std(axis=1, ddof=1)
        return np.maximum(here, committee.offsets[committee.known].std(ddof=1) * committee.target.scale)


def train(sample: Sample, observed: np.ndarray, recipe: Recipe, workers: Workers) -> Corrector:
    """Fit the learners to ``sample``. Then blend, shrink and calibrate them on each period in turn."""
    (committee,) = fit_committees(sample, [np.arange(len(sample.X))], recipe, workers)
    held = _cross_predict(sample, recipe.settled(committee.found), workers)
    blend = choose_blend(held, recipe.shrink)
    intervals = calibrate(held, blend.apply(held.predicted), recipe.seed)
    return Corrector(committee, blend, intervals, 0.0 if observed.min() >= 0 else -np.inf)


def _cross_predict(sample: Sample, recipe: Recipe, workers: Workers) -> HeldOut:
    folds = sample.folds()
    predicted, period = np.empty((len(sample.X), len(recipe.learners))), np.empty(len(sample.X), int)
    for number, committee in enumerate(fit_committees(sample, [fold.train for fold in folds], recipe, workers)):
        rows = folds[number].test
        predicted[rows], period[rows] = committee.predict(sample.X[rows], sample.site[rows]), number
    return HeldOut(sample, predicted, period)
