"""What a search for a fault found, in a modeller's words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from residlens.location.result import Location

_MEASURES = {"plain": "the RMSE", "sqrt": "the RMSE of square roots", "log": "the RMSE of logarithms"}
_MOST_FAILURES, _MOST_REGIMES = 3, 6
_NO_PART = (
    "No constant values mend the model, and no part that was tried does. It lacks a process that none of them "
    "resembles, or the data are at fault."
)


def findings(result: "Location") -> list[str]:
    """The verdict, whether its change holds, and then what else the reader needs."""
    constants, process = list(_constants(result)), list(_process(result))
    first, second = (process, constants) if result.verdict == "structure" else (constants, process)
    first = [_nothing(result), *constants] if result.verdict == "none" else first
    first = [_NO_PART] if result.verdict == "structure" and not process else first
    return [*first, *_held_out(result), *_regimes(result), *second, *_ranges(result), *_cautions(result), *result.notes]


def _nothing(result: "Location") -> str:
    tried = f"No other value of {series(result.parameters.index)} mends the model, and no part of it has to vary"
    if result.p_value > 0.05:
        return f"{tried}: what they remove could be chance (p = {result.p_value:.2g})."
    return f"{tried}. What they remove is no more than noise in the inputs, or another measure of fit, can account for."


def _value(name: Any, row: Any, level: float) -> str:
    way = "higher" if row["suggested"] > row["current"] else "lower"
    return (
        f"{name} would have to be {way}: {number(row['suggested'])} in place of {number(row['current'])} "
        f"({100 * level:g}% interval {number(row['lower'])} to {number(row['upper'])})"
    )


def _moved(result: "Location", but: str = "") -> str:
    """Up to four parameters that change by over a tenth, by the largest relative change."""
    values = result.suggested
    size = {
        name: abs(values[str(name)] - value) / max(abs(value), abs(values[str(name)]))
        for name, value in result.parameters["current"].items()
        if name != but and values[str(name)] != value
    }
    names = [name for name in sorted(size, key=size.__getitem__, reverse=True)[:4] if size[name] > 0.1]
    current = result.parameters["current"]
    return series(f"{name} from {number(current[str(name)])} to {number(values[str(name)])}" for name in names)


def _constants(result: "Location") -> Iterator[str]:
    table, level = result.parameters, result.settings["level"]
    best, leads = table.iloc[0], table[table["lead"]]
    if result.change == "parameters":
        moved = _moved(result)
        yield (
            f"Other parameter values would mend the model, but no one of them does alone. Refitted together they "
            f"remove {percent(result.together)} of the misfit on unseen periods, where {table.index[0]} alone removes "
            f"{percent(max(best['share'], 0))}." + (f" The largest moves are {moved}." if moved else "")
        )
    elif len(leads):
        name, row = leads.index[0], leads.iloc[0]
        opening = (
            "Another parameter value would mend the model"
            if result.verdict == "parameter"
            else "A constant helps, but leaves a pattern"
        )
        removed = f"That removes {percent(row['share'])} of the misfit on unseen periods."
        yield f"{opening}. {_value(name, row, level)}. {removed}"
        if len(leads) > 1:
            others = [f"{name} at {number(value)}" for name, value in leads["suggested"][1:].items()]
            yield f"The record cannot tell {series(leads.index)} apart: {series(others)} would do about as well."
    elif result.verdict == "parameter":
        yield "Another parameter value would mend the model, but none that was tried within the ranges."
    if best["trade_off"] and not len(leads) and result.change != "parameters":
        yield (
            f"{table.index[0]} at {number(best['suggested'])}, in place of {number(best['current'])}, would remove "
            f"{percent(best['share'])} of the misfit, but would not lower the plain RMSE. That is a choice between "
            "measures of fit, so it is not suggested."
        )


def _factor(factor: float) -> str:
    return f"{percent(abs(factor - 1))} {'higher' if factor > 1 else 'lower'}"


def how_it_varies(row: Any) -> str:
    """A process, after the name of its part: '45% higher when air_temp is below 0'."""
    changed, usual, seasonal = row["changed"], row["usual"], bool(row["otherwise"])
    if row["scale"] == "value":
        rest = f"{number(usual)} {row['otherwise'] or 'otherwise'}"
        return f"{row['direction']} {row['when']}: {number(changed)}, against {rest}"
    there, elsewhere = (
        _factor(value)
        if row["scale"] == "factor"
        else f"{number(abs(value), digits=2)} {'higher' if value > 0 else 'lower'}"
        for value in (changed, usual)
    )
    return f"{there} {row['when']}" + (f", and {elsewhere} {row['otherwise']}" if seasonal else "")


def _process(result: "Location") -> Iterator[str]:
    leads = result.processes[result.processes["lead"]]
    if leads.empty:
        return
    best = leads.iloc[0]
    opening = "No constant values mend the model" if result.verdict == "structure" else "Even then, a pattern is left"
    yield (
        f"{opening}. {best['part']} would have to be {how_it_varies(best)}. On unseen periods, that removes "
        f"{percent(best['share'])} of the misfit that is left when all the parameters are refitted."
    )
    others = leads[1:]
    if best["same_as"]:
        twin, others = others[others["part"] == best["same_as"]].iloc[0], others[others["part"] != best["same_as"]]
        name = twin["part"]
        yield f"{best['part']} acts as {name} does, so the same is got with {name} {how_it_varies(twin)}."
    if len(others):
        rivals = "; or ".join(f"{row.part} {row.direction} {row.when}" for row in others[:3].itertuples())
        yield f"The record cannot tell that from {rivals}."
    if result.verdict == "structure" and (moved := _moved(result, best["part"])):
        yield f"The constants are refitted with that change. The largest moves are {moved}."
    yield "This is a lead among the parts that were tried. A process that none of them resembles cannot be named."


def _signed(share: float) -> str:
    return f"{max(100 * share, -99):+.0f}%" if abs(share) >= 0.005 else "0%"


def _changes(checks: Any) -> str:
    return series(
        f"{_MEASURES[row.errors]} by {_signed(row.change)} ({_signed(row.lower)} to {_signed(row.upper)})"
        for row in checks.itertuples()
    )


def _held_out(result: "Location") -> Iterator[str]:
    if result.verdict == "none" or (result.verdict == "structure" and result.change == "none"):
        return
    if result.holds is None:
        why = "The change was not run" if "suggested" not in result.rows else "No period was kept to judge the change"
        yield f"{why}, so it is not shown to hold. Make it, and judge it with compare."
        return
    checks, times = result.checks, result.rows["time"][result.rows["period"] == "validation"]
    first, last = (
        f"{time:%Y-%m-%d}" if result.roles.dated else f"step {time:g}" for time in (times.min(), times.max())
    )
    verdicts = set(checks["verdict"])
    outcome = "holds" if result.holds else "does not hold" if "worse" in verdicts else "is not shown to hold"
    text = (
        f"The change {outcome} from {first} to {last}, which took no part in choosing it. There it changes "
        f"{_changes(checks[checks['against'] == 'current'])}."
    )
    if len(refitted := checks[checks["against"] == "refitted"]):
        text += f" Against refitted constants alone, it changes {_changes(refitted)}."
    if not result.was_run:
        text += (
            " These figures are estimated from runs with constant values: make the change, and judge it with compare."
        )
    yield text


def _ranges(result: "Location") -> Iterator[str]:
    for name, row in result.parameters[result.parameters["leaves_range"] != ""].iterrows():
        end = row["low"] if row["leaves_range"] == "below" else row["high"]
        yield (
            f"{name} wants to go {row['leaves_range']} {number(end)}, the end of its range. Widen the range if that "
            "is physical. If not, it is making up for something else."
        )


def _regimes(result: "Location") -> Iterator[str]:
    if "suggested" not in result.rows or result.regimes.empty:
        return
    rows = result.regimes.drop_duplicates("regime")[:_MOST_REGIMES]  # The suggested change comes first in each.
    shares = [f"{_signed(-row.share)} in regime {row.regime}" for row in rows.itertuples()]
    yield f"In the diagnosis's regimes, it changes the squared error by {series(shares)}."


def _cautions(result: "Location") -> Iterator[str]:
    for name, why in result.not_ranked.items():
        yield f"{name} is not ranked: {why}."
    if len(failed := result.failures):
        shown = "; ".join(f"{row.run} ({row.reason})" for row in failed[:_MOST_FAILURES].itertuples())
        more = "; and others" if len(failed) > _MOST_FAILURES else ""
        yield f"{len(failed):,} of {count(result.runs, 'run')} failed, and took no part: {shown}{more}."
    if not result.settings["refitted"]:
        yield (
            "There were no runs to refit the parameters or to change the inputs, so values between the runs are "
            "interpolated. If a parameter is far out, change it and locate again."
        )
