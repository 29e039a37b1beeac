"""The figures that hydrologists judge a model by, for any workflow.

Each takes ``rows``, with columns ``time``, ``observed``, one for each simulation, and ``site`` if there are sites.
With several sites and none chosen, a figure shows the median over sites, and amounts are in units of each site's
mean observation, so that no river decides it.
"""

import calendar
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.report import style
from residlens.report.page import Figure
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EXCEEDED = np.array([0.1, 0.2, 0.5, 1, *range(2, 99, 2), 99, 99.5, 99.8, 99.9]) / 100
_CLASSES = {"Lowest 10%": 0.1, "10–30%": 0.3, "30–70%": 0.7, "70–90%": 0.9, "90–98%": 0.98, "Highest 2%": 1.0}
_MOST_POINTS = 6000
_MOST_PANELS = 4
_MEAN = "site's mean"
_COLOURS = (style.SIMULATED, style.CORRECTED, *map(style.colour, range(3, 12)))


@dataclass(frozen=True, eq=False)
class Hydrographs:
    """What to draw."""

    rows: pd.DataFrame
    simulations: Mapping[str, str] = field(default_factory=lambda: {"simulated": "Simulated"})  # column: legend
    quantity: str = "Observed"
    unit: str = ""
    amount: bool = False  # like a flow: axes are logarithmic, and errors are percentages


def plots(source: Callable[[Any], Hydrographs]) -> dict[str, style.Plot]:
    """The four plots by kind, for a view's PLOTS. ``source`` gives what to draw of a result. Each takes ``site=``."""

    def plot(paint: Callable[["_Chosen", "Axes"], None], **options: Any) -> style.Plot:
        return style.Plot(lambda result, ax, site=None: paint(_choose(source(result), site), ax), **options)

    return {
        "duration": plot(_duration),
        "annual_cycle": plot(_annual_cycle, suits=lambda result: _has_seasons(source(result).rows)),
        "flow_classes": plot(_classes),
        "scatter": plot(_scatter),
    }


def figures(result: Any, source: Callable[[Any], Hydrographs]) -> list[Figure]:
    """Those of the plots that suit the record, with captions, for a report."""
    shown, kinds = source(result), plots(source)
    several = "site" in shown.rows and shown.rows["site"].nunique() > 1
    over = " Lines are medians over sites, and bands hold the middle half of them." if several else ""
    captions = {
        "duration": f"The duration curve: how often each value is exceeded, whenever that happens.{over}",
        "annual_cycle": f"The mean of each month.{over}",
        "flow_classes": (
            "The mean error from low values to high. Steps are classed by the mean of observed and simulated: by the "
            f"observations alone, even a sound model would look too high when low and too low when high.{over}"
        ),
        "scatter": "Observed against simulated. Below the diagonal, the model is too high.",
    }
    if not _has_seasons(shown.rows):
        del captions["annual_cycle"]
    return [Figure(result, kinds[kind], caption) for kind, caption in captions.items()]


def simulation_colour(position: int) -> str:
    """The colour of a simulation, by its position. None has the observations' colour."""
    return _COLOURS[position % len(_COLOURS)]


@dataclass(frozen=True, eq=False)
class _Chosen:
    values: pd.DataFrame  # observed and the simulations, on the rows that have all of them
    time: pd.Series
    site: np.ndarray  # codes
    looks: dict[str, dict[str, Any]]  # of each simulation
    axis: str
    unit: str
    amount: bool
    title: str

    @property
    def lines(self) -> dict[str, dict[str, Any]]:
        return {"observed": {"color": style.OBSERVED, "label": "Observed", "linewidth": 2.2}} | self.looks


def _choose(shown: Hydrographs, site: Any) -> _Chosen:
    columns, title = ["observed", *shown.simulations], ""
    rows = shown.rows.reset_index(drop=True).dropna(subset=columns)
    codes, names = pd.factorize(rows["site"]) if "site" in rows else (np.zeros(len(rows), dtype=int), [])
    names = [label_text(name) for name in names]
    if site is not None:
        if label_text(site) not in names:
            raise ResidlensError(f"There is no site {label_text(site)!r}. The sites are: {listing(names) or 'none'}.")
        inside = codes == names.index(label_text(site))
        rows, codes, title = rows[inside], codes[inside], f"Site {style.label(label_text(site), most=16)}"
    values, axis = rows[columns].astype(float), style.label(shown.quantity, shown.unit)
    if site is None and len(names) > 1:
        title = f"{len(names):,} sites"
        if shown.amount:
            mean = values["observed"].groupby(codes).transform("mean")
            values, axis = values.div(mean.where(mean > 0), axis=0), f"Multiple of the {_MEAN}"
    looks = {
        column: {"color": simulation_colour(place), "label": style.label(legend, most=32), "linewidth": 1.3}
        for place, (column, legend) in enumerate(shown.simulations.items())
    }
    return _Chosen(values, rows["time"], codes, looks, axis, shown.unit, shown.amount, title)


def _over_sites(ax: "Axes", chosen: _Chosen, by_site: pd.Series, **look: Any) -> None:
    """A line through the medians of values indexed by (site, x), with their quartiles if few lines share the plot."""
    low, middle, high = (by_site.groupby(level=1).quantile(share) for share in (0.25, 0.5, 0.75))
    if np.ptp(chosen.site) and len(chosen.looks) <= 2:
        ax.fill_between(middle.index, low, high, color=look["color"], alpha=0.15, linewidth=0)
    ax.plot(middle.index, middle, **look)


def _finish(ax: "Axes", chosen: _Chosen) -> None:
    ax.set_title(chosen.title, loc="right")
    style.legend_above(ax, columns=3 if len(chosen.looks) > 3 else 4)


def _floor(chosen: _Chosen) -> float:
    """Where a logarithmic axis ends, so that a simulation that dwindles to nothing does not squeeze the rest."""
    observed = chosen.values["observed"]
    return float(observed[observed > 0].quantile(0.002)) / 3


def _duration(chosen: _Chosen, ax: "Axes") -> None:
    curves = chosen.values.groupby(chosen.site).quantile(1 - _EXCEEDED)
    curves.index = curves.index.set_levels(100 * (1 - curves.index.levels[1]), level=1)
    for column, look in chosen.lines.items():
        _over_sites(ax, chosen, curves[column], **look)
    if chosen.amount and _floor(chosen) > 0:
        ax.set_yscale("log")
        ax.set_ylim(bottom=max(ax.get_ylim()[0], _floor(chosen)))
    ax.set(xlim=(-1, 101), xlabel="Time exceeded (%)", ylabel=chosen.axis)
    _finish(ax, chosen)


def _has_seasons(rows: pd.DataFrame) -> bool:
    return rows["time"].dtype.kind == "M" and rows["time"].dt.month.nunique() >= 6


def _annual_cycle(chosen: _Chosen, ax: "Axes") -> None:
    if not _has_seasons(chosen.time.to_frame("time")):
        raise ResidlensError("The 'annual_cycle' plot needs timestamps in six months of the year or more.")
    means = chosen.values.groupby([chosen.site, chosen.time.dt.month]).mean()
    means = means.reindex(pd.MultiIndex.from_product([means.index.levels[0], range(1, 13)]))
    for column, look in chosen.lines.items():
        _over_sites(ax, chosen, means[column], marker="o", markersize=3, **look)
    ax.set_xticks(range(1, 13), calendar.month_abbr[1:])
    ax.set(ylabel=chosen.axis, ylim=(0 if chosen.amount else None, None))
    _finish(ax, chosen)


def _classes(chosen: _Chosen, ax: "Axes") -> None:
    ax.axhline(0, color=style.INK, linewidth=0.6)
    for column, look in chosen.looks.items():
        pair = chosen.values[["observed", column]]
        rank = (pair["observed"] + pair[column]).groupby(chosen.site).rank(pct=True).fillna(1)
        means = pair.groupby([chosen.site, np.searchsorted(list(_CLASSES.values()), rank)]).mean()
        error = means[column] - means["observed"]
        error = 100 * error / means["observed"].where(means["observed"] > 0) if chosen.amount else error
        _over_sites(ax, chosen, error, marker="o", markersize=4, **look)
    ax.set_xticks(range(len(_CLASSES)), list(_CLASSES))
    ax.set_ylabel(style.label("Simulated − observed", "%" if chosen.amount else chosen.unit))
    _finish(ax, chosen)


def _scatter(chosen: _Chosen, ax: "Axes") -> None:
    values, looks = chosen.values.dropna(), list(chosen.looks.items())[:_MOST_PANELS]
    logarithmic = chosen.amount and _floor(chosen) > 0
    if len(values) > _MOST_POINTS:
        extremes = values.loc[pd.concat([values.idxmax(), values.idxmin()]).unique()]
        values = pd.concat([values.sample(_MOST_POINTS, random_state=0), extremes])
    values = values.clip(lower=_floor(chosen)) if logarithmic else values
    ends = [values.min(axis=None), values.max(axis=None)]
    axes = style.panels(ax, 1, len(looks), sharex=True, sharey=True) if len(looks) > 1 else [ax]
    for panel, (column, look) in zip(axes, looks, strict=True):
        opacity = float(np.clip(20 / np.sqrt(len(values) + 1), 0.2, 0.8))
        panel.plot(values[column], values["observed"], ".", color=look["color"], markersize=3, alpha=opacity, mew=0)
        panel.plot(ends, ends, color=style.INK, linewidth=0.6)
        panel.set(xlabel=look["label"], box_aspect=1, **({"xscale": "log", "yscale": "log"} if logarithmic else {}))
    axes[0].set_ylabel(f"Observed / {_MEAN}" if chosen.axis.endswith(_MEAN) else style.label("Observed", chosen.unit))
    axes[-1].set_title(chosen.title, loc="right")
