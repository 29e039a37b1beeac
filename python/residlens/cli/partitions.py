"""A folder of Parquet on the command line."""

from pathlib import Path
from typing import TYPE_CHECKING

from residlens.cli import inputs
from residlens.errors import ResidlensError

if TYPE_CHECKING:
    from residlens.partitions.sources import Folder

ROWS = "rows"  # in the output folder, in place of rows.csv


def partitioned(files: list[Path]) -> "Folder | None":
    """The folder that was given in place of files, with the reading options; or None."""
    if not any(file.is_dir() for file in files):
        return None
    if len(files) > 1:
        folder = next(file for file in files if file.is_dir())
        raise ResidlensError(
            f"{folder}: A folder cannot be joined with other tables. Give it alone, or name its files."
        )
    from residlens.partitions.sources import Folder

    return Folder(files[0], inputs.options_for(files[0]))


def folder_for_rows(output: Path) -> Path:
    """Where ``predict`` writes the rows of a folder."""
    if output == Path("predictions.csv"):
        return output.with_suffix("")
    if output.suffix.lower() == ".csv":
        raise ResidlensError("The predictions for a folder are written as a folder of Parquet. Give -o a folder.")
    return output
