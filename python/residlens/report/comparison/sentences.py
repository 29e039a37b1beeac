"""What a comparison found, in words."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.report.words import count, number, series

if TYPE_CHECKING:
    from residlens.comparison.result import Compared, Comparison

_MOST_REGIMES = 6  # that each get a sentence
_OVERALL = {
    "better": "The change helped",
    "worse": "The change did harm",
    "unclear": "The overall change cannot be told from chance",
}
_WORDS = {"better": "better", "worse": "worse", "unclear": "cannot be told from chance", "unchanged": "unchanged"}


def groups(result: "Comparison") -> dict[str, pd.DataFrame]:
    """The tables of change that have rows."""
    tables = {"overall": result.overall, "period": result.periods, "regime": result.regimes}
    tables |= {"season": result.seasons, "class": result.classes, "site": result.sites}
    return {kind: frame for kind, frame in tables.items() if len(frame)}


def group_name(kind: str, name: Any) -> str:
    """A group as a label: 'Jun-Aug', 'Low values', 'Site 01'."""
    if kind == "class":
        return f"{str(name).title()} values"
    return {"overall": "Overall", "season": str(name)}.get(kind, f"{kind.title()} {name}")


def group_place(kind: str, name: Any) -> str:
    """A group within a sentence: 'in Jun-Aug', 'at low values'."""
    places = {"overall": "overall", "season": f"in {name}", "class": f"at {name} values", "site": f"at site {name}"}
    return places.get(kind, f"in {kind} {name!r}" if kind == "period" else f"in {kind} {name}")


def error_name(result: "Compared") -> str:
    """What is compared: 'RMSE', or 'RMSE of logarithms'."""
    return {None: "RMSE", "log": "RMSE of logarithms", "sqrt": "RMSE of square roots"}[result.transform]


def error_unit(result: "Compared") -> str:
    """The unit of that error, if it is the table's."""
    return "" if result.transform else result.roles.unit


def cautions(result: "Compared") -> list[str]:
    """The rows that were left out, and the notes."""
    reasons = series(f"{rows:,} with {reason}" for reason, rows in result.left_out.items())
    both = "both" if result.scores.shape[1] == 2 else "all"
    return [*([f"Rows left out of {both} scores: {reasons}."] if reasons else []), *result.notes]


def signed(change: float) -> str:
    """A relative change as a percentage with its sign."""
    if not math.isfinite(change):
        return "n/a" if math.isnan(change) else "unbounded"
    return f"{'+' if change > 0 else ''}{number(100 * change, digits=3 if abs(change) > 0.99 else 2)}%"


def findings(result: "Comparison") -> list[str]:
    """The overall verdict, then that of each period and regime, then the sites."""
    if result.verdict == "unchanged":
        found = [f"{result.before!r} and {result.after!r} are the same on every row that was scored."]
    else:
        found = [_headline(result), *_exceptions(result)]
        for name, row in result.periods.iterrows():
            found.append(_group(result, f"Period {name!r}", row))
        found += _regimes(result)
        found += [_tally(result.sites, "site")] if len(result.sites) > 1 else []
        found += _skill(result)
    return found + cautions(result)


def _headline(result: "Comparison") -> str:
    change, sites = _change(result, result.overall.iloc[0]), result.sites[result.sites["rows"] > 0]
    if len(sites) < 2:
        return f"{_OVERALL[result.verdict]}: {change}."

    def at(verdict: str, of: str = "") -> str:
        moved = int((sites["change"] < 0 if verdict == "better" else sites["change"] > 0).sum())
        sure = int((sites["verdict"] == verdict).sum())
        return f"{verdict} at {_some(moved)}{of}" + (f" (surely at {_some(sure)})" if sure < moved else "")

    first, second = ("worse", "better") if result.overall["change"].iloc[0] > 0 else ("better", "worse")
    where = f"{at(first, f' of {len(sites):,} sites')}, and {at(second)}"
    over = "With sites counting alike, the typical site's" if result.relative else "Over all rows,"
    return f"{_OVERALL[result.verdict]}: it is {where}. {over} {change}."


def _some(how_many: int) -> str:
    return f"{how_many:,}" if how_many else "none"


def _exceptions(result: "Comparison") -> list[str]:
    """The seasons and classes whose verdict is sure, and is not the overall one."""
    tables = {"season": result.seasons, "class": result.classes}
    found = []
    for verdict in sorted({"better", "worse"} - {result.verdict}):
        places = [
            f"{group_place(kind, name)} ({signed(change)})"
            for kind, table in tables.items()
            for name, change in table["change"][table["verdict"] == verdict].items()
        ]
        found += [f"But the {error_name(result)} is {verdict} {series(places)}."] if places else []
    return found


def _skill(result: "Comparison") -> list[str]:
    labels = {"nse": "NSE"} | ({"kge": "KGE", "log_nse": "log NSE"} if result.amount else {})
    known = result.scores.reindex(list(labels)).dropna()
    moves = series(f"{labels[name]} went from {row.before:.3f} to {row.after:.3f}" for name, row in known.iterrows())
    medians = "Medians over sites" if (result.sites["rows"] > 0).sum() > 1 else "Scores"
    return [f"{medians}: {moves}."] if moves else []


def _change(result: "Comparison", row: Any) -> str:
    after = number(row.rmse_after, error_unit(result))
    values = f"{error_name(result)} went from {number(row.rmse_before)} to {after}"
    if math.isinf(row.upper) and row.lower == -1:
        return f"{values}, but too few times carry the error to give an interval"
    return (
        f"{values} ({signed(row.change)}; {100 * result.level:g}% interval {signed(row.lower)} to {signed(row.upper)})"
    )


def _group(result: "Comparison", name: str, row: Any) -> str:
    if not row.rows:
        return f"{name} holds no row that was scored."
    return f"{name}: {_WORDS[row.verdict]}." + ("" if row.verdict == "unchanged" else f" {_change(result, row)}.")


def _regimes(result: "Comparison") -> list[str]:
    if len(result.regimes) > _MOST_REGIMES:
        return [_tally(result.regimes, "regime")]
    return [
        _group(result, f"Regime {name} ({row['when']})" if row["when"] else f"Regime {name}", row)
        for name, row in result.regimes.iterrows()
    ]


def _tally(changes: pd.DataFrame, noun: str) -> str:
    """How many have each verdict. Of a long list, those that changed most are named."""
    ordered = changes.sort_values(
        "change", key=lambda change: -(change + 1).combine(1 / (change + 1), max), kind="stable"
    )
    ordered = ordered if len(changes) > _MOST_REGIMES else changes
    parts = [
        f"{len(names):,} {words} ({series(names, 6)})"
        for verdict, words in _WORDS.items()
        if len(names := ordered.index[ordered["verdict"] == verdict])
    ]
    return f"Of {count(len(changes), noun)}: {'; '.join(parts)}."
