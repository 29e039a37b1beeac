"""``residlens regionalise``."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from residlens.cli import options
from residlens.cli.inputs import read_files, read_in_chunks
from residlens.cli.outputs import check_folder, print_outcomes, write_folder
from residlens.errors import ResidlensError
from residlens.storage.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

    from residlens.regionalisation.result import Regionalisation

_TABLES = ("rows.csv", "curves.csv", "predictions.csv")


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="The reaches, with the target where there is a gauge.")],
    output: options.Folder = options.DEFAULT_FOLDER,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The parameter to learn.")] = None,
    predictors: options.Drivers = None,
    attributes: Annotated[Path | None, Option(metavar="FILE", help="Attributes to join by id, and predict.")] = None,
    id: options.Id = None,
    region: Annotated[str | None, Option(metavar="COLUMN", help="Or none.  [default: region, or HUC2]")] = None,
    per_region: Annotated[float, Option(metavar="COUNT", help="The most to train on from a region, or inf.")] = 500,
    log: Annotated[list[str] | None, Option(metavar="COLUMNS", help="Or all, or none.  [default: by skew]")] = None,
    above: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="At or below it is impossible. Repeat, or give none.")
    ] = None,
    learner: Annotated[str | None, Option(metavar="NAME", help="Such as gbm, in R.  [default: xgboost]")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="A model already trained. It needs --log.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="grouped, or global for principal components.")] = "grouped",
    preset: Annotated[str | None, Option(metavar="NAME", help="paper: follow the published recipe.")] = None,
    validation: Annotated[str | None, Option(metavar="NAME", help="regions, cv or optimism.")] = None,
    folds: Annotated[int | None, Option(help="Folds, or bootstrap resamples.  [default: 5]")] = None,
    repeats: Annotated[int | None, Option(help="Repeats of cv.")] = None,
    trials: Annotated[int | None, Option(help="Trials of the Bayesian search.")] = None,
    ranges: Annotated[
        list[str] | None, Option(metavar="NAME=LOW:HIGH", help="Of depth, trees, shrinkage or leaf. Repeat for more.")
    ] = None,
    trend: Annotated[bool | None, Option(help="Start from a linear fit.  [default: validated]")] = None,
    curves: Annotated[Path | None, Option(metavar="FILE", help="Recorded rating curves, to score n on.")] = None,
    hydraulics: Annotated[Path | None, Option(metavar="FILE", help="The curves' channels, by stage.")] = None,
    constant: options.Constant = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Learn a parameter from gauged reaches, and predict it at every reach."""
    check_folder(output, filter(None, [file, attributes, model, curves, hydraulics]), _TABLES)
    table = read_files([file], time=False)

    from residlens.cli.models import read_model
    from residlens.regionalisation.regionalise import regionalise

    result = regionalise(
        table,
        target=target,
        predictors=options.names(predictors, list(table.columns)),
        attributes=attributes and _attributes(attributes, id),
        id=id,
        region=False if region == "none" else region,
        per_region=per_region,  # type: ignore[arg-type]
        log=log == ["all"] if log in (["all"], ["none"]) else options.names(log, list(table.columns)),
        above=False if above == ["none"] else _pairs("above", above, "slope=1e-5"),
        learner=learner,
        model=model and read_model(model),
        method=method,
        preset=preset,
        validation=validation,
        folds=folds,
        repeats=repeats,
        trials=trials,
        ranges=_pairs("ranges", ranges, "depth=1:5"),
        trend=trend,
        curves=curves and read_files([curves], time=False),
        hydraulics=hydraulics and read_files([hydraulics], time=False),
        constant=constant,
        scheduler=scheduler,
        seed=seed,
    )
    tables = {"rows.csv": result.table()} | ({"curves.csv": result.curves.reaches} if result.curves else {})
    chunks = [table] if attributes is None else _network(table, attributes, id, result)
    with replacing(output / "predictions.csv") as scratch:
        outcomes = result.transfer.write(chunks, scratch, scheduler)
        write_folder(output, result.for_saving(), tables)
    print_outcomes(outcomes, output / "predictions.csv")


def _attributes(file: Path, id: str | None) -> Iterator["pd.DataFrame"]:
    return read_in_chunks(file, time=False, **({} if id is None else {"text": id}))


def _network(table: "pd.DataFrame", file: Path, id: str | None, result: "Regionalisation") -> Iterable["pd.DataFrame"]:
    """The reaches to predict: those of the attributes, or those of the table if only it has some predictor."""
    from residlens.regionalisation.reaches import join_reaches
    from residlens.table.columns import matching

    chunks = read_in_chunks(file, **result.reading())
    first = next(chunks)
    if all(matching(first.columns, name) for name in result.predictors):
        return chain([first], chunks)
    return [join_reaches(table, chain([first], chunks), id=id, region=False).table]


def _pairs(option: str, given: list[str] | None, example: str) -> dict[str, Any] | None:
    pairs = {}
    for text in given or []:
        name, _, value = text.rpartition("=")
        try:
            numbers = [float(part) for part in value.split(":")]
        except ValueError:
            name = ""
        if not name:
            raise ResidlensError(f"--{option} takes a name and a value, as in {example}, not {text!r}.")
        pairs[name] = numbers[0] if len(numbers) == 1 else numbers
    return pairs or None
