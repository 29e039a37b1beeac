"""Figures with one panel for each parameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import one_of
from residlens.report.style import BLUE, GREY, Plot, label, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.runs import Runs

MOST_PANELS = 12
_MOST_DOTS = 6000
_MOST_CURVE_POINTS = 1000


def shown(runs: "Runs", parameters: Sequence[str] | str | None) -> list[str]:
    """The parameters that were asked for; or else the first that vary."""
    if parameters is None:
        varying = [name for name, column in runs.parameters.items() if column.max() > column.min()]
        return (varying or list(runs.parameters))[:MOST_PANELS]
    asked = [parameters] if isinstance(parameters, str) else parameters
    return [name if name in runs.parameters else one_of("A parameter", name, runs.parameters) for name in asked]


def grid(ax: "Axes", runs: "Runs", names: list[str], y: str) -> list["Axes"]:
    """A panel for each parameter, sharing the y axis."""
    columns = len(names) if len(names) < 4 else 2 if len(names) == 4 else 3 if len(names) < 7 else 4
    axes = panels(ax, -(-len(names) // columns), columns, sharey=True)
    for spare in axes[len(names) :]:
        spare.set_visible(False)
    for panel, name in zip(axes, names, strict=False):
        parameter_axis(panel, runs, name)
    for panel in axes[::columns]:
        panel.set_ylabel(label(y, most=28))
    return axes[: len(names)]


def parameter_axis(ax: "Axes", runs: "Runs", name: str) -> None:
    """Label the x axis, on the scale that the parameter was sampled on."""
    ax.set_xlabel(label(name, most=24))
    if name in runs.log:
        ax.set_xscale("log")
        ax.tick_params(which="minor", labelbottom=False)
    else:
        ax.locator_params(axis="x", nbins=3)


def sized(plot: Plot, runs: "Runs") -> Plot:
    """``plot`` at a height that suits the number of parameters."""
    count = len(shown(runs, None))
    return Plot(plot.paint, (7.5, 2.6 if count < 4 else 4.2 if count < 9 else 5.8))


def dots(
    axes: Sequence["Axes"], runs: "Runs", names: list[str], values: pd.Series, chosen: np.ndarray | None = None
) -> None:
    """A dot for each run, blue where ``chosen``. Of a great many, an even sample and the very best are drawn."""
    y = values.to_numpy()
    known = np.flatnonzero(np.isfinite(y))
    chosen = np.ones(len(y), bool) if chosen is None else chosen
    ranked = known[np.argsort(y[known] * (1 if runs.directions.get(str(values.name)) == "lower" else -1))]
    drawn = np.union1d(_evenly(known, _MOST_DOTS), ranked[: _MOST_DOTS // 10])
    for ax, name in zip(axes, names, strict=True):
        for rows, colour in ((drawn[~chosen[drawn]], GREY), (drawn[chosen[drawn]], BLUE)):
            size = 4 if len(drawn) < 1500 else 2
            ax.plot(runs.parameters[name].to_numpy()[rows], y[rows], ".", color=colour, markersize=size, mew=0)
    _cut_tail(axes, y[ranked], y[known][chosen[known]] if not chosen.all() else y[ranked[:1]])


def _cut_tail(axes: Sequence["Axes"], ranked: np.ndarray, needed: np.ndarray) -> None:
    """Keep a few dreadful scores from flattening the rest, and say how many are off the scale."""
    if not len(ranked):
        return
    edge = ranked[0] + 3 * (ranked[len(ranked) // 2] - ranked[0])
    low, high = min(edge, ranked[0], needed.min(initial=edge)), max(edge, ranked[0], needed.max(initial=edge))
    if 0 < 2 * (high - low) < np.ptp(ranked) and ranked[0] != ranked[len(ranked) // 2]:
        for ax in axes:
            ax.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        axes[0].set_title(f"{((ranked < low) | (ranked > high)).sum():,} worse runs not shown", fontsize=7)


def _evenly(values: np.ndarray, most: int) -> np.ndarray:
    return values if len(values) <= most else values[np.linspace(0, len(values) - 1, most).astype(int)]


def cumulative(ax: "Axes", values: pd.Series, **style: Any) -> None:
    """The distribution function of unweighted values."""
    ordered = np.sort(values.dropna())
    if len(ordered):
        places = _evenly(np.arange(len(ordered)), _MOST_CURVE_POINTS)
        ax.step(np.r_[ordered[0], ordered[places]], np.r_[0, (places + 1) / len(ordered)], where="post", **style)
