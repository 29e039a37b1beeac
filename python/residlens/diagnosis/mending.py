"""From errors on the error scale, with the symptoms taken off, back to contributions in the residual's units."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from residlens.diagnosis.symptoms import Symptoms
from residlens.stats.error_scale import ErrorScale
from residlens.storage.stored import Stored
from residlens.symptoms.changes import SYMPTOMS, Change, allowing_for
from residlens.symptoms.series import site_series
from residlens.table.contract import Run


@dataclass(frozen=True, eq=False)
class Mending(Stored):
    """What is taken off each site's simulation before the drivers explain the rest, and the scale of that rest."""

    scale: ErrorScale
    changes: dict[str, list[Change]]  # by site
    names: dict[str, str]  # of each symptom's column. Offsets go to the site's or, at one site, to the baseline.

    @classmethod
    def of(cls, run: Run, scale: ErrorScale, symptoms: Symptoms) -> "Mending":
        """An offset is left to the error model, unless it is constant and that works on another scale."""
        changes = {
            site: [
                one for one in symptoms.changes(site) if one.symptom != "offset" or (one.constant and scale.relative)
            ]
            for site in symptoms.by_site
        }
        used = {change.symptom for own in changes.values() for change in own}
        names = {name: f"{name} (symptom)" if name in (*run.drivers, run.roles.site) else name for name in SYMPTOMS}
        names["offset"] = str(run.roles.site) if len(symptoms.by_site) > 1 else ""
        return cls(scale, changes, {name: names[name] for name in SYMPTOMS if name in used})

    @property
    def columns(self) -> list[str]:
        """Those among the contributions that belong to symptoms."""
        return [column for symptom, column in self.names.items() if symptom != "offset"]

    def aligned(self, run: Run) -> Run:
        """The run with a late site's drivers moved earlier, as its simulation is, lest their effect precede them."""
        if "timing" not in self.names:
            return run
        rows = np.arange(len(run.order))
        for site, series in site_series(run, self.scale.for_sites(run)):
            for change in self.changes.get(site, ()):
                if change.symptom == "timing" and change.size > 0.5 and not change.confinement:
                    later = series.later(series.rows.astype(float), round(change.size) * series.step)
                    rows[series.rows] = np.where(np.isnan(later), series.rows, np.rint(later))
        return replace(run, drivers=run.drivers.iloc[rows].reset_index(drop=True))

    def remainder(self, run: Run, but: str | None = None) -> Run:
        """The run on the error scale, with the symptoms allowed for: its residual is what is left for the drivers."""
        simulated, observed = run.simulated.copy(), run.observed.copy()
        for site, series in site_series(run, self.scale) if self.names else ():
            left = allowing_for(series, (one for one in self.changes.get(site, ()) if one.symptom != but))
            simulated[series.rows], observed[series.rows] = left.simulated, left.observed
        return replace(
            self.aligned(run),
            simulated=self.scale.apply(simulated, run.site),
            observed=self.scale.apply(observed, run.site),
        )

    def applied(self, run: Run, rows: np.ndarray) -> "Mended":
        """The symptoms' effects on some of a run's sorted rows. Those in the residual's units use no observation."""
        scale, simulated = self.scale.for_sites(run), run.simulated.copy()
        effects = {name: np.zeros((2, len(simulated))) for name in self.names}
        for site, series in site_series(run, scale) if self.names else ():
            for change in self.changes.get(site, ()):
                after = change.mended(series)
                effects[change.symptom][:, series.rows] = series.simulated - after.simulated, series.x - after.x
                if (
                    change.blurs
                ):  # Little of a blur can be sharpened back, so its importance is the error that it makes.
                    effects[change.symptom][1, series.rows[series.paired]] = (
                        series.error - change.allowed_for(series).error
                    )
                series = after
            simulated[series.rows] = series.simulated
        found = (
            {self.names[name]: effect[kind, rows] for name, effect in effects.items() if self.names[name]}
            for kind in (0, 1)
        )
        in_units, on_scale = (pd.DataFrame(one, index=range(len(rows))) for one in found)
        return Mended(scale, run.site[rows], simulated[rows], in_units, on_scale)


@dataclass(frozen=True, eq=False)
class Mended:
    """Some rows' simulation without its symptoms, and each symptom's effect."""

    scale: ErrorScale
    site: np.ndarray
    simulated: np.ndarray
    in_units: pd.DataFrame
    on_scale: pd.DataFrame

    def contributions(self, drivers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The drivers' contributions and the symptoms', in the residual's units and on the error scale."""
        factor = self.scale.factor(self.simulated, drivers.to_numpy().sum(axis=1), self.site)
        return _added(drivers.mul(factor, axis=0), self.in_units), _added(drivers, self.on_scale)


def _added(drivers: pd.DataFrame, symptoms: pd.DataFrame) -> pd.DataFrame:
    return drivers.assign(**{name: drivers.get(name, 0) + effect for name, effect in symptoms.items()})
