"""The figures of a comparison."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing
from residlens.report import style
from residlens.report.comparison.sentences import groups
from residlens.report.series import line, time_axis
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.comparison.result import Comparison

_COLOURS = {"better": style.GREEN, "worse": style.RED, "unclear": style.GREY, "unchanged": style.INK}
_MOST_OF_A_KIND = 12


def _simulations(result: "Comparison") -> list[tuple[str, dict[str, Any]]]:
    return [
        ("before", {"color": style.SIMULATED, "label": f"Before: {style.label(result.before, most=24)}"}),
        ("after", {"color": style.CORRECTED, "label": f"After: {style.label(result.after, most=24)}"}),
    ]


def _one_site(result: "Comparison", ax: "Axes", site: Any) -> pd.DataFrame:
    """The rows of the site that was asked for; or else of the one that held the most error before."""
    rows, sites = result.rows, result.sites
    if site is not None or len(sites):
        name = (sites["rows"] * sites["rmse_before"] ** 2).idxmax() if site is None else label_text(site)
        if name not in sites.index:
            raise ResidlensError(f"There is no site {name!r}. The sites are: {listing(sites.index) or 'none'}.")
        rows = rows[rows["site"] == name]
        ax.set_title(f"Site {style.label(name, most=16)}", loc="right")
    time_axis(ax, rows["time"])
    return rows.reset_index(drop=True).sort_values("time")


def _series(result: "Comparison", ax: "Axes", site: Any = None) -> None:
    rows = _one_site(result, ax, site)
    line(ax, rows["time"], rows["observed"], color=style.OBSERVED, label="Observed", linewidth=2.8, alpha=0.4)
    for name, look in _simulations(result):
        line(ax, rows["time"], rows[name], linewidth=1, **look)
    ax.set_ylabel(style.label(result.roles.observed, result.roles.unit))
    style.legend_above(ax)


def _residuals(result: "Comparison", ax: "Axes", site: Any = None) -> None:
    rows = _one_site(result, ax, site)
    ax.axhline(0, color=style.INK, linewidth=0.6)
    for name, look in _simulations(result):
        line(ax, rows["time"], rows[name] - rows["observed"], linewidth=0.9, **look)
    ax.set_ylabel(style.label("Residual", result.roles.unit))
    style.legend_above(ax)


def has_hours(result: "Comparison") -> bool:
    """Whether the rows fall in enough different hours to draw a daily cycle."""
    return result.roles.dated and result.rows["time"].dt.hour.nunique() > 2


def _hours(result: "Comparison", ax: "Axes") -> None:
    if not has_hours(result):
        raise ResidlensError("The 'hours' plot needs timestamps at several hours of the day. Try 'residuals'.")
    rows = result.rows.reset_index(drop=True)
    for name, look in _simulations(result):
        rmse = ((rows[name] - rows["observed"]) ** 2).groupby(rows["time"].dt.hour).mean() ** 0.5
        ax.stairs(rmse.reindex(range(24)), range(25), baseline=None, linewidth=1.6, **look)
    ax.set(xlim=(0, 24), ylim=(0, None), xticks=range(0, 25, 3), xlabel="Hour of the day")
    ax.set_ylabel(style.label("RMSE", result.roles.unit))
    style.legend_above(ax)


def _shown(result: "Comparison") -> pd.DataFrame:
    """The groups to draw. Of a long table, those that changed most in each direction."""
    shown = []
    for kind, frame in groups(result).items():
        frame = frame[frame["rows"] > 0]
        rank = frame["change"].rank(method="first")
        frame = frame[(rank <= _MOST_OF_A_KIND / 2) | (rank > len(frame) - _MOST_OF_A_KIND / 2)]
        names = ["Overall" if kind == "overall" else f"{kind.title()} {name}" for name in frame.index]
        shown.append(frame[["change", "lower", "upper", "verdict"]].set_axis(names))
    return pd.concat(shown)


def _change(result: "Comparison", ax: "Axes") -> None:
    shown = _shown(result)
    change, lower, upper = (100 * shown[name].to_numpy(dtype=float) for name in ("change", "lower", "upper"))
    # One unbounded interval must not flatten the rest: it runs off the right edge.
    edge = 1.05 * max(min(upper.max(), 100), change[np.isfinite(change)].max(initial=0), -0.1 * lower.min(), 0.1)
    for verdict, colour in _COLOURS.items():
        if len(at := np.flatnonzero(shown["verdict"] == verdict)):
            ax.hlines(at, np.minimum(lower[at], edge), np.minimum(upper[at], edge), color=colour, linewidth=1.6)
            ax.plot(np.minimum(change[at], edge), at, "o", color=colour, markersize=5, label=verdict.title())
    ax.axvline(0, color=style.INK, linewidth=0.6)
    ax.set_yticks(range(len(shown)), [style.label(name) for name in shown.index])
    hidden = sum(map(len, groups(result).values())) - len(shown)
    ax.set(xlim=(None, edge), ylim=(len(shown) - 0.5, -0.5))
    ax.set_xlabel("Change in RMSE (%)" + (f"; {hidden:,} more are in the tables" if hidden else ""))
    style.legend_above(ax)


PLOTS = {
    "series": style.Plot(_series),
    "change": style.Plot(_change, (7.5, 3.8)),
    "residuals": style.Plot(_residuals, (7.5, 2.6)),
    "hours": style.Plot(_hours, (7.5, 2.6)),
}
