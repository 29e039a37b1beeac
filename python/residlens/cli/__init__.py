"""The command line. Each verb translates its options and calls the engine, which it imports only when it runs."""

import io
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import residlens
from residlens.cli import verbs
from residlens.cli.collector import spare_imports
from residlens.cli.inputs import with_reading_options
from residlens.cli.outputs import clearing_earlier_outputs
from residlens.errors import ResidlensError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"residlens {residlens.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find when a process-based model is wrong, what goes with the error, and how to correct it."""


for _verb in pkgutil.iter_modules(verbs.__path__):
    app.command(_verb.name)(with_reading_options(import_module(f"{verbs.__name__}.{_verb.name}").command))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a verb. A fault in the input ends in one message and exit status 1."""
    if arguments is None:  # The process is ours.
        spare_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a column's name may not fit the console's encoding
    try:
        with clearing_earlier_outputs():
            app(arguments, prog_name="residlens")
    except ResidlensError as error:
        print(f"residlens: {error}", file=sys.stderr)
        sys.exit(1)
