"""How a site enters a model."""

import numpy as np

MOST_NAMED = 24
_MOST_STAND_INS = 24
_PRIOR_ROWS = 5


def site_means(values: np.ndarray, site: np.ndarray, sites: int) -> np.ndarray:
    """Each site's mean, drawn towards the mean of all where the site has few rows."""
    total, rows = np.bincount(site, values, sites), np.bincount(site, minlength=sites)
    return (total + _PRIOR_ROWS * values.mean()) / (rows + _PRIOR_ROWS)


def with_site(X: np.ndarray, site: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Add the site's mean, its rank (depths and distances are in order), and a column for each if they are few."""
    if len(means) == 1:
        return X
    named = site[:, None] == np.arange(len(means) if len(means) <= MOST_NAMED else 0)
    return np.column_stack([X, means[site], site / len(means), named]).astype(np.float32)


def stand_ins(known: np.ndarray) -> np.ndarray:
    """The known sites that answer for an unseen one: all, or an even spread of them."""
    return known[np.linspace(0, len(known) - 1, min(len(known), _MOST_STAND_INS)).round().astype(int)]
