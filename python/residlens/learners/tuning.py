"""The one tuner: Optuna's Bayesian search, with pruning, that gives the same answer on any number of workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from residlens.dispatch import LOCAL, Workers
from residlens.progress import progress


@dataclass(frozen=True)
class Range:
    """The bounds of one setting. It takes whole numbers if both bounds are ints."""

    low: float
    high: float
    log: bool = False


Space = Mapping[str, Range | Sequence[Any]]
Settings = dict[str, Any]


@dataclass(eq=False)
class Trial:
    """Settings that were tried, with the loss and any by-product of each fold that was run."""

    settings: Settings
    losses: list[float] = field(default_factory=list)
    extras: list[Any] = field(default_factory=list)

    @property
    def loss(self) -> float:
        """The mean over folds; infinite if one failed."""
        return float(np.nan_to_num(np.mean(self.losses), nan=np.inf, posinf=np.inf))


def tune(
    score: Callable[[Any, tuple[Settings, int]], tuple[float, Any]],
    shared: Any,
    space: Space,
    *,
    folds: int,
    trials: int,
    seed: int,
    first: Sequence[Settings] = (),
    batch: int = 2,
    prune: bool = True,
    threads: bool = True,
    workers: Workers = LOCAL,
) -> list[Trial]:
    """Minimise the mean loss of ``score(shared, (settings, fold))``. Returns the unpruned trials, best first.

    Trials are proposed ``batch`` at a time, starting with those in ``first``. A trial is pruned after a third of the
    folds if it is worse there than the median of those before it. ``threads`` is as in ``Workers.map``.
    """
    import optuna

    early = -(-folds // 3) if prune else folds
    finished: list[Trial] = []

    def run(chosen: list[Trial], which: range) -> None:
        jobs = [(trial, fold) for trial in chosen for fold in which]
        outcomes = workers.map(score, shared, [(trial.settings, fold) for trial, fold in jobs], threads=threads)
        for (trial, _), (loss, extra) in zip(jobs, outcomes, strict=True):
            trial.losses.append(loss)
            trial.extras.append(extra)
            advance(1)

    with _quiet(optuna), progress("Tuning", trials * folds) as advance:
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=int(np.clip(trials // 3, 3, 10)))
        study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=batch))
        for settings in first[:trials]:
            study.enqueue_trial(settings)
        for start in range(0, trials, batch):
            asked = [study.ask(_distributions(space)) for _ in range(min(batch, trials - start))]
            tried = {Trial(dict(proposal.params)): proposal for proposal in asked}
            run(list(tried), range(early))
            for trial, proposal in list(tried.items()):
                proposal.report(trial.loss, 0)
                if early < folds and proposal.should_prune():
                    study.tell(tried.pop(trial), state=optuna.trial.TrialState.PRUNED)
                    advance(folds - early)
            run(list(tried), range(early, folds))
            for trial, proposal in tried.items():
                study.tell(proposal, trial.loss)
                finished.append(trial)
    return sorted(finished, key=lambda trial: trial.loss)


def _distributions(space: Space) -> dict[str, Any]:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def one(bounds: Range | Sequence[Any]) -> Any:
        if not isinstance(bounds, Range):
            return CategoricalDistribution(list(bounds))
        if isinstance(bounds.low, int) and isinstance(bounds.high, int):
            return IntDistribution(bounds.low, bounds.high, log=bounds.log)
        return FloatDistribution(bounds.low, bounds.high, log=bounds.log)

    return {name: one(bounds) for name, bounds in space.items()}


@contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
