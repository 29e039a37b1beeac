"""What a verb leaves in its output folder."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from residlens.errors import ResidlensError
from residlens.storage.atomic import refuse_overwriting, replacing_all

if TYPE_CHECKING:
    import pandas as pd

    from residlens.result import Result

_ALWAYS = ("report.html", "summary.json", "result.rlens")


def check_folder(folder: Path, inputs: Iterable[Path], tables: Iterable[str] = ("rows.csv",)) -> None:
    """Refuse, before the work starts, a folder that cannot be written or whose outputs would replace an input."""
    existing = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if not existing.is_dir():
        raise ResidlensError(f"The output {str(existing)!r} is a file. Give -o a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise ResidlensError(f"You may not write in {str(existing)!r}. Give -o another folder.")
    refuse_overwriting(inputs, [folder / name for name in (*_ALWAYS, *tables)])


def write_folder(folder: Path, result: "Result", tables: Mapping[str, "pd.DataFrame"]) -> None:
    """Write the report, the summary, the saved result and ``tables`` together, and print the findings."""
    from residlens.storage.export import write_csv, write_json

    with replacing_all(folder / name for name in (*_ALWAYS, *tables)) as (report, summary, saved, *files):
        result.report(report)
        write_json(result.summary(), summary)
        result.save(saved)
        for table, file in zip(tables.values(), files, strict=True):
            write_csv(table, file)
    print(result)
    print(f"\nReport: {folder / 'report.html'}")


def print_outcomes(outcomes: "pd.Series", path: Path) -> None:
    """Say how many reaches were predicted, and why the others were not."""
    print(f"Predicted {outcomes['predicted']:,} of {outcomes.sum():,} reaches: {path}")
    for reason, reaches in outcomes.drop("predicted").items():
        print(f"  {reaches:,} not predicted: {reason}")
    for note in outcomes.attrs["notes"]:
        print(f"  {note}")
