"""A correction's later period on the interactive timeline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from residlens.correction.holdout import LEVEL
from residlens.report.correction.sentences import horizon_text
from residlens.report.hydrology import simulation_colour
from residlens.report.style import CORRECTED, SIMULATED
from residlens.report.timeline import Place, Timeline, Trace, beside_observations, named_in
from residlens.report.words import percent

if TYPE_CHECKING:
    from residlens.correction.result import Correction

_MOST_HORIZONS = 4


def timeline(result: "Correction", findings: Sequence[str]) -> Timeline:
    """The simulation, its correction and interval, and the forecasts of a few horizons, which start hidden."""
    rows = result.held_out
    lines = [Trace("Simulated", rows["simulated"], SIMULATED), Trace("Corrected", rows["corrected"], CORRECTED)]
    bands = [Trace(f"{percent(LEVEL)} interval", rows["lower"], CORRECTED, "band", rows["upper"])]
    horizons = [] if result.held_out_forecasts is None else result.horizons
    for place, steps in enumerate(horizons[: _MOST_HORIZONS - 1] + horizons[_MOST_HORIZONS - 1 :][-1:]):
        made, name = _forecasts(result, steps), f"{horizon_text(result, steps)} ahead"
        lines.append(Trace(name, made["corrected"], simulation_colour(2 + place), shown=False))
        bands.append(Trace(f"Interval, {name}", made["lower"], lines[-1].colour, "band", made["upper"], shown=False))
    panels = beside_observations(rows, result.roles, lines, bands)
    if result.roles.site is None:
        return Timeline(rows.drop(columns="site"), result.roles, panels)
    scores = result.site_scores[result.site_scores["method"] == "corrected"].sort_values("ratio", ascending=False)
    harmed_first = [str(site) for site in scores["site"]]
    links: dict[str, list[Place]] = {
        text: named_in(text.partition(f": {result.roles.site} ")[2], harmed_first) for text in findings
    }
    usual = harmed_first[len(harmed_first) // 2 :][:1]
    return Timeline(rows, result.roles, panels, sites=[*usual, *harmed_first], links=links)


def _forecasts(result: "Correction", steps: int) -> pd.DataFrame:
    """One for each of the later period's rows."""
    assert result.held_out_forecasts is not None
    keys = ["site", "time"]
    made = result.held_out_forecasts[result.held_out_forecasts["horizon"] == steps].drop_duplicates(keys)
    return result.held_out[keys].astype({"site": str}).merge(made.astype({"site": str}), "left", keys)
