"""The error model: one member for each period, trained on the other periods.

A row is explained by the member that never saw it, so contributions cannot describe noise that was memorised.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.explain.attribution import Attribution
from residlens.features.bases import Basis
from residlens.features.inputs import Coding, Inputs
from residlens.storage.stored import Stored

_CHUNK = 32_768


@dataclass(frozen=True, eq=False)
class Member(Stored):
    """One fitted learner, with the basis that was fitted on the same rows."""

    basis: Basis
    attribution: Attribution

    def values(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """SHAP values by driver, for a residual of unit variance, relative to the member's own training rows."""
        chunks = np.array_split(rows, -(-len(rows) // _CHUNK))
        found = np.vstack([self.attribution.values(self.basis.columns(inputs, chunk)) for chunk in chunks])
        return found @ self.sharing(inputs.coding)

    def sharing(self, coding: Coding) -> np.ndarray:
        """From the owners of columns to drivers: near copies split their credit evenly."""
        share = pd.DataFrame(np.eye(len(coding.names)), index=coding.names, columns=coding.names)
        for twins in coding.twins:
            share.loc[twins, twins] = 1 / len(twins)
        return share.loc[self.attribution.names].to_numpy()


@dataclass(frozen=True, eq=False)
class ErrorModel(Stored):
    """Members, with what turns their values into contributions in the residual's units."""

    coding: Coding
    members: list[Member]
    offsets: np.ndarray  # members x drivers: mean values over the whole record, so that all share one baseline
    scale: float

    def contributions(self, inputs: Inputs, rows: np.ndarray) -> pd.DataFrame:
        """The members' mean contributions, for rows that none of them saw."""
        total = sum(member.values(inputs, rows) for member in self.members)
        return pd.DataFrame(
            self.scale * (total / len(self.members) - self.offsets.mean(axis=0)), columns=self.coding.names
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """What any kind of error model hands to a diagnosis. Its tables have one row for each paired row, as sorted."""

    contributions: pd.DataFrame
    baseline: float
    predicted: np.ndarray
    skill: float
    settings: dict[str, Any]
    lags: int = 0
    validation: pd.DataFrame | None = None  # the error on unseen rows, by history length
    model: ErrorModel | None = None
    probe: "Probe | None" = None
    interactions: pd.DataFrame | None = None
    joint_effects: bool = False  # whether combining drivers helped on unseen periods
    points: pd.DataFrame | None = None  # what to cluster, if not the contributions
    notes: list[str] = field(default_factory=list)

    def without_baseline(self) -> "Fit":
        """The baseline shared among the drivers by their importance. A constant relative error is none in units."""
        sizes = self.contributions.abs().mean().to_numpy()
        if self.model is None or self.probe is None or not sizes.any():
            return self
        shares = self.baseline * sizes / sizes.sum()
        model = replace(self.model, offsets=self.model.offsets - shares / self.model.scale)
        probe = replace(self.probe, contributions=self.probe.contributions + shares)
        return replace(self, contributions=self.contributions + shares, baseline=0.0, model=model, probe=probe)


@dataclass(frozen=True, eq=False)
class Probe:
    """Every member's contributions on one sample of rows, which shows how far the members agree."""

    rows: np.ndarray  # positions among the paired rows
    period: np.ndarray  # the member that did not see each of them
    contributions: np.ndarray  # members x rows x drivers
