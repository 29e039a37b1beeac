"""A model that is a program: each run gets a scratch folder, a parameter file from a template, and no shell."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.glue import processes
from residlens.storage.atomic import PathLike
from residlens.table.contract import find_column

_PLACE = re.compile(r"\{\{\s*(?P<name>[^{}:\n]+?)\s*(?::(?P<form>[^{}\n]*))?\}\}")
_WIDTH = re.compile(r"[<>^+ #0-]*(\d*)")
_TEMPLATE_ENDINGS = (".tpl", ".tmpl", ".template")
_SHELL_WORDS = {"<", ">", ">>", "2>", "2>&1", "|", "&&", "||", ";", "&"}
_LOG_TAIL = 2000  # bytes


def command(
    arguments: str | Sequence[PathLike],
    *,
    output: str,
    template: PathLike | Sequence[PathLike] | Mapping[str, PathLike] = (),
    input: str | None = None,
    files: PathLike | Sequence[PathLike] = (),
    column: str | None = None,
    **reading: Any,
) -> "Command":
    """A model that runs a program, in a new folder for each run. ``{{k}}`` or ``{{k:10.4f}}`` stands for a parameter.

    Args:
        arguments: The program and its arguments. No shell reads them.
        output: The file that the program writes in its folder. ``read_table`` reads it, with the options ``reading``.
        template: The parameter file, with places for the values. It is written under its own name, less a last
            ``.tpl``. Give a list for several, or a dict from the name to write to the template's path.
        input: A name under which the table is written for the program, as CSV.
        files: Files to copy into the run's folder. A folder's contents are copied.
        column: The output's column of values. By default it is ``simulated``, or the only one.
    """
    words = _words(arguments)
    pairs = template.items() if isinstance(template, Mapping) else ((_untemplated(p), p) for p in _listed(template))
    templates = {_inside("template", name): _existing("template", path).read_bytes() for name, path in pairs}
    copied = [_existing("files", path, folders=True) for path in _listed(files)]
    output, input = _inside("output", output), input and _inside("input", input)
    made = {Path(name) for name in (output, input, *templates) if name}

    def placed(word: str) -> str:
        """A file of the user's is named in full, unless the run's folder has its own."""
        path = Path(word)
        is_own = path in made or any(one.name == word if one.is_file() else _is_file(one / path) for one in copied)
        return str(path.absolute()) if _is_file(path) and not is_own else word

    words = [_program(words[0], copied), *map(placed, words[1:])]
    return Command(words, templates, output, input, copied, column, reading)


@dataclass(frozen=True, eq=False, repr=False)
class Command:
    """What ``command`` returns. It is never saved with a result, so opening a file cannot run a program."""

    arguments: list[str]
    templates: dict[str, bytes]
    output: str
    input: str | None
    files: list[Path]
    column: str | None
    reading: dict[str, Any]
    time: str | None = None
    site: str | None = None

    def __repr__(self) -> str:
        return f"command({shlex.join(self.arguments)!r})"

    @property
    def reads_table(self) -> bool:
        """Whether the program is given the table."""
        return self.input is not None

    def for_roles(self, time: str | None, site: str | None) -> "Command":
        """A copy that knows what the table calls its times and sites."""
        from residlens.table import read  # noqa: F401  Imported here, it is not imported again by each worker.

        return replace(self, time=time, site=site)

    def sources(self) -> list[Path]:
        """The user's files that a run depends on."""
        named = [Path(word) for word in self.arguments if Path(word).is_absolute()]
        copied = [path for one in self.files for path in (sorted(one.rglob("*")) if one.is_dir() else [one])]
        return [path for path in named + copied if _is_file(path)]

    def check(self, parameters: Sequence[str]) -> None:
        """Refuse a place with no parameter, and a parameter with no place, which would silently have no effect."""
        texts = [*self.arguments, *(text.decode(errors="surrogateescape") for text in self.templates.values())]
        places = {found["name"]: found for text in texts for found in _PLACE.finditer(text)}
        for name in (name for name in places if name not in parameters):
            raise ResidlensError(
                f"The command has a place for {name!r}, which is no parameter.{nearest(name, parameters)} "
                f"They are {listing(parameters)}."
            )
        for name in (name for name in parameters if name not in places):
            raise ResidlensError(f"The command has no place for {name!r}. Write {{{{{name}}}}} where its value goes.")

    def __call__(self, parameters: Mapping[str, float], table: pd.DataFrame) -> pd.DataFrame:
        """Run the program. The result has ``simulated``, and any times and sites that the output has."""
        self.check(list(parameters))
        with tempfile.TemporaryDirectory(dir=processes.scratch, ignore_cleanup_errors=True) as name:
            self._prepare(folder := Path(name), parameters, table)
            arguments = [_filled(word, parameters) for word in self.arguments]
            with tempfile.TemporaryFile() as log:
                ended = subprocess.run(arguments, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
                log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL, 0))
                lines = log.read().decode(errors="replace").strip().splitlines()[-3:]
            said = f". It last said: {' '.join(' '.join(lines).split())[-200:]}" if lines else ""
            if ended.returncode:
                raise ResidlensError(f"the command ended with {processes.ending(ended.returncode)}{said}")
            if not (folder / self.output).is_file():
                raise ResidlensError(f"the command wrote no {self.output!r}{said}")
            try:
                return self._read(folder / self.output)
            except ResidlensError as error:  # Without the folder's name, like failures are counted together.
                raise ResidlensError(str(error).replace(name + os.sep, "")) from None

    def _prepare(self, folder: Path, parameters: Mapping[str, float], table: pd.DataFrame) -> None:
        for path in self.files:
            if path.is_dir():
                shutil.copytree(path, folder, dirs_exist_ok=True)
            else:
                shutil.copy2(path, folder)
        for name in filter(None, (self.output, self.input, *self.templates)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)  # An old output among the files must not pass for this run's.
        for name, text in self.templates.items():
            filled = _filled(text.decode(errors="surrogateescape"), parameters)
            (folder / name).write_bytes(filled.encode(errors="surrogateescape"))
        if self.input is not None:
            table.to_csv(folder / self.input, index=False)

    def _read(self, path: Path) -> pd.DataFrame:
        from residlens.table.read import read_table

        frame = read_table(path, **self.reading)
        roles = {self.time: "time", self.reading.get("site", self.site): "site"}
        frame = frame.rename(columns={name: role for name, role in roles.items() if role not in frame})
        others = [name for name in frame if name not in ("time", "site") and frame[name].dtype.kind in "iuf"]
        if self.column is None and "simulated" not in frame and len(others) != 1:
            raise ResidlensError(
                f"{self.output!r} has {len(others)} columns of values, among {listing(frame)}. Choose one with column="
            )
        named = find_column(frame, self.column or ("simulated" if "simulated" in frame else others[0]), "column")
        values = frame.filter(["time", "site"]).assign(simulated=frame[named])
        values.attrs = {"units": {"simulated": frame.attrs.get("units", {}).get(named)}}
        return values


def _filled(text: str, parameters: Mapping[str, float]) -> str:
    def value(place: re.Match[str]) -> str:
        number, form = float(parameters[place["name"]]), (place["form"] or "").strip()
        try:
            written = format(round(number) if form.endswith("d") else number, form)
        except ValueError:
            raise ResidlensError(f"{place[0]} has no valid format. Write it like {{{{k:10.4f}}}}") from None
        if (width := _WIDTH.match(form)[1]) and len(written) > int(width):  # type: ignore[index]
            raise ResidlensError(f"a value is too wide for {place[0]}, and would shift the fields after it")
        return written

    return _PLACE.sub(value, text)


def _words(arguments: Any) -> list[str]:
    try:
        one_line = isinstance(arguments, str) and not _is_file(Path(arguments))
        escaped = arguments.replace("\\", "\\\\") if one_line and os.name == "nt" else arguments
        words = shlex.split(escaped) if one_line else [str(word) for word in _listed(arguments)]
    except (TypeError, ValueError) as error:
        raise ResidlensError(f"The command {arguments!r} cannot be split into arguments: {error}.") from None
    if not words:
        raise ResidlensError("Give the program to run, and its arguments.")
    for word in (word for word in words if one_line and word in _SHELL_WORDS):
        raise ResidlensError(f"The command is run without a shell, so {word!r} means nothing. Put it in a script.")
    return words


def _program(word: str, copied: list[Path]) -> str:
    given = Path(word).expanduser()
    beside = [one / given if one.is_dir() else one.parent / given for one in copied]
    for place in map(str, (word, given.absolute(), *beside)):
        if found := shutil.which(place):
            return str(Path(found).absolute())
    fault = "may not be run. Make it executable, or name its interpreter first" if _is_file(given) else "was not found"
    raise ResidlensError(f"The program {word!r} {fault}. The working folder is {str(Path.cwd())!r}.")


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  This one takes any text, such as a script given as an argument.


def _untemplated(path: PathLike) -> str:
    return Path(path).stem if Path(path).suffix.lower() in _TEMPLATE_ENDINGS else Path(path).name


def _existing(option: str, given: PathLike, folders: bool = False) -> Path:
    path = Path(given).expanduser().absolute()
    if not (path.is_file() or (folders and path.is_dir())):
        raise ResidlensError(f"{option} names {str(given)!r}, but there is no such file. Check the path.")
    return path


def _inside(option: str, name: Any) -> str:
    path = Path(name if isinstance(name, str | os.PathLike) else "")
    if not path.name or path.anchor or ".." in path.parts:
        raise ResidlensError(
            f"{option} must name a file within the run's own folder, such as 'flow.csv', not {name!r}. "
            "Runs are made side by side, and would share any other."
        )
    return str(name)
