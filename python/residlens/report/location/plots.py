"""The figures of a search for a fault."""

from typing import TYPE_CHECKING, Any

import numpy as np

from residlens.errors import ResidlensError, listing
from residlens.report import style
from residlens.report.series import line, time_axis
from residlens.table.values import label_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.location.result import Location

_MOST_BARS, _MOST_PROFILES, _MOST_STEPS = 8, 8, 730


def _bars(ax: "Axes", names: list[str], table: Any, title: str, of: str) -> None:
    shares = 100 * table["share"].clip(lower=0).to_numpy(float)
    bars = ax.barh(range(len(names)), shares, color=[style.RED if lead else style.GREY for lead in table["lead"]])
    ax.bar_label(bars, [f"{share:.0f}" for share in shares], padding=2, fontsize=8)
    ax.set_yticks(range(len(names)), names)
    ax.set(
        title=title, xlabel=f"% of {of}", xlim=(0, max(1.15 * shares.max(initial=0), 10)), ylim=(_MOST_BARS - 0.4, -0.6)
    )


def _shares(result: "Location", ax: "Axes") -> None:
    left, right = style.panels(ax, 1, 2)
    constants, processes = result.parameters[:_MOST_BARS], result.processes[:_MOST_BARS]
    _bars(left, [style.label(name, most=20) for name in constants.index], constants, "Another value", "the misfit")
    names = [
        f"{style.label(row.part, most=18)}, {style.label(row.condition, most=20)}" for row in processes.itertuples()
    ]
    _bars(right, names, processes, "A part that varies", "what a refit leaves")


def _profiles(result: "Location", ax: "Axes") -> None:
    shown = result.parameters[:_MOST_PROFILES]
    columns = min(len(shown), 4)
    axes = style.panels(ax, -(-len(shown) // columns), columns, sharey=True)
    for panel, (name, row) in zip(axes, shown.iterrows(), strict=False):
        profile = result.profiles[result.profiles["name"] == name]
        runs, colour = profile[profile["was_run"]], style.RED if row["lead"] else style.BLUE
        panel.plot(profile["value"], profile["error"], color=colour)
        panel.plot(runs["value"], runs["error"], "o", color=colour, markersize=3)
        panel.axvline(row["current"], color=style.INK, linewidth=0.6)
        panel.axhline(1, color=style.GREY, linewidth=0.6)
        panel.locator_params(axis="x", nbins=3)
        panel.set(title=style.label(name, most=18), ylim=(0, 2))
    for panel in axes[::columns]:
        panel.set_ylabel("Misfit / present")
    for panel in axes[len(shown) :]:
        panel.set_visible(False)


def _hydrograph(result: "Location", ax: "Axes", site: Any = None, whole: bool = False) -> None:
    rows = result.rows.reset_index(drop=True)
    rows = rows[rows["period"].isin(["calibration", "validation"])]
    if site is not None or "site" in rows:
        sites = list(rows["site"].unique()) if "site" in rows else []
        if (name := sites[0] if site is None else label_text(site)) not in sites:
            raise ResidlensError(f"There is no site {name!r}. The sites are: {listing(sites) or 'none'}.")
        rows = rows[rows["site"] == name]
        ax.set_title(f"Site {style.label(name, most=16)}", loc="right")
    rows = rows.sort_values("time")
    if not whole:
        held_out = rows[rows["period"] == "validation"]
        rows = (held_out if len(held_out) else rows)[-_MOST_STEPS:]
    line(ax, rows["time"], rows["observed"], color=style.OBSERVED, label="Observed", linewidth=2.8, alpha=0.4)
    line(ax, rows["time"], rows["current"], color=style.SIMULATED, label="Present", linewidth=1)
    if "suggested" in rows:
        words = "After the change" + ("" if result.was_run else " (estimated)")
        line(ax, rows["time"], rows["suggested"], color=style.CORRECTED, label=words, linewidth=1)
    if result.settings["transform"] != "none":
        ax.set_yscale("function", functions=(lambda values: np.sqrt(np.maximum(values, 0)), np.square))
        ax.set_ylim(bottom=0)
    time_axis(ax, rows["time"])
    ax.set_ylabel(style.label(result.roles.observed, result.roles.unit))
    style.legend_above(ax)


def _regimes(result: "Location", ax: "Axes") -> None:
    if result.regimes.empty:
        raise ResidlensError("There are no regimes to draw. Give locate a diagnosis that found some, with diagnosis=.")
    table = result.regimes.pivot_table("share", "change", "regime", sort=False)
    ax.imshow(table, cmap="RdBu", vmin=-1.6, vmax=1.6, aspect="auto")
    for (row, column), share in np.ndenumerate(table.to_numpy()):
        ax.text(column, row, f"{round(100 * share)}%", ha="center", va="center", fontsize=8)
    ax.set_xticks(range(table.shape[1]), [f"Regime {regime}" for regime in table.columns])
    ax.set_yticks(range(len(table)), [style.label(name) for name in table.index])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


PLOTS = {
    "shares": style.Plot(_shares, (7.5, 2.9)),
    "hydrograph": style.Plot(_hydrograph),
    "profiles": style.Plot(_profiles, (7.5, 3.4)),
    "regimes": style.Plot(_regimes),
}
