"""Run independent tasks: in this process, or on a Dask cluster. Results never depend on which."""

import io
import logging
import os
import pickle
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import residlens
from residlens.errors import ResidlensError

_CONNECT_SECONDS = 5
_on_a_worker: ContextVar[bool] = ContextVar("on_a_worker", default=False)


class UnsendableError(ResidlensError):
    """Something cannot leave this process."""


class NotComputedError(ResidlensError):
    """Dask failed to compute what an ``item`` needs."""

    def __init__(self, cause: Any, item: Any = None) -> None:
        super().__init__(cause)
        self.item = item


def cores() -> int:
    """The cores that this process may use. ``RESIDLENS_THREADS`` lowers the count."""
    if _on_a_worker.get():  # Dask has given the other cores to other tasks.
        return 1
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("RESIDLENS_THREADS", "")
    return min(usable, int(asked)) if asked.isdecimal() and int(asked) > 0 else usable


@dataclass(frozen=True)
class Workers:
    """Where tasks run: on a Dask ``client``, or here where it is None."""

    client: Any = None

    def map(
        self,
        task: Callable[..., Any],
        shared: Any,
        items: Iterable[Any],
        *,
        threads: bool = False,
        needs: Callable[[Any], list[Any]] | None = None,
    ) -> Iterator[Any]:
        """Yield ``task(shared, item)`` for each item, in order, with few results in memory at once.

        ``threads=True`` lets a local run use every core: the task must release the GIL, use one core, and never
        call a user's function, which may be R's. Otherwise local tasks run in turn on the calling thread.

        ``needs(item)`` gives Dask's delayed values. They are computed where the task runs, and follow its arguments.
        """
        if self.client is not None:
            yield from _on_cluster(self.client, task, shared, items, needs)
        elif needs is not None:
            yield from (task(shared, item, *_computed(needs(item), item)) for item in items)
        elif threads and cores() > 1:
            with ThreadPoolExecutor(cores()) as pool:
                yield from _in_order((pool.submit(task, shared, item) for item in items), lambda: 2 * cores())
        else:
            yield from (task(shared, item) for item in items)


LOCAL = Workers()


@contextmanager
def connect(scheduler: Any = None) -> Iterator[Workers]:
    """Turn a workflow's ``scheduler`` option (None, a Dask ``Client`` or an address) into workers."""
    if scheduler is None:
        yield LOCAL
        return
    try:
        from distributed import Client
    except ImportError:
        raise ResidlensError("scheduler= needs Dask. Install it with: pip install 'dask[distributed]'") from None
    if isinstance(scheduler, Client):
        if scheduler.status != "running":
            raise ResidlensError(f"The Dask Client is {scheduler.status}. Open another, or leave out scheduler=.")
        yield Workers(scheduler)
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise ResidlensError(
            f"scheduler must be a Dask Client or an address like 'tcp://host:8786', not {scheduler!r}."
        )
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ResidlensError(
            f"No Dask scheduler answered at {scheduler!r} ({error}). Start one with `dask scheduler`."
        ) from None
    log = logging.getLogger("distributed.client")
    log.addFilter(brief := lambda record: not record.exc_info)  # A lost scheduler is reported once, as our own error.
    try:
        with client:
            yield Workers(client)
    finally:
        log.removeFilter(brief)


def _computed(delayed: list[Any], item: Any) -> tuple[Any, ...]:
    try:
        return sys.modules["dask"].compute(*delayed) if delayed else ()
    except Exception as error:
        raise NotComputedError(str(error), item) from None


@dataclass(frozen=True)
class _Waiting:
    """A task's future, which tells its own failure from that of what it needs."""

    future: Any
    item: Any
    needed: list[Any]

    def result(self) -> Any:
        from distributed import KilledWorker

        try:
            return self.future.result()
        except Exception as error:
            if not isinstance(error, KilledWorker) and any(one.exception() for one in self.needed):
                raise NotComputedError(str(error), self.item) from None
            raise

    def cancel(self) -> None:
        self.future.cancel()


def _on_cluster(
    client: Any, task: Callable[..., Any], shared: Any, items: Iterable[Any], needs: Callable[[Any], list[Any]] | None
) -> Iterator[Any]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    def submit(function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(function, *arguments, pure=False)

    def start(held: Any, item: Any) -> _Waiting:
        needed = client.compute(delayed) if needs and (delayed := needs(item)) else []
        return _Waiting(submit(_run, held, packed(item), *needed), item, needed)

    @lru_cache(maxsize=1)
    def width(second: int) -> int:
        """Asked again each second, since a queue's workers arrive one by one."""
        if not (threads := sum(client.nthreads().values())):
            warnings.warn("The Dask scheduler has no workers yet. The work waits for one.", stacklevel=1)
        return 2 * max(threads, 1)

    try:
        # As a task's result, not scattered data, `shared` is made again if the worker that held it dies.
        held = submit(_received, packed((task, shared)), residlens.__version__)
        futures = (start(held, item) for item in items)
        yield from _in_order(futures, lambda: width(int(time.monotonic())))
    except KilledWorker:
        raise ResidlensError(
            "Several Dask workers died on the same task. Read their logs: it may need more memory than they have."
        ) from None
    except ModuleNotFoundError as error:
        raise ResidlensError(
            f"A Dask worker cannot import {error.name or error.msg!r}. Start the workers in the same environment as "
            "this process, with any module of your own on their PYTHONPATH."
        ) from None
    except (CancelledError, ClosedClientError, CommClosedError):
        raise ResidlensError(
            "The Dask scheduler was lost, or cancelled the work. Read its log, and run again."
        ) from None


def packed(value: Any) -> bytes:
    """As bytes, a value is also hidden from Dask, which would walk through its tuples in search of tasks."""
    import cloudpickle

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            # These can be pickled, but would arrive without the session that they refer to.
            if str(type(part).__module__).startswith(("rpy2.", "rpytools.")):
                raise pickle.PicklingError("it holds an R object")

    try:
        Packer(file := io.BytesIO()).dump(value)
    except Exception as error:
        raise UnsendableError(
            f"The model, learner or measure cannot be sent to Dask workers ({error}). An R function, or one that holds "
            "an open file or a lock, runs only in this process: leave out scheduler=."
        ) from None
    return file.getvalue()


@dataclass(eq=False)
class _Work:
    """A task with what its items share. A worker keeps one, and whatever the task caches in it."""

    task: Callable[..., Any]
    shared: Any
    sent: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        # Another worker gets it as it was sent, without caches that a running task may be changing.
        return _received, (self.sent, residlens.__version__)


def _received(sent: bytes, version: str) -> _Work:
    if version != residlens.__version__:
        raise ResidlensError(f"A Dask worker has residlens {residlens.__version__}, not {version}. Install the same.")
    task, shared = pickle.loads(sent)
    return _Work(task, shared, sent)


def _run(work: _Work, item: bytes, *needed: Any) -> Any:
    with on_a_worker():
        return work.task(work.shared, pickle.loads(item), *needed)


@contextmanager
def on_a_worker() -> Iterator[None]:
    """Keep to one core, since other workers have the rest."""
    token = _on_a_worker.set(True)
    try:
        with one_core_each():
            yield
    finally:
        _on_a_worker.reset(token)


def _in_order(futures: Iterator[Any], width: Callable[[], int]) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for future in futures:
            waiting.append(future)
            if len(waiting) >= width():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            with suppress(OSError, RuntimeError):  # The scheduler may be gone.
                future.cancel()


def one_core_each() -> AbstractContextManager[Any]:
    """Keep BLAS and OpenMP to one thread, where our own threads use the cores. Sums then come out the same anywhere."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def end_openmp_threads() -> None:
    """Before a fork: a child would wait for ever on GNU OpenMP's idle threads, which it does not inherit."""
    for library in _thread_pools(len(sys.modules)).select(prefix="libgomp").lib_controllers:
        with suppress(AttributeError):  # It came with OpenMP 5.0.
            library.dynlib.omp_pause_resource_all(1)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the pools is slow, so it is done again only after an import, which may have brought another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
