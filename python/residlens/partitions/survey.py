"""One pass over every partition, before any work: is it whole and like the others, and which sites does it hold?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.partitions.sources import Piece
from residlens.table.columns import matching, optional_column
from residlens.table.values import categories

NO_SITE = ""


@dataclass(frozen=True, eq=False)
class Contents:
    """What a piece of a partition holds."""

    partition: Any
    piece: Piece
    sites: dict[str, tuple[int, int]]  # rows, and those with an observation
    columns: dict[str, str]  # what must be the same in every partition: each one's kind of time, or its unit

    @property
    def rows(self) -> int:
        """Of all its sites."""
        return sum(rows for rows, _ in self.sites.values())


def survey(shared: tuple[Any, str | None, str | None], partition: Any, *given: Any) -> list[Contents]:
    """Read a partition through."""
    source, site, observed = shared
    found = []
    for piece in source.pieces(partition):
        counts: dict[str, Any] = {}
        for frame in source.frames(partition, piece, given[0] if given else None):
            try:
                counted = count_sites(frame, site_labels(frame, site), observed)
            except ResidlensError as error:
                raise ResidlensError(f"{source.name(partition)}: {error}") from None
            counts |= {name: np.add(counts.get(name, 0), own) for name, own in counted.items()}
        if counts:
            sites = {name: (int(rows), int(seen)) for name, (rows, seen) in counts.items()}
            found.append(Contents(partition, piece, sites, _described(frame)))
    return found


def count_sites(frame: pd.DataFrame, labels: pd.Categorical, observed: str | None) -> dict[str, tuple[int, int]]:
    """Each site's rows, and those with an observation."""
    known = frame[matching(frame.columns, observed or "observed")].notna().any(axis=1).to_numpy()
    sums = (np.bincount(labels.codes, one, len(labels.categories)) for one in (None, known))
    return {name: (int(rows), int(seen)) for name, rows, seen in zip(labels.categories, *sums, strict=True) if rows}


def site_labels(frame: pd.DataFrame, site: str | None) -> pd.Categorical:
    """Each row's site as the contract reads it, or ``NO_SITE``."""
    if (column := optional_column(frame, site, "site")) is None:
        return pd.Categorical.from_codes(np.zeros(len(frame), int), [NO_SITE])
    return categories(frame[column]).add_categories(NO_SITE).fillna(NO_SITE)


def _described(frame: pd.DataFrame) -> dict[str, str]:
    def kind(name: str) -> str:
        if frame[name].dtype.kind == "M":
            return f"times in {zone}" if (zone := getattr(frame[name].dtype, "tz", None)) else "times with no zone"
        return f"values in {unit}" if (unit := frame.attrs.get("units", {}).get(name)) else "plain values"

    return {name: kind(name) for name in frame.columns}


def check_alike(source: Any, first: Contents, other: Contents) -> None:
    """Refuse a partition whose columns, zone or units differ from the first one's."""
    names = source.name(first.partition), source.name(other.partition)
    for (has, lacks), one, two in ((names, first, other), (names[::-1], other, first)):
        if absent := [name for name in one.columns if name not in two.columns]:
            raise ResidlensError(
                f"{lacks}: It lacks {listing(absent)}, which {has} has. Give every partition the same columns, and "
                "keep other tables elsewhere."
            )
    for name, kind in first.columns.items():
        if other.columns[name] != kind:
            raise ResidlensError(
                f"{names[1]}: Column {name!r} holds {other.columns[name]}, but in {names[0]} it holds {kind}. "
                "Save every partition in the same way."
            )
