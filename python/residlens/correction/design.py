"""What the learners see of a row: the simulation and the drivers, now and in the past, and the calendar.

Beside the builder's transforms there are ``sine`` and ``cosine`` of a cycle, and ``gap``: the simulation minus what a
driver that follows it suggests. Models relax towards such drivers, often at the wrong rate, and trees cannot subtract.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.features.builder import Builder, Feature, Supported
from residlens.features.calendar import cycles, sine_cosine
from residlens.features.ewma import half_lives
from residlens.storage.stored import Stored
from residlens.table.contract import Run
from residlens.table.times import YEAR

WAVES = ("sine", "cosine")
_LONGEST_UNDATED = 1024  # steps
_STRONG = 0.6
_FARTHEST = 1e6  # standard deviations; float32 must not overflow


@dataclass(frozen=True, eq=False)
class Design(Stored):
    """How a record becomes numbers. Each array has a value for each of the record's columns, from its paired rows."""

    features: list[Feature]
    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    levels: list[int]  # how many categories; 0 for a number
    follows: np.ndarray  # the correlation with the simulation, where it is strong; otherwise 0
    step: float
    sites: list[str]  # those with observations

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", [Feature(*parts) for parts in self.features])

    @property
    def cycles(self) -> list[str]:
        return [one.driver for one in self.features if one.transform == "sine"]

    @property
    def half_lives(self) -> np.ndarray:
        """By feature; 0 if it holds no exponentially weighted mean."""
        return np.array([one.length * (one.transform in ("ewma", "rise", "gap")) for one in self.features], float)

    def ranged(self, record: Record, rows: np.ndarray) -> "Design":
        """The same design, as if its training range were that of ``rows``."""
        return replace(self, low=np.fmin.reduce(record.values[rows]), high=np.fmax.reduce(record.values[rows]))


class Inputs:
    """A design applied to a record, for any of its rows."""

    def __init__(self, design: Design, record: Record) -> None:
        self.design, self.record = design, record
        columns = dict(zip(record.names, record.values.T, strict=True))
        self.builder = Builder(columns, record.tick, record.site, design.step)
        self._place = {name: place for place, name in enumerate(record.names)}
        self._codes = pd.Index(design.sites).get_indexer(record.labels)

    def site_codes(self, rows: np.ndarray) -> np.ndarray:
        """Positions in the design's sites; -1 for any other site."""
        return self._codes[self.record.site[rows]]

    def matrices(self, rows: np.ndarray) -> np.ndarray:
        """3 x rows x features: values in standard deviations, with no gaps; their ages; and their weights."""
        found = np.empty((3, len(self.design.features), len(rows)), np.float32)
        for place, feature in enumerate(self.design.features):
            values, age, found[2, place] = self.standardised(feature, rows)
            found[0, place] = np.where(np.isnan(values), 0, values).clip(-_FARTHEST, _FARTHEST)
            found[1, place] = np.where(np.isnan(age), np.inf, age)
        return found.transpose(0, 2, 1)

    def standardised(self, feature: Feature, rows: np.ndarray) -> Supported:
        """One feature, in standard deviations of its driver."""
        design, (name, transform, length, _) = self.design, feature
        if transform in WAVES:
            waves = sine_cosine(pd.DatetimeIndex(self.record.clock[rows]), name)
            return Supported(waves[:, WAVES.index(transform)], np.zeros(len(rows)))
        place = self._place[name]
        if transform in ("gap", "attribute_gap"):
            inner = "attribute" if transform != "gap" else "ewma" if length else "latest"
            found = self.standardised(feature._replace(transform=inner), rows)
            simulated = (self.record.values[rows, 0] - design.centre[0]) / design.scale[0]
            return found._replace(values=simulated - design.follows[place] * found.values)
        found = self.builder.supported(feature, rows)
        if transform == "category":
            return found
        centre = design.centre[place] * {"sum": length, "rise": 0}.get(transform, 1)
        return found._replace(values=(found.values - centre) / design.scale[place])

    def novelty(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether a column is outside its training range, by how many widths of it, and whether one is missing."""
        design, record = self.design, self.record
        known = self.builder.known_rows(max(one.lead for one in design.features), rows)
        values = np.where((known >= 0)[:, None], record.values[known], np.nan)
        values[:, 0] = record.values[rows, 0]
        beyond = np.nan_to_num(np.maximum(design.low - values, values - design.high)).clip(0)
        numeric = (design.high > design.low) & (np.array(design.levels) == 0)
        widths = np.where(numeric, design.high - design.low, np.inf)
        return (beyond > 1e-9 * design.scale).any(axis=1), (beyond / widths).max(axis=1), np.isnan(values).any(axis=1)


def learn_design(run: Run, record: Record, recipe: Recipe) -> Design:
    """Take scales and ranges from the rows that have a residual, so that rows without one change nothing."""
    rows, step = run.paired, run.roles.step
    values = pd.DataFrame(record.values[rows])
    longest = YEAR / step if run.roles.dated else _LONGEST_UNDATED
    lives = half_lives(np.ptp(run.tick[rows]) / step, longest) if recipe.memory is None else recipe.memory
    alike, varies = values.corr()[0].to_numpy(), (values.max() > values.min()).to_numpy()
    follows = np.where((np.abs(alike) > _STRONG) & (np.arange(len(alike)) > 0), alike, 0)
    by_site = values.groupby(record.site[rows])
    static = ~(by_site.max() > by_site.min()).any().to_numpy()
    levels = [len(run.roles.levels.get(name, ())) for name in record.names]

    features = []
    for place, name in enumerate(record.names):
        # The simulation is the forecast that is being corrected, so it is known at any lead.
        lead = 0 if place == 0 or static[place] else recipe.lead
        if levels[place] and varies[place]:
            features += [Feature(name, "category", code, lead) for code in range(levels[place])]
        elif static[place] and (varies[place] or place == 0):
            features.append(Feature(name, "attribute"))
            features += [Feature(name, "attribute_gap")] * bool(follows[place] and lives)
        elif varies[place]:
            features += [Feature(name, *term, lead) for term in _terms(place == 0, follows[place], lives, recipe)]
    features += [Feature(cycle, wave) for cycle in cycles(run.times[rows], step) for wave in WAVES]
    return Design(
        features=features,
        centre=values.mean().to_numpy(),
        scale=np.where(varies, values.std(ddof=0), 1.0),
        low=values.min().to_numpy(),
        high=values.max().to_numpy(),
        levels=levels,
        follows=follows,
        step=step,
        sites=[record.labels[code] for code in np.unique(record.site[rows])],
    )


def _terms(simulated: bool, follows: float, lives: list[float], recipe: Recipe) -> Iterator[tuple[str, float]]:
    yield "latest", 0
    yield from (("ewma", life) for life in lives)
    yield from (("rise", life) for life in (lives[:3] if simulated else lives[1:2]))
    yield from (("gap", life) for life in (0, *lives[1:2]) if follows and lives)
    yield from ((statistic, steps) for steps in recipe.windows for statistic in recipe.statistics)
