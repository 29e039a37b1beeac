"""Many sites, in words and figures: the spread of scores, the groups, the worst sites and the map."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.report.diagnosis.symptoms import describe, ratio_text
from residlens.report.page import Figure, Table
from residlens.report.style import BLUE, GREY, INK, Plot, colour, label, legend_above, panels
from residlens.report.words import count, number, percent, series
from residlens.stats.scores import SCORES
from residlens.table.attributes import coordinate_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.diagnosis.result import Diagnosis

_MOST_NAMED, _WORST, _MOST_LINKS = 12, 10, 3
_LEAST_BIAS = 5  # percent
_LOWEST_SKILL = -1  # Axes stop here, so that a hopeless site cannot flatten the rest.


def site_findings(d: "Diagnosis") -> list[str]:
    """Each group that shares an error, and the attributes that go with an error."""
    if d.sites is None or d.site_groups is None or d.site_links is None:
        return []
    found = [
        f"Group {name}: at {_members(d, name)}, the model {_error(d, group)}."
        for name, group in d.site_groups.iterrows()
        if _is_wrong(d, group)
    ]
    links = d.site_links[~d.site_links["error"].astype(str).str.startswith("group ")]
    for link in links.drop_duplicates("attribute").drop_duplicates("error").head(_MOST_LINKS).itertuples():
        rivals = links["attribute"][(links["error"] == link.error) & (links["attribute"] != link.attribute)]
        also = f" The same goes with {series(rivals, 4)}, so any may be behind it." if len(rivals) else ""
        found.append(
            f"At sites with {link.rule}, the median {_name(link.error)} is {_value(d, link.error, link.inside)}, "
            f"against {_value(d, link.error, link.outside)} elsewhere. That holds on held-out sites "
            f"(p = {link.p_value:.2g}).{also}"
        )
    return found


def _is_wrong(d: "Diagnosis", group: pd.Series) -> bool:
    return bool(group["error"]) and not (group["error"] == "bias" and d.amount and abs(group["size"]) < _LEAST_BIAS)


def _members(d: "Diagnosis", name: Any) -> str:
    assert d.sites is not None and d.site_groups is not None
    members, rule = d.sites.index[d.sites["group"] == name], d.site_groups["rule"][name]
    listed = f" ({series(members)})" if len(members) <= 4 else ""
    return count(len(members), "site") + listed + (f", mostly with {rule}" if rule else "")


def _error(d: "Diagnosis", group: pd.Series) -> str:
    if not _is_wrong(d, group):
        return "has no error that they share"
    if group["error"] != "bias":
        return describe(d, group["error"], group)
    size = (
        ratio_text(1 + group["size"] / 100)
        if d.amount
        else f"{number(abs(group['size']), d.roles.unit, 2)} too {'high' if group['size'] > 0 else 'low'}"
    )
    return f"is {size} {'from ' * (' to ' in group['within'])}{group['within']}"


def _name(error: str) -> str:
    names = {
        "nse": "NSE",
        "timing": "delay",
        "seasonal_timing": "delay of the seasons",
        "damping": "ratio of the swings",
    }
    return names.get(
        error, error.replace("bias ", "bias from ") if " to " in error else error.removesuffix(" all year")
    )


def _value(d: "Diagnosis", error: str, value: float) -> str:
    if error.startswith("bias"):
        return f"{value:+.0f}%" if d.amount else number(value, d.roles.unit, 2)
    return number(value, {"timing": "steps", "seasonal_timing": "days"}.get(error, ""), 2)


def site_blocks(d: "Diagnosis") -> list[str | Figure | Table]:
    """The section that opens the report of several sites."""
    assert d.sites is not None and d.site_groups is not None and d.site_links is not None
    blocks: list[str | Figure | Table] = [
        Figure(d, PLOTS["sites"], "The scores of the sites. Skill below −1 is drawn at −1.")
    ]
    if len(groups := d.site_groups):
        shown = {
            "Sites": groups["sites"],
            "Median NSE": groups["nse"],
            "The model": [_error(d, one) for _, one in groups.iterrows()],
        }
        shown |= {"Mostly with": groups["rule"]} if groups["rule"].any() else {}
        blocks.append(
            Table(pd.DataFrame(shown).rename_axis("Group"), "Sites, grouped by the kind and season of their errors.")
        )
    worst = d.sites.sort_values("nse", kind="stable").head(_WORST)
    bias = "pbias" if d.amount else "bias"
    shown = {SCORES[name].label: worst[name] for name in ("nse", "kge", bias)}
    shown["First symptom"] = [_first_symptom(d, site, name) for site, name in worst["symptom"].items()]
    shown |= {
        name.capitalize(): worst[name] for name in ("drivers", "group") if worst[name].astype("string").str.len().any()
    }
    caption = f"The {len(worst)} worst sites, by NSE." if len(worst) < len(d.sites) else "The sites, worst first."
    blocks.append(Table(pd.DataFrame(shown).rename_axis(d.roles.site), caption))
    if _coordinates(d):
        blocks.append(
            Figure(
                d, PLOTS["map"], "Where the sites are, with their NSE" + " and their group" * bool(len(groups)) + "."
            )
        )
    if len(d.site_links):
        links = d.site_links.head(_WORST).assign(skill=d.site_links["skill"].map(percent)).drop(columns="attribute")
        caption = "Attributes that go with an error: its medians on each side, and the skill on held-out sites."
        blocks.append(Table(links.rename(columns=str.capitalize).rename(columns={"P_value": "p"}), caption))
    return blocks


def _first_symptom(d: "Diagnosis", site: Any, name: str) -> str:
    assert d.site_symptoms is not None
    return describe(d, name, d.site_symptoms.loc[site, name]).removeprefix("is ") if name else "none"


def _coordinates(d: "Diagnosis") -> list[str]:
    numeric = () if d.sites is None else d.sites.select_dtypes("number").dropna(axis=1, how="all").columns
    return next(coordinate_columns(numeric), [])


def _several(d: "Diagnosis") -> pd.DataFrame:
    if d.sites is None:
        raise ResidlensError("This figure needs a diagnosis of several sites. Name their column with site=.")
    return d.sites


def _distribution(d: "Diagnosis", ax: "Axes") -> None:
    """A few sites get a row each, with intervals. More get cumulative distributions."""
    sites, names = _several(d).sort_values("nse", kind="stable"), ("nse", "kge", "pbias" if d.amount else "bias")
    assert d.site_scores is not None
    grid = panels(ax, 1, len(names), sharey=True)
    for name, panel in zip(names, grid, strict=True):
        floor = _LOWEST_SKILL if name in ("nse", "kge") else None
        values = sites[name].clip(lower=floor)
        if len(sites) <= _MOST_NAMED:
            ends = (d.site_scores[f"{name}_{end}"][sites.index].clip(lower=floor) for end in ("lower", "upper"))
            panel.hlines(range(len(sites)), *ends, color=BLUE)
            panel.plot(values, range(len(sites)), "o", color=BLUE, markersize=4)
            panel.set_yticks(range(len(sites)), [label(site, most=18) for site in sites.index])
            panel.margins(y=0.15)
        elif values.notna().any():
            panel.ecdf(values.dropna(), color=BLUE)
            panel.axhline(0.5, color=GREY, linewidth=0.6, linestyle=":")
            if name == "pbias":
                panel.set_xlim(right=min(panel.get_xlim()[1], 200))
        if floor is None:
            panel.axvline(0, color=GREY, linewidth=0.6)
        panel.set_xlabel(label(SCORES[name].label, d.roles.unit * (name == "bias")))
        panel.set_title(f"Median {number(sites[name].median(), '%' * (name == 'pbias'), 2)}", fontsize=9)
    grid[0].set_ylabel(label(d.roles.site) if len(sites) <= _MOST_NAMED else "Share of sites below")


def _map(d: "Diagnosis", ax: "Axes", score: str = "nse") -> None:
    sites, score = _several(d), one_of("score", score, ("nse", "kge", "rmse", "bias", "pbias"))
    if not (pair := _coordinates(d)):
        raise ResidlensError(
            "A map needs coordinates. Give columns such as lon and lat, in the table or in attributes=."
        )
    grid = panels(ax, 1, 1 + bool(sites["group"].notna().any()), sharex=True, sharey=True)
    look: dict[str, Any] = {
        "s": np.clip(4000 / len(sites), 4, 70),
        "edgecolors": INK,
        "linewidths": 0.3 * (len(sites) < 500),
    }
    reach = sites[score].abs().quantile(0.95)
    shades: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": reach if score == "rmse" else 1}
    shades |= {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} if "bias" in score else {}
    dots = grid[0].scatter(sites[pair[0]], sites[pair[1]], c=sites[score], **shades, **look)
    grid[0].figure.colorbar(
        dots,
        ax=grid[0],
        label=SCORES[score].label,
        location="top",
        shrink=0.7,
        extend="min" if score in ("nse", "kge") else "both",
    )
    for name, members in sites.groupby("group"):
        grid[-1].scatter(members[pair[0]], members[pair[1]], color=colour(name - 1), label=f"Group {name}", **look)
    if len(grid) > 1:
        legend_above(grid[-1], columns=3)
    degrees = "lat" in pair[1].lower() and sites[pair[1]].abs().max() < 90
    for panel in grid:
        panel.set_aspect(1 / np.cos(np.radians(sites[pair[1]].median())) if degrees else 1, adjustable="box")
        panel.set_xlabel(label(pair[0]))
    grid[0].set_ylabel(label(pair[1]))


PLOTS = {
    "sites": Plot(_distribution, (7.5, 2.8), lambda d: d.sites is not None),
    "map": Plot(_map, (7.5, 4.4), lambda d: bool(_coordinates(d))),
}
