"""The parts of a report that a comparison and a ranking share."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.report import hydrology
from residlens.report.comparison.plots import PLOTS, has_hours, hydrographs, legends
from residlens.report.comparison.sentences import signed
from residlens.report.page import Figure, Section, Table, explore
from residlens.report.words import number
from residlens.stats.scores import SCORES

if TYPE_CHECKING:
    from residlens.comparison.result import Compared

_METHOD = (
    "The simulations are scored on the same rows. Intervals come from a jackknife over blocks of time, with all sites "
    "left out together, widened for memory that outlasts a block. The intervals in one table hold all together, so "
    "that a long table gives no more false verdicts than a short one. Unclear means that this record cannot tell a "
    "difference from chance; it does not mean that there is none."
)
_CALIBRATED = (
    "If a simulation was calibrated on any of these rows, they favour it, and the intervals do not allow for that. "
    "Judge it by a period that took no part in the calibration."
)
_RELATIVE = (
    "Sites count alike, whatever their size: an RMSE over several sites is the geometric mean of theirs, and a bias is "
    "the median. The intervals are for these sites, not for others."
)
_CLASSES = (
    "Low values are each site's lowest 30% of steps, and high values its highest 10%, by the mean of the observation "
    "and the median simulation."
)
_REGIMES = "Regimes were found from one simulation's errors, which slightly favours any other in the worst of them."


def site_count(result: "Compared") -> int:
    """How many sites have rows that were scored."""
    return result.sites.index[result.sites["rows"] > 0].get_level_values(0).nunique()


def method(result: "Compared") -> list[str]:
    """How to read the tables of change."""
    extra = {_RELATIVE: result.relative, _CLASSES: len(result.classes), _REGIMES: len(result.regimes)}
    return [_CALIBRATED, _METHOD, *(text for text, applies in extra.items() if applies)]


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """A table of changes, with percentages and plain headings."""
    shown = frame.assign(**{name: frame[name].map(signed) for name in ("change", "lower", "upper") if name in frame})
    names = {"nse": "NSE", "kge": "KGE"}
    return shown.rename(columns=lambda name: names.get(name, name.replace("_", " ").replace("rmse", "RMSE")))


def skill(result: "Compared") -> Section:
    """The scores that suit the quantity, each with its interval."""
    several = site_count(result) > 1
    cells = {
        legend: [_cell(result, name, model) for name in result.suited] for model, legend in legends(result).items()
    }
    labels = pd.Index([SCORES[name].label for name in result.suited], name="score")
    table = pd.DataFrame(cells, labels)
    table.insert(len(cells), "ideal", [f"{SCORES[name].best:g}" for name in result.suited], allow_duplicates=True)
    caption = "Of the values as they are, with no transform. " if result.transform else ""
    if len(result.score_intervals):
        caption += "In brackets is each score's own 95% interval. Two may overlap although their difference is sure. "
        pooled = "" if result.relative else ", but errors in the quantity's units are taken over all rows"
        caption += f"Scores are medians over sites{pooled}." if several else ""
    blocks: list[str | Figure | Table] = [Table(table, caption.strip())]
    if several and len(result.site_scores):
        blocks.insert(0, Figure(result, PLOTS["site_scores"], "The sites' scores. Further right is better."))
    return Section("Skill scores", blocks)


def _cell(result: "Compared", score: str, model: str) -> str:
    value = number(result.scores.loc[score, model])
    if result.score_intervals.empty or (bounds := result.score_intervals.loc[(score, model)]).isna().any():
        return value
    return f"{value} ({number(bounds['lower'])} to {number(bounds['upper'])})"


def record(result: "Compared") -> Section:
    """The timeline, and the figures that stand in for it."""
    which = "with the median NSE" if result.relative else "that holds the most error"
    where = f", at the site {which}" if site_count(result) > 1 else ""
    captions = {"series": f"The observations and the simulations{where}.", "residuals": "Simulated minus observed."}
    return explore([Figure(result, PLOTS[kind], caption) for kind, caption in captions.items()])


def beside_observations(result: "Compared") -> Section:
    """The daily cycle, and the hydrological plots."""
    figures = [Figure(result, PLOTS["hours"], "RMSE by hour of the day, over every row.")] * has_hours(result)
    return Section("Beside the observations", [*figures, *hydrology.figures(result, hydrographs)])


def settings(result: "Compared") -> dict[str, Any]:
    """Those that both have."""
    return {"observed": result.roles.observed, "transform": result.transform, "level": f"{result.level:g}"}
