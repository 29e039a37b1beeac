"""The figures that set simulations beside the observations, for a comparison or a ranking."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.errors import ResidlensError, listing, one_of
from residlens.report import hydrology, style
from residlens.report.series import line, time_axis
from residlens.stats.scores import SCORES
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.comparison.result import Compared

MOST_LINES = 5


def legends(result: Any) -> dict[str, str]:
    """The columns of ``rows`` to draw, and their names. Of a long ranking, the best."""
    if hasattr(result, "ranking"):
        return {name: name for name in result.ranking.index[:MOST_LINES]}
    return {"before": f"Before: {result.before}", "after": f"After: {result.after}"}


def hydrographs(result: "Compared") -> hydrology.Hydrographs:
    """What the hydrological plots draw."""
    return hydrology.Hydrographs(
        result.rows, legends(result), str(result.roles.observed), result.roles.unit, result.amount
    )


def _simulations(result: "Compared") -> list[tuple[str, dict[str, Any]]]:
    on_top = -0.1 if hasattr(result, "ranking") else 0.1  # the best, or the one after the change
    return [
        (
            column,
            {
                "color": hydrology.simulation_colour(place),
                "label": style.label(legend, most=32),
                "zorder": 3 + on_top * place,
            },
        )
        for place, (column, legend) in enumerate(legends(result).items())
    ]


def usual_site(result: "Compared") -> str:
    """Where sites count alike, the one with the median NSE; otherwise the one that holds the most error."""
    first, kept = next(iter(legends(result))), result.rows["site"].unique()  # A large folder keeps a sample.
    sites = result.sites[result.sites.index.isin(kept, level=0)]
    if result.relative:
        skill = result.site_scores.xs(first, level="model")["nse"].sort_values(na_position="first")
        skill = skill[skill.index.isin(kept)]
        return skill.index[len(skill) // 2]
    if "rmse" in sites:
        sites = sites.xs(first, level="model")
    return (sites["rows"] * sites["rmse" if "rmse" in sites else "rmse_before"] ** 2).idxmax()


def _one_site(result: "Compared", ax: "Axes", site: Any) -> pd.DataFrame:
    rows, sites = result.rows, result.sites.index.unique(0)
    if site is not None or len(sites):
        name = usual_site(result) if site is None else label_text(site)
        if name not in sites:
            raise ResidlensError(f"There is no site {name!r}. The sites are: {listing(sites) or 'none'}.")
        rows = rows[rows["site"] == name]
        if rows.empty:
            raise ResidlensError(f"The result holds no rows of site {name!r}. Choose another, or compare it alone.")
        ax.set_title(f"Site {style.label(name, most=16)}", loc="right")
    time_axis(ax, rows["time"])
    return rows.reset_index(drop=True).sort_values("time")


def _series(result: "Compared", ax: "Axes", site: Any = None) -> None:
    rows = _one_site(result, ax, site)
    line(ax, rows["time"], rows["observed"], color=style.OBSERVED, label="Observed", linewidth=2.8, alpha=0.4)
    for name, look in _simulations(result):
        line(ax, rows["time"], rows[name], linewidth=1, **look)
    ax.set_ylabel(style.label(result.roles.observed, result.roles.unit))
    style.legend_above(ax)


def _residuals(result: "Compared", ax: "Axes", site: Any = None) -> None:
    rows = _one_site(result, ax, site)
    ax.axhline(0, color=style.INK, linewidth=0.6)
    for name, look in _simulations(result):
        line(ax, rows["time"], rows[name] - rows["observed"], linewidth=0.9, **look)
    ax.set_ylabel(style.label("Residual", result.roles.unit))
    style.legend_above(ax)


def has_hours(result: "Compared") -> bool:
    """Whether the rows fall in enough different hours to draw a daily cycle."""
    return result.roles.dated and result.rows["time"].dt.hour.nunique() > 2


def _hours(result: "Compared", ax: "Axes") -> None:
    if not has_hours(result):
        raise ResidlensError("The 'hours' plot needs timestamps at several hours of the day. Try 'residuals'.")
    rows = result.rows.reset_index(drop=True)
    for name, look in _simulations(result):
        rmse = ((rows[name] - rows["observed"]) ** 2).groupby(rows["time"].dt.hour).mean() ** 0.5
        ax.stairs(rmse.reindex(range(24)), range(25), baseline=None, linewidth=1.6, **look)
    ax.set(xlim=(0, 24), ylim=(0, None), xticks=range(0, 25, 3), xlabel="Hour of the day")
    ax.set_ylabel(style.label("RMSE", result.roles.unit))
    style.legend_above(ax)


def _site_scores(result: "Compared", ax: "Axes", score: str | None = None) -> None:
    if result.site_scores.empty:
        raise ResidlensError("The 'site_scores' plot needs a table with sites. Give compare site=.")
    chosen = SCORES[one_of("score", score or ("kge" if result.amount else "nse"), SCORES)]
    shown = result.site_scores[chosen.name].dropna()
    for name, look in _simulations(result):
        if len(values := shown[shown.index.get_level_values("model") == name]):
            ax.ecdf(values, linewidth=1.6, **look)
    ax.axhline(0.5, color=style.GREY, linewidth=0.6)
    if chosen.direction == "higher" and shown.min() < -1:  # One very poor site must not squeeze the rest.
        ax.set_xlim(min(shown.quantile(0.25), -1), 1)
    ax.set(xlabel=chosen.label, ylabel="Share of sites at or below", ylim=(0, 1.01))
    style.legend_above(ax)


PLOTS = {
    "series": style.Plot(_series),
    "residuals": style.Plot(_residuals, (7.5, 2.6)),
    "hours": style.Plot(_hours, (7.5, 2.6), suits=has_hours),
    "site_scores": style.Plot(_site_scores, suits=lambda result: not result.site_scores.empty),
    **hydrology.plots(hydrographs),
}
