"""What the learners see of a row: the simulation and the drivers, now and in the past, and the calendar.

Beside the builder's transforms there are ``sine`` and ``cosine`` of a cycle, and ``gap``: the simulation minus what a
driver that follows it suggests. Models relax towards such drivers, often at the wrong rate, and trees cannot subtract.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.correction.recipe import Recipe
from residlens.correction.record import Record
from residlens.correction.scaling import Scaling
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
    scaling: Scaling

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", [Feature(*parts) for parts in self.features])

    @property
    def cycles(self) -> list[str]:
        return [one.driver for one in self.features if one.transform == "sine"]

    @property
    def relative(self) -> bool:
        """Whether errors grow with the simulated value, as those of flows do."""
        return self.scaling.amount and self.scaling.transform is None and self.centre[0] > 0

    @property
    def half_lives(self) -> np.ndarray:
        """By feature; 0 if it holds no exponentially weighted mean."""
        return np.array([one.length * (one.transform in ("ewma", "rise", "gap")) for one in self.features], float)

    def size(self, simulated: np.ndarray) -> np.ndarray:
        """What errors are in proportion to. Trees level off beyond their data; a flood's correction should not."""
        return 1 + np.maximum(simulated, 0) / self.centre[0] if self.relative else np.ones(len(simulated))

    def narrowed(self, columns: np.ndarray) -> "Design":
        """The same design with only these features."""
        return replace(self, features=[self.features[place] for place in columns])


class Inputs:
    """A design applied to a record, for any of its rows. ``trunk`` is as in the builder.

    With ``gauged=False``, each site is scaled as it would be if it had no observations.
    """

    def __init__(
        self, design: Design, record: Record, trunk: tuple["Inputs", np.ndarray] | None = None, *, gauged: bool = True
    ) -> None:
        self.design, self.record, self.trunk = design, record, trunk
        self._place = {name: place for place, name in enumerate(record.names)}
        self._codes = pd.Index(design.sites).get_indexer(record.labels).astype(np.int32)
        self._scaled_as = self._codes if gauged else np.full_like(self._codes, -1)
        self.columns = [self.scaled(record.values[:, 0], slice(None)), *record.values.T[1:]]
        named, fork = dict(zip(record.names, self.columns, strict=True)), trunk and (trunk[0].builder, trunk[1])
        self.builder: Builder = Builder(named, record.tick, record.site, design.step, fork)

    def site_codes(self, rows: np.ndarray) -> np.ndarray:
        """Positions in the design's sites; -1 for any other site."""
        return self._codes[self.record.site[rows]]

    @cached_property
    def divisor(self) -> np.ndarray:
        """Each row's scale. That of a new site owes nothing to later rows, nor to other sites."""
        scaling, record = self.design.scaling, self.record
        if scaling.shared:
            return np.broadcast_to(1.0, len(record.site))
        site = self._scaled_as[record.site]
        divisor = scaling.scales[site]
        if scaling.per_mean and (site < 0).any():
            mean = self._simulation.column(Feature("simulated", "ewma", np.inf), np.arange(len(site)))
            divisor = np.where((site < 0) & (mean > 0), scaling.per_mean * mean, divisor)
        return divisor

    def unsettled(self, rows: np.ndarray) -> np.ndarray:
        """At a new site, the share of a year that its scale has yet to see. Less than a year is not its usual size."""
        new = self._scaled_as[self.record.site[rows]] < 0
        if not (self.design.scaling.per_mean and new.any() and self.record.clock.dtype.kind == "M"):
            return np.zeros(len(rows))
        age = self._simulation.supported(Feature("simulated", "ewma", np.inf), rows).age
        return new * np.nan_to_num(1 - 2 * age * self.design.step / YEAR).clip(0)

    @cached_property
    def _simulation(self) -> Builder:
        record, fork = self.record, self.trunk and (self.trunk[0]._simulation, self.trunk[1])
        return Builder({"simulated": record.values[:, 0]}, record.tick, record.site, self.design.step, fork)

    def scaled(self, values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Values of the quantity on the scale that is learned."""
        return self.design.scaling.apply(values, self.divisor[rows], self._scaled_as[self.record.site[rows]])

    def residual(self, rows: np.ndarray) -> np.ndarray:
        """Simulated minus observed, on that scale."""
        return self.columns[0][rows] - self.scaled(self.record.observed[rows], rows)

    def restored(self, rows: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The simulation less a ``residual`` on that scale, in its own units. Zero may bound it."""
        undo, simulated = self.design.scaling.undo, self.columns[0][rows]
        scale = self.divisor[rows], self._scaled_as[self.record.site[rows]]
        values = self.record.values[rows, 0] + (undo(simulated - residual, *scale) - undo(simulated, *scale))
        return np.where(self._bounded[rows], np.maximum(values, 0), values)

    @cached_property
    def _bounded(self) -> np.ndarray:
        """Zero is a bound only while the observations and the simulation both respect it.

        A temperature that was once simulated below zero may be so again. For a flow, that is the model's own fault.
        """
        record, scaling = self.record, self.design.scaling
        negative = record.values[:, 0] < 0
        if not scaling.amount and negative.any():
            negative = pd.Series(negative).groupby(record.site).cummax().to_numpy()
        if not scaling.amount and self.trunk:
            negative = negative | (~self.trunk[0]._bounded[self.trunk[1]] & (self.trunk[1] >= 0))
        return ~negative & scaling.non_negative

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
            simulated = (self.columns[0][rows] - design.centre[0]) / design.scale[0]
            return found._replace(values=simulated - design.follows[place] * found.values)
        found = self.builder.supported(feature, rows)
        if transform == "category":
            return found
        centre = design.centre[place] * {"sum": length, "rise": 0}.get(transform, 1)
        return found._replace(values=(found.values - centre) / design.scale[place])

    def novelty(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows x columns, which are outside a range; by how many widths an input is; and whether one is missing."""
        design = self.design
        known = self.builder.known_rows(max(one.lead for one in design.features), rows)
        values = np.where((known >= 0)[:, None], self.record.values[known], np.nan)
        values[:, 0] = self.columns[0][rows]
        beyond = np.nan_to_num(np.maximum(low - values, values - high)).clip(0)
        used = np.isin(self.record.names, [one.driver for one in design.features])
        widths = np.where(used & (high > low) & (np.array(design.levels) == 0), high - low, np.inf)
        return beyond > 1e-9 * design.scale, (beyond / widths).max(axis=1), np.isnan(values[:, used]).any(axis=1)

    def ranges(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each column."""
        values = np.column_stack([column[rows] for column in self.columns])
        return np.fmin.reduce(values), np.fmax.reduce(values)


def learn_design(run: Run, record: Record, scaling: Scaling, recipe: Recipe) -> Design:
    """Take scales and ranges from the rows that have a residual, so that rows without one change nothing."""
    rows, step = run.paired, run.roles.step
    (codes, site), values = np.unique(record.site[rows], return_inverse=True), pd.DataFrame(record.values[rows])
    values[0] = scaling.apply(run.simulated[rows], scaling.scales[site], site)
    longest = YEAR / step if run.roles.dated else _LONGEST_UNDATED
    lives = half_lives(np.ptp(run.tick[rows]) / step, longest) if recipe.memory is None else recipe.memory
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        alike, varies = values.corrwith(values[0]).to_numpy(), (values.max() > values.min()).to_numpy()
    follows = np.where((np.abs(alike) > _STRONG) & (np.arange(len(alike)) > 0), alike, 0)
    by_site = values.groupby(site)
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
        sites=[record.labels[code] for code in codes],
        scaling=scaling,
    )


def _terms(simulated: bool, follows: float, lives: list[float], recipe: Recipe) -> Iterator[tuple[str, float]]:
    yield "latest", 0
    yield from (("ewma", life) for life in lives)
    yield from (("rise", life) for life in (lives[:3] if simulated else lives[1:2]))
    yield from (("gap", life) for life in (0, *lives[1:2]) if follows and lives)
    yield from ((statistic, steps) for steps in recipe.windows for statistic in recipe.statistics)
