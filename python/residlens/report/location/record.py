"""A search for a fault on the interactive timeline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from residlens.report.style import CORRECTED, SIMULATED
from residlens.report.timeline import Timeline, Trace, beside_observations, period_shades, validation_links

if TYPE_CHECKING:
    from residlens.location.result import Location


def timeline(result: "Location", findings: Sequence[str]) -> Timeline:
    """The model as it is, and after the suggested change."""
    rows = result.rows
    lines = [Trace("Present", rows["current"], SIMULATED)]
    if "suggested" in rows:
        lines.append(
            Trace("After the change" + ("" if result.was_run else " (estimated)"), rows["suggested"], CORRECTED)
        )
    panels = beside_observations(rows, result.roles, lines)
    links = validation_links(rows, [text for text in findings if "took no part in choosing" in text])
    return Timeline(rows, result.roles, panels, period_shades(rows), links=links)
