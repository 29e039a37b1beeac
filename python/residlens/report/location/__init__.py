"""The sentences, plots and report of a search for a fault."""

from typing import TYPE_CHECKING

import pandas as pd

from residlens.report.location.plots import PLOTS
from residlens.report.location.record import timeline
from residlens.report.location.sentences import findings, how_it_varies
from residlens.report.page import Figure, Page, Section, Table, explore
from residlens.report.words import count

if TYPE_CHECKING:
    from residlens.location.result import Location

__all__ = ["PLOTS", "findings", "page"]

_MISFIT = (
    "The misfit is a sum of squared errors with their memory filtered out, weighted so that neither floods nor noise "
    "in the inputs decide. Each share is found on periods that did not choose the change's size."
)
_LEADS = (
    "A part is a lead among those that were tried. A process that none of them resembles cannot be named, and the "
    "nearest part takes the blame. An error in the observations can look like one in the model."
)
_SHARES = "What each change removes. Coloured ones pass the test, and the record cannot tell them from the best."
_PROFILES = "Each parameter moved alone. Dots are runs, and the upright line is the present value."
_REGIMES = "The share of each regime's squared error that a change removes, over the whole record. Red is worse."
_CHECKS = "The change in RMSE over the validation period, as a share, with its interval."


def page(result: "Location") -> Page:
    """The report."""
    shown = "The end of the validation period" if (result.rows["period"] == "validation").any() else "The record's end"
    scale = "" if result.settings["transform"] == "none" else ", on a square-root scale"
    after: list[Table] = []
    if len(result.checks):
        values = pd.DataFrame({"current": result.parameters["current"], "suggested": pd.Series(result.suggested)})
        after += [
            Table(result.checks, _CHECKS),
            Table(values.dropna().rename_axis("name"), "The constants in that change."),
        ]
    constants = result.parameters[["share", "current", "suggested", "lower", "upper", "p_value", "together"]]
    processes = result.processes.assign(change=[how_it_varies(row) for _, row in result.processes.iterrows()])
    sections = [
        Section("Each part's share", [Figure(result, PLOTS["shares"], _SHARES), _MISFIT]),
        explore([Figure(result, PLOTS["hydrograph"], f"{shown}{scale}.")], *after),
        Section(
            "Another value",
            [
                Figure(result, PLOTS["profiles"], _PROFILES),
                Table(constants.round({"share": 3}), "'together' is the value when all are refitted."),
            ],
        ),
        Section(
            "A part that varies",
            [
                _LEADS,
                Table(
                    processes[["part", "kind", "change", "share", "p_value"]].round(3), "Each part's best condition."
                ),
            ],
        ),
    ]
    if len(result.regimes):
        words = Table(result.regimes.drop_duplicates("regime")[["regime", "when"]])
        sections.insert(2, Section("The diagnosis's regimes", [Figure(result, PLOTS["regimes"], _REGIMES), words]))
    if len(result.failures):
        sections.append(Section("Runs that failed", [Table(result.failures)], folded=True))
    subtitle = f"{result.settings['model']}, from {count(result.runs, 'run')}"
    said = findings(result)
    return Page("Where is the fault?", subtitle, said, sections, result.settings, timeline(result, said))
