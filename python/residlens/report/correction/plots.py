"""The figures of a correction. All are of the later period, as the trial's corrector saw it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.correction.result import RESAMPLES
from residlens.correction.trial import LEVEL
from residlens.errors import ResidlensError, one_of
from residlens.report import style
from residlens.report.series import line, time_axis, time_values
from residlens.report.style import Plot, label, legend_above, panels
from residlens.report.words import number, percent
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.correction.result import Correction

_MOST_PANELS = 4
_MOST_SITES = 40
_TITLES = {"rmse": "RMSE", "mae": "Mean absolute error", "max_error": "Largest error"}
_COLOURS = {"uncorrected": style.SIMULATED, "corrected": style.CORRECTED, "bias removal": style.GREY}


def series(result: "Correction", ax: "Axes", site: Any = None) -> None:
    """The observations, the simulation and the correction, at ``site`` or at a spread of well-observed sites."""
    rows = result.held_out.sort_values("time")
    counts = rows["site"].value_counts(sort=False).loc[lambda found: found > 0]
    full = counts.index[counts >= counts.max() / 2]
    spread = full[np.linspace(0, len(full) - 1, min(len(full), _MOST_PANELS)).round().astype(int)]
    sites = list(spread) if site is None else [one_of("site", label_text(site), counts.index)]
    axes = [ax] if len(sites) == 1 else panels(ax, len(sites), sharex=True)
    for panel, name in zip(axes, sites, strict=True):
        own = rows[rows["site"] == name]
        _band(panel, own)
        for column, colour in (
            ("simulated", style.SIMULATED),
            ("corrected", style.CORRECTED),
            ("observed", style.OBSERVED),
        ):
            line(panel, own["time"], own[column], color=colour, label=column, linewidth=0.9)
        if result.roles.site is not None:
            panel.set_title(f"{label(result.roles.site, most=16)} {label(name, most=20)}", loc="right", size=9, pad=2)
        time_axis(panel, own["time"])
    axes[len(axes) // 2].set_ylabel(label(result.roles.observed, result.roles.unit), y=0.5 if len(axes) % 2 else 1.1)
    legend_above(axes[0])


def _band(ax: "Axes", rows: pd.DataFrame) -> None:
    x = time_values(rows["time"])
    steps = np.diff(x).astype(float)
    gaps = np.flatnonzero(steps > 5 * np.median(steps)) + 1 if len(steps) else np.zeros(0, int)
    lower, upper = (np.insert(rows[end].to_numpy(), gaps, np.nan) for end in ("lower", "upper"))
    look: dict[str, Any] = {"color": style.CORRECTED, "alpha": 0.2, "linewidth": 0}
    ax.fill_between(np.insert(x, gaps, x[gaps]), lower, upper, label=f"{percent(LEVEL)} interval", **look)


def scores(result: "Correction", ax: "Axes") -> None:
    """Each method's errors."""
    table = result.scores
    places, colours = np.arange(len(table)), [_COLOURS.get(name, style.SKY) for name in table.index]
    axes = panels(ax, 1, len(_TITLES), sharey=True)
    for panel, (name, title) in zip(axes, _TITLES.items(), strict=True):
        bars = panel.barh(places, table[name], color=colours)
        panel.bar_label(bars, [number(value) for value in table[name]], padding=2, fontsize=8)
        panel.set(title=label(title, result.roles.unit), xticks=[])
        panel.margins(x=0.35)
        panel.spines["bottom"].set_visible(False)
    axes[0].set_yticks(places, [label(name, most=24) for name in table.index])
    axes[0].invert_yaxis()


def _by_site(result: "Correction", score: str) -> pd.DataFrame:
    table = result.site_scores
    return table.pivot(index="site", columns="method", values=score).loc[table["site"].unique()]


def sites(result: "Correction", ax: "Axes") -> None:
    """RMSE before and after, at the sites that held the most squared error."""
    rmse = _by_site(result, "rmse")
    held = _by_site(result, "rows")["uncorrected"] * rmse["uncorrected"] ** 2
    rmse = rmse[rmse.index.isin(held.nlargest(_MOST_SITES).index)]
    places = np.arange(len(rmse))
    ax.vlines(places, rmse["uncorrected"], rmse["corrected"], color=style.GREY, linewidth=0.8)
    for name, marker in (("uncorrected", "o"), ("bias removal", "_"), ("corrected", "D")):
        ax.plot(places, rmse[name], marker, color=_COLOURS[name], label=name, markersize=9 if marker == "_" else 5)
    ax.set_xticks(places, [label(name, most=14) for name in rmse.index], rotation=90 if len(rmse) > 8 else 0)
    ax.set(xlim=(-0.6, len(rmse) - 0.4), ylim=(0, None), ylabel=label("RMSE", result.roles.unit))
    ax.set_xlabel(label(result.roles.site or ""))
    legend_above(ax)


def site_map(result: "Correction", ax: "Axes", score: str = "mae") -> None:
    """One ``score`` at each site, before and after, on one colour scale."""
    if result.places is None:
        raise ResidlensError("The sites have no coordinates. Name them, as in coordinates=['lon', 'lat'].")
    score = one_of("score", score, _TITLES)
    errors = _by_site(result, score)[["uncorrected", "corrected"]]
    east, north = result.places.loc[errors.index].to_numpy().T
    in_degrees = result.places.columns[1].lower().startswith("lat") and np.abs(north).max() < 89
    axes = panels(ax, 1, 2, sharex=True, sharey=True)
    look = {"s": np.clip(6000 / len(errors), 4, 90), "vmin": 0, "vmax": errors.max(axis=None), "cmap": "viridis"}
    for panel, name in zip(axes, errors, strict=True):
        dots = panel.scatter(east, north, c=errors[name], **look)
        panel.set(title=name.capitalize(), xlabel=label(result.places.columns[0]))
        if np.ptp(north) / 5 < np.ptp(east) < 5 * np.ptp(north):
            panel.set_aspect(1 / np.cos(np.radians(north.mean())) if in_degrees else 1)
        panel.margins(0.1)
        panel.locator_params(nbins=4)
    axes[0].set_ylabel(label(result.places.columns[1]))
    ax.figure.colorbar(dots, ax=axes, label=label(_TITLES[score], result.roles.unit))


def coverage(result: "Correction", ax: "Axes") -> None:
    """How many observations the intervals held, against how many they should."""
    ax.plot([45, 100], [45, 100], color=style.GREY, linestyle="--", label="as stated")
    ax.plot(100 * result.coverage.index, 100 * result.coverage["coverage"], "o-", color=style.CORRECTED, label="found")
    ax.set(xlabel="Level of the interval (%)", ylabel="Observations inside (%)")
    legend_above(ax)


def bootstrap(result: "Correction", ax: "Axes", resamples: int = RESAMPLES) -> None:
    """The RMSE of each learner's refits. A narrow histogram is a robust learner."""
    from matplotlib.ticker import MaxNLocator

    refits = result.bootstrap(resamples)
    if refits.empty:
        raise ResidlensError("A saved file does not hold your own estimator, so it cannot be refitted. Fit it again.")
    edges = np.histogram_bin_edges(refits.to_numpy(), 30)
    axes = panels(ax, refits.shape[1], sharex=True, sharey=True)
    for panel, name in zip(axes, refits, strict=True):
        panel.hist(refits[name], edges.tolist(), color=style.SKY, label="refits")
        panel.axvline(result.scores.loc[name, "rmse"], color=style.INK, label="fitted to the period as it is")
        panel.set_ylabel(label(name, most=20), rotation=0, horizontalalignment="right")
        panel.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    uncorrected = number(result.scores.loc["uncorrected", "rmse"])
    axes[-1].set_xlabel(f"{label('RMSE', result.roles.unit)}; uncorrected, it is {uncorrected}")
    legend_above(axes[0])


PLOTS = {
    "series": Plot(series, (7.5, 4.4)),
    "scores": Plot(scores, (7.5, 2.4)),
    "sites": Plot(sites),
    "map": Plot(site_map),
    "coverage": Plot(coverage, (4.5, 3.2)),
    "bootstrap": Plot(bootstrap),
}
