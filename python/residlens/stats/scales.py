"""Whether errors are to be judged relative to the size of the quantity, and of each site."""

import re

import numpy as np
import pandas as pd

_SKEWED = 1.0  # Flows and concentrations lie above this, and temperatures far below.
_DIFFERENT_SIZES = 5.0  # A lake's surface is up to about three times as warm as its bed, in degrees Celsius.
_FEWEST_ROWS, _FEWEST_FOR_A_SPREAD = 30, 10
_TEMPERATURE = re.compile(r"(°|º|deg(rees?)?[ _]?)[CFK].*|celsius|kelvin|K", re.IGNORECASE)


def is_amount(observed: np.ndarray, site: np.ndarray, unit: str = "") -> bool:
    """Whether a quantity is like a flow: hardly ever negative, and skewed to the right at the median site.

    ``observed`` and the integer codes ``site`` have a value for each row. No site's units matter.
    """
    known = np.isfinite(observed)
    if _TEMPERATURE.fullmatch(unit) or not known.any() or np.quantile(observed[known], 0.01) < 0:
        return False
    groups = _standardised(observed[known], site[known])
    if (skew := groups.skew().median()) > _SKEWED or not skew > _SKEWED / 3:
        return bool(skew > _SKEWED)
    # Monthly flows are less skewed. They still span a wide range, and their logarithms are the more symmetric.
    logarithms = np.log(groups.obj.clip(lower=1e-6)).groupby(site[known])
    span = (logarithms.quantile(0.95) - logarithms.quantile(0.05)).median()
    return bool(span > np.log(_DIFFERENT_SIZES) and abs(logarithms.skew().median()) < skew)


def site_scales(observed: np.ndarray, site: np.ndarray, unit: str = "") -> np.ndarray:
    """What to divide each site's errors by, so that sites count alike. The result is indexed by site code.

    It is the standard deviation of the site's observations, as in the basin-averaged NSE (Kratzert et al. 2019), for
    amounts and wherever sites differ greatly in size. It is 1 for a single site, and for sites that share a scale,
    as a lake's depths do. A site with no observations gets NaN.
    """
    rows, _, size = _sizes(observed, site)
    sampled = size[rows >= min(_FEWEST_ROWS, rows.max())]  # One winter visit tells no size.
    unequal = sampled.max() > _DIFFERENT_SIZES * sampled.min() and not _TEMPERATURE.fullmatch(unit)
    if size.count() < 2 or rows.max() < _FEWEST_FOR_A_SPREAD or not (unequal or is_amount(observed, site, unit)):
        return np.ones(len(size))
    return site_spreads(observed, site)


def site_spreads(observed: np.ndarray, site: np.ndarray) -> np.ndarray:
    """``site_scales``, where sites are known to differ. A short or constant record gets the usual for its size."""
    rows, spread, size = _sizes(observed, site)
    unsure = (rows < _FEWEST_FOR_A_SPREAD) | (spread <= 1e-9 * size)
    usual = (spread / size)[~unsure].median() if (~unsure & size.notna()).any() else 1.0
    return spread.mask(unsure, usual * size).mask(size == 0, size.median() or 1.0).to_numpy()


def _sizes(observed: np.ndarray, site: np.ndarray) -> tuple[pd.Series, pd.Series, pd.Series]:
    """By site code: how many observations there are, their standard deviation, and their root mean square."""
    known, sites = np.isfinite(observed), range(int(site.max()) + 1)
    groups = pd.Series(observed[known]).groupby(site[known])
    spread = groups.std(ddof=0).reindex(sites)
    return groups.size().reindex(sites), spread, np.hypot(groups.mean().reindex(sites), spread)


def _standardised(values: np.ndarray, site: np.ndarray) -> "pd.api.typing.SeriesGroupBy":
    """By site, over its largest value: pandas takes tiny moments for zero."""
    series = pd.Series(values)
    return (series / series.abs().groupby(site).transform("max")).groupby(site)
