"""How a site enters a model, and which known sites answer for an unseen one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from residlens.correction.sample import Sample
from residlens.storage.stored import Stored

MOST_NAMED = 24
_MOST_STAND_INS = 24
_PRIOR_ROWS, _NEIGHBOUR_ROWS = 5, 30
_FEWEST_IN_LINE = 5
_IN_LINE = 0.5  # of the squared error that the mean of all sites leaves


@dataclass(frozen=True, eq=False)
class Sites(Stored):
    """What was learned of the sites. They are in line if their labels are numbers and neighbours err alike."""

    known: np.ndarray  # the codes of those that were seen
    offsets: np.ndarray  # by code: the mean residual
    line: np.ndarray | None  # the known sites' labels as numbers, if they are in line
    scatter: float  # how far a site's mean residual is from what its neighbours suggest

    @classmethod
    def of(cls, sample: Sample, residual: np.ndarray) -> "Sites":
        known, first, rows = np.unique(sample.site, return_index=True, return_counts=True)
        offsets, line = site_means(residual, sample.site, sample.sites), sample.place[first]
        if len(known) < _FEWEST_IN_LINE or not (np.diff(line) > 0).all():
            return cls(known, offsets, None, 0.0)
        means = np.bincount(sample.site, residual)[known] / rows
        nearby = _of_neighbours(line, means, rows)
        missed, spread = (np.average((means - guess) ** 2, weights=rows) for guess in (nearby, residual.mean()))
        if not missed < _IN_LINE * spread:
            return cls(known, offsets, None, 0.0)
        offsets[known] = (rows * means + _NEIGHBOUR_ROWS * nearby) / (rows + _NEIGHBOUR_ROWS)
        return cls(known, offsets, line, float(np.sqrt(missed)))

    def with_site(self, X: np.ndarray, site: np.ndarray) -> np.ndarray:
        """Add the site's mean, its rank (depths and distances are in order), and a column for each if they are few."""
        sites = len(self.offsets)
        if sites == 1:
            return X
        named = site[:, None] == np.arange(sites if sites <= MOST_NAMED else 0)
        return np.column_stack([X, self.offsets[site], site / sites, named]).astype(np.float32)

    def unseen(self, site: np.ndarray) -> np.ndarray:
        return ~np.isin(site, self.known)

    def on_line(self, place: np.ndarray) -> np.ndarray:
        """Which of these labels have neighbours to go by."""
        return np.isfinite(place) & (self.line is not None)

    def past_the_ends(self, place: np.ndarray) -> np.ndarray:
        """Which of these labels lie beyond the first or the last site of the line."""
        return np.zeros(len(place), bool) if self.line is None else (place < self.line[0]) | (place > self.line[-1])

    def neighbours(self, place: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The known sites on each side of labels on the line, and the second one's share. The ends are held."""
        rank = np.interp(place, np.asarray(self.line), np.arange(len(self.known)))
        return self.known[np.floor(rank).astype(int)], self.known[np.ceil(rank).astype(int)], rank % 1

    def nearest(self, sample: Sample) -> np.ndarray:
        """Each row's site; for an unseen one, its nearer neighbour on the line, or else -1."""
        unseen = self.unseen(sample.site)
        like = np.where(unseen, -1, sample.site)
        if (between := unseen & self.on_line(sample.place)).any():
            first, second, share = self.neighbours(sample.place[between])
            like[between] = np.where(share < 0.5, first, second)
        return like

    def stand_ins(self, rows: int) -> Iterator[np.ndarray]:
        """All the known sites, or an even spread of them, each repeated for ``rows``."""
        chosen = np.linspace(0, len(self.known) - 1, min(len(self.known), _MOST_STAND_INS)).round().astype(int)
        return (np.full(rows, site) for site in self.known[chosen])


def site_means(values: np.ndarray, site: np.ndarray, sites: int) -> np.ndarray:
    """Each site's mean, drawn towards the mean of all where the site has few rows."""
    total, rows = np.bincount(site, values, sites), np.bincount(site, minlength=sites)
    return (total + _PRIOR_ROWS * values.mean()) / (rows + _PRIOR_ROWS)


def _of_neighbours(line: np.ndarray, means: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each site's mean as the three on each side suggest it, weighted by their rows over their distance cubed."""
    own = np.arange(len(line))[:, None]
    others = own + np.array([-3, -2, -1, 1, 2, 3])
    there, others = (others >= 0) & (others < len(line)), others % len(line)
    weights = there * rows[others] / (np.abs(line[others] - line[own]) / np.ptp(line)) ** 3
    return np.average(means[others], axis=1, weights=weights)
