"""The figures of changes in RMSE, with their intervals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.report import style
from residlens.report.comparison.sentences import error_name, group_name, groups, signed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.comparison.result import Comparison

_COLOURS = {
    "best": style.BLUE,
    "better": style.GREEN,
    "worse": style.RED,
    "unclear": style.GREY,
    "unchanged": style.INK,
}
MOST_OF_A_KIND = 8
_MOST_NAMED_SITES = 45


def intervals(ax: "Axes", shown: pd.DataFrame) -> None:
    """A labelled line for each row's ``change``, ``lower`` and ``upper``, coloured by its ``verdict``."""
    change, lower, upper = (100 * shown[name].to_numpy(dtype=float) for name in ("change", "lower", "upper"))
    # One unbounded interval must not flatten the rest: it runs off the right edge.
    finite = change[np.isfinite(change)]
    largest = min(finite.max(initial=0), max(300, 2 * np.median(finite) if len(finite) else 0))
    edge = 1.05 * max(min(upper.max(), max(100, 1.3 * largest)), largest, -0.1 * lower.min(), 0.1)
    for verdict, colour in _COLOURS.items():
        if len(at := np.flatnonzero(shown["verdict"] == verdict)):
            ax.hlines(at, np.minimum(lower[at], edge), np.minimum(upper[at], edge), color=colour, linewidth=1.6)
            ax.plot(np.minimum(change[at], edge), at, "o", color=colour, markersize=5, label=verdict.title())
    for row in np.flatnonzero(change > edge):
        ax.annotate(f"{signed(change[row] / 100)} →  ", (edge, float(row)), ha="right", va="center", fontsize=8)
    ax.axvline(0, color=style.INK, linewidth=0.6)
    ax.set_yticks(range(len(shown)), [style.label(name) for name in shown.index])
    ax.set(xlim=(None, edge), ylim=(len(shown) - 0.5, -0.5))
    style.legend_above(ax)


def _shown(result: "Comparison") -> pd.DataFrame:
    """The groups to draw. Of a long table, those that changed most in each direction."""
    shown = []
    for kind, frame in groups(result).items():
        frame = frame[frame["rows"] > 0]
        rank = frame["change"].rank(method="first")
        frame = frame[(rank <= MOST_OF_A_KIND / 2) | (rank > len(frame) - MOST_OF_A_KIND / 2)]
        names = [group_name(kind, name) for name in frame.index]
        shown.append(frame[["change", "lower", "upper", "verdict"]].set_axis(names))
    return pd.concat(shown)


def _change(result: "Comparison", ax: "Axes") -> None:
    intervals(ax, shown := _shown(result))
    hidden = sum(map(len, groups(result).values())) - len(shown)
    ax.set_xlabel(f"Change in {error_name(result)} (%)" + (f"; {hidden:,} more are in the tables" if hidden else ""))


def _sites(result: "Comparison", ax: "Axes") -> None:
    sites = result.sites.dropna(subset="change").sort_values("change")
    if sites.empty:
        raise ResidlensError("The 'sites' plot needs a table with sites. Give compare site=.")
    ratio, lower, upper = (
        np.clip(1 + sites[name].to_numpy(float), 1 / 16, 16) for name in ("change", "lower", "upper")
    )
    few = len(sites) <= _MOST_NAMED_SITES
    for verdict, colour in _COLOURS.items():
        if len(at := np.flatnonzero(sites["verdict"] == verdict)):
            ax.vlines(
                at + 1, lower[at], upper[at], color=colour, linewidth=1.2 if few else 0.4, alpha=0.8 if few else 0.3
            )
            name = f"{verdict.title()} ({len(at):,})"
            ax.plot(
                at + 1,
                ratio[at],
                "o",
                color=colour,
                markersize=4 if few else 2,
                label=name,
                zorder=2 + (verdict != "unclear"),
            )
    ax.axhline(1, color=style.INK, linewidth=0.6)
    ax.set_yscale("log", base=2)
    ax.set_ylim(max(lower.min(), min(ratio.min(), 1) / 2) / 1.05, min(upper.max(), max(ratio.max(), 1) * 2) * 1.05)
    ax.set_ylim(min(ax.get_ylim()[0], 0.95), max(ax.get_ylim()[1], 1.05))
    ax.yaxis.set_major_formatter("{x:.3g}")
    if ax.get_ylim()[1] < 4 * ax.get_ylim()[0]:
        ax.set_yscale("linear")
    ax.set_ylabel(f"{error_name(result)}, after / before")
    if few:
        ax.set_xticks(
            range(1, len(sites) + 1), [style.label(name, most=14) for name in sites.index], rotation=90, size=7
        )
    else:
        ax.set_xlabel("Sites, in order of their change")
    style.legend_above(ax)


PLOTS = {
    "change": style.Plot(_change, (7.5, 4.4)),
    "sites": style.Plot(_sites, (7.5, 3.4), suits=lambda result: not result.sites.empty),
}
