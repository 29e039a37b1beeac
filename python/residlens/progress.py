"""Progress bars for long work."""

import html
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_inside_a_bar: ContextVar[bool] = ContextVar("inside_a_bar", default=False)


class _TerminalBar:
    def __init__(self, label: str, total: int | None) -> None:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        console = Console(stderr=True, force_terminal=True, force_jupyter=False)
        # No refresh thread: under R, only the main thread may write to the console.
        self.bar = Progress(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self.task = self.bar.add_task(escape(label), total=total)

    def show(self, done: int) -> None:
        self.bar.update(self.task, completed=done)
        self.bar.start()
        self.bar.refresh()

    def close(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()


class _NotebookBar:
    """One output that is updated in place. Rich's own bar needs ipywidgets there, and warns at each step without."""

    def __init__(self, label: str, total: int | None) -> None:
        self.label, self.total = label, total
        self.output: Any = None

    def show(self, done: int) -> None:
        from IPython.display import display

        extent = f' value="{done}" max="{self.total}"' if self.total else ""
        forms = {
            "text/html": f"{html.escape(self.label)} <progress{extent}></progress>",
            "text/plain": f"{self.label}: {done / self.total:.0%}" if self.total else self.label,
        }
        if self.output is None:
            self.output = display(forms, raw=True, display_id=True)
        else:
            self.output.update(forms, raw=True)

    def close(self) -> None:
        if self.output is not None:
            self.output.update({"text/html": "", "text/plain": ""}, raw=True)


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _wanted() -> bool:
    choice = os.environ.get("RESIDLENS_PROGRESS")
    if choice is not None:
        return choice != "0"
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield ``advance(steps)``. A bar appears once the work has lasted a second; only the outermost one is shown.

    It is drawn in a terminal or a notebook. ``RESIDLENS_PROGRESS=1`` forces it, and ``0`` turns it off.
    """
    if _inside_a_bar.get() or threading.current_thread() is not threading.main_thread() or not _wanted():
        yield lambda steps: None
        return
    bar = _NotebookBar(label, total) if _in_notebook() else _TerminalBar(label, total)
    done, due = 0, time.monotonic() + _QUIET_SECONDS

    def advance(steps: int) -> None:
        nonlocal done, due
        done += steps
        if time.monotonic() >= due:
            bar.show(done)
            due = time.monotonic() + _REDRAW_SECONDS

    token = _inside_a_bar.set(True)
    try:
        yield advance
    finally:
        _inside_a_bar.reset(token)
        bar.close()
