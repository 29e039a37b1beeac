"""A large table in memory, cut into the same batches, since the work on it takes many times its own size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from residlens.dispatch import LOCAL
from residlens.partitions.batches import Batch, Partitions, scaled
from residlens.partitions.survey import Contents, count_sites, site_labels
from residlens.progress import progress

WHOLE_ROWS = 2_500_000


def is_large(table: Any) -> bool:
    """Whether a data frame is too large to be worked on whole."""
    return isinstance(table, pd.DataFrame) and len(table) > scaled(WHOLE_ROWS, table.shape[1])


@dataclass(frozen=True, eq=False)
class InMemory(Partitions):
    """``source`` is the table. Its rows keep their labels."""

    labels: pd.Categorical
    fewest_sampled: ClassVar[int] = 20

    @classmethod
    def of(cls, table: pd.DataFrame, site: str | None, observed: str | None) -> "InMemory":
        """Count each site's rows."""
        labels = site_labels(table, site)
        contents = Contents(0, (), count_sites(table, labels, observed), dict.fromkeys(table.columns, ""))
        return cls(table, (), site, [contents], LOCAL, [], labels)

    def positions(self, sites: Iterable[str]) -> np.ndarray:
        """Of these sites' rows."""
        return np.flatnonzero(self.labels.categories.isin(list(sites))[self.labels.codes])

    def read(self, sites: Iterable[str]) -> pd.DataFrame:
        """These sites' rows."""
        positions = self.positions(sites)
        return self.source if len(positions) == len(self.source) else self.source.iloc[positions]

    def map(self, label: str, task: Callable[..., Any], shared: Any, batches: Sequence[Batch]) -> Iterator[Any]:
        """Each batch's rows are sent with it."""
        items = ((self._without_notes(batch.sites), replace(batch, pieces=[])) for batch in batches)
        with progress(label, len(batches)) as advance:
            for result in self.workers.map(_on_rows, (task, shared), items):
                yield result
                advance(1)

    def _without_notes(self, sites: list[str]) -> pd.DataFrame:
        """The table's notes count its rows as a whole, and go with the sample alone."""
        rows = self.source.iloc[self.positions(sites)]
        rows.attrs = rows.attrs | {"notes": []}
        return rows


def _on_rows(work: tuple[Callable[..., Any], Any], item: tuple[pd.DataFrame, Batch]) -> Any:
    return work[0](work[1], *item)


class RowStore:
    """Tables by row that are filled batch by batch, in place, so that no row is ever held twice."""

    def __init__(self, labels: pd.Index, sites: list[str]) -> None:
        self.labels, self.sites, self.filled = labels, sites, np.zeros(len(labels), bool)
        self.names: list[str] = []
        self.columns: dict[tuple[str, str], Any] = {}

    def put(self, positions: np.ndarray, tables: dict[str, pd.DataFrame], site_columns: set[tuple[str, str]]) -> None:
        """Store some rows. In ``site_columns``, each batch has its own categories."""
        self.filled[positions], self.names = True, list(tables)
        for key, column in (((name, own), one) for name, table in tables.items() for own, one in table.items()):
            values = column.array.set_categories(self.sites) if key in site_columns else column.array
            if key not in self.columns:
                self.columns[key] = values.take(np.zeros(len(self.labels), np.intp))
            self.columns[key][positions] = values

    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows that were stored, in the input's order and with its labels. This empties the store."""
        kept = slice(None) if self.filled.all() else self.filled
        labels = self.labels[kept]
        found: dict[str, dict[str, pd.Series]] = {name: {} for name in self.names}
        for name, column in list(self.columns):
            found[name][column] = pd.Series(self.columns.pop((name, column))[kept], copy=False)
        return {
            name: pd.DataFrame(columns, range(len(labels)), copy=False).set_axis(labels)
            for name, columns in found.items()
        }
