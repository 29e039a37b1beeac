"""What marks each regime out, and when it occurs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report.diagnosis.drivers import ranked
from residlens.report.diagnosis.timelines import chosen_regime
from residlens.report.explanation import level_ticks
from residlens.report.series import time_axis, time_values
from residlens.report.style import GREY, INK, colour, label, legend_above, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.diagnosis.result import Diagnosis

_MOST_DRIVERS, _MOST_ROWS = 9, 50_000


def profile(d: "Diagnosis", ax: "Axes", regime: Any = None) -> None:
    """A regime's driver values, the size of their contributions, and its residuals."""
    regime = chosen_regime(d, regime)
    some = slice(None, None, -(-len(d.rows) // _MOST_ROWS))
    labels, residual = d.clusters.to_numpy()[some], d.rows["residual"].iloc[some]
    member, shade, names = labels == regime, colour(regime - 1), list(ranked(d).index[:_MOST_DRIVERS])
    boxes, bars, density = panels(ax, 1, 3, width_ratios=(1.1, 1, 1))

    measured = {name: d.values[name].iloc[some] for name in names if name in d.roles.drivers}
    for place, values in enumerate([*map(measured.get, names), residual.abs()]):
        if values is not None and values.dtype.kind in "iuf":
            scaled = ((values - values.mean()) / values.std())[member].dropna()
            style: dict[str, Any] = {
                "patch_artist": True,
                "boxprops": {"facecolor": shade},
                "medianprops": {"color": INK},
            }
            boxes.boxplot(
                scaled, positions=[place], orientation="horizontal", whis=(5, 95), widths=0.6, showfliers=False, **style
            )  # type: ignore[arg-type]
    boxes.axvline(0, color=GREY, linewidth=0.6)
    boxes.set_yticks(range(len(names) + 1), [*(label(name, most=20) for name in names), "|residual|"])
    boxes.set(xlabel="Standardised value", ylim=(len(names) + 0.5, -0.5))

    sizes = d.contributions[names].iloc[some].abs().groupby(labels).median()
    bars.barh(range(len(names)), sizes.loc[regime], color=shade, height=0.6)
    bars.set_yticks(range(len(names)), [""] * len(names))
    bars.set(xlabel="Median |contribution|", ylim=boxes.get_ylim(), xlim=(0, 1.05 * sizes.to_numpy().max() or 1))

    tails = np.concatenate([part.quantile([0.01, 0.99]) for part in (residual, residual[member])])
    edges = np.linspace(tails.min(), tails.max(), 36).tolist()
    density.hist(residual[member], edges, density=True, color=shade, label=f"Regime {regime}")
    density.hist(residual, edges, density=True, histtype="step", color=INK, linewidth=0.8, label="All")
    density.axvline(0, color=GREY, linewidth=0.6)
    density.set(xlabel=label("Residual", d.roles.unit), ylabel="Density", yticks=[])
    legend_above(density)


def occurrence(d: "Diagnosis", ax: "Axes") -> None:
    """Each regime's share of the rows through the record, and by hour, month and site where those vary."""
    from matplotlib.dates import date2num

    chosen_regime(d, None)
    times = d.rows["time"]
    clock = date2num(time_values(times)) if d.roles.dated else times.to_numpy(dtype=float)
    # Whole days or years where there are several, so that a cycle does not beat against the bars.
    width = next((unit for unit in (365.25, 1) if d.roles.dated and np.ptp(clock) > 3 * unit), np.ptp(clock) / 30)
    width *= np.ceil(np.ptp(clock) / width / 60)
    axes: dict[str, Any] = {"": (pd.Series(clock.min() + ((clock - clock.min()) // width + 0.5) * width), width)}
    if d.roles.dated and times.dt.hour.nunique() > 2:
        axes["Hour of day"] = (times.dt.hour + 0.5, 1)
    if d.roles.dated and times.dt.month.nunique() > 3:
        axes["Month"] = (times.dt.month, 1)
    if d.site_scores is not None and len(d.site_scores) > 1:
        axes[label(d.roles.site)] = (d.rows["site"].cat.codes, 1)
    grid = panels(ax, 1, len(axes), sharey=True)
    for panel, (title, (along, width)) in zip(grid, axes.items(), strict=True):
        shares = d.clusters.groupby(along.to_numpy()).value_counts(normalize=True).unstack(fill_value=0)
        shares = 100 * shares.reindex(columns=d.regimes.index, fill_value=0).sort_index()
        edges = (shares.index.to_numpy()[:, None] + width * np.array([-0.5, -0.5, 0.5, 0.5])).ravel()
        layers = [np.outer(shares[name], [0, 1, 1, 0]).ravel() for name in shares]
        colours = [colour(name - 1) for name in shares]
        drawn = panel.stackplot(
            edges, *layers, colors=colours, labels=[f"Regime {name}" for name in shares], linewidth=0, antialiased=False
        )
        panel.set(xlabel=title, ylim=(0, 100), xlim=(edges[0], edges[-1]))
        _ticks(panel, title, d.rows)
    grid[0].set_ylabel("Share of rows (%)")
    grid[-1].legend(handles=drawn[::-1], loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(drawn) // 11)


def _ticks(ax: "Axes", title: str, rows: pd.DataFrame) -> None:
    if title == "Hour of day":
        ax.set_xticks(range(0, 25, 6))
    elif title == "Month":
        ax.set_xticks(range(1, 13), list("JFMAMJJASOND"))
    elif title:
        level_ticks(ax, list(rows["site"].cat.categories))
    else:
        time_axis(ax, rows["time"], most=6)
