"""How numba kernels are compiled, and where the compiled code is kept."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function on first use, and cache it on disk. It releases the GIL, so threads can share the work.

    numba caches in ``NUMBA_CACHE_DIR``, beside the source, or in the user's cache folder. If none can be written, the
    cache goes to a private temporary folder; without that too, each process compiles for itself.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if hasattr(dispatcher, "enable_caching"):  # NUMBA_DISABLE_JIT leaves a plain function.
            try:
                dispatcher.enable_caching()
            except RuntimeError:
                with suppress(OSError, RuntimeError):
                    _cache_privately(dispatcher)
        return dispatcher

    return compiled


def _cache_privately(dispatcher: Any) -> None:
    # numba reads this setting only here, so other libraries' kernels stay where they were.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_private_folder())  # type: ignore[attr-defined]
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]


def _private_folder() -> Path:
    """A temporary folder that no other user can have filled, or can replace: the cache holds code that is run."""
    if not hasattr(os, "geteuid"):
        raise PermissionError("the folder's owner cannot be checked on this system")
    folder = Path(tempfile.gettempdir()).resolve() / f"residlens-kernels-{os.geteuid()}"
    for status in (parent.stat() for parent in folder.parents):
        if status.st_uid not in (0, os.geteuid()) or (status.st_mode & 0o022 and not status.st_mode & stat.S_ISVTX):
            raise PermissionError(f"another user could replace {folder}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder
