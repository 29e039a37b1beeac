"""The folder to which workers write their rows. It appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from residlens.errors import ResidlensError
from residlens.partitions.sources import MARK, Folder, is_partitioned


@dataclass(frozen=True)
class RowFolder:
    """Where the parts are written until all are there."""

    scratch: Path
    target: Path

    def write(self, rows: pd.DataFrame, part: int) -> None:
        """A task may run twice, so a part takes its name only once it is whole."""
        if not self.scratch.is_dir():
            raise ResidlensError(f"A worker cannot see {str(self.target.parent)!r}. Give an output that all share.")
        # Every part must have the same types, whichever labels it holds.
        text = [name for name, column in rows.items() if column.dtype.kind == "O"]
        rows, file = rows.astype(dict.fromkeys(text, "string")), self.scratch / f".{secrets.token_hex(4)}"
        rows.attrs = {}
        try:
            if len(rows):
                rows.to_parquet(file, index=False)
                file.replace(self.scratch / f"part-{part:05d}.parquet")
        except OSError as error:
            raise _unwritable(self.target, error) from None


def rows_note(folder: RowFolder | None) -> str:
    """Where the rows of every site are."""
    return (
        f"Every site's rows are in the folder {folder.target.name!r}." if folder else "Give output= to write all rows."
    )


def refuse_for_a_frame(table: Any, **options: Any) -> None:
    """Refuse options that would be ignored for a table in memory."""
    for name, value in options.items():
        if value is not None and isinstance(table, pd.DataFrame):
            raise ResidlensError(f"{name}= is for a folder of Parquet or a Dask data frame. Leave it out.")


@contextmanager
def writing(output: Any, table: Any) -> Iterator[RowFolder | None]:
    """Only an empty folder, or the rows of an earlier run, may be replaced."""
    if output is None:
        yield None
        return
    target = _checked(output, table)
    scratch, old = (target.with_name(f".{secrets.token_hex(4)}.{target.name}") for _ in range(2))
    try:
        scratch.mkdir(parents=True)
        (scratch / MARK).touch()
    except OSError as error:
        raise _unwritable(target, error) from None
    try:
        yield RowFolder(scratch, target)
        try:
            for unfinished in scratch.glob(".*"):
                unfinished.unlink()
            if _checked(target, table).exists():
                target.replace(old)
            scratch.replace(target)
        except OSError as error:
            raise _unwritable(target, error) from None
    finally:
        if old.exists() and not target.exists():
            old.replace(target)
        for spare in (scratch, old):
            shutil.rmtree(spare, ignore_errors=True)


def _checked(output: Any, table: Any) -> Path:
    if not (isinstance(output, str) and output) and not hasattr(output, "__fspath__"):
        raise ResidlensError(f"output must be the path of a folder, not {output!r}.")
    target, root = Path(output).expanduser().resolve(), table.root if isinstance(table, Folder) else table
    if (
        isinstance(root, str | Path)
        and is_partitioned(root)
        and Path(root).expanduser().resolve().is_relative_to(target)
    ):
        raise ResidlensError(f"The output {str(output)!r} holds the input. Choose another folder.")
    if target.exists() and not target.is_dir():
        raise ResidlensError(f"The output {str(output)!r} is a file. Give a folder.")
    held = list(target.iterdir()) if target.exists() else []
    ours = (target / MARK).exists() and all(one.name == MARK or one.match("part-*.parquet") for one in held)
    if held and not ours:
        raise ResidlensError(f"The output {str(output)!r} holds other files, which would be lost. Give a new folder.")
    return target


def _unwritable(target: Path, error: OSError) -> ResidlensError:
    return ResidlensError(f"Cannot write {str(target)!r}: {error.strerror or error}. Choose another place.")
