"""residlens glue"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from residlens.cli import glue_options as parse
from residlens.cli import options
from residlens.cli.glue_models import HFLUX, command_model, hflux_model, model_named, refuse_set_twice
from residlens.cli.glue_options import shown
from residlens.cli.inputs import options_for_numbers, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.errors import ResidlensError, fraction

if TYPE_CHECKING:
    import pandas as pd

    from residlens.glue.runs import Behavioural, Runs
    from residlens.glue.tables import RunFile
    from residlens.result import Result

_TABLES = ("runs.csv", "rows.csv")
_SCORED_RUNS = "runs.rlens"


def command(
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="The forcing and observations; or saved runs, as .rlens.")
    ] = None,
    model: Annotated[
        str | None, shown("MODEL", "pdm, stream_heat, hflux, FILE.py[:FUNCTION] or FILE.R[:FUNCTION].  [default: pdm]")
    ] = None,
    settings: Annotated[
        list[str] | None, shown("NAME=VALUE", "A quantity or option of stream_heat, or reach=FILE. Repeat it.", "--set")
    ] = None,
    program: parse.Command = None,
    template: parse.Template = None,
    model_output: parse.ModelOutput = None,
    model_input: parse.ModelInput = None,
    model_files: parse.ModelFiles = None,
    n: Annotated[int, Option("--n", "-n", help="How many parameter sets to draw.")] = 1000,
    ranges: Annotated[
        list[str] | None,
        shown("NAME=LOW:HIGH", "A parameter's range. Repeat it, or name a table of ranges.", "--range"),
    ] = None,
    log: Annotated[list[str] | None, shown("NAMES", "Parameters to sample on a log scale.")] = None,
    sampler: Annotated[str, Option(help="lhs, sobol or uniform.")] = "lhs",
    parameters: Annotated[
        Path | None, shown("FILE", "Parameter sets, a row for each run, in place of a sample.")
    ] = None,
    scores: Annotated[Path | None, shown("FILE", "Another program's scores for --parameters.")] = None,
    simulations: Annotated[Path | None, shown("FILE", "Another program's simulations for --parameters.")] = None,
    variables: Annotated[Path | None, shown("FILE", "Another program's single outputs for --parameters.")] = None,
    runs: Annotated[Path | None, shown("FILE", "One table of parameters, likelihoods and variables.")] = None,
    likelihoods: Annotated[list[str] | None, shown("NAMES", "Which columns of --runs are the likelihoods.")] = None,
    direction: Annotated[list[str] | None, shown("NAME=WAY", "For a score of yours: higher, lower or log.")] = None,
    measure: Annotated[
        str | None, shown("NAME", "nse, kge, rmse, loa, any other score, or yours.  [default: your first, or else nse]")
    ] = None,
    threshold: Annotated[float | None, Option(help="The worst score that is behavioural.")] = None,
    top: Annotated[float | None, Option(help="Keep this share of the runs, in place of a threshold.")] = None,
    transform: Annotated[
        list[str] | None,
        shown("KIND[:NUMBER]", "log or sqrt of the values; thresh:P, norm, power:P, log:P or exp:P of the likelihood."),
    ] = None,
    combine: Annotated[str | None, shown("HOW:MEASURE[:W1:W2]", "bayes, weights, fuzzyuni or fuzzyint.")] = None,
    level: Annotated[float, Option(help="The share of the weight between the bounds.")] = 0.9,
    warmup: Annotated[str | None, shown("STEPS|TIME", "Left unscored.  [default: a year for PDM, else none]")] = None,
    validation: Annotated[str | None, shown("SHARE|TIME", "Hold out a last share, from a time, or FIRST,LAST.")] = None,
    limits: Annotated[str | None, shown("LOW,HIGH", "Limits of acceptability: two columns, or relative=0.2.")] = None,
    rain: Annotated[str, shown("COLUMN", "PDM's rain.")] = "rain",
    pet: Annotated[str, shown("COLUMN", "PDM's potential evaporation.")] = "pet",
    observed: options.Observed = None,
    time: options.Time = None,
    site: options.Site = None,
    diagnose: Annotated[bool, Option("--diagnose", help="Also find where even the best sets fail.")] = False,
    explain: Annotated[bool, Option("--explain", help="Also explain the likelihood, and cluster the sets.")] = False,
    checkpoint: Annotated[Path | None, shown("FOLDER", "Save progress here, and resume from it.")] = None,
    workers: parse.Workers = None,
    timeout: parse.Timeout = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    output: options.Folder = options.DEFAULT_FOLDER,
) -> None:
    """Weigh many parameter sets by how well they fit, and bound the predictions (GLUE)."""
    from residlens.glue.run import run
    from residlens.glue.sampling import logged_names
    from residlens.glue.tables import from_tables, read_runs

    files, elsewhere = files or [], [path for path in (parameters, scores, simulations, variables, runs) if path]
    saved = len(files) == 1 and files[0].suffix == ".rlens"
    check_folder(output, [*files, *elsewhere, *(template or []), *(model_files or [])], _TABLES)
    measured, transform = parse.scoring(measure, transform or [], combine)
    weigh = parse.weighing(measure, threshold, top, transform, combine)
    fraction("level", level)
    roles: dict[str, Any] = {"observed": observed, "time": time, "site": site}
    scoring: dict[str, Any] = roles | {
        "warmup": warmup,
        "validation": parse.validation(validation),
        "limits": parse.limits(limits),
        "transform": measured["transform"],
    }
    logged, directions = options.names(log, []) or [], parse.pairs("--direction", direction or [])
    settings, in_workbook = settings or [], (model or "").lower() == HFLUX and not saved
    refuse_set_twice(settings, parse.ranges(ranges))
    chosen = command_model(program, template, model_output, model_input, model_files)
    if chosen and (model or settings):
        raise ResidlensError("Give --command or --model, but not both.")
    if in_workbook:
        chosen, table = hflux_model(files, settings)
    else:
        chosen = chosen or model_named(model or "pdm", rain, pet, settings)
        table = read_files(files, **roles) if files and not saved else None

    if saved or runs:
        fixed = (runs, directions, likelihoods) if saved else (table is not None,)
        if any((*scoring.values(), *fixed, ranges, parameters, scores, simulations, variables)):
            raise ResidlensError("These runs are already scored. Give only the options that choose and weigh them.")
        if runs:
            named = options.names(likelihoods, [])
            made = read_runs(read_files([runs], time=False), likelihoods=named, directions=directions)
        else:
            made = _saved(files[0])
        made = replace(made, log=logged_names(logged, list(made.parameters))) if logged else made
        made = made.with_model(chosen) if model or program else made
    elif scores or simulations or variables:
        if parameters is None:
            raise ResidlensError("Give --parameters too: the sets that the other program ran.")
        given: dict[str, Any] = {"table": table, "directions": directions, "log": logged}
        given["measures"] = measured["measures"] if simulations and (table is not None or not scores) else None
        made = from_tables(
            _file(parameters), _file(scores), _file(simulations), variables=_file(variables), **given, **scoring
        )
    elif table is not None:
        if directions or likelihoods:
            raise ResidlensError("--direction and --likelihoods are for another program's scores. Leave them out.")
        sets: dict[str, Any] = {
            "n": n,
            "ranges": parse.ranges(ranges),
            "log": logged,
            "sampler": sampler,
            "parameters": _file(parameters),
        }
        work: dict[str, Any] = {"checkpoint": checkpoint, "scheduler": scheduler, "seed": seed}
        work |= {"workers": workers, "timeout": timeout}
        made = run(chosen, table, measures=measured["measures"], **sets, **scoring, **work)
    else:
        raise ResidlensError("Give a table of forcing and observations, or another program's runs with --runs.")

    try:
        ensemble = made.behavioural(weigh(made), level=level, scheduler=scheduler)
    except ResidlensError as error:
        if saved or runs or scores or simulations:
            raise
        kept = made.save(output / _SCORED_RUNS)
        raise ResidlensError(f"{error} The runs are kept: try again with `residlens glue {kept}`.") from None
    write_folder(output, ensemble, _tables(ensemble))
    _go_further(ensemble, output, diagnose, explain, seed, scheduler)


def _file(path: Path | None) -> "RunFile | None":
    from residlens.glue.tables import RunFile

    return None if path is None else RunFile(path, options_for_numbers(path))


def _saved(path: Path) -> "Runs":
    from residlens.glue.runs import Behavioural, Runs
    from residlens.storage.archive import load

    result = load(path)
    if not isinstance(result, Runs | Behavioural):
        raise ResidlensError(f"{str(path)!r} holds a {type(result).__name__}. Give a file of GLUE runs.")
    return result.runs if isinstance(result, Behavioural) else result


def _tables(ensemble: "Behavioural") -> dict[str, "pd.DataFrame"]:
    tables = {"runs.csv": ensemble.runs_table().reset_index(allow_duplicates=True)}
    return tables if ensemble.bounds is None else tables | {"rows.csv": ensemble.bounds}


def _go_further(
    ensemble: "Behavioural", output: Path, diagnose: bool, explain: bool, seed: int, scheduler: Any
) -> None:
    def show(result: "Result", name: str) -> None:
        print(f"\n{result}\n\nReport: {result.report(output / name)}")

    if diagnose:
        from residlens.diagnosis.diagnose import diagnose as find_regimes

        show(find_regimes(ensemble, seed=seed, scheduler=scheduler), "diagnosis.html")
    if explain:
        show(ensemble.explain(seed=seed), "explanation.html")
        show(ensemble.cluster(seed=seed), "ways.html")
