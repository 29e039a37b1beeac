"""A clustering in words and figures."""

from typing import TYPE_CHECKING

import numpy as np

from residlens.clusters import WELL_APART
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.style import INK, Plot, colour, legend_above, panels
from residlens.report.words import count, number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.clusters import Clustering

ALGORITHMS = {"kmeans": "k-means", "ward": "Ward linkage", "complete": "complete linkage"}
_SHADING = 0.5


def findings(result: "Clustering") -> list[str]:
    """The choice, and how clear it is."""
    if len(result.centres) < 2:
        return ["The rows form one cluster: apart from a few outliers, no division was found."]
    chosen = f"{ALGORITHMS[result.algorithm]} with {count(len(result.centres), 'cluster')}"
    quality = (
        "They may be parts of one continuous range."
        if result.silhouette >= _SHADING
        else "They shade into one another."
    )
    quality = "They stand well apart." if result.silhouette >= WELL_APART else quality
    return [f"The choice is {chosen}, whose mean silhouette is {number(result.silhouette, digits=2)}. {quality}"]


def silhouettes(result: "Clustering", ax: "Axes") -> None:
    """Every fitted row's silhouette, by cluster."""
    bottom, middles = 0.0, {}
    for name, rows in result.points.groupby("cluster"):
        widths = np.sort(rows["silhouette"].to_numpy())[::-1]
        ax.fill_betweenx(bottom + np.arange(len(widths)), widths, color=colour(name - 1), linewidth=0)
        middles[str(name)] = bottom + len(widths) / 2
        bottom += len(widths) + 0.02 * len(result.points)
    ax.axvline(result.silhouette, color=INK, linestyle="--")
    ax.set_yticks(list(middles.values()), list(middles))
    ax.set(xlabel="Silhouette (dashed: mean)", ylabel="Cluster")
    ax.invert_yaxis()


def plane(result: "Clustering", ax: "Axes") -> None:
    """The fitted rows on the first two principal components of their contributions."""
    for name, rows in result.points.groupby("cluster"):
        ax.plot(rows["pc1"], rows["pc2"], ".", markersize=3, alpha=0.5, color=colour(name - 1), markeredgewidth=0)
        box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(name - 1)}
        ax.text(rows["pc1"].median(), rows["pc2"].median(), str(name), ha="center", va="center", bbox=box)
    first, second = map(percent, result.variance_shares)
    ax.set(xlabel=f"PC1 ({first} of variance)", ylabel=f"PC2 ({second})")


def sweep(result: "Clustering", ax: "Axes") -> None:
    """The mean silhouette of every algorithm and size."""
    for (algorithm, scores), style in zip(
        result.scores.groupby("algorithm", sort=False), ("o-", "s--", "^:"), strict=False
    ):
        name = ALGORITHMS[algorithm].removesuffix(" linkage")
        ax.plot(scores["size"], scores["silhouette"], style, markersize=3, color=INK, linewidth=0.8, label=name)
    ax.plot(result.size, result.silhouette, "o", markersize=11, markerfacecolor="none", color=colour(3))
    ax.set(xlabel="Clusters asked for", ylabel="Mean silhouette")
    ax.locator_params(axis="x", integer=True)
    legend_above(ax, columns=2)


def overview(result: "Clustering", ax: "Axes") -> None:
    """The three together."""
    for paint, panel in zip((silhouettes, plane, sweep), panels(ax, 1, 3), strict=True):
        paint(result, panel)


PLOTS = {
    "clusters": Plot(overview, (7.5, 3.0)),
    "silhouettes": Plot(silhouettes, (3.6, 3.4)),
    "cluster_plane": Plot(plane, (3.6, 3.4)),
    "cluster_sweep": Plot(sweep, (3.6, 3.4)),
}
CAPTION = (
    "Left: how much nearer each row is to its own cluster than to the next. Middle: the rows, placed by their "
    "contributions. Right: every clustering that was tried, with the chosen one ringed."
)


def page(result: "Clustering") -> Page:
    """The report."""
    blocks = [Figure(result, PLOTS["clusters"], CAPTION), Table(result.centres, "The centre of each cluster.")]
    settings = {"algorithm": result.algorithm, "rows fitted": len(result.points)}
    return Page("Clusters", count(len(result.labels), "row"), findings(result), [Section("Clusters", blocks)], settings)  # type: ignore[arg-type]
