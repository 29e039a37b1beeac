"""The options of the verbs that run a model, and their text as the engine's arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from residlens.errors import ResidlensError, fraction

if TYPE_CHECKING:
    from residlens.glue.runs import Likelihood, Runs

Workers = Annotated[int | None, Option(metavar="N", help="Processes for the model; 0 for none.  [default: all cores]")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="Fail a run that takes longer.")]
Command = Annotated[
    str | None, Option("--command", metavar="'PROGRAM ARG...'", help="The model as a program. {{k}} is the value of k.")
]
Template = Annotated[list[Path] | None, Option(metavar="FILE", help="The program's parameter file, with {{k}} in it.")]
ModelOutput = Annotated[str | None, Option(metavar="NAME[:COLUMN]", help="The file that the program writes.")]
ModelInput = Annotated[str | None, Option(metavar="NAME", help="Write the table for the program, as this CSV file.")]
ModelFiles = Annotated[list[Path] | None, Option(metavar="PATH", help="Copy this for each run of it. Repeat it.")]


def shown(metavar: str, help: str, *names: str) -> Any:
    """An option whose value the help shows as ``metavar``."""
    return Option(*names, metavar=metavar, help=help)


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


def ranges(given: list[str] | None) -> dict[str, Any] | None:
    """NAME=LOW:HIGH options, and files that hold a table of ranges."""
    from residlens.glue.sampling import as_ranges

    found: dict[str, Any] = {}
    for text in given or []:
        if Path(text).is_file():
            found |= as_ranges(text)
        else:
            ((name, ends),) = pairs("--range", [text]).items()
            found[name] = list(map(number_or_text, ends.replace(",", ":").split(":")))
    return found or None


def scoring(measure: str | None, transforms: list[str], combine: str | None) -> tuple[dict[str, Any], list[str]]:
    """How the runs must be scored, and the transforms that are left for their likelihood.

    ``log`` or ``sqrt`` with no number transforms the values, as in the other verbs.
    """
    from residlens.glue.measures import BUILT_IN
    from residlens.stats.scores import SCORES
    from residlens.stats.transforms import TRANSFORMS

    of_values = [text for text in transforms if text.lower() in TRANSFORMS]
    if len(of_values) > 1:
        raise ResidlensError("Give --transform log or --transform sqrt, but only one of them.")
    asked = [(name or "").lower() for name in (measure, *(combine or "").split(":")[1:2])]
    measures = [name for name in asked if name in SCORES and name not in BUILT_IN]
    options = {"measures": measures or None, "transform": of_values[0] if of_values else None}
    return options, [text for text in transforms if text not in of_values]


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
