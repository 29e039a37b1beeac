"""``residlens compare``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from residlens.cli import options
from residlens.cli.inputs import Files, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.cli.partitions import ROWS, partitioned

_PERIOD = "Such as night=21:00-06:00, summer=Jun-Aug or '2019-08-10 to 2019-08-14'. Repeat for more."
_MODELS = "Rank these simulations instead, as in a,b,c. Or repeat the option."
_TABLES = ("rows.csv", "scores.csv", "sites.csv", "ranking.csv")
_DIAGNOSIS = "The output folder or saved file of an earlier diagnosis, to compare in each of its regimes."


def command(
    files: Files,
    before: Annotated[str, Option(metavar="COLUMN", help="The first simulation.")] = "simulated",
    after: Annotated[str, Option(metavar="COLUMN", help="The simulation after the change.")] = "revised",
    models: Annotated[list[str] | None, Option("--models", "--model", metavar="COLUMNS", help=_MODELS)] = None,
    observed: options.Observed = None,
    time: options.Time = None,
    site: options.Site = None,
    period: Annotated[list[str] | None, Option("--period", "--periods", metavar="[NAME=]SPAN", help=_PERIOD)] = None,
    diagnosis: Annotated[Path | None, Option(metavar="PATH", help=_DIAGNOSIS)] = None,
    transform: Annotated[str | None, Option(metavar="log|sqrt", help="Give low values their say.")] = None,
    threshold: Annotated[float | None, Option(help="Count hits and false alarms above this value.")] = None,
    level: Annotated[float, Option(help="The confidence of the intervals and verdicts.")] = 0.95,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    output: options.Folder = options.DEFAULT_FOLDER,
) -> None:
    """Test whether a change to the model lowered its error, and where; or rank several models."""
    from residlens.comparison.compare import compare

    if diagnosis is not None and diagnosis.is_dir():
        diagnosis /= "result.rlens"
    check_folder(output, [*files, *([diagnosis] if diagnosis else [])], _TABLES)
    folder = partitioned(files)
    table = folder or read_files(files, observed=observed, time=time, site=site)
    named = [
        name for text in models or [] for name in ([text] if text in table.columns else map(str.strip, text.split(",")))
    ]
    result = compare(
        table,
        models=named or None,
        before=before,
        after=after,
        observed=observed,
        time=time,
        site=site,
        periods=_named(period or []),
        diagnosis=diagnosis,
        transform=transform,
        threshold=threshold,
        level=level,
        output=folder and output / ROWS,
        scheduler=scheduler,
        seed=seed,
    )
    tables = ({} if folder else {"rows.csv": result.rows}) | {"scores.csv": result.scores.reset_index()}
    if len(result.sites):
        tables["sites.csv"] = result.site_table().reset_index()
    if named:
        tables["ranking.csv"] = result.ranking.reset_index()
    write_folder(output, result, tables)


def _named(periods: list[str]) -> dict[str, str]:
    from residlens.errors import ResidlensError

    named = {text.partition("=")[0]: text.split("=", 1)[-1] for text in periods}
    if len(named) < len(periods):
        raise ResidlensError("Two periods have the same name. Give each --period its own.")
    return named
