"""From the files on a command line to one table, and the reading options that every such verb shares."""

import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    import pandas as pd

Files = Annotated[list[Path], Argument(metavar="FILE...", help="A table, or several to join by time and site.")]

# Name: placeholder and help. Each may be repeated, and FILE=VALUE gives it for one file alone.
_READING = {
    "date_order": ("dmy|mdy|ymd", "The order of day, month and year, where the dates leave it open."),
    "time_numbers": ("KIND", "What numbers in the time column are: steps, digits, serial or unix."),
    "zone": ("ZONE", "The clock's zone, such as Europe/Berlin or UTC-05:00. FILE=ZONE gives one file's."),
    "sheet": ("NAME", "The sheet of a workbook."),
    "header": ("ROW", "The row of names, from 1; or 0 if there is none."),
    "separator": ("MARK", "One character, or tab or space."),
    "decimal": ("point|comma", "The decimal mark."),
    "encoding": ("NAME", "The text's encoding, if not UTF-8, UTF-16 or Windows-1252."),
    "missing": ("WORD", "A word or number that means no value. Repeat for more."),
    "text": ("COLUMN", "A column to keep as text. Repeat for more."),
    "format": ("NAME", "A format's name, such as swat, if it is not recognised; or table for none."),
    "origin": ("DATE", "The date from which numbered times count days, or 'hours since DATE'."),
    "where": ("COLUMN=VALUE", "Keep these rows, such as one quantity or one reach. Repeat for more."),
    "wide": ("NAME|pairs", "Each site has a column: name their values, or give pairs for observed and simulated."),
    "replicates": ("RULE", "Merge rows of one time and site: mean, median, min, max, first or last."),
    "locations": ("FILE", "For a grid: a table of site, lat and lon."),
    "meaning": ("[COLUMN=]KIND", "What values are: instant, mean, total, min or max. Repeat for more."),
    "stamp": ("[COLUMN=]SIDE", "Whether times mark a period's start, middle or end. Repeat for more."),
}
_JOINING = {
    "match": ("FILE|GAUGE=REACH", "The model's site for each observed one. Repeat for more."),
    "how": ("[COLUMN=]RULE", "How to join: sample, hold, interpolate, mean, sum, min or max. Repeat for more."),
    "join_window": ("SIDE", "A joined mean or sum is taken before, centred on or after each time."),
    "join_period": ("LENGTH", "The length over which it is taken, such as 7D."),
}
_LISTS = ("missing", "text", "where", "meaning", "stamp")
_SHAPING = ("format", "origin", "where", "wide", "replicates", "locations", "meaning", "stamp")
_given: ContextVar[dict[str, Any]] = ContextVar("reading_options")


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading and joining to a verb, if its module reads files through this one."""
    if not any(getattr(value, "__module__", None) == __name__ for value in command.__globals__.values()):
        return command
    signature = inspect.signature(command, eval_str=True)
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[list[str] | None, Option(metavar=placeholder, help=text)],
        )
        for name, (placeholder, text) in (_READING | _JOINING).items()
        if name not in signature.parameters
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {parameter.name: arguments.pop(parameter.name) for parameter in added}
        given["main"] = arguments.get("files") or [arguments.get("file")]
        token = _given.set(given | {"simulated": arguments.get("simulated"), "files": _files_among(arguments)})
        try:
            command(**arguments)
        finally:
            _given.reset(token)

    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    run.__annotations__ = {name: one.annotation for name, one in run.__signature__.parameters.items()}  # type: ignore[attr-defined]
    return run


def _files_among(arguments: dict[str, Any]) -> list[Path]:
    """Each path that a verb was given: on its own, in a list, or as in ``--set reach=FILE``."""
    values = [one for value in arguments.values() for one in (value if isinstance(value, list) else [value])]
    named = [Path(one.partition("=")[2]) for one in values if isinstance(one, str) and "=" in one]
    return [one for one in values if isinstance(one, Path)] + named


def options_for(file: Path, aside: bool = False) -> dict[str, Any]:
    """The reading options for one file. A value that names the file outranks one that names none.

    A file that lies ``aside``, such as parameter sets, is reshaped only by an option that names it.
    """
    options = {}
    every = {name for other in (file, *_given.get({}).get("files", ())) for name in (str(other), other.name)}
    for name in _READING:
        shared, own = [], []
        for text in _given.get({}).get(name) or ():
            whose, _, value = text.partition("=")
            if not value or str(Path(whose)) not in every:
                shared += [] if aside and name in _SHAPING else [text]
            elif str(Path(whose)) in (str(file), file.name):
                own.append(value)
        if shared or own:
            options[name] = shared + own if name in _LISTS else (shared + own)[-1]
    return options


def read_files(
    files: list[Path], *, observed: str | None = None, time: str | bool | None = None, site: str | None = None
) -> "pd.DataFrame":
    """Read the files as one table. ``time=False`` leaves the columns of a table without times as they are."""
    from residlens.table.columns import matching
    from residlens.table.files.options import read_options
    from residlens.table.join import join
    from residlens.table.read import read_with
    from residlens.table.shapes import as_implied

    several, given = len(files) > 1, _given.get({})
    aside = time is False and files != given.get("main", files)
    options = [read_options(time=time, site=site, lenient=several, **options_for(file, aside)) for file in files]
    tables = [read_with(file, one) for file, one in zip(files, options, strict=True)]
    roles = {"observed": observed, "simulated": given.get("simulated")}
    if not several:
        return as_implied(tables, roles, site)[0]
    # These may name a column that only the join makes, and the join refuses one that no file has.
    shared: dict[str, Any] = {name: _unowned(name, files) or None for name in ("meaning", "stamp")}
    columns = [name for table in tables for name in table.columns]
    shared["where"] = {name: kept for one in options for name, kept in one.where.items() if not matching(columns, name)}
    window, period = ((given.get(name) or [None])[-1] for name in ("join_window", "join_period"))
    joining = {"how": given.get("how"), "window": window, "period": period, "match": given.get("match")}
    return join(tables, **roles, time=time or None, site=site, **joining, **shared)  # type: ignore[arg-type]


def _unowned(option: str, files: list[Path]) -> list[str]:
    """The values of an option that name a column, and no file."""
    every = {name for file in files for name in (str(file), file.name)}
    texts = _given.get({}).get(option) or ()
    return [text for text in texts if "=" in text and str(Path(text.partition("=")[0])) not in every]


def options_for_numbers(file: Path) -> dict[str, Any]:
    """The reading options for a file of numbers beside the main table, such as parameter sets or a reach."""
    return {name: value for name, value in options_for(file, aside=True).items() if name != "text"}


def read_in_chunks(file: Path, **options: Any) -> Iterator["pd.DataFrame"]:
    """``read_chunks`` with the command line's reading options."""
    from residlens.table.read import read_chunks

    return read_chunks(file, **(options_for(file) | options))
