"""What a forecast's learners see, and what they predict: the part of the error that AR(1) updating leaves.

They see the plain corrector's inputs; the last few known errors, simulated and observed values; the errors' weighted
means; and how the simulation and each driver have changed, lately and since the last observation.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from residlens.correction.design import Inputs
from residlens.correction.forecasting.targets import Targets
from residlens.correction.sample import Sample
from residlens.features.builder import Builder, Feature

_LAGS = 3
_HALF_LIVES = (4, 16, 64)
_COEFFICIENTS = 1 - np.geomspace(1, 1e-3, 150)
_FARTHEST = 1e6


def ar1_coefficient(errors: np.ndarray, site: np.ndarray, moment: np.ndarray) -> float:
    """The r from 0 to 0.999 that minimises the sum of (e[i] - r^d e[i-1])^2, for errors d steps apart at one site."""
    after = np.flatnonzero(np.diff(site) == 0) + 1
    apart, kind = np.unique((moment[after] - moment[after - 1]).round(1), return_inverse=True)
    across, power = (np.bincount(kind, errors[after - 1] * errors[after - lag], len(apart)) for lag in (0, 1))
    carried = _COEFFICIENTS[:, None] ** apart
    return float(_COEFFICIENTS[np.argmin(carried**2 @ power - 2 * carried @ across)])


@dataclass(frozen=True, eq=False)
class Predictors:
    """Inputs for any of ``targets``, from ``last``: the position of each one's latest known error."""

    targets: Targets
    ar1: float

    @cached_property
    def errors(self) -> np.ndarray:
        return self.targets.past.residual(self.targets.known)

    @cached_property
    def _means(self) -> np.ndarray:
        past, known = self.targets.past, self.targets.known
        builder = Builder({"error": self.errors}, past.record.tick[known], past.record.site[known], past.design.step)
        return np.column_stack(
            [builder.column(Feature("error", "ewma", life), np.arange(len(known))) for life in _HALF_LIVES]
        )

    def age(self, among: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The steps from that error to the target; infinite if there is none."""
        targets = self.targets
        then = np.append(targets.past.record.tick[targets.known], -np.inf)[last]
        return (targets.run.tick[among] - then) / targets.run.roles.step

    def carried(self, among: np.ndarray, last: np.ndarray, ar1: float) -> np.ndarray:
        """AR(1)'s forecast of the error."""
        return np.append(self.errors, 0)[last] * ar1 ** self.age(among, last)

    def sample(self, plain: Sample, among: np.ndarray, last: np.ndarray) -> Sample:
        """``plain`` with more inputs, as AR(1) updates it. Each row must have a known error."""
        targets, past, design = self.targets, self.targets.past, plain.design
        sites = past.record.site[targets.known]
        back = np.maximum(last[:, None] - np.arange(_LAGS + 1), np.searchsorted(sites, sites[last])[:, None])
        errors, simulated = self.errors[back], past.columns[0][targets.known[back]]
        observed = simulated - errors
        own = [errors[:, 0], errors[:, :1] - self._means[last], plain.simulated - simulated[:, 0]]
        own += [np.diff(values) for values in (errors, simulated, observed)]
        changes = [np.column_stack(own) / design.scale[0]]
        for feature in design.features:
            if feature.transform == "latest" or (feature.transform == "ewma" and feature.length <= _HALF_LIVES[0]):
                path = _recent(targets.inputs, feature, targets.rows[among], _LAGS * (feature.transform == "latest"))
                changes += [path[:, 0] - past.standardised(feature, targets.known[last]).values, np.diff(path)]
        size = design.size((plain.simulated + observed[:, 0]) / 2)
        level = (observed[:, 0] - design.centre[0]) / design.scale[0]
        more = np.column_stack([np.column_stack(changes) / size[:, None], level, self.age(among, last).round(1)])
        X = np.column_stack([plain.X, np.nan_to_num(more).clip(-_FARTHEST, _FARTHEST).astype(np.float32)])
        features = design.features + [Feature(design.features[0].driver, "update")] * more.shape[1]
        unused, carried = np.empty((len(X), 0)), self.carried(among, last, self.ar1)
        updated = replace(plain, simulated=plain.simulated - carried, residual=plain.residual - carried, size=size)
        return replace(updated, X=X, age=unused, count=unused, design=replace(design, features=features))


def _recent(inputs: Inputs, feature: Feature, rows: np.ndarray, count: int) -> np.ndarray:
    """Rows x (1 + count): a feature on each row and on those before it, along a branch and then along its trunk."""
    site = inputs.record.site
    wanted, first = rows[:, None] - np.arange(count + 1), np.searchsorted(site, site[rows])[:, None]
    values = inputs.standardised(feature, np.maximum(wanted, first).ravel()).values.reshape(wanted.shape)
    if inputs.trunk and count:
        trunk, fork = inputs.trunk[0], inputs.trunk[1][rows]
        older = np.take_along_axis(_recent(trunk, feature, np.maximum(fork, 0), count), (first - wanted - 1).clip(0), 1)
        values = np.where((wanted < first) & (fork >= 0)[:, None], older, values)
    return values
