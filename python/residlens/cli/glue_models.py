"""The model that ``residlens glue --model`` names: one of ours, a function in a Python or R file, or a program."""

import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from residlens.cli.glue_options import number_or_text, pairs
from residlens.cli.inputs import options_for_numbers
from residlens.errors import ResidlensError, listing, one_of

if TYPE_CHECKING:
    import pandas as pd

HFLUX = "hflux"
_SCRIPTS = (".py", ".r")
_HEAT_TABLES = ("reach", "tributaries")


def model_named(text: str, rain: str, pet: str, settings: list[str]) -> Any:
    """The model. ``settings`` are stream_heat's, as NAME=VALUE."""
    file, name = (text, "") if Path(text).suffix.lower() in _SCRIPTS else text.rpartition(":")[::2]
    kind = None if file else one_of("--model, unless it is a .py or .R file,", text, ["pdm", "stream_heat", HFLUX])
    if kind in ("stream_heat", HFLUX):
        from residlens.models.heat import stream_heat

        return _configured(stream_heat, settings)
    if settings:
        raise ResidlensError("--set is for --model stream_heat. Fix another model's parameter with --range NAME=X:X.")
    if file:
        from residlens.glue.processes import failing_on_exit

        with failing_on_exit(f"Running {file!r} ended the process, so there is no result."):
            return _function(file, name)
    from residlens.models.pdm import PDM

    return PDM(rain, pet)


def command_model(
    command: str | None, templates: list[Path] | None, output: str | None, input: str | None, files: list[Path] | None
) -> Any:
    """The model that ``--command`` and its options describe, or None if there is none."""
    if command is None:
        if templates or output or input or files:
            raise ResidlensError("--template, --model-output, --model-input and --model-files need --command.")
        return None
    if output is None:
        raise ResidlensError("Say which file the program writes, as in --model-output flow.csv.")
    from residlens.glue.command import command as made

    name, _, column = output.partition(":")
    return made(command, output=name, template=templates or (), input=input, files=files or (), column=column or None)


def hflux_model(files: list[Path], settings: list[str]) -> tuple[Any, "pd.DataFrame"]:
    """The heat model and the table of an HFLUX input workbook."""
    from residlens.models.heat import stream_heat

    if len(files) != 1:
        raise ResidlensError(f"--model {HFLUX} takes one file, the input workbook, but {len(files)} were given.")
    model, table = stream_heat.read_hflux(files[0])
    return _configured(model, settings), table


def refuse_set_twice(settings: list[str], ranges: Mapping[str, Any] | None) -> None:
    """A sampled value would silently take the place of one that was set."""
    if both := [name for name in pairs("--set", settings) if name in (ranges or {})]:
        raise ResidlensError(f"{both[0]} has both --set and --range. Give one of them.")


def _configured(model: Any, settings: list[str]) -> Any:
    from residlens.table.read import read_table

    given = pairs("--set", settings)
    values = {name: number_or_text(text) for name, text in given.items()}
    files = {name: Path(given[name]) for name in _HEAT_TABLES if name in given}
    values |= {name: read_table(file, time=False, **options_for_numbers(file)) for name, file in files.items()}
    return model.configure(**values | {"ranges": {k: ends for k, ends in model.ranges.items() if k not in given}})


def _function(file: str, name: str) -> Any:
    """The function of that name; or else the file's only function, or the one called ``model``."""
    if not Path(file).is_file() or Path(file).suffix.lower() not in _SCRIPTS:
        raise ResidlensError(
            f"There is no Python or R file {file!r}. Give --model FILE.py:FUNCTION or FILE.R:FUNCTION."
        )
    if Path(file).suffix.lower() == ".r":
        from residlens.r.session import source

        defined = dict(source(file) or {})
        own = list(defined)
    else:
        defined = {key: value for key, value in _run_python(file).items() if callable(value)}
        own = [key for key, value in defined.items() if getattr(value, "__module__", None) == "<run_path>"]
    name = name or (own[0] if len(own) == 1 and "model" not in defined else "model")
    if name not in defined:
        raise ResidlensError(
            f"{file!r} defines no function {name!r}{f', but has {listing(sorted(own))}' if own else ''}. "
            f"Name one that takes (parameters, table), as in --model {file}:FUNCTION."
        )
    return defined[name]


def _run_python(file: str) -> dict[str, Any]:
    sys.path.append(str(Path(file).resolve().parent))  # A model may import the files beside it, at any time.
    try:
        return runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise ResidlensError(f"Running {file!r} raised {type(error).__name__}: {error}") from None
