"""Which columns of text hold numbers, how those are written, and their values."""

import re
from dataclasses import dataclass
from string import whitespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from residlens.dispatch import LOCAL
from residlens.errors import ResidlensError
from residlens.table.censoring import LIMIT, is_non_detect, remark_name, remarks
from residlens.table.columns import how_to_give, matching, no_such_column, words
from residlens.table.files.cells import DATE, HOUR, LIKE_A_NUMBER, Block, edged_with, look
from residlens.table.files.names import clean_text, is_label, unnamed
from residlens.table.files.options import ReadOptions
from residlens.table.values import NO_VALUE, spread_rows, stray_word

TEXT = "text"
_ROWS_WORTH_THREADS = 20_000
_GROUPS = {".": ",'’ ", ",": ".'’ "}  # by decimal mark, what may separate thousands
_WRITTEN_WITH = {
    mark: rf"(?i)^[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+]?\d+)?$"
    for mark, groups in _GROUPS.items()
}
_FLAG_WORDS = {"flag", "flags", "cd", "qc", "qual", "quality", "qualifier", "status", "symbol", "remark", "comment"}
_NO_LABEL = ("", "NA", "N/A", "n/a", "NaN", "NAN", "nan", "NULL", "#N/A")


@dataclass(frozen=True)
class Kind:
    """How one column of a block is read: as TEXT, or as numbers with this decimal mark."""

    place: int
    name: str
    mark: str


def find_kinds(
    block: Block, names: list[str], options: ReadOptions, separator: str | None, chunked: bool, notes: list[str]
) -> list[Kind]:
    """The kind of each column that has a name or a value. ``chunked``: later rows must fit without being seen."""
    for name in () if options.lenient else options.text:
        if not matching(names, name):
            raise no_such_column(names, name, "text")
    as_text = {found for name in options.text for found in matching(names, name)}
    samples = {}
    kinds = {}
    for place, (name, column) in enumerate(zip(names, block.cells.columns, strict=True)):
        sample = _sample(column, options)
        if name == unnamed(place) and not len(sample):
            continue
        # Decimals mark a measurement, as in 'rain_gauge', or a site that is a depth.
        label = is_label(name, options) and not _matches(sample, r"^-?\d*[.,]\d+([eE][-+]?\d+)?$").any()
        kinds[place] = TEXT
        if name not in as_text and not (label and chunked) and _holds_numbers(column, sample, name, label):
            samples[place] = sample
    marks = _decimal_marks(samples, names, options.decimal, separator)
    if "," in marks.values():
        notes.append("A comma is read as the decimal mark.")
    return [Kind(place, names[place], mark) for place, mark in (kinds | marks).items()]


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, pattern), False))


def _those(cells: pa.Array, wanted: np.ndarray) -> pa.Array:
    return cells.filter(pa.array(wanted, pa.bool_()))


def _marked(cells: pa.Array) -> np.ndarray:
    return _matches(cells, LIMIT + r"[-+.,\d]")


def _tidy(cells: pa.Array, options: ReadOptions) -> pa.Array:
    """Cells with ASCII digits and signs, no outer spaces, and null for each way of writing 'no value'."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = pc.utf8_trim_whitespace(cells)
    nothing = pa.array([*NO_VALUE, *(word.lower() for word in options.missing)])
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), nothing), None, cells)


def _sample(column: pa.ChunkedArray, options: ReadOptions) -> pa.Array:
    given = column.drop_null()
    each = [chunk.take(spread_rows(len(chunk))[:: given.num_chunks]) for chunk in given.chunks if len(chunk)]
    sample = _tidy(pa.chunked_array(each, pa.string()).combine_chunks(), options).drop_null()
    if _marked(sample).any() and _matches(sample, r"^[-+]?[\d.,]+$").any():
        sample = pc.replace_substring_regex(sample, LIMIT, "")
    return sample if len(sample) or not len(given) else _tidy(pc.unique(given), options).drop_null()


def _holds_numbers(column: pa.ChunkedArray, sample: pa.Array, name: str, label: bool) -> bool:
    distinct = pc.unique(sample)
    if 2 * sum(look(cell) in (DATE, HOUR) for cell in distinct[:20].to_pylist()) > min(len(distinct), 20):
        return False
    if label or _FLAG_WORDS & set(words(name)) or matching([name], "site"):
        every = pc.unique(column)
        every = _those(pc.utf8_trim_whitespace(every), ~_matches(every, r"^\s*(NA|NaN)?\s*$")).drop_null()
        coded = label and re.search(r"code$|huc|fips", name, re.IGNORECASE)
        marks = ".," if label or matching([name], "site") else "."  # Among flags, '2,6' is a list.
        return not coded and bool(_matches(every, rf"^-?(0|[1-9]\d{{0,14}})([{marks}]\d+)?$").all())
    if len(sample) and _matches(sample, r"^\d+$").all():  # Padding, or more digits than a float holds, marks an id.
        return not _matches(column, r"^\s*(0\d{4,}|\d{16,})\s*$").any()
    numbers, kinds = _matches(sample, LIKE_A_NUMBER), _matches(distinct, LIKE_A_NUMBER)
    measured = kinds.sum() >= 5 or _matches(_those(distinct, kinds), "[.,]").any()
    return bool(not len(sample) or numbers.mean() >= 0.5 or (kinds.mean() >= 0.5 and measured))


def _decimal_marks(
    samples: dict[int, pa.Array], names: list[str], given: str | None, separator: str | None
) -> dict[int, str]:
    """Each column's decimal mark: the one that its cells show, or else the one that the other columns show."""
    if given or not any(_matches(sample, ",").any() for sample in samples.values()):
        return dict.fromkeys(samples, given or ".")
    marks, unsure = {}, {}
    for place, sample in samples.items():
        point, comma = (_matches(sample, _WRITTEN_WITH[mark]) for mark in ".,")
        if separator == "," and (padded := _matches(sample, r"^[-+]?0\d{2,},")).any():
            raise ResidlensError(
                f"In column {names[place]!r}, {_those(sample, padded)[0].as_py()!r} may be a value and its flag. "
                f"If so, put them in two columns. If it is one number, give {how_to_give('decimal', 'comma')}."
            )
        if (point != comma).any():
            marks[place] = "." if point.sum() >= comma.sum() else ","
        elif (either := point & _matches(sample, "[.,]")).any():
            unsure[place] = _those(sample, either)[0].as_py()
    shown = set(marks.values()) or ({","} if separator == ";" else set())
    usual = "," if shown == {","} else "."
    for place, cell in unsure.items():
        if not (usual in cell and len(shown) == 1) and not (shown == {"."} and separator == ","):
            raise ResidlensError(
                f"In column {names[place]!r}, {cell!r} may have a decimal mark or a thousands separator, and no row "
                f"settles it. Give {how_to_give('decimal', 'point')} or {how_to_give('decimal', 'comma')}."
            )
    return {place: marks.get(place, usual) for place in samples}


def typed_frame(block: Block, kinds: list[Kind], options: ReadOptions, chunked: bool) -> pd.DataFrame:
    """A block's columns as numbers and text, labelled by their rows in the file."""

    def column(block: Block, kind: Kind) -> dict[str, Any]:
        cells = block.cells.column(kind.place)
        if kind.mark == TEXT:
            # In one piece, since pandas copies a column that is in several whenever rows are picked from it.
            return {kind.name: _labels(cells, options).cast(pa.large_string()).combine_chunks().to_pandas()}
        return _numbers(cells, kind, options, block.numbers, whole=not chunked)

    columns = LOCAL.map(column, block, kinds, threads=len(block.numbers) > _ROWS_WORTH_THREADS)
    frame = pd.DataFrame({name: values for found in columns for name, values in found.items()}, copy=False)
    return frame.set_axis(block.numbers)


def _labels(cells: pa.ChunkedArray, options: ReadOptions) -> pa.ChunkedArray:
    plain = pc.all(pc.string_is_ascii(cells), min_count=0).as_py()
    if not plain or edged_with(cells, whitespace + "'").any() or edged_with(cells, whitespace, last=True).any():
        distinct = pc.unique(cells).drop_null()
        cells = pa.array(map(clean_text, distinct.to_pylist()), pa.string()).take(pc.index_in(cells, distinct))
    empty = [*_NO_LABEL, *options.missing]
    if (pc.min(pc.binary_length(cells)).as_py() or 0) > max(len(word.encode()) for word in empty):
        return cells
    nothing = pc.is_in(cells, pa.array(empty))
    return pc.if_else(nothing, None, cells) if pc.any(nothing).as_py() else cells


def _numbers(cells: pa.ChunkedArray, kind: Kind, options: ReadOptions, rows: np.ndarray, whole: bool) -> dict[str, Any]:
    """A column of numbers; and one of remarks, if some are written as '<0.02'."""
    values = _plain_numbers(cells, kind.mark)
    if values is None:
        text = _tidy(cells, options)
        if (marked := _marked(text)).any():
            sides = marked * np.where(_matches(text, "^[<≤]"), -1, 1)
            limits = _grouped_numbers(pc.replace_substring_regex(text, LIMIT, ""), cells, kind, rows)
            return {kind.name: limits, remark_name(kind.name): remarks(sides)}
        values = _plain_numbers(text, kind.mark)
        values = _grouped_numbers(text, cells, kind, rows) if values is None else values
    counts = whole and len(values) and np.all(values[:100] == np.floor(values[:100]))
    if counts and np.all(values == np.floor(values)) and np.abs(values).max() < 2**53:
        values = values if pc.any(pc.match_substring(cells[:100], kind.mark)).as_py() else values.astype(np.int64)
    return {kind.name: values}


def _plain_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray | None:
    """The values, if pyarrow can read every cell."""
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return pc.cast(cells, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _grouped_numbers(text: pa.ChunkedArray, cells: pa.ChunkedArray, kind: Kind, rows: np.ndarray) -> np.ndarray:
    """Numbers with thousands separators or Fortran's exponents. ``cells`` are ``text`` as it was written."""
    sound = _matches(text, _WRITTEN_WITH[kind.mark] + r"|^[-+]?inf(?:inity)?$") | np.asarray(pc.is_null(text))
    if not sound.all():
        at = int(np.argmin(sound))
        cell = cells[at].as_py().strip()
        remedy = (
            f" If it means no value, give {how_to_give('missing', cell[:40])}. "
            f"If the column holds labels, give {how_to_give('text', kind.name)}."
        )
        if is_non_detect(cell):
            remedy = " If it is a non-detect, write its limit, as in <0.02: leaving it out would bias the rest."
        if _matches(text[at : at + 1], "|".join(_WRITTEN_WITH.values()))[0]:
            remedy = f" The decimal mark is taken to be {kind.mark!r}; set it with {how_to_give('decimal')}."
        raise stray_word(kind.name, rows[at], cell, remedy)
    text = pc.replace_substring(pc.replace_substring_regex(text, f"[{_GROUPS[kind.mark]}]", ""), kind.mark, ".")
    return pc.cast(pc.replace_substring_regex(text, "[dD]", "e"), pa.float64()).to_numpy()
