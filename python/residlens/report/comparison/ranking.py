"""The sentences, plots and report of a ranking."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report import style
from residlens.report.comparison import changes, plots, sections
from residlens.report.comparison.record import timeline
from residlens.report.comparison.sentences import cautions, error_name, error_unit, group_name, group_place, signed
from residlens.report.page import Figure, Page, Section, Table
from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.comparison.result import Ranking

_MOST_RANKED = 25
_MOST_COLUMNS = 10
_MOST_NAMED = 4
_NOTABLE_PBIAS = 5.0
_NOTABLE_SHARE = 0.5  # Two models with independent errors share 0.18.
_SIGNATURES = {
    "peak_bias": ("annual peaks are too low", "annual peaks are too high"),
    "flashiness_bias": ("changes from step to step are too small", "changes from step to step are too large"),
}


def findings(result: "Ranking") -> list[str]:
    """The best model, where another wins, and the error that they share."""
    return [*_order(result), *_upsets(result), *_sites(result), *_shared(result), *cautions(result)]


def _order(result: "Ranking") -> list[str]:
    ranking = result.ranking
    level = ranking.index[ranking["verdict"] != "worse"]
    whose = "With sites counting alike, its typical" if result.relative else "Its"
    size = f"{whose} {error_name(result)} is {number(ranking['rmse'].iloc[0], error_unit(result))}."
    if (ranking["verdict"] == "best").all():
        return [f"All {len(ranking)} models are the same on every row that was scored."]
    if len(level) == 1:
        first = f"{result.best!r} is the best of {count(len(ranking), 'model')}. {size}"
    else:
        others = series(map(repr, level[1:]), _MOST_NAMED)
        first = (
            f"{result.best!r} has the least error of {len(ranking)} models, but cannot be told from {others}. {size}"
        )
    behind = series(
        (
            f"{name!r} {signed(row.change)} ({signed(row.lower)} to {signed(row.upper)})"
            for name, row in ranking.iloc[1:].iterrows()
        ),
        _MOST_NAMED + 1,
    )
    return [first, f"The others' errors over that, with {100 * result.level:g}% intervals: {behind}."]


def _tables(result: "Ranking") -> dict[str, pd.DataFrame]:
    tables = {"period": result.periods, "regime": result.regimes, "season": result.seasons, "class": result.classes}
    return {kind: table for kind, table in tables.items() if len(table)}


def _upsets(result: "Ranking") -> list[str]:
    """The groups where the best model overall is surely beaten."""
    places: dict[str, list[str]] = {}
    for kind, table in _tables(result).items():
        for name, row in table.xs(result.best, level="model").query("verdict == 'worse'").iterrows():
            winner = result.winners.loc[(kind, str(name)), "best"]
            places.setdefault(winner, []).append(f"{group_place(kind, name)} ({signed(1 / (1 + row.change) - 1)})")
    if not places and _tables(result):
        *kinds, last = (kind.replace("class", "class of values") for kind in _tables(result))
        return [f"No model surely beats {result.best!r} in any {', '.join(kinds) + ' or ' if kinds else ''}{last}."]
    return [f"{winner!r} beats {result.best!r} {series(where)}." for winner, where in places.items()]


def _sites(result: "Ranking") -> list[str]:
    if sections.site_count(result) < 2:
        return []
    winners = result.winners.xs("site")
    tally = winners.groupby("best")["clear"].agg(["size", "sum"]).sort_values("size", ascending=False)
    leads = series(
        (
            f"{name!r} at {row['size']:,}" + (f" (surely at {row['sum']:,})" if row["sum"] else "")
            for name, row in tally.iterrows()
        ),
        6,
    )
    beaten = (
        result.sites.xs(result.best, level="model").query("verdict == 'worse'").sort_values("change", ascending=False)
    )
    where = f" {result.best!r} is surely beaten at {count(len(beaten), 'site')}: {series(beaten.index, 6)}."
    return [f"Of {count(len(winners), 'site')}, the least error is that of {leads}.{where if len(beaten) else ''}"]


def _shared(result: "Ranking") -> list[str]:
    overall = result.shared.iloc[0]
    found = [
        f"On {percent(overall['outside'])} of rows, every model errs the same way. The error that they all have there "
        f"is {percent(overall['share'])} of the best one's squared error"
        + (", at the median site." if result.relative else ".")
    ]
    size = "pbias" if result.amount else "bias"
    sure = result.shared[result.shared["verdict"] != "unclear"].sort_values(size, key=abs, ascending=False)
    sure = sure[sure["pbias"].abs() >= _NOTABLE_PBIAS] if result.amount else sure
    for verdict, rows in sure.groupby("verdict", sort=False):
        at_site = rows.index.get_level_values("scope") == "site"
        for part in (rows[~at_site], rows[at_site] if sections.site_count(result) > 1 else rows[:0]):
            places = [f"{group_place(*group)} ({_least(result, row)})" for group, row in part.iterrows()]
            if places:
                found.append(
                    f"Every model is {verdict}, by at least the amount shown, {series(places, _MOST_NAMED + 1)}."
                )
    found += _shared_signatures(result)
    if len(found) > 1 or overall["share"] > _NOTABLE_SHARE:
        found.append(
            "An error that all models share points to their forcing, to the observations, or to a process that they "
            "all lack. Choosing among them will not remove it."
        )
    return found


def _shared_signatures(result: "Ranking") -> list[str]:
    faults = []
    for name in _SIGNATURES.keys() & set(result.suited):
        bounds, least = result.score_intervals.xs(name), result.scores.loc[name].abs().min()
        if ((high := (bounds["lower"] > 0).all()) or (bounds["upper"] < 0).all()) and least >= _NOTABLE_PBIAS:
            faults.append(f"{_SIGNATURES[name][int(high)]}, by {number(least, digits=2)}% or more")
    where = " at the median site" if sections.site_count(result) > 1 else ""
    return [f"In every model{where}, {'; and '.join(sorted(faults))}."] if faults else []


def _least(result: "Ranking", row: Any) -> str:
    return (
        f"{number(abs(row['pbias']), digits=2)}%" if result.amount else number(abs(row["bias"]), result.roles.unit, 2)
    )


def _ranking(result: "Ranking", ax: "Axes") -> None:
    changes.intervals(ax, result.ranking.head(_MOST_RANKED))
    hidden = len(result.ranking) - _MOST_RANKED
    ax.set_xlabel(f"{error_name(result)} over the best model's (%)" + (f"; {hidden} more follow" if hidden > 0 else ""))


def _winners(result: "Ranking", ax: "Axes") -> None:
    models = result.ranking.index[:_MOST_COLUMNS]
    tables = _tables(result) | (
        {"site": result.sites} if 1 < sections.site_count(result) <= changes.MOST_OF_A_KIND else {}
    )
    shown = [("Overall", result.ranking.loc[models])] + [
        (group_name(kind, name), table.xs(name).loc[models])
        for kind, table in tables.items()
        for name in table.index.unique(0)[: changes.MOST_OF_A_KIND]
    ]
    excess = 100 * np.array([rows["change"].to_numpy(dtype=float) for _, rows in shown])
    ax.imshow(np.minimum(excess, 100), cmap="Oranges", vmin=0, vmax=1.6 * np.clip(excess.max(), 10, 100), aspect="auto")
    for down, (_, rows) in enumerate(shown):
        for across, (change, verdict) in enumerate(zip(rows["change"], rows["verdict"], strict=True)):
            text = {"best": "best", "worse": signed(change)}.get(verdict, f"({signed(change)})")
            weight = "bold" if verdict == "best" else "normal"
            ax.text(across, down, text, ha="center", va="center", size=8, weight=weight, color=style.INK)
    tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(models) > _MOST_NAMED else {}
    ax.set_xticks(range(len(models)), [style.label(name, most=20) for name in models], **tilt)
    ax.set_yticks(range(len(shown)), [style.label(name) for name, _ in shown])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


PLOTS = {"ranking": style.Plot(_ranking), "winners": style.Plot(_winners, (7.5, 3.8)), **plots.PLOTS}


def page(result: "Ranking") -> Page:
    """The report."""
    ranked = f"With {100 * result.level:g}% intervals that hold together, over every pair of models."
    height = float(np.clip(1 + 0.22 * len(result.ranking), 1.9, 6))
    where = (
        f"Each model's {error_name(result)} over the best in that row. In brackets, it cannot be told from the best."
    )
    shared = (
        "Outside is the share of rows where every model errs the same way. Share is the least of their errors there, "
        "as a part of the best model's squared error. The bias is that of the model which is least biased."
    )
    common = result.shared.assign(**{name: result.shared[name].map(percent) for name in ("outside", "share")})
    common = common.rename(columns={"pbias": "bias (%)"}).dropna(axis=1, how="all")
    at_site = common.index.get_level_values("scope") == "site"
    sites = common[at_site & (common["verdict"] != "unclear")].droplevel(0).rename_axis("site")
    sites = sites.sort_values(sites.columns[-1], key=abs, ascending=False)
    best: list[str | Figure | Table] = [
        Figure(result, style.Plot(_ranking, (7.5, height)), ranked),
        Table(sections.readable(result.ranking), "Best and worst rank bound the rank that a model truly holds."),
    ]
    if len(result.models) > plots.MOST_LINES:
        best.append(f"Later figures and the table of scores show the best {plots.MOST_LINES} models.")
    errors = [Table(common[~at_site], shared), *([Table(sites, "The sites with a shared bias.")] if len(sites) else [])]
    parts = [
        Section("The ranking", [*best, *sections.method(result)]),
        Section("Which wins where", [Figure(result, PLOTS["winners"], where)]),
        sections.record(result),
        sections.skill(result),
        Section("The error that they share", errors),
        sections.beside_observations(result),
        Section(
            "Every group",
            [Table(sections.readable(result.winners), "Change is the next model's error over the best's.")],
            folded=True,
        ),
    ]
    subtitle = f"{count(len(result.models), 'model')}, on {count(result.row_count, 'row')}"
    said, settings = findings(result), {"models": result.models} | sections.settings(result)
    return Page("Which model is best?", subtitle, said, parts, settings, timeline(result, said))
