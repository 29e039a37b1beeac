"""Units, as files spell them. pint parses and converts them, and is loaded only when two spellings differ."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np

from residlens.errors import ResidlensError

# The field's own vocabulary. In pint's full one, C is a coulomb, mb an area, and cms the plural of cm.
# 'ton' is left out, since models mean 1,000 kg by it and US agencies 907.
_VOCABULARY = """
nano- = 1e-9 = n-
micro- = 1e-6 = μ- = µ- = u-
milli- = 1e-3 = m-
centi- = 1e-2 = c-
deci- = 1e-1 = d-
deca- = 1e1 = da-
hecto- = 1e2 = h-
kilo- = 1e3 = k-
mega- = 1e6 = M-
meter = [length] = m = metre
second = [time] = s = sec
gram = [mass] = g
mole = [substance] = mol
kelvin = [temperature]; offset: 0 = K = degK
degC = kelvin; offset: 273.15 = C = celsius = degc
degF = 5 / 9 * kelvin; offset: 233.15 + 200 / 9 = F = fahrenheit = degf
minute = 60 * second = min
hour = 60 * minute = h = hr
day = 24 * hour = d = dd
week = 7 * day = wk
year = 365.25 * day = yr = a = y
month = year / 12 = mon = mo
inch = 0.0254 * meter = in = inches
foot = 12 * inch = ft = feet
mile = 5280 * foot = mi
hectare = 1e4 * meter ** 2 = ha
acre = 43560 * foot ** 2 = ac
liter = 1e-3 * meter ** 3 = L = l = litre
acre_foot = acre * foot = af
mcm = 1e6 * meter ** 3
gallon = 231 * inch ** 3 = gal
tonne = 1e6 * gram = t = mt
pound = 453.59237 * gram = lb
cfs = foot ** 3 / second = _ = cusec
cms = meter ** 3 / second = _ = cumec
mgd = 1e6 * gallon / day
kph = 1000 * meter / hour
mph = mile / hour
knot = 1852 * meter / hour
joule = 1000 * gram * meter ** 2 / second ** 2 = J
watt = joule / second = W = w
pascal = joule / meter ** 3 = Pa = pa
bar = 1e5 * pascal
mb = 100 * pascal
percent = 0.01
fraction = 1
"""
# What a mass is of, as in 'mg/L as N' or 'mg NO3/L'.
_SPECIES = re.compile(r" as (\w+)$|(?<=g)(?<![dD]eg)[ -]?((?:NO[23]|NH4|PO4)(?:-[NP])?|CaCO3|SiO2|O2|Si|[NPC])\b")
_LABEL = re.compile(r"(?!m[23])[A-Za-z]\d")  # S1 and M2 name scenarios and models.
_SPELLINGS = (
    (r"(?i)^(?:°|o|deg(?:rees?)?)[ _]?([cfk])(?:elsius|ahrenheit|elvin)?$", lambda found: f"deg{found[1].upper()}"),
    # Where the field's habits differ from SI: megalitres a day, millions of cubic metres, and a careless capital.
    (r"(?i)^ml(?=[/ ]d)", "ML"),
    (r"^Mm\^?3", "mcm"),
    (r"^Mg(?=[/ ][lL])", "mg"),
    (r"^m3s$", "m3/s"),
    ("[−⁻]", "-"),
    (r"\b(W|MJ|mm|m|[kmuμ]?g)([msdhLl]-\d)", r"\1 \2"),  # Wm-2, ms-1
    (r"(?<=[a-zA-Z\d])[.·](?=[a-zA-Z])|(?<=[a-z])-(?=[a-z])", " "),
    (r"(?<=[a-zA-Z])(-?\d)", r"**\1 "),  # powers as CF writes them: m3 s-1
)
_WATER = "1000 kg / m ** 3"


def plain(unit: str) -> str:
    """A unit without its case, spaces, superscripts and signs of multiplication."""
    return re.sub(r"[\s^._·*]", "", unicodedata.normalize("NFKC", unit).lower())


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(_VOCABULARY.splitlines())


@cache
def _parsed(unit: str) -> Any:
    """pint's unit, or None."""
    if _LABEL.fullmatch(unit):
        return None
    text = _SPECIES.sub("", unicodedata.normalize("NFKC", unit).strip())
    for spelling in (text, text.lower()) if 0 < len(text) < 60 else ():
        for pattern, replacement in _SPELLINGS:
            spelling = re.sub(pattern, replacement, spelling)  # type: ignore[call-overload]
        if re.search(r"\d\s*(\*\*|\^)", spelling):  # A power of a number may take for ever.
            return None
        try:
            return _registry().parse_units(spelling)
        except Exception:  # Text that is no unit fails in pint's tokenizer, its parser or its arithmetic.
            continue
    return None


def is_known(unit: str) -> bool:
    """Whether a text is a unit that can be converted."""
    return _parsed(unit) is not None


def _species(unit: str) -> str | None:
    found = _SPECIES.search(unit)
    return (found[1] or found[2]).rpartition("-")[2].lower() if found else None


def _like(unit: str, *examples: str) -> bool:
    found = _parsed(unit) if unit else None
    return found is not None and any(found.dimensionality == _parsed(one).dimensionality for one in examples)


def is_rate(unit: str) -> bool:
    """Whether a unit is per time."""
    found = _parsed(unit) if unit else None
    return found is not None and found.dimensionality.get("[time]", 0) in (-1, -3)


def can_accumulate(unit: str) -> bool:
    """Whether a unit is one that totals have: a depth, a volume, a mass, or a mass on an area."""
    return _like(unit, "m", "m3", "kg", "kg/m2")


def usually_accumulates(unit: str) -> bool:
    """As ``can_accumulate``, but without the lengths in which levels are given."""
    return can_accumulate(unit) and (not _like(unit, "m") or _parsed(unit) in (_parsed("mm"), _parsed("in")))


def converted(
    values: np.ndarray,
    own: tuple[str, str | None],
    wanted: tuple[str, str | None],
    notes: list[str],
    seconds: float | np.ndarray | None = None,
) -> np.ndarray:
    """``values`` in another column's unit. ``own`` and ``wanted`` are each what a message calls a column, and its unit.

    An amount and a rate convert by the ``seconds`` that each row covers, and 1 kg/m² of water is 1 mm.
    """
    (one, unit), (other, other_unit) = own, wanted
    if not unit or not other_unit or unit == other_unit:
        return values
    said, source, target = f"{one} is in {unit}, but {other} is in {other_unit}.", _parsed(unit), _parsed(other_unit)
    species = {_species(unit), _species(other_unit)} - {None}
    if len(species) < 2 and (source is None or target is None):
        if source is target or "ton" not in plain(unit + other_unit):
            notes += [] if plain(unit) == plain(other_unit) else [f"{said} They are taken to be the same unit."]
            return values
    elif len(species) < 2:
        registry = _registry()
        depths = any(_like(text, "m", "m/s") for text in (unit, other_unit))
        for density, time in ((d, t) for t in (0, 1, -1) for d in ((0, 1, -1) if depths else (0,))):
            bridge = registry(_WATER) ** density * registry("1 s") ** time
            if source.dimensionality * bridge.dimensionality != target.dimensionality:
                continue
            if time and seconds is None:
                if plain(unit).startswith(plain(other_unit)) or plain(other_unit).startswith(plain(unit)):
                    notes.append(f"{said} They are taken to be the same unit.")
                    return values
                break
            zero, unity = (registry.Quantity(number, source) for number in (0.0, 1.0))
            offset, factor = ((q * bridge if density or time else q).m_as(target) for q in (zero, unity))
            factor = (factor - offset) * (np.asarray(seconds, dtype=float) ** time if time else 1)
            if not offset and np.allclose(factor, 1, rtol=1e-12, atol=0):
                return values
            notes.append(f"{one} is converted from {unit} to {other_unit}.")
            return values * factor + offset
    raise ResidlensError(
        f"{said} Convert one, and change its unit in the file's header or in the table's attrs['units']."
    )


def check_alike(first: tuple[str, str | None], second: tuple[str, str | None], notes: list[str]) -> None:
    """As ``converted``, for values that cannot be changed: stop unless the units are the same."""
    said: list[str] = []
    if converted(probe := np.ones(1), first, second, said) is not probe:
        raise ResidlensError(
            f"{first[0]} is in {first[1]}, but {second[0]} is in {second[1]}. "
            "Convert one, and change its unit in the file's header or in the table's attrs['units']."
        )
    notes += said
