"""Options that several verbs share, so that each has one name, default and help text."""

from pathlib import Path
from typing import Annotated

from typer import Option

_COLUMNS = "COLUMN"

Observed = Annotated[str | None, Option(metavar=_COLUMNS, help="The observations.  [default: observed]")]
Simulated = Annotated[str | None, Option(metavar=_COLUMNS, help="The model's values.  [default: simulated]")]
Time = Annotated[str | None, Option(metavar=_COLUMNS, help="Timestamps or step numbers.  [default: time]")]
Site = Annotated[str | None, Option(metavar=_COLUMNS, help="Site or depth labels.  [default: site, if present]")]
Drivers = Annotated[
    list[str] | None,
    Option(metavar="COLUMNS", help="Separate with commas, or repeat.  [default: every other usable column]"),
]
Id = Annotated[str | None, Option(metavar=_COLUMNS, help="The reaches' ids.  [default: comid or id]")]
Constant = Annotated[float | None, Option(metavar="N", help="One n to compare with.  [default: the median]")]
Seed = Annotated[int, Option(help="The same table and seed give the same result.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write the results.")]
DEFAULT_FOLDER = Path("residlens-output")


def names(given: list[str] | None, columns: list[str]) -> list[str] | None:
    """Split repeated options at commas, but never inside a column's own name."""
    if not given:
        return None
    return [name.strip() for text in given for name in ([text] if text in columns else text.split(",")) if name.strip()]
