"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable
from typing import Any


def number(value: float, unit: str = "", digits: int = 3) -> str:
    """A value to a few significant digits, with its unit if it has one."""
    if math.isnan(value):
        return "n/a"
    text = f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
    return f"{text} {unit}".rstrip()


def percent(share: float) -> str:
    """A share as a whole percentage, which is never rounded to none or all."""
    if math.isnan(share):
        return "n/a"
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{round(100 * share)}%"


def count(how_many: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def series(items: Iterable[Any], most: int = 8) -> str:
    """'a', 'a and b', 'a, b and c'."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
