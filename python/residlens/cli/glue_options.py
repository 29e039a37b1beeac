"""Turn the text of ``residlens glue``'s options into the engine's arguments."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from residlens.errors import ResidlensError, fraction

if TYPE_CHECKING:
    from residlens.glue.likelihood import Likelihood
    from residlens.glue.runs import Runs


def number_or_text(text: str | None) -> Any:
    """A number, if ``text`` is one."""
    try:
        return float(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return text


def pairs(option: str, given: list[str]) -> dict[str, str]:
    """NAME=VALUE options as a dict."""
    if bad := [text for text in given if "=" not in text]:
        raise ResidlensError(f"{option} takes NAME=VALUE, not {bad[0]!r}. See residlens glue --help.")
    return {name.strip(): value.strip() for name, _, value in (text.rpartition("=") for text in given)}


def ranges(given: list[str] | None) -> dict[str, list[Any]] | None:
    """NAME=LOW:HIGH options."""
    ends = {name: text.replace(",", ":").split(":") for name, text in pairs("--range", given or []).items()}
    return {name: list(map(number_or_text, both)) for name, both in ends.items()} or None


def validation(text: str | None) -> Any:
    """A share, a first time, or FIRST,LAST. A year stays text."""
    if text and "," in text:
        return [end.strip() for end in text.split(",")]
    return share if isinstance(share := number_or_text(text), float) and 0 < share < 1 else text


def limits(text: str | None) -> Any:
    """Two columns, or relative= and absolute= tolerances."""
    if text is None or "=" not in text:
        return text and text.split(",")
    return {name: number_or_text(size) for name, size in pairs("--limits", text.split(",")).items()}


def weighing(
    measure: str | None, threshold: float | None, top: float | None, transforms: list[str], combine: str | None
) -> Callable[["Runs"], "Likelihood"]:
    """How to weigh the runs. What can be checked is checked now, before any are made."""
    from residlens.glue import weighting

    if threshold is not None and top is not None:
        raise ResidlensError("Give --threshold or --top, but not both.")
    if top is not None and top != 1:
        fraction("--top", top)
    steps = [(kind, number_or_text(number or None)) for kind, _, number in (text.partition(":") for text in transforms)]
    for step in steps:
        weighting.transform([], *step)
    how, *others = (combine or "bayes").split(":")
    if combine and len(others) not in (1, 3):
        raise ResidlensError(f"--combine takes HOW:MEASURE or HOW:MEASURE:W1:W2, such as bayes:kge, not {combine!r}.")
    shares = list(map(number_or_text, others[1:]))
    weighting.combine([1], [1], how, *shares)

    def weigh(runs: "Runs") -> "Likelihood":
        def named(text: str | None) -> str:
            return runs.measure(text if text in runs.scores else number_or_text(text))

        likelihood: Any = named(measure)
        if threshold is not None or top is not None:
            likelihood = runs.likelihood(likelihood, threshold, top=top)
        for step in steps:
            likelihood = runs.transform(likelihood, *step)
        return runs.combine(likelihood, named(others[0]), how, *shares) if combine else likelihood

    return weigh
