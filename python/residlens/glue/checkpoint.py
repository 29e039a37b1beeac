"""Let an interrupted job go on. A checkpoint is a folder of saved parts, each written whole or not at all.

Only runs that worked are saved. A failure may be due to a timeout or a full disk, so it is tried again.
"""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.fingerprint import fingerprint
from residlens.glue.measures import Batch, Scorer, same_scores
from residlens.glue.record import GlueRecord
from residlens.glue.simulators import Sets
from residlens.storage.archive import load
from residlens.storage.atomic import PathLike
from residlens.storage.stored import Stored

_SECONDS_BETWEEN_PARTS = 2.0
_CODE = "model's code, or the values or files that it uses"
_TRIALS = 3


@dataclass(frozen=True, eq=False)
class CheckpointPart(Stored):
    """Finished runs of one call, with a digest of each input that they came from."""

    inputs: dict[str, str]
    runs: np.ndarray
    scores: np.ndarray | None
    simulations: np.ndarray | None


class Checkpoint:
    """The saved runs of a model on a record. A job's calls are numbered, and are replayed in the same order."""

    def __init__(self, folder: PathLike, model: Any, record: GlueRecord) -> None:
        self.folder = Path(folder).expanduser()
        if self.folder.exists() and not self.folder.is_dir():
            raise ResidlensError(f"The checkpoint {str(folder)!r} is a file. Give a folder, which need not exist yet.")
        for old in self.folder.glob(f"runs-{'[0-9]' * 8}.rlens"):
            raise ResidlensError(
                f"The checkpoint {str(folder)!r} is from an earlier release, which did not record the model's code. "
                f"So nothing shows that {old.name} still holds this model's runs. Finish that job with the release "
                "that began it, or give another folder to make the runs again."
            )
        self._fixed = {
            "table": fingerprint(record.table.sort_index(axis=1)),
            "observations, periods or limits": fingerprint(record.rows),
            _CODE: fingerprint(model),
        }
        self._inputs: dict[str, str] = {}
        self._call, self._is_tried = 0, False

    def saved(
        self, sets: Sets, tables: Any, score: Scorer | None, keep: bool, make: Callable[[np.ndarray], Iterator[Batch]]
    ) -> Iterator[Batch]:
        """Begin the next call, and yield those of its runs that are saved. ``make`` makes some of them again."""
        self._call += 1
        self._inputs = self._fixed | {
            "parameter sets (ranges, n, sampler or seed)": fingerprint(pd.DataFrame(sets)),
            "changes to the table": fingerprint(tables),
            "measures or transform": fingerprint(score and score.choices),
            "choice of keep": repr(keep),
        }
        for path in self._paths():
            part = load(path)
            if not isinstance(part, CheckpointPart):
                raise self._refusal("files")
            if changed := [name for name, digest in self._inputs.items() if part.inputs.get(name) != digest]:
                raise self._refusal(changed[0])
            if not self._is_tried:
                self._try(part, make)
            yield Batch(part.runs, part.scores, part.simulations, {})

    def saving(self, batches: Generator[Batch, None, None]) -> Iterator[Batch]:
        """Pass the call's new batches on, and save them."""
        waiting: list[Batch] = []
        count = max((int(path.stem.rpartition("-")[2]) for path in self._paths()), default=0)
        due = 0.0  # The first batch is saved at once, so that a folder that cannot be written stops the job early.

        def flush() -> None:
            nonlocal count
            if waiting and len((good := Batch.joined(waiting).worked()).runs):
                count += 1
                part = CheckpointPart(self._inputs, good.runs, good.scores, good.simulations)
                part.save(self.folder / f"runs-{self._call:06d}-{count:08d}.rlens")
            waiting.clear()

        try:
            with closing(batches):
                for batch in batches:
                    waiting.append(batch)
                    if time.monotonic() >= due:
                        flush()
                        due = time.monotonic() + _SECONDS_BETWEEN_PARTS
                    yield batch
        finally:
            flush()

    def discard(self) -> None:
        """Forget the call under way, whose runs are not to be trusted."""
        for path in self._paths():
            path.unlink()
        self._call -= 1

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"runs-{self._call:06d}-{'[0-9]' * 8}.rlens"))

    def _try(self, part: CheckpointPart, make: Callable[[np.ndarray], Iterator[Batch]]) -> None:
        """No digest covers every file that a model may read. Running it again shows most such changes."""
        self._is_tried = True
        before: Any = part.simulations if part.scores is None else part.scores
        for run, values in zip(part.runs[:_TRIALS], before, strict=False):
            (again,) = make(np.array([run]))
            if not same_scores(again.simulations if part.scores is None else again.scores, values[None]):
                raise self._refusal(f"model or measure (run {run} now gives other values)")

    def _refusal(self, what: str) -> ResidlensError:
        return ResidlensError(
            f"The checkpoint {str(self.folder)!r} is from another job, which differs in its {what}. "
            "Restore that job's inputs, or delete the folder, or give another one."
        )
