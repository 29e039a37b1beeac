"""Which part would have to vary, and with what? After Reichert and Mieleitner (2009), with few runs and no sampler.

A candidate moves one part by b g(t), for a condition g. Its pattern is the change in the filtered error for b = 1, less
what refitting the constants could do. An input is really changed. A parameter cannot vary within a run, so its pattern
is g(t) times its filtered sensitivity, which holds where the part acts sooner than the condition changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from residlens.location.conditions import ALWAYS, HOUR, SEASON, SIMULATED, Condition
from residlens.location.constants import STEP, Refit, as_good, descend, gauss_newton, share
from residlens.location.experiment import Experiment, Trial
from residlens.location.inputs import Input
from residlens.location.misfit import Misfit, Target
from residlens.location.parameters import DOUBLING
from residlens.location.snow import Snowpack

_FARTHEST = 3 * DOUBLING
_MUCH, _MATTERS = 0.25, 0.05  # of the error that the refit leaves, and of the first error
_SAME_EFFECT = 0.995  # the cosine between two parts' sensitivities


@dataclass(frozen=True, eq=False)
class Part:
    """A parameter, by its place among the free ones, or an input."""

    name: str
    source: int | Input
    sensitivity: np.ndarray  # by the target's row

    @property
    def reach(self) -> tuple[float, float]:
        """The least and the greatest b."""
        return (0, 1) if isinstance(self.source, Snowpack) else (-_FARTHEST, _FARTHEST)

    def takes(self, family: str) -> bool:
        """A parameter that is always changed is a constant, and a snowpack has its own condition."""
        if isinstance(self.source, Snowpack):
            return family == ALWAYS
        return family != ALWAYS or isinstance(self.source, Input)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A part that varies with a condition, and the constants that go with it."""

    part: Part
    condition: Condition
    slopes: np.ndarray  # the target's rows x (the constants, then b): the change in the error
    size: np.ndarray  # b
    loss: np.ndarray  # by block, on folds that did not choose the size
    share: float
    moves: np.ndarray | None = None
    simulated: np.ndarray | None = None  # once it has been tried


def parts(experiment: Experiment, fit: Refit, inputs: list[Input], misfit: Misfit) -> list[Part]:
    """The parameters, and the inputs that still have an effect once the parameters are refitted."""
    found = [
        Part(experiment.free[place].name, place, sensitivity)
        for place, sensitivity in zip(fit.places, fit.sensitivities.T, strict=True)
    ]
    trials = [Trial(f"{one.name} raised", fit.moves, {one.name: one.moved(STEP)}) for one in inputs]
    changes = (misfit.target.errors(experiment.run(trials)) - misfit.target.errors(fit.simulated)) / STEP
    return found + [
        Part(one.name, one, change) for one, change in zip(inputs, changes.T, strict=True) if np.abs(change).max() > 0
    ]


def patterns(
    experiment: Experiment, fit: Refit, found: list[Part], conditions: list[Condition], misfit: Misfit, reserve: int
) -> Iterator[tuple[Part, list[Condition], np.ndarray]]:
    """For each part and family of conditions, the innovations of the patterns, as terms x conditions x columns."""
    target = misfit.target
    real = _changed_inputs(experiment, fit, found, conditions, misfit, reserve)
    for family, group in groupby(conditions, lambda one: one.family):
        members = list(group)
        holds = np.stack([one.values[np.tile(target.rows, 2)] for one in members], axis=1)
        for part in found:
            if not part.takes(family):
                continue
            innovations = holds * misfit.innovations(part.sensitivity[:, None])[:, :, None]
            for place, condition in enumerate(members):
                if (part, condition) in real:
                    innovations[:, place] = misfit.innovations(real[part, condition])
            yield part, members, innovations


def _changed_inputs(
    experiment: Experiment, fit: Refit, found: list[Part], conditions: list[Condition], misfit: Misfit, reserve: int
) -> dict[tuple[Part, Condition], np.ndarray]:
    """The change in the error for each input and condition that the budget reaches."""
    changes, room = {}, experiment.left - reserve
    error = misfit.target.errors(fit.simulated)
    for _, group in groupby([one for one in conditions if one.family not in (ALWAYS, HOUR)], lambda one: one.family):
        wanted, trials = [], list[Trial]()
        for condition, part in ((condition, part) for condition in group for part in found):
            if not isinstance(part.source, Input) or not part.takes(condition.family):
                continue
            if condition.values.shape[1] > room - len(trials):
                continue
            moved = [part.source.moved(STEP * column) for column in condition.values.T]
            if all(np.array_equal(one, part.source.values, equal_nan=True) for one in moved):
                changes[part, condition] = np.zeros((len(error), len(moved)))
                continue
            wanted.append((part, condition, slice(len(trials), len(trials) + len(moved))))
            trials += [Trial(_label(part, condition), fit.moves, {part.name: one}) for one in moved]
        made, room = (misfit.target.errors(experiment.run(trials)) - error) / STEP, room - len(trials)
        changes |= {(part, condition): np.nan_to_num(made[:, runs]) for part, condition, runs in wanted}
    return changes


def _label(part: Part, condition: Condition) -> str:
    return f"{part.name} changed {condition.when or 'with the season'}"


def beyond_constants(innovations: np.ndarray, blind: Misfit) -> np.ndarray:
    """Patterns less what the constants can do. One that they can all but reproduce is no process, and becomes zero."""
    flat = innovations.reshape(len(innovations), -1)
    left = blind.weighted(flat)
    distinct = (left**2).sum(axis=0) > (1 - _SAME_EFFECT**2) * (blind.weight**2 @ flat**2)
    return np.asarray(left * distinct).reshape(innovations.shape)


def unexplained(fit: Refit, conditions: list[Condition], current: np.ndarray, target: Target) -> dict[str, float]:
    """The conditions that predict much of the plain error that the constants leave, with their shares on unseen folds.

    This asks no part to resemble the fault, and uses no filter, which hides slow errors such as water months early.
    """
    error = target.errors(fit.simulated)[:, 0]
    room = np.tile([-DOUBLING, DOUBLING], (len(fit.places), 1))  # The refit may have been stopped short.
    error = error + fit.sensitivities @ gauss_newton(error, fit.sensitivities, room)
    terms = np.append(error - error.mean(), 0 * error)
    before, found = target.by_block @ terms**2, dict[str, float]()
    least = max(_MUCH * before.sum(), _MATTERS * (target.errors(current) ** 2).sum())
    for one in conditions:
        if one.family not in (ALWAYS, SIMULATED):
            pattern = one.values[target.rows]
            if one.family == SEASON:  # Constants can mimic one wave a year, but not a short season, such as the thaw.
                waves = (pattern @ [1j, 1])[:, None] ** [1, 2, 3]
                pattern = np.hstack([waves.real, waves.imag])
            pattern = pattern - pattern.mean(axis=0)
            loss = target.held_out_loss(terms, np.vstack([pattern, 0 * pattern])[:, None])[:, 0]
            if (before - loss).sum() >= least and not as_good(before, loss):
                found[one.name] = max(found.get(one.name, 0), share(loss, before))
    return found


def best_of(
    part: Part, members: list[Condition], innovations: np.ndarray, left: np.ndarray, fit: Refit, blind: Misfit
) -> Candidate:
    """The condition that removes most on unseen folds. ``left`` is what ``beyond_constants`` gives."""
    error = blind(fit.simulated)[:, 0]
    losses = blind.target.held_out_loss(error, left)
    best = int(losses.sum(axis=0).argmin())
    size = np.clip(-np.linalg.lstsq(left[:, best], error, rcond=1e-6)[0], *part.reach)
    slopes = np.column_stack([fit.sensitivities, innovations[len(fit.sensitivities) :, best]])
    loss = losses[:, best] if size.any() else blind.target.by_block @ error**2
    return Candidate(part, members[best], slopes, size, loss, share(loss, error**2))


def tried(
    experiment: Experiment, fit: Refit, candidate: Candidate, misfit: Misfit, blind: Misfit, most: int
) -> Candidate:
    """Make the change at full size, with the constants refitted around it, in up to ``most`` runs.

    The constants had moved to make up for the missing process, so a straight line from there understates it.
    """
    simulate = partial(_realised, experiment, fit, candidate, reserve=experiment.left - most)
    slopes, ends, width = candidate.slopes, _ends(fit, candidate), len(fit.places)
    start = np.append(fit.moves[fit.places], 0 * candidate.size), fit.simulated
    point, simulated = descend(start, slopes, ends, simulate, misfit, 1)
    if most >= (len(point) + 2) * _cost(candidate):
        steps = STEP / 2 * np.where(point + STEP / 2 <= ends[:, 1], 1, -1)
        new = (misfit.target.errors(simulate(point + np.diag(steps))) - misfit.target.errors(simulated)) / steps
        slopes = np.where(np.isfinite(new), new, slopes)
    point, simulated = descend((point, simulated), slopes, ends, simulate, misfit, 3)
    if simulated is fit.simulated:
        return candidate
    left = blind.filtered(candidate.slopes[:, width:])[:, None]
    loss = min(blind.target.held_out_loss(blind(simulated)[:, 0], left)[:, 0], candidate.loss, key=np.sum)
    gain = share(loss, before := blind(fit.simulated) ** 2)
    if share(blind(simulated) ** 2, before) < gain / 3:  # The runs stopped far short, so their size would mislead.
        return replace(candidate, loss=loss, share=gain)
    return Candidate(candidate.part, candidate.condition, slopes, point[width:], loss, gain, fit.at(point), simulated)


def calibrated(experiment: Experiment, fit: Refit, candidate: Candidate, misfit: Misfit) -> Candidate:
    """A change that was tried, carried on towards the least plain error."""
    if candidate.moves is None or candidate.simulated is None:
        return candidate
    start = np.append(candidate.moves[fit.places], candidate.size), candidate.simulated
    simulate = partial(_realised, experiment, fit, candidate, reserve=1)
    point, simulated = descend(start, candidate.slopes, _ends(fit, candidate), simulate, misfit.mostly_plain(), 4)
    return replace(candidate, size=point[len(fit.places) :], moves=fit.at(point), simulated=simulated)


def _ends(fit: Refit, candidate: Candidate) -> np.ndarray:
    return np.vstack([fit.ends, np.tile(candidate.part.reach, (len(candidate.size), 1))])


def _cost(candidate: Candidate) -> int:
    return 1 if isinstance(candidate.part.source, Input) else len(candidate.size) + 1


def _realised(experiment: Experiment, fit: Refit, candidate: Candidate, points: np.ndarray, reserve: int) -> np.ndarray:
    """The simulation at a point, or at each row of points: the constants' moves, then b. It is NaN if it cannot be had.

    An input is changed. For a parameter, each row is read from constant runs on either side of that row's value.
    """
    source, label, cost = candidate.part.source, _label(candidate.part, candidate.condition), _cost(candidate)
    trials, weights, shape = [], [], (*points.shape[:-1], len(fit.simulated))
    for point in np.atleast_2d(points):
        moves, move = fit.at(point), candidate.condition.values @ point[len(fit.places) :]
        if isinstance(source, Input):
            trials.append(Trial(label, moves, {source.name: source.moved(move)}))
            weights.append(np.ones(len(move)))
        else:
            levels = np.linspace(move.min(), move.max() + 1e-12, cost)
            trials += [Trial(label, moves + experiment.alone(source, level).moves) for level in levels]
            weights += [np.interp(move, levels, one) for one in np.eye(cost)]
    if experiment.left - reserve < len(trials):
        return np.full(shape, np.nan)
    return np.asarray((np.array(weights) * experiment.run(trials)).reshape(-1, cost, shape[-1]).sum(axis=1)).reshape(
        shape
    )


def twins(found: list[Part], misfit: Misfit) -> Iterator[tuple[Part, Part, float]]:
    """Parameters that act just as an input does, as shade and sunlight do, with the move that equals a unit of it."""
    found = [part for part in found if not isinstance(part.source, Snowpack)]
    filtered = misfit.filtered(np.column_stack([part.sensitivity for part in found]))
    gram = filtered.T @ filtered
    for first, parameter in enumerate(found):
        for second, column in enumerate(found):
            alike = gram[first, second] ** 2 > _SAME_EFFECT**2 * gram[first, first] * gram[second, second]
            if alike and isinstance(column.source, Input) and not isinstance(parameter.source, Input):
                yield parameter, column, float(gram[first, second] / gram[first, first])
