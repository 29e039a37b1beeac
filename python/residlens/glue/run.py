"""The GLUE experiment: sample parameter sets, run the model with each, and score the runs."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.checkpoint import resumed
from residlens.glue.frames import parameter_table
from residlens.glue.jobs import Batches, Job, ScoredRuns
from residlens.glue.measures import NOT_FINITE, Measures, Scorer
from residlens.glue.record import GlueRecord, Limits, make_record
from residlens.glue.runs import Runs, scored_runs
from residlens.glue.sampling import Ranges, logged_names, sample
from residlens.glue.simulators import Fast, Plain, sets_of, simulator
from residlens.glue.sources import MOST_KEPT_BYTES, RunSource, by_site_and_time
from residlens.progress import progress
from residlens.storage.atomic import PathLike

_MOST_ASKED_BYTES = 2**33


def run(
    model: Any,
    table: pd.DataFrame,
    *,
    n: int = 1000,
    ranges: Ranges | None = None,
    log: Sequence[str] | str = (),
    sampler: str = "lhs",
    parameters: Any = None,
    observed: str | None = None,
    time: str | None = None,
    site: str | None = None,
    warmup: Any = None,
    validation: Any = None,
    limits: Limits = None,
    measures: Measures | None = None,
    keep: bool | None = None,
    checkpoint: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Runs:
    """Run ``model(parameters, table)`` for ``n`` sets from ``ranges``, or for each row of ``parameters``.

    The model returns one value for each row of the table. docs/glue.md describes the options.
    """
    periods = {"warmup": warmup, "warmup_days": getattr(model, "warmup_days", 0), "validation": validation}
    record = make_record(table, observed=observed, time=time, site=site, limits=limits, **periods)
    simulate = simulator(model, record)
    settings: dict[str, Any] = {"model": getattr(model, "__name__", type(model).__name__)}
    if parameters is None:
        ranges = _ranges(model, ranges)
        parameters = sample(ranges, n=n, sampler=sampler, log=log, seed=seed)
        ends = {str(name): np.asarray(given, dtype=float).tolist() for name, given in ranges.items()}
        settings |= {"ranges": ends, "sampler": sampler, "seed": int(seed)}
    elif ranges is None:
        parameters = parameter_table(parameters)
    else:
        raise ResidlensError("Give ranges= to sample from, or parameters= to run, but not both.")
    logged, sets = logged_names(log, list(parameters)), sets_of(parameters)

    job = Job(simulate, Scorer(record, simulate.order, measures), _keeps(keep, simulate, len(parameters)))
    batches = job.batches(sets, scheduler) if checkpoint is None else resumed(checkpoint, job, sets, record, scheduler)
    done = _gather(batches, job, record, len(parameters))
    if len(done.failures) == len(parameters) and done.failures[0] != NOT_FINITE:
        raise ResidlensError(f"All {len(parameters):,} runs failed. The first gave {done.failures[0]}")

    held = np.arange(len(parameters) if job.keep else 0)
    source = RunSource({name: name for name in sets}, held, done.simulations).using(model)
    return scored_runs(parameters, done, job.score.directions, record, source, log=logged, settings=settings)


def _ranges(model: Any, given: Any) -> Ranges:
    own = getattr(model, "ranges", None)
    if given is None and own is None:
        raise ResidlensError("Say what to sample, with ranges={'name': (low, high), ...}, or give parameters=.")
    if given is None:
        return own  # type: ignore[return-value]
    # A parameter that the model cannot do without keeps its own range, unless another is given.
    needed = {name: model.ranges[name] for name in getattr(model, "required", ())}
    return needed | given if isinstance(given, dict) else given


def _keeps(keep: bool | None, simulate: Fast | Plain, runs: int) -> bool:
    needed = 8 * runs * len(simulate.order)
    if keep and needed > _MOST_ASKED_BYTES:
        raise ResidlensError(
            f"keep=True would hold {needed / 2**30:.0f} GiB of simulations; the limit is {_MOST_ASKED_BYTES >> 30}. "
            "Leave it out: the behavioural sets are then run again for their bounds."
        )
    return isinstance(simulate, Plain) and needed <= MOST_KEPT_BYTES if keep is None else bool(keep)


def _gather(batches: Batches, job: Job, record: GlueRecord, runs: int) -> ScoredRuns:
    scores = np.empty((runs, len(job.score.periods), len(job.score.directions)))
    simulations = np.empty((runs, len(record.order))) if job.keep else None
    places, failures = by_site_and_time(record, job.simulate.order), {}
    with closing(batches), progress("Running the model", runs) as advance:
        for batch in batches:
            span = slice(batch.first, batch.first + len(batch.scores))
            scores[span] = batch.scores
            failures.update({batch.first + run: why for run, why in batch.failures.items()})
            if simulations is not None and batch.simulations is not None:
                simulations[span] = batch.simulations[:, places]
            advance(len(batch.scores))
    return ScoredRuns(0, scores, failures, simulations)
