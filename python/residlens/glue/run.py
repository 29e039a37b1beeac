"""The GLUE experiment: sample parameter sets, run the model with each, and score the runs."""

from collections.abc import Sequence
from contextlib import closing
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.glue.bounds import MOST_KEPT_BYTES, RunSource
from residlens.glue.measures import Batch, Measures, Scorer
from residlens.glue.record import Limits, make_record
from residlens.glue.runner import Job, Runner
from residlens.glue.runs import Runs, scored_runs
from residlens.glue.sampling import Ranges, as_ranges, logged_names, sample
from residlens.glue.simulators import NOT_FINITE, Fast, Plain, sets_of
from residlens.glue.tables import parameter_table
from residlens.glue.workers import say
from residlens.progress import progress
from residlens.storage.atomic import PathLike

_MOST_ASKED_BYTES = 2**33
_QUIET_SECONDS = 10  # before a job in which every run fails says why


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
    transform: str | None = None,
    keep: bool | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    checkpoint: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> Runs:
    """Run ``model(parameters, table)`` for ``n`` sets from ``ranges``, or for each row of ``parameters``.

    The model returns one value for each row of the table. docs/glue.md describes the options.
    """
    periods = {"warmup": warmup, "warmup_days": getattr(model, "warmup_days", 0), "validation": validation}
    record = make_record(table, observed=observed, time=time, site=site, limits=limits, transform=transform, **periods)
    settings: dict[str, Any] = {"model": getattr(model, "__name__", type(model).__name__)}
    settings |= {"transform": record.transform} if transform else {}
    if parameters is None:
        spans = _ranges(model, ranges)
        parameters = sample(spans, n=n, sampler=sampler, log=log, seed=seed)
        ends = {str(name): list(given) for name, given in spans.items()}
        settings |= {"ranges": ends, "sampler": sampler, "seed": int(seed)}
    elif ranges is None:
        parameters = parameter_table(parameters)
    else:
        raise ResidlensError("Give ranges= to sample from, or parameters= to run, but not both.")
    logged, sets = logged_names(log, list(parameters)), sets_of(parameters)

    work: dict[str, Any] = {"workers": workers, "timeout": timeout}
    with Runner(model, record, scheduler=scheduler, checkpoint=checkpoint, **work) as runner:
        score, keep = Scorer(record, runner.simulate.order, measures), _keeps(keep, runner.simulate, len(parameters))
        done = _gather(runner, Job(sets, score=score, keep=keep), score)
    if len(done.failures) == len(parameters) and done.failures[0] != NOT_FINITE:
        raise ResidlensError(f"All {len(parameters):,} runs failed. The first gave {done.failures[0]}")

    held = np.arange(len(parameters) if keep else 0)
    source = RunSource({name: name for name in sets}, held, done.simulations, work=work).using(model)
    return scored_runs(parameters, done, score, record, source, log=logged, settings=settings)


def _ranges(model: Any, given: Any) -> dict[str, tuple[float, float]]:
    own = getattr(model, "ranges", None)
    if given is None and own is None:
        raise ResidlensError("Say what to sample, with ranges={'name': (low, high), ...}, or give parameters=.")
    if given is None:
        return as_ranges(own)
    # A parameter that the model cannot do without keeps its own range, unless another is given.
    return {name: model.ranges[name] for name in getattr(model, "required", ())} | as_ranges(given)


def _keeps(keep: bool | None, simulate: Fast | Plain, runs: int) -> bool:
    needed = 8 * runs * len(simulate.order)
    if keep and needed > _MOST_ASKED_BYTES:
        raise ResidlensError(
            f"keep=True would hold {needed / 2**30:.0f} GiB of simulations; the limit is {_MOST_ASKED_BYTES >> 30}. "
            "Leave it out: the behavioural sets are then run again for their bounds."
        )
    return isinstance(simulate, Plain) and needed <= MOST_KEPT_BYTES if keep is None else bool(keep)


def _gather(runner: Runner, job: Job, score: Scorer) -> Batch:
    scores, failures = np.empty((len(job), len(score.periods), len(score.directions) + 1)), dict[int, str]()
    simulations = np.empty((len(job), len(runner.record.order))) if job.keep else None
    done, due = 0, monotonic() + _QUIET_SECONDS
    with closing(runner.batches(job)) as batches, progress("Running the model", len(job)) as advance:
        for batch in batches:
            scores[batch.runs] = batch.scores
            batch.update(failures)
            if simulations is not None:
                simulations[batch.runs] = batch.simulations
            advance(len(batch.runs))
            done += len(batch.runs)
            if len(failures) == done < len(job) and monotonic() > due:
                say(f"Every run so far has failed ({done:,}). The first gave {failures[min(failures)]}")
                due = np.inf
    return Batch(np.arange(len(job)), scores, simulations, failures)
