"""The two passes of a comparison over some whole sites. What they give for separate batches of sites can be added.

The first finds each group's times, which set the blocks of the jackknife. The second sums the errors in those blocks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from residlens.comparison import ranks
from residlens.comparison.changes import change_table
from residlens.comparison.groups import Groups, standard_groups, worth_comparing
from residlens.comparison.pairing import Simulations, pair
from residlens.comparison.periods import period_rows
from residlens.comparison.regimes import Regimes
from residlens.comparison.sums import ErrorSums, error_sums
from residlens.errors import ResidlensError, listing
from residlens.partitions.merging import added_counts, by_site, merged_with_suspect
from residlens.progress import progress
from residlens.stats.blocks import Blocks, time_blocks
from residlens.stats.scoring import SiteScores, score_sites
from residlens.table.columns import MOST_ROWS
from residlens.table.contract import as_frame
from residlens.table.values import in_site_order

_KINDS = ("scope", "site", "season", "class", "period", "regime")
_RESERVED = ("time", "site", "observed", "regime")  # the other columns of ``rows``

Sums = tuple[ErrorSums, ...]  # none for an empty group; for a ranking with a transform, the plain errors' come last


@dataclass(frozen=True, eq=False)
class Question:
    """The options of ``compare``."""

    columns: dict[str, str]
    roles: dict[str, Any]
    ranked: bool
    periods: Any
    transform: str | None
    threshold: Any
    level: float
    settled: tuple[bool, bool] | None = None  # as ``pair`` takes it

    def judged(
        self, kind: str, groups: Iterable[tuple[Any, Sums]], filled: int, models: list[str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Some groups' verdicts and, of a ranking, their shared error.

        The chance of a false verdict is spread over the ``filled`` groups of the kind that have rows (Bonferroni).
        """
        alpha, scope = (1 - self.level) / max(filled, 1), "overall" if kind == "scope" else kind
        shared = []

        def own() -> Iterator[tuple[Any, ErrorSums | None, float]]:
            for name, sums in groups:  # One site's sums are held at a time.
                yield name, sums[0] if sums else None, alpha
                if sums and self.ranked:
                    shared.append((scope, str(name), *ranks.shared_error(sums[-1], alpha)))

        table = ranks.rank_table(scope, own(), models) if self.ranked else change_table(kind, own())
        return table, pd.DataFrame(shared, columns=["scope", "group", *ranks.SHARED]).set_index(["scope", "group"])


@dataclass(frozen=True, eq=False)
class Outline:
    """What the first pass finds."""

    times: dict[str, Groups]  # each group's distinct ticks, but not a site's
    sites: dict[str, int]  # the rows that are scored at each
    rows: int
    in_regimes: int
    left_out: dict[str, int]
    notes: list[str]
    suspect: pd.DataFrame

    @classmethod
    def of(cls, batches: Iterable["Outline"], regimes: Regimes) -> "Outline":
        """That of the whole table."""
        times: dict[str, Groups] = {}
        seen = []
        for batch in batches:
            for kind, groups in batch.times.items():
                known = times.get(kind, {})
                times[kind] = known | {name: np.union1d(known.get(name, ()), own) for name, own in groups.items()}
            if len(times["scope"]["overall"]) > MOST_ROWS:
                raise ResidlensError(f"There are more than {MOST_ROWS:,} distinct times, the limit. Split by period.")
            seen.append(replace(batch, times={}))
        counts = {name: rows for batch in seen for name, rows in batch.sites.items()}
        sites = {name: counts[name] for name in in_site_order(counts)}
        rows, in_regimes = sum(batch.rows for batch in seen), sum(batch.in_regimes for batch in seen)
        notes, suspect = merged_with_suspect([batch.notes for batch in seen], [batch.suspect for batch in seen])
        notes += regimes.coverage(in_regimes, rows, list(sites))
        left_out = added_counts(batch.left_out for batch in seen)
        return cls(worth_comparing(times), sites, rows, in_regimes, left_out, notes, suspect)

    def blocks(self, dated: bool) -> Blocks:
        """Those of the scores."""
        return time_blocks(self.times["scope"]["overall"], dated=dated)


@dataclass(frozen=True, eq=False)
class Tally:
    """What the second pass finds. A site is whole in its batch, so it is judged there."""

    sums: dict[str, dict[Any, Sums]]
    sites: list[tuple[pd.DataFrame, pd.DataFrame]]  # as ``Question.judged`` gives
    scores: list[dict[str, SiteScores]]  # by model

    def __add__(self, other: "Tally") -> "Tally":
        def added(ours: Sums, theirs: Sums) -> Sums:
            return tuple(map(ErrorSums.__add__, ours, theirs)) or ours or theirs

        sums = {
            kind: {name: added(own, other.sums[kind][name]) for name, own in groups.items()}
            for kind, groups in self.sums.items()
        }
        return Tally(sums, self.sites + other.sites, list(map(dict.__or__, self.scores, other.scores)))

    def tables(self, question: Question, models: list[str]) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
        """By kind of group: the verdicts, and the shared error."""
        found = {
            kind: question.judged(kind, groups.items(), sum(map(bool, groups.values())), models)
            for kind, groups in self.sums.items()
        }
        found["site"] = _stacked([one[0] for one in self.sites], 0), _stacked([one[1] for one in self.sites], 1)
        return {kind: found[kind][0] for kind in _KINDS}, {kind: found[kind][1] for kind in _KINDS}


def _stacked(tables: list[pd.DataFrame], level: int) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return by_site(pd.concat(filled), level) if filled else tables[0]


@dataclass(frozen=True, eq=False)
class Part:
    """A table in memory, or a batch of a larger one."""

    question: Question
    simulations: Simulations
    regime: np.ndarray  # of each sorted row
    groups: dict[str, Groups]

    @classmethod
    def of(cls, table: Any, question: Question, regimes: Regimes) -> "Part":
        """Pair the simulations, and group the rows."""
        table = as_frame(table)
        simulations = pair(table, question.columns, question.transform, question.settled, **question.roles)
        run, paired = simulations.run, simulations.run.paired
        regime, periods = regimes.match(run), period_rows(question.periods, table, run)
        groups = standard_groups(simulations) | {
            "period": {name: paired[inside[paired]] for name, inside in periods.items()},
            "regime": {number: paired[regime[paired] == number] for number in regimes.when.index},
        }
        if question.ranked:
            _check_names(simulations.names)
        return cls(question, simulations, regime, groups)

    @cached_property
    def names(self) -> list[str]:
        """What the result calls each simulation."""
        return self.simulations.names if self.question.ranked else ["before", "after"]

    def outline(self) -> Outline:
        """The first pass."""
        run = self.simulations.run
        times = {
            kind: {name: np.unique(run.tick[rows]) for name, rows in groups.items()}
            for kind, groups in self.groups.items()
            if kind != "site"
        }
        sites, in_regimes = self.groups["site"], int(np.isfinite(self.regime[run.paired]).sum())
        counts = {name: len(rows) for name, rows in sites.items()}
        return Outline(times, counts, len(run.paired), in_regimes, run.left_out, run.notes, self.simulations.suspect)

    def tally(self, whole: Outline) -> Tally:
        """The second pass."""
        simulations, run, question = self.simulations, self.simulations.run, self.question
        versions = [simulations, *[replace(simulations, transform=None)] * bool(question.ranked and question.transform)]
        codes = pd.Index(list(whole.sites) or [""]).get_indexer(run.sites.categories)
        with progress("Comparing", sum(map(len, self.groups.values())) + len(self.names)) as advance:

            def summed(rows: np.ndarray, times: np.ndarray | None = None) -> Sums:
                advance(1)
                found = (error_sums(one, rows, times) for one in versions if len(rows))
                return tuple(replace(one, sites=codes[one.sites]) for one in found)

            sums = {
                kind: {name: summed(self.groups[kind].get(name, run.paired[:0]), own) for name, own in groups.items()}
                for kind, groups in whole.times.items()
            }
            by_sites = ((name, summed(rows)) for name, rows in self.groups["site"].items())
            sites = question.judged("site", by_sites, sum(map(bool, whole.sites.values())), self.names)
            blocks, scores = whole.blocks(run.roles.dated), []
            for values in simulations.values:
                scores.append(score_sites(run, values, blocks, question.threshold))
                advance(1)
        return Tally(sums, [sites], scores)

    def rows(self) -> pd.DataFrame:
        """Those that are scored, in the input's order and with its labels."""
        run = self.simulations.run
        columns = {"time": run.times} | ({} if run.roles.site is None else {"site": run.sites})
        columns |= {"observed": run.observed, **dict(zip(self.names, self.simulations.values, strict=True))}
        columns |= {"regime": pd.array(self.regime, dtype="Int64")} if self.groups["regime"] else {}
        return run.labelled(pd.DataFrame(columns).iloc[run.paired], run.paired)


def _check_names(names: list[str]) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ResidlensError(f"models names {listing(repeated)} more than once. Give each column once.")
    if taken := [name for name in names if name in _RESERVED]:
        raise ResidlensError(f"A model cannot be called {taken[0]!r}, which names a role. Rename its column.")
