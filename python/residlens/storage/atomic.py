"""Outputs that appear whole or not at all."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from residlens.errors import ResidlensError

PathLike = str | os.PathLike[str]

_written: ContextVar[list[Path] | None] = ContextVar("written", default=None)
_SCRATCH_MARK = re.compile(r"^\.[0-9a-f]{8}\.")  # a writer may itself have been handed a scratch path


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside ``path``. It takes the place of ``path`` only if the block ends without error."""
    with replacing_all([path]) as (scratch,):
        yield scratch


@contextmanager
def replacing_all(paths: Iterable[PathLike]) -> Iterator[list[Path]]:
    """As ``replacing``, for files that belong together: none is replaced until all are safely on the disk."""
    given = [Path(path).expanduser() for path in paths]
    scratches: list[Path] = []
    try:
        targets = [_target(path) for path in given]
        scratches += [target.with_name(f".{secrets.token_hex(4)}.{target.name}") for target in targets]
        yield scratches
        for scratch, target in zip(scratches, targets, strict=True):
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
        _move_all(scratches, targets)
        if (listed := _written.get()) is not None:
            listed += targets
    except OSError as error:
        place = given[0].parent if len(given) > 1 else given[0].with_name(_SCRATCH_MARK.sub("", given[0].name))
        remedy = "Free some space, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose"
        raise ResidlensError(
            f"Cannot write {str(place)!r}: {error.strerror or error}. {remedy} another place."
        ) from None
    finally:
        for scratch in scratches:
            with suppress(OSError):
                scratch.unlink()


@contextmanager
def listing_written() -> Iterator[list[Path]]:
    """Yield a list, to which each file that is put in place within the block is added."""
    written: list[Path] = []
    token = _written.set(written)
    try:
        yield written
    finally:
        _written.reset(token)


def _target(path: Path) -> Path:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ResidlensError(f"Cannot write {str(path)!r}: it is a folder or a device. Give a file name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _move_all(scratches: list[Path], targets: list[Path]) -> None:
    """Once one file has moved, Ctrl-C must not leave the others behind."""
    try:
        for scratch, target in zip(scratches, targets, strict=True):
            scratch.replace(target)
    except KeyboardInterrupt:
        for scratch, target in zip(scratches, targets, strict=True):
            with suppress(FileNotFoundError):
                scratch.replace(target)
        raise


def refuse_overwriting(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> None:
    """Stop, before any work, if an output would replace an input."""
    sources = [path for source in inputs if (path := Path(source).expanduser()).exists()]
    for output in outputs:
        if (path := Path(output).expanduser().resolve()).exists() and any(map(path.samefile, sources)):
            raise ResidlensError(f"The output {str(output)!r} is also an input. Choose another place with -o.")
