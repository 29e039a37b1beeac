"""``residlens correct``."""

from typing import Annotated

from typer import Option

from residlens.cli import options
from residlens.cli.inputs import Files, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.errors import fraction

_LEARNERS = "forest, gp, mlp, rvm, xgboost or ridge; give several to compare and blend.  [default: four quick ones]"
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
    check_folder(output, files, ["rows.csv", "held_out.csv"])
    table = read_files(files, observed=observed, time=time, site=site)

    from residlens.cli.predictions import predicted_rows
    from residlens.correction.correct import correct

    result = correct(
        table,
        observed=observed,
        simulated=simulated,
        time=time,
        site=site,
        drivers=options.names(drivers, list(table.columns)),
        coordinates=options.names(coordinates, list(table.columns)),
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
    result.bootstrap(result.report_resamples, scheduler=scheduler)
    write_folder(
        output, result, {"rows.csv": predicted_rows(result, table, level=level), "held_out.csv": result.held_out}
    )
