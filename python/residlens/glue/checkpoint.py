"""Let an interrupted job go on. A checkpoint is a folder of saved parts, each written whole or not at all."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.jobs import Batches, Job, ScoredRuns, joined
from residlens.glue.record import GlueRecord
from residlens.glue.simulators import Sets, some
from residlens.storage.archive import load
from residlens.storage.atomic import PathLike
from residlens.storage.stored import Stored

_SECONDS_BETWEEN_PARTS = 2.0


@dataclass(frozen=True, eq=False)
class CheckpointPart(Stored):
    """Finished runs, with a digest of each input that they came from."""

    inputs: dict[str, str]
    runs: ScoredRuns


def resumed(folder: PathLike, job: Job, sets: Sets, record: GlueRecord, scheduler: Any) -> Batches:
    """The job's batches: first those that ``folder`` holds, then new ones, which are added to it."""
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise ResidlensError(f"The checkpoint {str(folder)!r} is a file. Give a folder, which need not exist yet.")
    inputs = {
        "parameter sets (ranges, n, sampler or seed)": _digest(pd.DataFrame(sets)),
        "table": _digest(record.table.sort_index(axis=1)),
        "observations, periods or limits": _digest(record.rows),
        "measures": repr(job.score.directions),
        "choice of keep": repr(job.keep),
    }
    done, trials = 0, []
    while _path(folder, done).exists():
        runs = _read(folder, done, inputs)
        trials += _trials(runs)
        done += len(runs.scores)
        yield runs
    # No digest can tell whether a function, or a file that it reads, has changed. Running it again can.
    for run, scores in dict(trials[:2] + trials[-1:]).items():
        if not job.repeats(some(sets, [run]), scores[None]):
            raise _refusal(folder, f"model or measure (run {run} now scores differently)")
    yield from _saving(job.batches(sets, scheduler, done), folder, inputs)


def _digest(frame: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def _path(folder: Path, first: int) -> Path:
    return folder / f"runs-{first:08d}.rlens"


def _refusal(folder: Path, what: str) -> ResidlensError:
    return ResidlensError(
        f"The checkpoint {str(folder)!r} is from another job, which differs in its {what}. "
        "Restore that job's inputs, or delete the folder, or give another one."
    )


def _read(folder: Path, first: int, inputs: dict[str, str]) -> ScoredRuns:
    part = load(_path(folder, first))
    if not isinstance(part, CheckpointPart) or part.runs.first != first:
        raise _refusal(folder, "files")
    if changed := [name for name, digest in inputs.items() if part.inputs.get(name) != digest]:
        raise _refusal(folder, changed[0])
    return part.runs


def _trials(runs: ScoredRuns) -> list[tuple[int, np.ndarray]]:
    """The first, middle and last of the runs that worked, with their scores."""
    worked = np.setdiff1d(np.arange(len(runs.scores)), list(runs.failures))
    chosen = worked[[0, len(worked) // 2, -1]].tolist() if len(worked) else []
    return [(runs.first + run, runs.scores[run].copy()) for run in chosen]


def _saving(batches: Batches, folder: Path, inputs: dict[str, str]) -> Batches:
    waiting: list[ScoredRuns] = []
    due = 0.0  # The first batch is saved at once, so that a folder that cannot be written stops the job early.

    def flush() -> None:
        # Failures alone are not saved: when a broken model has been mended, they must be tried again.
        if any(len(batch.failures) < len(batch.scores) for batch in waiting):
            CheckpointPart(inputs, joined(waiting)).save(_path(folder, waiting[0].first))
            waiting.clear()

    try:
        for batch in batches:
            waiting.append(batch)
            if time.monotonic() >= due:
                flush()
                due = time.monotonic() + _SECONDS_BETWEEN_PARTS
            yield batch
    finally:
        flush()
