"""The sentences, plots and report of a comparison."""

from typing import TYPE_CHECKING

import pandas as pd

from residlens.report.comparison.plots import PLOTS, has_hours
from residlens.report.comparison.sentences import findings, groups, signed
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.words import count

if TYPE_CHECKING:
    from residlens.comparison.result import Comparison

__all__ = ["PLOTS", "findings", "page"]

_METHOD = (
    "Both simulations are scored on the same rows. Intervals come from a studentised bootstrap of blocks of time, with "
    "all sites drawn together, widened for memory that outlasts a block. The intervals in one table hold all together, "
    "so that a long table gives no more false verdicts than a short one. Unclear means that this record cannot tell "
    "the change from chance; it does not mean that nothing changed."
)
_REGIMES = "Regimes were found from one simulation's errors, which slightly favours any other in the worst of them."
_CALIBRATED = (
    "If the change was calibrated on any of these rows, they favour it, and the intervals do not allow for that. "
    "Judge it by a period that took no part in the calibration."
)


def page(result: "Comparison") -> Page:
    """The report."""
    changes: list[str | Figure | Table] = [
        Figure(result, PLOTS["change"], f"The change in RMSE, with {100 * result.level:g}% intervals."),
        _CALIBRATED,
        _METHOD,
        *(Table(_readable(frame)) for frame in groups(result).values()),
        *([_REGIMES] if len(result.regimes) else []),
    ]
    captions = {"series": "The observations and both simulations.", "residuals": "Simulated minus observed."}
    captions |= {"hours": "RMSE by hour of the day, over every row."} if has_hours(result) else {}
    sections = [
        Section("Before and after", [Figure(result, PLOTS[kind], caption) for kind, caption in captions.items()]),
        Section("What changed", changes),
        Section("Skill scores", [Table(result.scores, "Over all of the rows that were scored.")]),
    ]
    settings = {"before": result.before, "after": result.after, "observed": result.roles.observed}
    settings |= {"level": f"{result.level:g}", "seed": str(result.seed)}
    subtitle = f"From {result.before} to {result.after}, on {count(len(result.rows), 'row')}"
    return Page("Did the change help?", subtitle, findings(result), sections, settings)


def _readable(frame: pd.DataFrame) -> pd.DataFrame:
    shown = frame.assign(**{name: frame[name].map(signed) for name in ("change", "lower", "upper")})
    return shown.rename(columns=lambda name: name.replace("_", " ").replace("rmse", "RMSE"))
