"""The sentences, plots and report of a comparison. ``ranking`` has those of a ranking."""

from typing import TYPE_CHECKING

from residlens.report.comparison import changes, plots, sections
from residlens.report.comparison.record import timeline
from residlens.report.comparison.sentences import error_name, findings, groups
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.words import count

if TYPE_CHECKING:
    from residlens.comparison.result import Comparison

__all__ = ["PLOTS", "findings", "page"]

PLOTS = plots.PLOTS | changes.PLOTS


def page(result: "Comparison") -> Page:
    """The report."""
    caption = f"The change in {error_name(result)}, with {100 * result.level:g}% intervals."
    figures, tables = [Figure(result, PLOTS["change"], caption)], groups(result)
    if len(result.sites) > changes.MOST_OF_A_KIND:
        figures.append(Figure(result, PLOTS["sites"], "Every site. Below 1, the change helped."))
        tables["site"] = result.sites.sort_values("change", ascending=False)
    parts = [
        Section("What changed", [*figures, *sections.method(result)]),
        sections.record(result),
        sections.beside_observations(result),
        sections.skill(result),
        Section("Every group", [Table(sections.readable(frame)) for frame in tables.values()], folded=True),
    ]
    settings = {"before": result.before, "after": result.after} | sections.settings(result)
    subtitle = f"From {result.before} to {result.after}, on {count(result.row_count, 'row')}"
    said = findings(result)
    return Page("Did the change help?", subtitle, said, parts, settings, timeline(result, said))
