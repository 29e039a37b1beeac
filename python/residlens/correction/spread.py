"""Giving back the spread that least squares takes away.

The best predictor of a flow varies less than the flow does (Gupta et al. 2009), so a correction clips the floods. The
corrected values c are therefore stretched above their mean m, at the same volume:

    c + gain (max(c - m, 0) - excess c),    excess = mean(max(c - m, 0)) / m.

The gain brings held-out predictions back to the spread of the simulation or of the observations, whichever is less.
"""

from dataclasses import dataclass

import numpy as np

from residlens.correction.sample import Sample
from residlens.storage.stored import Stored

_MOST_GAIN = 0.5


@dataclass(frozen=True, eq=False)
class Stretch(Stored):
    """Each array has a value for each site, and a last one, with no gain, for any other."""

    mean: np.ndarray
    excess: np.ndarray
    gain: np.ndarray

    @classmethod
    def of(cls, sample: Sample, correction: np.ndarray) -> "Stretch":
        site, corrected = sample.site, np.maximum(sample.simulated - correction, 0)
        rows = np.maximum(np.bincount(site, minlength=sample.sites + 1), 1)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(site, values, len(rows)) / rows

        def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return mean((first - mean(first)[site]) * second)

        centre, observed = mean(corrected), sample.simulated - sample.residual
        above = np.maximum(corrected - centre[site], 0)
        with np.errstate(all="ignore"):
            excess = np.nan_to_num(mean(above) / centre)
            push = above - excess[site] * corrected
            wanted = np.minimum(covariance(observed, observed), covariance(sample.simulated, sample.simulated))
            lacking = np.maximum(wanted - covariance(corrected, corrected), 0)
            along, power = covariance(push, corrected), covariance(push, push)
            gain = np.nan_to_num(lacking / (along + np.sqrt(along**2 + power * lacking)), posinf=0)
        return cls(centre, excess, gain.clip(0, _MOST_GAIN))

    def apply(self, sample: Sample, correction: np.ndarray) -> np.ndarray:
        """The correction that leaves the stretched value."""
        site, corrected = sample.site, np.maximum(sample.simulated - correction, 0)
        return correction - self.gain[site] * (
            np.maximum(corrected - self.mean[site], 0) - self.excess[site] * corrected
        )
