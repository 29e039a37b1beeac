"""Score blocks of runs against the observations. Every source of runs is scored here.

The scores are those of ``stats.scores``. The few that every run gets are added up by one kernel, for speed.

Each site is scored against its own observations, and a run's score is the mean over the sites, as in the
basin-averaged NSE (Kratzert et al. 2019). A median would let a parameter set be as wrong as it liked at a minority of
them. An error in the quantity's units is first divided by its site's scale, and log likelihoods are added.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.glue.record import CALIBRATION, VALIDATION, GlueRecord
from residlens.glue.simulators import NOT_FINITE, is_r_function
from residlens.kernels import kernel
from residlens.stats.scales import site_scales
from residlens.stats.scores import SCORES, score_block
from residlens.stats.transforms import learn_transform
from residlens.table.columns import words

DIRECTIONS = ("higher", "lower", "log")
BUILT_IN = {"nse": "higher", "nse_var": "higher", "nae": "higher", "kge": "higher", "rmse": "lower", "loa": "higher"}
_SIMULATED = {"s", "sim", "sims", "qsim", "mod", "model", "modelled", "modeled", "estimate", "fitted", "yhat"}
_OBSERVED = {"o", "obs", "qobs", "true", "truth", "actual", "measured", "evaluation", "reference"}

Function = Callable[[np.ndarray, np.ndarray], float]
Measures = Mapping[str, tuple[Function, str] | str] | Sequence[str] | str


@dataclass(frozen=True, eq=False)
class Batch:
    """The outcome of some runs."""

    runs: np.ndarray  # their positions among the job's sets
    scores: np.ndarray | None  # as a Scorer gives them
    simulations: np.ndarray | None  # runs x the record's rows, by site and time
    failures: dict[int, str]  # by position among the job's sets

    @classmethod
    def joined(cls, batches: list["Batch"]) -> "Batch":
        """Several as one."""
        parts = ([getattr(batch, name) for batch in batches] for name in ("runs", "scores", "simulations"))
        runs, scores, simulations = (None if part[0] is None else np.concatenate(part) for part in parts)
        failures = {run: why for batch in batches for run, why in batch.failures.items()}
        return cls(np.asarray(runs), scores, simulations, failures)

    def worked(self) -> "Batch":
        """Without the failed runs."""
        good = ~np.isin(self.runs, list(self.failures))
        scores, simulations = (None if part is None else part[good] for part in (self.scores, self.simulations))
        return Batch(self.runs[good], scores, simulations, {})

    def update(self, failures: dict[int, str]) -> None:
        """Make a job's ``failures`` say what this batch says of its runs."""
        for run in self.runs.tolist() if failures else ():
            failures.pop(run, None)
        failures.update(self.failures)


def same_scores(again: Any, before: Any) -> bool:
    """Whether two arrays differ by no more than another processor's rounding."""
    return np.allclose(again, before, rtol=1e-7, atol=0, equal_nan=True)


class _Period:
    """The observations of one period, by site and time, as they are scored."""

    def __init__(self, record: GlueRecord, rows: np.ndarray, at: np.ndarray, transform: Any) -> None:
        part = record.rows.iloc[rows]
        self.at, self.site, self.transform = at, record.sites[rows], transform  # `at`: the rows in a block
        self.codes, first, self.counts = np.unique(self.site, return_index=True, return_counts=True)
        self.starts = np.append(first, len(rows))
        self.spans = [slice(start, start + count) for start, count in zip(first, self.counts, strict=True)]
        self.times, self.raw = pd.Index(part["time"]), part["observed"].to_numpy()
        self.censored = part["censored"].to_numpy()[:, None] if "censored" in part else None
        self.observed = self.raw if transform is None else transform.apply(self.raw, self.site)
        self.limits = np.ascontiguousarray(part.reindex(columns=["lower_limit", "upper_limit"]).to_numpy(float))
        self.anomaly = np.concatenate([self.observed[span] - self.observed[span].mean() for span in self.spans])
        # For each site: the mean, the variance and the mean absolute anomaly. The last two are NaN if it is constant.
        self.mean, self.variance, self.spread = np.array([_moments(self.observed[s]) for s in self.spans]).T[..., None]

    def sums(self, block: np.ndarray, at: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """The kernel's sums, as 6 x sites x runs."""
        sums = np.zeros((len(self.codes), 6, block.shape[1]))
        _add_up(block, at, self.starts, observed, self.anomaly, self.limits, sums)
        return sums.swapaxes(0, 1)


class Scorer:
    """Scores blocks of rows x runs, whose rows are the table's positions ``order``."""

    def __init__(self, record: GlueRecord, order: np.ndarray, measures: Measures | None = None) -> None:
        self.named, own = _checked(measures)
        self.functions = {
            name: (function, _takes_simulated_first(name, function)) for name, (function, _) in own.items()
        }
        self.directions = {name: way for name, way in BUILT_IN.items() if name != "loa" or "lower_limit" in record.rows}
        self.directions |= {name: "higher" if SCORES[name].direction == "higher" else "lower" for name in self.named}
        self.directions |= {name: way for name, (_, way) in own.items()}
        self.choices = self.directions, self.functions, record.transform
        place = np.zeros(len(record.rows), dtype=np.int64)
        place[order] = np.arange(len(order))
        scored = [rows for rows in map(record.scored, (CALIBRATION, VALIDATION)) if len(rows)]
        self.periods: list[_Period] = []
        self.transform, self.scales = None, np.ones(1)
        if scored:
            # The validation period's observations must not change a likelihood.
            known = np.full(len(place), np.nan)
            known[scored[0]] = record.rows["observed"].to_numpy()[scored[0]]
            sites = record.sites[record.order]
            self.transform = learn_transform(record.transform, known[record.order], sites)
            self.scales = (
                site_scales(known[record.order], sites, record.roles.unit or "") if sites.any() else self.scales
            )
            self.scales = self.scales ** {None: 1, "sqrt": 0.5, "log": 0}[record.transform]
            self.periods = [_Period(record, rows, place[rows], self.transform) for rows in scored]
        self._counted = [self._sites_with_a_score(period) for period in self.periods]

    def __call__(self, block: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        """Scores as runs x periods x (measures + 1), and why each failed run failed. A failed run has no score at all.

        The last column is the plain RMSE of all the period's rows, by which a run is known when it is made again.
        """
        scores = np.full((block.shape[1], len(self.periods), len(self.directions) + 1), np.nan)
        failures: dict[int, str] = {}
        with np.errstate(all="ignore"):
            for place, period in enumerate(self.periods):
                by_site, scores[:, place, -1], errors = self._by_site(block, period)
                for column, name in enumerate(self.directions):
                    scores[:, place, column] = self._over_sites(name, by_site[name], period, self._counted[place])
                if place == 0:  # The validation period's observations must not decide which runs count.
                    failures |= errors
        failures |= dict.fromkeys(np.flatnonzero(~np.isfinite(scores[:, :, -1]).all(axis=1)).tolist(), NOT_FINITE)
        scores[list(failures)] = scores[np.isinf(scores)] = np.nan
        return scores, failures

    def notes(self) -> list[str]:
        """How the scores were made, where that is not plain."""
        said = [] if self.transform is None else [f"{self.transform.note()} That is for the scores alone."]
        if self.periods and (sites := len(self.periods[0].codes)) > 1:
            scaled = ", and RMSE is relative to each site's spread" if (self.scales != 1).any() else ""
            said.append(
                f"Each of the {sites:,} sites is scored against its own observations. "
                f"A score is the mean over them{scaled}."
            )
            if flat := sites - int(self._counted[0]["nse"].sum()):
                said.append(f"Sites whose observations are constant have no NSE or KGE, and are left out: {flat:,}.")
        nearer = [name for name in self.named if SCORES[name].direction == "nearer"]
        return said + [f"{name} is given as its distance from {SCORES[name].best:g}." for name in nearer]

    def _by_site(self, block: np.ndarray, period: _Period) -> tuple[dict[str, np.ndarray], np.ndarray, dict[int, str]]:
        """Each measure as sites x runs; the plain RMSE; and the errors that the user's measures raised."""
        at, in_order = period.at, np.arange(len(period.at))
        if period.censored is not None:  # Beyond a detection limit, any value agrees with the observation.
            block, at, limit = block[at], in_order, period.raw[:, None]
            block = np.where((period.censored * (block - limit) > 0) & np.isfinite(block), limit, block)
        plain = sums = period.sums(block, at, period.raw)
        if self.transform is not None:
            block, at = self.transform.apply(block[at], period.site[:, None]), in_order
            sums = period.sums(block, at, period.observed)
        found = _from_sums(sums, block[at[period.starts[:-1]]], period) | {"loa": plain[2] / period.counts[:, None]}
        rmse, errors = np.sqrt(_total(plain[0]) / len(at)), dict[int, str]()
        if self.named or self.functions:
            values = block[at]
            found |= self._from_registry(values, period)
            for name in self.functions:
                found[name] = self._own(name, values, period, np.flatnonzero(np.isfinite(rmse)).tolist(), errors)
        return found, rmse, errors

    def _from_registry(self, values: np.ndarray, period: _Period) -> dict[str, np.ndarray]:
        sites = [score_block(self.named, period.observed[s], values[s], times=period.times[s]) for s in period.spans]
        found = {name: np.array([site[name] for site in sites]) for name in self.named}
        return found | {name: SCORES[name].loss(found[name]) for name in found if SCORES[name].direction == "nearer"}

    def _own(self, name: str, values: np.ndarray, period: _Period, runs: list[int], errors: dict[int, str]) -> Any:
        (function, simulated_first), found = self.functions[name], np.full((len(period.spans), values.shape[1]), np.nan)
        for run in runs:
            try:
                for site, span in enumerate(period.spans):
                    pair = period.observed[span].copy(), values[span, run].copy()
                    found[site, run] = float(function(*(pair[::-1] if simulated_first else pair)))
            except Exception as error:
                errors[run] = f"the measure {name!r} raised {type(error).__name__}: {error}"
        return found

    def _sites_with_a_score(self, period: _Period) -> dict[str, np.ndarray]:
        """Where a perfect run has no score, the observations are at fault, and the site has no say."""
        varies = np.isfinite(period.variance[:, 0])
        counted = dict.fromkeys(("nse", "nse_var", "nae"), varies) | {"kge": varies & (period.mean[:, 0] != 0)}
        counted["rmse"] = has_scale = np.isfinite(self.scales[period.codes])
        perfect = self._from_registry(period.observed[:, None], period) if self.named else {}
        return counted | {name: np.isfinite(found[:, 0]) & has_scale for name, found in perfect.items()}

    def _over_sites(self, name: str, scores: np.ndarray, period: _Period, counted: dict[str, np.ndarray]) -> Any:
        if len(self.scales) == 1:
            return scores[0]
        chosen = counted.get(name, slice(None))
        power = SCORES[name].power if name in SCORES and name not in self.functions else None
        scores = (scores / self.scales[period.codes, None] if power else scores)[chosen]
        if not len(scores):
            return np.nan
        if power == np.inf:
            return scores.max(axis=0)
        if self.directions[name] == "log":
            return _total(scores)
        return (_total(scores**power) / len(scores)) ** (1 / power) if power else _total(scores) / len(scores)


def _total(values: np.ndarray) -> np.ndarray:
    """Over the first axis, in turn: ``sum`` would round differently as the count of runs in a block changes."""
    return values.cumsum(axis=0)[-1]


def _checked(measures: Any) -> tuple[list[str], dict[str, tuple[Any, str]]]:
    """The scores that are named, beyond those that every run gets; and the user's own, with their directions."""
    if isinstance(measures, str | list | tuple | None):
        measures = dict(enumerate([measures] if isinstance(measures, str) else measures or ()))
    if not isinstance(measures, Mapping):
        raise ResidlensError("measures must be like ['log_nse', 'pbias'], or {'peak_error': (function, 'lower')}.")
    known = SCORES | BUILT_IN
    named = [one_of("A measure", given, known) for given in measures.values() if isinstance(given, str)]
    own = {name: given for name, given in measures.items() if not isinstance(given, str)}
    for name, given in own.items():
        if not (isinstance(name, str) and isinstance(given, tuple | list) and len(given) == 2 and callable(given[0])):
            raise ResidlensError(
                "Give a measure of your own with its name, and say which is better, as in "
                f"{{{name if isinstance(name, str) else 'peak_error'!r}: (function, 'lower')}}."
            )
        if name.lower() in (*BUILT_IN, *named):
            raise ResidlensError(f"The measure {name!r} is built in. Give yours another name.")
    ways = {name: (given[0], one_of(f"The direction of {name!r}", given[1], DIRECTIONS)) for name, given in own.items()}
    return [name for name in dict.fromkeys(named) if name not in BUILT_IN], ways


def _takes_simulated_first(name: str, function: Any) -> bool:
    """Go by the arguments' names, since hydroGOF's scores take (sim, obs) and most others (obs, sim)."""
    try:
        given = (
            function.through("argument_names") if is_r_function(function) else inspect.signature(function).parameters
        )
    except (TypeError, ValueError):
        return False
    names = [*given, "", ""][:2]
    first, second = map(_role, names)
    if first and first == second:
        raise ResidlensError(
            f"The measure {name!r} takes {names[0]!r} and {names[1]!r}, which leaves it unclear which is the "
            "simulation. Wrap it in a function of (observed, simulated)."
        )
    return first == "simulated" or second == "observed"


def _role(argument: str) -> str | None:
    parts = words(argument)
    simulated = any(part in _SIMULATED or part.startswith(("simul", "pred", "forecast")) for part in parts)
    observed = any(part in _OBSERVED or part.startswith("observ") for part in parts)
    return None if simulated == observed else "simulated" if simulated else "observed"


def _moments(observed: np.ndarray) -> tuple[float, float, float]:
    anomaly = observed - observed.mean()
    return observed.mean(), *((np.mean(anomaly**2), np.abs(anomaly).mean()) if np.ptp(observed) else (np.nan, np.nan))


def _from_sums(sums: np.ndarray, first: np.ndarray, period: _Period) -> dict[str, np.ndarray]:
    """Scores as sites x runs, with e = s - o. NSE, KGE and RMSE are the registry's; the others are GLUE's own.

    ``nse_var`` = 1 - var(e) / var(o), as in Beven and Binley (1992). ``nae`` = 1 - mean |e| / mean |o - mean(o)|.
    """
    squared, absolute, _, shift, shift_squared, covariance = sums / period.counts[:, None]
    variance = shift_squared - shift**2
    correlation = covariance / np.sqrt(variance * period.variance)
    mean_ratio = (first + shift) / period.mean
    distance = (correlation - 1) ** 2 + (np.sqrt(variance / period.variance) - 1) ** 2 + (mean_ratio - 1) ** 2
    return {
        "nse": 1 - squared / period.variance,
        "nse_var": (2 * covariance - variance) / period.variance,
        "nae": 1 - absolute / period.spread,
        "kge": 1 - np.sqrt(distance),
        "rmse": np.sqrt(squared),
    }


@kernel()
def _add_up(
    block: np.ndarray,
    at: np.ndarray,
    starts: np.ndarray,
    observed: np.ndarray,
    anomaly: np.ndarray,
    limits: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sums as sites x 6 x runs, with runs innermost. Moments are about a run's first value there, to keep digits."""
    for site in range(len(sums)):
        own, first = sums[site], block[at[starts[site]]]
        squared, absolute, inside, shifts, shifts_squared, products = own[0], own[1], own[2], own[3], own[4], own[5]
        for row in range(starts[site], starts[site + 1]):
            values, seen, apart = block[at[row]], observed[row], anomaly[row]
            low, high = limits[row, 0], limits[row, 1]
            for run in range(len(values)):
                error = values[run] - seen
                squared[run] += error * error
                absolute[run] += abs(error)
            for run in range(len(values)):
                shift = values[run] - first[run]
                shifts[run] += shift
                shifts_squared[run] += shift * shift
                products[run] += shift * apart
            if low <= high:
                for run in range(len(values)):
                    inside[run] += (values[run] >= low) & (values[run] <= high)
