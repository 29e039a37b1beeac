"""A comparison or a ranking on the interactive timeline."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from residlens.report.comparison.plots import MOST_LINES, legends, usual_site
from residlens.report.hydrology import simulation_colour
from residlens.report.timeline import Place, Timeline, Trace, beside_observations, named_in

if TYPE_CHECKING:
    from residlens.comparison.result import Compared

_MOST_MODELS, _SHOWN = 2 * MOST_LINES, 3


def timeline(result: "Compared", findings: Sequence[str]) -> Timeline:
    """Every simulation beside the observations; of a long ranking, the best."""
    rows, ranking = result.rows, getattr(result, "ranking", None)
    names = legends(result) if ranking is None else {name: name for name in ranking.index[:_MOST_MODELS]}
    lines = [
        Trace(legend, rows[column], simulation_colour(place), shown=place < _SHOWN)
        for place, (column, legend) in enumerate(names.items())
    ]
    panels = beside_observations(rows, result.roles, lines if ranking is None else lines[::-1])
    sites: Any = result.sites
    if len(sites):
        sites = sites if ranking is None else sites.xs(ranking.index[0], level="model")
        sites = [usual_site(result), *sites["change"].sort_values(ascending=False).index]
    links = {text: _places(text, list(sites)) for text in findings}
    return Timeline(rows, result.roles, panels, sites=list(sites), links=links, sampled=len(rows) < result.row_count)


def _places(text: str, sites: Sequence[str]) -> list[Place]:
    lists = re.findall(r"at site (.*?) \(", text) + re.findall(r"beaten at [\d,]+ sites?: (.*)", text)
    lists += re.findall(r"\d (?:better|worse) \((.*?)\)[;.]", text)[::-1] if re.match(r"Of [\d,]+ sites:", text) else []
    return [place for words in lists for place in named_in(words, sites)]
