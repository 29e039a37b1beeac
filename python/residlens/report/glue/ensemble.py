"""What a behavioural ensemble says."""

from typing import TYPE_CHECKING

import numpy as np

from residlens.report.glue import distribution, likelihood
from residlens.report.glue.panels import MOST_PANELS, sized
from residlens.report.glue.plots import PLOTS
from residlens.report.glue.runs import caveats, failures, settings
from residlens.report.page import Figure, Page, Section, Table, explore
from residlens.report.style import SIMULATED
from residlens.report.timeline import Timeline, Trace, beside_observations, period_shades, validation_links
from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from residlens.glue.runs import Behavioural

__all__ = ["PLOTS", "findings", "page"]

_FEWEST_IN_A_TAIL = 2.5  # effective runs
_CHANCE = 0.01
_SHORTFALL = 0.1
_CLOSE_UP_ROWS = 365


def findings(ensemble: "Behavioural") -> list[str]:
    """The size of the ensemble, its coverage, its sensitive parameters, and what was left out."""
    said = [
        f"{len(ensemble):,} of {count(len(ensemble.runs), 'run')} {'is' if len(ensemble) == 1 else 'are'} behavioural "
        f"under {ensemble.likelihood}. The effective sample size is {number(ensemble.effective_size)}."
    ]
    if ensemble.effective_size * (1 - ensemble.level) / 2 < _FEWEST_IN_A_TAIL:
        said[0] += " That is too few for steady bounds: make more runs, or relax the likelihood."
    said += likelihood.caveats(ensemble._likelihood)
    if ensemble.bounds is not None:
        rows = ensemble.bounds.iloc[ensemble._series()[0].order]
        if blank := int((rows["median"].isna() & (rows["period"] != "warm-up")).sum()):
            said.append(f"There are no bounds on {count(blank, 'row')}, where a behavioural run has no value.")
    if ensemble.structures is not None:
        shares = [f"{name} holds {percent(weight)}" for name, weight in ensemble.structures["weight"].items()]
        said.append(f"Of the weight, {series(shares)}.")
    return [*said, *_coverage(ensemble), _sensitive(ensemble), *caveats(ensemble.runs)]


def _coverage(ensemble: "Behavioural") -> list[str]:
    if ensemble.coverage is None or ensemble.coverage.empty:
        return []
    period, row, unit = ensemble.coverage.index[-1], ensemble.coverage.iloc[-1], ensemble._series()[0].roles.unit
    said = [
        f"In the {period} period, the {' to '.join(distribution.tails(ensemble.level))} bounds hold "
        f"{percent(row['coverage'])} of {count(int(row['observations']), 'observation')}; {percent(row['above'])} lie "
        f"above and {percent(row['below'])} below. Their mean width is {number(row['width'], unit)}."
        + ("" if period == "validation" else " No validation period was held out.")
    ]
    if row["coverage"] < ensemble.level - _SHORTFALL:
        said.append(
            f"The bounds show the spread of the parameter sets, and are not a {100 * ensemble.level:g}% prediction "
            f"interval. {percent(row['outside_every_run']).capitalize()} of those observations lie outside every "
            "behavioural run; diagnose the ensemble to see when."
        )
    return said


def _sensitive(ensemble: "Behavioural") -> str:
    table = ensemble.sensitivity.dropna(subset="distance")
    if table.empty:
        return "No run was rejected, so there is no contrast to show which parameters matter. Set a threshold."
    clear = table[table["p_value"] * len(table) < _CHANCE]
    if clear.empty:
        return "No parameter's behavioural values differ clearly from its other values."
    named = [f"{name} ({distance:.2f})" for name, distance in clear["distance"].items()]
    return f"Behavioural values differ from the others in {series(named)}, by Kolmogorov-Smirnov distance."


def page(ensemble: "Behavioural") -> Page:
    """The bounds, the dotty plots, the sensitivities and the single variables or else the leading parameter."""
    runs = ensemble.runs
    curves = "Behavioural runs against the others. The further apart, the more the parameter matters on its own."
    sensitivity: list[Figure | Table] = [
        Figure(ensemble, sized(PLOTS["sensitivity"], runs), curves),
        Table(ensemble.sensitivity, "Kolmogorov-Smirnov distances, and each parameter's weighted bounds and median."),
    ]
    sections = [
        *_bounds(ensemble),
        Section("Dotty plots", likelihood.figures(ensemble._likelihood, origins=True)),
        Section("Sensitivity", sensitivity),
        *_variables(ensemble),
        *([] if ensemble.structures is None else [Section("Model structures", [Table(ensemble.structures)])]),
        *failures(runs),
    ]
    used = settings(runs) | {"likelihood": ensemble.likelihood, "level": ensemble.level}
    subtitle = count(len(ensemble), "behavioural run")
    return Page("GLUE analysis", subtitle, findings(ensemble), sections, used, _timeline(ensemble))


def _timeline(ensemble: "Behavioural") -> Timeline | None:
    if ensemble.bounds is None:
        return None
    record = ensemble._series()[0]
    rows, name = ensemble.bounds.iloc[record.order], " to ".join(distribution.tails(ensemble.level)) + " bounds"
    band = Trace(name, rows["lower"], SIMULATED, "band", rows["upper"])
    panels = beside_observations(rows, record.roles, [Trace("Weighted median", rows["median"], SIMULATED)], [band])
    sites = list(rows["site"].cat.categories[-1:]) if "site" in rows else []
    links = validation_links(rows, _coverage(ensemble)[:1])
    return Timeline(rows, record.roles, panels, period_shades(rows), sites, links)


def _bounds(ensemble: "Behavioural") -> list[Section]:
    if ensemble.bounds is None:
        return []
    rows, sites = ensemble.bounds, [None]
    if "site" in rows:
        known = rows["site"].cat.categories
        sites = list(known[np.unique(np.linspace(0, len(known) - 1, 3).astype(int))])
    stills = [
        Figure(
            ensemble, PLOTS["hydrograph"], "The whole record" + (f", at site {site}." if site else "."), {"site": site}
        )
        for site in sites
    ]
    times = (rows[rows["site"] == sites[-1]] if "site" in rows else rows)["time"].dropna().sort_values()
    if len(times) > 2 * _CLOSE_UP_ROWS:
        caption = f"The last {_CLOSE_UP_ROWS} steps, in close-up."
        stills.append(Figure(ensemble, PLOTS["hydrograph"], caption, {"start": times.iloc[-_CLOSE_UP_ROWS]}))
    tables = []
    if ensemble.coverage is not None and len(ensemble.coverage):
        caption = "Shares of the observations within, above and below the bounds, and the bounds' mean width."
        tables.append(Table(ensemble.coverage.rename(columns=lambda name: name.replace("_", " ")), caption))
    return [explore(stills, *tables)]


def _variables(ensemble: "Behavioural") -> list[Section]:
    if (variables := ensemble.runs.variables) is None:
        leading = ensemble.sensitivity.dropna(subset="median").index[0]
        return [Section("Weighted distribution", [distribution.figure(ensemble.distribution(leading))])]
    names = [name for name in variables if np.isfinite(variables[name].loc[ensemble.weights.index]).any()]
    return [Section("Variables", [distribution.figure(ensemble.distribution(name)) for name in names[:MOST_PANELS]])]
