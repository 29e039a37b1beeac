"""Scored runs, their likelihoods and their behavioural ensemble: three results, each of which leads to the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, fraction, listing, one_of, whole_number
from residlens.glue import weighting
from residlens.glue.bounds import Request, RunSource, coverage, through_time
from residlens.glue.directions import UNKNOWN, known_direction
from residlens.glue.distribution import Distribution, central, distribution
from residlens.glue.measures import Batch, Scorer
from residlens.glue.quantiles import as_numbers, checked_levels
from residlens.glue.record import WARMUP, GlueRecord, make_record
from residlens.glue.sensitivity import sensitivity
from residlens.glue.weighting import effective_size
from residlens.result import Result
from residlens.stats.scores import SCORES

if TYPE_CHECKING:  # These load scikit-learn and XGBoost, which most jobs never need.
    from residlens.glue.explanation import LikelihoodExplanation
    from residlens.glue.ways import Ways

_BOUNDS = ["lowest", "lower", "median", "upper", "highest"]


@dataclass(frozen=True, eq=False, repr=False)
class Runs(Result):
    """Parameter sets and their scores, one row for each run. A failed run has no scores, and is in ``failures``.

    A likelihood or a variable is chosen by its name, or by its column's number, counting from 1.
    """

    parameters: pd.DataFrame
    scores: pd.DataFrame  # on the calibration period
    directions: dict[str, str]  # by measure: "higher" or "lower" is better, or it is a "log" likelihood, or "unknown"
    failures: pd.Series  # the reason, by run
    validation_scores: pd.DataFrame | None = None
    variables: pd.DataFrame | None = None  # single outputs that another program wrote
    structure: pd.Series | None = None  # of each run, after pooling
    log: list[str] = field(default_factory=list)  # the parameters on a log scale
    settings: dict[str, Any] = field(default_factory=dict)
    _record: GlueRecord | None = None
    _sources: list[RunSource] = field(default_factory=list)  # one for each structure
    assumed: list[str] = field(default_factory=list)  # the scores whose direction comes from their name alone

    view = "glue.runs"

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def failed(self) -> int:
        """How many runs failed."""
        return len(self.failures)

    def best(self, measure: str | int | None = None) -> Any:
        """The label of the run with the best score, or None if no run has one."""
        name = self.measure(measure)
        scores, way = self.scores[name].dropna(), known_direction(name, self.directions[name])
        return None if scores.empty else scores.idxmin() if way == "lower" else scores.idxmax()

    def measure(self, chosen: Any = None) -> str:
        """The name of a measure; by default the first."""
        if isinstance(chosen, str) and chosen.lower() in SCORES.keys() - map(str.lower, self.scores) and self._sources:
            raise ResidlensError(f"These runs were not scored by {chosen}. Make them with measures=[{chosen!r}].")
        return _column("The likelihood measure", 1 if chosen is None else chosen, list(self.scores))

    def likelihood(
        self, measure: Any = None, threshold: float | None = None, *, top: float | None = None
    ) -> "Likelihood":
        """The runs' likelihoods: zero for a score beyond ``threshold``, or outside the best share ``top``.

        ``measure`` is one of ``scores``, or a ``Likelihood``, or one number for each run, where higher is better.
        """
        return _thresholded(self, measure, threshold, top)

    def transform(self, likelihood: Any, kind: str, parameter: float | None = None) -> "Likelihood":
        """Transform a measure or a likelihood. ``thresh`` and ``norm`` act on the scores in their own units."""
        return _transformed(self, likelihood, kind, parameter)

    def combine(self, first: Any, second: Any, how: str = "bayes", w1: float = 1, w2: float = 1) -> "Likelihood":
        """Combine two measures or likelihoods by ``bayes``, ``weights``, ``fuzzyuni`` or ``fuzzyint``."""
        return _combined(self.likelihood(first), self.likelihood(second), how, w1, w2)

    def behavioural(
        self,
        measure: Any = None,
        threshold: float | None = None,
        *,
        top: float | None = None,
        level: float = 0.9,
        scheduler: Any = None,
    ) -> "Behavioural":
        """The runs that have a likelihood, with their weights and their bounds at ``level``."""
        likelihood = self.likelihood(measure, threshold, top=top)
        return _ensemble(likelihood, likelihood._weights(), fraction("level", level), scheduler)

    def distribution(self, likelihood: Any, variable: Any, *, level: float = 0.9) -> Distribution:
        """The likelihood-weighted distribution of a variable or a parameter, or of one number for each run."""
        chosen = self.likelihood(likelihood)
        return distribution(self.variable(variable), chosen._weights(), chosen.name, level)

    def explain(self, likelihood: Any = None, *, seed: int = 0) -> "LikelihoodExplanation":
        """Share out each run's likelihood among its parameters, through trees that learn it."""
        from residlens.glue.explanation import explain_likelihood

        chosen, worked = self.likelihood(likelihood), ~self.parameters.index.isin(self.failures.index)
        return explain_likelihood(self.parameters[worked], chosen.values[worked], chosen.name, seed)

    def variable(self, chosen: Any) -> pd.Series:
        """One of ``variables`` or ``parameters``. A number counts along the variables."""
        if not isinstance(chosen, str | Real):
            return self._by_run("The variable", chosen)
        columns = {} if self.variables is None else dict(self.variables.items())
        if isinstance(chosen, str):
            columns = dict(self.parameters.items()) | columns
        return columns[_column("The variable", chosen, list(columns))]

    def with_model(self, model: Any) -> "Runs":
        """These runs with their model attached again. For pooled runs, give a dict by structure."""
        if self.structure is None:
            return replace(self, _sources=[source.using(model) for source in self._sources])
        names = list(self.structure.cat.categories)
        if not isinstance(model, Mapping):
            raise ResidlensError(f"Give a dict of models by structure: {listing(names)}.")
        given = {one_of("A structure", name, names): one for name, one in model.items()}
        pairs = zip(names, self._sources, strict=False)
        return replace(self, _sources=[old.using(given[name]) if name in given else old for name, old in pairs])

    def summary(self) -> dict[str, Any]:
        """The counts of runs, and each measure's best score."""
        return super().summary() | {"runs": len(self), "failed": self.failed, "best_scores": self._best_scores()}

    def _best_scores(self) -> dict[str, Any]:
        return {
            name: self.scores[name].get(self.best(name)) for name in self.scores if self.directions[name] != UNKNOWN
        }

    def _by_run(self, what: str, given: Any) -> pd.Series:
        index = self.parameters.index
        if isinstance(given, pd.Series) and len(given) == len(index) and index.isin(given.index).all():
            given = given.reindex(index)
        values = as_numbers(what, given)
        if values.shape != (len(self),):
            raise ResidlensError(f"{what} must have one value for each of {len(self):,} runs, not {values.shape}.")
        return pd.Series(values, index, name=getattr(given, "name", None) or "variable")


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood(Result):
    """``values`` are finite and not negative. ``before`` holds the scores or likelihoods that they came from."""

    name: str
    values: pd.Series
    before: list[pd.Series]
    measures: list[str]  # the runs' scores that these go back to
    _runs: Runs
    _logs: np.ndarray | None = None  # from a log likelihood, whose values underflow
    _errors: np.ndarray | None = None  # the scores that passed, if lower is better and nothing else was done to them

    view = "glue.likelihood"

    @property
    def effective_size(self) -> float:
        """How many equally weighted runs these are worth."""
        return effective_size(self._weights()) if self.values.any() else 0.0

    @property
    def origins(self) -> list[pd.Series]:
        """The scores that these go back to, before any threshold or transform."""
        return [self._runs.scores[name] for name in self.measures] or self.before

    def transform(self, kind: str, parameter: float | None = None) -> "Likelihood":
        """As ``Runs.transform``."""
        return self._runs.transform(self, kind, parameter)

    def combine(self, other: Any, how: str = "bayes", w1: float = 1, w2: float = 1) -> "Likelihood":
        """As ``Runs.combine``."""
        return self._runs.combine(self, other, how, w1, w2)

    def behavioural(self, threshold: float | None = None, **options: Any) -> "Behavioural":
        """As ``Runs.behavioural``."""
        return self._runs.behavioural(self, threshold, **options)

    def _weights(self) -> pd.Series:
        """Weights that sum to 1. Structures are equally likely beforehand, however many runs each was given."""
        if not self.values.any():
            raise ResidlensError(f"No run is behavioural under {self.name}. {self._nearest()}")
        values = self.values / self.values.max()
        if self._runs.structure is not None:
            codes = self._runs.structure.cat.codes.to_numpy()
            values = values / np.bincount(codes)[codes]
        weights = (values / values.sum()).rename("weight")
        return weights[weights > 0]

    def _nearest(self) -> str:
        runs, parts = self._runs, []
        if runs.failed == len(runs):
            return f"All {len(runs):,} runs failed; the first gave {runs.failures.iloc[0]}."
        for scores in self.origins:
            best = scores.min() if runs.directions.get(str(scores.name)) == "lower" else scores.max()
            if np.isnan(best):
                return f"{scores.name} is undefined for every run, as when the observations are constant."
            parts.append(f"The best {scores.name} is {best:.4g}.")
        return f"{' '.join(parts)} Relax the threshold, widen the ranges, make more runs, or reject the model."


@dataclass(frozen=True, eq=False, repr=False)
class Behavioural(Result):
    """Behavioural runs. ``bounds`` and ``coverage`` are None where the runs came with no simulations."""

    likelihood: str
    level: float
    weights: pd.Series  # by behavioural run; they sum to 1
    parameters: pd.DataFrame
    scores: pd.DataFrame
    effective_size: float
    sensitivity: pd.DataFrame  # by parameter, the most sensitive first
    structures: pd.DataFrame | None  # after pooling: each one's runs, behavioural runs and weight
    bounds: pd.DataFrame | None  # by the table's row: time, site, observed, period, then lowest ... highest
    coverage: pd.DataFrame | None  # by period
    _likelihood: Likelihood

    view = "glue.ensemble"

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def runs(self) -> Runs:
        """All the runs that these were chosen from."""
        return self._likelihood._runs

    def quantiles(
        self, levels: Any = (0.05, 0.5, 0.95), *, table: pd.DataFrame | None = None, scheduler: Any = None
    ) -> pd.DataFrame:
        """Weighted quantiles, with a row for each row of the table and a column for each level.

        With ``table``, the behavioural sets are run on that forcing, from the model's initial state.
        """
        asked, (record, bounds) = checked_levels(levels), self._series()
        known = dict(zip([0, *central(self.level), 1], _BOUNDS, strict=True))
        if table is None and all(level in known for level in asked):
            return bounds[[known[level] for level in asked]].set_axis(asked, axis=1)
        if table is not None:
            record = make_record(table, time=record.roles.time, site=record.roles.site, needs=())
        requests = _requests(self.runs, self.weights, record, scheduler)
        return pd.DataFrame(through_time(requests, self.weights.to_numpy(), asked), record.rows.index, asked)

    def explain(self, *, seed: int = 0) -> "LikelihoodExplanation":
        """Share out the likelihood of all the runs among the parameters."""
        return self.runs.explain(self._likelihood, seed=seed)

    def distribution(self, variable: Any) -> Distribution:
        """The weighted distribution of a variable or a parameter, or of one number for each of all the runs."""
        return distribution(self.runs.variable(variable), self.weights, self.likelihood, self.level)

    def cluster(self, *, seed: int = 0) -> "Ways":
        """Group these parameter sets into distinct ways of fitting well."""
        from residlens.glue.ways import ways

        if self.structures is not None:
            raise ResidlensError("Pooled structures have different parameters. Cluster each structure's own ensemble.")
        return ways(self.runs.parameters, self.weights, self.runs.log, seed)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """As ``Result.plot``. Without simulations there is no hydrograph, so the dotty plots are the default."""
        return super().plot("dotty" if kind is None and self.bounds is None else kind, ax, **options)

    def with_model(self, model: Any) -> "Behavioural":
        """As ``Runs.with_model``."""
        return replace(self, _likelihood=replace(self._likelihood, _runs=self.runs.with_model(model)))

    def to_run_table(self) -> pd.DataFrame:
        """The table that ``diagnose`` reads: the weighted median as ``simulated``, and the range of these runs."""
        record, bounds = self._series()
        roles, envelope = record.roles, ("behavioural_lowest", "behavioural_highest")
        own = {name: bounds[name] for name in ("time", "site") if name in bounds}
        own["observed"] = bounds["observed"].mask((bounds["period"] == WARMUP).to_numpy())
        own |= {"simulated": bounds["median"], envelope[0]: bounds["lowest"], envelope[1]: bounds["highest"]}
        spent = {roles.time, roles.site, roles.observed, roles.simulated, *record.limit_columns}
        drivers = {name: column for name, column in record.table.items() if name not in spent | set(own)}
        table = pd.DataFrame({name: column.array for name, column in (own | drivers).items()}, bounds.index)
        units = roles.units | (dict.fromkeys(("observed", "simulated"), roles.unit) if roles.unit else {})
        warmup = int((bounds["period"] == WARMUP).sum())
        notes = [f"The {warmup:,} rows of the warm-up are left out, as if they had no observation."] if warmup else []
        table.attrs = {"envelope": envelope, "units": units, "notes": notes}
        return table

    def runs_table(self) -> pd.DataFrame:
        """Every run's parameters, scores, weight, and reason for failing."""
        runs = self.runs
        later = None if runs.validation_scores is None else runs.validation_scores.add_prefix("validation_")
        weights, reasons = (
            self.weights.reindex(runs.scores.index, fill_value=0),
            runs.failures.reindex(runs.scores.index),
        )
        parts = [
            runs.structure,
            runs.parameters,
            runs.scores,
            later,
            runs.variables,
            weights,
            reasons.rename("failure"),
        ]
        return pd.concat(parts, axis=1).rename_axis("run")

    def summary(self) -> dict[str, Any]:
        """The counts, the effective sample size, the coverage and the sensitivities."""
        shown = ("likelihood", "level", "effective_size", "coverage", "sensitivity", "structures")
        own = {"findings": self.findings(), "behavioural": len(self)}
        return self.runs.summary() | own | {name: getattr(self, name) for name in shown}

    def _series(self) -> tuple[GlueRecord, pd.DataFrame]:
        if self.bounds is None or self.runs._record is None:
            raise ResidlensError(
                "These runs came with no simulations, so they have no time series. Give from_tables the simulations, "
                "or use .distribution(variable) for a single variable."
            )
        return self.runs._record, self.bounds


def _column(what: str, chosen: Any, names: list[str]) -> str:
    if not names:
        raise ResidlensError(f"{what} cannot be found: these runs have none. Name its column when reading them.")
    if isinstance(chosen, str):
        return chosen if chosen in names else one_of(what, chosen, names)
    return names[whole_number(f"{what}, counted along {listing(names)},", chosen, 1, len(names)) - 1]


def scored_runs(
    parameters: pd.DataFrame, done: Batch, score: Scorer, record: GlueRecord, source: RunSource, **more: Any
) -> Runs:
    """Runs from the scorer's arrays."""
    found, names = np.asarray(done.scores).swapaxes(0, 1), list(score.directions)
    scores, later, *_ = *(pd.DataFrame(part[:, :-1], parameters.index, names) for part in found), None
    failed = sorted(done.failures)
    failures = pd.Series([done.failures[run] for run in failed], parameters.index[failed], object, "reason")
    record, source = replace(record, notes=score.notes() + record.notes), replace(source, checks=found[0, :, -1].copy())
    return Runs(parameters, scores, score.directions, failures, later, _record=record, _sources=[source], **more)


def _thresholded(runs: Runs, given: Any, threshold: float | None, top: float | None) -> Likelihood:
    """As ``Runs.likelihood``."""
    if threshold is not None and top is not None:
        raise ResidlensError("Give threshold or top, but not both.")
    if isinstance(given, Likelihood) and given._runs is runs and threshold is None and top is None:
        return given
    scores, direction, measures = _scores(runs, given)
    if top is not None and scores.notna().any():
        ranked = np.sort(scores.dropna())[:: 1 if direction == "lower" else -1]
        threshold = ranked[-1 if top == 1 else max(round(fraction("top", top) * len(ranked)), 1) - 1]
    elif threshold is None and scores.name == "loa" and not isinstance(given, Likelihood):
        threshold = 1.0
    threshold = None if threshold is None else weighting.one_number("threshold", threshold)
    values = weighting.from_scores(scores.to_numpy(), direction, threshold)
    passed = weighting.passing(scores.to_numpy(), direction, threshold)
    logs, errors = (scores if direction == way else None for way in ("log", "lower"))
    if isinstance(given, Likelihood):
        logs, errors = given._logs, given._errors
    if direction == "higher" and (isinstance(given, Likelihood) or not measures):
        values[~(scores > 0)] = 0  # A likelihood of zero stays zero, whatever the threshold.
    name = str(scores.name)
    if threshold is not None:
        # A threshold on a likelihood is not in the units of its measure, and must not read as if it were.
        name = f"L({name})" if isinstance(given, Likelihood) and not name.endswith(")") else name
        name += f" {'≤' if direction == 'lower' else '≥'} {threshold:.6g}"
    return replace(
        _made(runs, name, values, [scores], measures),
        _logs=None if logs is None else np.where(passed, logs, -np.inf),
        _errors=None if errors is None else np.where(passed, errors, np.nan),
    )


def _transformed(runs: Runs, given: Any, kind: str, parameter: float | None) -> Likelihood:
    """As ``Runs.transform``."""
    kind = one_of("transform", kind, weighting.TRANSFORMS)
    if kind == "thresh":
        return _thresholded(runs, given, weighting.one_number("The threshold", parameter), None)
    scores, direction, measures = _scores(runs, given)
    if kind == "norm":
        values = weighting.transform(-scores if direction == "lower" else scores, kind)
        return _made(runs, f"norm({scores.name})", values, [scores], measures)
    plain, logs = _thresholded(runs, given, None, None), None
    parameter = weighting.one_number(f"The parameter of the transform {kind!r}", parameter)
    if kind == "power" and parameter > 0 and plain._logs is not None:
        logs = parameter * plain._logs
    elif kind == "exp" and parameter < 0 and plain._errors is not None:
        logs = np.where(np.isnan(plain._errors), -np.inf, parameter * plain._errors)
    # A negative power of an error is Beven and Binley's likelihood. Ours is already the error's inverse.
    size = abs(parameter) if kind == "power" and plain._errors is not None else parameter
    values = weighting.transform(plain.values, kind, size) if logs is None else weighting.from_logs(logs)
    return _made(runs, f"{kind}({scores.name}, {parameter:g})", values, [scores], measures, logs)


def _combined(one: Likelihood, other: Likelihood, how: str, w1: float, w2: float) -> Likelihood:
    """As ``Runs.combine``."""
    how, logs = one_of("The combination", how, weighting.COMBINATIONS), None
    if how == "bayes" and (one._logs is not None or other._logs is not None):
        with np.errstate(divide="ignore"):
            logs = np.add(*(np.log(p.values.to_numpy()) if p._logs is None else p._logs for p in (one, other)))
    values = weighting.combine(one.values, other.values, how, w1, w2) if logs is None else weighting.from_logs(logs)
    parts = [part.values.rename(f"L({part.name})") for part in (one, other)]
    measures = list(dict.fromkeys(one.measures + other.measures))
    return _made(one._runs, f"{how}({one.name}, {other.name})", values, parts, measures, logs)


def _made(
    runs: Runs, name: str, values: np.ndarray, before: list[pd.Series], measures: list[str], logs: Any = None
) -> Likelihood:
    return Likelihood(name, pd.Series(values, runs.parameters.index, name="likelihood"), before, measures, runs, logs)


def _scores(runs: Runs, given: Any) -> tuple[pd.Series, str, list[str]]:
    """Whatever stands for a measure, as named values, their direction, and the runs' scores that they go back to."""
    if isinstance(given, pd.Series) and given.name in runs.scores and given.equals(runs.scores[given.name]):
        given = given.name
    if isinstance(given, str | Real | None):
        name = runs.measure(given)
        return runs.scores[name], known_direction(name, runs.directions[name]), [name]
    name, direction, measures = "likelihood", "higher", []
    if isinstance(given, Likelihood):
        if not given._runs.parameters.equals(runs.parameters):
            raise ResidlensError(
                f"The likelihood {given.name} is of other parameter sets. Run the same ones, with parameters=."
            )
        measures = given.measures if given._runs.scores.equals(runs.scores) else []
        name, given = given.name, given.values
    elif isinstance(given, pd.Series) and (later := runs.validation_scores) is not None and given.name in later:
        direction = runs.directions.get(str(given.name), direction) if given.equals(later[given.name]) else direction
    values = runs._by_run("The likelihood", given).rename(name)
    return values.mask(values.index.isin(runs.failures.index)), direction, measures


def _ensemble(likelihood: Likelihood, weights: pd.Series, level: float, scheduler: Any) -> Behavioural:
    """Describe the runs that have ``weights``."""
    runs, bounds, held = likelihood._runs, None, None
    if (record := runs._record) is not None:
        runs = replace(runs, _sources=[request.holding() for request in _requests(runs, weights, record, scheduler)])
        found = through_time(_requests(runs, weights, record, scheduler), weights.to_numpy(), [0, *central(level), 1])
        bounds = record.rows.assign(**dict(zip(_BOUNDS, found.T, strict=True)))
        held = coverage(bounds, record)
    parameters, scores = runs.parameters.loc[weights.index], runs.scores.loc[weights.index]
    table, structures = sensitivity(runs.parameters, weights, central(level)), _structures(runs, weights)
    size, chosen = effective_size(weights), replace(likelihood, _runs=runs)
    return Behavioural(chosen.name, level, weights, parameters, scores, size, table, structures, bounds, held, chosen)


def _requests(runs: Runs, weights: pd.Series, record: GlueRecord, scheduler: Any) -> list[Request]:
    """The behavioural runs of each structure. Pooled runs lie structure by structure, so the order is the weights'."""
    codes = np.zeros(len(runs), int) if runs.structure is None else runs.structure.cat.codes.to_numpy()
    chosen, requests = runs.parameters.index.isin(weights.index), []
    for code, source in enumerate(runs._sources):
        own = chosen & (codes == code)
        places, is_new = np.flatnonzero(chosen[codes == code]), record is not runs._record
        requests.append(Request(source, places, runs.parameters[own], record, is_new, scheduler))
    return requests


def _structures(runs: Runs, weights: pd.Series) -> pd.DataFrame | None:
    if runs.structure is None:
        return None
    groups = weights.reindex(runs.structure.index).groupby(runs.structure, observed=False)
    return groups.agg(runs="size", behavioural="count", weight="sum").rename(index=str)
