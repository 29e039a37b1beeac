"""What a header says: the names of time columns, units, and the zone of the clock."""

import re
import unicodedata
from collections import Counter

from residlens.table.columns import matching, names_labels, words
from residlens.table.files.cells import Row
from residlens.table.files.options import ReadOptions
from residlens.table.times import DATE_WORDS
from residlens.table.units import is_known

# Names as ``words`` joins them. 'mm' is in two sets, and is a minute once a month has been found.
PARTS = {
    "year": {"year", "yr", "yyyy", "yy", "iyr", "jahr", "annee", "année", "ano", "año", "anno", "jaar"},
    "month": {"month", "mnth", "mon", "mo", "mm", "mth", "monat", "mois", "mes", "mese", "maand"},
    "day": {"day", "dy", "dd", "da", "dom", "dayofmonth", "tag", "jour", "dia", "día", "giorno", "dag"},
    "doy": {"doy", "dayofyear", "yday", "jday", "jd", "julianday", "julian", "yearday", "ddd"},
    "hour": {"hour", "hr", "hh", "hh24", "hrmn", "hhmm", "hourminute", "stunde", "heure", "hora", "ora", "uur"},
    "minute": {"minute", "minutes", "min", "mn", "mi", "mm"},
    "second": {"second", "seconds", "sec", "ss"},
}
TIME_WORDS = DATE_WORDS | {"time", "times", "zeit", "uhrzeit", "zeitstempel", "zeitpunkt", "tid", "tijd", "epoch"}

_SYMBOL = (
    r"(?:[kmcduµμnh]?(?:m|g|l|s|w|j|pa|mol|v|bar)|mj|k|h|hr|d|day|yr|min|sec|ft|feet|in|inch(?:es)?|cfs|cms|cumecs?|ha"
    r"|(?:milli|centi)?met(?:er|re)s?"
    r"|deg(?:rees?)?[ _]?[ckft]?|[°º] ?[ckf]?|℃|c|f|celsius|kelvin|%|percent|pp[mbt]|psu|psi|[fn][tn]u"
    r"|mmhg|mb|mph|knots?|kts|masl|mbgs|ts|rn|smp|avg|tot|utc|unitless|fraction)"
)
_UNIT = re.compile(
    rf"(?i)[(\[].*[)\]]|-+|\d+[sdn]|(?:{_SYMBOL}(?:(?:\^|\*\*)?[-+⁻]?[\d¹²³])?[ /.*·_]?){{1,5}}|.* since \d{{4}}.*"
    r"|[ymdhs]{2,4}(?:[-/.: t][ymdhs]{2,4})+"
)
_NO_UNIT = re.compile(r"-+|\d+[sdn]|TS|RN|Smp|Avg|Tot|1|#|(?i:none|na|unitless|units?:?)")
_IN_NAME = re.compile(r"[(\[]([^()\[\]]+)[)\]]|, ([^(]+)| (°[CF]|[^\s()\[\]]+/[^\s()\[\]]+)$")
_COMPOUND = re.compile(r"(?i)[a-z\d³²] ?/ ?[a-z]|[a-z][-−⁻][1-3¹²³]| per |^(?:acre|ac|af$|tonne|mcm$|mgd$|dam)")
_FLOW_SUFFIX = re.compile(r"(?i)[ _.](cfs|cms|cumecs|m3s)$")
_ZONE = re.compile(r"(?<![A-Za-z])(?:UTC|GMT)(?: ?[+-]\d\d?(?::?\d\d)?)?(?![A-Za-z])")
_SPELLING = {"dmy": r"dd?\W+mm?\W+yy", "mdy": r"mm?\W+dd?\W+yy", "ymd": r"yy\W+mm?\W+dd?"}


def part_name(name: str) -> str:
    """A name as ``PARTS`` lists it."""
    return "".join(words(name.removesuffix("_1").removesuffix("_2")))


def names_time(name: str) -> bool:
    """Whether a name is that of times, or of the year with which they begin."""
    return bool(TIME_WORDS & set(words(name))) or part_name(name) in PARTS["year"] | PARTS["doy"]


def is_label(name: str, options: ReadOptions) -> bool:
    """Whether a column is named as the sites, or as ids are."""
    return names_labels(name) or bool(matching([name], options.site or "site"))


def is_unit(cell: str) -> bool:
    """Whether a cell reads as a unit, or as the widths and processing codes that share such rows."""
    return len(cell) < 50 and bool(_UNIT.fullmatch(cell.strip()))


def unit_share(row: Row) -> float:
    """The share of a row's filled cells that read as units."""
    filled = [cell for cell in row if cell.strip()]
    return sum(map(is_unit, filled)) / max(len(filled), 1)


def clean_text(text: str) -> str:
    """Text without outer spaces, or the apostrophe that keeps a spreadsheet from running it as a formula."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def unnamed(place: int) -> str:
    """The name of a column that has none."""
    return f"column_{place + 1}"


def told_apart(cells: Row, under: list[Row]) -> Row:
    """Repeated names with the words under them, if that makes them differ: 'Flow observed', 'Flow simulated'."""
    counts = Counter(filter(None, map(str.strip, cells)))
    for row in (row for row in under if len(row) == len(cells)):
        longer = [f"{a} {b}" if counts[a.strip()] > 1 else a for a, b in zip(cells, row, strict=True)]
        if len(set(filter(None, map(str.strip, longer)))) == counts.total():
            return longer
    return cells


def distinct_names(cells: Row, notes: list[str]) -> list[str]:
    """A name for each column. Every column of a repeated name is numbered, so that none is taken for the others."""
    names = [" ".join(clean_text(cell).split()) or unnamed(place) for place, cell in enumerate(cells)]
    for name, count in Counter(names).items():
        if count > 1:
            free = (new for number in range(1, 2 * len(names)) if (new := f"{name}_{number}") not in names)
            names = [next(free) if old == name else old for old in names]
            notes.append(f"{count} columns are named {name!r}, so they are numbered: {name + '_1'!r} and so on.")
    return names


def _spells_unit(text: str) -> bool:
    """Whether part of a name is a unit. pint is slow to load, and is asked only about what may be a compound one."""
    return is_unit(text) or bool(_COMPOUND.search(text) and is_known(text))


def units_of(names: list[str], units_row: Row) -> dict[str, str]:
    """Each column's unit: from the row of units, or from a name such as 'Q (m3/s)', 'Q_cfs' or 'Temp, °C'."""
    units = {}
    for name, cell in zip(names, [*units_row, *[""] * len(names)], strict=False):
        in_name = [text for found in _IN_NAME.findall(name) if _spells_unit(text := "".join(found).strip())]
        in_name += _FLOW_SUFFIX.findall(name)
        unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", clean_text(cell)) or "".join(in_name[:1])
        if unit and not _NO_UNIT.fullmatch(unit):
            units[name] = unit
    return units


def stated_zone(heading: str) -> str | None:
    """The 'GMT+02:00' of a time column's heading."""
    return found[0] if (found := _ZONE.search(heading)) else None


def stated_order(heading: str) -> str | None:
    """The order that a heading such as 'Date (dd/mm/yyyy)' gives."""
    return next((order for order, pattern in _SPELLING.items() if re.search(pattern, heading, re.IGNORECASE)), None)
