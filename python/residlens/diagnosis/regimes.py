"""Cluster a diagnosis's contributions, and describe each regime in time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlens.clusters import SMALLEST_SHARE, Clustering, cluster, timing
from residlens.clusters.regimes import describe_regimes, described_rows
from residlens.clusters.rules import conditions_on
from residlens.clusters.sweep import assign
from residlens.diagnosis.error_model import Fit, Probe
from residlens.diagnosis.options import Options
from residlens.features.bases import most_telling
from residlens.features.inputs import Inputs, past_terms
from residlens.stats.autocorrelation import mean_by_time
from residlens.stats.bootstrap import block_length

COLUMNS = [
    *("rows", "share_of_time", "share_of_error", "mean_residual", "rmse", "share_too_high", "drivers"),
    *("rule", "rule_accuracy", "rule_precision", "rule_recall", "rule_phi", "when", "peak_hour", "stability"),
    *("example_site", "example_start", "example_end"),
]
_RARE_EVENTS = 0.7  # of the contributions' sum of squares
_FEWEST_RARE_ROWS, _FEWEST_EPISODES = 10, 3
_PENALTY = 0.02  # Trees turn a smooth error into many small steps, which would each pass for a regime.
_RARE_REGIME = 0.05  # of the rows


@dataclass(frozen=True, eq=False)
class Regimes:
    """The clustering, its description, and how well rows of unseen periods are assigned."""

    clustering: Clustering | None
    table: pd.DataFrame
    confusion: pd.DataFrame | None = None


def no_regimes() -> Regimes:
    """Where there is no pattern to divide."""
    return Regimes(None, pd.DataFrame(columns=COLUMNS, index=pd.Index([], name="regime", dtype=int)))


def find_regimes(inputs: Inputs, fit: Fit, options: Options) -> Regimes:
    """Cluster, then say of each regime how large it is, when it occurs and what goes with it."""
    run, points = inputs.run, fit.contributions if fit.points is None else fit.points
    if not np.ptp(points.to_numpy(), axis=0).any():
        return no_regimes()
    smallest = 0.0 if options.paper else _smallest_share(points.to_numpy())
    choice = {"clusters": options.clusters, "algorithm": options.algorithm, "seed": options.seed}
    found = cluster(points, smallest=smallest, penalty=0.0 if options.paper else _PENALTY, **choice)
    if len(found.centres) < 2:
        return no_regimes()
    labels, moment = found.labels.to_numpy(), np.unique(run.tick[run.paired], return_inverse=True)[1]
    table = describe_regimes(
        found,
        fit.contributions,
        run.residual[run.paired],
        lambda name, some: _conditions(inputs, fit, name, some, labels[some]),
        points=points.to_numpy(),
        moment=moment,
        block=block_length(mean_by_time(fit.predicted, moment)),
        smallest=smallest,
        seed=options.seed,
    )
    table = table.join(_in_time(inputs, found, points.to_numpy(), described_rows(labels, options.seed)))
    return Regimes(found, table[COLUMNS], None if fit.probe is None else _confusion(fit.probe, found))


def _smallest_share(points: np.ndarray) -> float:
    """How small a regime may be. Rare events that recur, and hold most of the predicted error, are no outliers."""
    squares = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    order = np.argsort(-squares)
    rare = np.sort(order[: np.searchsorted(np.cumsum(squares[order]), _RARE_EVENTS * squares.sum()) + 1])
    episodes = 1 + np.sum(np.diff(rare) > 3)
    if not _FEWEST_RARE_ROWS <= len(rare) < SMALLEST_SHARE * len(points) or episodes < _FEWEST_EPISODES:
        return SMALLEST_SHARE
    return max(_FEWEST_RARE_ROWS, len(rare) / 2) / len(points)


def telling_past(inputs: Inputs, fit: Fit, name: str, rows: np.ndarray) -> pd.Series | None:
    """The lag or window that a driver's contribution follows best, in its units; None for its current value."""
    past = inputs.past(name, inputs.run.paired[rows], past_terms(fit.lags))
    best = most_telling(past, fit.contributions[name].to_numpy()[rows])
    return _in_units(inputs, fit, name, past, best) if best else None


def _in_units(inputs: Inputs, fit: Fit, name: str, past: np.ndarray, column: int) -> pd.Series:
    centre, scale = inputs.coding.scaling[name]
    values = centre + scale * past[:, column]  # Scaled values are rounded, which would leave a zero a little off.
    return pd.Series(
        np.where(np.abs(values) < 1e-8 * abs(scale), 0, values),
        name=inputs.term_text(name, past_terms(fit.lags)[column - 1]),
    )


def _pasts_for_rules(inputs: Inputs, fit: Fit, name: str, rows: np.ndarray, labels: np.ndarray) -> list[pd.Series]:
    """The lag or window that the contribution follows, and those that best mark out rare regimes, such as floods."""
    past = inputs.past(name, inputs.run.paired[rows], past_terms(fit.lags))
    scores = (past - past.mean(axis=0)) / np.maximum(past.std(axis=0), 1e-12)
    columns = {most_telling(past, fit.contributions[name].to_numpy()[rows])}
    rare = [member for regime in np.unique(labels)[-3:] if (member := labels == regime).mean() < _RARE_REGIME]
    columns |= {int(np.abs(scores[member].mean(axis=0)).argmax()) for member in rare}
    return [_in_units(inputs, fit, name, past, column) for column in sorted(columns - {0})]


def _conditions(
    inputs: Inputs, fit: Fit, name: str, some: np.ndarray, labels: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    run, rows = inputs.run, inputs.run.paired[some]
    if name in run.drivers:
        yield from conditions_on(name, run.drivers[name].iloc[rows])
    for past in _pasts_for_rules(inputs, fit, name, some, labels) if name in inputs.values else []:
        yield from conditions_on(str(past.name), past)
    if name in inputs.coding.cycles:
        yield from timing.spans(run.times[rows], inputs.coding.cycles[name])
    if name == run.roles.site:
        sites = pd.Series(run.sites[rows])
        yield from conditions_on(name, sites.astype(float) if timing.are_places(sites.cat.categories) else sites)


def _in_time(inputs: Inputs, found: Clustering, points: np.ndarray, some: np.ndarray) -> pd.DataFrame:
    run, cycles, labels = inputs.run, list(inputs.coding.cycles.values()), found.labels.to_numpy()
    times, sites = run.times[run.paired], pd.Series(run.sites[run.paired], name=run.roles.site)
    distance = np.linalg.norm(points - found.centres.to_numpy()[labels - 1], axis=1)
    described = {}
    for regime in found.centres.index:
        member = labels == regime
        typical = member & (distance <= np.median(distance[member]))
        first, last = timing.typical_period(typical, times, run.site[run.paired], run.roles.step, cycles)
        described[regime] = {
            "when": timing.when(member[some], times[some], cycles, sites[some] if sites.nunique() > 1 else None),
            "peak_hour": timing.peak_hour(times[member]) if run.roles.dated and times.hour.nunique() > 1 else np.nan,
            "example_site": sites[first],
            "example_start": times[first],
            "example_end": times[last],
        }
    return pd.DataFrame.from_dict(described, orient="index")


def _confusion(probe: Probe, found: Clustering) -> pd.DataFrame:
    """A period's regimes by the members that trained on it (rows), against those given to it as new data (columns).

    As new data it gets the one member that never saw it, and is matched only with rows of other periods.
    """
    regimes, labels = found.centres.index, found.labels.to_numpy()[probe.rows]
    counts = np.zeros((len(regimes), len(regimes)), dtype=int)
    unseen = probe.contributions[probe.period, np.arange(len(labels))]
    for period in np.unique(probe.period):
        held = probe.period == period
        seen = np.delete(probe.contributions[:, held], period, axis=0).mean(axis=0)
        known = found.predict(pd.DataFrame(seen, columns=found.centres.columns))
        np.add.at(counts, (known - 1, assign(unseen[held], unseen[~held], labels[~held], found.algorithm) - 1), 1)
    return pd.DataFrame(counts, index=regimes.rename("regime"), columns=regimes.rename("assigned"))
