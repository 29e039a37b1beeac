"""Where a model structure's simulations come from when bounds need them: memory, or running the model again."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.jobs import Job, same_scores
from residlens.glue.measures import Scorer
from residlens.glue.record import GlueRecord
from residlens.glue.simulators import Fast, Sets, simulator, size
from residlens.progress import progress
from residlens.storage.stored import Stored

MOST_KEPT_BYTES = 2**29
STRETCH_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class RunSource(Stored):
    """One structure's model, and the simulations that are held."""

    columns: dict[str, str]  # each parameter's name in the model: its column among the runs' parameters
    held: np.ndarray  # the sorted positions, among this structure's runs, of the rows of `simulations`
    simulations: np.ndarray | None = None  # runs x the record's rows, by site and time
    built_in: Stored | None = None  # our own models can be saved; a user's function cannot
    record: GlueRecord | None = None  # in a pool, this structure's own table, whose forcing may differ
    function: Any = None

    @property
    def model(self) -> Any:
        """The model, if it is at hand."""
        return self.built_in if self.function is None else self.function

    def using(self, model: Any) -> "RunSource":
        """This source with a model to run."""
        return replace(self, built_in=model if isinstance(model, Stored) else None, function=model)


@dataclass(frozen=True, eq=False)
class Request:
    """Some runs of one source, wanted on a record. ``rmse`` is what they scored when they were first made."""

    source: RunSource
    runs: np.ndarray
    parameters: pd.DataFrame
    record: GlueRecord
    is_new: bool  # The record is not the one that the runs were made on.
    rmse: np.ndarray | None
    scheduler: Any = None

    @property
    def is_held(self) -> bool:
        """Whether no model need be run."""
        return not self.is_new and bool(np.isin(self.runs, self.source.held).all())

    def holding(self) -> RunSource:
        """The source, made to hold these runs if they are slow to make and fit in memory."""
        shape = len(self.runs), len(self.record.order)
        if self.is_held or hasattr(self.source.model, "batch") or not 0 < 8 * np.prod(shape) <= MOST_KEPT_BYTES:
            return self.source
        simulations = np.fromiter(self._rerun(), np.dtype((float, shape[1])), shape[0])
        return replace(self.source, held=self.runs, simulations=simulations)

    def stretches(self, steps: int) -> Iterator[np.ndarray]:
        """Blocks of ``steps`` rows x runs, through the record by site and time. Each is valid until the next."""
        starts = range(0, len(self.record.order), steps)
        if self.is_held and self.source.simulations is not None:
            places = np.searchsorted(self.source.held, self.runs)
            yield from (self.source.simulations[places, first : first + steps].T for first in starts)
        elif isinstance(simulate := simulator(self._model(), self._table), Fast):
            yield from simulate.stretches(self._sets(), steps)
        else:
            yield from self._through_a_file(starts, steps)

    @property
    def _table(self) -> GlueRecord:
        return self.record if self.is_new or self.source.record is None else self.source.record

    def _model(self) -> Any:
        if self.source.model is None:
            raise ResidlensError(
                "This needs the model to be run, but a saved result holds no function, and runs from tables have "
                "none. Attach it with .with_model(model)."
            )
        return self.source.model

    def _sets(self) -> Sets:
        return {name: self.parameters[column].to_numpy() for name, column in self.source.columns.items()}

    def _rerun(self) -> Iterator[np.ndarray]:
        """Each run's values, by site and time."""
        simulate, sets = simulator(self._model(), self._table), self._sets()
        job = Job(simulate, Scorer(self._table, simulate.order), keep=True)
        places, rmse = by_site_and_time(self._table, simulate.order), job.score.built_in.index("rmse")
        before = None if self.is_new else self.rmse
        with progress("Running the behavioural sets", size(sets)) as advance:
            for batch in job.batches(sets, self.scheduler):
                runs = slice(batch.first, batch.first + len(batch.scores))
                for run, why in batch.failures.items():
                    raise ResidlensError(f"Behavioural run {self.parameters.index[runs][run]} failed this time: {why}")
                if before is not None and not same_scores(batch.scores[:, 0, rmse], before[runs]):
                    raise ResidlensError(
                        "The model gave other values when its behavioural sets were run again. If it is random, "
                        "give it a fixed seed or use keep=True. If it has changed, make the runs again."
                    )
                yield from np.asarray(batch.simulations)[:, places]
                advance(len(batch.scores))

    def _through_a_file(self, starts: range, steps: int) -> Iterator[np.ndarray]:
        """A plain model gives whole runs, but quantiles need whole times. A scratch file turns one into the other."""
        length = len(self.record.order)
        try:
            with tempfile.TemporaryFile() as file:
                for values in self._rerun():
                    file.write(values.tobytes())
                for first in starts:
                    block = np.empty((len(self.runs), min(steps, length - first)))
                    for run, row in enumerate(block):
                        file.seek(8 * (run * length + first))
                        file.readinto(row.data)
                    yield block.T
        except OSError as error:
            raise ResidlensError(
                f"These bounds need {8e-9 * length * len(self.runs):.1f} GB of scratch space ({error}). "
                "Point TMPDIR at a larger disk, or use a stricter threshold."
            ) from None


def by_site_and_time(record: GlueRecord, order: np.ndarray) -> np.ndarray:
    """What to index values by, to take them from the table's positions ``order`` into the record's order."""
    sorter = np.argsort(order)
    return sorter[np.searchsorted(order, record.order, sorter=sorter)]
