"""Progress bars for long work."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_QUIET_SECONDS = 1.0
_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"  # Steps are bytes, folds or rows, so their count says nothing.
_inside_a_bar: ContextVar[bool] = ContextVar("inside_a_bar", default=False)


class _Bar(tqdm):
    """A text bar, which a notebook shows without widgets. Under R only the main thread may write to the console."""

    monitor_interval = 0
    _lock = threading.RLock()


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield ``advance(steps)``. A bar appears once the work has lasted a second; only the outermost one is shown.

    It is drawn on standard error, in a terminal or a notebook. ``RESIDLENS_PROGRESS=1`` forces it, and ``0`` turns it
    off.
    """
    choice = os.environ.get("RESIDLENS_PROGRESS", "1" if "ipykernel" in sys.modules else None)
    if choice == "0" or not sys.stderr or _inside_a_bar.get() or threading.current_thread() != threading.main_thread():
        yield lambda steps: None
        return
    look = {"bar_format": _FORMAT if total else "{desc}: {elapsed}", "leave": False, "miniters": 1, "smoothing": 0}
    token = _inside_a_bar.set(True)
    try:
        with _Bar(desc=label, total=total, delay=_QUIET_SECONDS, disable=False if choice else None, **look) as bar:
            yield bar.update
    finally:
        _inside_a_bar.reset(token)
