"""What a regionalisation found, in sentences."""

from typing import TYPE_CHECKING

import numpy as np

from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from residlens.regionalisation.patterns import Patterns
    from residlens.regionalisation.result import Regionalisation

_HELD_OUT = {
    "regions": "With their whole region left out",
    "cv": "In cross-validation",
    "optimism": "Outside the bootstrap's resamples",
    None: "With the given model",
}
_NO_SKILL = 0.05
_TELLING_RULE = 0.8
_FEW_REGIONS = 6


def scale(result: "Regionalisation") -> str:
    """The quantity that the model works in."""
    return f"log({result.target})" if result.target in result.logged else result.target


def findings(result: "Regionalisation") -> list[str]:
    """The accuracy and what it rests on, then the patterns, then what was left out."""
    said = _accuracy(result) if len(result.scores) else [f"The table has no {result.target!r}, so nothing is scored."]
    if not result.skill < _NO_SKILL:
        leading = result.importance[result.importance >= 0.15 * result.importance.max()]
        said.append(f"The predictions move most with {series(leading.index[:4])}.")
    said += _biases(result) + _errors(result)
    said += result.curves.findings() if result.curves else []
    said.append(f"Logs were taken of {series(result.logged)}." if result.logged else "No logs were taken.")
    if result.left_out:
        reasons = "; ".join(f"{why} ({rows:,})" for why, rows in result.left_out.items())
        said.append(f"{count(sum(result.left_out.values()), 'row')} left out: {reasons}.")
    return said


def _accuracy(result: "Regionalisation") -> list[str]:
    gauges, scores = result.gauges, result.scores
    residual = gauges["residual"][gauges["training"] | (result.validation is None)].dropna()
    logged = result.target in result.logged
    half, most = map(
        percent if logged else number, (np.expm1(residual) if logged else residual).abs().quantile([0.5, 0.9])
    )
    said = [
        f"{_HELD_OUT[result.validation]}, {result.target} is predicted within {half} at half of "
        f"{count(len(residual), 'gauge')}, and within {most} at nine in ten. The skill is "
        f"{number(result.skill, digits=2)}, where 1 is perfect and 0 is that of one constant value."
    ]
    if result.skill < _NO_SKILL:
        check = " Check that the logs stated are those it was trained with." if result.validation is None else ""
        said.insert(0, f"The model predicts {result.target} little or no better than a constant does.{check}")
    if result.validation is None:
        said.append("If the model was trained on these gauges, that flatters it.")
    if result.validation == "optimism":
        said.append(
            f"The optimism bootstrap puts the RMSE of {scale(result)} at {number(scores['rmse']['optimism bootstrap'])}"
            f", against {number(scores['rmse']['held out'])} outside the resamples. It flatters a flexible learner."
        )
    if result.validation in ("cv", "optimism"):
        said.append("Gauges were held out at random, so the error may be larger far from any gauge.")
    return said


def _lean(result: "Regionalisation", error: float) -> str:
    size = percent(abs(np.expm1(error))) if result.target in result.logged else number(abs(error))
    return f"{size} too {'high' if error > 0 else 'low'}"


def _biases(result: "Regionalisation") -> list[str]:
    regions = result.region_scores
    biases = regions["bias"][regions["biased"]].sort_values(key=abs, ascending=False)
    leans = [_lean(result, bias) + f" in region {name}" * (len(regions) > 1) for name, bias in biases.head(3).items()]
    more = f" There is a bias in {count(len(biases) - 3, 'more region')}." if len(biases) > 3 else ""
    subject = "The held-out predictions are" if result.validation else "The model is"
    return [f"{subject} on average {series(leans)}.{more}"] if leans else []


def _errors(result: "Regionalisation") -> list[str]:
    if result.errors is None:
        tested = not np.isnan(result.p_value)
        few = result.validation == "regions" and len(result.region_scores) < _FEW_REGIONS
        weak = " With so few regions, one could easily be missed." * few
        return [f"No pattern was found that links the errors at the gauges to the predictors.{weak}"] * tested
    return [
        f"The errors at the gauges go with {result.errors.explanation.importance.index[0]}: the predictors explain "
        f"{percent(result.error_skill)} of their variance at other gauges (p = {number(result.p_value, digits=2)})."
    ]


def regime_sentences(result: "Regionalisation", patterns: "Patterns") -> list[str]:
    """One sentence for each regime."""
    said = []
    for number_, regime in patterns.regimes.iterrows():
        where = f", mostly with {regime['rule']}" if regime["rule"] and regime["rule_accuracy"] >= _TELLING_RULE else ""
        text = f"Regime {number_} holds {percent(regime['share'])} of the reaches{where}."
        if not np.isnan(error := regime["mean_residual"]):
            lean = f", and the model is {_lean(result, error)} on average"
            clear = abs(error) > 2 * regime["rmse"] / np.sqrt(regime["reaches"])
            text += f" There the median {result.target} is {number(regime['median'])}{lean if clear else ''}."
        said.append(text)
    return said
