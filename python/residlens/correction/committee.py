"""Every candidate correction, fitted to the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from residlens.correction.baselines import BASELINES, fit_baselines, predict_baselines
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.correction.sites import Sites
from residlens.dispatch import LOCAL, Workers, one_core_each
from residlens.learners import catalogue
from residlens.learners.forms import ZScores, form_of
from residlens.learners.quick import QUICK
from residlens.progress import progress
from residlens.storage.stored import Stored

_MARGIN = 0.25  # of an input's training range


class Part(NamedTuple):
    """The rows and the features that one committee learns from."""

    rows: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True, eq=False)
class Committee(Stored):
    """The baselines, and the learners' stored forms, which predict the residual over its size, in z-scores."""

    forms: dict[str, Any]
    found: dict[str, dict[str, Any]]  # what each learner's search chose
    target: ZScores
    low: np.ndarray
    high: np.ndarray
    sites: Sites
    baselines: np.ndarray | None

    @property
    def names(self) -> list[str]:
        return [*(() if self.baselines is None else BASELINES), *self.forms]

    def predict(self, sample: Sample) -> np.ndarray:
        """The residual, rows x candidates. An unseen site takes after its neighbours, or else all known sites."""
        unseen, on_line = self.sites.unseen(sample.site), self.sites.on_line(sample.place)
        if not unseen.any():
            return self.at(sample, sample.site)
        predicted = np.empty((len(unseen), len(self.names)))
        if not unseen.all():
            predicted[~unseen] = self.at(sample[~unseen], sample.site[~unseen])
        if (rows := unseen & on_line).any():
            first, second, share = self.sites.neighbours(sample.place[rows])
            start = self.at(sample[rows], first)
            predicted[rows] = start + share[:, None] * (self.at(sample[rows], second) - start)
        if (rows := unseen & ~on_line).any():
            everywhere = self.at_known_sites(sample[rows])
            predicted[rows] = sum(everywhere) / len(everywhere)
        return predicted

    def at_known_sites(self, sample: Sample) -> list[np.ndarray]:
        """The predictions that these inputs would get at each known site."""
        return [self.at(sample, site) for site in self.sites.stand_ins(len(sample.X))]

    def at(self, sample: Sample, site: np.ndarray) -> np.ndarray:
        """The predictions for these inputs, each at a known site."""
        # Trees level off outside their data. This holds the others to nearly the same, but lets floods be scaled.
        held = sample.X.clip(self.low, self.high)
        inputs = self.sites.with_site(held, site)
        learned = self.target.undo(np.column_stack([form.predict(inputs) for form in self.forms.values()]))
        learned *= sample.size[:, None]
        if self.baselines is None:
            return learned
        plain = predict_baselines(self.baselines, sample, sample.X if sample.design.relative else held, site)
        return np.column_stack([plain, learned])


def fit_committees(sample: Sample, parts: Sequence[Part], recipe: Recipe, workers: Workers) -> Iterator[Committee]:
    """A committee for each of ``parts``."""
    # A user's estimator may call R, and a search has threads of its own.
    threads = all(name in QUICK or "settings" in (given or {}) for name, given in recipe.learners.items())
    with progress("Fitting the learners", len(parts)) as advance, one_core_each():
        for committee in (LOCAL if recipe.own else workers).map(_fit, (sample, recipe), parts, threads=threads):
            advance(1)
            yield committee


def _fit(shared: tuple[Sample, Recipe], part: Part) -> Committee:
    sample, recipe = shared[0].narrowed(part.columns)[part.rows], shared[1]
    relative, low, high = sample.residual / sample.size, sample.X.min(axis=0), sample.X.max(axis=0)
    target, margin = ZScores.of(relative), _MARGIN * (high - low)
    sites = Sites.of(sample, target.apply(relative))
    X, folds = sites.with_site(sample.X, sample.site), replace(sample, residual=relative).folds()
    y, forms = unitless(target.apply(relative)), {}
    found: dict[str, dict[str, Any]] = {}
    for name in recipe.learners:
        if name in QUICK:
            forms[name], found[name] = QUICK[name](X, y, folds, recipe.seed), {}
        else:
            estimator = catalogue.fit(recipe.estimator(name), X, y, folds)
            forms[name], found[name] = form_of(estimator), getattr(estimator, "settled_", {})
    return Committee(forms, found, target, low - margin, high + margin, sites, fit_baselines(sample))


def unitless(scores: np.ndarray) -> np.ndarray:
    """Rounding to float32 makes a fit the same in any units."""
    return scores.round(9).astype(np.float32).astype(float)
