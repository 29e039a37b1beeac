"""Every score of a run, with its interval, at each site and over all of them.

Each score is taken again without each block of time, at all sites at once. That jackknife (Künsch 1989) holds for
errors with memory and for sites that err together. An interval is for the long run at these sites, not for others.
"""

import numbers
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.progress import progress
from residlens.stats.autocorrelation import persistence
from residlens.stats.blocks import Blocks, pseudovalues, time_blocks
from residlens.stats.censoring import expected_observations
from residlens.stats.margin import margins, tail_allowance
from residlens.stats.sample import Sample
from residlens.stats.scales import is_amount, site_scales
from residlens.stats.scores import SCORES, Link, evaluate
from residlens.table.contract import Run
from residlens.table.values import in_site_order, label_text

_ALPHA = 0.05
_HIDDEN_MEMORY = 1 / 32  # of the record: the errors of floods can drown a slow one, so at least this is allowed for
_SPREAD = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1}
_OF_THE_MEAN = ("bias", "pbias", "kge_beta")
_AT_THRESHOLD = ("hit_rate", "false_alarm_ratio")


@dataclass(frozen=True, eq=False)
class Scores:
    """Plain tables, to be copied into a result."""

    scores: pd.Series  # by name; ``.attrs["undefined"]`` says why any of the first eight is NaN
    intervals: pd.DataFrame  # score x (lower, upper), at 95%; NaN where the record gives none
    spread: pd.DataFrame | None  # score x (min, q25, median, q75, max) over sites; None with fewer than two
    site_scores: pd.DataFrame | None  # site x (scores, rows, <score>_lower, <score>_upper); None with no site column
    suited: list[str]  # the scores that suit the quantity and have a value: show these
    medians: list[str]  # the scores that are medians over sites; the others pool the rows


@dataclass(frozen=True, eq=False)
class SiteScores:
    """What one site adds to the scores. Sites can be scored apart, given the same blocks, and then gathered."""

    estimates: np.ndarray  # scores x (1 + blocks): of all rows, then without each block
    rows: np.ndarray  # 1 + blocks
    bounds: np.ndarray  # scores x 2
    memory: float  # the persistence of its errors
    undefined: dict[str, str]


def score_run(
    run: Run,
    *,
    simulated: np.ndarray | None = None,
    threshold: Any = None,
    others: Mapping[str, SiteScores] | None = None,
    blocks: Blocks | None = None,
) -> Scores:
    """Score a run's own simulation, or ``simulated``, which has a value for each of its sorted rows.

    Rows that lack either value are left out. ``threshold`` is a number, or one for each site by name.
    ``others`` are more sites, scored apart with the same ``blocks``.
    """
    simulated = run.simulated if simulated is None else np.asarray(simulated, dtype=float)
    paired = np.flatnonzero(np.isfinite(run.observed) & np.isfinite(simulated))
    observed, site = run.observed_against(simulated)[paired], run.site[paired]
    blocks = time_blocks(run.tick[paired], dated=run.roles.dated) if blocks is None else blocks
    parts = score_sites(run, simulated, blocks, threshold) | dict(others or {})
    amount = is_amount(observed, site, run.roles.unit)
    alike = len(parts) < 2 or not len(paired) or (not amount and _share_a_scale(observed, site, run.roles.unit))
    found = gather(parts, blocks, amount=amount, pooled=alike, thresholded=threshold is not None)
    return replace(found, site_scores=None) if run.roles.site is None else found


def score_sites(run: Run, simulated: np.ndarray, blocks: Blocks, threshold: Any) -> dict[str, SiteScores]:
    """Each site that has rows to score; or every site, if there are no blocks since none has."""
    against, names = run.observed_against(simulated), run.sites.categories
    paired = np.flatnonzero(np.isfinite(run.observed) & np.isfinite(simulated))
    thresholds, starts, parts = (
        site_thresholds(threshold, names),
        np.searchsorted(run.site[paired], range(1, len(names))),
        {},
    )
    with progress("Scoring", len(names)) as advance:
        for name, rows in zip(names, np.split(paired, starts), strict=True):
            if len(rows) or not len(blocks):
                expected = expected_observations(against[rows], simulated[rows], run.censored[rows], run.limit[rows])
                sample = Sample(
                    against[rows], simulated[None, rows], run.times[rows], thresholds[name], blocks, expected
                )
                parts[name] = score_site(sample, mean_known=expected is not None or not run.censored[rows].any())
            advance(1)
    return parts


def _share_a_scale(observed: np.ndarray, site: np.ndarray, unit: str) -> bool:
    return bool((site_scales(observed, site, unit)[np.unique(site)] == 1).all())


def score_site(sample: Sample, *, mean_known: bool = True) -> SiteScores:
    """Score one run at one site. ``sample.blocks`` are those of the whole table.

    ``mean_known`` is false where censoring hides the observations' mean: a bias is then the least that they allow.
    """
    found, undefined = evaluate(SCORES, sample)
    estimates = own = np.concatenate(list(found.values()))
    blocks = sample.blocks
    if blocks is None or not len(sample.observed):
        return SiteScores(estimates, np.zeros(estimates.shape[1]), np.full((len(SCORES), 2), np.nan), 0.0, undefined)
    if not blocks.suit(sample.tick):
        blocks = time_blocks(sample.tick, dated=isinstance(sample.times, pd.DatetimeIndex))
        own = np.concatenate(list(evaluate(SCORES, replace(sample, blocks=blocks))[0].values()))
    memory = persistence(sample.error[0], sample.tick, blocks.cycle)
    bounds = _bounds(own, blocks, memory)
    bounds[np.isin(list(SCORES), () if mean_known else _OF_THE_MEAN)] = np.nan
    return SiteScores(estimates, sample.rows[0], bounds, memory, undefined)


def gather(
    parts: Mapping[str, SiteScores], blocks: Blocks, *, amount: bool, pooled: bool, thresholded: bool = False
) -> Scores:
    """The scores over sites: medians, but with ``pooled`` those in the quantity's units are taken over all rows."""
    parts = {name: parts[name] for name in in_site_order(parts)}
    names, sites = pd.Index(list(SCORES)), list(parts.values())
    estimates, rows = np.array([site.estimates for site in sites]), np.array([site.rows for site in sites])
    several = len(sites) > 1
    medians = [name for name in names if several and not (pooled and SCORES[name].power)]
    overall, bounds, spread = estimates[0, :, 0].copy(), sites[0].bounds, None
    if several:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A score may be NaN at every site.
            joint = np.array(
                [
                    _median(values, score.link) if score.name in medians else _pool(values, rows, score.power or 1)
                    for score, values in zip(SCORES.values(), estimates.transpose(1, 0, 2), strict=True)
                ]
            )
            spread = np.nanquantile(estimates[:, :, 0], list(_SPREAD.values()), axis=0).T
        overall, bounds = joint[:, 0], _bounds(joint, blocks, float(np.median([site.memory for site in sites])))
    scores = pd.Series(overall, names)
    scores.attrs["undefined"] = undefined_notes(scores, sites[0].undefined)
    suits = [name for name in names if amount or not SCORES[name].amounts or (thresholded and name in _AT_THRESHOLD)]
    return Scores(
        scores=scores,
        intervals=pd.DataFrame(bounds, names.rename("score"), ["lower", "upper"]),
        spread=None if spread is None else pd.DataFrame(spread, names.rename("score"), list(_SPREAD)),
        site_scores=_site_table(parts),
        suited=[name for name in suits if np.isfinite(scores[name])],
        medians=medians,
    )


def undefined_notes(scores: pd.Series, reasons: Mapping[str, str]) -> list[str]:
    """Why NSE, KGE, r2 or the like is NaN. That a score of flows or seasons does not apply needs no note."""
    basic = scores.loc[:"nrmse"]
    return [f"{name} is undefined: {reasons[name]}." for name in basic.index[basic.isna()] if name in reasons]


def _median(values: np.ndarray, link: Link | None) -> np.ndarray:
    """The median over the first axis of sites x (1 + B), with leave-one-out values that are fit for a jackknife.

    Leaving out a block moves the sites too little to change their order, so that only the middle one would count.
    Each move is therefore enlarged to the size of a sampling error, sqrt(B - 1) times, and the result shrunk again.
    """
    values = values[~np.isnan(values[:, 0])]
    median, enlargement = np.median(values[:, 0]), np.sqrt(max(values.shape[1] - 2, 1))
    if link is None:
        return np.full(values.shape[1], median)
    linked = link[0](values)
    moves = np.nan_to_num(linked[:, 1:] - linked[:, :1], posinf=0, neginf=0)
    moved = np.median(linked[:, :1] + enlargement * moves, axis=0)
    return np.append(median, link[1](link[0](median) + (moved - np.median(linked[:, 0])) / enlargement))


def _pool(values: np.ndarray, rows: np.ndarray, power: float) -> np.ndarray:
    if np.isinf(power):
        return np.nanmax(values, axis=0)
    return (np.nansum(rows * values**power, axis=0) / rows.sum(axis=0)) ** (1 / power)


def _bounds(estimates: np.ndarray, blocks: Blocks, memory: float) -> np.ndarray:
    """Scores x (lower, upper), each symmetric on the scale of its link."""
    links = [(place, score.link) for place, score in enumerate(SCORES.values()) if score.link]
    bounds = np.full((len(SCORES), 2), np.nan)
    with np.errstate(all="ignore"):
        linked = np.array([forward(estimates[place]) for place, (forward, _) in links])
        values = pseudovalues(linked)
        margin = margins(values, blocks, _ALPHA, max(memory, _HIDDEN_MEMORY)) * tail_allowance(values, _ALPHA)
        ends = linked[:, :1] + np.where(np.isfinite(margin), margin, np.nan)[:, None] * [-1, 1]
        for (place, (_, back)), pair in zip(links, ends, strict=True):
            bounds[place] = back(pair)
    return np.column_stack([np.minimum(bounds[:, 0], estimates[:, 0]), np.maximum(bounds[:, 1], estimates[:, 0])])


def _site_table(parts: Mapping[str, SiteScores]) -> pd.DataFrame:
    index, sites = pd.Index(list(parts), name="site"), parts.values()
    values = pd.DataFrame(np.array([site.estimates[:, 0] for site in sites]), index, list(SCORES))
    ends = [f"{name}_{end}" for name in SCORES for end in ("lower", "upper")]
    bounds = pd.DataFrame(np.array([site.bounds.ravel() for site in sites]), index, ends)
    return pd.concat([values.assign(rows=[int(site.rows[0]) for site in sites]), bounds], axis=1)


def site_thresholds(threshold: Any, sites: pd.Index) -> dict[str, float | None]:
    """The option ``threshold``, checked, for each site."""
    if isinstance(threshold, Mapping | pd.Series):
        given = {label_text(site): value for site, value in threshold.items()}
        if lacking := [site for site in sites if site not in given]:
            raise ResidlensError(
                f"threshold has no value for {listing(lacking)}. Give one for every site, or a number."
            )
    else:
        given = dict.fromkeys(sites, threshold)
    return {site: checked_threshold(value) for site, value in given.items()}


def checked_threshold(value: Any) -> float | None:
    """A finite number, or None."""
    if value is not None and not (isinstance(value, numbers.Real) and np.isfinite(float(value))):
        raise ResidlensError(f"threshold must be a number in the observations' units, not {value!r}.")
    return None if value is None else float(value)
