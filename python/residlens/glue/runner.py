"""Run a model for many parameter sets: on threads, in worker processes or on a cluster, with a checkpoint."""

import warnings
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from residlens.dispatch import UnsendableError, connect, cores, packed
from residlens.errors import ResidlensError, whole_number
from residlens.glue.checkpoint import Checkpoint
from residlens.glue.command import Command
from residlens.glue.measures import Batch, Scorer, same_scores
from residlens.glue.record import GlueRecord
from residlens.glue.simulators import Fast, Plain, Sets, Simulations, sets_of, simulator, size, some
from residlens.glue.workers import Finished, Lost, WorkerPool
from residlens.progress import progress
from residlens.storage.atomic import PathLike

_FAST_BATCH = 1024
_MOST_SENT = 32
_LONGEST_REASON = 300
_MOST_REMEMBERED = 100_000
_MOST_CHECKS = 3  # of each sign of interference

Batches = Generator[Batch, None, None]
Tables = Sequence[pd.DataFrame | None] | None


@dataclass(frozen=True, eq=False)
class Job:
    """Parameter sets to run, each on the record's table or on its own, and what to keep of each run."""

    sets: Sets
    tables: Tables = None
    score: Scorer | None = None
    keep: bool = True

    def __len__(self) -> int:
        return size(self.sets)

    def __getitem__(self, run: Any) -> Any:
        """One run's parameters and table."""
        parameters = {name: float(values[run]) for name, values in self.sets.items()}
        return parameters, None if self.tables is None else self.tables[run]


class _InterferenceError(Exception):
    """Runs that were made side by side spoiled each other."""


class Runner:
    """Runs ``model`` on a record. Use it in a ``with`` block, through which its workers stay up.

    ``workers`` is the count of processes: None for one on each core, and 0 to run the model in this process.
    ``timeout`` is the seconds that one run may take.
    """

    def __init__(
        self,
        model: Any,
        record: GlueRecord,
        *,
        workers: int | None = None,
        timeout: float | None = None,
        scheduler: Any = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
            raise ResidlensError(f"timeout must be the seconds that one run may take, above 0, not {timeout!r}.")
        count = cores() if workers is None else whole_number("workers", workers, 0, 4096)
        if timeout is not None and not count:
            raise ResidlensError("Only a run in a worker process can be timed out. Leave out timeout= or workers=0.")
        self.model, self.record, self.simulate = model, record, simulator(model, record)
        self.made = 0
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, model, record)
        self.pool = WorkerPool(self.simulate, count, timeout)  # type: ignore[arg-type]
        # A command has a folder for each run, so only a function's runs can meet.
        self._checks = dict.fromkeys(("twins", "errors"), 0 if isinstance(model, Command) else _MOST_CHECKS)
        self._open = ExitStack()
        self._cluster = self._open.enter_context(connect(scheduler if self._can_leave(scheduler) else None))
        self._open.callback(self.pool.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._open.close()

    @property
    def reads_table(self) -> bool:
        """Whether a change to the table reaches the model."""
        return getattr(self.model, "reads_table", True)

    def run(self, sets: Any, tables: pd.DataFrame | Tables = None) -> Simulations:
        """Each set's simulation or failure. ``sets`` is a data frame or a list of dicts.

        ``tables`` is a changed copy of the record's table, or a list with one, or None, for each set.
        """
        frame = pd.DataFrame(sets)
        values, failures = np.full((len(frame), len(self.record.order)), np.nan), dict[int, str]()
        if len(frame):
            job = Job(sets_of(frame), self._checked(tables, len(frame)))
            with closing(self.batches(job)) as batches, progress("Running the model", len(frame)) as advance:
                for batch in batches:
                    values[batch.runs] = batch.simulations
                    batch.update(failures)
                    advance(len(batch.runs))
        return Simulations(values, dict(sorted(failures.items())))

    def batches(self, job: Job) -> Batches:
        """The job's runs, in any order. If a run comes twice, the later one stands."""
        if isinstance(self.model, Command):
            self.model.check(list(job.sets))
        self.made += len(job)
        try:
            yield from self._resumed(job)
        except _InterferenceError:
            warnings.warn(
                "The model gave other results when run alone than beside other runs, as it would if they shared a "
                "file. All were made again, one at a time. To use every core, give each run a folder of its own.",
                stacklevel=1,
            )
            self.pool.close()
            self.pool.size = 1
            if self.checkpoint is not None:
                self.checkpoint.discard()
            yield from self._resumed(job)

    def _can_leave(self, scheduler: Any) -> bool:
        if scheduler is not None and isinstance(self.simulate, Plain):
            try:
                packed(self.simulate.model)
            except UnsendableError as error:
                cause = error.__context__
                warnings.warn(f"The model cannot be sent to Dask ({cause}), so it runs on this machine.", stacklevel=1)
                return False
        return True

    def _checked(self, tables: Any, runs: int) -> Tables:
        tables = [tables] * runs if tables is None or isinstance(tables, pd.DataFrame) else list(tables)
        changed = [table for table in tables if table is not None]
        if len(tables) != runs or any(not table.index.equals(self.record.table.index) for table in changed):
            raise ResidlensError("Give one table for each parameter set, each with the rows of the original.")
        if changed and not self.reads_table:
            raise ResidlensError("This command is not given the table, so its inputs cannot be changed. Give input=.")
        return tables if changed else None

    def _resumed(self, job: Job) -> Batches:
        left = np.ones(len(job), bool)
        if self.checkpoint is None:
            yield from self._made(job, np.flatnonzero(left))
            return
        for batch in self.checkpoint.saved(job.sets, job.tables, job.score, job.keep, partial(self._made, job)):
            left[batch.runs] = False
            yield batch
        yield from self.checkpoint.saving(self._made(job, np.flatnonzero(left)))

    def _made(self, job: Job, runs: np.ndarray) -> Batches:
        if isinstance(self.simulate, Fast):
            yield from self._fast(self.simulate, job, runs)
            return
        here = self._cluster.client is None
        with closing(self._in_workers(job, runs) if here else self._on_cluster(job, runs)) as results:
            for finished in results:
                failures = {run: result for run, result in finished if isinstance(result, str)}
                blank = np.full(len(self.simulate.order), np.nan)
                block = np.stack([blank if run in failures else result for run, result in finished], axis=1)
                yield _batch(job, self.simulate, np.array([run for run, _ in finished]), block, failures)

    def _fast(self, simulate: Fast, job: Job, runs: np.ndarray) -> Iterator[Batch]:
        if job.tables is None:
            parts = (runs[first : first + _FAST_BATCH] for first in range(0, len(runs), _FAST_BATCH))
            items: Any = ((part, some(job.sets, part), None) for part in parts)
        else:
            items = ((runs[[at]], some(job.sets, [run]), job.tables[run]) for at, run in enumerate(runs))
        threads = len(runs) > _FAST_BATCH and not (job.score and job.score.functions)
        return self._cluster.map(_fast_batch, (simulate, replace(job, sets={}, tables=None)), items, threads=threads)

    def _on_cluster(self, job: Job, runs: np.ndarray) -> Generator[Finished, None, None]:
        width, pool = min(len(runs) // 256 + 1, _MOST_SENT), self.pool
        parts = (runs[first : first + width].tolist() for first in range(0, len(runs), width))
        items = (({run: job[run] for run in part}, pool.slowest) for part in parts)
        for finished, slowest in self._cluster.map(_apart, (self.simulate, min(pool.size, 1), pool.timeout), items):
            pool.slowest = max(filter(None, (slowest, pool.slowest)), default=None)
            yield finished

    def _in_workers(self, job: Job, runs: np.ndarray) -> Generator[Finished, None, None]:
        """A function that works through a file of fixed name reads other runs' results, or half of a file.

        So twins (other inputs, the same values) and errors are run again alone, the first few times they appear.
        """
        waiting, seen = deque(runs.tolist()), dict[int, int]()
        while waiting:
            doubts: dict[str, Finished] = {}
            later: deque[int] = deque()
            with closing(self.pool.map(job, waiting)) as results:  # type: ignore[arg-type, type-var]
                for finished in results:
                    doubts = self._doubts(job, finished, seen) | doubts
                    # Let the runs under way end, and start no others. Until one has worked, a hang would not end.
                    if doubts and self.pool.slowest is not None:
                        later.extend(waiting)
                        waiting.clear()
                    yield finished
            for sign, doubted in doubts.items():
                self._checks[sign] -= 1
                for run, before in doubted:
                    ((_, again),) = (one for part in self.pool.map(job, deque([run])) for one in part)  # type: ignore[arg-type]
                    if not isinstance(again, str) and (isinstance(before, str) or not same_scores(again, before)):
                        raise _InterferenceError
            waiting = later

    def _doubts(self, job: Job, finished: Finished, seen: dict[int, int]) -> dict[str, Finished]:
        found: dict[str, Finished] = {}
        if len(seen) > _MOST_REMEMBERED:
            seen.clear()
        for run, result in finished if self.pool.size > 1 else ():
            if isinstance(result, str):
                if self._checks["errors"] and not isinstance(result, Lost):
                    found["errors"] = [(run, result)]
            elif self._checks["twins"] and (twin := seen.setdefault(hash(result.tobytes()), run)) != run:
                (ours, table), (theirs, other) = job[run], job[twin]
                if ours != theirs or table is not other:
                    found["twins"] = [(twin, result), (run, result)]
        return found


def _batch(job: Job, simulate: Fast | Plain, runs: np.ndarray, block: np.ndarray, errors: dict[int, str]) -> Batch:
    """What is kept of a block of the simulator's rows x runs."""
    scores, failed = (None, simulate.incomplete(block)) if job.score is None else job.score(block)
    failures = {int(runs[at]): why for at, why in failed.items()} | errors
    kept = block.T[:, simulate.by_site_and_time] if job.keep else None
    if kept is not None:
        kept[list(failed)] = np.nan
    return Batch(runs, scores, kept, {run: str(why)[:_LONGEST_REASON] for run, why in failures.items()})


def _fast_batch(shared: tuple[Fast, Job], item: tuple[np.ndarray, Sets, Any]) -> Batch:
    (simulate, job), (runs, sets, table) = shared, item

    def blocks(span: slice) -> list[Batch]:
        try:
            return [_batch(job, simulate, runs[span], simulate(some(sets, span), table), {})]
        except ResidlensError as error:
            if job.score is not None:  # An impossible range is a fault of the whole experiment.
                raise
            if len(places := range(len(runs))[span]) > 1:
                return [one for place in places for one in blocks(slice(place, place + 1))]
            blank = np.full((len(simulate.order), 1), np.nan)
            return [_batch(job, simulate, runs[span], blank, {int(runs[span][0]): str(error)})]

    spans = (slice(first, first + simulate.width) for first in range(0, len(runs), simulate.width))
    return Batch.joined([one for span in spans for one in blocks(span)])


def _apart(shared: tuple[Plain, int, float | None], item: tuple[Any, float | None]) -> tuple[Finished, float | None]:
    """On a Dask worker too the model gets a process of its own, so that a crash fails one run and not the worker."""
    runs, slowest = item
    with closing(WorkerPool(*shared, slowest)) as pool:
        return [one for finished in pool.map(runs, deque(runs)) for one in finished], pool.slowest
