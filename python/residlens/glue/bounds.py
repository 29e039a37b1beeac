"""Prediction bounds through time, from simulations that are held or made again, and how well they cover."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.measures import Scorer, same_scores
from residlens.glue.quantiles import weighted_quantiles
from residlens.glue.record import CALIBRATION, VALIDATION, GlueRecord
from residlens.glue.runner import Job, Runner
from residlens.glue.simulators import Fast, Sets, simulator
from residlens.progress import progress
from residlens.stats.scores import score_block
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
    checks: np.ndarray | None = None  # each run's plain RMSE in calibration, which it must have when it is made again
    work: dict[str, Any] = field(default_factory=dict)  # the workers and the timeout that the runs were made with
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
    """Some runs of one source, wanted on a record."""

    source: RunSource
    runs: np.ndarray
    parameters: pd.DataFrame
    record: GlueRecord
    is_new: bool  # The record is not the one that the runs were made on.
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
        simulations = np.empty(shape)
        for run, values in self._rerun():
            simulations[run] = values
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

    def _rerun(self) -> Iterator[tuple[int, np.ndarray]]:
        """Places among these runs, in any order, each with its values by site and time."""
        before = None if self.is_new or self.source.checks is None else self.source.checks[self.runs]
        failures, differs = dict[int, str](), np.zeros(len(self.runs), bool)
        with (
            Runner(self._model(), self._table, scheduler=self.scheduler, **self.source.work) as runner,
            progress("Running the behavioural sets", len(self.runs)) as advance,
        ):
            if self.is_new and not runner.reads_table:
                raise ResidlensError("This command is not given the table, so it cannot run on another. Give input=.")
            for batch in runner.batches(Job(self._sets(), score=Scorer(self._table, runner.simulate.order))):
                batch.update(failures)
                if before is not None and batch.scores is not None:
                    differs[batch.runs] = not same_scores(batch.scores[:, 0, -1], before[batch.runs])
                yield from zip(batch.runs.tolist(), np.asarray(batch.simulations), strict=True)
                advance(len(batch.runs))
        for run, why in sorted(failures.items()):
            raise ResidlensError(f"Behavioural run {self.parameters.index[run]} failed this time: {why}")
        if differs.any():
            raise ResidlensError(
                "The model gave other values when its behavioural sets were run again. If it is random, "
                "give it a fixed seed or use keep=True. If it has changed, make the runs again."
            )

    def _through_a_file(self, starts: range, steps: int) -> Iterator[np.ndarray]:
        """A plain model gives whole runs, but quantiles need whole times. A scratch file turns one into the other."""
        length = len(self.record.order)
        try:
            with tempfile.TemporaryFile() as file:
                for run, values in self._rerun():
                    file.seek(8 * run * length)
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


def through_time(requests: list[Request], weights: np.ndarray, levels: Any) -> np.ndarray:
    """Weighted quantiles as the record's input rows x levels. ``weights`` follow the requests' runs, end to end."""
    record = requests[0].record
    steps = max(STRETCH_BYTES // (8 * len(weights)), 1)
    found, first = np.full((len(record.rows), len(levels)), np.nan), 0
    with progress("Finding the bounds", len(record.order)) as advance:
        for parts in zip(*(request.stretches(steps) for request in requests if len(request.runs)), strict=True):
            block = parts[0] if len(parts) == 1 else np.hstack(parts)
            found[record.order[first : first + len(block)]] = weighted_quantiles(block.T, weights, levels).T
            first += len(block)
            advance(len(block))
    return found


def coverage(bounds: pd.DataFrame, record: GlueRecord) -> pd.DataFrame:
    """For each period: the shares of observations within, above and below the bounds, and the bounds' mean width."""
    rows = {}
    for period in (CALIBRATION, VALIDATION):
        part = bounds.iloc[record.scored(period)]
        if len(part):
            seen, sites = part["observed"], record.sites[record.scored(period)]
            if "censored" in part:
                seen = seen.mask(part["censored"] * (part["median"] - seen) > 0, part["median"])
            rows[period] = {
                "observations": len(part),
                "coverage": seen.between(part["lower"], part["upper"]).mean(),
                "above": (seen > part["upper"]).mean(),
                "below": (seen < part["lower"]).mean(),
                "width": (part["upper"] - part["lower"]).mean(),
                "outside_every_run": 1 - seen.between(part["lowest"], part["highest"]).mean(),
                "median_nse": _mean_nse(seen.to_numpy(), part["median"].to_numpy(), sites),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("period")


def _mean_nse(observed: np.ndarray, simulated: np.ndarray, sites: np.ndarray) -> float:
    spans = np.split(np.arange(len(sites)), np.flatnonzero(np.diff(sites)) + 1)
    return pd.Series([score_block(["nse"], observed[span], simulated[span, None])["nse"][0] for span in spans]).mean()
