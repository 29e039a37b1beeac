"""A regionalisation in words and figures."""

from typing import TYPE_CHECKING

from residlens.report import clustering, explanation, rating
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.regionalisation.plots import PLOTS
from residlens.report.regionalisation.sentences import findings, regime_sentences, scale
from residlens.report.words import count

if TYPE_CHECKING:
    from residlens.regionalisation.patterns import Patterns
    from residlens.regionalisation.result import Regionalisation

__all__ = ["PLOTS", "findings", "page"]

_REGIME_COLUMNS = ["reaches", "rule", "rule_accuracy", "regions", "median", "mean_residual", "stability"]


def page(result: "Regionalisation") -> Page:
    """The report."""
    sections = [_accuracy(result)] if len(result.scores) else []
    sections.append(Section("What the predictions go with", _patterns(result, result.patterns, "predictions")))
    if result.errors is not None:
        sections.append(Section("What the errors go with", _patterns(result, result.errors, "errors")))
    if result.curves is not None:
        sections.append(rating.section(result.curves))
    if result.trials is not None:
        sections.append(Section("Tuning", [Table(result.trials.head(10), "The best trials that were not pruned.")]))
    if notes := [*(f"{name!r} was set aside: {why}." for name, why in result.set_aside.items()), *result.notes]:
        sections.append(Section("The table", notes))
    size = f"{count(len(result.gauges), 'reach', 'reaches')}, {count(len(result.predictors), 'predictor')}"
    settings = result.settings | {"validation": result.validation, "logs": result.logged}
    return Page(f"Regionalisation of {result.target}", size, findings(result), sections, settings)


def _accuracy(result: "Regionalisation") -> Section:
    units = f"Bias and RMSE are of {scale(result)}; nRMSE is a percentage of the range of {result.target}."
    blocks: list[Figure | Table] = [
        Figure(result, PLOTS["gauges"], "Each gauge against its prediction. The line marks agreement."),
        Table(result.scores, f"{units} A skill of 0 is that of one constant value."),
    ]
    if len(result.region_scores) > 1:
        blocks.append(Figure(result, PLOTS["regions"], "Errors by region: the median, quartiles, and 5% to 95%."))
        blocks.append(Table(result.region_scores, "The same scores in each region."))
    return Section("Accuracy at the gauges", blocks)


def _patterns(result: "Regionalisation", patterns: "Patterns", what: str) -> list[str | Figure | Table]:
    blocks: list[str | Figure | Table] = [
        f"Contributions to the {what} are in {scale(result)}. Predictors that vary together share their credit.",
        Figure(patterns.explanation, explanation.PLOTS["importance"], f"How far each predictor moves the {what}."),
        Figure(result, PLOTS["dependence"], "Each reach's contribution against its value.", {"of": what}),
    ]
    if patterns.clustering is not None:
        blocks += regime_sentences(result, patterns)
        blocks.append(Table(patterns.regimes[_REGIME_COLUMNS], f"Reaches with like contributions to the {what}."))
        blocks.append(Figure(patterns.clustering, clustering.PLOTS["clusters"], clustering.CAPTION))
    return blocks
