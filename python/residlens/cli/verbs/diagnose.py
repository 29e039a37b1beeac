"""``residlens diagnose``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from residlens.cli import options
from residlens.cli.inputs import Files, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.cli.partitions import ROWS, partitioned

_PAPER = "With --preset paper: "


def command(
    files: Files,
    output: options.Folder = options.DEFAULT_FOLDER,
    observed: options.Observed = None,
    simulated: options.Simulated = None,
    time: options.Time = None,
    site: options.Site = None,
    drivers: options.Drivers = None,
    attributes: Annotated[Path | None, Option(metavar="FILE", help="A table with a row for each site.")] = None,
    transform: Annotated[
        str | None, Option(metavar="NAME", help="log, sqrt or none.  [default: relative, for flows]")
    ] = None,
    threshold: Annotated[float | None, Option(help="The level for hits and false alarms.")] = None,
    learner: Annotated[str | None, Option(metavar="NAME", help="The error model.  [default: xgboost]")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="A model already trained on the residual.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="grouped, or global for one PCA of all columns.")] = "grouped",
    preset: Annotated[str | None, Option(metavar="NAME", help="paper: follow the published recipe.")] = None,
    lags: Annotated[list[int] | None, Option(help="Steps of history; repeat to choose.  [default: validated]")] = None,
    clusters: Annotated[int | None, Option(help="The number of regimes.  [default: by silhouette]")] = None,
    algorithm: Annotated[str | None, Option(metavar="NAME", help="kmeans, ward or complete.")] = None,
    trials: Annotated[int | None, Option(help="Trials of the Bayesian search.")] = None,
    folds: Annotated[int | None, Option(help="Folds of the validation.")] = None,
    repeats: Annotated[int | None, Option(help=_PAPER + "repeats of the folds.")] = None,
    trees: Annotated[int | None, Option(help=_PAPER + "the most trees.")] = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Find when a model is wrong, and what goes with the error."""
    check_folder(
        output, [*files, *filter(None, [model, attributes])], ("rows.csv", "symptoms.csv", "suspect.csv", "sites.csv")
    )
    folder = partitioned(files)
    table = folder or read_files(files, observed=observed, time=time, site=site)

    from residlens.cli.models import read_model
    from residlens.cli.predictions import read_attributes
    from residlens.diagnosis.diagnose import diagnose

    result = diagnose(
        table,
        observed=observed,
        simulated=simulated,
        time=time,
        site=site,
        drivers=options.names(drivers, list(table.columns)),
        attributes=read_attributes(attributes, site),
        transform=transform,
        threshold=threshold,
        learner=learner,
        model=model and read_model(model),
        method=method,
        preset=preset,
        lags=lags or None,
        clusters=clusters,
        algorithm=algorithm,
        trials=trials,
        folds=folds,
        repeats=repeats,
        trees=trees,
        output=folder and output / ROWS,
        scheduler=scheduler,
        seed=seed,
    )
    tables = ({} if folder else {"rows.csv": result.table()}) | {"symptoms.csv": result.symptoms.reset_index()}
    tables |= {"suspect.csv": result.suspect} if len(result.suspect) else {}
    tables |= {} if result.sites is None else {"sites.csv": result.site_table().reset_index()}
    write_folder(output, result, tables)
