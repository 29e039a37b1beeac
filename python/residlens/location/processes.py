"""Which part would have to vary, and with what? After Reichert and Mieleitner (2009), with few runs and no sampler.

A candidate moves one part by b g(t), for a condition g. Its pattern is the change in the filtered error for b = 1, less
what refitting the constants could do. An input is really changed. A parameter cannot vary within a run, so its pattern
is g(t) times its filtered sensitivity, which holds where the part acts sooner than the condition changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from residlens.location.conditions import ALWAYS, HOUR, Condition
from residlens.location.constants import STEP, Refit, gauss_newton, share
from residlens.location.experiment import Experiment, Trial
from residlens.location.inputs import Input
from residlens.location.misfit import Misfit
from residlens.location.parameters import DOUBLING

_ROUNDS = 4
_FARTHEST = 3 * DOUBLING
_SAME_EFFECT = 0.995  # the cosine between two parts' sensitivities


@dataclass(frozen=True, eq=False)
class Part:
    """A parameter, by its place among the free ones, or an input."""

    name: str
    source: int | Input
    sensitivity: np.ndarray  # by the target's row


@dataclass(frozen=True, eq=False)
class Candidate:
    """A part that varies with a condition, and the constants that go with it."""

    part: Part
    condition: Condition
    pattern: np.ndarray  # the target's rows x the condition's columns, filtered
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
    """For each part and family of conditions, the filtered patterns as rows x conditions x columns."""
    target = misfit.target
    real = _changed_inputs(experiment, fit, found, conditions, misfit, reserve)
    for family, group in groupby(conditions, lambda one: one.family):
        members = list(group)
        holds = np.stack([one.values[np.tile(target.rows, 2)] for one in members], axis=1)
        for part in found:
            if family == ALWAYS and not isinstance(part.source, Input):
                continue
            innovations = holds * misfit.innovations(part.sensitivity[:, None])[:, :, None]
            for place, condition in enumerate(members):
                if (part, condition) in real:
                    innovations[:, place] = misfit.innovations(real[part, condition])
            yield part, members, misfit.weighted(innovations.reshape(len(holds), -1)).reshape(holds.shape)


def _changed_inputs(
    experiment: Experiment, fit: Refit, found: list[Part], conditions: list[Condition], misfit: Misfit, reserve: int
) -> dict[tuple[Part, Condition], np.ndarray]:
    """The change in the error for each input and condition that the budget reaches."""
    changes, room = {}, experiment.left - reserve
    error = misfit.target.errors(fit.simulated)
    for _, group in groupby([one for one in conditions if one.family not in (ALWAYS, HOUR)], lambda one: one.family):
        wanted, trials = [], []
        for condition, part in ((condition, part) for condition in group for part in found):
            if not isinstance(part.source, Input) or condition.values.shape[1] > room - len(trials):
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


def beyond_constants(pattern: np.ndarray, blind: Misfit) -> np.ndarray:
    """Patterns less what the constants can do. One that they can all but reproduce is no process, and becomes zero."""
    flat = pattern.reshape(len(pattern), -1)
    left = flat - blind.nuisance @ (blind.nuisance.T @ flat)
    return np.asarray(left * ((left**2).sum(axis=0) > (1 - _SAME_EFFECT**2) * (flat**2).sum(axis=0))).reshape(
        pattern.shape
    )


def best_of(
    part: Part, members: list[Condition], pattern: np.ndarray, left: np.ndarray, error: np.ndarray, blind: Misfit
) -> Candidate:
    """The condition that removes most of ``error`` on unseen folds. ``left`` is ``pattern`` beyond the constants."""
    losses = blind.target.held_out_loss(error, left)
    best = int(losses.sum(axis=0).argmin())
    size = np.clip(-np.linalg.lstsq(left[:, best], error, rcond=1e-6)[0], -_FARTHEST, _FARTHEST)
    return Candidate(
        part, members[best], pattern[:, best].copy(), size, losses[:, best], share(losses[:, best], error**2)
    )


def tried(
    experiment: Experiment, fit: Refit, candidate: Candidate, misfit: Misfit, blind: Misfit, most: int
) -> Candidate:
    """Make the change at full size, with the constants refitted around it, in up to ``most`` runs.

    The constants had moved to make up for the missing process, so a straight line from there understates it.
    """
    reserve, width = experiment.left - most, len(fit.places)

    def moves_at(point: np.ndarray) -> np.ndarray:
        return fit.moved(point[:width] - fit.moves[fit.places])

    def realised(points: np.ndarray) -> np.ndarray:
        changes = [(moves_at(point), candidate.condition.values @ point[width:]) for point in points]
        return _realised(experiment, candidate, changes, reserve)

    design = np.column_stack([misfit.filtered(fit.sensitivities), candidate.pattern])
    ends = np.vstack([fit.ends, np.tile([-_FARTHEST, _FARTHEST], (len(candidate.size), 1))])
    at, error = np.append(fit.moves[fit.places], 0 * candidate.size), misfit(fit.simulated)[:, 0]
    left, before = beyond_constants(candidate.pattern[:, None], blind), blind(fit.simulated) ** 2
    length, best = 1.0, candidate
    for _ in range(_ROUNDS):
        point = np.clip(at + length * gauss_newton(error, design, ends - at[:, None]), *ends.T)
        simulated = realised(point[None])[0]
        if not (new := misfit(simulated)[:, 0]) @ new < error @ error:
            length /= 2
            continue
        loss = min(blind.target.held_out_loss(blind(simulated)[:, 0], left)[:, 0], best.loss, key=np.sum)
        first, at, error = best.simulated is None, point, new
        best = replace(
            best, size=at[width:], loss=loss, share=share(loss, before), moves=moves_at(at), simulated=simulated
        )
        if first and experiment.left - reserve >= (len(at) + 1) * _cost(candidate):
            steps = STEP / 2 * np.where(at + STEP / 2 <= ends[:, 1], 1, -1)
            slopes = (misfit(realised(at + np.diag(steps))) - error[:, None]) / steps
            design, length = np.where(np.isfinite(slopes), slopes, design), 1.0
    return best


def _cost(candidate: Candidate) -> int:
    return 1 if isinstance(candidate.part.source, Input) else len(candidate.size) + 1


def _realised(
    experiment: Experiment, candidate: Candidate, changes: list[tuple[np.ndarray, np.ndarray]], reserve: int
) -> np.ndarray:
    """A simulation for each pair of the constants' moves and the part's move by row. It is NaN if it cannot be had.

    An input is changed. For a parameter, each row is read from constant runs on either side of that row's value.
    """
    source, label, cost = candidate.part.source, _label(candidate.part, candidate.condition), _cost(candidate)
    trials, weights = [], []
    for moves, move in changes:
        if isinstance(source, Input):
            trials.append(Trial(label, moves, {source.name: source.moved(move)}))
            weights.append(np.ones(len(move)))
        else:
            levels = np.linspace(move.min(), move.max() + 1e-12, cost)
            trials += [Trial(label, moves + experiment.alone(source, level).moves) for level in levels]
            weights += [np.interp(move, levels, one) for one in np.eye(cost)]
    if experiment.left - reserve < len(trials):
        return np.full((len(changes), len(weights[0])), np.nan)
    return np.asarray((weights * experiment.run(trials)).reshape(len(changes), cost, -1).sum(axis=1))


def twins(found: list[Part], misfit: Misfit) -> Iterator[tuple[Part, Part, float]]:
    """Parameters that act just as an input does, as shade and sunlight do, with the move that equals a unit of it."""
    filtered = misfit.filtered(np.column_stack([part.sensitivity for part in found]))
    gram = filtered.T @ filtered
    for first, parameter in enumerate(found):
        for second, column in enumerate(found):
            alike = gram[first, second] ** 2 > _SAME_EFFECT**2 * gram[first, first] * gram[second, second]
            if alike and isinstance(column.source, Input) and not isinstance(parameter.source, Input):
                yield parameter, column, float(gram[first, second] / gram[first, first])
