"""Every kind of figure of a diagnosis, and those that concern its drivers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.report import clustering, hydrology
from residlens.report.diagnosis import profiles, sites, symptoms, timelines
from residlens.report.diagnosis.drivers import ranked
from residlens.report.explanation import driver_panels, importance_bars, level_ticks
from residlens.report.style import BLUE, GREY, INK, Plot, label, legend_above, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.diagnosis.result import Diagnosis

_MOST_PANELS, _MOST_NUMBERED = 6, 12


def hydrographs(d: "Diagnosis") -> hydrology.Hydrographs:
    """What the hydrologists' figures show of a diagnosis."""
    return hydrology.Hydrographs(d.rows, quantity=str(d.roles.observed), unit=d.roles.unit, amount=d.amount)


def _importance(d: "Diagnosis", ax: "Axes") -> None:
    importance_bars(ax, d.importance, d.importance_interval, d.roles.unit)


def _effects(d: "Diagnosis", ax: "Axes", driver: str | None = None) -> None:
    curves = dict(list(_needed(d.effects, "drivers that go with the error").groupby("driver", sort=False)))
    names = list(curves)[:_MOST_PANELS] if driver is None else [one_of("driver", driver, curves)]
    grid = driver_panels(ax, len(names))
    for name, panel in zip(names, grid, strict=True):
        curve, numeric = curves[name], curves[name]["value"].notna().any()
        if numeric and curve["value"].hasnans:
            panel.axhline(curve["contribution"].iloc[-1], color=BLUE, linestyle=":")
            panel.set_title("dotted: where missing", fontsize=8, loc="right")
            curve = curve.iloc[:-1]
        along = curve["value"] if numeric else np.arange(len(curve))
        panel.axhline(0, color=GREY, linewidth=0.6)
        if numeric:
            panel.fill_between(along, curve["low"], curve["high"], color=BLUE, alpha=0.2, linewidth=0)
        else:
            panel.vlines(along, curve["low"], curve["high"], color=BLUE, alpha=0.3, linewidth=5)
            level_ticks(panel, list(curve["level"]))
        panel.plot(along, curve["contribution"], "-" if numeric else "s", color=BLUE, label="Contribution")
        panel.plot(along, curve["residual"], "o", markersize=2.5, color=INK, label="Mean residual")
        against = curve["against"].iloc[0]
        panel.set_xlabel(label(against, d.roles.units.get(name, "")).replace(" over the last", "\nover the last"))
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel(
                label("On a usual step" if d.mending.scale.relative else "Residual − baseline", d.roles.unit)
            )
    legend_above(grid[0], columns=1)


def _matrix(ax: "Axes", matrix: pd.DataFrame, limits: tuple[float, float], title: str) -> None:
    image = ax.imshow(
        matrix, cmap="RdBu_r" if limits[0] < 0 else "Blues", vmin=limits[0], vmax=limits[1], aspect="auto"
    )
    names, size = [label(name, most=22) for name in matrix.columns], 9 if len(matrix) <= 20 else 180 / len(matrix)
    ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", fontsize=size)
    ax.set_yticks(range(len(names)), names, fontsize=size)
    for (row, column), value in np.ndenumerate(matrix.to_numpy() if len(matrix) <= _MOST_NUMBERED else []):
        ink = "white" if abs(value) > 0.6 * limits[1] else INK
        text = f"{value:.2f}" if limits[1] >= 0.1 else f"{value:.1g}"
        ax.text(column, row, text if np.isfinite(value) else "", ha="center", va="center", fontsize=7, color=ink)
    ax.figure.colorbar(image, ax=ax, label=title, shrink=0.8)


def _correlations(d: "Diagnosis", ax: "Axes") -> None:
    from scipy.cluster.hierarchy import dendrogram

    matrix = _needed(d.checks.correlations, "numeric drivers")
    if len(matrix) > 1:
        top, ax = panels(ax, 2, 1, height_ratios=(1, 6))
        tree = dendrogram(d.checks.linkage, no_plot=True)
        top.plot(np.transpose(tree["icoord"]), np.transpose(tree["dcoord"]), color=INK, linewidth=0.8)
        top.set(xlim=(0, 10 * len(matrix)), ylim=(0, 1.05))
        top.set_axis_off()
    _matrix(ax, matrix, (-1, 1), "Pearson correlation")


def _hoeffding(d: "Diagnosis", ax: "Axes") -> None:
    _matrix(ax, d.checks.hoeffding.mask(np.eye(len(d.checks.hoeffding), dtype=bool)), (0, 1), "Hoeffding's D")


def _interactions(d: "Diagnosis", ax: "Axes") -> None:
    names = ranked(d).index[:_MOST_NUMBERED]
    matrix = _needed(d.interactions, "interaction values").loc[names, names]
    _matrix(ax, matrix, (0, matrix.to_numpy().max()), label("Mean absolute effect", d.roles.unit))


def _needed(table: pd.DataFrame | None, what: str) -> pd.DataFrame:
    if table is None or table.empty:
        raise ResidlensError(f"This diagnosis has no {what} to draw. Choose another kind.")
    return table


def _of_clustering(paint: Callable[..., Any]) -> Callable[..., Any]:
    def delegated(d: "Diagnosis", ax: "Axes") -> None:
        timelines.chosen_regime(d, None)
        paint(d.clustering, ax)

    return delegated


PLOTS = {
    "series": Plot(timelines.series, (7.5, 4.0)),
    "symptoms": Plot(symptoms.shares, (5.5, 2.3)),
    **sites.PLOTS,
    **hydrology.plots(hydrographs),
    "importance": Plot(_importance, (5.5, 2.8)),
    "effects": Plot(_effects, (7.5, 4.6)),
    "contributions": Plot(timelines.contributions, (7.5, 3.4)),
    "occurrence": Plot(profiles.occurrence, (7.5, 2.7)),
    "regime": Plot(profiles.profile, (7.5, 2.8)),
    "example": Plot(timelines.example, (7.5, 5.4)),
    **{kind: Plot(_of_clustering(plot.paint), plot.size) for kind, plot in clustering.PLOTS.items()},
    "correlations": Plot(_correlations, (5.5, 4.4)),
    "hoeffding": Plot(_hoeffding, (5.0, 3.4)),
    "interactions": Plot(_interactions, (5.5, 4.0)),
}
