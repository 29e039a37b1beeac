"""A pool of worker processes, in which a crash or a hang fails one run alone."""

import math
import shutil
import sys
import tempfile
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any

from residlens.dispatch import UnsendableError
from residlens.errors import ResidlensError
from residlens.glue import processes

_TICK = 0.05  # seconds: about this much work is sent at once, and results are passed on this often
_MOST_AT_ONCE = 64
_LEAST_PATIENCE, _TIMES_SLOWEST = 60.0, 20  # With no timeout, a run hangs once it outlasts both.

Finished = list[tuple[int, Any]]


def say(message: str) -> None:
    """Tell the user at once of something that may make them stop a long job."""
    if sys.stderr:
        sys.stderr.write(f"residlens: {message}\n")


class Lost(str):
    """Why an item has no result: its process ended, or was ended."""


@dataclass(eq=False)
class _Worker:
    process: processes.Process
    folder: str
    places: deque[int] = field(default_factory=deque)  # of the items that it has been sent, the one under way first
    since: float = 0.0


class WorkerPool:
    """Runs ``task(item)`` in up to ``size`` processes, or in this one if that is 0. A result that is text is a failure.

    Workers are started as the work proves long enough to repay them, and stay until ``close``.
    """

    def __init__(self, task: processes.Task, size: int, timeout: float | None, slowest: float | None = None) -> None:
        self.task, self.size, self.timeout = task, size, timeout
        self.slowest = slowest  # seconds, among the runs that worked
        self.workers: list[_Worker] = []
        self._ways = processes.ways_to_start(getattr(task, "is_python", True))
        self._done, self._worked, self._waited, self._starting = 0, 0.0, 0.0, 0.0
        self._first_patience = _LEAST_PATIENCE

    def map(self, items: Sequence[Any], waiting: deque[int]) -> Iterator[Finished]:
        """Yield places and results as they finish, for the places in ``waiting``, which the caller may change."""
        finished: Finished = []
        due = time.monotonic() + _TICK
        try:
            while waiting or any(worker.places for worker in self.workers):
                self._hand_out(items, waiting)
                if self.size:
                    self._collect(finished, waiting)
                else:
                    self._run_here(items, waiting, finished, due)
                if finished and (len(finished) >= _MOST_AT_ONCE or time.monotonic() >= due):
                    yield finished
                    finished, due = [], time.monotonic() + _TICK
        except KeyboardInterrupt:
            self.close()
            if finished:
                yield finished
            raise
        finally:
            for worker in [worker for worker in self.workers if worker.places]:
                self._end(worker)
        if finished:
            yield finished

    def close(self) -> None:
        """End the workers."""
        for worker in list(self.workers):
            self._end(worker)

    def _run_here(self, items: Sequence[Any], waiting: deque[int], finished: Finished, due: float) -> None:
        with processes.failing_on_exit("The model ended the process that it ran in, so there is no result."):
            while waiting and len(finished) < _MOST_AT_ONCE and not (finished and time.monotonic() >= due):
                place = waiting.popleft()
                finished.append((place, self.task(items[place])))

    def _hand_out(self, items: Sequence[Any], waiting: deque[int]) -> None:
        while waiting and (worker := self._idle()):
            quick = int(_TICK * self._done / self._worked) if self._worked else 1
            count = max(min(quick, _MOST_AT_ONCE, len(waiting) // (2 * len(self.workers))), 1)
            worker.places.extend(waiting.popleft() for _ in range(count))
            try:
                worker.process.connection.send([items[place] for place in worker.places])
            except OSError:
                continue  # It has just ended, as `_collect` will find.
            finally:
                worker.since = time.monotonic()

    def _idle(self) -> _Worker | None:
        for worker in [worker for worker in self.workers if worker.process.is_ready and not worker.places]:
            if worker.process.status() is None:
                return worker
            self._end(worker)
        repaid = not self.workers or self._waited >= self._starting * math.log2(1 + len(self.workers))
        return self._start() if repaid and len(self.workers) < self.size else None

    def _start(self) -> _Worker | None:
        start, folder = time.monotonic(), tempfile.mkdtemp(prefix="residlens-")
        try:
            self.workers.append(worker := _Worker(self._ways[0](self.task, folder), folder))
        except (UnsendableError, OSError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            self._do_without(error)
            return self._idle()
        if len(self.workers) == 1:  # Later ones load the model while the others work.
            if not self._await(worker):
                return self._idle()
            self._starting = time.monotonic() - start
        return worker if worker.process.is_ready else None

    def _await(self, worker: _Worker) -> bool:
        try:
            worker.process.await_ready()
        except UnsendableError as error:
            self._end(worker)
            self._do_without(error)
        return worker.process.is_ready

    def _do_without(self, error: Exception) -> None:
        if self.workers:  # The system has no room for another.
            self.size = len(self.workers)
        elif len(self._ways) > 1:
            del self._ways[0]
        elif self._done:
            raise ResidlensError(f"A worker process ended, and no other could be started: {error}.")
        else:
            self.size, cause = 0, error.__context__ or error
            warnings.warn(
                f"The model cannot be sent to a worker process ({cause}), so it runs in this one: on one core, with no "
                "timeout, and a crash ends the job.",
                stacklevel=1,
            )

    def _collect(self, finished: Finished, waiting: deque[int]) -> None:
        start, busy = (
            time.monotonic(),
            [worker for worker in self.workers if worker.places or not worker.process.is_ready],
        )
        ready = wait([worker.process.connection for worker in busy], _TICK / 2)
        self._waited += time.monotonic() - start
        for worker in busy:
            connection, why = worker.process.connection, None
            if not worker.process.is_ready:
                if connection in ready:
                    self._await(worker)
                continue
            if connection in ready:
                try:
                    self._receive(worker, finished)
                    continue
                except (EOFError, OSError):
                    pass
            elif worker.process.status() is None:
                if (why := self._overdue(start - worker.since)) is None:
                    self._try_another(worker, start - worker.since, waiting)
                    continue
            elif connection.poll():
                continue
            ended = self._end(worker)
            finished.append((worker.places.popleft(), Lost(why or f"the model ended its process, with {ended}")))
            waiting.extendleft(reversed(worker.places))

    def _receive(self, worker: _Worker, finished: Finished) -> None:
        result, seconds = worker.process.connection.recv()
        if isinstance(result, KeyboardInterrupt):
            raise result
        finished.append((worker.places.popleft(), result))
        worker.since, self._done, self._worked = time.monotonic(), self._done + 1, self._worked + seconds
        if not isinstance(result, str):
            self.slowest = max(seconds, self.slowest or 0)

    def _overdue(self, seconds: float) -> str | None:
        if self.timeout is not None:
            return f"no result within the timeout of {self.timeout:g} s" if seconds > self.timeout else None
        if self.slowest is None or seconds <= max(_LEAST_PATIENCE, _TIMES_SLOWEST * self.slowest):
            return None
        return (
            f"a hang: no result in {_LEAST_PATIENCE:g} s, nor in {_TIMES_SLOWEST} times the slowest good run. "
            "Give timeout= to wait longer"
        )

    def _try_another(self, worker: _Worker, seconds: float, waiting: deque[int]) -> None:
        """Until a run has worked, nothing tells a hang from a slow model. So one worker puts its run off.

        It waits twice as long each time, which costs a slow model at most two runs' time on one core.
        """
        no_limit = self.timeout is None and self.slowest is None
        if no_limit and waiting and worker is self.workers[-1] and seconds > self._first_patience:
            say(
                f"No run has worked yet, and one has taken {self._first_patience:g} s. It is put off while another is "
                "tried. If the model is just slow, give timeout=. If it hangs only in a worker, give workers=0."
            )
            self._end(worker)
            waiting.extend(worker.places)
            self._first_patience *= 2

    def _end(self, worker: _Worker) -> str:
        self.workers.remove(worker)
        ended = worker.process.end()
        shutil.rmtree(worker.folder, ignore_errors=True)
        return ended
