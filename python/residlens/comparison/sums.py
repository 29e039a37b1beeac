"""All that a comparison needs of a group's rows. Sums of separate sites, files or spans of time can be added."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from residlens.comparison.pairing import Simulations
from residlens.stats.autocorrelation import persistence
from residlens.stats.blocks import Blocks, leaving_out, time_blocks
from residlens.stats.ratio import log_sums, ratio_bounds

_BY_SITE = ("rows", "squares", "errors", "observed", "outside")
_BY_TIME = ("rows_by_time", "errors_by_time")
_ROUNDING = 1e-9
_FULL_SAY = 30  # rows: a site with fewer counts in proportion to them
_FAR = 2 * np.log(2)  # A site whose RMSE changes twice as much as the median site's counts for no more than that.


@dataclass(frozen=True, eq=False)
class ErrorSums:
    """Sums of the errors of M models at S sites, over T times in B blocks."""

    times: np.ndarray  # T ticks: those of the whole group, of which these rows may be a part
    blocks: Blocks
    relative: bool  # sites count alike; otherwise rows do
    sites: np.ndarray  # S codes
    rows: np.ndarray  # S x B
    squares: np.ndarray  # S x M x B
    errors: np.ndarray  # S x M
    observed: np.ndarray  # S
    outside: np.ndarray  # S x 2: the rows where every model errs the same way, and the squares of their least error
    rows_by_time: np.ndarray  # T
    errors_by_time: np.ndarray  # M x T, each over its site's scale

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        if not np.array_equal(self.times, other.times):
            raise ValueError("Sums can be added only if they were made for the same times.")
        sites, place = np.unique(np.concatenate([self.sites, other.sites]), return_inverse=True)
        added: dict[str, Any] = {name: getattr(self, name) + getattr(other, name) for name in _BY_TIME}
        for name in _BY_SITE:
            own = getattr(self, name)
            added[name] = np.zeros((len(sites), *own.shape[1:]))
            added[name][place[: len(own)]] = own
            added[name][place[len(own) :]] += getattr(other, name)
        return replace(self, sites=sites, **added)

    @property
    def count(self) -> int:
        """How many rows were summed."""
        return int(self.rows.sum())

    @cached_property
    def log_mse(self) -> np.ndarray:
        """M x (1 + B): each model's log mean squared error, of all rows and then without each block.

        Where sites count alike it is the mean of the sites' logs, so no site's units can change a ratio. Huber's
        (1964) weights keep a site where one model is perfect, or has blown up, from deciding it.
        """
        erring = self.squares.any(axis=(1, 2))
        with np.errstate(divide="ignore", invalid="ignore"):
            if not self.relative or erring.sum() < 2:
                sites = erring if self.relative and erring.any() else slice(None)
                return log_sums(self.squares[sites].sum(axis=0)) - np.log(leaving_out(self.rows[sites].sum(axis=0)))
            logs = log_sums(self.squares[erring]) - np.log(leaving_out(self.rows[erring]))[:, None]
            size = logs[:, :, :1].mean(axis=1, keepdims=True)
            logs -= size
            rows = self.rows[erring].sum(axis=1)
            say = np.minimum(rows / _FULL_SAY, 1)
            usual = np.median(logs[say >= np.median(say), :, 0], axis=0)
            apart = np.ptp(logs[:, :, 0] - usual, axis=1)
            present = np.isfinite(logs).all(axis=1, keepdims=True)
            weight = (say * np.minimum(_FAR / apart, 1))[:, None, None] * present
            mean = (weight * np.where(present, logs, 0)).sum(axis=0) / weight.sum(axis=0)
            return np.average(size.ravel(), weights=say) + mean

    @property
    def rmse(self) -> np.ndarray:
        """Of each model: over all rows, or the geometric mean over sites."""
        return np.where(self.squares.any(axis=(0, 2)), np.exp(self.log_mse[:, 0] / 2), 0.0)

    @property
    def bias(self) -> np.ndarray:
        """Of each model: over all rows, or the median over sites."""
        if self.relative:
            return np.median(self.errors / self.rows.sum(axis=1, keepdims=True), axis=0)
        return self.errors.sum(axis=0) / self.count

    @cached_property
    def memory(self) -> np.ndarray:
        """The persistence of each model's error."""
        series = self.errors_by_time / np.maximum(self.rows_by_time, 1)
        return np.array([persistence(errors, self.times, self.blocks.cycle) for errors in series])

    def same(self, first: int, second: int) -> bool:
        """Whether two models differ by no more than rounding, as from writing a file."""
        squares, by_time = self.squares[:, [first, second]], self.errors_by_time[[first, second]]
        return bool(
            (np.ptp(squares, axis=1).sum(axis=1) <= _ROUNDING * squares.sum(axis=(1, 2))).all()
            and np.ptp(by_time, axis=0).max() <= _ROUNDING * np.abs(by_time).max()
        )

    def changes(self, before: np.ndarray, after: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """For pairs of models: pairs x (change, lower, upper) of RMSE after / before - 1, and each one's verdict."""
        logs, memory = self.log_mse, np.maximum(self.memory[before], self.memory[after])
        lower, upper = ratio_bounds(logs[before], logs[after], self.blocks, alpha, memory)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.rmse[after] / self.rmse[before]
        same = np.array([self.same(*pair) for pair in zip(before, after, strict=True)], dtype=bool)
        found = np.where(same, 0.0, np.array([ratio, np.minimum(lower, ratio), np.maximum(upper, ratio)]) - 1)
        return found.T, np.select([same, found[2] < 0, found[1] > 0], ["unchanged", "better", "worse"], "unclear")


def error_sums(simulations: Simulations, rows: np.ndarray, times: np.ndarray | None = None) -> ErrorSums:
    """Sum some sorted rows. If they are only a part of their group, ``times`` are the whole group's distinct ticks."""
    run, errors = simulations.run, simulations.errors[:, rows]
    tick, site = run.tick[rows], run.site[rows]
    times = np.unique(tick) if times is None else times
    blocks, moment = time_blocks(times, dated=run.roles.dated), np.searchsorted(times, tick)
    sites, place = np.unique(site, return_inverse=True)
    cell, shape = place * len(blocks) + blocks.of(times)[moment], (len(sites), len(blocks))
    least = np.maximum(np.maximum(errors.min(axis=0), -errors.max(axis=0)), 0)

    def by(index: np.ndarray, size: int, series: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(index, values, size) for values in series])

    return ErrorSums(
        times=times,
        blocks=blocks,
        relative=simulations.relative,
        sites=sites,
        rows=np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape),
        squares=by(cell, shape[0] * shape[1], errors**2).reshape(len(errors), *shape).transpose(1, 0, 2),
        errors=by(place, len(sites), errors).T,
        observed=np.bincount(place, run.observed[rows], len(sites)),
        outside=by(place, len(sites), np.array([least > 0, least**2])).T,
        rows_by_time=np.bincount(moment, minlength=len(times)),
        errors_by_time=by(moment, len(times), errors / simulations.error_scales[site]),
    )
