"""The sentences, plots and report of a correction."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.report.correction.plots import PLOTS
from residlens.report.correction.sentences import findings, later_period
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.words import count
from residlens.table.times import duration_text

if TYPE_CHECKING:
    from residlens.correction.result import Correction

__all__ = ["PLOTS", "findings", "page"]

_HEADINGS = {"rmse": "RMSE", "mae": "mean absolute error", "max_error": "largest error", "mean_width": "mean width"}
_TRIAL = (
    "The learners, their weights, the shrinkage and the intervals were all chosen on the earlier rows alone. Each "
    "learner is shown with its whole correction; 'corrected' is their blend, after shrinkage."
)
_INTERVALS = (
    "The intervals are conformal: their width comes from the errors in held-out periods, scaled by how large an error "
    "is expected in each row. They hold on average, if the future is like the record, and not in every season."
)
_BY_SITE = "RMSE, mean absolute error (MAE) and largest error at each site. The field site_scores has each learner."
_REFITS = "Each learner, refitted to {} block resamples of the earlier period. A narrow histogram is a robust learner."
_SHRINKAGE = (
    "Strength is the share of the learned correction that is applied. It is the product of how much of it held-out "
    "periods bore out (slope), how sure that is (evidence), and whether the record is long enough (length)."
)


def page(result: "Correction") -> Page:
    """The report."""

    def figure(kind: str, caption: str, **options: Any) -> Figure:
        return Figure(result, PLOTS[kind], caption, options)

    several = result.site_scores["site"].nunique() > 1
    later: list[str | Figure | Table] = [
        _TRIAL,
        figure("series", "The later period" + (", at up to four sites." if several else ".")),
        figure("scores", "Errors in the later period."),
        _table(result.scores, "Bias is the value minus the observation. Ratio is the RMSE over the uncorrected one."),
    ]
    sections = [Section("On a later period", later)]
    if several:
        blocks: list[str | Figure | Table] = [figure("sites", "RMSE by site, for up to 40 that held the most error.")]
        if result.places is not None:
            blocks += [
                figure("map", "The mean absolute error."),
                figure("map", "The largest error.", score="max_error"),
            ]
        sections.append(Section("By site", [*blocks, _table(_by_site(result), _BY_SITE)]))
    held = [_INTERVALS, figure("coverage", "Coverage in the later period."), _table(result.coverage)]
    sections.append(Section("Intervals", held))  # type: ignore[arg-type]
    if not result.bootstrap(resamples := result.report_resamples).empty:
        sections.append(Section("Robustness", [figure("bootstrap", _REFITS.format(resamples), resamples=resamples)]))
    final = [_table(result.weights.to_frame()), _table(result.shrinkage, _SHRINKAGE)]
    sections.append(Section("The final corrector", final))
    subtitle = f"Learned from {count(len(result.residuals.rows), 'row')}; tried on the {later_period(result)}"
    return Page("Can the error be corrected?", subtitle, findings(result), sections, _settings(result))


def _table(frame: pd.DataFrame, caption: str = "") -> Table:
    return Table(frame.rename(columns=_HEADINGS), caption)


def _by_site(result: "Correction") -> pd.DataFrame:
    scores = result.site_scores.set_index("site")
    before, plain, after = (scores[scores["method"] == name] for name in ("uncorrected", "bias removal", "corrected"))
    columns = {"rows": after["rows"], "RMSE before": before["rmse"], "with bias removal": plain["rmse"]}
    columns |= {"RMSE after": after["rmse"], "MAE before": before["mae"], "MAE after": after["mae"]}
    columns |= {"largest before": before["max_error"], "largest after": after["max_error"]}
    return pd.DataFrame(columns | {"coverage": after["coverage"]}).rename_axis(result.roles.site)


def _unseen_rule(result: "Correction") -> str:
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
        "shrink": recipe.shrink,
        "holdout": recipe.holdout,
        "seed": str(recipe.seed),
    }
