"""Every learner, fitted to the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from residlens.correction.recipe import QUICK, Recipe
from residlens.correction.sample import Sample
from residlens.correction.sites import Sites
from residlens.dispatch import LOCAL, Workers, one_core_each
from residlens.learners import catalogue
from residlens.learners.forms import ZScores, form_of
from residlens.progress import progress
from residlens.storage.stored import Stored

_MARGIN = 0.25  # of an input's training range


@dataclass(frozen=True, eq=False)
class Committee(Stored):
    """Stored forms of the learners, which predict the residual in z-scores."""

    forms: dict[str, Any]
    found: dict[str, dict[str, Any]]  # what each learner's search chose
    target: ZScores
    low: np.ndarray
    high: np.ndarray
    sites: Sites

    def predict(self, sample: Sample) -> np.ndarray:
        """The residual, rows x learners. An unseen site takes after its neighbours, or else after all known sites."""
        X, unseen, on_line = sample.X, self.sites.unseen(sample.site), self.sites.on_line(sample.place)
        predicted = np.empty((len(X), len(self.forms)))
        if not unseen.all():
            predicted[~unseen] = self.at(X[~unseen], sample.site[~unseen])
        if (rows := unseen & on_line).any():
            first, second, share = self.sites.neighbours(sample.place[rows])
            start = self.at(X[rows], first)
            predicted[rows] = start + share[:, None] * (self.at(X[rows], second) - start)
        if (rows := unseen & ~on_line).any():
            everywhere = self.at_known_sites(X[rows])
            predicted[rows] = sum(everywhere) / len(everywhere)
        return predicted

    def at_known_sites(self, X: np.ndarray) -> list[np.ndarray]:
        """The predictions that these inputs would get at each known site."""
        return [self.at(X, site) for site in self.sites.stand_ins(len(X))]

    def at(self, X: np.ndarray, site: np.ndarray) -> np.ndarray:
        """The predictions for these inputs, each at a known site."""
        # Trees level off outside their data. This holds the other learners to nearly the same.
        inputs = self.sites.with_site(X.clip(self.low, self.high), site)
        return self.target.undo(np.column_stack([form.predict(inputs) for form in self.forms.values()]))


def fit_committees(
    sample: Sample, parts: Sequence[np.ndarray], recipe: Recipe, workers: Workers
) -> Iterator[Committee]:
    """A committee for each set of rows in ``parts``."""
    jobs = [(rows, name) for rows in parts for name in recipe.learners]
    # A user's estimator may call R, and a search has threads of its own.
    threads = all(name in QUICK or "settings" in (given or {}) for name, given in recipe.learners.items())
    fits = (LOCAL if recipe.own else workers).map(_fit, (sample, recipe), jobs, threads=threads)
    with progress("Fitting the learners", len(jobs)) as advance, one_core_each():
        for rows in parts:
            forms, found = {}, {}
            for name in recipe.learners:
                forms[name], found[name] = next(fits)
                advance(1)
            yield replace(_unfitted(sample[rows]), forms=forms, found=found)


def _unfitted(sample: Sample) -> Committee:
    target, low, high = ZScores.of(sample.residual), sample.X.min(axis=0), sample.X.max(axis=0)
    margin = _MARGIN * (high - low)
    return Committee({}, {}, target, low - margin, high + margin, Sites.of(sample, target.apply(sample.residual)))


def _fit(shared: tuple[Sample, Recipe], job: tuple[np.ndarray, str]) -> tuple[Any, dict[str, Any]]:
    (sample, recipe), (rows, name) = shared, job
    sample = sample[rows]
    frame = _unfitted(sample)
    X = frame.sites.with_site(sample.X, sample.site)
    # Rounding to float32 makes the fit the same in any units.
    target = frame.target.apply(sample.residual).round(9).astype(np.float32).astype(float)
    estimator = catalogue.fit(recipe.estimator(name), X, target, sample.folds())
    return form_of(estimator), getattr(estimator, "settled_", {})
