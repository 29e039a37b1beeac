"""Rating curves in words and figures."""

from typing import TYPE_CHECKING

import numpy as np

from residlens.errors import ResidlensError, listing
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.style import GREY, OBSERVED, SIMULATED, Plot, label, legend_above
from residlens.report.words import count, number, percent
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.models.rating.result import RatingCurves

_LOWEST_N, _HIGHEST_N = 0.012, 0.3


def findings(result: "RatingCurves") -> list[str]:
    """How well the curves fit, beside a constant n."""
    scored, constant = result.reaches.dropna(subset="nrmse"), number(result.constant)
    own, other = (number(scored[name].median()) + "%" for name in ("nrmse", "constant_nrmse"))
    said = []
    if len(scored) == 1:
        n, points = scored["n"].iloc[0], count(scored["points"].iloc[0], "point")
        beside = "" if n == result.constant else f" With n = {constant} it is {other}."
        said.append(f"With n = {number(n)}, the synthetic rating curve has an nRMSE of {own} over {points}.{beside}")
    elif len(scored):
        better = percent((scored["nrmse"] < scored["constant_nrmse"]).mean())
        said.append(
            f"On {len(scored):,} rating curves the median nRMSE is {own}, against {other} with a constant n of "
            f"{constant}. A reach's own n does better on {better} of them."
        )
    if result.fitted:
        said.append("Each n was fitted to the points that it is scored on, and takes up any error in slope or shape.")
    if result.fitted and (odd := ((result.n < _LOWEST_N) | (result.n > _HIGHEST_N)).sum()):
        said.append(
            f"On {count(odd, 'reach', 'reaches')} n lies outside {_LOWEST_N} to {_HIGHEST_N}, as few rivers do. "
            "Check the slope, the datum and the units: feet need units='us' (--units us)."
        )
    said += [
        f"No score for {count(n, 'rating curve')}: {why}." for why, n in result.reaches["reason"].value_counts().items()
    ]
    return said + [f"{count(rows, 'recorded point')} left out: {why}." for why, rows in result.left_out.items()]


def curve(result: "RatingCurves", ax: "Axes", reach: object = None) -> None:
    """One reach: by default, that of the median score."""
    ranked = result.reaches.sort_values("nrmse").set_index("id")
    name = ranked.index[ranked["nrmse"].count() // 2] if reach is None else label_text(reach)
    if name not in ranked.index:
        raise ResidlensError(f"There is no reach {name!r}. The reaches are {listing(ranked.index)}.")
    points, n = result.points[result.points["id"] == name].sort_values(["stage", "synthetic"]), ranked["n"][name]
    staged = points["stage"].notna().any()
    up = points["stage"] if staged else np.arange(1, len(points) + 1)
    ax.plot(points["recorded"], up, ".", markersize=4, alpha=0.6, color=OBSERVED, label="Recorded")
    ax.plot(points["synthetic"], up, color=SIMULATED, linewidth=1.6, label=f"n = {number(n)}")
    if n != result.constant:
        ax.plot(points["constant"], up, "--", color=GREY, label=f"Constant n = {number(result.constant)}")
    where = f", reach {name}" if len(ranked) > 1 else ""
    ax.set(xlabel=label(f"Flow (m³/s){where}", most=50), ylabel="Stage (m)" if staged else "Point")
    legend_above(ax)


def scores(result: "RatingCurves", ax: "Axes") -> None:
    """The distribution of nRMSE over the reaches."""
    scored = result.reaches.dropna(subset="nrmse")
    if len(scored):
        ax.ecdf(scored["nrmse"], color=SIMULATED, linewidth=1.6, label="Each reach's n")
        ax.ecdf(scored["constant_nrmse"], color=GREY, linestyle="--", label=f"Constant n = {number(result.constant)}")
        legend_above(ax)
    ax.set(xlabel="nRMSE (%)", ylabel="Share of reaches at or below", xlim=(0, None))


PLOTS = {"curve": Plot(curve, (5.5, 3.4)), "curve_scores": Plot(scores, (5.5, 3.2))}


def section(result: "RatingCurves") -> Section:
    """The figures and the table."""
    several = len(result.reaches) > 1
    blocks: list[Figure | Table] = [
        Figure(result, PLOTS["curve"], "The reach with the median score." if several else "Flow against stage.")
    ]
    if several:
        blocks.append(Figure(result, PLOTS["curve_scores"], "Further left is better."))
    worst = result.reaches.sort_values("nrmse", ascending=False).head(15).dropna(axis=1, how="all")
    caption = "nRMSE is the RMSE of flow, as a percentage of the recorded range."
    return Section("Rating curves", [*blocks, Table(worst, caption + " The worst reaches are shown." * several)])


def page(result: "RatingCurves") -> Page:
    """The report."""
    size = f"{count(len(result.reaches), 'reach', 'reaches')}, {count(len(result.points), 'point')}"
    settings = {"n fitted": result.fitted, "constant n": result.constant}
    return Page("Synthetic rating curves", size, findings(result), [section(result)], settings)
