"""Progress bars for long work."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_QUIET_SECONDS = 1.0
_inside_a_bar: ContextVar[bool] = ContextVar("inside_a_bar", default=False)


def _wanted() -> bool:
    choice = os.environ.get("RESIDLENS_PROGRESS")
    if choice is not None:
        return choice != "0"
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield ``advance(steps)``. A bar appears once the work has lasted a second; only the outermost one is shown.

    It is drawn in a terminal or a notebook. ``RESIDLENS_PROGRESS=1`` forces it, and ``0`` turns it off.
    """
    if _inside_a_bar.get() or threading.current_thread() is not threading.main_thread() or not _wanted():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, force_terminal=None if "ipykernel" in sys.modules else True)
    # No refresh thread: under R, only the main thread may write to the console.
    bar = Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(escape(label), total=total)
    due = time.monotonic() + _QUIET_SECONDS

    def advance(steps: int) -> None:
        nonlocal due
        bar.advance(task, steps)
        if time.monotonic() >= due:
            bar.start()
            bar.refresh()
            due = time.monotonic() + 0.1

    token = _inside_a_bar.set(True)
    try:
        yield advance
    finally:
        _inside_a_bar.reset(token)
        if bar.live.is_started:
            bar.stop()
