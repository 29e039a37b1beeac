"""Where the model is too high or too low, by driver and by regime."""

import calendar
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from residlens.clusters.timing import REMAINDER
from residlens.report.diagnosis.symptoms import errors_word, ratio_text
from residlens.report.words import number, percent, series

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

_NOTABLE = 0.3  # of the top driver's importance
_RARE_BUT_LARGE = 2  # times the top driver's sum of squared contributions
_ONE_SIDED = 0.35  # A mean error under this share of the RMSE has no direction worth a finding.
_SLIGHT = 0.15  # of the error on the other side
_UNSTABLE = 0.6  # Hennig's (2007) bound for a cluster that should not be trusted
_FAIR_RULE, _LOOSE_RULE = 0.55, 0.35


def ranked(d: "Diagnosis") -> pd.Series:
    """The drivers' importance, without the symptoms'."""
    return d.importance.drop(d.mending.columns)


def leading(d: "Diagnosis") -> list[str]:
    """The drivers worth naming: the first, and those whose importance is sizeable and clear of zero."""
    importance = ranked(d)
    clear = (importance >= _NOTABLE * importance.iloc[0]) & (d.importance_interval["low"][importance.index] > 0)
    return list(importance.index[clear | (importance == importance.iloc[0])])[:4]


def goes_with(d: "Diagnosis") -> str:
    """The leading drivers, in order."""
    names, interval = leading(d), d.importance_interval
    first = next((twins for twins in d.twins if names[0] in twins), names[:1])
    rest = [name for name in names if name not in first]
    text = f"goes most with {series(first)}" + (f", then with {series(rest)}." if rest else ".")
    if rest and len(first) == 1 and interval["high"][rest[0]] > interval["low"][names[0]]:
        text += " Their intervals overlap, so the order is not certain."
    if d.site_importance is not None and not set(first) & {d.roles.site}:
        sites = d.site_importance.idxmax(axis=1).where(d.site_importance.any(axis=1))
        text += f" {names[0]} leads at {sites.isin(first).sum():,} of {len(sites):,} sites."
    return text


def more_on_drivers(d: "Diagnosis") -> list[str]:
    """A driver of rare, large errors, and a pair that acts together."""
    found, squares, top = [], d.driver_contributions().pow(2).sum(), leading(d)[0]
    if not d.mending.scale.relative and squares.max() > _RARE_BUT_LARGE * squares[top]:
        where = direction(d, squares.idxmax())
        found.append(
            f"That is on a usual step. The largest errors go with {squares.idxmax()}"
            + (f": the model is {where}." if where else ".")
        )
    if d.pair:
        found.append(f"{d.pair[0]} and {d.pair[1]} act together: the effect of one depends on the other.")
    return found


def direction(d: "Diagnosis", name: str) -> str:
    """'0.8 too low where shortwave is above 510, and about right elsewhere', from the driver's bins."""
    curve = d.effects.join(d.effect_volumes)[d.effects["driver"] == name].reset_index(drop=True)
    if len(curve) < 2 or not np.ptp(curve["contribution"]):
        return ""
    # The bins are cut in two where that best separates their contributions.
    cuts = np.sort(curve["contribution"].unique())[:-1]
    high = max((curve["contribution"] > cut for cut in cuts), key=lambda side: _separation(curve, side))
    means = [np.average(curve["residual"][side], weights=curve["rows"][side]) for side in (high, ~high)]
    errors = [mean + (0 if d.mending.scale.relative else d.baseline) for mean in means]
    places = [_place(d, name, curve, side) for side in (high, ~high)]
    first = max((0, 1), key=lambda side: (bool(places[side]), abs(errors[side])))
    if not places[first]:
        return ""
    texts = [
        _error_text(d, errors[side], curve[high ^ bool(side)], abs(errors[side]) < _SLIGHT * abs(errors[1 - side]))
        for side in (first, 1 - first)
    ]
    return f"{texts[0]} {places[first]}, and {texts[1]} elsewhere{_turning_point(d, name, curve, high)}"


def _separation(curve: pd.DataFrame, side: pd.Series) -> float:
    share = curve["rows"][side].sum() / curve["rows"].sum()
    first, second = (np.average(curve["contribution"][one], weights=curve["rows"][one]) for one in (side, ~side))
    return share * (1 - share) * (first - second) ** 2


def _error_text(d: "Diagnosis", mean: float, bins: pd.DataFrame, slight: bool = False) -> str:
    if d.mending.scale.relative and d.amount:
        with np.errstate(all="ignore"):
            return ratio_text(
                np.nan_to_num(bins["rows"] @ bins["simulated"] / (bins["rows"] @ bins["observed"]), nan=1)
            )
    usual = " at a site of the usual size" * d.mending.scale.relative
    return (
        "about right" if slight else f"{number(abs(mean), d.roles.unit, 2)} too {'high' if mean > 0 else 'low'}{usual}"
    )


def _cycle(d: "Diagnosis", name: str, curve: pd.DataFrame) -> str:
    return "" if name in (*d.roles.drivers, d.roles.site) else curve["against"].iloc[0].split()[0]


def _place(d: "Diagnosis", name: str, curve: pd.DataFrame, side: pd.Series) -> str:
    """Words for some bins; none if they are scattered."""
    against, numeric = curve["against"].iloc[0], curve["value"].notna()
    if not side[numeric].any():
        levels = list(curve["level"][side])
        return f"where {against} is {' or '.join(levels)}" if len(levels) <= 4 else ""
    values, held = curve["value"][numeric].to_numpy(), side[numeric].to_numpy()
    edges, turns = (values[1:] + values[:-1]) / 2, np.flatnonzero(np.diff(held))
    if cycle := _cycle(d, name, curve):
        edges, turns = np.append(edges, 0), np.flatnonzero(held != np.roll(held, -1))
        if len(turns) != 2:
            return ""
        start, end = edges[turns[::-1] if held[turns[0]] else turns]
        if cycle == "hour":
            return f"from {round(start) % 24:02d}:00 to {round(end) % 24:02d}:00"
        first, last = (calendar.month_name[int(day % 365 / 30.5) + 1] for day in (start + 10, end - 10))
        return f"in {first}" if first == last else f"from {first} to {last}"
    ends = [number(edge, d.roles.units.get(name, "")) for edge in edges[turns]]
    if len(turns) == 1:
        return f"where {against} is {'below' if held[0] else 'above'} {ends[0]}"
    return f"where {against} is between {ends[0]} and {ends[1]}" if len(turns) == 2 and not held[0] else ""


def _turning_point(d: "Diagnosis", name: str, curve: pd.DataFrame, high: pd.Series) -> str:
    """For a contribution that is shaped like a U, or like one upside down."""
    known = curve.dropna(subset="value")
    if len(known) < 5 or _cycle(d, name, curve):
        return ""
    parts = known["contribution"].to_numpy()
    for sign, word in ((1, "lowest"), (-1, "highest")):
        turn = int((sign * parts).argmin())
        arms = [(sign * arm).max() - sign * parts[turn] for arm in (parts[: turn + 1], parts[turn:])]
        if min(arms) > max(arms) / 3:
            return f". Simulated − observed is {word} near {number(known['value'].iloc[turn])}, and turns there"
    return ""


def by_error(d: "Diagnosis") -> list[int]:
    """The regimes, starting with the one that holds most squared error."""
    return list(d.regimes.sort_values("share_of_error", ascending=False, kind="stable").index)


def telling_regimes(d: "Diagnosis") -> list[int]:
    """Those in which the model errs one way."""
    errors = d.regime_errors
    return [name for name in by_error(d) if abs(errors["mean_residual"][name]) >= _ONE_SIDED * errors["rmse"][name] > 0]


def regime_sentence(d: "Diagnosis", name: int) -> str:
    """When a regime occurs, how wrong the model is there, and what goes with that."""
    regime, errors = d.regimes.loc[name], d.regime_errors.loc[[name]].assign(rows=1)
    fair = regime["rule_phi"] >= _FAIR_RULE and regime["rule"] not in regime["when"]
    loose = regime["rule_phi"] >= _LOOSE_RULE and not regime["when"].startswith(("mostly", REMAINDER))
    where = regime["when"] + (f" ({'rule' if fair else 'loosely'}: {regime['rule']})" if fair or loose else "")
    error = "errs both ways"
    if name in telling_regimes(d):
        error = f"is {_error_text(d, errors['mean_residual'][name], errors)} on average"
    beyond, left = (" beyond its symptoms", " that they leave") if d.mending.names else ("", "")
    text = (
        f"On {percent(regime['share_of_time'])} of steps, {where}, the model {error}{beyond}. "
        f"These steps hold {percent(regime['share_of_error'])} of the {errors_word(d)}{left}."
    )
    if "share_outside" in regime:
        text += (
            f" {percent(regime['share_outside']).capitalize()} of their observations lie outside every behavioural run."
        )
    if regime["stability"] < _UNSTABLE:
        text += " This regime often dissolves when the record is resampled, so do not lean on its edges."
    return text
