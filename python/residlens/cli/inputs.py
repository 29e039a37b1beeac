"""From the files on a command line to one table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

if TYPE_CHECKING:
    import pandas as pd

Files = Annotated[list[Path], Argument(metavar="FILE...", help="A table, or several to join by time and site.")]


def read_files(
    files: list[Path], *, observed: str | None = None, time: str | None = None, site: str | None = None
) -> "pd.DataFrame":
    """Read the files as one table."""
    from residlens.table.read import read_table

    return read_table(files[0])
