"""``residlens correct``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from residlens.cli import options
from residlens.cli.inputs import Files, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.errors import fraction

_LEARNERS = "forest, gp, mlp, rvm, xgboost or ridge; give several to compare and blend.  [default: three quick ones]"
_TABLES = {
    "held_out.csv": "held_out",
    "forecast_scores.csv": "forecast_scores",
    "held_out_forecasts.csv": "held_out_forecasts",
    "ungauged_sites.csv": "ungauged_sites",
}
Steps = list[int] | None


def command(
    files: Files,
    output: options.Folder = options.DEFAULT_FOLDER,
    observed: options.Observed = None,
    simulated: options.Simulated = None,
    time: options.Time = None,
    site: options.Site = None,
    drivers: options.Drivers = None,
    coordinates: Annotated[list[str] | None, Option(metavar="EAST,NORTH", help="Columns for the map of sites.")] = None,
    attributes: Annotated[Path | None, Option(metavar="FILE", help="A table by site, for ungauged sites.")] = None,
    transform: Annotated[str | None, Option(metavar="NAME", help="log or sqrt: give low values their say.")] = None,
    horizons: Annotated[
        list[str] | None, Option(metavar="STEPS", help="Also learn to forecast so far ahead, as in 1,3,7.")
    ] = None,
    issued: Annotated[
        str | None, Option(metavar="COLUMN", help="An archive's issue times.  [default: issued, if present]")
    ] = None,
    learner: Annotated[list[str] | None, Option(metavar="NAMES", help=_LEARNERS)] = None,
    memory: Annotated[
        Steps, Option(help="A half-life in steps; repeat, or 0 for none.  [default: 1, 4, 16...]")
    ] = None,
    windows: Annotated[Steps, Option(help="A sliding window in steps; repeat for more.  [default: none]")] = None,
    statistics: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Of the windows: sum, mean, min, max.")
    ] = None,
    lead: Annotated[int | None, Option(help="Use only drivers known this many steps ahead.  [default: 0]")] = None,
    shrink: Annotated[bool | None, Option(help="Hold back where the evidence is thin.  [default: shrink]")] = None,
    holdout: Annotated[float, Option(help="The later share of the rows that the report scores.")] = 0.25,
    level: Annotated[float, Option(help="The level of the intervals in rows.csv.")] = 0.9,
    preset: Annotated[str | None, Option(metavar="NAME", help="paper: follow the published recipe.")] = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Learn a model's error, and correct the simulation, with intervals."""
    fraction("level", level)
    check_folder(output, [*files, *filter(None, [attributes])], ["rows.csv", *_TABLES])
    table = read_files(files, observed=observed, time=time, site=site)

    from residlens.cli.predictions import read_attributes
    from residlens.correction.correct import correct
    from residlens.partitions.prediction import predicted_rows

    ahead = options.names(horizons, [])
    result = correct(
        table,
        observed=observed,
        simulated=simulated,
        time=time,
        site=site,
        drivers=options.names(drivers, list(table.columns)),
        coordinates=options.names(coordinates, list(table.columns)),
        attributes=read_attributes(attributes, site),
        transform=transform,
        horizons=[int(steps) if steps.isdecimal() else steps for steps in ahead] if ahead else None,  # type: ignore[misc]
        issued=issued,
        learner=options.names(learner, []),
        memory=memory or None,
        windows=windows or None,
        statistics=options.names(statistics, []),
        lead=lead,
        shrink=shrink,
        holdout=holdout,
        preset=preset,
        seed=seed,
        scheduler=scheduler,
    )
    tables = {name: found for name, field in _TABLES.items() if (found := getattr(result, field)) is not None}
    write_folder(output, result, {"rows.csv": predicted_rows(result, table, level=level)} | tables)
