"""A file that is being read: the general reader, and the steps that the named formats' readers share."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from residlens.errors import ResidlensError
from residlens.table.columns import check_size
from residlens.table.files.body import only_data
from residlens.table.files.cells import Block
from residlens.table.files.delimited import Delimited, encoding_of, rows_of, scrubbed
from residlens.table.files.finish import finished
from residlens.table.files.kinds import find_kinds, typed_frame
from residlens.table.files.names import distinct_names
from residlens.table.files.options import ReadOptions
from residlens.table.files.parquet import parquet_frames
from residlens.table.files.workbook import Workbook
from residlens.table.values import NO_VALUE, stray_word

_ROWS_IN_CACHE = 50_000
_LONGEST_LINE, _HEAD_LINES = 1 << 17, (100, 10_000)
_HEADING = re.compile(r"(#|//).*|\s*\w+(\s+\d+)?")
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    **dict.fromkeys((b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05"), "netcdf"),
}


@dataclass(frozen=True)
class Source:
    """A file, with what the user said of it. ``rows`` is the length of a chunk, or None to read it whole."""

    path: Path
    options: ReadOptions
    rows: int | None
    advance: Callable[[int], None]

    @cached_property
    def container(self) -> str:
        """One of text, workbook, parquet and netcdf."""
        with self.path.open("rb") as opened:
            return _SIGNATURES.get(opened.read(4), "text")

    @cached_property
    def encoding(self) -> str:
        """That of a text file."""
        return self.options.encoding or encoding_of(self.path)

    def opened(self) -> io.TextIOWrapper:
        """A text file, with one kind of line end."""
        return io.TextIOWrapper(pa.input_stream(self.path), self.encoding, errors="replace")

    def text(self) -> str:
        """A text file's characters."""
        with self.opened() as file:
            return scrubbed(file.read())

    @cached_property
    def head(self) -> list[str]:
        """The first lines, in which a format's signature is sought, with blank ones after a short file's last."""
        lines: list[str] = []
        if self.container == "text":
            with self.opened() as file:
                for line in islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEAD_LINES[1]):
                    lines.append(scrubbed(line).rstrip())
                    # Only comments and lists of names make a heading long.
                    if len(lines) >= _HEAD_LINES[0] and not any(map(_HEADING.fullmatch, lines[-5:])):
                        break
        return [*lines, *[""] * 5]

    def header(self, pattern: str, within: int = 30) -> tuple[int, str] | None:
        """The place of the first line whose names, bare and with commas between, match; and that line's separator."""
        for at, line in enumerate(self.head[:within]):
            # A comma between digits is a decimal one, in a line that has another separator.
            line = re.sub(r"(?<=\d),(?=\d)", ".", line) if ";" in line or "\t" in line else line
            if re.match(pattern, re.sub(r"\s*[,;\t]\s*", ",", line.replace('"', "").strip(" ")), re.IGNORECASE):
                return at, max(",;\t", key=line.count)
        return None

    def cells(self, header: int, separator: str, skip: int = 0) -> pd.DataFrame:
        """The rows as text, under the names in line ``header``, from 0, and after ``skip`` more lines."""
        names = distinct_names(rows_of(self.head[header], separator)[0], [])
        layout = {"sep": separator, "skiprows": header + 1 + skip, "skip_blank_lines": False, "index_col": False}
        with self.opened() as file:
            cells = pd.read_csv(file, names=names, dtype=str, skipinitialspace=True, **layout)
        cells = cells.set_axis(cells.index + header + skip + 2).dropna(how="all")
        return cells.drop(columns=[name for name in names if name.startswith("column_") and cells[name].isna().all()])

    def with_defaults(self, **defaults: Any) -> ReadOptions:
        """The options, with a format's own wherever the user gave none. Words for 'missing' add up."""
        given = self.options
        unset = {name: value for name, value in defaults.items() if getattr(given, name) in (None, (), ["time"])}
        # In a join, ``time`` may name a column of another file.
        unset |= {"time": defaults["time"]} if given.lenient and given.time and "time" in defaults else {}
        unset["missing"] = (*given.missing, *defaults.get("missing", ()))
        return replace(given, **unset)

    def from_step_one(self) -> "Source":
        """For a format that numbers its first day 1: an origin that is only a date is that day's."""
        origin = self.options.origin
        if origin and origin.bare:
            origin = replace(origin, zero=origin.zero - pd.Timedelta(days=1))
        return replace(self, options=replace(self.options, origin=origin))

    def general(self, **defaults: Any) -> Iterator[pd.DataFrame]:
        """Tables as the general reader finds them."""
        options = self.with_defaults(**defaults)
        if self.container == "parquet":
            frames = parquet_frames(self.path, options, self.rows, self.advance)
        else:
            frames = self._text_frames(options)
        return finished(frames, options, chunked=self.rows is not None)

    def finish(self, frame: pd.DataFrame, **defaults: Any) -> pd.DataFrame:
        """A table from a frame that a format's reader has typed. Its index holds the rows' numbers in the file."""
        check_size(*frame.shape)
        frame.attrs = {"units": {}, "notes": [], **frame.attrs}
        self.advance(self.path.stat().st_size)
        (table,) = finished(iter([frame]), self.with_defaults(**defaults), chunked=False)
        return table

    def typed(self, cells: pd.DataFrame, **defaults: Any) -> pd.DataFrame:
        """Columns of text as numbers or labels, by the general reader's rules."""
        options, names = self.with_defaults(**defaults), list(cells.columns)
        columns = [pa.array(cells[name].mask(cells[name] == ""), pa.string(), from_pandas=True) for name in names]
        block = Block(pa.table(columns, names=names), cells.index.to_numpy())
        return typed_frame(block, find_kinds(block, names, options, ",", False, []), options, False)

    def spaced(self, skip: int, names: list[str], labels: tuple[str, ...] = (), more: int = 0) -> pd.DataFrame:
        """The rows after ``skip`` lines, as Fortran writes them: numbers between spaces, and ``labels`` as text.

        A row may end with up to ``more`` cells that have no name.
        """
        every, notes = [*names, *(f"unnamed {n}" for n in range(more + 1))], []
        try:
            with self.opened() as file:
                frame = pd.read_csv(
                    file,
                    sep=r"\s+",
                    skiprows=skip,
                    names=every,
                    index_col=False,
                    dtype=dict.fromkeys(labels, object),
                    na_values=[""],
                    keep_default_na=False,
                    skip_blank_lines=False,
                    quoting=3,
                )
        except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
            raise ResidlensError(f"Its rows do not fit its {len(names)} names ({str(error).strip()}).") from None
        frame.index += skip + 1
        frame = frame[frame[names[0]].notna()] if frame[names[0]].hasnans else frame
        short = frame[names[-1]].isna()
        if len(frame) > 1 and short.iloc[-1] and not short.iloc[-2]:
            notes.append(f"The last row, {frame.index[-1]}, is cut short and is left out.")
            frame, short = frame[:-1], short[:-1]
        if (odd := short | frame[every[-1]].notna()).any():
            raise ResidlensError(
                f"Row {odd.idxmax()} does not have a cell for each of the {len(names)} names. Two numbers may have "
                "run together, or the file was edited. Correct that row."
            )
        frame = frame.drop(columns=every[len(names) :])
        for name in names:
            if name not in labels and frame[name].dtype.kind not in "iuf":
                frame[name] = _fortran_numbers(frame[name], self.options, notes)
        frame.attrs = {"notes": notes}
        return frame

    def _text_frames(self, options: ReadOptions) -> Iterator[pd.DataFrame]:
        rows, book = self.rows, self.container == "workbook"
        cells = Workbook(self.path, options) if book else Delimited(self.path, replace(options, encoding=self.encoding))
        if rows is None and isinstance(cells, Delimited):
            cells.check_length()
        layout, notes, kinds = cells.layout, cells.notes, None
        left_out: list[tuple[int, str]] = []
        split = cells.blocks(rows or _ROWS_IN_CACHE, self.advance)
        blocks = (only_data(block, layout, last, left_out) for block, last in split)
        for block in blocks if rows else [_as_one(blocks)]:
            if len(block.numbers):
                kinds = kinds or find_kinds(block, layout.names, options, cells.separator, bool(rows), notes)
                frame = typed_frame(block, kinds, options, bool(rows))
                frame.attrs = {"units": layout.units, "notes": [*notes, *_left_out_note(left_out)]}
                yield frame


def declared(table: pd.DataFrame, **attrs: Any) -> pd.DataFrame:
    """``table`` with what its format declares: units, meaning, stamp, period, site_from, profile or shape."""
    for name in ("units", "meaning"):
        own = {column: value for column, value in attrs.get(name, {}).items() if value and column in table.columns}
        attrs[name] = table.attrs.get(name, {}) | own
    table.attrs |= {name: value for name, value in attrs.items() if value}
    return table


def _fortran_numbers(column: pd.Series, options: ReadOptions, notes: list[str]) -> pd.Series:
    """Fortran drops the E of a three-digit exponent, and fills with stars a field that its number overflows."""
    text = column.astype(str).str.replace(r"(?<=\d)(?:[dD]|(?=[-+]\d{3}$))", "E", regex=True)
    values, stars = pd.to_numeric(text, errors="coerce"), text.str.fullmatch(r"\*+")
    if (stray := values.isna() & ~stars & ~text.str.lower().isin([*NO_VALUE, *map(str.lower, options.missing)])).any():
        raise stray_word(column.name, stray.idxmax(), column[stray.idxmax()])
    notes += [f"Column {column.name!r}: {stars.sum():,} values overflowed, and count as missing."] * bool(stars.any())
    return values


def _as_one(blocks: Iterator[Block]) -> Block:
    held: list[Block] = []
    for block in blocks:
        held.append(block)
        check_size(sum(len(one.numbers) for one in held), 0)
    return Block(pa.concat_tables(one.cells for one in held), np.concatenate([one.numbers for one in held]))


def _left_out_note(left_out: list[tuple[int, str]]) -> list[str]:
    if not left_out:
        return []
    number, text = min(left_out)
    if len(left_out) == 1:
        return [f"Row {number} is not data, and is left out: {text}."]
    return [f"{len(left_out):,} rows are not data, and are left out. The first is row {number}: {text}."]
