"""The interactive timeline, as a workflow describes it. ``packing`` makes its data, and ``timeline.js`` draws it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from residlens.report.style import GREY, INK, OBSERVED
from residlens.table.times import DAY

TITLE = "Explore the record"
MOST_LINKS = 4  # for one finding


@dataclass(frozen=True, eq=False)
class Trace:
    """A line through ``values``; a band from them up to ``upper``; or one layer of a stack."""

    name: str
    values: Any  # one for each of the timeline's rows
    colour: str
    kind: Literal["line", "band", "layer"] = "line"
    upper: Any = None
    shown: bool = True


@dataclass(frozen=True, eq=False)
class Panel:
    """Traces on one axis. Later ones are drawn on top, and layers are stacked on ``baseline``."""

    title: str
    traces: Sequence[Trace]
    baseline: float = 0.0
    one_at_a_time: bool = False  # for traces in different units


@dataclass(frozen=True, eq=False)
class Shade:
    """A background to every panel: at the rows that ``rows`` marks, or over ``spans`` (site, start, end, value).

    A span's value, if it has one, is drawn as a level line in the first panel.
    """

    name: str
    colour: str
    rows: Any = None
    spans: pd.DataFrame | None = None
    shown: bool = True


@dataclass(frozen=True)
class Place:
    """Where a link leads: a site, a period or both, and the one shade of rows to show there."""

    site: str | None = None
    start: Any = None
    end: Any = None
    shade: str | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    """Panels on one time axis. The first holds the quantity itself, and can be switched to a log axis."""

    rows: pd.DataFrame  # time, and site if there are sites
    roles: Any
    panels: Sequence[Panel]
    shades: Sequence[Shade] = ()
    sites: Sequence[str] = ()  # the first is shown at the start; where not all fit, these come first
    links: Mapping[str, Sequence[Place]] = field(default_factory=dict)  # by the text of a finding or a paragraph
    sampled: bool = False  # The result kept the rows of only some sites.

    def label(self, place: Place) -> str:
        """The words of a link."""
        ends = dict.fromkeys(time_text(self.roles, time) for time in (place.start, place.end) if time is not None)
        site = "" if place.site is None else f"{self.roles.site or 'site'} {place.site}"
        return ", ".join(filter(None, [site, " to ".join(ends)]))


def time_text(roles: Any, time: Any) -> str:
    """A time, as finely as the step calls for."""
    if not roles.dated:
        return f"step {time:.10g}"
    return f"{time:%Y-%m-%d}" if roles.step >= DAY else f"{time:%Y-%m-%d %H:%M}"


def titled(name: Any, unit: str) -> str:
    """'Flow (mm/d)'."""
    return f"{name} ({unit})" if unit and unit not in str(name) else str(name)


def beside_observations(
    rows: pd.DataFrame, roles: Any, simulations: Sequence[Trace], bands: Sequence[Trace] = ()
) -> list[Panel]:
    """The two panels of every timeline: the simulations under the observations, and their residuals."""
    observed = rows["observed"].to_numpy(dtype=float)
    quantity = "Value" if str(roles.observed).lower() in ("observed", "none") else roles.observed
    values = Panel(titled(quantity, roles.unit), [*bands, *simulations, Trace("Observed", observed, OBSERVED)])
    colours = [INK] if len(simulations) == 1 else [one.colour for one in simulations]
    residuals = [
        Trace(one.name, pd.Series(one.values).to_numpy(dtype=float) - observed, colour, shown=one.shown)
        for one, colour in zip(simulations, colours, strict=True)
    ]
    return [values, Panel(titled("Residual", roles.unit), residuals)][: 1 + bool(rows["observed"].notna().any())]


def period_shades(rows: pd.DataFrame) -> list[Shade]:
    """The warm-up and the validation period, of rows that have a ``period``."""
    colours = {"warm-up": INK, "validation": GREY}
    marks = {name: rows["period"].isin([name]).to_numpy() for name in colours}
    return [Shade(name.capitalize(), colours[name], marked) for name, marked in marks.items() if marked.any()]


def validation_links(rows: pd.DataFrame, findings: Iterable[str]) -> dict[str, list[Place]]:
    """Links to the validation period, from each of these findings."""
    times = rows["time"][rows["period"].isin(["validation"]).to_numpy()]
    return {text: [Place(None, times.min(), times.max())] for text in findings if len(times)}


def named_in(words: str, sites: Iterable[str]) -> list[Place]:
    """Those of ``sites`` that a list such as 'a, b and c' holds, in its order."""
    found = {
        site: match.start()
        for site in sites
        if site in words and (match := re.search(rf"(?:^| ){re.escape(site)}(?=$|, | and |\.$)", words))
    }
    return [Place(site) for site in sorted(found, key=found.__getitem__)]
