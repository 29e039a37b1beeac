"""Delimited text, read a block at a time and split by pyarrow."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from residlens.errors import ResidlensError
from residlens.table.columns import MOST_ROWS, check_size, how_to_give
from residlens.table.files.body import is_aside, is_closing, refuse_second_table
from residlens.table.files.cells import VALUES, WORD, Block, Row, block_of, is_blank, is_comment, look, quoted
from residlens.table.files.layout import Layout, find_layout, is_data
from residlens.table.files.options import SEPARATORS, ReadOptions

_HEAD_BYTES = 4 << 20
_SAMPLE_LINES, _SAMPLE_CHARACTERS = (300, 5000), 400_000
_NOTICE_CHARACTERS = 1 << 16
_MARKUP = re.compile(r'(?i)\ufeff?\s*(<(!doctype|html|\?xml)|\[?\s*\{\s*")')


class Delimited:
    """A text file, with the layout that its first lines show."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.encoding = options.encoding or encoding_of(path)
        with self._opened() as file:
            text = file.read(_HEAD_BYTES)
        lines = scrubbed(text).split("\n", _SAMPLE_LINES[-1])[: -1 if len(text) == _HEAD_BYTES else None]
        if _MARKUP.match(text):
            raise ResidlensError("It is a web page, XML or JSON, not a table. Download or export the data as CSV.")
        if not lines:
            raise ResidlensError(f"Its first line is over {_HEAD_BYTES:,} bytes long. Check that it is a table.")
        self.separator, self.layout, self.first_line, sample = _understand(lines[: _SAMPLE_LINES[-1]], options)
        self.line_length = sum(map(len, sample)) / len(sample) + 1
        name = next((name for name, mark in SEPARATORS.items() if mark == self.separator), self.separator)
        self.notes = [*self.layout.notes]
        if name != "comma" or self.encoding != "utf_8":
            self.notes.insert(0, f"The file is {name}-separated text, in {self.encoding.replace('_', '-')}.")

    @contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        try:
            with io.TextIOWrapper(pa.input_stream(self.path), self.encoding) as file:
                yield file
        except UnicodeError:
            raise ResidlensError(
                f"Not all of it is {self.encoding} text. Say what it is, such as {how_to_give('encoding', 'cp1252')}."
            ) from None

    def check_length(self) -> None:
        """Count the lines of a file that seems past the limit on rows, which is far quicker than reading them."""
        if self.path.stat().st_size / self.line_length > MOST_ROWS:
            count = 1 - self.first_line
            with pa.input_stream(self.path) as stream:
                while data := stream.read(_HEAD_BYTES):
                    count += _line_ends(data)
                    check_size(count, 0)

    def blocks(self, rows: int, advance: Callable[[int], None]) -> Iterator[tuple[Block, bool]]:
        """Blocks of about ``rows`` rows, each with whether it is the last. ``advance`` is told of the text read."""
        size, number = int(min(rows * self.line_length, 64e6)), self.first_line
        with self._opened() as file:
            advance(sum(map(len, islice(file, number - 1))))
            ahead = ""
            while True:
                text = ahead + file.read(max(size - len(ahead), 0)) + file.readline()
                if '"' in text and text.count('"') % 2:
                    text += _to_closing_quote(file)
                ahead = file.read(min(size, _NOTICE_CHARACTERS))
                if last := len(ahead) < min(size, _NOTICE_CHARACTERS):
                    text += ahead
                data = _splittable(scrubbed(text), self.separator)
                lines = _line_ends(data)
                yield self._block(data, number, lines, last), last
                advance(len(text))
                number += lines
                if last:
                    return

    def _block(self, data: bytes, number: int, lines: int, last: bool) -> Block:
        width = len(self.layout.names)
        with suppress(pa.ArrowInvalid):  # raised by a row of another length
            if len(cells := _split(data, self.separator, width)) == lines:
                return Block(cells, np.arange(number, number + lines))
        rows, numbers = _rows(data, self.separator, number)
        final = _last_data(rows, self.layout)
        for at, row in enumerate(rows):
            if len(row) != width:
                rows[at] = self._fitted(row, numbers[at], last and at > final, last and at == final)
        if len(rows) != lines:
            self._refuse_open_quote(rows, numbers)
        return block_of(rows, numbers, width)

    def _fitted(self, row: Row, number: int, closing: bool, final: bool) -> Row:
        """A row of another length than the header's, made to fit; or an error, where its cells cannot be placed."""
        layout, width = self.layout, len(self.layout.names)
        fitted = [*row, *[""] * width][:width]
        if is_blank(row):
            return fitted
        prose = self.separator == " " and not is_data(row, layout.looks) and look(row[0]) == WORD == look(row[-1])
        if is_aside(row, layout) or (closing and is_closing(row, layout)) or (prose and row[0] not in layout.names):
            return ["# " + " ".join(row).lstrip("# "), *[""] * (width - 1)]
        if layout.heading and row[0] == layout.heading[0][0]:
            refuse_second_table(row, number, layout)
        if len(row) >= layout.fewest and is_blank(row[width:]):
            return fitted
        if final and len(row) < width:
            self.notes.append(f"The last row, {number}, is cut short and is left out: {quoted(row)}.")
            return [""] * width
        self._refuse_open_quote([row], [number])
        raise ResidlensError(
            f"Row {number} has {len(row)} cells where the others have {width}: {quoted(row)}. Mark each missing value, "
            "and put quotes round any cell that holds the separator."
        )

    def _refuse_open_quote(self, rows: list[Row], numbers: list[int]) -> None:
        for row, number in zip(rows, numbers, strict=True):
            for cell in row:
                if "\n" in cell and cell.split("\n")[1].count(self.separator) >= max(len(self.layout.names) - 2, 1):
                    raise ResidlensError(f"A quotation mark in row {number} is not closed. Close it, or remove it.")


def _line_ends(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _last_data(rows: list[Row], layout: Layout) -> int:
    return next((at for at in reversed(range(len(rows))) if is_data(rows[at], layout.looks)), -1)


def encoding_of(path: Path) -> str:
    """The encoding of a file's first bytes."""
    with pa.input_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
    head = head.rstrip(bytes(range(128, 256))) if len(head) == _HEAD_BYTES else head  # not cut within a letter
    # A table is not prose, so its letters are not scored: the first of these that decodes it is taken.
    found = from_bytes(head, 1, 1, 10, ["utf_8", "utf_16", "utf_32", "cp1252"], language_threshold=2).best()
    if found is None:
        raise ResidlensError(
            "It is not text in UTF-8, UTF-16 or Windows-1252, nor a spreadsheet, Parquet or NetCDF file. "
            f"If it is text, give {how_to_give('encoding')}."
        )
    return found.encoding


def scrubbed(text: str) -> str:
    """Text without a byte order mark, the NULs with which loggers pad, or DOS's end-of-file mark."""
    for mark in "\ufeff\0\x1a":
        if mark in text:
            text = text.replace(mark, "")
    return text


def _to_closing_quote(file: io.TextIOWrapper) -> str:
    lines = []
    for line in islice(file, 1000):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def rows_of(text: str, separator: str) -> list[Row]:
    """The cells of a few lines."""
    return _rows(_splittable(text, separator), separator)[0]


def _splittable(text: str, separator: str) -> bytes:
    """Lines without the padding that hides a cell's quotes or, where spaces separate, would make empty cells."""
    if separator == " ":
        lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([text], pa.large_string()), "\n").values)
        text = "\n".join(pc.replace_substring_regex(lines, r"[ \t]{2,}|\t", " ").to_pylist())
    elif '"' in text and ' "' in text:
        text = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
    if "#" in text and '"' in text:  # A comment's lone quotation mark opens no cell.
        text = re.sub(r"(?m)^#.*", lambda line: line[0].replace('"', "") if line[0].count('"') % 2 else line[0], text)
    return (text if text.endswith("\n") else text + "\n").encode()


def _split(data: bytes, separator: str, width: int, others: list[Any] | None = None) -> pa.Table:
    """The rows of ``width`` cells, as text. Rows of other lengths go to ``others``, or else are an error."""
    names, ragged = [str(place) for place in range(width)], others is not None
    return pa.csv.read_csv(
        pa.BufferReader(data),
        pa.csv.ReadOptions(column_names=names, use_threads=not ragged, block_size=len(data) + 1 if ragged else None),
        pa.csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=ragged,
            invalid_row_handler=None if others is None else lambda row: others.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pa.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            strings_can_be_null=True,
            null_values=[""],
        ),
    )


def _rows(data: bytes, separator: str, first: int = 1) -> tuple[list[Row], list[int]]:
    """Rows of any lengths, and the number of the line on which each begins. Each length is split on its own."""

    def of_width(text: bytes, width: int, others: list[Any]) -> Iterator[Row]:
        columns = (column.to_pylist() for column in _split(text, separator, width, others).columns)
        return ([(cell or "").lstrip(" ") for cell in row] for row in zip(*columns, strict=True))

    others: list[Any] = []
    width = data[len(data) // 2 :].split(b"\n", 2)[:2][-1].count(separator.encode()) + 1
    usual = list(of_width(data, width, others))
    placed: dict[int, Row] = {}
    for width, group in groupby(sorted(others, key=attrgetter("actual_columns")), attrgetter("actual_columns")):
        alike = list(group)
        text = "".join(row.text + "\n" for row in alike).encode()
        placed |= dict(zip((row.number for row in alike), of_width(text, width, []), strict=True))
    rest = iter(usual)
    rows = [placed.get(number) or next(rest) for number in range(1, len(usual) + len(placed) + 1)]
    return rows, list(accumulate((1 + "".join(row).count("\n") for row in rows[:-1]), initial=first))


def _understand(lines: list[str], options: ReadOptions) -> tuple[str, Layout, int, list[str]]:
    """The separator, the layout, the number of the first line of data, and a sample of such lines."""
    sample = lines[: _sample_length(lines, options.header or 0)]
    marks = [options.separator] if options.separator else [m for m in SEPARATORS.values() if m in "".join(sample)]
    trials = [_trial(sample, mark, options.header) for mark in marks or [","]]
    if options.separator is None and not any(mark in "".join(sample[-5:]) for mark in ";\t|"):
        trials.append(_trial(sample, ";", options.header))  # one column, whose commas are decimal
    _, separator, found, first = max(trials, key=lambda trial: trial[0])
    if isinstance(found, ResidlensError):
        raise found
    return separator, found, first, sample[first - 1 :]


def _sample_length(lines: list[str], header: int) -> int:
    """Enough lines to pass any preamble: a few hundred that are mostly digits."""
    counted = characters = 0
    for at, line in enumerate(lines[header:], header):
        if not line.startswith("#") and 4 * sum(map(str.isdigit, line[:200])) >= len(line[:200].replace(" ", "")) > 0:
            counted, characters = counted + 1, characters + len(line)
        if counted >= _SAMPLE_LINES[0] or (characters > _SAMPLE_CHARACTERS and counted >= 10):
            return at + 1
    return len(lines)


def _trial(lines: list[str], separator: str, header: int | None) -> tuple[float, str, Layout | ResidlensError, int]:
    """Score a separator by the share of digits that it leaves in cells that are values, and by its header's fit.

    csv.Sniffer counts characters alone, and so is misled by preambles and by decimal commas.
    """
    rows, numbers = _rows(_splittable("\n".join(lines), separator), separator)
    found: Layout | ResidlensError
    try:
        found = find_layout(rows, numbers, header, separator == " ")
        start, fits = found.start, found.named_exactly and (len(found.names) > 1 or found.looks[0] in VALUES)
    except ResidlensError as error:
        found, start, fits = error, 0, False
    ending = [row for row in rows[start:] if not is_blank(row) and not is_comment(row)][-60:]
    digits = [(sum(map(str.isdigit, cell)), look(cell)) for row in ending for cell in row]
    score = sum(count for count, seen in digits if seen in VALUES) / max(sum(count for count, _ in digits), 1)
    score += 0.5 * fits + 0.1 * sum(len(row) > 1 for row in ending) / max(len(ending), 1)
    if separator == " " and any("\t" in line for line in lines[-5:]) and any(seen == WORD for _, seen in digits[-20:]):
        score -= 1  # tabs separate, and the spaces are within labels
    return score, separator, found, numbers[start]
