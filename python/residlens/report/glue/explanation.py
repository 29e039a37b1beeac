"""A likelihood, shared out among the parameters."""

from typing import TYPE_CHECKING

from residlens.report.explanation import PLOTS, figures
from residlens.report.page import Page, Section
from residlens.report.words import count, number, series

if TYPE_CHECKING:
    from residlens.glue.explanation import LikelihoodExplanation

__all__ = ["PLOTS", "findings", "page"]

_FAIR_SKILL = 0.5


def findings(result: "LikelihoodExplanation") -> list[str]:
    """The leading parameters, if the trees have learned enough to say."""
    skill = f"Trees predict the likelihood of unseen runs with an NSE of {number(result.skill, digits=2)}"
    if not result.skill >= _FAIR_SKILL:
        return [f"{skill}, which is too low to rank the parameters. Make more runs, or relax the threshold."]
    sizes = [f"{name} ({number(size)})" for name, size in result.importance.head(5).items()]
    return [
        f"The likelihood under {result.likelihood} moves most with {series(sizes)}, as mean absolute contributions.",
        f"{skill}.",
    ]


def page(result: "LikelihoodExplanation") -> Page:
    """The contributions, in the figures of any explanation."""
    sections, size = [Section("Contributions", figures(result))], count(len(result.contributions), "run")
    return Page("What makes a run likely", size, findings(result), sections, {"likelihood": result.likelihood})
