"""The figures of a correction. All are of the later period, as the trial's corrector saw it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.correction.baselines import BASELINES
from residlens.correction.holdout import LEVEL
from residlens.correction.result import RESAMPLES
from residlens.errors import ResidlensError, one_of
from residlens.report import hydrology, style
from residlens.report.correction.sentences import horizon_text
from residlens.report.series import line, time_axis, time_values
from residlens.report.style import Plot, label, legend_above, panels
from residlens.report.words import number, percent
from residlens.table.times import duration_text
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.correction.result import Correction

_MOST_PANELS = 4
_MOST_SITES = 40
_WINDOW = 150  # rows
_NO_HORIZONS = "This corrector makes no forecasts. Fit it with horizons=[1, 3, 7]."
_FORECASTS = {
    "uncorrected": (style.SIMULATED, "s"),
    "persistence": (style.GREY, "^"),
    "AR(1)": (style.INK, "v"),
    "forecast": (style.CORRECTED, "o"),
}
_TITLES = {"rmse": "RMSE", "mae": "Mean absolute error", "max_error": "Largest error"}
_COLOURS = {"uncorrected": style.SIMULATED, "corrected": style.CORRECTED, **dict.fromkeys(BASELINES, style.GREY)}


def series(result: "Correction", ax: "Axes", site: Any = None) -> None:
    """The observations, the simulation and the correction, at ``site`` or at a spread of well-observed sites."""
    rows = result.held_out.sort_values("time")
    counts = rows["site"].value_counts(sort=False).loc[lambda found: found > 0]
    full = counts.index[counts >= counts.max() / 2]
    spread = full[np.linspace(0, len(full) - 1, min(len(full), _MOST_PANELS)).round().astype(int)]
    sites = list(spread) if site is None else [one_of("site", label_text(site), counts.index)]
    axes = [ax] if len(sites) == 1 else panels(ax, len(sites), sharex=True)
    for panel, name in zip(axes, sites, strict=True):
        _lines(panel, rows[rows["site"] == name], "corrected")
        if result.roles.site is not None:
            panel.set_title(f"{label(result.roles.site, most=16)} {label(name, most=20)}", loc="right", size=9, pad=2)
    axes[len(axes) // 2].set_ylabel(label(result.roles.observed, result.roles.unit), y=0.5 if len(axes) % 2 else 1.1)
    legend_above(axes[0])


def _lines(ax: "Axes", rows: pd.DataFrame, name: str) -> None:
    _band(ax, rows)
    line(ax, rows["time"], rows["simulated"], color=style.SIMULATED, label="simulated", linewidth=0.9)
    line(ax, rows["time"], rows["corrected"], color=style.CORRECTED, label=name, linewidth=0.9)
    line(ax, rows["time"], rows["observed"], color=style.OBSERVED, label="observed", linewidth=0.9)
    time_axis(ax, rows["time"])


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


def _scales(result: "Correction") -> pd.Series:
    return pd.Series(result.design.scaling.scales[:-1], result.design.sites)


def sites(result: "Correction", ax: "Axes") -> None:
    """RMSE before and after, at the sites that held the most squared error."""
    rmse, quantity = _by_site(result, "rmse"), label("RMSE", result.roles.unit)
    if not result.design.scaling.shared:
        rmse, quantity = rmse.div(_scales(result)[rmse.index], axis=0), "RMSE, in site standard deviations"
    held = _by_site(result, "rows")["uncorrected"] * rmse["uncorrected"] ** 2
    rmse = rmse[rmse.index.isin(held.nlargest(_MOST_SITES).index)]
    places = np.arange(len(rmse))
    ax.vlines(places, rmse["uncorrected"], rmse["corrected"], color=style.GREY, linewidth=0.8)
    for name, marker in (("uncorrected", "o"), ("bias removal", "_"), ("corrected", "D")):
        ax.plot(places, rmse[name], marker, color=_COLOURS[name], label=name, markersize=9 if marker == "_" else 5)
    ax.set_xticks(places, [label(name, most=14) for name in rmse.index], rotation=90 if len(rmse) > 8 else 0)
    ax.set(xlim=(-0.6, len(rmse) - 0.4), ylim=(0, None), ylabel=quantity)
    ax.set_xlabel(label(result.roles.site or ""))
    legend_above(ax)


def site_map(result: "Correction", ax: "Axes", score: str = "mae") -> None:
    """One ``score`` at each site, before and after, on one colour scale."""
    if result.places is None:
        raise ResidlensError("The sites have no coordinates. Name them, as in coordinates=['lon', 'lat'].")
    score = one_of("score", score, _TITLES)
    errors = _by_site(result, score)[["uncorrected", "corrected"]]
    unit = result.roles.unit if result.design.scaling.shared else "site standard deviations"
    errors = errors.div(_scales(result)[errors.index], axis=0)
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
    ax.figure.colorbar(dots, ax=axes, label=label(_TITLES[score], unit))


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


def horizons(result: "Correction", ax: "Axes") -> None:
    """The forecasts' RMSE, CRPS and coverage by horizon, beside those of the plain ways to forecast."""
    if result.forecast_scores is None:
        raise ResidlensError(_NO_HORIZONS)
    table, roles = result.forecast_scores.pivot(index="horizon", columns="method"), result.roles
    unit, axes = roles.unit if result.design.scaling.shared else "site s.d.", panels(ax, 1, 3, sharex=True)
    for panel, score in zip(axes, ("rmse", "crps"), strict=False):
        for name, (colour, marker) in _FORECASTS.items():
            panel.plot(table.index, table[score][name], marker=marker, markersize=4, color=colour, label=name)
        panel.set(title=label(score.upper(), unit), ylim=(0, None))
    axes[2].axhline(100 * LEVEL, color=style.GREY, linestyle="--")
    axes[2].plot(table.index, 100 * table["coverage"]["forecast"], "o-", markersize=4, color=style.CORRECTED)
    axes[2].set(title=f"Inside {percent(LEVEL)} intervals (%)", ylim=(min(70, axes[2].get_ylim()[0]), 100))
    axes[1].set_xlabel(
        f"Horizon (steps of {duration_text(roles.step, roles.dated)})" if roles.dated else "Horizon (steps)"
    )
    axes[0].locator_params("x", integer=True, min_n_ticks=1)
    axes[0].legend(fontsize=8, loc="best")


def forecasts(result: "Correction", ax: "Axes", horizon: int | None = None, site: Any = None) -> None:
    """The forecasts at one ``horizon``, by default the longest, around the highest observation of the later period."""
    if (rows := result.held_out_forecasts) is None:
        raise ResidlensError(_NO_HORIZONS)
    steps = one_of("horizon", label_text(horizon or result.horizons[-1]), map(str, result.horizons))
    rows = rows[rows["horizon"] == int(steps)].drop_duplicates(["site", "time"])
    sites = rows["site"].astype(str)
    name = sites.mode().iloc[0] if site is None else one_of("site", label_text(site), sites.unique())
    rows = rows[sites == name]
    start = int(np.clip(rows["observed"].argmax() - _WINDOW // 2, 0, max(len(rows) - _WINDOW, 0)))
    _lines(ax, rows[start : start + _WINDOW], "forecast")
    where = "" if result.roles.site is None else f"{label(name, most=20)}, "
    ax.set_title(f"{where}{horizon_text(result, int(steps))} ahead", loc="right", size=9, pad=2)
    ax.set_ylabel(label(result.roles.observed, result.roles.unit))
    legend_above(ax)


def ungauged(result: "Correction", ax: "Axes") -> None:
    """Each site's RMSE ratio when it was held out whole, and when only its later period was."""
    if result.ungauged_sites is None:
        raise ResidlensError("No site was held out: that takes three sites with earlier and later observations.")
    for table, name, colour in (
        (result.site_scores, "gauged: its earlier rows were learned from", style.SKY),
        (result.ungauged_sites, "ungauged: held out whole", style.CORRECTED),
    ):
        ratios = np.sort(table.loc[table["method"] == "corrected", "ratio"].dropna())
        shares = 100 * (np.arange(len(ratios)) + 0.5) / len(ratios)
        ax.plot(ratios, shares, "o-" if len(ratios) <= _MOST_SITES else "-", markersize=4, color=colour, label=name)
    ax.axvline(1, color=style.GREY, linestyle="--", zorder=0)
    ax.set(xlabel="RMSE over the uncorrected one; above 1, harm", ylabel="Sites at or below (%)", ylim=(0, 100))
    legend_above(ax)


def shown(result: "Correction") -> hydrology.Hydrographs:
    """The later period, for the figures that every workflow shares."""
    runs, roles = {"simulated": "Simulated", "corrected": "Corrected"}, result.roles
    return hydrology.Hydrographs(result.held_out, runs, str(roles.observed), roles.unit, result.design.scaling.amount)


PLOTS = {
    "series": Plot(series, (7.5, 4.4)),
    "scores": Plot(scores, (7.5, 2.7)),
    "sites": Plot(sites),
    "map": Plot(site_map),
    "coverage": Plot(coverage, (4.5, 3.2)),
    "bootstrap": Plot(bootstrap),
    "horizons": Plot(horizons, (7.5, 3.0)),
    "forecasts": Plot(forecasts),
    "ungauged": Plot(ungauged),
} | hydrology.plots(shown)
