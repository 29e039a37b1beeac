"""Run independent tasks: in this process, or on a Dask cluster. Results never depend on which."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from residlens.errors import ResidlensError

_CONNECT_SECONDS = 10


def cores() -> int:
    """The cores that this process may use. ``RESIDLENS_THREADS`` lowers the count."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("RESIDLENS_THREADS", "")
    return min(usable, int(asked)) if asked.isdecimal() and int(asked) > 0 else usable


@dataclass(frozen=True)
class Workers:
    """Where tasks run: on a Dask ``client``, or here where it is None."""

    client: Any = None

    def map(
        self, task: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any], *, threads: bool = False
    ) -> Iterator[Any]:
        """Yield ``task(shared, item)`` for each item, in order, with few results in memory at once.

        ``threads=True`` lets a local run use every core: the task must release the GIL, use one core, and never
        call a user's function, which may be R's. Otherwise local tasks run in turn on the calling thread.
        """
        if self.client is not None:
            # As a task's result, not scattered data, `shared` is made again if the worker that held it dies.
            held = self.client.submit(_unbox, _Box(shared), pure=False)
            width = 2 * max(sum(self.client.nthreads().values()), 1)
            yield from _in_order((self.client.submit(task, held, item, pure=False) for item in items), width)
        elif threads and cores() > 1:
            with ThreadPoolExecutor(cores()) as pool:
                yield from _in_order((pool.submit(task, shared, item) for item in items), 2 * cores())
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
        yield Workers(scheduler)
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise ResidlensError(
            f"scheduler must be a Dask Client or an address like 'tcp://host:8786', not {scheduler!r}."
        )
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ResidlensError(
            f"No Dask scheduler answered at {scheduler!r} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        yield Workers(client)


@dataclass(eq=False)
class _Box:
    """Hides a value from Dask, which would otherwise walk through its tuples, lists and dicts."""

    value: Any


def _unbox(box: _Box) -> Any:
    return box.value


def _in_order(futures: Iterator[Any], width: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for future in futures:
            waiting.append(future)
            if len(waiting) >= width:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def one_core_each() -> AbstractContextManager[Any]:
    """Keep BLAS and OpenMP to one thread, where our own threads use the cores. Sums then come out the same anywhere."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the pools is slow, so it is done again only after an import, which may have brought another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
