"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from residlens.errors import ResidlensError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside ``path``. It takes the place of ``path`` only if the block ends without error."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise ResidlensError(f"Cannot write {str(path)!r}: it is a folder. Give a file name.")
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise ResidlensError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. Free some space, or choose another place."
        ) from None


@contextmanager
def replacing_all(paths: Iterable[PathLike]) -> Iterator[list[Path]]:
    """As ``replacing``, for files that belong together: none is replaced until all are written."""
    with ExitStack() as stack:
        yield [stack.enter_context(replacing(path)) for path in paths]


def refuse_overwriting(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> None:
    """Stop, before any work, if an output would replace an input."""
    sources = [Path(source) for source in inputs if Path(source).exists()]
    for output in outputs:
        if Path(output).exists() and any(Path(output).samefile(source) for source in sources):
            raise ResidlensError(f"The output {str(output)!r} is also an input. Choose another place with -o.")
