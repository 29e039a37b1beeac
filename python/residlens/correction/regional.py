"""Ungauged sites. Whole sites are held out, and their later rows are predicted from the other sites' earlier ones.

Depths and distances along a line take after their neighbours, and are only scored. Other sites get a corrector of
their own, which tells sites apart by their inputs and attributes alone. The held-out sites set its weights, its
strength and its intervals.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.correction.blend import Blend, HeldOut, stacked
from residlens.correction.committee import Part, fit_committees
from residlens.correction.corrector import Corrector, corrector_of
from residlens.correction.design import Inputs
from residlens.correction.drift import Drift
from residlens.correction.forward import Fit
from residlens.correction.recipe import Recipe
from residlens.correction.sample import Sample
from residlens.correction.spread import Stretch
from residlens.dispatch import Workers
from residlens.stats.folds import Fold, site_folds
from residlens.stats.scores import score_block

FEWEST_SITES = 3
HARM = 1.02  # times the RMSE
_FOLDS = 5
_SHARES = np.linspace(0, 1, 21)
_HARMED = 0.1  # of new sites, at most
_BY_CHANCE = 0.05


@dataclass(frozen=True, eq=False)
class Ungauged:
    """The corrector for new sites, if they need their own; and what held-out sites got for some of their ``rows``."""

    corrector: Corrector | None
    rows: np.ndarray
    corrected: np.ndarray


def for_new_sites(
    inputs: Inputs,
    rows: np.ndarray,
    split: Fold,
    correctors: tuple[Corrector, Corrector],
    recipe: Recipe,
    workers: Workers,
) -> Ungauged | None:
    """None where there are too few sites to hold any out. ``correctors`` are the trial's and the final one.

    Where the gauged sites are left as they are, so are new ones.
    """
    site, on_trial, safe = inputs.site_codes(rows), correctors[0], bool(correctors[1].blend.strength)
    later = np.isin(np.arange(len(rows)), split.test)
    folds = [Fold(one.train[~later[one.train]], one.test[later[one.test]]) for one in site_folds(site, _FOLDS)]
    folds = [one for one in folds if len(one.test)]
    if min(len(np.unique(site[later])), len(np.unique(site[~later]))) < FEWEST_SITES or not all(
        len(np.unique(inputs.record.tick[rows[one.train]])) > 2 for one in folds
    ):
        return None
    in_line, sample = on_trial.committee.sites.line is not None, Sample.of(inputs, rows)
    unseen = Inputs(inputs.design, inputs.record, gauged=False)
    asked = Sample.of(unseen, rows)
    if not in_line:
        sample, asked = sample.pooled(), asked.pooled()
    everything = np.arange(sample.X.shape[1])
    parts = [Part(one.train, everything) for one in folds] + [Part(np.arange(len(rows)), everything)] * (not in_line)
    committees = list(fit_committees(sample, parts, recipe, workers))
    predicted, fold = np.empty((len(rows), len(committees[0].names))), np.full(len(rows), -1)
    for number, one in enumerate(folds):
        predicted[one.test], fold[one.test] = committees[number].predict(asked[one.test]), number
    held, site, rows = HeldOut(asked, predicted, fold)[later], site[later], rows[later]
    if in_line:
        return Ungauged(None, rows, unseen.restored(rows, on_trial.blend.apply(held.predicted)))

    correction = np.empty(len(rows))
    for number in range(len(folds)):  # A site has no say in the blend that it is scored with.
        own, others = held.fold == number, held.fold != number
        blend = _blend(held[others], site[others], recipe, safe)
        stretch = _stretch(held[others].sample, blend.apply(held.predicted[others]), recipe)
        correction[own] = stretch.apply(held[own].sample, blend.apply(held.predicted[own]))
    corrector = corrector_of(Fit(committees[-1], sample, held), _blend(held, site, recipe, safe), recipe)
    # The later period alone is too short to show a drift.
    intervals = replace(corrector.intervals, drift=Drift())
    corrector = replace(corrector, intervals=intervals)
    return Ungauged(corrector, rows, unseen.restored(rows, correction))


def _stretch(sample: Sample, correction: np.ndarray, recipe: Recipe) -> Stretch:
    stretch = Stretch.of(sample, correction)
    return stretch if sample.design.relative and recipe.shrink else replace(stretch, gain=0 * stretch.gain)


def _blend(held: HeldOut, site: np.ndarray, recipe: Recipe, allowed: bool) -> Blend:
    """The largest share of the best blend that a new site is unlikely to be harmed by, and that keeps the median KGE.

    With x the n sites' log RMSE ratios, a new site's is below mean(x) + t(n - 1) sd(x) sqrt(1 + 1 / n).
    Where errors share one unit, as temperatures do, a gain at one site makes up for a loss at another. There it is
    enough that the sites' mean gain in squared error is beyond chance.
    """
    from scipy.special import stdtrit

    if not recipe.shrink:
        return stacked(held, len(recipe.learners))
    blend, sample = stacked(held), held.sample
    if one_unit := sample.design.scaling.shared and not sample.design.scaling.amount:
        blend = Blend(blend.weights)  # Stacking would shrink a common bias: the others' mean leans away from a site's.
    whole, observed = blend.apply(held.predicted), sample.simulated - sample.residual
    corrected = [sample.simulated - _stretch(sample, s * whole, recipe).apply(sample, s * whole) for s in _SHARES[1:]]
    runs = np.column_stack([sample.simulated, *corrected])
    by_site = [
        score_block(["rmse", "kge"], observed[own], runs[own]) for own in (site == one for one in np.unique(site))
    ]
    rmse, kge = (pd.DataFrame([scores[name] for scores in by_site]) for name in ("rmse", "kge"))
    ratios = np.log(rmse[rmse[0] > 0].div(rmse[0], axis=0).dropna().clip(lower=1e-9))
    sites = max(len(ratios), 1)
    safe = ratios.mean() + stdtrit(sites - 1, 1 - _HARMED) * ratios.std() * np.sqrt(1 + 1 / sites) <= np.log(HARM)
    safe &= ratios.mean() < 0
    if one_unit:
        gains = (rmse**2).rsub(rmse[0] ** 2, axis=0)
        safe |= gains.mean() > stdtrit(len(gains) - 1, 1 - _BY_CHANCE) * gains.sem()
    if sample.design.relative:
        safe &= kge.median() >= kge.median()[0]
    return Blend(blend.weights, blend.strength * float(_SHARES[safe.to_numpy() & allowed].max(initial=0)))
