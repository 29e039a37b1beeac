"""Rank the constants and the processes, and set them out as tables."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.location import constants, processes
from residlens.location.conditions import SEASON, Condition
from residlens.location.constants import STEP, Alone, Refit, as_good, share
from residlens.location.experiment import Experiment
from residlens.location.inputs import Input
from residlens.location.misfit import Misfit
from residlens.location.processes import Candidate, Part
from residlens.location.snow import Snowpack
from residlens.location.verdict import CONSTANTS, LEVEL, Evidence, is_short, least_shares

_FINALISTS = 4
_TOGETHER = ""  # No parameter has this name.
_NEGLIGIBLE = 0.005  # of the first error: what is left of a nearly perfect refit is only the search's tolerance


@dataclass(frozen=True, eq=False)
class Ranking:
    """Everything that was tried, best first. A gain is a share that passed the test, or else 0."""

    alone: list[Alone]
    fit: Refit
    candidates: list[Candidate]
    twins: dict[Part, tuple[Part, float]]  # by input: the parameter that acts as it does, and the ratio of their moves
    together: float
    needs_all: bool  # No one parameter does most of what they do together.
    pressing: dict[int, int]  # by place: the side on which a parameter would gain by leaving its range
    gains: dict[str, float]  # of each parameter alone
    trade_offs: list[str]  # parameters that would have a gain, but for the error in the quantity's own units
    constants_gain: float
    process_gain: float
    unexplained: dict[str, float]  # by condition: its share of what the refit leaves, if that is large
    p_constants: dict[str, float]
    p_processes: dict[str, float]


def rank(
    experiment: Experiment,
    current: np.ndarray,
    alone: list[Alone],
    fit: Refit,
    parts: list[Part],
    conditions: list[Condition],
    misfit: Misfit,
    reserve: int,
    rng: np.random.Generator,
) -> Ranking:
    """Test every change. The last ``reserve`` runs are kept for trying the leading ones at full size."""
    target, evidence, before = misfit.target, Evidence(misfit, rng), misfit(current)
    names = [experiment.free[one.profile.place].name for one in alone]
    for name, simulated in zip([*names, _TOGETHER], [*(one.simulated for one in alone), fit.simulated], strict=True):
        evidence.add(CONSTANTS, name, before[:, 0], (misfit(simulated) - before)[:, :, None])
    suggested, blind = constants.calibrated(experiment, fit, misfit), misfit.without(fit.sensitivities)
    error, best = blind(fit.simulated)[:, 0], dict[Part, Candidate]()
    for part, members, innovations in processes.patterns(experiment, fit, parts, conditions, misfit, reserve):
        left = processes.beyond_constants(innovations, blind)
        evidence.add(members[0].family, part.name, error, left)
        candidate = processes.best_of(part, members, innovations, left, fit, blind)
        best[part] = max(best.get(part, candidate), candidate, key=lambda one: one.share)
    p_constants, p_processes = evidence.p_values()

    candidates = sorted(best.values(), key=lambda one: -one.share)
    least_constant, least_process = least_shares(target.tick)
    least = max(least_process, _NEGLIGIBLE * (before**2).sum() / (error @ error or 1e-300))
    significant = min(p_processes.values(), default=1) <= LEVEL
    if significant and candidates[0].share >= least / 3:
        candidates = _after_trials(experiment, fit, candidates, misfit, blind)
    if significant and is_short(target.tick):
        significant = not as_good(target.by_block @ error**2, candidates[0].loss)

    def clear(name: str, filtered: float, plain: float) -> bool:
        return min(filtered, plain) >= least_constant and p_constants[name] <= LEVEL

    def gain(name: str, simulated: np.ndarray, filtered: float, plain: float) -> float:
        """A change of constants counts only if it helps by every measure. Else it is a choice between objectives."""
        new, old = (target.untransformed_errors(one) ** 2 for one in (simulated, current))
        return filtered if clear(name, filtered, plain) and share(new, old) > 0 else 0.0

    loss = target.held_out_loss(misfit(fit.simulated)[:, 0], misfit.filtered(fit.sensitivities)[:, None])[:, 0]
    together, first = share(loss, before**2), alone[0]
    gains = {
        name: gain(name, one.simulated, one.share, one.plain_share) for name, one in zip(names, alone, strict=True)
    }
    plain = share(target.errors(suggested.simulated) ** 2, target.errors(current) ** 2)
    # Many parameters can gain more from a change of objective than one can, so more is asked of them.
    joint, single = gain(_TOGETHER, suggested.simulated, together, plain / 2), gains[names[0]]
    needs_all = joint > 0 and (not single or (first.share < 0.8 * together and not as_good(first.loss, loss)))
    pressing, beyond = _pressing(experiment, fit, misfit)
    patterned = processes.unexplained(suggested, conditions, current, target)
    return Ranking(
        alone=alone,
        fit=suggested,
        candidates=candidates,
        twins={column: (parameter, ratio) for parameter, column, ratio in processes.twins(parts, misfit)},
        together=together,
        needs_all=bool(needs_all),
        pressing=pressing,
        gains=gains,
        trade_offs=[
            name
            for name, one in zip(names, alone, strict=True)
            if clear(name, one.share, one.plain_share) and not gains[name]
        ],
        constants_gain=(joint if needs_all else single) or beyond,
        process_gain=candidates[0].share if significant and candidates[0].share >= least else 0.0,
        unexplained={name: size for name, size in patterned.items() if size > beyond},  # Else a range is the cause.
        p_constants=p_constants,
        p_processes=p_processes,
    )


def _after_trials(
    experiment: Experiment, fit: Refit, candidates: list[Candidate], misfit: Misfit, blind: Misfit
) -> list[Candidate]:
    """The finalists share the runs that are left with the winner's calibration. One is kept for a constant."""
    tried = []
    for place, one in enumerate(candidates[:_FINALISTS]):
        most = max(int(experiment.left / (_FINALISTS - place + 0.25)), min(3, experiment.left))
        tried.append(processes.tried(experiment, fit, one, misfit, blind, most))
    best, *others = sorted(tried + candidates[_FINALISTS:], key=lambda one: -one.share)
    return [processes.calibrated(experiment, fit, best, misfit), *others]


def _pressing(experiment: Experiment, fit: Refit, misfit: Misfit) -> tuple[dict[int, int], float]:
    """Parameters that the refit leaves at an end of their range with the error still falling, and the most to gain."""
    error, slopes = misfit(fit.simulated)[:, 0], misfit.filtered(fit.sensitivities)
    gains = [share(loss, error**2) for loss in misfit.target.held_out_loss(error, slopes[:, :, None]).T]
    found, most, (least_constant, least_process) = {}, 0.0, least_shares(misfit.target.tick)
    for place, gain, rising in zip(fit.places, gains, error @ slopes > 0, strict=True):
        ends = experiment.free[place].ends  # The search may have ended sooner, where runs failed.
        if gain >= least_process and abs(fit.moves[place] - ends[0 if rising else 1]) < 0.02:
            found[place], most = -1 if rising else 1, max(most, gain)
    return found, most * (most >= least_constant)


def cautions(ranking: Ranking, experiment: Experiment) -> Iterator[str]:
    """What the tables do not show."""
    if ranking.unexplained and not ranking.process_gain:
        name = max(ranking.unexplained, key=ranking.unexplained.__getitem__)
        yield (
            f"No part accounts for a strong pattern: on unseen periods, {ranking.unexplained[name]:.0%} of the squared "
            f"error that constant values leave goes with {name}. Diagnose the model to see it."
        )
    for one in ranking.alone:
        parameter, end = experiment.free[one.profile.place], int(one.side > 0)
        if one.side and ranking.gains[parameter.name] and one.profile.ends[end] != parameter.ends[end]:
            yield (
                f"The error was still falling where runs with a {('lower', 'higher')[end]} {parameter.name} failed. "
                "The other changes may only make up for that: mend those failures, and locate again."
            )


def parameter_table(ranking: Ranking, experiment: Experiment, level: float) -> pd.DataFrame:
    """A row for each parameter, moved alone."""
    rows, best = {}, ranking.alone[0]
    for one in ranking.alone:
        place = one.profile.place
        parameter, side = experiment.free[place], ranking.pressing.get(place, 0)
        suggested, lower, upper, together = parameter.moved(
            np.array([one.move, *one.interval(level), ranking.fit.moves[place]])
        )
        # Where the error was still falling at the last run, only the range bounds the interval on that side.
        lower, upper = parameter.low if one.side < 0 else lower, parameter.high if one.side > 0 else upper
        rows[parameter.name] = {
            "share": one.share,
            "current": parameter.value,
            "suggested": suggested,
            "lower": lower,
            "upper": upper,
            "p_value": ranking.p_constants[parameter.name],
            "lead": bool(ranking.constants_gain and ranking.gains[parameter.name] and as_good(one.loss, best.loss)),
            "trade_off": parameter.name in ranking.trade_offs,
            "together": together,
            "low": parameter.low,
            "high": parameter.high,
            "leaves_range": {-1: "below", 0: "", 1: "above"}[side],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")


def profile_table(ranking: Ranking, experiment: Experiment, current: np.ndarray, misfit: Misfit) -> pd.DataFrame:
    """The filtered error along each parameter, as a share of the present one."""
    present, tables = (misfit(current) ** 2).sum() or 1.0, []
    for one in ranking.alone:
        profile, parameter = one.profile, experiment.free[one.profile.place]
        moves = np.union1d(profile.grid()[::10], list(profile.runs))
        error = profile.losses(misfit(profile.simulations), misfit.target, moves).sum(axis=0) / present
        columns = {"value": parameter.moved(moves), "error": error, "was_run": np.isin(moves, list(profile.runs))}
        tables.append(pd.DataFrame({"name": parameter.name} | columns))
    return pd.concat(tables, ignore_index=True)


def mended_runs(ranking: Ranking, experiment: Experiment) -> dict[str, np.ndarray]:
    """The simulation after each of the leading changes, by a few words for it."""
    runs = {experiment.free[one.profile.place].name: one.simulated for one in ranking.alone[:_FINALISTS]}
    runs |= {"all parameters": ranking.fit.simulated} if ranking.fit.was_run else {}
    for one in ranking.candidates:
        if one.simulated is not None:
            part = ranking.twins.get(one.part, (one.part,))[0]
            runs.setdefault(f"{part.name} with {_condition_name(one)}", one.simulated)
    return runs


def process_table(ranking: Ranking, experiment: Experiment) -> pd.DataFrame:
    """A row for each part, with its best condition. A parameter that acts as an input does may take that one's."""
    rows: dict[str, dict[str, Any]] = {}
    for one in ranking.candidates:
        lead = ranking.process_gain > 0 and one.share >= ranking.process_gain / 2
        shared = {"share": one.share, "p_value": ranking.p_processes[one.part.name]}
        shared |= {"lead": bool(lead and as_good(one.loss, ranking.candidates[0].loss))}
        twin, ratio = ranking.twins.get(one.part, (None, 0.0))
        for part in filter(None, (twin, one.part)):
            same = {"same_as": "" if part is one.part else one.part.name}
            rows.setdefault(part.name, _described(one, part, ratio, ranking.fit, experiment) | shared | same)
    columns = "part kind condition when direction share p_value lead usual changed scale otherwise same_as"
    return pd.DataFrame(rows.values(), columns=columns.split())


def _condition_name(candidate: Candidate) -> str:
    return "snowpack" if isinstance(candidate.part.source, Snowpack) else candidate.condition.name


def _described(candidate: Candidate, part: Part, ratio: float, fit: Refit, experiment: Experiment) -> dict[str, Any]:
    """``changed`` is the part's value while the condition holds, and ``usual`` its value otherwise."""
    condition, size, source = candidate.condition, candidate.size, candidate.part.source
    moves, when, otherwise = np.array([0, size[0]]), condition.when, ""
    if condition.family == SEASON:
        moves, peak = np.hypot(*size) * np.array([-1, 1]), np.arctan2(*size) / (2 * np.pi)
        when, otherwise = (f"around {calendar.month_name[int((peak + half) % 1 * 12) + 1]}" for half in (0, 0.5))
    if isinstance(source, Snowpack):
        moves, when = -moves, f"when {source.temperature} is below 0, with that water stored as snow until it thaws"
        values, scale = 1 + moves, "factor"
    elif isinstance(part.source, Input):
        unit = part.source.unit
        values, scale = (np.exp(moves), "factor") if unit is None else (moves * unit, "shift")
    else:
        parameter, scale = experiment.free[part.source], "value"
        at = (fit.moves if candidate.moves is None else candidate.moves)[part.source]
        values = parameter.moved(at + moves)
        if isinstance(source, Input):  # Twins are matched by secants, so the change is carried over on a straight line.
            around = np.clip(fit.moves[part.source] + np.array([-STEP, STEP]), *parameter.ends)
            slope = np.ptp(parameter.moved(around)) / np.ptp(around)
            linear = moves if source.unit else np.expm1(moves) * STEP / np.expm1(STEP)
            values = np.clip(parameter.moved(at) + slope * ratio * linear, parameter.low, parameter.high)
    rises = (moves[1] > moves[0]) == (part is candidate.part or ratio > 0)
    return {
        "part": part.name,
        "kind": "parameter" if scale == "value" else "input",
        "condition": _condition_name(candidate),
        "when": when,
        "direction": "higher" if rises else "lower",
        "usual": values[0],
        "changed": values[1],
        "scale": scale,
        "otherwise": otherwise,
    }
