"""Take out of a table's body what is not data: empty rows, comments, repeated headers, totals and notices."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from residlens.errors import ResidlensError
from residlens.table.files.cells import DATE, VALUES, WORD, Block, Row, edged_with, is_blank, is_comment, look, quoted
from residlens.table.files.layout import Layout, has_marked_label, is_data

_SUMMARY = re.compile(r"(?i)(grand )?(totals?|summe?|mean|average|median|min(imum)?|max(imum)?|count):?")


def is_aside(row: Row, layout: Layout) -> bool:
    """Whether a row within the body is a comment, a notice or the header again."""
    cells = _filled(row)
    if is_comment(row) and not has_marked_label(row, layout.looks):
        return True
    if any(cells == _filled(heading) for heading in layout.heading):
        return True
    if len(cells) > 1 or len(layout.names) == 1 or look(row[0]) != WORD:
        return False
    return layout.looks[0] in VALUES or DATE in layout.looks or len(cells[0].split()) > 3 or cells[0] == "```"


def is_closing(row: Row, layout: Layout) -> bool:
    """Whether one of a file's last rows is a total or a notice."""
    if is_aside(row, layout):
        return True
    cells, worded = _filled(row), [look(cell) == WORD for cell in row]
    if any(_SUMMARY.fullmatch(cell) for cell in cells[:1]) and (DATE not in layout.looks or DATE not in map(look, row)):
        return len(cells) > 1 or len(layout.names) > 1
    if is_data(row, layout.looks) or len(layout.names) == 1:
        return False
    misplaced = [word for word, usual in zip(worded, layout.looks, strict=False) if usual in VALUES]
    numbers = sum(look(cell) in VALUES for cell in row)
    full = len(cells) >= sum(map(bool, layout.looks)) > 2
    # A row that is whole but for one word is data with a fault in it, which must be named.
    return any(misplaced) and not (
        sum(misplaced) == 1 and (full or (numbers and len(cells) > 2) or _label(row, layout))
    )


def _label(row: Row, layout: Layout) -> bool:
    return layout.looks[0] == WORD and DATE not in layout.looks and len(row[0].split()) < 4 and ":" not in row[0]


def _filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def only_data(block: Block, layout: Layout, last: bool, left_out: list[tuple[int, str]]) -> Block:
    """``block`` without the rows that are not data. ``left_out`` gains the number and text of any that is not empty."""
    keep = np.ones(len(block.numbers), dtype=bool)
    suspects = _suspects(block, layout)
    taken = block.cells.take(suspects).columns if len(suspects) else []  # Taking no rows would copy them all.
    rows = zip(*(column.to_pylist() for column in taken), strict=True)
    for position, cells in zip(suspects, rows, strict=True):
        row = [cell or "" for cell in cells]
        if is_blank(row) or is_aside(row, layout):
            keep[position] = False
            left_out += (
                [] if is_blank(row) else [(int(block.numbers[position]), quoted([row[0].lstrip("# "), *row[1:]]))]
            )
        elif layout.heading and row[0].strip() == layout.heading[0][0].strip() != "" and not is_data(row, layout.looks):
            refuse_second_table(row, int(block.numbers[position]), layout)
    for position in np.flatnonzero(keep)[::-1] if last else ():
        if not is_closing(row := block.row(position), layout):
            break
        keep[position] = False
        left_out.append((int(block.numbers[position]), quoted(row)))
    return block if keep.all() else Block(block.cells.filter(keep), block.numbers[keep])


def refuse_second_table(row: Row, number: int, layout: Layout) -> None:
    """Stop at a header that differs from the first, since the columns under it hold something else."""
    if any(usual in VALUES for usual in layout.looks) and not any(look(cell) in VALUES for cell in row):
        raise ResidlensError(
            f"It holds more than one table: row {number} is another header, {quoted(row)}. Save each in its own file."
        )


def _suspects(block: Block, layout: Layout) -> np.ndarray:
    """The few rows that are worth looking at one by one."""
    cells, rows = block.cells, np.arange(len(block.numbers))
    if layout.looks[0] in VALUES:  # then a row that starts with a digit is data
        rows = np.flatnonzero(~edged_with(cells.column(0), "0123456789"))
        cells = cells.take(rows) if len(rows) else cells.slice(0, 0)
    first = pc.utf8_trim_whitespace(cells.column(0))
    lone = ~edged_with(first, "0123456789") | (layout.looks[0] not in VALUES)
    for column in cells.columns[1:]:
        if lone.any():
            lone &= np.asarray(pc.fill_null(pc.utf8_is_space(column), True))
    heads = pa.array([row[0].strip() or None for row in layout.heading], pa.string())
    return rows[lone | edged_with(first, "#/%!") | np.asarray(pc.is_in(first, heads), dtype=bool)]
