"""The figures of a regionalisation."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from matplotlib.ticker import LogLocator

from residlens.errors import ResidlensError, one_of
from residlens.report import clustering, explanation, rating
from residlens.report.regionalisation.sentences import scale
from residlens.report.style import BLUE, GREY, INK, Plot, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.regionalisation.patterns import Patterns
    from residlens.regionalisation.result import Regionalisation

_MOST_REGIONS = 40


def _present(part: Any, why_not: str) -> Any:
    if part is None:
        raise ResidlensError(f"There is nothing to draw: {why_not}. Choose another kind of plot.")
    return part


def _scored(result: "Regionalisation") -> Any:
    return _present(result.gauges.dropna(subset="residual") if len(result.scores) else None, "there are no gauges")


def _in_logs(ax: "Axes", side: str, ratio: float) -> None:
    """A log axis with plain numbers, few enough not to collide. ``ratio`` is of its two ends."""
    ax.set(**{f"{side}scale": "log"})
    axis = getattr(ax, f"{side}axis")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 100 else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def _gauges(result: "Regionalisation", ax: "Axes") -> None:
    scored = _scored(result)
    ax.plot(scored["observed"], scored["held_out"], ".", markersize=4, alpha=0.5, color=BLUE, markeredgewidth=0)
    ends = scored[["observed", "held_out"]].stack().agg(["min", "max"])
    ax.plot(ends, ends, color=INK, linewidth=0.8)
    if result.target in result.logged and ends["max"] > 10 * ends["min"]:
        _in_logs(ax, "x", ends["max"] / ends["min"])
        _in_logs(ax, "y", ends["max"] / ends["min"])
    predicted = "Predicted when held out" if result.validation else "Predicted"
    ax.set(xlabel=label(f"{result.target} at the gauge"), ylabel=predicted, aspect="equal")


def _regions(result: "Regionalisation", ax: "Axes") -> None:
    by_region = _scored(result).groupby("region")["residual"]
    names = sorted(by_region.size().nlargest(_MOST_REGIONS).index)
    ax.axhline(0, color=GREY, linewidth=0.6)
    errors = [by_region.get_group(name) for name in names]
    ax.boxplot(errors, whis=(5, 95), showfliers=False, medianprops={"color": BLUE, "linewidth": 1.6})
    ax.set_xticks(range(1, len(names) + 1), [label(name, most=14) for name in names])
    ax.tick_params(axis="x", labelrotation=90 * (sum(len(name) + 1 for name in names) > 70))
    ax.set(xlabel="Region", ylabel=label(f"Error in {scale(result)}"))


def _patterns(result: "Regionalisation", of: str) -> "Patterns":
    chosen = result.errors if one_of("of", of, ("predictions", "errors")) == "errors" else result.patterns
    return _present(chosen, "the errors hold no pattern")


def _importance(result: "Regionalisation", ax: "Axes", of: str = "predictions") -> None:
    explanation.importance_bars(ax, _patterns(result, of).explanation.importance)


def _dependence(result: "Regionalisation", ax: "Axes", of: str = "predictions", driver: str | None = None) -> None:
    explained, before = _patterns(result, of).explanation, len(ax.figure.axes)
    explanation.PLOTS["dependence"].paint(explained, ax, driver=driver)
    names = explained.importance.index if driver is None else [one_of("driver", driver, explained.values)]
    for name, panel in zip(names, ax.figure.axes[before:] or [ax], strict=False):
        values = explained.values[name]
        wide = values.dtype.kind == "f" and values.max() > 30 * values.min() > 0
        if wide and (name in result.logged or values.max() > 10 * values.median()):  # A given model may take the log.
            _in_logs(panel, "x", values.max() / values.min())


def _clusters(result: "Regionalisation", ax: "Axes", of: str = "predictions") -> None:
    clustering.overview(_present(_patterns(result, of).clustering, "no clusters were found"), ax)


def _of_curves(plot: Plot) -> Plot:
    def paint(result: "Regionalisation", ax: "Axes", **options: Any) -> None:
        plot.paint(_present(result.curves, "no curves= were given"), ax, **options)

    return replace(plot, paint=paint)


PLOTS = {
    "gauges": Plot(_gauges, (4.4, 4.0)),
    "regions": Plot(_regions),
    "importance": replace(explanation.PLOTS["importance"], paint=_importance),
    "dependence": replace(explanation.PLOTS["dependence"], paint=_dependence),
    "clusters": replace(clustering.PLOTS["clusters"], paint=_clusters),
} | {kind: _of_curves(plot) for kind, plot in rating.PLOTS.items()}
