"""One variable's weighted histogram and distribution function."""

from typing import TYPE_CHECKING

import numpy as np

from residlens.report.page import Figure, Page, Section
from residlens.report.style import BLUE, INK, Plot, label, panels
from residlens.report.words import count, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.distribution import Distribution


def tails(level: float) -> tuple[str, str]:
    """'5%' and '95%', for a level of 0.9."""
    return f"{50 * (1 - level):.4g}%", f"{50 * (1 + level):.4g}%"


def findings(found: "Distribution") -> list[str]:
    """The quantiles, and what they rest on."""
    low, high = tails(found.level)
    return [
        f"{found.variable} has a weighted median of {number(found.median)}, and {low} and {high} quantiles of "
        f"{number(found.lower)} and {number(found.upper)}.",
        f"These rest on {count(len(found.table), 'run')} under {found.likelihood}, with an effective sample size of "
        f"{number(found.effective_size)}.",
        *([f"Left out for having no value: {count(found.left_out, 'behavioural run')}."] if found.left_out else []),
    ]


def _marks(found: "Distribution", ax: "Axes", y: str) -> None:
    for value in (found.lower, found.upper):
        ax.axvline(value, color=INK, linestyle="--", linewidth=0.8)
    low, high = tails(found.level)
    ax.set_title(f"Dashed: {low} at {number(found.lower)}, {high} at {number(found.upper)}", fontsize=8)
    ax.set(xlabel=label(found.variable), ylabel=y)


def _histogram(found: "Distribution", ax: "Axes") -> None:
    bins = int(np.clip(np.sqrt(found.effective_size), 8, 40))
    ax.hist(found.table["value"], bins, weights=found.table["weight"], color=BLUE, edgecolor="white", linewidth=0.4)
    _marks(found, ax, "Share of the likelihood")


def _cumulative(found: "Distribution", ax: "Axes") -> None:
    values = found.table["value"].to_numpy()
    ax.step(np.r_[values[0], values], np.r_[0, found.table["cumulative"]], where="post", color=BLUE)
    ax.plot([found.lower, found.upper], [(1 - found.level) / 2, (1 + found.level) / 2], "o", color=INK, markersize=4)
    _marks(found, ax, "Cumulative likelihood")


def _both(found: "Distribution", ax: "Axes") -> None:
    left, right = panels(ax, 1, 2)
    _histogram(found, left)
    _cumulative(found, right)


PLOTS = {"both": Plot(_both, (7.5, 2.8)), "histogram": Plot(_histogram), "distribution": Plot(_cumulative)}


def figure(found: "Distribution") -> Figure:
    """The histogram beside the distribution function."""
    return Figure(found, PLOTS["both"], findings(found)[0])


def page(found: "Distribution") -> Page:
    """That one figure."""
    sections = [Section("Weighted distribution", [figure(found)])]
    return Page("GLUE quantiles", found.variable, findings(found), sections, {"likelihood": found.likelihood})
