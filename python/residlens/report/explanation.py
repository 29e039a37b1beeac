"""A model's contributions in words and figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from residlens.errors import one_of
from residlens.report.page import Figure, Page, Section
from residlens.report.style import BLUE, GREY, INK, Plot, label, panels
from residlens.report.words import count, number, series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.explain import Explanation

_MOST_BARS, _MOST_PANELS, _MOST_DOTS = 15, 6, 3000


def findings(result: "Explanation") -> list[str]:
    """The leading variables."""
    sizes = [f"{name} ({number(size)})" for name, size in result.importance.head(3).items()]
    scale = "" if result.link == "identity" else f" All of these are on the model's {result.link} scale."
    return [
        f"The predictions move most with {series(sizes)}, as mean absolute contributions.",
        f"Each prediction is the baseline, {number(result.baseline)}, plus its row's contributions.{scale}",
        *result.notes,
    ]


def importance_bars(ax: "Axes", importance: pd.Series, interval: pd.DataFrame | None = None, unit: str = "") -> None:
    """The largest mean absolute contributions, with their intervals if there are any."""
    shown = importance.head(_MOST_BARS)
    places = np.arange(len(shown))
    ax.barh(places, shown, color=BLUE, height=0.65)
    if interval is not None:
        ax.hlines(places, interval["low"][shown.index], interval["high"][shown.index], color=INK, linewidth=1.2)
    ax.set_yticks(places, [label(name, most=28) for name in shown.index])
    ax.set(xlabel=label("Mean absolute contribution", unit), ylim=(len(shown) - 0.5, -0.5), xlim=(0, None))


def driver_panels(ax: "Axes", how_many: int) -> list["Axes"]:
    """Panels in rows of three, on one y scale."""
    columns = 2 if how_many == 4 else min(how_many, 3)
    grid = panels(ax, -(-how_many // columns), columns, sharey=True) if how_many > 1 else [ax]
    for spare in grid[how_many:]:
        spare.set_visible(False)
    return grid[:how_many]


def level_ticks(ax: "Axes", levels: Sequence[object]) -> None:
    """Name the categories on the x axis, as many as fit."""
    every = -(-len(levels) // 10)
    ax.set_xticks(range(0, len(levels), every), [label(level, most=14) for level in levels[::every]])
    if sum(len(str(level)) + 2 for level in levels[::every]) > 28:
        ax.tick_params(axis="x", labelrotation=60)


def _importance(result: "Explanation", ax: "Axes") -> None:
    importance_bars(ax, result.importance)


def _dependence(result: "Explanation", ax: "Axes", driver: str | None = None) -> None:
    names = result.importance.index[:_MOST_PANELS] if driver is None else [one_of("driver", driver, result.values)]
    every = -(-len(result.values) // _MOST_DOTS)
    for name, panel in zip(names, driver_panels(ax, len(names)), strict=True):
        along = result.values[name].iloc[::every]
        if along.dtype.kind not in "iuf":
            along = along.astype("category")
            level_ticks(panel, list(along.cat.categories))
            along = along.cat.codes.where(along.notna())
        panel.axhline(0, color=GREY, linewidth=0.6)
        panel.plot(
            along.astype(float), result.contributions[name].iloc[::every], ".", markersize=3, alpha=0.5, color=BLUE
        )
        panel.set(xlabel=label(name, most=30), ylabel="Contribution" if panel.get_subplotspec().is_first_col() else "")  # type: ignore[union-attr]


PLOTS = {"importance": Plot(_importance, (5.5, 3.2)), "dependence": Plot(_dependence, (7.5, 4.4))}


def figures(result: "Explanation") -> list[Figure]:
    """Both figures, with captions."""
    return [
        Figure(result, PLOTS["importance"], "How far each variable moves the prediction, on average."),
        Figure(result, PLOTS["dependence"], "Each row's contribution against its value, for the leading variables."),
    ]


def page(result: "Explanation") -> Page:
    """The report."""
    size = f"{count(len(result.contributions), 'row')}, {count(len(result.importance), 'variable')}"
    sections = [Section("Contributions", figures(result))]
    return Page("What the model's predictions go with", size, findings(result), sections, {"link": result.link})
