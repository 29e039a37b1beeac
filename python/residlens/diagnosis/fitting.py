"""Choose the history, tune, and fit the error model, all on contiguous periods."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.diagnosis.error_model import ErrorModel, Fit, Member, Probe
from residlens.diagnosis.options import Options
from residlens.dispatch import LOCAL, Workers
from residlens.explain.attribution import attribute, sample_rows
from residlens.features.bases import Basis, fit_basis
from residlens.features.inputs import Inputs, past_terms
from residlens.learners import boosting, catalogue
from residlens.learners.tuning import Trial
from residlens.progress import progress
from residlens.stats.folds import Fold, blocked_folds, buffer, clock

HISTORIES = (0, 8, 48, 192)
TUNING_ROWS, TRAINING_ROWS = 6_000, 40_000
_PROBE_ROWS, _PAIR_ROWS = 1_000, 60
_JOINT_GAIN = 0.9  # Drivers act together only if trees that may combine them beat stumps by this factor.
_SIMPLER_WITHIN = 1.02  # A longer history must lower the squared error by more than this factor.


@dataclass(frozen=True, eq=False)
class _Data:
    """The paired rows, with a residual of unit variance."""

    inputs: Inputs
    target: np.ndarray
    options: Options
    clock: np.ndarray
    gap: float

    def folds(self, rows: np.ndarray, count: int) -> list[Fold]:
        """Blocked folds of some of the paired rows."""
        return [Fold(rows[f.train], rows[f.test]) for f in blocked_folds(self.clock[rows], count, self.gap)]

    def basis(self, rows: np.ndarray, lags: int) -> Basis:
        """A basis fitted on these rows alone."""
        paired = self.inputs.run.paired
        return fit_basis(self.inputs, paired[rows], self.target[rows], past_terms(lags), self.options.method)

    def columns(self, basis: Basis, rows: np.ndarray) -> np.ndarray:
        """These rows in that basis."""
        return basis.columns(self.inputs, self.inputs.run.paired[rows])


def fit_error_model(inputs: Inputs, options: Options, workers: Workers) -> Fit:
    """Fit the members, and explain each period with the one that did not see it."""
    run, seed = inputs.run, options.seed
    target, mean, scale = boosting.standardised(run.residual[run.paired])
    tick = run.tick[run.paired]
    data = _Data(inputs, target, options, clock(tick, run.site[run.paired]), buffer(tick, target))
    everything = np.arange(len(target))

    tuning_folds = data.folds(sample_rows(everything, TUNING_ROWS, seed), options.folds or 5)
    lags, splits, errors = _choose_history(data, tuning_folds, workers)
    settings: dict[str, Any] = {"learner": "xgboost" if options.learner is None else type(options.learner).__name__}
    if options.learner is None:
        search = boosting.search(splits, trials=options.trials or boosting.TRIALS, seed=seed, workers=workers)
        chosen, rounds = search.best()
        folds = data.folds(everything, len(splits) * (2 if len(target) <= TUNING_ROWS else 1))
        members = _boosted_members(data, folds, lags, (chosen, rounds), workers)
        together = chosen["max_depth"] > 1 and search.errors.mean(axis=1).min() < _JOINT_GAIN * _validated(
            data, splits, boosting.STUMPS, workers
        )
        settings |= {"trials": options.trials or boosting.TRIALS, "chosen settings": chosen | {"trees": rounds}}
    else:
        folds = data.folds(everything, len(splits))
        members, together = _other_members(data, folds, lags), False

    values, offsets, probe = _cross_explain(data, members, folds)
    if options.learner is None:
        unseen = np.average(search.unseen_errors(), weights=[len(fold.test) for fold in tuning_folds])
        skill = 1 - unseen / max(target[np.concatenate([fold.test for fold in tuning_folds])].var(), 1e-12)
    else:
        own = np.array([member.attribution.baseline for member in members]) + offsets.sum(axis=1)
        skill = 1 - np.mean((values.sum(axis=1) + own[_period(folds)] - target) ** 2) / max(target.var(), 1e-12)
    return Fit(
        contributions=pd.DataFrame(scale * values, columns=inputs.coding.names),
        baseline=mean,
        predicted=mean + scale * values.sum(axis=1),
        skill=float(skill) if target.any() else 0.0,
        settings=settings | {"validation": f"{len(tuning_folds)} contiguous periods, {len(folds)} for contributions"},
        lags=lags,
        validation=pd.DataFrame({"lags": list(errors), "rmse": scale * np.sqrt(list(errors.values()))}),
        model=ErrorModel(inputs.coding, members, offsets, scale),
        probe=Probe(probe.rows, probe.period, scale * probe.contributions),
        interactions=_interactions(data, members, folds, scale),
        joint_effects=bool(together),
    )


def _choose_history(
    data: _Data, folds: list[Fold], workers: Workers
) -> tuple[int, list[boosting.Split], dict[int, float]]:
    """The shortest history that predicts unseen periods about as well as any, its splits, and every length's error."""
    run = data.inputs.run
    longest = len(np.unique(run.tick)) / 15 if data.inputs.values else 0
    lengths = data.options.lags or [lags for lags in HISTORIES if lags <= longest]

    def split(lags: int, fold: Fold) -> boosting.Split:
        basis = data.basis(fold.train, lags)
        train, test = (basis.features(data.columns(basis, rows)) for rows in (fold.train, fold.test))
        return boosting.Split(train, data.target[fold.train], test, data.target[fold.test])

    errors: dict[int, float] = {}
    best = lengths[0]
    kept: list[boosting.Split] = []
    with progress("Choosing the history", len(lengths)) as advance:
        for lags in lengths:
            splits = list(LOCAL.map(split, lags, folds, threads=True))
            errors[lags] = _validated(data, splits, boosting.USUAL, workers)
            if not kept or errors[lags] * _SIMPLER_WITHIN < errors[best]:
                best, kept = lags, splits
            advance(1)
    return best, kept, errors


def _validated(data: _Data, splits: list[boosting.Split], settings: dict[str, Any], workers: Workers) -> float:
    """The squared error of these settings on unseen periods, at their best number of trees."""
    jobs = [(settings, fold) for fold in range(len(splits))]
    tried = workers.map(boosting.stopped_early, (splits, data.options.seed), jobs, threads=True)
    return float(boosting.Search.of([Trial(settings, extras=[curve for _, curve in tried])]).errors.mean(axis=1).min())


def _training_rows(data: _Data, fold: Fold, lags: int) -> tuple[np.ndarray, Basis, np.ndarray]:
    rows = sample_rows(fold.train, TRAINING_ROWS, data.options.seed)
    basis = data.basis(rows, lags)
    return rows, basis, data.columns(basis, rows)


def _member(model: Any, basis: Basis, columns: np.ndarray, seed: int) -> Member:
    return Member(basis, attribute(model, columns, basis.owners, rotation=basis.rotation, seed=seed))


def _grow(choice: tuple[dict[str, Any], int, int], job: tuple[Basis, np.ndarray, np.ndarray]) -> Member:
    basis, columns, target = job
    return _member(boosting.Split(basis.features(columns), target).boost(*choice)[0], basis, columns, choice[2])


def _boosted_members(
    data: _Data, folds: list[Fold], lags: int, choice: tuple[dict[str, Any], int], workers: Workers
) -> list[Member]:
    prepared = (_training_rows(data, fold, lags) for fold in folds)
    jobs = ((basis, columns, data.target[rows]) for rows, basis, columns in prepared)
    members = []
    with progress("Fitting the error model", len(folds)) as advance:
        for member in workers.map(_grow, (*choice, data.options.seed), jobs, threads=True):
            members.append(member)
            advance(1)
    return members


def _other_members(data: _Data, folds: list[Fold], lags: int) -> list[Member]:
    """A user's learner is fitted on the calling thread, since it may be R's."""
    members = []
    with progress("Fitting the error model", len(folds)) as advance:
        for fold in folds:
            rows, basis, columns = _training_rows(data, fold, lags)
            features = columns if basis.rotation is None else columns @ basis.rotation
            inner = blocked_folds(data.clock[rows], 4, data.gap)
            model = catalogue.fit(
                catalogue.resolve(data.options.learner, data.options.seed), features, data.target[rows], inner
            )
            members.append(_member(model, basis, columns, data.options.seed))
            advance(1)
    return members


def _period(folds: list[Fold]) -> np.ndarray:
    period = np.empty(sum(len(fold.test) for fold in folds), dtype=int)
    for number, fold in enumerate(folds):
        period[fold.test] = number
    return period


def _cross_explain(data: _Data, members: list[Member], folds: list[Fold]) -> tuple[np.ndarray, np.ndarray, Probe]:
    """Each row's values from the member that did not see it, each member's offsets, and the probe behind those."""
    inputs, paired = data.inputs, data.inputs.run.paired
    quick = members[0].attribution.ensemble is not None
    rows = sample_rows(np.arange(len(paired)), _PROBE_ROWS if quick else _PROBE_ROWS // 5, data.options.seed)
    values, probed = np.empty((len(paired), len(inputs.coding.names))), []
    with progress("Explaining", len(paired)) as advance:
        for member, fold in zip(members, folds, strict=True):
            found = member.values(inputs, paired[np.concatenate([rows, fold.test])])
            probed.append(found[: len(rows)])
            values[fold.test] = found[len(rows) :] - probed[-1].mean(axis=0)
            advance(len(fold.test))
    offsets = np.mean(probed, axis=1)
    # The probe is a sample, so its means are a little off the record's.
    offsets, values = offsets + values.mean(axis=0), values - values.mean(axis=0)
    return values, offsets, Probe(rows, _period(folds)[rows], np.array(probed) - offsets[:, None, :])


def _interactions(data: _Data, members: list[Member], folds: list[Fold], scale: float) -> pd.DataFrame | None:
    """The mean absolute SHAP interaction of each pair of drivers, on unseen rows; None unless trees saw the drivers."""
    coding, found = data.inputs.coding, []
    for member, fold in zip(members, folds, strict=True):
        ensemble, share = member.attribution.ensemble, member.sharing(coding)
        if ensemble is None or member.basis.rotation is not None:
            return None
        columns = data.columns(member.basis, sample_rows(fold.test, _PAIR_ROWS, data.options.seed))
        found.append(share.T @ ensemble.interactions(columns, groups=member.attribution.owner) @ share)
    pairs = np.concatenate(found)
    strength = np.abs(pairs - pairs.mean(axis=0)).mean(axis=0) * (2 - np.eye(len(coding.names)))
    return pd.DataFrame(scale * strength, index=coding.names, columns=coding.names)
