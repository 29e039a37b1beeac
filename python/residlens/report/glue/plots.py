"""The figures of a behavioural ensemble."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.report.glue import distribution, likelihood
from residlens.report.glue.panels import MOST_PANELS, cumulative, grid, shown
from residlens.report.series import line, time_axis, time_values
from residlens.report.style import BLUE, GREY, INK, OBSERVED, SIMULATED, Plot, label, legend_above
from residlens.report.words import number
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.runs import Behavioural

_MOST_BAND_POINTS = 4000


def _hydrograph(
    ensemble: "Behavioural", ax: "Axes", site: Any = None, start: Any = None, end: Any = None, log: bool = False
) -> None:
    record, bounds = ensemble._series()
    rows, name = bounds.iloc[record.order], str(record.roles.observed or "simulated")
    if "site" in rows:
        sites = list(rows["site"].cat.categories)
        site = sites[-1] if site is None else one_of("site", label_text(site), sites)
        rows, name = rows[rows["site"] == site], f"{name} at {site}"
    try:
        rows = rows.set_index("time").loc[start:end]
    except (TypeError, ValueError):
        rows = rows.iloc[:0]
    if rows.empty:
        raise ResidlensError(f"No row lies from {start} to {end}. The table starts at {bounds['time'].min()}.")
    _band(ax, rows, " to ".join(distribution.tails(ensemble.level)) + " bounds")
    line(ax, rows.index, rows["median"], color=SIMULATED, linewidth=0.7, label="Weighted median")
    if rows["observed"].notna().any():
        line(ax, rows.index, rows["observed"], color=OBSERVED, linewidth=0.7, label="Observed")
    for period, shade in (("warm-up", 0.25), ("validation", 0.08)):
        if len(times := time_values(rows.index[rows["period"] == period])):
            ax.axvspan(times[0], times[-1], color=GREY, alpha=shade, linewidth=0, label=period.capitalize(), zorder=0)
    time_axis(ax, rows.index)
    ax.set(ylabel=label(name, record.roles.unit), yscale="log" if log else "linear")
    legend_above(ax, columns=5)


def _band(ax: "Axes", rows: pd.DataFrame, name: str) -> None:
    """The bounds. A long record is thinned to each stretch's widest, so that no peak is lost."""
    stretch = np.arange(len(rows)) * min(_MOST_BAND_POINTS, len(rows)) // len(rows)
    times, groups = time_values(rows.index)[np.unique(stretch, return_index=True)[1]], rows.groupby(stretch)
    ax.fill_between(times, groups["lower"].min(), groups["upper"].max(), color=SIMULATED, alpha=0.35, lw=0, label=name)


def _sensitivity(ensemble: "Behavioural", ax: "Axes", parameters: Any = None) -> None:
    runs = ensemble.runs
    names = list(ensemble.sensitivity.index[:MOST_PANELS]) if parameters is None else shown(runs, parameters)
    others = runs.parameters.drop(index=ensemble.weights.index)
    axes = grid(ax, runs, names, "Cumulative share")
    for panel, name in zip(axes, names, strict=True):
        cumulative(panel, ensemble.parameters[name], color=BLUE, label="Behavioural")
        cumulative(panel, others[name], color=INK, linestyle="--", linewidth=0.8, label="Others")
        panel.set_title(f"distance {number(ensemble.sensitivity['distance'][name], digits=2)}", fontsize=8)
    if axes[0].lines:
        axes[0].legend(loc="best")


def _dotty(ensemble: "Behavioural", ax: "Axes", parameters: Any = None) -> None:
    likelihood.PLOTS["dotty"].paint(ensemble._likelihood, ax, parameters, origins=True)


def _of_variable(kind: str) -> Plot:
    def paint(ensemble: "Behavioural", ax: "Axes", variable: Any = None) -> None:
        first = 1 if ensemble.runs.variables is not None else ensemble.sensitivity.index[0]
        distribution.PLOTS[kind].paint(ensemble.distribution(first if variable is None else variable), ax)

    return Plot(paint)


PLOTS = {
    "hydrograph": Plot(_hydrograph),
    "dotty": Plot(_dotty, likelihood.PLOTS["dotty"].size),
    "sensitivity": Plot(_sensitivity, (7.5, 4.2)),
    "histogram": _of_variable("histogram"),
    "distribution": _of_variable("distribution"),
}
