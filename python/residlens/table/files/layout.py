"""Where the table is among a file's first rows: its preamble, header, units and first row of data.

The rows of data are found first, as the most common pattern of numbers, dates and words. The header is then the row
above them that best names their columns. Delimited text and spreadsheets both come here as rows of text.
"""

from collections import Counter
from dataclasses import dataclass

from residlens.errors import ResidlensError
from residlens.table.columns import check_size, how_to_give, names_labels
from residlens.table.files.cells import BLANK, DATE, HOUR, NUMBER, VALUES, WORD, Row, is_blank, is_comment, look, quoted
from residlens.table.files.names import PARTS, distinct_names, names_time, part_name, told_apart, unit_share, units_of

_HEADER_ROWS = 8
_LEAST_HEADER_SCORE = 0.55


@dataclass(frozen=True)
class Layout:
    """The shape of a table within its file."""

    names: list[str]
    units: dict[str, str]
    looks: list[str]  # what each column's cells mostly look like
    heading: list[Row]  # the header and the rows under it, as written
    start: int  # the position of the first row of data
    fewest: int  # the fewest cells that a whole row has
    named_exactly: bool  # the header has as many cells as the rows
    notes: list[str]


def is_data(row: Row, looks: list[str]) -> bool:
    """Whether a row fits columns of these looks, even with a stray word or some cells missing."""
    pairs = [(cell, look(cell), usual) for cell, usual in zip(row, looks, strict=False) if usual in VALUES]
    if is_comment(row) or any(seen == WORD and (names_time(cell) or names_labels(cell)) for cell, seen, _ in pairs[:1]):
        return False
    dates = [(cell, seen) for cell, seen, usual in pairs if usual == DATE and seen != BLANK]
    if dates:
        return dates[0][1] in VALUES or (dates[0][0].strip()[0].isdigit() and NUMBER in [pair[1] for pair in pairs])
    filled = [seen in VALUES for _, seen, _ in pairs if seen != BLANK]
    return any(filled) and 2 * sum(filled) >= len(filled)


def has_marked_label(row: Row, looks: list[str]) -> bool:
    """Whether what looks like a comment is data, whose first cell is a label such as '#north'."""
    return is_comment(row) and looks[0] == WORD and row[0].strip()[1:2].strip() != "" and is_data(["", *row[1:]], looks)


def find_layout(rows: list[Row], numbers: list[int], header: int | None, spaced: bool = False) -> Layout:
    """Find the table in ``rows``, whose numbers in the file are ``numbers``. ``spaced``: spaces separate the cells."""
    top = next((place for place, number in enumerate(numbers) if number > (header or 0)), len(rows))
    live = [place for place in range(top, len(rows)) if not is_blank(rows[place]) and not is_comment(rows[place])]
    if not live:
        raise ResidlensError("It holds no rows of data. Check that the export finished.")
    start, looks = _first_data(rows, live)
    given = top - 1 if header and top else None
    at = _header(rows, start, looks, spaced) if header is None else given
    if header == 0 or (header and not set(looks) & set(VALUES)):
        start = live[0]
    if at is not None:
        below = (p for p in live if p > at and (p >= start or _holds_values(rows[p], looks)))
        start = next(below, start)
        start = next((p for p in range(at + 1, start) if has_marked_label(rows[p], looks)), start)
    if start >= len(rows):
        raise ResidlensError("It has a header but no rows of data. Check that the export finished.")
    _refuse_earlier_table(rows[: start if at is None else at], numbers, looks, header)

    notes: list[str] = []
    heading = [] if at is None else [row for row in rows[at:start] if not is_blank(row)]
    data = [rows[place] for place in live if place >= start and is_data(rows[place], looks)] or [rows[start]]
    cells = _cells(heading[0], spaced) if heading else [""] * max(len(looks), *map(len, data))
    check_size(0, max(len(cells), len(looks)))
    under = [_cells(row, spaced) for row in heading[1:] if not is_comment(row) or len(row) == len(heading[0])]
    units_row = max(under, key=lambda row: unit_share(row) > 0.25, default=[])
    if unit_share(units_row) == 0 or (spaced and len(units_row) > len(cells)):
        units_row = []
    if spaced and units_row:  # With no separator to hold their places, the columns that lack units are the first.
        units_row = [""] * (len(cells) - len(units_row)) + units_row
    places = _places(cells, looks, data, spaced, notes)
    cells = told_apart(cells, [row for row in under if row is not units_row])
    names = distinct_names([cells[place] if place >= 0 else "" for place in places], notes)
    units = units_of(names, [units_row[place] if 0 <= place < len(units_row) else "" for place in places])
    if at is None:
        notes.append(
            f"No header was found, so the columns are numbered. If there is one, give {how_to_give('header')}."
        )
    if numbers[start] > (1 if at is None else 2):
        where = "" if at is None else f"The names are in row {numbers[at]}. "
        notes.append(f"{where}The data begin in row {numbers[start]}.")
    exact = at is not None and len(cells) == len(looks)
    looks = [*looks, *[BLANK] * (len(names) - len(looks))]
    return Layout(names, units, looks, heading, start, _fewest(data, looks, spaced), exact, notes)


def _first_data(rows: list[Row], live: list[int]) -> tuple[int, list[str]]:
    """The position of the first row of data, and the usual look of each column."""
    patterns = {place: tuple(map(look, rows[place])) for place in live}
    weights: Counter[tuple[str, ...]] = Counter()
    for pattern in patterns.values():
        weights[pattern] += sum(seen in VALUES for seen in pattern) + 2 * (DATE in pattern and NUMBER in pattern)
    usual, weight = weights.most_common(1)[0]
    if not weight:  # only words: the first of the widest rows is the header
        widths = [sum(bool(cell.strip()) for cell in rows[place]) for place in live]
        header = widths.index(max(widths))
        return [*live, len(rows)][header + 1], [WORD] * len(rows[live[header]])
    first = next(at for at, place in enumerate(live) if patterns[place] == usual)
    alike = [patterns[place] for place in live[first:] if len(patterns[place]) == len(usual)]
    looks = [
        seen or next(iter(Counter(filter(None, column)).most_common(1)), (BLANK,))[0]
        for seen, column in zip(usual, zip(*alike, strict=True), strict=True)
    ]
    if DATE in looks:  # A notice or a repeated header may interrupt the rows, so begin at the first that is dated.
        fits = (len(p) == len(usual) and _is_dated_like(p, looks) for p in patterns.values())
        first = next((at for at, fit in enumerate(fits) if fit and at < first), first)
    while first and is_data(rows[live[first - 1]], looks) and _is_full(rows[live[first - 1]], looks):
        first -= 1
    return live[first], looks


def _is_dated_like(pattern: tuple[str, ...], looks: list[str]) -> bool:
    """Whether a row has numbers, and dates where the data have theirs. A period's two ends, in a preamble, do not."""
    dates = [[place for place, seen in enumerate(row) if seen == DATE] for row in (pattern, looks)]
    return NUMBER in pattern and dates[0] == dates[1] != []


def _is_full(row: Row, looks: list[str]) -> bool:
    """Whether a row belongs to the data under it. A lone number or date over a table with no header does not."""
    return 2 * len(row) > len(looks) and unit_share(row) <= 0.5


def _holds_values(row: Row, looks: list[str]) -> bool:
    """Whether a row between the header and the typical rows is data too."""
    if any(look(cell) in VALUES for cell in row):
        return unit_share(row) <= 0.25
    only_labels = all(usual not in VALUES for cell, usual in zip(row, looks, strict=False) if look(cell) == WORD)
    return (
        only_labels
        and DATE not in looks
        and not any(cell.strip().startswith(("-", "(", "[")) or "unit" in cell.lower() for cell in row)
    )


def _header(rows: list[Row], start: int, looks: list[str], spaced: bool) -> int | None:
    above = [place for place in range(start) if any(map(str.isalpha, "".join(rows[place])))][-_HEADER_ROWS:]
    # No header lies beyond a row of the preamble that holds values of its own.
    unlike = [p for p in above if len(rows[p]) != len(looks) and not is_comment(rows[p]) and DATE in map(look, rows[p])]
    above = [place for place in above if place > max(unlike, default=-1)]
    scores = {place: _header_score(rows[place], looks, spaced) + 0.02 * rank for rank, place in enumerate(above)}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] - 0.02 * above.index(best) >= _LEAST_HEADER_SCORE else None


def _header_score(row: Row, looks: list[str], spaced: bool) -> float:
    cells = [cell.strip() if cell.strip() == "Na" or look(cell) else "" for cell in _cells(row, spaced)]  # sodium
    filled = [cell for cell in cells if cell]
    used = [place for place, seen in enumerate(looks) if seen]
    if len(cells) >= len(looks) and not spaced:
        fit = sum(bool(cells[place]) or (place == 0 and len(filled) == len(used) - 1) for place in used) / len(used)
    else:
        fit = min(len(filled), len(looks)) / max(len(filled), len(looks))
    timed = any(names_time(cell) for cell in filled)
    setting = spaced and bool({":", "="} & set(filled[1:2]))  # as in 'DATE : 2020-01-13'
    if setting or not filled or (fit < (0.75 if is_comment(row) else 0.5)):
        return 0.0
    worded = sum(look(cell) not in VALUES and not cell.endswith((":", "=")) for cell in filled) / len(filled)
    varied = len(set(filled)) / len(filled)
    # In 'YY MM DD hh mm', the names of time's parts are not units.
    units = unit_share([cell for cell in filled if not any(part_name(cell) in names for names in PARTS.values())])
    doubt = 0.35 * units + 0.2 * is_comment(row) + 0.2 * (1 - varied) + (1 - worded) * (0.3 if timed else 1)
    return fit + 0.3 * timed - doubt


def _cells(row: Row, spaced: bool) -> Row:
    """A header row without its comment mark. Where spaces separate, '(m3/s)' belongs to the name before it."""
    if is_comment(row) and (spaced or row[0].strip() != "#") and (row[0].lstrip()[0] == "#" or spaced):
        row = [row[0].lstrip("#/%! "), *row[1:]]
    if not spaced:
        return row
    cells: Row = []
    for cell in filter(None, row):
        inside = bool(cells) and sum(map(cells[-1].count, "([")) > sum(map(cells[-1].count, ")]"))
        if inside or (cells and cell[0] in "([" and cells[-1][-1] not in ")]"):
            cells[-1] += f" {cell}"
        else:
            cells.append(cell)
    return cells


def _places(cells: Row, looks: list[str], data: list[Row], spaced: bool, notes: list[str]) -> list[int]:
    """For each column, the position of its name among ``cells``, or -1 where it has none."""
    places, width = list(range(len(cells))), len(looks)
    named = [place for place in places if cells[place].strip()]
    if len(named) == width == max(map(len, data)) < len(cells):
        return named  # a separator was typed twice in the header
    if len(cells) == width - 1:
        clock = [place for place in range(1, width) if looks[place - 1 : place + 1] == [DATE, HOUR]]
        firsts = [row[0].strip() for row in data]
        if spaced and clock:
            return [*places[: clock[0]], -1, *places[clock[0] :]]
        if spaced and looks[:2] == [WORD, NUMBER] and len(set(firsts)) == 1 and not names_time(cells[0]):
            return [-1, *places]  # Fortran models start each row with one word, such as REACH
        counted = firsts == [str(number) for number in range(1, len(data) + 1)]
        if looks[-1] and (looks[0] != DATE == looks[1] if names_time(cells[0]) else counted):
            return [-1, *places]  # R's write.table gives its row names no heading
    if len(cells) < width and not any(looks[len(cells) :]):
        return places + [-1] * (width - len(cells))
    longest = max(map(len, data))
    if len(cells) < width or (spaced and len(cells) > longest + 1):
        raise ResidlensError(
            f"The header {quoted(cells)} has {len(cells)} names, but rows such as {quoted(data[0])} have {width} "
            "cells. Give each column one name, and quote any cell that holds the separator; or give "
            f"{how_to_give('separator')} or {how_to_give('header')}."
        )
    if len(cells) == longest + 1 == width + 1 and cells[-1].strip():
        if looks[-1] == WORD and units_of([cells[-2]], []):
            notes.append(f"The header has one name too many. {cells[-2]!r} would head words, so it is left out.")
            return [*places[:-2], places[-1]]
        if spaced:
            raise ResidlensError(
                f"The header {quoted(cells)} has {len(cells)} names for {width} columns. Where spaces separate the "
                "columns, a name with a space in it needs quotes."
            )
    if unfilled := [cell for cell in cells[longest:] if cell.strip()]:
        notes.append(
            f"The header has more names than the first rows have cells; {unfilled[0]!r} is taken as empty there."
        )
    return places


def _fewest(data: list[Row], looks: list[str], spaced: bool) -> int:
    """A shorter row has lost a cell, and which one is unknown; unless the file leaves off empty cells as a habit."""
    usual = Counter(map(len, data)).most_common(1)[0][0]
    short = [len(row) for row in data if len(row) < usual]
    if not spaced and len(short) >= max(3, len(data) / 20):
        return 1
    return max((place + 1 for place, seen in enumerate(looks[:usual]) if seen in VALUES), default=1)


def _refuse_earlier_table(preamble: list[Row], numbers: list[int], looks: list[str], header: int | None) -> None:
    rows = [p for p, row in enumerate(preamble) if not is_comment(row) and _is_dated_like(tuple(map(look, row)), looks)]
    if header is None and len(rows) >= 2:
        raise ResidlensError(
            f"It holds more than one table: another begins in row {numbers[rows[0]]}. Save each in its own file."
        )
