"""Start and end the process that a model runs in.

A forked process starts in milliseconds and inherits any model: a closure, a Fortran library, an R function. Where
forking is not safe, a new interpreter is sent the model instead.
"""

import atexit
import ctypes
import gc
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import residlens
from residlens.dispatch import UnsendableError, end_openmp_threads, on_a_worker, packed

Task = Callable[[Any], Any]

# These keep threads of their own, and hang in a forked process.
_THREADED_RUNTIMES = {"jax", "jpype", "juliacall", "polars", "tensorflow", "torch"}
_ORPHAN_SECONDS = 0.5
_TASK = "task"
_START = """
import pickle, socket, sys
sys.path[:], handle, folder, parent = pickle.load(sys.stdin.buffer)
from residlens.glue.processes import serve_sent
serve_sent(socket.fromshare(handle).detach() if isinstance(handle, bytes) else handle, folder, parent)
"""

scratch: str | None = None  # In a worker, a folder that is removed however the worker ends.


class Process(ABC):
    """A worker. It takes lists of items, and answers each item with ``(task(item), seconds)``."""

    connection: Connection
    pid: int
    is_ready = True

    def await_ready(self) -> None:
        """Wait until it has loaded its task, or raise ``UnsendableError``."""
        try:
            fault = "" if self.is_ready else self.connection.recv()
        except (EOFError, OSError):
            fault = "a new process ended as it loaded the model"
        if fault:
            raise UnsendableError(fault)
        self.is_ready = True

    @abstractmethod
    def status(self, wait: bool = False) -> int | None:
        """The exit status, which is minus the signal if one ended it; None while it runs."""

    def end(self) -> str:
        """End it, with any programs that it started, and say how it ended."""
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.pid)], capture_output=True, check=False)
        else:
            if self.status() is None:
                os.kill(self.pid, signal.SIGKILL)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.connection.close()
        return ending(self.status(wait=True) or 0)


def ending(status: int) -> str:
    """An exit status in words."""
    return f"exit status {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"


class Forked(Process):
    """A copy of this process."""

    def __init__(self, task: Task, folder: str) -> None:
        ours, theirs = (Connection(end.detach()) for end in _socket_pair())
        self._status: int | None = None
        parent = os.getpid()
        end_openmp_threads()
        _flush()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            self.connection, self.pid = ours, os.fork()
        if not self.pid:
            try:
                ours.close()
                _leave_parent()
                _serve(theirs, task, folder, parent)
            finally:
                os._exit(1)
        theirs.close()

    def status(self, wait: bool = False) -> int | None:
        if self._status is None:
            try:
                ended, code = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
                self._status = os.waitstatus_to_exitcode(code) if ended else None
            except ChildProcessError:  # The host program reaps every child itself.
                self._status = 0
        return self._status


class Spawned(Process):
    """A new interpreter. Unlike those of ``multiprocessing``, it does not run the user's script again."""

    def __init__(self, task: Task, folder: str) -> None:
        (Path(folder) / _TASK).write_bytes(packed(task))
        (ours, theirs), self.is_ready = _socket_pair(), False
        shared = [] if sys.platform == "win32" else [theirs.fileno()]
        self._child = subprocess.Popen([sys.executable, "-P", "-c", _START], stdin=subprocess.PIPE, pass_fds=shared)
        self.connection, self.pid = Connection(ours.detach()), self._child.pid
        with suppress(OSError), theirs, self._child.stdin as pipe:  # type: ignore[union-attr]
            handle = shared[0] if shared else theirs.share(self.pid)  # type: ignore[attr-defined]
            # Under R, the folder that we were imported from is no longer on the path.
            pickle.dump(([str(Path(residlens.__file__).parents[1]), *sys.path], handle, folder, os.getpid()), pipe)

    def status(self, wait: bool = False) -> int | None:
        return self._child.wait() if wait else self._child.poll()


def ways_to_start(is_python: bool) -> list[Callable[[Task, str], Process]]:
    """The ways to try, in order. On macOS a fork is the last resort, since some system libraries object to one."""
    threaded = bool(_THREADED_RUNTIMES & sys.modules.keys())
    if "numba" in sys.modules:
        with suppress(ValueError):  # Nothing parallel has run yet.
            threaded |= sys.modules["numba"].threading_layer() == "omp"
    if (threaded and is_python) or not hasattr(os, "fork"):
        return [Spawned]
    return [Forked] if sys.platform == "linux" else [Spawned, Forked]


def serve_sent(handle: int, folder: str, parent: int) -> None:
    """What a new interpreter does."""
    connection = Connection(handle)
    try:
        task = pickle.loads((Path(folder) / _TASK).read_bytes())
    except Exception as error:
        connection.send(f"{type(error).__name__}: {error}")
    else:
        connection.send("")
        _serve(connection, task, folder, parent)


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)  # whatever default the user has set
    return pair


def _leave_parent() -> None:
    """Drop what a copy must not do in its parent's name: clean up, handle crashes, or repeat its random numbers."""
    atexit._clear()
    gc.freeze()
    for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    np.random.seed()  # noqa: NPY002
    # Their pools' threads are not copied, so a task that was given to one would wait for ever.
    if "dask" in sys.modules:
        sys.modules["dask"].config.set(scheduler="synchronous")
    if "joblib" in sys.modules:
        sys.modules["joblib"].parallel_config(backend="sequential")
    if "residlens.r.session" in sys.modules:
        import_module("residlens.r.workers").leave_parent()


def _serve(connection: Connection, task: Task, folder: str, parent: int) -> None:
    global scratch
    scratch = folder
    if sys.platform != "win32":
        os.setsid()  # Its own group, so that whatever it starts can be ended with it.
        threading.Thread(target=_end_with, args=(parent, folder), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A model that asks a question gets no answer, and does not wait.
    with on_a_worker(), suppress(EOFError):
        while True:
            for item in connection.recv():
                start = time.perf_counter()
                try:
                    result = task(item)
                except KeyboardInterrupt as interrupt:
                    result = interrupt
                _flush()
                connection.send((result, time.perf_counter() - start))


def _end_with(parent: int, folder: str) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


_C = None if sys.platform == "win32" else ctypes.CDLL(None)


def _flush() -> None:
    """Write what is buffered, which a fork would otherwise write twice, and a killed worker never."""
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass
    if _C is not None:
        _C.fflush(None)


@contextmanager
def failing_on_exit(message: str) -> Iterator[None]:
    """If compiled code ends this process within the block, as Fortran's STOP does, say so and exit with status 1."""
    register, finalise = (getattr(_C, name, None) for name in ("__cxa_atexit", "__cxa_finalize"))
    if register is None or finalise is None:
        yield
        return
    within, mark = [os.getpid()], ctypes.c_int()

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def on_exit(_: Any) -> None:
        if os.getpid() in within:
            _flush()
            os.write(2, f"residlens: {message}\n".encode())
            os._exit(1)

    register(on_exit, None, ctypes.byref(mark))
    try:
        yield
    finally:
        within.clear()
        finalise(ctypes.byref(mark))  # This calls the handlers under that mark, and then forgets them.
