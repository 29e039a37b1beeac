"""Logarithms and square roots, which give low values their say."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.storage.stored import Stored

TRANSFORMS = ("log", "sqrt")
_OFFSET = 0.01  # of the mean observation


@dataclass(frozen=True, eq=False)
class Transform(Stored):
    """``sqrt(x)``, or ``log(x + e)`` with e a hundredth of the site's mean observation (Pushpalatha et al. 2012).

    Values and the integer codes ``site`` have the same shape, or broadcast. A negative value counts as zero.
    """

    kind: str
    offsets: np.ndarray  # e, by site code

    def apply(self, values: np.ndarray, site: Any = 0) -> np.ndarray:
        """From the quantity's units."""
        values = np.maximum(values, 0)
        return np.log(values + self.offsets[site]) if self.kind == "log" else np.sqrt(values)

    def undo(self, values: np.ndarray, site: Any = 0) -> np.ndarray:
        """Back to the quantity's units."""
        return np.maximum(np.exp(values) - self.offsets[site], 0) if self.kind == "log" else np.maximum(values, 0) ** 2

    def note(self) -> str:
        """What was done, and what became of zeros."""
        if self.kind == "sqrt":
            return "Errors are differences of square roots."
        offset = f"{self.offsets[0]:.3g}, " if len(self.offsets) == 1 else "at each site, "
        return f"Errors are differences of logarithms. To allow for zeros, {offset}1% of the mean observation is added."


def learn_transform(kind: Any, observed: np.ndarray, site: np.ndarray) -> Transform | None:
    """The transform that the option ``transform=`` names. It depends on the observations alone."""
    if kind is None:
        return None
    kind = one_of("transform", kind, TRANSFORMS)
    if negative := np.count_nonzero(observed < 0):
        raise ResidlensError(
            f"transform={kind!r} needs observations of zero or more, but {negative:,} are negative, down to "
            f"{np.nanmin(observed):.4g}. Leave transform= out, or set them to missing if they are codes."
        )
    means = pd.Series(observed).groupby(site).mean().reindex(range(int(site.max()) + 1))
    return Transform(kind, _OFFSET * means.where(means > 0).fillna(means.max() or 1.0).to_numpy())
