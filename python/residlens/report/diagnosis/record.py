"""A diagnosis on the interactive timeline, and the places that its findings speak of."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report.diagnosis.drivers import by_error, ranked, telling_regimes
from residlens.report.diagnosis.sentences import names_drivers
from residlens.report.diagnosis.timelines import MOST_STACKED, OTHERS, chosen_site
from residlens.report.style import CORRECTED, INK, RED, SIMULATED, colour
from residlens.report.timeline import (
    Panel,
    Place,
    Shade,
    Timeline,
    Trace,
    beside_observations,
    named_in,
    time_text,
    titled,
)
from residlens.table.suspect import REPEATED, suspect_text

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

_MOST_DRIVERS = 3
_AROUND_A_PEAK = 30  # steps


def timeline(d: "Diagnosis", texts: Sequence[str]) -> Timeline:
    """The series, the residual and the contributions, with links for those of ``texts`` that have a place."""
    rows = d.rows
    values, residuals = beside_observations(rows, d.roles, [Trace("Simulated", rows["simulated"], SIMULATED)])
    panels = [values, Panel(residuals.title, [Trace("Residual", rows["residual"], INK)])]
    if d.importance.any():
        mended = Trace("Simulated − predicted residual", rows["simulated"] - rows["predicted"], CORRECTED, shown=False)
        panels = [
            Panel(values.title, [mended, *values.traces]),
            Panel(residuals.title, [Trace("Predicted", rows["predicted"], CORRECTED), *panels[1].traces]),
            Panel(titled("Contributions", d.roles.unit), _layers(d), float(d.baseline)),
        ]
    if names_drivers(d) and (drivers := _drivers(d)):
        panels.append(Panel("Driver", drivers[::-1], one_at_a_time=True))
    shades = [Shade("Suspect, left out", RED, spans=d.suspect[d.suspect["kind"] != REPEATED])] if len(d.suspect) else []
    if names_drivers(d) and len(d.regimes):
        leading = [name for name in telling_regimes(d) if d.regimes["share_of_time"][name] < 0.5][:1]
        regime = rows["regime"].to_numpy(dtype=float, na_value=0)
        shades += [
            Shade(f"Regime {name}", colour(name - 1), regime == name, shown=name in leading) for name in by_error(d)
        ]
    sites = [] if d.site_scores is None else [str(chosen_site(d, None)), *d.site_scores["nse"].sort_values().index]
    links = {text: _places(d, text, sites) for text in texts}
    return Timeline(rows, d.roles, panels, shades, sites, links, sampled=len(rows) < d.row_count)


def _layers(d: "Diagnosis") -> list[Trace]:
    names = d.importance.index[d.importance > 0]
    layers = [
        Trace(name, d.contributions[name], colour(place), "layer") for place, name in enumerate(names[:MOST_STACKED])
    ]
    rest = names[MOST_STACKED:]
    return [*layers, *([Trace("Others", d.contributions[rest].sum(axis=1), OTHERS, "layer")] if len(rest) else [])]


def _drivers(d: "Diagnosis") -> list[Trace]:
    names = [name for name in ranked(d).index if name in d.roles.drivers and name not in d.roles.levels]
    return [
        Trace(titled(name, d.roles.units.get(name, "")), d.values[name], INK, shown=name == names[0])
        for name in names[:_MOST_DRIVERS]
    ]


def _example(d: "Diagnosis", name: int) -> Place:
    """A regime's typical period."""
    regime = d.regimes.loc[name]
    return Place(_site(d, regime["example_site"]), regime["example_start"], regime["example_end"], f"Regime {name}")


def _site(d: "Diagnosis", site: Any) -> str | None:
    return None if d.site_scores is None or not site else str(site)


def _places(d: "Diagnosis", text: str, sites: Sequence[str]) -> list[Place]:
    """The rows of the diagnosis's tables that a finding was written from. ``sites`` has the worst first."""
    if len(d.suspect) and text.startswith(suspect_text(d.suspect)):
        longest = d.suspect.sort_values("rows", ascending=False, kind="stable")
        return [Place(_site(d, one.site), one.start, one.end) for one in longest.itertuples()]
    if regime := re.match(r"Regime (\d+): ", text):
        return [_example(d, int(regime[1]))]
    if (group := re.match(r"Group (\d+): ", text)) and d.sites is not None:
        members = set(d.sites.index[d.sites["group"].isin([int(group[1])])])
        return [Place(site) for site in dict.fromkeys(sites) if site in members]
    if text.startswith("Annual peaks"):
        return [_highest(d)]
    for one in d.one_offs.itertuples():
        when = " to ".join(dict.fromkeys(time_text(d.roles, time) for time in (one.start, one.end)))
        if when + (f" at {d.roles.site} {one.site}" if one.site else "") in text:
            return [Place(_site(d, one.site), one.start, one.end)]
    lists = re.findall(rf"(?:^At {re.escape(str(d.roles.site))} |most clearly )(.*?), the model ", text)
    lists += [part for pair in re.findall(r"too (?:high|low) at (.*?) \(by (.*?)\)", text) for part in pair]
    return list(dict.fromkeys(place for words in lists for place in named_in(words, sites)))


def _highest(d: "Diagnosis") -> Place:
    """Around the highest observation, at the site whose peaks are the median's."""
    rows, site = d.rows, None
    if d.site_scores is not None:
        site = (d.site_scores["peak_bias"][rows["site"].unique()] - d.scores["peak_bias"]).abs().fillna(np.inf).idxmin()
        rows = rows[rows["site"] == site]
    reach = _AROUND_A_PEAK * d.roles.step
    reach, time = pd.Timedelta(seconds=reach) if d.roles.dated else reach, rows["time"].iloc[rows["observed"].argmax()]
    return Place(site, max(time - reach, rows["time"].min()), min(time + reach, rows["time"].max()))
