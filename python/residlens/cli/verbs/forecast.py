"""``residlens forecast``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from residlens.cli.inputs import Files
from residlens.errors import ResidlensError, fraction
from residlens.report.words import count, number, series
from residlens.storage.atomic import refuse_overwriting, replacing

if TYPE_CHECKING:
    import pandas as pd


def command(
    saved: Annotated[Path, Argument(help="What correct --horizons saved, or the folder that holds it.")],
    files: Files,
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", help="A .csv file, or a folder.")] = Path(
        "forecast.csv"
    ),
    level: Annotated[float, Option(help="The level of the intervals.")] = 0.9,
    latest: Annotated[
        bool, Option("--latest", help="Only the times after each site's last observation, or an archive's last issue.")
    ] = False,
    attributes: Annotated[Path | None, Option(metavar="FILE", help="A table of new sites.")] = None,
) -> None:
    """Forecast from the latest observations, with a saved corrector."""
    fraction("level", level)
    saved = saved / "result.rlens" if saved.is_dir() else saved
    output = output if output.suffix.lower() == ".csv" else output / "forecast.csv"
    refuse_overwriting([saved, *files, *filter(None, [attributes])], [output])

    from residlens.cli.predictions import read_attributes, read_new_rows
    from residlens.storage.archive import load
    from residlens.storage.export import write_csv

    result = load(saved)
    if not hasattr(result, "forecast"):
        raise ResidlensError(f"{str(saved)!r} holds a {type(result).__name__}. Give the result of correct --horizons.")
    table = read_new_rows(files, result)
    rows = result.forecast(table, level=level, latest=latest, attributes=read_attributes(attributes, None))
    if rows.empty:
        raise ResidlensError(
            "There is nothing to forecast. Give rows of the simulation for times after the last observation, at the "
            f"horizons that were learned: {series(result.horizons)}."
        )
    with replacing(output) as scratch:
        write_csv(rows if result.roles.site else rows.drop(columns="site"), scratch)
    notes = [*(_last_observation(rows) if latest and not result.issued else ()), *table.attrs.get("notes", [])]
    remarks = [f"- {remark}" for remark in (*_remarks(rows), *notes)]
    print("\n".join([f"Wrote {count(len(rows), 'forecast')} to {output}", *remarks]))


def _last_observation(rows: "pd.DataFrame") -> list[str]:
    """The file does not say what day it is, so only the reader can tell whether this is late."""
    last = rows.dropna(subset="observation_age").groupby("site", observed=True)["issued"].max().sort_values()
    where = [f"At site {site}, the furthest behind, the" if len(last) > 1 else "The" for site in last.index[:1]]
    return [f"{start} last observation used is from {last.astype(str).iloc[0]}." for start in where]


def _remarks(rows: "pd.DataFrame") -> list[str]:
    late, blind = rows["observation_age"] - rows["horizon"], rows["observation_age"].isna()
    oldest = f"an observation that was up to {number(late.max())} steps old when issued"
    counts = {
        f"from {oldest}": (late > 0.5).sum(),
        "with no observation, and so the plain correction": blind.sum(),
        "with a missing input": rows["missing_input"].sum(),
    }
    return [f"{count(int(many), 'forecast')} {text}." for text, many in counts.items() if many]
