"""The scale on which errors are alike in size, so that neither one flood nor one river decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import one_of
from residlens.stats.scales import is_amount, site_scales, site_spreads
from residlens.stats.transforms import TRANSFORMS, Transform, learn_transform
from residlens.storage.stored import Stored
from residlens.table.contract import Run

_OFFSETS = 0.01 * 2.0 ** np.arange(11)  # of the mean observation. At the last, errors hardly grow with the value.
_MOST_ROWS = 200_000
_FEWEST_FOR_A_SPREAD = 10


@dataclass(frozen=True, eq=False)
class ErrorScale(Stored):
    """A value v at a site becomes transform(v) / divisor. Arrays are by position in ``sites``.

    The divisors are such that a small error on the median row of the median site keeps its size.
    """

    transform: Transform | None
    divisors: np.ndarray
    sites: list[str]
    sizes: np.ndarray  # the mean size of the simulation, by which an unseen site is given a scale

    @property
    def relative(self) -> bool:
        """Whether errors are in anything but the quantity's own units."""
        return self.transform is not None or bool((self.divisors != 1).any())

    def apply(self, values: np.ndarray, site: Any = 0) -> np.ndarray:
        """From the quantity's units."""
        return (values if self.transform is None else self.transform.apply(values, site)) / self.divisors[site]

    def undo(self, values: np.ndarray, site: Any = 0) -> np.ndarray:
        """Back to the quantity's units."""
        values = values * self.divisors[site]
        return values if self.transform is None else self.transform.undo(values, site)

    def factor(self, simulated: np.ndarray, error: np.ndarray, site: Any = 0) -> np.ndarray:
        """What an ``error`` of ``simulated`` on this scale is multiplied by, to be in the quantity's units."""
        if self.transform is None:
            return np.broadcast_to(self.divisors[site], simulated.shape)
        scaled = self.apply(simulated, site)
        slight = np.broadcast_to(1e-6 / self.divisors[site], error.shape)
        error = np.where(np.abs(error) < slight, -slight, error)
        return (self.undo(scaled, site) - self.undo(scaled - error, site)) / error

    def at(self, codes: Any) -> "ErrorScale":
        """The scale of some of the sites."""
        codes = np.atleast_1d(codes)
        transform = self.transform and replace(self.transform, offsets=self.transform.offsets[codes])
        return ErrorScale(transform, self.divisors[codes], [self.sites[code] for code in codes], self.sizes[codes])

    def joined(self, others: Sequence["ErrorScale"]) -> "ErrorScale":
        """With the sites of ``others`` after its own."""
        scales = [self, *others]
        offsets = np.concatenate([one.transform.offsets if one.transform else [] for one in scales])
        divisors, sizes = (np.concatenate([getattr(one, name) for one in scales]) for name in ("divisors", "sizes"))
        sites = [site for one in scales for site in one.sites]
        return ErrorScale(self.transform and replace(self.transform, offsets=offsets), divisors, sites, sizes)

    def for_sites(self, run: Run) -> "ErrorScale":
        """The scale by another table's site codes. An unseen site gets the middle site's, in proportion to its size."""
        if not self.relative:
            return own_units(run)
        codes, sizes = pd.Index(self.sites).get_indexer(run.sites.categories), _sizes(run)
        found = self.at(np.where(codes < 0, np.argsort(self.sizes)[np.isfinite(self.sizes).sum() // 2], codes))
        ratio = np.where(codes < 0, np.nan_to_num(sizes / found.sizes, nan=1, posinf=1).clip(1e-12), 1)
        transform = found.transform and replace(found.transform, offsets=found.transform.offsets * ratio)
        power = _power(transform)
        return ErrorScale(transform, found.divisors * ratio**power, list(run.sites.categories), sizes)


def own_units(run: Run) -> ErrorScale:
    """The scale that changes nothing."""
    return ErrorScale(None, np.ones(len(run.sites.categories)), list(run.sites.categories), _sizes(run))


def learn_error_scale(run: Run, transform: Any = None) -> ErrorScale:
    """The scale that ``transform`` names; by default, for flows and the like, the one that evens out the errors."""
    observed = _paired(run)
    kind = None if transform is None else one_of("transform", transform, (*TRANSFORMS, "none"))
    chosen = learn_transform(None if kind == "none" else kind, observed, run.site)
    if kind is None and is_amount(observed, run.site, run.roles.unit):
        chosen = _evening(run, observed)
    divisors = _spreads(run, observed, chosen, _sites_differ(run, observed))
    scale, site = replace(own_units(run), transform=chosen, divisors=divisors), run.site[run.paired]
    factors = pd.Series(scale.factor(observed[run.paired], np.zeros(len(site)), site))
    return replace(scale, divisors=scale.divisors / factors[factors > 0].groupby(site[factors > 0]).median().median())


@dataclass(frozen=True)
class ScaleRule:
    """What a scale that was learned at some sites makes of a site's observations. It gives the scale of other sites."""

    kind: str | None
    offset: float  # over the mean observation
    divisor: float  # over the observations' spread on that scale, if ``sites_differ``
    sites_differ: bool

    @classmethod
    def of(cls, scale: ErrorScale, run: Run) -> "ScaleRule":
        """``scale`` was learned from ``run``."""
        observed, transform = _paired(run), scale.transform
        differ, known = _sites_differ(run, observed), np.unique(run.site[run.paired])
        offset = np.median((transform.offsets / _means(run, observed))[known]) if transform else 0.0
        divisor = np.median((scale.divisors / _spreads(run, observed, transform, differ))[known])
        return cls(transform.kind if transform else None, float(offset), float(divisor), differ)

    def scale(self, run: Run) -> ErrorScale:
        """Of another run's sites."""
        observed = _paired(run)
        transform = Transform(self.kind, self.offset * _means(run, observed)) if self.kind else None
        divisors = self.divisor * _spreads(run, observed, transform, self.sites_differ)
        return replace(own_units(run), transform=transform, divisors=divisors)


def _paired(run: Run) -> np.ndarray:
    return np.where(np.isfinite(run.residual), run.observed, np.nan)


def _sites_differ(run: Run, observed: np.ndarray) -> bool:
    return bool((np.nan_to_num(site_scales(observed, run.site, run.roles.unit), nan=1.0) != 1).any())


def _spreads(run: Run, observed: np.ndarray, transform: Transform | None, differ: bool) -> np.ndarray:
    """Where sites differ, each one's spread on the scale of the transform: a dry river's logarithms swing far more."""
    if not differ:
        return np.ones(len(run.sites.categories))
    by_size = np.nan_to_num(site_spreads(observed, run.site), nan=1.0) ** _power(transform)
    if transform is None:
        return by_size
    own = pd.Series(transform.apply(observed, run.site)).groupby(run.site)
    spread = own.std(ddof=0)
    return spread.where((own.count() >= _FEWEST_FOR_A_SPREAD) & (spread > 1e-6 * by_size), by_size).to_numpy()


def _power(transform: Transform | None) -> float:
    """Errors on its scale are proportional to this power of a site's size."""
    return 1.0 if transform is None else 0.5 * (transform.kind == "sqrt")


def _means(run: Run, observed: np.ndarray) -> np.ndarray:
    means = pd.Series(observed).groupby(run.site).mean().reindex(range(len(run.sites.categories)))
    return means.where(means > 0).fillna(means.max() or 1.0).to_numpy()


def _evening(run: Run, observed: np.ndarray) -> Transform | None:
    """log(v + c), if errors grow as simulated + c does (Schoups and Vrugt 2010).

    c is the same share of each site's mean observation. It maximises the likelihood of Laplace errors with the spread
    a (simulated + c), where each site has its own a.
    """
    means = _means(run, observed)
    rows = run.paired[:: -(-len(run.paired) // _MOST_ROWS)]
    site = np.unique(run.site[rows], return_inverse=True)[1]
    error, level = (one[rows] / means[run.site[rows]] for one in (np.abs(run.residual), run.simulated.clip(0)))

    def misfit(offset: float) -> float:
        spreads = np.bincount(site, error / (level + offset)) / np.bincount(site)
        return float(np.log((level + offset) * (spreads[site] + 1e-12)).mean())

    best = _OFFSETS[np.argmin([misfit(offset) for offset in _OFFSETS])]
    return Transform("log", best * means) if best < _OFFSETS[-1] and np.ptp(error) > 1e-9 else None


def _sizes(run: Run) -> np.ndarray:
    return (
        pd.Series(np.abs(run.simulated)).groupby(run.site).mean().reindex(range(len(run.sites.categories))).to_numpy()
    )
