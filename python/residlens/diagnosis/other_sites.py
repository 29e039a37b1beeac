"""The sites of a large table that are not in the sample: their batches are sent out, and their tables gathered."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.diagnosis import batch
from residlens.diagnosis.batch import Explained, Explainer, Measured, Yardsticks
from residlens.diagnosis.rows import RowTables, side_by_side
from residlens.partitions.division import Division
from residlens.partitions.in_memory import InMemory, RowStore
from residlens.partitions.output import rows_note
from residlens.stats.blocks import time_blocks
from residlens.stats.error_scale import ErrorScale, ScaleRule
from residlens.stats.scales import is_amount
from residlens.stats.scoring import SiteScores
from residlens.symptoms.selection import Symptom
from residlens.table.contract import Run
from residlens.table.values import in_site_order


@dataclass(eq=False)
class OtherSites:
    """Where the sample is the whole table there are none, and nothing here changes anything."""

    division: Division
    sticks: Yardsticks
    own_scale: ErrorScale
    measured: list[Measured] = field(default_factory=list)
    explained: list[Explained] = field(default_factory=list)

    @classmethod
    def of(cls, division: Division, run: Run, scale: ErrorScale, constants: list[str], threshold: Any) -> "OtherSites":
        """``run`` is the sample's, and ``scale`` was learned from it."""
        amount = is_amount(run.observed[run.paired], run.site[run.paired], run.roles.unit)
        blocks = time_blocks(run.tick[run.paired], dated=run.roles.dated)
        return cls(
            division, Yardsticks(run.roles, constants, ScaleRule.of(scale, run), amount, blocks, threshold), scale
        )

    def __bool__(self) -> bool:
        return bool(self.division.batches)

    @property
    def scale(self) -> ErrorScale:
        """Of all sites, the sample's first."""
        return self.own_scale.joined([one.scale for one in self.measured])

    def symptoms(self, barred: list[str], again: list[str]) -> dict[str, list[Symptom]]:
        """Measure every site at the first call. Later ones select ``again`` at some."""
        whole = self.division.whole
        assert whole is not None
        if not self.measured:
            shared = self.sticks, barred
            self.measured = list(whole.map("Measuring every site", batch.measure, shared, self.division.batches))
            return _united(one.symptoms for one in self.measured)
        batches = whole.batches(again)
        return _united(
            whole.map("Looking for symptoms", batch.select_again, (self.sticks, barred, self.scale), batches)
        )

    def explain(self, explainer: Explainer, run: Run, own: RowTables) -> RowTables:
        """Write every site's rows. Returns those that are kept: all, if the table is in memory; or else ``own``."""
        whole, folder, batches = self.division.whole, self.division.folder, self.division.batches
        if folder:
            folder.write(side_by_side(own.rows, own.contributions), 0)
        if whole is None or not batches:
            return own
        in_memory = isinstance(whole, InMemory)
        found = whole.map("Explaining every site", batch.explain, (self.sticks, explainer, folder, in_memory), batches)
        if not isinstance(whole, InMemory):
            self.explained = list(filter(None, found))
            return own
        store = RowStore(whole.source.index, in_site_order([*run.sites.categories, *self.division.others]))
        sites = {("rows", "site"), ("values", str(run.roles.site))}
        store.put(whole.positions(self.division.sampled)[np.sort(run.order[run.paired])], vars(own), sites)
        for each, one in zip(batches, found, strict=True):
            if one is not None:
                store.put(whole.positions(each.sites)[one.positions], vars(one.tables), sites)
                self.explained.append(replace(one, tables=None, positions=None))
        return RowTables(**store.tables())

    def scores(self, version: str = "") -> dict[str, SiteScores]:
        """Each site's, as it is or in the version "with_suspect" or "mended"."""
        changed = {"": [], "with_suspect": [one.with_suspect for one in self.measured]}
        changed["mended"] = [one.mended_scores for one in self.explained]
        return _united([*(one.scores for one in self.measured), *changed[version]])

    def constants(self, own: pd.DataFrame) -> pd.DataFrame:
        """The sample's table of the columns that are constant within sites, with the other sites' rows."""
        if not self or not len(own.columns):
            return own
        found = pd.concat([own.set_axis(own.index.astype(object)), *(one.constants for one in self.measured)])
        return found.astype({name: "category" for name, column in own.items() if column.dtype == "category"})

    def note(self) -> list[str]:
        """Which tables cover every site, and which the sample."""
        if not self:
            return []
        sampled, in_memory = len(self.division.sampled), isinstance(self.division.whole, InMemory)
        rows = (
            ""
            if in_memory
            else f" So do the tables by row, and the figures of series. {rows_note(self.division.folder)}"
        )
        return [
            f"Scores, symptoms, suspect observations and the tables by site cover all "
            f"{sampled + len(self.division.others):,} sites. The test for a pattern, the drivers' importance and "
            f"effects, and the regimes come from a random sample of {sampled:,}.{rows}"
        ]


def _united(tables: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {site: value for table in tables for site, value in table.items()}
