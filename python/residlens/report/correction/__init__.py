"""The sentences, plots and report of a correction."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.report import hydrology
from residlens.report.correction.plots import PLOTS, shown
from residlens.report.correction.record import timeline
from residlens.report.correction.sentences import findings, later_period
from residlens.report.page import Figure, Page, Section, Table, explore
from residlens.report.words import count
from residlens.stats.scores import SCORES
from residlens.table.times import duration_text

if TYPE_CHECKING:
    from residlens.correction.result import Correction

__all__ = ["PLOTS", "findings", "page"]

_HEADINGS = {name: score.label for name, score in SCORES.items()} | {"mean_width": "mean width", "crps": "CRPS"}
_TRIAL = (
    "The candidates, their weights and the intervals were all chosen on the earlier rows alone. Each candidate is "
    "shown with its whole correction; 'corrected' is what is applied of their blend."
)
_SCORES = "Bias is the value minus the observation. Ratio is the RMSE over the uncorrected one."
_INTERVALS = (
    "The intervals are conformal: their width comes from the errors of periods that were predicted from the past, "
    "scaled by how large an error is expected in each row. They hold if the future is like the record."
)
_BY_SITE = "RMSE, mean absolute error (MAE) and largest error at each site. The field site_scores has each candidate."
_FORECASTS = (
    "Persistence repeats the last observation, and AR(1) carries the last error forward. The CRPS scores the whole "
    "distribution; for a single value it is the absolute error."
)
_PERIODS = (
    "Each candidate's RMSE over the uncorrected one, in each period, when trained on the rows before it. The weights "
    "are the best over these periods. A flow's errors are taken relative to its size."
)
_SHRINKAGE = (
    "Strength is the share of the blend that is applied: what stacking gives it beside no correction, if its gain is "
    "beyond chance (evidence), and as far as that gain still lasts (recency)."
)


def page(result: "Correction") -> Page:
    """The report."""

    def figure(kind: str, caption: str, **options: Any) -> Figure:
        return Figure(result, PLOTS[kind], caption, options)

    several = result.site_scores["site"].nunique() > 1
    blocks: dict[str, list[str | Figure | Table]] = {}
    blocks["On a later period"] = [
        _TRIAL,
        _table(result.scores, _SCORES + " Skill is that of the median site." * several),
        *hydrology.figures(result, shown)[: 3 if result.design.scaling.amount else 1 : 2],
    ]
    if result.forecast_scores is not None:
        blocks["Forecasts"] = [
            figure("horizons", _FORECASTS),
            figure("forecasts", "Forecasts around the highest observation of the later period."),
            _table(result.forecast_scores, "Ratio is the RMSE over that of AR(1)."),
        ]
    if several:
        blocks["By site"] = [figure("sites", "RMSE by site, for up to 40 that held the most error.")]
        if result.places is not None:
            blocks["By site"] += [figure("map", "The mean absolute error.")]
            blocks["By site"] += [figure("map", "The largest error.", score="max_error")]
        blocks["By site"].append(_table(_by_site(result), _BY_SITE))
    if result.ungauged_scores is not None:
        caption = "Each site's later period, predicted from the earlier period of other sites."
        blocks["Ungauged sites"] = [figure("ungauged", caption), _table(result.ungauged_scores, _SCORES)]
    blocks["Intervals"] = [_INTERVALS, _table(result.coverage)]
    if result.class_coverage is not None and len(result.class_coverage):
        blocks["Intervals"].append(_table(result.class_coverage, "90% intervals, by corrected value and by season."))
    periods = [] if result.periods is None else [_table(result.periods, _PERIODS)]
    blocks["The final corrector"] = [*periods, _table(result.weights.to_frame()), _table(result.shrinkage, _SHRINKAGE)]
    subtitle = f"Learned from {count(len(result.learned), 'row')}; tried on the {later_period(result)}"
    sections = [explore([figure("series", "The later period" + (", at up to four sites." if several else "."))])]
    sections += [Section(title, parts, folded=title == "The final corrector") for title, parts in blocks.items()]
    said = findings(result)
    return Page("Can the error be corrected?", subtitle, said, sections, _settings(result), timeline(result, said))


def _table(frame: pd.DataFrame, caption: str = "") -> Table:
    return Table(frame.dropna(axis=1, how="all").rename(columns=_HEADINGS), caption)


def _by_site(result: "Correction") -> pd.DataFrame:
    scores = result.site_scores.set_index("site")
    before, plain, after = (scores[scores["method"] == name] for name in ("uncorrected", "bias removal", "corrected"))
    columns = {"rows": after["rows"], "RMSE before": before["rmse"], "with bias removal": plain["rmse"]}
    columns |= {"RMSE after": after["rmse"], "MAE before": before["mae"], "MAE after": after["mae"]}
    columns |= {"largest before": before["max_error"], "largest after": after["max_error"]}
    return pd.DataFrame(columns | {"coverage": after["coverage"]}).rename_axis(result.roles.site)


def _unseen_rule(result: "Correction") -> str:
    if result.regional is not None:
        return "by its inputs and attributes"
    return "the mean of the known sites" if result.corrector.committee.sites.line is None else "between its neighbours"


def _settings(result: "Correction") -> dict[str, Any]:
    roles, design, recipe = result.roles, result.design, result.recipe

    def spans(steps: list[Any]) -> list[str]:
        return [duration_text(length * design.step, roles.dated) for length in steps if length]

    return {
        "observed": roles.observed,
        "simulated": roles.simulated,
        "site": roles.site,
        "drivers": roles.drivers,
        "calendar": design.cycles,
        "memory (half-lives)": spans(sorted(set(design.half_lives))),
        "windows": spans(recipe.windows),
        "statistics": recipe.statistics if recipe.windows else [],
        "lead": spans([recipe.lead]),
        "an unseen site": [] if roles.site is None else _unseen_rule(result),
        "transform": recipe.transform,
        "horizons": spans(result.horizons),
        "shrink": recipe.shrink,
        "holdout": recipe.holdout,
        "seed": str(recipe.seed),
    }
