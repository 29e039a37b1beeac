"""What several batches of sites report, as if it came from one table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from residlens.table.suspect import suspect_text
from residlens.table.values import in_site_order

_COUNT = re.compile(r"(?<= )[\d,]+(?= (?:sentinel|infinite|censored|below a limit|above a limit))")
_NUMBER = re.compile(r"\d[\d,.]*%")


def merged_notes(batches: Sequence[Sequence[str]]) -> list[str]:
    """Counts of rows are added up. A share holds for one batch alone, so the first is given as an example."""
    alike: dict[str, list[str]] = {}
    for note in (note for notes in batches for note in dict.fromkeys(notes)):
        alike.setdefault(_NUMBER.sub("", _COUNT.sub("", _plural(note))), []).append(note)
    return [_merged(notes, len(batches)) for notes in alike.values()]


def merged_with_suspect(
    batches: Sequence[Sequence[str]], stretches: Sequence[pd.DataFrame]
) -> tuple[list[str], pd.DataFrame]:
    """``merged_notes``, where each batch has a note on its suspect ``stretches``. Also returns all of those."""
    if len(batches) == 1:
        return list(batches[0]), stretches[0]
    found = [one for one in stretches if len(one)]
    own = tuple(map(suspect_text, found))
    notes = merged_notes([[note for note in notes if not note.startswith(own)] for notes in batches])
    if not found:
        return notes, stretches[0]
    suspect = by_site(pd.concat(found).set_index("site")).reset_index()
    return [*notes, f"{suspect_text(suspect)} They are left out."], suspect


def added_counts(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    """Rows by reason, over all batches."""
    return dict(sum(map(Counter, counts), Counter()))


def by_site(table: pd.DataFrame, level: int = 0) -> pd.DataFrame:
    """Rows of several batches, in the order that the sites have in a table in memory."""
    sites = table.index.get_level_values(level)
    return table.iloc[pd.Index(in_site_order(sites.unique())).get_indexer(sites).argsort(kind="stable")]


def _plural(note: str) -> str:
    return re.sub(r"value (\(.*\)) counts", r"values \1 count", note)


def _merged(notes: list[str], batches: int) -> str:
    if batches > 1 and _NUMBER.search(notes[0]):
        return f"{notes[0]} That is so in one batch of sites, and {len(notes):,} of {batches:,} are like it."
    if len(notes) == 1:
        return notes[0]
    counts = zip(*([int(count.replace(",", "")) for count in _COUNT.findall(note)] for note in notes), strict=True)
    return _COUNT.sub(lambda _: f"{sum(next(counts)):,}", _plural(notes[0]))
