"""What a comparison found, in words."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from residlens.report.words import count, number, series

if TYPE_CHECKING:
    from residlens.comparison.result import Comparison

_MOST_REGIMES = 6  # that each get a sentence
_OVERALL = {
    "better": "The change helped",
    "worse": "The change did harm",
    "unclear": "The overall change cannot be told from chance",
}
_WORDS = {"better": "better", "worse": "worse", "unclear": "cannot be told from chance", "unchanged": "unchanged"}


def groups(result: "Comparison") -> dict[str, pd.DataFrame]:
    """The tables of change that have rows."""
    tables = {"overall": result.overall, "period": result.periods, "regime": result.regimes, "site": result.sites}
    return {kind: frame for kind, frame in tables.items() if len(frame)}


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
        found = [f"{_OVERALL[result.verdict]}: {_change(result, result.overall.iloc[0])}."]
        for name, row in result.periods.iterrows():
            found.append(_group(result, f"Period {name!r}", row))
        found += _regimes(result)
        found += [_tally(result.sites, "site")] if len(result.sites) > 1 else []
    if result.left_out:
        reasons = series(f"{rows:,} with {reason}" for reason, rows in result.left_out.items())
        found.append(f"Rows left out of both scores: {reasons}.")
    return found + result.notes


def _change(result: "Comparison", row: Any) -> str:
    values = f"RMSE went from {number(row.rmse_before)} to {number(row.rmse_after, result.roles.unit)}"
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
    parts = [
        f"{len(names):,} {words} ({series(names, 6)})"
        for verdict, words in _WORDS.items()
        if len(names := changes.index[changes["verdict"] == verdict])
    ]
    return f"Of {count(len(changes), noun)}: {'; '.join(parts)}."
