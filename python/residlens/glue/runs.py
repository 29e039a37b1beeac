"""Scored runs, from which behavioural ensembles are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.errors import ResidlensError, fraction, listing, one_of, whole_number
from residlens.glue import choice
from residlens.glue.distribution import Distribution, distribution
from residlens.glue.ensemble import Behavioural, ensemble
from residlens.glue.jobs import ScoredRuns
from residlens.glue.likelihood import Likelihood
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import GlueRecord
from residlens.glue.sources import RunSource
from residlens.result import Result

if TYPE_CHECKING:
    from residlens.glue.explanation import LikelihoodExplanation


@dataclass(frozen=True, eq=False, repr=False)
class Runs(Result):
    """Parameter sets and their scores, one row for each run. A failed run has no scores, and is in ``failures``.

    A likelihood or a variable is chosen by its name, or by its column's number, counting from 1.
    """

    parameters: pd.DataFrame
    scores: pd.DataFrame  # on the calibration period
    directions: dict[str, str]  # by measure: "higher" or "lower" is better, or it is a "log" likelihood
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
        scores = self.scores[name].dropna()
        return None if scores.empty else scores.idxmin() if self.directions[name] == "lower" else scores.idxmax()

    def measure(self, chosen: Any = None) -> str:
        """The name of a measure; by default the first."""
        return _column("The likelihood measure", 1 if chosen is None else chosen, list(self.scores))

    def likelihood(
        self, measure: Any = None, threshold: float | None = None, *, top: float | None = None
    ) -> Likelihood:
        """The runs' likelihoods: zero for a score beyond ``threshold``, or outside the best share ``top``.

        ``measure`` is one of ``scores``, or a ``Likelihood``, or one number for each run, where higher is better.
        """
        return choice.thresholded(self, measure, threshold, top)

    def transform(self, likelihood: Any, kind: str, parameter: float | None = None) -> Likelihood:
        """Transform a measure or a likelihood. ``thresh`` and ``norm`` act on the scores in their own units."""
        return choice.transformed(self, likelihood, kind, parameter)

    def combine(self, first: Any, second: Any, how: str = "bayes", w1: float = 1, w2: float = 1) -> Likelihood:
        """Combine two measures or likelihoods by ``bayes``, ``weights``, ``fuzzyuni`` or ``fuzzyint``."""
        return choice.combined(self.likelihood(first), self.likelihood(second), how, w1, w2)

    def behavioural(
        self,
        measure: Any = None,
        threshold: float | None = None,
        *,
        top: float | None = None,
        level: float = 0.9,
        scheduler: Any = None,
    ) -> Behavioural:
        """The runs that have a likelihood, with their weights and their bounds at ``level``."""
        likelihood = self.likelihood(measure, threshold, top=top)
        return ensemble(likelihood, likelihood._weights(), fraction("level", level), scheduler)

    def distribution(self, likelihood: Any, variable: Any, *, level: float = 0.9) -> Distribution:
        """The likelihood-weighted distribution of a variable or a parameter, or of one number for each run."""
        chosen = self.likelihood(likelihood)
        return distribution(self.variable(variable), chosen._weights(), chosen.name, level)

    def explain(self, likelihood: Any = None, *, seed: int = 0) -> "LikelihoodExplanation":
        """Share out each run's likelihood among its parameters, through trees that learn it."""
        from residlens.glue.explanation import explain_likelihood

        return explain_likelihood(self, self.likelihood(likelihood), seed)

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
        best = {name: self.scores[name].get(self.best(name)) for name in self.scores}
        return super().summary() | {"runs": len(self), "failed": self.failed, "best_scores": best}

    def _by_run(self, what: str, given: Any) -> pd.Series:
        index = self.parameters.index
        if isinstance(given, pd.Series) and len(given) == len(index) and index.isin(given.index).all():
            given = given.reindex(index)
        values = as_numbers(what, given)
        if values.shape != (len(self),):
            raise ResidlensError(f"{what} must have one value for each of {len(self):,} runs, not {values.shape}.")
        return pd.Series(values, index, name=getattr(given, "name", None) or "variable")


def _column(what: str, chosen: Any, names: list[str]) -> str:
    if not names:
        raise ResidlensError(f"{what} cannot be found: these runs have none. Name its column when reading them.")
    if isinstance(chosen, str):
        return chosen if chosen in names else one_of(what, chosen, names)
    return names[whole_number(f"{what}, counted along {listing(names)},", chosen, 1, len(names)) - 1]


def scored_runs(
    parameters: pd.DataFrame,
    done: ScoredRuns,
    directions: dict[str, str],
    record: GlueRecord,
    source: RunSource,
    **more: Any,
) -> Runs:
    """Runs from the scorer's arrays."""
    scores, *later = (pd.DataFrame(part, parameters.index, list(directions)) for part in done.scores.swapaxes(0, 1))
    failed = sorted(done.failures)
    failures = pd.Series([done.failures[run] for run in failed], parameters.index[failed], object, "reason")
    return Runs(
        parameters, scores, directions, failures, later[0] if later else None, _record=record, _sources=[source], **more
    )
