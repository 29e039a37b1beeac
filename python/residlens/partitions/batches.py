"""A partitioned table as batches of whole sites, wherever each site's rows lie, and tasks that run on each batch."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.dispatch import NotComputedError, Workers, connect
from residlens.errors import ResidlensError, listing
from residlens.partitions.merging import merged_notes
from residlens.partitions.sources import source_of
from residlens.partitions.survey import NO_SITE, Contents, check_alike, site_labels, survey
from residlens.progress import progress
from residlens.table.columns import MOST_ROWS, how_to_give

SAMPLE_ROWS, BATCH_ROWS = 1_000_000, 250_000
_COLUMNS = 16  # A wider table gets fewer rows, in proportion.
_MOST_READINGS = 50  # of the whole table, in one pass over the batches


@dataclass(frozen=True, eq=False)
class Batch:
    """Some whole sites, and the pieces that hold them, each with the number of rows before it in the table."""

    number: int
    sites: list[str]
    pieces: list[tuple[int, Contents]]
    extra: Any = None  # what a task needs for these sites alone

    @property
    def partitions(self) -> list[Any]:
        """Those that it is read from."""
        return list(dict.fromkeys(contents.partition for _, contents in self.pieces))


@dataclass(frozen=True, eq=False)
class Partitions:
    """A table of which this process knows only how many rows each site has in each piece."""

    source: Any
    delayed: Sequence[Any]
    site: str | None
    contents: list[Contents]
    workers: Workers
    notes: list[str]
    fewest_sampled: ClassVar[int] = 3

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row for each site in each piece."""
        found = [(name, piece, *n) for piece, one in enumerate(self.contents) for name, n in one.sites.items()]
        return pd.DataFrame(found, columns=["site", "piece", "rows", "observed"])

    @cached_property
    def sites(self) -> pd.DataFrame:
        """Each site's rows and observations, in the order in which they are stored."""
        return self.counts.groupby("site", sort=False)[["rows", "observed"]].sum()

    @cached_property
    def starts(self) -> np.ndarray:
        """The rows before each piece. A row's label is its position in the whole table."""
        return np.cumsum([0, *(one.rows for one in self.contents)])

    def sampled(self, seed: int) -> list[str]:
        """Every site, if all fit in memory; or else as many as fit of those with observations, drawn at random."""
        most, sites = self._scaled(SAMPLE_ROWS), self.sites.sort_index()
        if sites["rows"].sum() <= most or len(sites) == 1:
            return list(sites.index)
        placed = sites.drop(NO_SITE, errors="ignore")
        rows = placed["rows"][(placed["observed"] > 0) | (not placed["observed"].any())]
        rows = rows.iloc[np.random.default_rng(seed).permutation(len(rows))].cumsum()
        drawn = rows.index[: max((rows <= most).sum(), self.fewest_sampled)]
        return list(drawn if len(drawn) < len(placed) else sites.index)

    def batches(self, sites: Iterable[str] | None = None) -> list[Batch]:
        """Of these sites, or of all. Rows with no site go with the first, so that they are counted."""
        rows = self.sites["rows"] if sites is None else self.sites["rows"][self.sites.index.isin(list(sites))]
        placed = rows.drop(NO_SITE, errors="ignore")
        number = ((placed.cumsum() - placed) // self._scaled(BATCH_ROWS)).reindex(rows.index, fill_value=0)
        batches: list[Batch] = []
        for _, part in self.counts.groupby(self.counts["site"].map(number)):
            pieces = [(int(self.starts[piece]), self.contents[piece]) for piece in part["piece"].unique()]
            batches.append(Batch(len(batches), list(part["site"].unique()), pieces))
        return batches

    def map(self, label: str, task: Callable[..., Any], shared: Any, batches: Sequence[Batch]) -> Iterator[Any]:
        """Yield ``task(shared, table, batch)`` for each batch, from the worker that read its table."""

        def needs(batch: Batch) -> list[Any]:
            return [self.delayed[partition] for partition in batch.partitions] if self.delayed else []

        with progress(label, len(batches)) as advance:
            for result in self.workers.map(_on_batch, (self.source, self.site, task, shared), batches, needs=needs):
                yield result
                advance(1)

    def read(self, sites: Iterable[str]) -> pd.DataFrame:
        """Bring these sites' rows to this process."""
        tables = list(self.map("Reading sites", _itself, None, self.batches(sites)))
        notes = merged_notes([table.attrs.get("notes", []) for table in tables])
        table = _joined(tables).sort_index()
        table.attrs["notes"] = [*self.notes, *notes]
        return table

    def _scaled(self, rows: int) -> int:
        return scaled(rows, len(self.contents[0].columns))

    def _check_layout(self) -> None:
        if self.sites["rows"].max() > MOST_ROWS:
            raise ResidlensError(
                f"One site has more than {MOST_ROWS:,} rows, the limit. If there are several, name their column with "
                f"{how_to_give('site')}."
            )
        sizes = np.diff(self.starts)
        read = sum(sizes[np.searchsorted(self.starts, [start for start, _ in b.pieces])].sum() for b in self.batches())
        if read > _MOST_READINGS * self.starts[-1]:
            raise ResidlensError(
                f"Each site's rows are spread over so much of the table that it would be read "
                f"{read // self.starts[-1]:,} times over. Save it again, partitioned or sorted by site."
            )

    def _with_places(self, message: str) -> str:
        """'rows 7 and 1007' as 'row 8 of a.parquet and row 8 of b.parquet'."""

        def place(position: int) -> str:
            piece = int(np.searchsorted(self.starts[1:-1], position, "right"))
            partition = self.contents[piece].partition
            first = next(n for n, one in enumerate(self.contents) if one.partition == partition)
            return f"row {position - self.starts[first] + 1} of {self.source.name(partition)}"

        return re.sub(
            r"\brows? (\d+)(?: and (\d+))?\b",
            lambda found: " and ".join(place(int(number)) for number in found.groups() if number),
            message,
        )


def scaled(rows: int, columns: int) -> int:
    """As many rows of this width as take the memory of ``rows`` ordinary ones."""
    return max(rows * _COLUMNS // max(columns, _COLUMNS), 1)


@contextmanager
def opened(
    table: Any, scheduler: Any, *, time: str | None, site: str | None, observed: str | None = None
) -> Iterator[Partitions]:
    """Survey a folder or a Dask data frame. Inside the block, an error that names a row names its partition too."""
    source, delayed = source_of(table, time, site)
    notes: list[str] = []
    contents: list[Contents] = []
    partitions = source.partitions(notes)
    with connect(scheduler) as workers:
        try:
            with progress("Checking the partitions", len(partitions)) as advance:
                needs = (lambda partition: [delayed[partition]]) if delayed else None
                for found in workers.map(survey, (source, site, observed), partitions, needs=needs):
                    contents += found
                    if found:
                        check_alike(source, contents[0], found[0])
                    advance(1)
        except NotComputedError as error:
            raise ResidlensError(f"Dask cannot make {source.name(error.item)} ({error}). Mend its source.") from None
        if not contents:
            raise ResidlensError("The partitions hold no rows. Check that the export finished.")
        whole = Partitions(source, delayed, site, contents, workers, notes)
        whole._check_layout()
        try:
            yield whole
        except ResidlensError as error:
            raise ResidlensError(whole._with_places(str(error))) from None


def _on_batch(work: tuple[Any, str | None, Callable[..., Any], Any], batch: Batch, *given: pd.DataFrame) -> Any:
    source, site, task, shared = work
    made, frames = dict(zip(batch.partitions, given, strict=False)), []
    for start, contents in batch.pieces:
        end = start + contents.rows
        for frame in source.frames(contents.partition, contents.piece, made.get(contents.partition)):
            frame.index, start = pd.RangeIndex(start, start + len(frame)), start + len(frame)
            frames.append(frame[site_labels(frame, site).isin(batch.sites)])
        if start != end:
            raise ResidlensError(f"{source.name(contents.partition)}: It changed during the work. Run again.")
    try:
        return task(shared, source.finish(_joined(frames)), replace(batch, pieces=[]))
    except ResidlensError as error:
        if re.search(r"\brows? \d", str(error)) or batch.sites == [NO_SITE]:
            raise
        raise ResidlensError(f"{error} This arose at the sites {listing(batch.sites, 3)}.") from None


def _itself(shared: None, table: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    return table


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([frame for frame in frames if len(frame)])
    table.attrs = dict(frames[0].attrs)
    return table
