"""From a choice of measure, threshold, transform and combination to a likelihood, with each measure's direction."""

from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, fraction, one_of
from residlens.glue import weighting
from residlens.glue.directions import refuse_signed
from residlens.glue.likelihood import Likelihood

if TYPE_CHECKING:
    from residlens.glue.runs import Runs


def thresholded(runs: "Runs", given: Any, threshold: float | None, top: float | None) -> Likelihood:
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


def transformed(runs: "Runs", given: Any, kind: str, parameter: float | None) -> Likelihood:
    """As ``Runs.transform``."""
    kind = one_of("transform", kind, weighting.TRANSFORMS)
    if kind == "thresh":
        return thresholded(runs, given, weighting.one_number("The threshold", parameter), None)
    scores, direction, measures = _scores(runs, given)
    if kind == "norm":
        values = weighting.transform(-scores if direction == "lower" else scores, kind)
        return _made(runs, f"norm({scores.name})", values, [scores], measures)
    plain, logs = thresholded(runs, given, None, None), None
    parameter = weighting.one_number(f"The parameter of the transform {kind!r}", parameter)
    if kind == "power" and parameter > 0 and plain._logs is not None:
        logs = parameter * plain._logs
    elif kind == "exp" and parameter < 0 and plain._errors is not None:
        logs = np.where(np.isnan(plain._errors), -np.inf, parameter * plain._errors)
    # A negative power of an error is Beven and Binley's likelihood. Ours is already the error's inverse.
    size = abs(parameter) if kind == "power" and plain._errors is not None else parameter
    values = weighting.transform(plain.values, kind, size) if logs is None else weighting.from_logs(logs)
    return _made(runs, f"{kind}({scores.name}, {parameter:g})", values, [scores], measures, logs)


def combined(one: Likelihood, other: Likelihood, how: str, w1: float, w2: float) -> Likelihood:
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
    runs: "Runs", name: str, values: np.ndarray, before: list[pd.Series], measures: list[str], logs: Any = None
) -> Likelihood:
    return Likelihood(name, pd.Series(values, runs.parameters.index, name="likelihood"), before, measures, runs, logs)


def _scores(runs: "Runs", given: Any) -> tuple[pd.Series, str, list[str]]:
    """Whatever stands for a measure, as named values, their direction, and the runs' scores that they go back to."""
    if isinstance(given, pd.Series) and given.name in runs.scores and given.equals(runs.scores[given.name]):
        given = given.name
    if isinstance(given, str | Real | None):
        if (name := runs.measure(given)) in runs.assumed:
            refuse_signed(name)
        return runs.scores[name], runs.directions[name], [name]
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
