"""What a diagnosis found, as a modeller would say it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report.words import count, number, percent, series
from residlens.table.times import DAY

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

_MOST_REGIMES_UP_FRONT = 4
_WEAK_SKILL = 0.15
_NOTABLE = 0.3  # of the top driver's importance
_RARE_BUT_LARGE = 2  # times the top driver's sum of squared contributions
_CORRELATED = 0.8
_UNSTABLE = 0.6  # Hennig's (2007) bound for a cluster that should not be trusted
_FAIR_RULE, _LOOSE_RULE = 0.55, 0.35
_NEAR_MISS = 0.15


def findings(d: "Diagnosis") -> list[str]:
    """The verdict, the drivers, the worst regimes, the scores and the cautions."""
    worst = by_error(d)[:_MOST_REGIMES_UP_FRONT]
    found = [_verdict(d), *_one_offs(d), *(_drivers(d) if d.structured and not d.skill <= 0 else [])]
    found += [f"Regime {name}: {regime_sentence(d, name)}" for name in worst]
    if len(d.regimes) > len(worst):
        rest = d.regimes.drop(worst)["share_of_error"]
        found.append(f"{percent(rest.sum())} of the squared error lies in {count(len(rest), 'more regime')}.")
    return [*found, _scores(d), *_cautions(d)]


def by_error(d: "Diagnosis") -> list[int]:
    """The regimes, starting with the one that holds most squared error."""
    return list(d.regimes.sort_values("share_of_error", ascending=False, kind="stable").index)


def leading(d: "Diagnosis") -> list[str]:
    """The drivers worth naming: the first, and those whose importance is sizeable and clear of zero."""
    clear = (d.importance >= _NOTABLE * d.importance.iloc[0]) & (d.importance_interval["low"] > 0)
    return list(d.importance.index[clear | (d.importance == d.importance.iloc[0])])[:4]


def regime_sentence(d: "Diagnosis", name: int) -> str:
    """When a regime occurs, how wrong the model is there, and what goes with that."""
    regime, unit = d.regimes.loc[name], d.roles.unit
    fair = regime["rule_phi"] >= _FAIR_RULE and regime["rule"] not in regime["when"]
    loose = regime["rule_phi"] >= _LOOSE_RULE and not regime["when"].startswith("mostly")
    where = regime["when"] + (f" ({'rule' if fair else 'loosely'}: {regime['rule']})" if fair or loose else "")
    mean, rmse = regime["mean_residual"], number(regime["rmse"], unit, 2)
    size = f"{number(abs(mean), unit, 2)} too {'high' if mean > 0 else 'low'} on average"
    error = f"is {size}" if abs(mean) >= 0.35 * regime["rmse"] else f"errs both ways, with an RMSE of {rmse}"
    text = (
        f"On {percent(regime['share_of_time'])} of steps, {where}, the model {error}. "
        f"These steps hold {percent(regime['share_of_error'])} of the squared error."
    )
    if "share_outside" in regime:
        text += (
            f" {percent(regime['share_outside']).capitalize()} of their observations lie outside every behavioural run."
        )
    if regime["stability"] < _UNSTABLE:
        text += " This regime often dissolves when the record is resampled, so do not lean on its edges."
    return text


def p_text(p_value: float) -> str:
    """A p-value, down to the smallest that the test can give."""
    return "p ≤ 0.001" if p_value <= 0.001 else f"p = {p_value:.2g}"


def time_text(d: "Diagnosis", time: Any) -> str:
    """A time, as finely as the step calls for."""
    if not d.roles.dated:
        return f"step {time:.10g}"
    return f"{time:%Y-%m-%d}" if d.roles.step >= DAY else f"{time:%Y-%m-%d %H:%M}"


def _one_offs(d: "Diagnosis") -> list[str]:
    found = []
    for one in d.one_offs.itertuples():
        when = " to ".join(dict.fromkeys(time_text(d, time) for time in (one.start, one.end)))
        when += f" at {d.roles.site} {one.site}" if one.site else ""
        share = f"{percent(one.share_of_variance)} of the error's variance"
        if one.kind == "rows":
            holds = "holds" if one.rows == 1 else "hold"
            text = f"Just {count(one.rows, 'row')} ({when}) {holds} {share}, which the drivers do not predict."
            advice = "Check those values: the scores and the search for a pattern lean on them."
        elif one.kind == "burst":
            text = f"One stretch, {when}, holds {share} in {percent(one.rows / len(d.rows))} of the rows."
            advice = "It happens once, so no driver can be checked against it."
        else:
            here, elsewhere = (number(mean, d.roles.unit, 2) for mean in (one.mean_residual, one.mean_elsewhere))
            text = f"The mean error shifts: it is {here} from {when}, and {elsewhere} elsewhere. That is {share}."
            advice = (
                "It happens once, so it cannot be checked on other periods or told from slow noise. "
                "Look for one large event, a drift, or a change in the instrument or the catchment."
            )
        unusual = f" There, {one.driver} takes values that it hardly has elsewhere." if one.driver else ""
        found.append(f"{text}{unusual} {advice}")
    return found


def _verdict(d: "Diagnosis") -> str:
    if d.scores["max_error"] == 0:
        return "The simulation equals the observations on every row. There is no error to diagnose."
    if not d.structured:
        plain = "a constant bias plus noise" if _biased(d) else "noise"
        near = f" The nearest to one goes with {d.lead}." if d.lead and d.p_value < _NEAR_MISS else ""
        return (
            f"No pattern was found in the error ({p_text(d.p_value)}): with these drivers it cannot be told from "
            f"{plain}, so no regimes are offered.{near} A longer record or other drivers may yet show one."
        )
    opening = f"The error holds a pattern ({p_text(d.p_value)})"
    if np.isnan(d.skill):
        return f"{opening}. Your model's skill could not be checked on unseen rows, so it may partly describe noise."
    if d.skill <= 0:
        clearest = f", most clearly with {d.lead}" if d.lead else ""
        return (
            f"{opening}{clearest}. But the error model predicts unseen periods no better than a constant does, so "
            "the drivers are not ranked and no regimes are offered. A longer record would help."
        )
    unseen = "randomly withheld rows" if d.settings["preset"] else "periods that the error model never saw"
    weak = " That is little: most of the error goes with none of them." if d.skill < _WEAK_SKILL else ""
    return f"{opening}. The drivers predict {percent(d.skill)} of its variance on {unseen}.{weak}"


def _drivers(d: "Diagnosis") -> list[str]:
    names, interval = leading(d), d.importance_interval
    also = f", then with {series(names[1:])}" if names[1:] else ""
    text = f"The error goes most with {names[0]}{also}."
    if copies := next((twins for twins in d.twins if names[0] in twins), None):
        rest = [name for name in names if name not in copies]
        text = f"The error goes most with {series(copies)}" + (f", then with {series(rest)}." if rest else ".")
    elif len(names) > 1 and interval["high"][names[1]] > interval["low"][names[0]]:
        text += " Their intervals overlap, so the order is not certain."
    found = [text + _trend(d, names[0])]
    squares = d.contributions.pow(2).sum()
    if squares.max() > _RARE_BUT_LARGE * squares[names[0]]:
        found.append(
            f"That is on a usual step. The largest errors go with {squares.idxmax()}.{_trend(d, squares.idxmax())}"
        )
    if d.pair:
        found.append(f"{d.pair[0]} and {d.pair[1]} act together: the effect of one depends on the other.")
    return found


def _trend(d: "Diagnosis", name: str) -> str:
    curve = d.effects[d.effects["driver"] == name].reset_index(drop=True)
    if len(curve) < 2:
        return ""
    low, high = (curve.loc[place] for place in (curve["contribution"].idxmin(), curve["contribution"].idxmax()))
    span = number(high["contribution"] - low["contribution"], d.roles.unit, 2)
    against = high["against"] if name in (*d.roles.drivers, d.roles.site) else f"the {high['against']}"
    places = f"where {against} is {_place(high)} than where it is {_place(low)}"
    return f" The contribution of {name} to simulated − observed is {span} higher {places}."


def _place(point: pd.Series) -> str:
    return point["level"] or f"near {number(point['value'])}"


def _biased(d: "Diagnosis") -> bool:
    return d.bias_interval[0] > 0 or d.bias_interval[1] < 0


def _scores(d: "Diagnosis") -> str:
    unit, bias = d.roles.unit, d.scores["bias"]
    text = f"Over {count(len(d.rows), 'row')}, the RMSE is {number(d.scores['rmse'], unit)}"
    text += "." if np.isnan(d.scores["nse"]) else f" and the NSE is {d.scores['nse']:.3f}."
    interval = f"95% interval {number(d.bias_interval[0], digits=2)} to {number(d.bias_interval[1], digits=2)}"
    if not _biased(d):
        return f"{text} The mean error, {number(bias, unit, 2)}, cannot be told from zero ({interval})."
    size = f"{number(abs(bias), unit)} too {'high' if bias > 0 else 'low'}"
    return f"{text} The model has a bias: it is {size} on average ({interval})."


def _cautions(d: "Diagnosis") -> list[str]:
    found = [f"Column {name} was set aside: {why}." for name, why in d.set_aside.items() if "copy" in why]
    if d.settings["preset"]:
        found.append(
            "This is the published recipe. Its random split flatters the skill, and its contributions neither add up "
            "nor have a meaningful sign. Check any conclusion with the default settings."
        )
    if not d.structured or d.skill <= 0:
        return found
    found += [f"The data cannot tell {series(twins)} apart, so they share their credit evenly." for twins in d.twins]
    top, correlations = d.importance.index[0], d.checks.correlations
    if top in correlations:
        copies = next((twins for twins in d.twins if top in twins), [top])
        close = correlations[top].drop(copies).loc[lambda r: r.abs() >= _CORRELATED]
        if len(close):
            others = series(f"{name} (r = {r:.2f})" for name, r in close.items())
            found.append(f"{top} moves closely with {others}, so the process behind the error may involve any of them.")
    if top == d.roles.simulated:
        found.append("The simulation is part of the residual, so its random errors alone make the two go together.")
    return found
