"""Whether the units that files declare agree. Nothing is converted."""

import re
import unicodedata

from residlens.errors import ResidlensError

_DEGREES = r"(°|o|deg(rees?)?)?"
_PER = {"s": r"(/s(ec(ond)?)?|s[-−]1)", "h": r"(/(h|hr|hour)|hr?[-−]1)", "d": r"(/d(ay)?|d(ay)?[-−]1)"}
_LENGTHS = {
    "mm": r"(mm|millimet(er|re)s?)",
    "cm": r"(cm|centimet(er|re)s?)",
    "m": r"(m|met(er|re)s?)",
    "km": r"km",
    "ft": r"(ft|feet)",
    "in": r"(in|inch(es)?)",
}
_VOLUMES = {"m3": r"m3", "ft3": r"ft3", "l": r"l", "ml": r"ml"}
# Each unit, and its spellings as `plain` leaves them.
_SPELLINGS = {
    "°c": _DEGREES + r"(c|celsius)",
    "°f": _DEGREES + r"(f|fahrenheit)",
    "k": _DEGREES + r"(k|kelvin)",
    **_LENGTHS,
    **{f"{name}/{time}": amount + per for name, amount in (_LENGTHS | _VOLUMES).items() for time, per in _PER.items()},
    "mg/l": r"mg(/l|l[-−]1)|g(/m3|m[-−]3)",
    "μg/l": r"[uμ]g(/l|l[-−]1)|mg(/m3|m[-−]3)",
    "w/m2": r"w(/m2|m[-−]2)",
    "mj/m2/d": r"mj(/m2|m[-−]2)" + _PER["d"],
    "pa": r"pa",
    "hpa": r"hpa|mb|mbar",
    "kpa": r"kpa",
}
_SHORT_FORMS = {"cfs": "ft3/s", "cms": "m3/s", "cumec": "m3/s", "cumecs": "m3/s", "kph": "km/h"}


def plain(unit: str) -> str:
    """A unit without its case, spaces, superscripts and signs of multiplication."""
    return re.sub(r"[\s^._·*]", "", unicodedata.normalize("NFKC", unit).lower())


def check_alike(first: tuple[str, str | None], second: tuple[str, str | None], notes: list[str]) -> None:
    """Each is what a message calls a column, and its unit. Stop if they differ; add a note if that cannot be told."""
    (one, its_unit), (other, other_unit) = first, second
    if not its_unit or not other_unit or plain(its_unit) == plain(other_unit):
        return
    said, a, b = f"{one} is in {its_unit}, but {other} is in {other_unit}.", _known(its_unit), _known(other_unit)
    # An amount in each step, such as mm, may be the same as a rate, such as mm/d.
    if a is None or b is None or a.startswith(f"{b}/") or b.startswith(f"{a}/"):
        notes.append(f"{said} They are taken to be the same unit.")
    elif a != b:
        raise ResidlensError(
            f"{said} Convert one, and change its unit in the file's header or in the table's attrs['units']."
        )


def _known(unit: str) -> str | None:
    text = _SHORT_FORMS.get(plain(unit), plain(unit))
    return next((name for name, spelling in _SPELLINGS.items() if re.fullmatch(spelling, text)), None)
