"""The scale on which errors are learned: relative to each site's own size, and perhaps as logarithms or roots."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.stats.scales import is_amount, site_scales
from residlens.stats.transforms import Transform, learn_transform
from residlens.storage.stored import Stored
from residlens.table.contract import Run


@dataclass(frozen=True, eq=False)
class Scaling(Stored):
    """Values are divided by their site's scale, and then transformed. Site -1 is one that has no observations."""

    scales: np.ndarray  # by site, and last the usual one
    per_mean: float  # A new site's scale is this times the mean of its simulation so far; if 0, it is the usual one.
    transform: Transform | None
    amount: bool  # like a flow
    non_negative: bool  # in the observations and in the simulation

    @property
    def shared(self) -> bool:
        return bool((self.scales == 1).all())

    def apply(self, values: np.ndarray, divisor: np.ndarray, site: np.ndarray) -> np.ndarray:
        return self.transform.apply(values / divisor, site) if self.transform else values / divisor

    def undo(self, values: np.ndarray, divisor: np.ndarray, site: np.ndarray) -> np.ndarray:
        return divisor * (self.transform.undo(values, site) if self.transform else values)


def learn_scaling(run: Run, earlier: np.ndarray, transform: str | None) -> Scaling:
    """For the sites that have residuals. Only the observations of the ``earlier`` rows count."""
    rows = run.paired
    learn_transform(transform, run.observed[rows], run.site[rows])  # It refuses negative observations.
    site = np.unique(run.site[rows], return_inverse=True)[1]
    observed = np.where(np.isin(rows, earlier), run.observed[rows], np.nan)
    amount, scales = is_amount(observed, site, run.roles.unit), site_scales(observed, site, run.roles.unit)
    per_mean = 0.0
    if (scales != 1).any():
        # The simulation speaks for a site whose earlier observations are few, or none.
        simulated = pd.Series(run.simulated[rows]).groupby(site)
        scales = np.fmax(scales, simulated.std(ddof=0).to_numpy())
        scales = np.where(scales > 0, scales, np.nanmedian(scales))
        means = simulated.mean().to_numpy()
        per_mean = float(np.median(scales[means > 0] / means[means > 0])) if amount and (means > 0).any() else 0.0
    if learned := learn_transform(transform, observed / scales[site], site):
        learned = replace(learned, offsets=np.append(learned.offsets, np.median(learned.offsets)))
    return Scaling(np.append(scales, np.median(scales)), per_mean, learned, amount, _non_negative(run, earlier, amount))


def _non_negative(run: Run, rows: np.ndarray, amount: bool) -> bool:
    return bool(run.observed[rows].min() >= 0 and (amount or run.simulated[rows].min() >= 0))


def with_later_signs(scaling: Scaling, run: Run) -> Scaling:
    """The same scaling, whose bound must also hold in the later period."""
    return replace(scaling, non_negative=_non_negative(run, run.paired, scaling.amount))
