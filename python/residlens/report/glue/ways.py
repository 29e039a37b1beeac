"""The distinct ways of fitting well."""

from typing import TYPE_CHECKING

from residlens.report import clustering
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.style import Plot, colour, label, legend_above
from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.glue.ways import Ways

_MOST_DOTS = 4000


def findings(result: "Ways") -> list[str]:
    """How many ways there are, and where each lies."""
    sets = count(len(result.labels), "behavioural set")
    if len(result.ways) == 1:
        return [f"No clear gap divides the {sets}: as far as they show, there is one way of fitting well."]
    said = [f"The {sets} fall into {len(result.ways)} distinct ways of fitting well."]
    for way, weight in result.ways["weight"].items():
        medians = [f"{name} {number(result.centres[name][way])}" for name in result.separating[:3]]
        said.append(f"Way {way} holds {percent(weight)} of the weight, around {series(medians)}.")
    return said


def _ways(result: "Ways", ax: "Axes") -> None:
    sets = result.parameters.iloc[:: -(-len(result.parameters) // _MOST_DOTS)]
    x, y = (result.separating * 2)[:2]
    for way, part in sets.groupby(result.labels):
        ax.plot(part[x], part[y], ".", markersize=4, alpha=0.7, mew=0, color=colour(way - 1), label=f"Way {way}")
    ax.set(xlabel=label(x), ylabel=label(y))
    ax.set(**{f"{axis}scale": "log" for axis, name in (("x", x), ("y", y)) if name in result.log})
    legend_above(ax, columns=5)


def _of_clustering(plot: Plot) -> Plot:
    return Plot(lambda result, ax: plot.paint(result.clustering, ax), plot.size)


PLOTS = {"ways": Plot(_ways, (6, 3.6))} | {kind: _of_clustering(plot) for kind, plot in clustering.PLOTS.items()}


def page(result: "Ways") -> Page:
    """The ways, and the clustering that they came from."""
    which = "differ most among the ways" if len(result.ways) > 1 else "trade off most"
    blocks: list[Figure | Table] = [
        Figure(result, PLOTS["ways"], f"The behavioural sets, on the two parameters that {which}."),
        Table(result.ways, "Each way's runs, its share of the weight, and its likeliest run."),
        Table(result.centres, "Each way's weighted median parameters."),
        Figure(result, PLOTS["clusters"], "Clusters of the standardised sets. They count as ways only across a gap."),
    ]
    size, settings = count(len(result.labels), "behavioural set"), {"algorithm": result.clustering.algorithm}
    return Page("Ways of fitting well", size, findings(result), [Section("Ways", blocks)], settings)
