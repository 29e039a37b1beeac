"""``residlens predict``."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from residlens.cli import options
from residlens.cli.inputs import Files, read_in_chunks
from residlens.cli.outputs import print_outcomes
from residlens.cli.partitions import folder_for_rows, partitioned
from residlens.errors import ResidlensError, listing
from residlens.report.words import count
from residlens.storage.atomic import refuse_overwriting, replacing

if TYPE_CHECKING:
    import pandas as pd

_FLAGS = {
    "out_of_range": "outside the training range",
    "new_site": "at a site that was not in training",
    "missing_input": "with a missing input",
    "short_history": "with too little history before them, and so a wider interval; give earlier rows to narrow it",
}


def command(
    saved: Annotated[Path, Argument(help="A saved result, or the folder that holds result.rlens.")],
    files: Files,
    output: Annotated[
        Path, Option("--output", "-o", metavar="PATH", help="A .csv or .parquet file, or a folder.")
    ] = Path("predictions.csv"),
    level: Annotated[float | None, Option(help="The level of a corrector's intervals.  [default: 0.9]")] = None,
    attributes: Annotated[Path | None, Option(metavar="FILE", help="For a corrector: a table of new sites.")] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Apply a saved result to new rows."""
    saved, asked = saved / "result.rlens" if saved.is_dir() else saved, output
    output = output if output.suffix.lower() in (".csv", ".parquet") else output / "predictions.csv"
    refuse_overwriting([saved, *files, *filter(None, [attributes])], [output])

    from residlens.cli.predictions import read_attributes, read_new_rows
    from residlens.partitions.prediction import predicted_rows
    from residlens.storage.archive import load
    from residlens.storage.export import write_csv

    result = load(saved)
    holds = f"{str(saved)!r} holds a {type(result).__name__}"
    if not hasattr(result, "predict"):
        raise ResidlensError(f"{holds}, which does not predict. Give the result of correct, diagnose or regionalise.")
    if level is not None and "level" not in inspect.signature(result.predict).parameters:
        raise ResidlensError(f"{holds}, which has no intervals. Leave out --level.")
    if attributes is not None and "attributes" not in inspect.signature(result.predict).parameters:
        raise ResidlensError(f"{holds}, which takes no table of sites. Leave out --attributes.")
    if hasattr(result, "predict_file"):
        chunks = (chunk for file in files for chunk in read_in_chunks(file, **result.reading()))
        print_outcomes(result.transfer.write(chunks, output, scheduler), output)
        return
    given = {"level": level, "attributes": read_attributes(attributes, None)}
    given = {name: value for name, value in given.items() if value is not None}
    if folder := partitioned(files):
        if "output" not in inspect.signature(result.predict).parameters:
            raise ResidlensError(f"{holds}, which does not take a folder. Name the files.")
        counts = result.predict(folder, output=(place := folder_for_rows(asked)), scheduler=scheduler, **given)
        remarks = _remarks(counts, counts.attrs["notes"], set())
        print("\n".join([f"Wrote {count(int(counts['written']), 'row')} to {place}", *remarks]))
        return
    if scheduler is not None or output.suffix.lower() != ".csv":
        raise ResidlensError(
            f"{holds}. Only a regionalisation, or a folder of Parquet, takes --scheduler or writes Parquet."
        )
    table = read_new_rows(files, result)
    rows = predicted_rows(result, table, **given)
    with replacing(output) as scratch:
        write_csv(rows, scratch)
    outside = {name for text in set(rows.get("out_of_range_columns", [])) for name in text.split(", ") if name}
    remarks = _remarks(rows.select_dtypes(bool).sum(), table.attrs.get("notes", []), outside)
    print("\n".join([f"Wrote {count(len(rows), 'row')} to {output}", *remarks]))


def _remarks(counts: "pd.Series", notes: list[str], outside: set[str]) -> list[str]:
    """``counts`` is of the rows with each flag, and ``outside`` names the columns that were out of range."""
    texts = _FLAGS | ({"out_of_range": f"{_FLAGS['out_of_range']} of {listing(sorted(outside))}"} if outside else {})
    flags = [f"{count(int(counts[flag]), 'row')} {text}." for flag, text in texts.items() if counts.get(flag)]
    return [f"- {remark}" for remark in (*flags, *notes)]
