"""The notes of several batches of sites, as those of one table."""

import re
from collections.abc import Sequence

_COUNT = re.compile(r"(?<=: )[\d,]+(?= [a-z])|(?<= and )[\d,]+(?= above a limit)")
_NUMBER = re.compile(r"\d[\d,.]*%")


def merged_notes(batches: Sequence[Sequence[str]]) -> list[str]:
    """Counts of rows are added up. A share holds for one batch alone, so the first is given as an example."""
    alike: dict[str, list[str]] = {}
    for note in (note for notes in batches for note in dict.fromkeys(notes)):
        alike.setdefault(_NUMBER.sub("", _COUNT.sub("", _plural(note))), []).append(note)
    return [_merged(notes, len(batches)) for notes in alike.values()]


def _plural(note: str) -> str:
    return re.sub(r"value (\(.*\)) counts", r"values \1 count", note)


def _merged(notes: list[str], batches: int) -> str:
    if batches > 1 and _NUMBER.search(notes[0]):
        return f"{notes[0]} That is so in one batch of sites, and {len(notes):,} of {batches:,} are like it."
    if len(notes) == 1:
        return notes[0]
    counts = zip(*([int(count.replace(",", "")) for count in _COUNT.findall(note)] for note in notes), strict=True)
    return _COUNT.sub(lambda _: f"{sum(next(counts)):,}", _plural(notes[0]))
