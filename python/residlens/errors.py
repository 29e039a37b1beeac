"""The one error that bad input raises, and the checks of options that every workflow shares."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any


class ResidlensError(ValueError):
    """A problem that the user can mend. The message names the place, the cause and the remedy."""


def listing(names: Iterable[Any], most: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def nearest(name: Any, names: Iterable[Any]) -> str:
    """A sentence, with a leading space, that offers the closest of ``names``; empty if none is close."""
    by_lower = {str(known).lower(): str(known) for known in names}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""


def one_of(option: str, value: Any, allowed: Iterable[str]) -> str:
    """Return the allowed word that ``value`` spells, in any letter case."""
    words = list(allowed)
    for word in words:
        if isinstance(value, str) and value.lower() == word.lower():
            return word
    raise ResidlensError(f"{option} must be one of {listing(words, 40)}, not {value!r}.{nearest(value, words)}")


def whole_number(option: str, value: Any, low: int = 0, high: int | None = None) -> int:
    """Return ``value`` as an int. 8.0 passes, as R writes it; 8.5 does not."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        number = int(value)  # type: ignore[call-overload]
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ResidlensError(f"{option} must be a whole number {bounds}, not {value!r}.")


def checked_seed(seed: Any) -> int:
    """A seed that numpy, XGBoost, Optuna and R all accept."""
    return whole_number("seed", seed, 0, 2**31 - 1)


def fraction(option: str, value: Any) -> float:
    """Return ``value``, which must lie strictly between 0 and 1."""
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise ResidlensError(f"{option} must be a number between 0 and 1, such as 0.9, not {value!r}.")
