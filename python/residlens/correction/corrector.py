"""A fitted corrector: from inputs to a predicted residual and the half-width of its interval."""

from dataclasses import dataclass, replace

import numpy as np

from residlens.correction.blend import Blend, choose_blend, site_shares, stacked
from residlens.correction.committee import Committee
from residlens.correction.forward import Fit
from residlens.correction.imputation import DONOR_FREEDOM, Imputer
from residlens.correction.intervals import Intervals, calibrate, error_scale
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.correction.spread import Stretch
from residlens.storage.stored import Stored


@dataclass(frozen=True, eq=False)
class Estimate:
    """The predicted residual of some rows, and what its interval is made of."""

    sample: Sample  # with its unknown inputs estimated
    each: np.ndarray  # rows x candidates
    correction: np.ndarray
    spread: np.ndarray  # of the error, as a multiple of the conformal quantile
    imputed: np.ndarray  # whether any input had to be estimated
    input_stderr: np.ndarray
    site_stderr: np.ndarray


@dataclass(frozen=True, eq=False)
class Corrector(Stored):
    """Corrected = simulated - the blend's residual."""

    committee: Committee
    blend: Blend
    intervals: Intervals
    imputer: Imputer
    site_shares: np.ndarray  # of the blend, by site; the last is for any other
    stretch: Stretch | None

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
        correction = correction * self.site_shares[sample.site]
        correction = self.stretch.apply(sample, correction) if self.stretch else correction
        spread = self.intervals.spread(replace(sample, site=sites.nearest(sample)), correction)
        return Estimate(sample, each, correction, spread, lacking, input_stderr, site_stderr)

    def half_width(self, found: Estimate, beyond: np.ndarray | float, level: float) -> np.ndarray:
        """It grows with the distance ``beyond`` the training range."""
        sites = len(self.committee.sites.known)
        half = self.intervals.quantile(level) * found.spread
        if found.site_stderr.any():
            half = np.hypot(half, _t(max(sites - 1, 2), level) * np.sqrt(1 + 1 / sites) * found.site_stderr)
        half = with_unknown_inputs(half, found.input_stderr, level) * (1 + beyond)
        scale = error_scale(found.sample, found.correction)
        return self.intervals.drift.widened(half / scale, found.sample.tick) * scale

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
        scale, stderr = committee.target.scale * sample.size, np.empty(len(correction))
        between = sites.on_line(sample.place) & ~sites.past_the_ends(sample.place)
        if not between.all():
            here = np.column_stack([self.blend.apply(each) for each in committee.at_known_sites(sample[~between])])
            least = sites.offsets[sites.known].std(ddof=1) * scale[~between]
            stderr[~between] = np.maximum(here.std(axis=1, ddof=1), least)
        if between.any():
            first, second, share = sites.neighbours(sample.place[between])
            step = self.blend.apply(committee.at(sample[between], first) - committee.at(sample[between], second))
            # The change may come anywhere between the two, as at a thermocline.
            stderr[between] = np.hypot(step * np.sqrt(share * (1 - share)), sites.scatter * scale[between])
        return stderr


def with_unknown_inputs(half: np.ndarray, stderr: np.ndarray, level: float) -> np.ndarray:
    """Half-widths that also allow for the inputs that had to be estimated."""
    return np.hypot(half, _t(DONOR_FREEDOM, level) * stderr)


def _t(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return stdtrit(freedom, (1 + level) / 2)


def blend_of(fit: Fit, recipe: Recipe, dated: bool) -> tuple[Blend, list[float]]:
    """The blend and its factors. Without shrinkage, it is the learners' whole correction."""
    if recipe.shrink:
        return choose_blend(fit.held, fit.sample, dated)
    return stacked(fit.held, len(recipe.learners)), [1.0, 1.0, 1.0]


def corrector_of(fit: Fit, blend: Blend, recipe: Recipe) -> Corrector:
    """Restore the spread, and calibrate the intervals, on held-out predictions."""
    held, stretch = fit.held, None
    correction = blend.apply(held.predicted)
    shares = site_shares(held.sample, correction) if recipe.shrink else np.ones(held.sample.sites + 1)
    correction = correction * shares[held.sample.site]
    if fit.sample.design.relative and recipe.shrink and blend.strength:
        stretch = Stretch.of(held.sample, correction)
        correction = stretch.apply(held.sample, correction)
    intervals = calibrate(held, correction, recipe.seed)
    return Corrector(fit.committee, blend, intervals, Imputer.of(fit.sample), shares, stretch)
