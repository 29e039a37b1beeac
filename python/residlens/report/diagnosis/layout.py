"""The sections of a diagnosis's report."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report import clustering, hydrology
from residlens.report.diagnosis import record
from residlens.report.diagnosis.drivers import by_error, regime_sentence, telling_regimes
from residlens.report.diagnosis.plots import PLOTS, hydrographs
from residlens.report.diagnosis.sentences import findings, names_drivers, p_text, time_text
from residlens.report.diagnosis.sites import site_blocks
from residlens.report.diagnosis.symptoms import errors_word
from residlens.report.diagnosis.timelines import chosen_site
from residlens.report.page import Figure, Page, Section, Table, explore
from residlens.report.words import count, number, percent, series
from residlens.stats.scores import SCORES

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

_MOST_REGIMES_DRAWN = 6
_MOST_SITES_LISTED = 60
_SITE_SCORES = ("nse", "kge", "rmse", "bias", "pbias", "peak_bias")

Blocks = list[str | Figure | Table]


def page(d: "Diagnosis") -> Page:
    """Findings, the sites, the record, the symptoms, the drivers, each regime and the scores; then the checks."""
    said, sections = findings(d), [] if d.sites is None else [Section("The sites", site_blocks(d))]
    sections.append(_record(d))
    if len(d.symptoms):
        sections.append(Section("What kind of error it is", _symptoms(d)))
    if names_drivers(d):
        sections.append(Section("What goes with the error", _drivers(d)))
    if names_drivers(d) and (regimes := telling_regimes(d)[:_MOST_REGIMES_DRAWN]):
        sections.append(Section("When the model is wrong", _regimes(d)))
        sections += [Section(f"Regime {name}", _regime(d, name, name == regimes[0])) for name in regimes]
    sections += [Section("Scores", _scores(d)), Section("Checks", _checks(d), folded=True)]
    times, sites = d.rows["time"], "" if d.site_scores is None else f" at {count(len(d.site_scores), 'site')}"
    span = " to ".join(time_text(d, time) for time in (times.min(), times.max()))
    subtitle = f"{d.roles.simulated} against {d.roles.observed}{sites}, {span}. "
    subtitle += "Residual = simulated − observed, so positive is too high."
    paragraphs = [block for section in sections for block in section.blocks if isinstance(block, str)]
    timeline = record.timeline(d, [*said, *paragraphs])
    return Page("Where the model is wrong", subtitle, said, sections, _settings(d), timeline)


def _figure(d: "Diagnosis", kind: str, caption: str, **options: Any) -> Figure:
    return Figure(d, PLOTS[kind], caption, options)


def _at(d: "Diagnosis", site: Any) -> str:
    return "" if d.site_scores is None else f" at {d.roles.site} {site}"


def _record(d: "Diagnosis") -> Section:
    worst = ", the worst" if d.mending.scale.relative else ", which holds the most error"
    where = _at(d, chosen_site(d, None)) + ("" if d.site_scores is None else worst)
    where += " of the sample" * (len(d.rows) < d.row_count)
    green = " Green shows what the error model makes of it." * bool(d.importance.any())
    blocks: Blocks = [*d.notes]
    if len(d.suspect):
        stretches = d.suspect.drop(columns=[] if d.roles.site else "site").rename(columns=str.capitalize)
        blocks.append(Table(stretches, "Suspect observations."))
    return explore([_figure(d, "series", f"The record{where}.{green}")], *blocks)


def _symptoms(d: "Diagnosis") -> Blocks:
    shown = d.symptoms.assign(share=d.symptoms["share"].map(percent)).drop(columns="window")
    shown = shown.drop(columns=["sites"] * (d.site_importance is None) + ["within"] * (not shown["within"].any()))
    sizes = (
        "Scale, damping and a flow's drift are ratios of simulated to observed. Timing is in steps and seasonal "
        "timing in days, late being positive."
        + " Sizes and their 95% bounds are medians over sites."
        * (d.site_importance is not None)
    )
    return [
        f"Each symptom is a change to the simulation with one number. Its share is the part of the {errors_word(d)} "
        "that it removes on periods that did not size it. One with a large share is not found if chance or a driver "
        "explains it.",
        _figure(d, "symptoms", "What mending each symptom would remove, after those that were found."),
        Table(shown.rename(columns=str.capitalize).rename_axis("Symptom"), sizes),
    ]


def _scores(d: "Diagnosis") -> Blocks:
    shown = pd.concat([d.scores.rename("value"), d.score_intervals, d.other_scores], axis=1).loc[
        d.score_intervals.index
    ]
    over = " Skill scores are medians over sites." * (d.score_spread is not None)
    labels = {name: score.label for name, score in SCORES.items()}
    blocks: Blocks = [
        Table(
            shown.rename(index=labels, columns=str.capitalize).rename_axis("Score"),
            f"Scores, with 95% intervals.{over}",
        ),
        *hydrology.figures(d, hydrographs),
    ]
    if d.site_scores is not None and len(d.site_scores) <= _MOST_SITES_LISTED:
        by_site = d.site_scores[[*(name for name in _SITE_SCORES if name in d.score_intervals.index), "rows"]]
        by_site = by_site.sort_values("nse") if "nse" in by_site and d.mending.scale.relative else by_site
        blocks.append(
            Table(
                by_site.rename(columns=labels | {"rows": "Rows"}).rename_axis(d.roles.site), "The scores at each site."
            )
        )
    return blocks


def _drivers(d: "Diagnosis") -> Blocks:
    unseen = " Each row is explained by a model that never saw its period." if d.model is not None else ""
    blocks: Blocks = [
        f"A driver's contribution is its part of the predicted residual, now and through its history.{unseen} "
        "A driver that goes with the error is a lead to follow, not a proven cause.",
        _figure(
            d,
            "importance",
            "The importance of each driver" + " and symptom" * bool(d.mending.columns) + ", with 95% intervals.",
        ),
        _figure(
            d,
            "effects",
            "How the error varies with each leading driver. Line and band: mean contribution and middle 80%. "
            "Dots: the plain mean residual, which also holds the effects of drivers that move with this one.",
        ),
    ]
    if d.pair:
        blocks.append(_figure(d, "interactions", "Each driver's own effect (diagonal), and each pair's joint effect."))
    caption = f"Contributions stacked on the baseline{_at(d, chosen_site(d, None))}."
    return [*blocks, Figure(d, PLOTS["contributions"], caption, still=True)]


def _regimes(d: "Diagnosis") -> Blocks:
    regimes = d.regimes.loc[by_error(d)]
    shown = {
        "Steps": regimes["share_of_time"].map(percent),
        "Squared error": regimes["share_of_error"].map(percent),
        "Mean residual": regimes["mean_residual"],
        "RMSE": regimes["rmse"],
        "When": regimes["when"],
        "Rule": regimes["rule"],
        "Rule's accuracy": regimes["rule_accuracy"].map(percent),
        "Stability": regimes["stability"].round(2),
    }
    return [
        " ".join(["A regime is a set of rows whose contributions are alike.", *d.clustering.findings()]),  # type: ignore[union-attr]
        Table(
            pd.DataFrame(shown).rename_axis("Regime"),
            "The regimes, by their share of the squared error. Stability runs from 0 to 1: under 0.6, a regime is "
            "often not found again when blocks of the record are resampled.",
        ),
        _figure(d, "occurrence", "When each regime occurs."),
    ]


def _regime(d: "Diagnosis", name: int, leading: bool) -> Blocks:
    regime = d.regimes.loc[name]
    text = f"{regime_sentence(d, name)} The largest contributions come from {series(d.regime_drivers(name))}."
    if regime["rule"]:
        text += (
            f" The rule “{regime['rule']}” finds {percent(regime['rule_recall'])} of these steps, and "
            f"{percent(regime['rule_precision'])} of the steps that it picks belong here."
        )
    period = " to ".join(time_text(d, regime[f"example_{end}"]) for end in ("start", "end"))
    period += _at(d, regime["example_site"])
    example = _figure(d, "example", f"A typical period, {period}. Regime {name} is shaded grey.", regime=name)
    return [
        f"Regime {name}: {text} A typical period is {period}.",
        _figure(
            d,
            "regime",
            f"Regime {name}. Left: its drivers, where 0 is the record's mean (whiskers: 5% and 95%). Middle: their "
            "contributions, on one scale for all regimes. Right: its residuals.",
            regime=name,
        ),
        *[example] * leading,
    ]


def _checks(d: "Diagnosis") -> Blocks:
    blocks: Blocks = [
        f"The test for a pattern in the drivers gives {p_text(d.driver_p_value)}. It allows for the residual's memory."
    ]
    if np.isfinite(d.checks.f_statistic):
        blocks.append(
            f"A linear regression gives F = {number(d.checks.f_statistic)}, {p_text(d.checks.f_p_value)}. "
            "That test takes the rows as independent, so it also passes on autocorrelated noise."
        )
    if d.validation is not None:
        errors = d.validation.set_index("lags").T.rename(columns=lambda lags: count(lags, "lag"))
        blocks.append(
            Table(
                errors,
                f"Validation RMSE by length of history. The final R² is {d.driver_skill:.2f}.",
            )
        )
    if names_drivers(d) and telling_regimes(d):
        blocks.append(_figure(d, "clusters", clustering.CAPTION))
    if d.confusion is not None:
        caption = (
            "Regimes of held-out periods: by models that had seen the period (rows), and as new data (columns), "
            f"on a sample of steps. Cohen's kappa is {number(d.kappa, digits=2)}."
        )
        blocks.append(Table(d.confusion.rename_axis(index="Regime").rename(columns="As {}".format), caption))
    if len(d.checks.correlations) > 1:
        blocks.append(_figure(d, "correlations", "The drivers' correlations, grouped by complete linkage."))
    if len(d.checks.hoeffding) > 1:
        caption = "Hoeffding's D between the drivers' principal components. It is 0 where they are independent."
        blocks.append(Table(d.checks.hoeffding.round(2).rename_axis("Component"), caption))
    return blocks


def _settings(d: "Diagnosis") -> dict[str, Any]:
    data = {"rows used": f"{d.row_count:,}", "rows left out": d.left_out, "columns set aside": d.set_aside}
    return {"drivers": d.roles.drivers} | d.settings | data
