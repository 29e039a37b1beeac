"""Spreadsheets. Their cells become text, so that they are understood exactly as delimited files are."""

import datetime as dt
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from residlens.errors import ResidlensError, listing, nearest
from residlens.table.columns import how_to_give, matching
from residlens.table.files.cells import VALUES, Block, Row, block_of, look
from residlens.table.files.layout import find_layout
from residlens.table.files.options import ReadOptions
from residlens.table.files.parquet import decoding

_SAMPLE_ROWS = 600
_ONE_DAY = ("1899-12-31", "1900-01-01")  # A clock's 24:00 is stored as 1, which is the first date.


class Workbook:
    """One sheet of a workbook, with its layout."""

    separator = None

    def __init__(self, path: Path, options: ReadOptions) -> None:
        with path.open("rb") as file, decoding("spreadsheet"), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about merged cells, which are not used
            book = CalamineWorkbook.from_filelike(file)
            name = _named_sheet(book.sheet_names, options.sheet) if options.sheet else _first_table(book)
            self.rows = _text_rows(book, name)
        sample = self.rows[: _SAMPLE_ROWS + (options.header or 0)]
        self.layout = find_layout(sample, list(range(1, len(sample) + 1)), options.header)
        self.notes = [*self.layout.notes]
        if not options.sheet and (others := [other for other in book.sheet_names if other != name]):
            self.notes.insert(0, f"Sheet {name!r} is read. For {listing(others)}, give {how_to_give('sheet')}.")

    def blocks(self, rows: int, advance: Callable[[int], None]) -> Iterator[tuple[Block, bool]]:
        """The whole sheet as one block, the last."""
        start, width = self.layout.start, len(self.rows[0])
        block = block_of(self.rows[start:], list(range(start + 1, len(self.rows) + 1)), width)
        yield block, True


def _named_sheet(names: list[str], wanted: str) -> str:
    if found := matching(names, wanted):
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ResidlensError(f"It has no sheet {wanted!r}.{nearest(wanted, names)} The sheets are {listing(names, 30)}.")


def _first_table(book: CalamineWorkbook) -> str:
    """The first sheet with a fair share of numbers, which passes over sheets of notes and settings."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    counts = {
        name: sum(any(look(cell) in VALUES for cell in row) for row in _text_rows(book, name, 200))
        for name in book.sheet_names
    }
    return next(name for name, count in counts.items() if 4 * count >= max(counts.values()))


def _text_rows(book: CalamineWorkbook, name: str, most: int | None = None) -> list[Row]:
    cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False, nrows=most)
    return [[_text(cell) for cell in row] for row in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, dt.date) and str(cell).removesuffix(" 00:00:00") in _ONE_DAY:
        return "24:00:00"
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, dt.datetime) and not 10_000 < cell.microsecond < 990_000 and cell.year < 9999:
        # Adding fractions of a day down a column drifts by milliseconds.
        return str((cell + dt.timedelta(milliseconds=10)).replace(microsecond=0))
    return str(cell)
