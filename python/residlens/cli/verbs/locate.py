"""``residlens locate``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from residlens.cli import glue_options as parse
from residlens.cli import options
from residlens.cli.glue_models import HFLUX, command_model, hflux_model, model_named
from residlens.cli.glue_options import shown
from residlens.cli.inputs import options_for_numbers, read_files
from residlens.cli.outputs import check_folder, write_folder
from residlens.errors import ResidlensError

_PLAN = "plan.csv"
_TABLES = ("parameters.csv", "processes.csv", "rows.csv")


def command(
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="The forcing and observations; or GLUE's result.rlens.")
    ] = None,
    value: Annotated[list[str] | None, shown("NAME=VALUE", "A parameter's present value. Repeat it.")] = None,
    parameters: Annotated[Path | None, shown("FILE", "The present values, as one row; or the plan.")] = None,
    ranges: Annotated[
        list[str] | None, shown("NAME=LOW:HIGH", "A range, or a file of them. Repeat it.", "--range")
    ] = None,
    plan: Annotated[bool, Option("--plan", help=f"Only write {_PLAN}: the 2p + 1 sets to run elsewhere.")] = False,
    simulations: Annotated[Path | None, shown("FILE", "The outputs of the plan's sets.")] = None,
    model: Annotated[
        str | None, shown("MODEL", "pdm, stream_heat, hflux, FILE.py[:FUNCTION] or FILE.R[:FUNCTION].  [default: pdm]")
    ] = None,
    settings: Annotated[list[str] | None, shown("NAME=VALUE", "A quantity or option of stream_heat.", "--set")] = None,
    program: parse.Command = None,
    template: parse.Template = None,
    model_output: parse.ModelOutput = None,
    model_input: parse.ModelInput = None,
    model_files: parse.ModelFiles = None,
    inputs: Annotated[list[str] | None, shown("COLUMNS", "The columns that may be changed.  [default: all]")] = None,
    drivers: options.Drivers = None,
    diagnosis: Annotated[
        Path | None, shown("PATH", "An earlier diagnosis, to set its regimes against the parts.")
    ] = None,
    warmup: Annotated[str | None, shown("STEPS|TIME", "Left unscored.  [default: a year for PDM, else none]")] = None,
    validation: Annotated[
        str | None, shown("SHARE|TIME", "Kept to judge the change; 0 for none.  [default: 0.25]")
    ] = None,
    transform: Annotated[str | None, shown("KIND", "sqrt, log or none.  [default: sqrt for flows]")] = None,
    budget: Annotated[int | None, shown("RUNS", "The most runs to make.  [default: 40 for each parameter]")] = None,
    level: Annotated[float, Option(help="The confidence of the intervals.")] = 0.95,
    rain: Annotated[str, shown("COLUMN", "PDM's rain.")] = "rain",
    pet: Annotated[str, shown("COLUMN", "PDM's potential evaporation.")] = "pet",
    observed: options.Observed = None,
    time: options.Time = None,
    site: options.Site = None,
    checkpoint: Annotated[Path | None, shown("FOLDER", "Save progress here, and resume from it.")] = None,
    workers: parse.Workers = None,
    timeout: parse.Timeout = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    output: options.Folder = options.DEFAULT_FOLDER,
) -> None:
    """Find which parameter, or which missing process, would mend a model."""
    from residlens.glue.tables import RunFile
    from residlens.location.locate import locate
    from residlens.storage.archive import load

    if diagnosis is not None and diagnosis.is_dir():
        diagnosis /= "result.rlens"
    files, limits = files or [], parse.ranges(ranges)
    given = [*files, *filter(None, (parameters, simulations, diagnosis)), *(template or []), *(model_files or [])]
    check_folder(output, given, [_PLAN] if plan else _TABLES)
    if value and parameters:
        raise ResidlensError("Give the present values with --value or with --parameters, but not both.")
    values, outputs = (path and RunFile(path, options_for_numbers(path)) for path in (parameters, simulations))
    start = values or {name: parse.number_or_text(text) for name, text in parse.pairs("--value", value or []).items()}
    if plan:
        own = getattr(model_named(model, rain, pet, settings or []), "ranges", None) if model else None
        return _write_plan(start, limits, own, output / _PLAN)
    if not files and not simulations:
        raise ResidlensError("Give a table of forcing and observations, or write the sets to run with --plan.")

    roles: dict[str, Any] = {"observed": observed, "time": time, "site": site}
    chosen, table = command_model(program, template, model_output, model_input, model_files), None
    if chosen and (model or settings):
        raise ResidlensError("Give --command or --model, but not both.")
    if (model or "").lower() == HFLUX:
        chosen, table = hflux_model(files, settings or [])
    elif chosen is None and (model or not simulations):
        chosen = model_named(model or "pdm", rain, pet, settings or [])
    if len(files) == 1 and files[0].suffix == ".rlens":
        if not hasattr(ensemble := load(files[0]), "weights"):
            raise ResidlensError(f"{str(files[0])!r} holds no behavioural ensemble. Give the result.rlens of glue.")
        chosen = ensemble.with_model(chosen) if model or program else ensemble
    elif table is None and files:
        table = read_files(files, **roles)
    columns = [] if table is None else list(table)
    result = locate(
        chosen,
        table,
        parameters=start or None,
        ranges=limits,
        simulations=outputs,
        inputs=options.names(inputs, columns),
        drivers=options.names(drivers, columns),
        diagnosis=diagnosis,
        warmup=warmup,
        validation=0 if validation == "0" else parse.validation(validation),
        transform=transform,
        budget=budget,
        level=level,
        workers=workers,
        timeout=timeout,
        checkpoint=checkpoint,
        scheduler=scheduler,
        seed=seed,
        **roles,
    )
    write_folder(
        output,
        result,
        dict(zip(_TABLES, (result.parameters.reset_index(), result.processes, result.rows), strict=True)),
    )


def _write_plan(values: Any, ranges: Any, own: Any, path: Path) -> None:
    from residlens.location.parameters import planned_sets
    from residlens.storage.atomic import replacing
    from residlens.storage.export import write_csv

    if not values:
        raise ResidlensError("Give the present values, as in --value k=0.3, or as one row in --parameters FILE.")
    sets = planned_sets(values, ranges, own)
    with replacing(path) as scratch:
        write_csv(sets.reset_index(), scratch)
    print(
        f"Wrote {len(sets):,} parameter sets to {path}. Run each, and put the outputs in one file, with a time column "
        f"and a column for each run, named by its number. Then:\n\n  residlens locate OBSERVED.csv --parameters {path} "
        "--simulations OUTPUTS.csv"
    )
