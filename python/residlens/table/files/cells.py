"""What one cell looks like, and blocks of cells that are still text."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from residlens.table.dates import CLOCK, CLOCK_FIRST, CLOCK_JOINED, STAMP
from residlens.table.values import NO_VALUE

Row = list[str]
BLANK, NUMBER, DATE, HOUR, WORD = "", "number", "date", "clock", "word"
VALUES = (NUMBER, DATE, HOUR)

# Wider than what is accepted as a number, so that '(1.5)' is named as a fault and does not pass as a label.
_DIGITS = r"(?:\d{1,3}(?:[.,'’ ]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+"
LIKE_A_NUMBER = rf"(?i)^(?:[(~≤≥]|[<>]=?)? ?[-+−]?(?:(?:{_DIGITS})(?:[ed][-+]?\d+)?|inf(?:inity)?)[-)*]?$"
LIKE_A_CLOCK = rf"(?i)^{CLOCK} ?(?:[ap]\.?m\.?)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)?$|^\d{{4}} ?(?:z|utc|gmt)$"
_LOOKS = {
    NUMBER: re.compile(LIKE_A_NUMBER.replace("’ ]", "’\xa0\u202f]")),
    DATE: re.compile(f"{STAMP}|{CLOCK_FIRST.removeprefix('(?i)')}|{CLOCK_JOINED}"),
    HOUR: re.compile(LIKE_A_CLOCK),
}
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+\.?")


@lru_cache(maxsize=50_000)
def look(cell: str) -> str:
    """BLANK, NUMBER, DATE, HOUR or WORD."""
    cell = cell.strip()
    if cell.lower() in NO_VALUE:
        return BLANK
    if _DOTTED_DATE.fullmatch(cell):
        return DATE
    return next((kind for kind, pattern in _LOOKS.items() if len(cell) < 60 and pattern.match(cell)), WORD)


def is_blank(row: Row) -> bool:
    """Whether a row holds nothing but separators and spaces."""
    return not "".join(row).strip()


def is_comment(row: Row) -> bool:
    """Whether a row starts with a comment mark. '#N/A' and the label '#3' do not."""
    first = row[0].strip() if row else ""
    return first.startswith(("#", "//", "%", "!")) and look(first) == WORD and not re.fullmatch(r"#\d+\w?", first)


def quoted(row: Row) -> str:
    """The start of a row, for a message."""
    text = " ".join(cell.strip() for cell in row if cell.strip())
    return repr(text if len(text) <= 50 else text[:47] + "...")


def edged_with(cells: pa.ChunkedArray, characters: str, last: bool = False) -> np.ndarray:
    """Which cells start, or with ``last`` end, with one of these ASCII characters. Only that one byte is read."""
    wanted = np.zeros(256, dtype=bool)
    wanted[list(characters.encode())] = True
    found = [np.zeros(0, dtype=bool)]
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        edge = np.frombuffer(data or b"\0", np.uint8).take(ends[1:] - 1 if last else ends[:-1], mode="clip")
        found.append(wanted.take(edge) & (ends[1:] > ends[:-1]))
    return np.concatenate(found)


@dataclass(frozen=True)
class Block:
    """Rows of a file as columns of text, with each row's number in the file. An empty cell is null."""

    cells: pa.Table
    numbers: np.ndarray

    def row(self, position: int) -> Row:
        """One row's cells."""
        return [column[position].as_py() or "" for column in self.cells.columns]


def block_of(rows: list[Row], numbers: list[int], width: int) -> Block:
    """A block from rows that each have ``width`` cells."""
    columns = [pa.array([cell or None for cell in column], pa.string()) for column in zip(*rows, strict=True)]
    columns = columns or [pa.array([], pa.string())] * width
    return Block(pa.table(columns, names=[str(place) for place in range(width)]), np.array(numbers, dtype=np.int64))
