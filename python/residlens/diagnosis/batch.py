"""What a worker does with a batch of sites that are not in the sample. It applies what the sample taught."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.clusters import Clustering
from residlens.diagnosis.error_model import ErrorModel
from residlens.diagnosis.mending import Mending
from residlens.diagnosis.rows import RowTables, importance_by_site, side_by_side, values_behind
from residlens.diagnosis.sites import site_errors
from residlens.features.inputs import Coding, Inputs
from residlens.partitions.batches import Batch
from residlens.partitions.output import RowFolder
from residlens.stats.blocks import Blocks
from residlens.stats.error_scale import ErrorScale, ScaleRule
from residlens.stats.scoring import SiteScores, score_sites
from residlens.symptoms.selection import Symptom, site_symptoms
from residlens.symptoms.series import site_series
from residlens.table.contract import Roles, Run, conform
from residlens.table.drivers import driver_values
from residlens.table.suspect import find_suspect, leaving_out


@dataclass(frozen=True, eq=False)
class Yardsticks:
    """What every site is measured by."""

    roles: Roles
    constants: list[str]  # the columns that are attributes
    rule: ScaleRule
    amount: bool
    blocks: Blocks
    threshold: Any

    def runs(self, table: pd.DataFrame) -> tuple[Run, Run, pd.DataFrame]:
        """A batch with its suspect observations and without them, and their stretches."""
        run = conform(table, self.roles)
        unobserved = np.isnan(run.observed)
        unpaired = {"no observation": unobserved, "no simulated value": np.isnan(run.simulated) & ~unobserved}
        run = replace(run, left_out=run.left_out | {why: int(rows.sum()) for why, rows in unpaired.items()})
        suspect, doubtful = find_suspect(run)
        return run, leaving_out(run, suspect, doubtful), suspect

    def scores(self, run: Run, simulated: np.ndarray, sites: Any = None) -> dict[str, SiteScores]:
        """Of every site, or only of ``sites``."""
        wanted = True if sites is None else run.sites.isin(sites)
        return score_sites(run, np.where(wanted, simulated, np.nan), self.blocks, self.threshold)

    def symptoms(self, run: Run, scale: ErrorScale, barred: list[str]) -> dict[str, list[Symptom]]:
        """Of each site that has observations."""
        return {
            site: site_symptoms(one, self.amount, barred) for site, one in site_series(run, scale) if len(one.paired)
        }


@dataclass(frozen=True, eq=False)
class Measured:
    """All that needs no error model, by site."""

    scale: ErrorScale
    symptoms: dict[str, list[Symptom]]
    scores: dict[str, SiteScores]
    with_suspect: dict[str, SiteScores]  # only where that differs
    errors: pd.DataFrame | None
    constants: pd.DataFrame
    suspect: pd.DataFrame
    left_out: dict[str, int]
    notes: list[str]


def measure(shared: tuple[Yardsticks, list[str]], table: pd.DataFrame, batch: Batch) -> Measured:
    """Score each site, and size those of its symptoms that are not barred."""
    sticks, barred = shared
    whole, run, suspect = sticks.runs(table)
    scale = sticks.rule.scale(run)
    on_scale = scale.apply(run.simulated, run.site), scale.apply(run.observed, run.site)
    constants = pd.DataFrame(
        {name: np.asarray(driver_values(table[name], name, []))[run.order] for name in sticks.constants},
        range(len(run.order)),
    )
    return Measured(
        scale=scale.at(np.unique(run.site[run.paired])),
        symptoms=sticks.symptoms(run, scale, barred),
        scores=sticks.scores(run, run.simulated),
        with_suspect=sticks.scores(whole, whole.simulated, suspect["site"]),
        errors=site_errors(run, *on_scale, sticks.amount) if len(run.paired) else None,
        constants=constants.groupby(run.site).first().set_axis(run.sites.categories),
        suspect=suspect,
        left_out=run.left_out,
        notes=run.notes,
    )


def select_again(
    shared: tuple[Yardsticks, list[str], ErrorScale], table: pd.DataFrame, batch: Batch
) -> dict[str, list[Symptom]]:
    """The symptoms of sites that had one which has since been barred."""
    sticks, barred, scale = shared
    run = sticks.runs(table)[1]
    return sticks.symptoms(run, scale.for_sites(run), barred)


@dataclass(frozen=True, eq=False)
class Explainer:
    """The error model and the regimes, as a worker needs them."""

    mending: Mending
    coding: Coding
    model: ErrorModel | None
    ticks: np.ndarray  # sorted times of the sample
    unseen_by: np.ndarray  # the member that was not trained on each of them
    mean: float  # of what the model was fitted to, where the drivers do not carry it
    baseline: float
    clustering: Clustering | None

    def drivers(self, inputs: Inputs) -> tuple[pd.DataFrame, dict[str, float]]:
        """The paired rows' contributions, and the part of each site's that is its own mean error.

        Sites share their weather, so here too a period is explained by the member that did not see it. No member knows
        these sites, so each is given the mean of what the drivers leave there.
        """
        run, found = inputs.run, np.zeros((len(inputs.run.paired), len(self.coding.names)))
        if self.model is None:
            return pd.DataFrame(found, columns=self.coding.names), {}
        member = self.unseen_by[np.searchsorted(self.ticks[:-1], run.tick[run.paired])]
        for one in np.unique(member):
            values = self.model.members[one].values(inputs, run.paired[member == one])
            found[member == one] = self.model.scale * (values - self.model.offsets[one])
        drivers, site = pd.DataFrame(found, columns=self.coding.names), run.site[run.paired]
        if run.roles.site not in drivers:
            return drivers, {}
        left = pd.Series(run.residual[run.paired] - self.mean - found.sum(axis=1)).groupby(site).mean()
        drivers[run.roles.site] += left[site].to_numpy()
        return drivers, dict(zip(run.sites.categories[left.index], left, strict=True))


@dataclass(frozen=True, eq=False)
class Explained:
    """What is left of a batch once its rows are written. They come back only for a table that is in memory."""

    importance: pd.DataFrame
    offsets: dict[str, float]
    mended_scores: dict[str, SiteScores]  # only of the sites that have symptoms
    tables: RowTables | None
    positions: np.ndarray | None  # of those rows, in the batch


def explain(
    shared: tuple[Yardsticks, Explainer, RowFolder | None, bool], table: pd.DataFrame, batch: Batch
) -> Explained | None:
    """Give each row its contributions and its regime."""
    sticks, explainer, folder, send_back = shared
    run = sticks.runs(table)[1]
    if not len(run.paired):
        return None
    mending = replace(explainer.mending, scale=explainer.mending.scale.for_sites(run))
    inputs, mended = Inputs(mending.remainder(run), explainer.coding), mending.applied(run, run.paired)
    drivers, offsets = explainer.drivers(inputs)
    contributions = mended.contributions(drivers)[0]
    tables = None
    if folder or send_back:
        predicted = explainer.baseline + contributions.to_numpy().sum(axis=1)
        regime = explainer.clustering and explainer.clustering.predict(drivers)
        tables = RowTables.of(
            run, mended, contributions, values_behind(table, inputs, list(drivers)), predicted, regime
        )
    if folder and tables:
        folder.write(side_by_side(tables.rows, tables.contributions), 1 + batch.number)
    simulated = run.simulated.copy()
    simulated[run.paired] = mended.simulated
    return Explained(
        importance_by_site(inputs.run, drivers),
        offsets,
        sticks.scores(run, simulated, [site for site in run.sites.categories if mending.changes.get(site)]),
        *((tables, np.sort(run.order[run.paired])) if send_back else (None, None)),
    )
