"""Would other constant values mend the model? Each parameter is searched alone, and then all are refitted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import lsq_linear
from scipy.special import stdtrit

from residlens.location.experiment import Experiment, Trial, worked
from residlens.location.misfit import Misfit, Target
from residlens.location.parameters import DOUBLING

STEP = 0.3  # A sensitivity is a secant this long: a tangent would catch on every threshold in the model.
_NEAR = 0.03  # Moves this close count as one.
_GRID = 401
_REFITTED = "all parameters refitted"


@dataclass(eq=False)
class Profile:
    """The runs along one parameter, and a spline through them for each row."""

    place: int  # among the free parameters
    ends: tuple[float, float]
    runs: dict[float, np.ndarray] = field(default_factory=dict)  # by move

    def add(self, move: float, simulated: np.ndarray) -> None:
        """Keep a run. After a failure beyond the runs that worked, the search turns back halfway to it."""
        if worked(simulated):
            self.runs[move] = simulated
        elif move < min(self.runs):
            self.ends = (move + min(self.runs)) / 2, self.ends[1]
        elif move > max(self.runs):
            self.ends = self.ends[0], (move + max(self.runs)) / 2

    @property
    def simulations(self) -> np.ndarray:
        """Runs x rows, by rising move."""
        return np.array([self.runs[move] for move in sorted(self.runs)])

    def weights(self, moves: np.ndarray | float) -> np.ndarray:
        """Moves x runs: what to combine the runs by."""
        return np.asarray(CubicSpline(sorted(self.runs), np.eye(len(self.runs)), bc_type="not-a-knot")(moves))

    def grid(self, beyond: float = 0.0) -> np.ndarray:
        """The moves that the runs span, and ``beyond`` them as far as the range allows."""
        return np.linspace(
            max(min(self.runs) - beyond, self.ends[0]), min(max(self.runs) + beyond, self.ends[1]), _GRID
        )

    def losses(self, errors: np.ndarray, target: Target, moves: np.ndarray) -> np.ndarray:
        """Blocks x moves: the squared error. ``errors`` is rows x runs."""
        block = np.resize(target.block, len(errors))
        gram = np.array([part.T @ part for part in (errors[block == one] for one in range(block.max() + 1))])
        weights = self.weights(moves)
        return np.asarray(((weights @ gram) * weights).sum(axis=2))


def search(experiment: Experiment, profiles: list[Profile], misfit: Misfit, rounds: int, reserve: int) -> None:
    """Run each parameter at its best value so far, or one doubling further if that is the last run."""
    for _ in range(rounds):
        wanted = []
        for profile in profiles:
            grid = profile.grid()
            loss = profile.losses(misfit(profile.simulations), misfit.target, grid).sum(axis=0)
            best = int(loss.argmin())
            move = float(np.clip(grid[best] + DOUBLING * ((best == _GRID - 1) - (best == 0)), *profile.ends))
            if min(abs(move - known) for known in profile.runs) > _NEAR:
                wanted.append((loss[best], profile, move))
        wanted = sorted(wanted, key=lambda one: one[0])[: max(experiment.left - reserve, 0)]
        simulations = experiment.run([experiment.alone(profile.place, move) for _, profile, move in wanted])
        for (_, profile, move), simulated in zip(wanted, simulations, strict=True):
            profile.add(move, simulated)


@dataclass(frozen=True, eq=False)
class Alone:
    """The best value of one parameter, with the others as they are."""

    profile: Profile
    move: float
    standard_error: float
    side: int  # -1 or 1 if the error still falls at the lowest or the highest value that was tried
    loss: np.ndarray  # filtered, by block, at the value that the other folds chose
    share: float
    plain_share: float

    def interval(self, level: float) -> np.ndarray:
        """The lowest and the highest move, by Student's t."""
        return np.asarray(
            self.move + stdtrit(len(self.loss) - 1, (1 + level) / 2) * self.standard_error * np.array([-1, 1])
        )

    @property
    def simulated(self) -> np.ndarray:
        """The run at the best value, from the spline."""
        return np.asarray(self.profile.weights(self.move) @ self.profile.simulations)


def best_alone(profile: Profile, misfit: Misfit) -> Alone:
    """Minimise the misfit along a profile.

    The standard error is the delete-a-block jackknife's (Künsch 1989). Noisy inputs also bias the best value, by an
    amount that depends on the measure, so half the distance to the plain error's best is added in quadrature.
    """
    target, grid = misfit.target, profile.grid(STEP / 2)
    errors, moves = target.errors(profile.simulations), np.append(grid, 0.0)
    filtered, plain = (profile.losses(one, target, moves) for one in (misfit.filtered(errors), errors))
    total, blocks = filtered[:, :-1].sum(axis=0), len(filtered)
    best = int(total.argmin())
    chosen = ((1 - target.by_fold) @ filtered).argmin(axis=1)[target.by_fold.argmax(axis=0)]
    loss, plain_loss = (one[np.arange(blocks), chosen] for one in (filtered, plain))
    jackknife = grid[(total - filtered[:, :-1]).argmin(axis=1)]
    apart = grid[plain[:, :-1].sum(axis=0).argmin()] - grid[best]
    error = np.sqrt((blocks - 1) * jackknife.var() + (grid[1] - grid[0]) ** 2 + (apart / 2) ** 2)
    return Alone(
        profile,
        float(grid[best]),
        float(error),
        (best == _GRID - 1) - (best == 0),
        loss,
        share(loss, filtered[:, -1]),
        share(plain_loss, plain[:, -1]),
    )


def share(after: np.ndarray, before: np.ndarray) -> float:
    """The part of a squared error that a change removes."""
    return float(1 - after.sum() / before.sum()) if before.sum() > 0 else 0.0


def as_good(loss: np.ndarray, best: np.ndarray) -> bool:
    """Whether the record fails to show that ``best`` is the smaller loss: a paired t test over blocks, at 5%."""
    excess = loss - best
    return bool(excess.mean() <= stdtrit(len(excess) - 1, 0.95) * excess.std(ddof=1) / np.sqrt(len(excess)))


@dataclass(frozen=True, eq=False)
class Refit:
    """All the parameters at their best together."""

    moves: np.ndarray  # for each free parameter
    simulated: np.ndarray
    places: list[int]  # of the parameters that have a sensitivity
    sensitivities: np.ndarray  # the target's rows x places: the change in the error for a move of 1
    ends: np.ndarray  # places x 2
    was_run: bool

    def at(self, point: np.ndarray) -> np.ndarray:
        """The moves of every free parameter, given those of ``places`` at the start of ``point``."""
        moves = self.moves.copy()
        moves[self.places] = np.clip(point[: len(self.places)], *self.ends.T)
        return moves


def gauss_newton(error: np.ndarray, sensitivities: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The step within ``room``, as columns x 2, that minimises |error + sensitivities step|² + var(error) |step|².

    The second term holds still what the record says nothing about.
    """
    width, damping = sensitivities.shape[1], np.sqrt(np.mean(error**2)) or 1.0
    triangle = np.linalg.qr(np.column_stack([sensitivities, -error]) / damping, mode="r")
    design, wanted = np.vstack([triangle[:, :-1], np.eye(width)]), np.append(triangle[:, -1], np.zeros(width))
    return np.asarray(lsq_linear(design, wanted, (room[:, 0], room[:, 1] + 1e-12), method="bvls").x)


def descend(
    start: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    ends: np.ndarray,
    simulate: Callable[[np.ndarray], np.ndarray],
    misfit: Misfit,
    rounds: int,
) -> tuple[np.ndarray, np.ndarray]:
    """From one point and its simulation to a better pair, by steps that keep the ``slopes``, at one run each."""
    (point, simulated), design, length = start, misfit.filtered(slopes), 1.0
    for _ in range(rounds):
        error = misfit(simulated)[:, 0]
        step = length * gauss_newton(error, design, ends - point[:, None])
        if np.abs(step).max() < _NEAR / 3:
            break
        new = simulate(np.clip(point + step, *ends.T))
        if (misfit(new) ** 2).sum() < error @ error:
            point, simulated = np.clip(point + step, *ends.T), new
        else:
            length /= 2
    return point, simulated


def calibrated(experiment: Experiment, fit: Refit, misfit: Misfit) -> Refit:
    """The refit, carried on towards the least plain error. Those are the values to suggest."""

    def simulate(point: np.ndarray) -> np.ndarray:
        return np.asarray(experiment.run([Trial(_REFITTED, fit.at(point))])[0])

    start, rounds = (fit.moves[fit.places], fit.simulated), 4 * fit.was_run
    point, simulated = descend(start, fit.sensitivities, fit.ends, simulate, misfit.mostly_plain(), rounds)
    return replace(fit, moves=fit.at(point), simulated=simulated)


def refit(experiment: Experiment, alone: list[Alone], misfit: Misfit, rounds: int, reserve: int) -> Refit:
    """Gauss-Newton steps from the best single change, which is ``alone[0]``. With no runs left, that change is kept."""
    profiles, target = [one.profile for one in alone], misfit.target
    moves = experiment.alone(profiles[0].place, alone[0].move).moves
    slopes = [
        target.errors(one.simulations) @ np.diff(one.weights(_around(moves[one.place], one.grid()[[0, -1]])), axis=0)[0]
        for one in profiles
    ]
    widths = [np.ptp(_around(moves[one.place], one.grid()[[0, -1]])) for one in profiles]
    places, ends = [one.place for one in profiles], np.array([one.ends for one in profiles])
    fit = Refit(moves, alone[0].simulated, places, np.column_stack(slopes) / widths, ends, False)
    for _ in range(rounds):
        if experiment.left - reserve < 3 + 2 * len(places):
            break
        error = misfit(fit.simulated)[:, 0]
        step = gauss_newton(error, misfit.filtered(fit.sensitivities), ends - fit.moves[places, None])
        tried = [fit.at(fit.moves[places] + step * length) for length in ((1, 0.4) if fit.was_run else (1, 0.4, 0))]
        simulations = experiment.run([Trial(_REFITTED, moves) for moves in tried])
        losses = np.nan_to_num((misfit(simulations) ** 2).sum(axis=0), nan=np.inf)
        best = int(losses.argmin())
        if np.isinf(losses[best]) or (fit.was_run and losses[best] > 0.999 * error @ error):
            break
        slopes_there = _sensitivities(experiment, fit, tried[best], simulations[best], target)
        fit = Refit(tried[best], simulations[best], places, slopes_there, ends, True)
    return fit


def _around(move: float, ends: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.clip(move, *ends) + np.array([-STEP, STEP]), *ends))


def _sensitivities(
    experiment: Experiment, last: Refit, moves: np.ndarray, simulated: np.ndarray, target: Target
) -> np.ndarray:
    """Central secants. Where one run fails the secant is one-sided, and where both do it stays as it was."""
    steps = np.array(
        [_around(moves[place], ends) - moves[place] for place, ends in zip(last.places, last.ends, strict=True)]
    )
    trials = []
    for place, pair in zip(last.places, steps, strict=True):
        for step in pair:
            label = f"{experiment.alone(place, moves[place] + step).label}, with the others refitted"
            trials.append(Trial(label, moves + experiment.alone(place, step).moves))
    simulations = experiment.run(trials)
    good = worked(simulations)
    errors = target.errors(np.where(good[:, None], simulations, simulated))
    widths = np.diff(steps * good.reshape(-1, 2))[:, 0]
    return np.where(widths > 0, (errors[:, 1::2] - errors[:, ::2]) / np.maximum(widths, 1e-12), last.sensitivities)
