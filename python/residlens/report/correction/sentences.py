"""What a correction found, in sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from residlens.correction.trial import LEVEL
from residlens.report.words import count, number, percent, series

if TYPE_CHECKING:
    from residlens.correction.result import Correction

_WORSE = 1.02
_LOW_COVERAGE = 0.8
_LAST_SHARE, _FEWEST_LAST, _LOST = 0.1, 5, 0.4
_OVERRIDE = " If you know that the error will last, give shrink=False (--no-shrink)."
_REASONS = {
    "slope": "held-out periods do not bear out the whole of it",
    "evidence": "what was learned could be chance",
    "length": "the record is short for an error that changes so slowly",
}


def findings(result: "Correction") -> list[str]:
    """The outcome of the trial, then what the final corrector does."""
    sentences = [*_trial(result), _coverage(result), _final(result), *_changes(result), *_sites(result)]
    if result.corrector.floor == 0:
        sentences.append("No observation was negative, so no corrected value or bound will be.")
    sentences += [f"Left out {count(rows, 'row')}: {reason}." for reason, rows in result.left_out.items()]
    sentences += [f"Column {name!r} is not a driver: {reason}." for name, reason in result.set_aside.items()]
    return sentences + result.notes


def later_period(result: "Correction") -> str:
    """'250 rows from 2020-01-01'."""
    start = result.held_out["time"].min()
    when = f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if isinstance(start, pd.Timestamp) else f"step {start:.10g}"
    return f"{count(len(result.held_out), 'row')} from {when}"


def _trial(result: "Correction") -> list[str]:
    unit, (low, high) = result.roles.unit, result.ratio_interval
    before, after, plain = (result.scores.loc[name] for name in ("uncorrected", "corrected", "bias removal"))
    opening = f"On a later period that took no part in training ({later_period(result)}),"
    baseline = f"A plain bias removal gives an RMSE of {number(plain['rmse'], unit)}."
    if not result.shrinkage.loc["trial", "strength"] or not before["rmse"]:
        why = "the earlier period gave no safe correction" if before["rmse"] else "there was no error to correct"
        return [f"{opening} the RMSE is {number(after['rmse'], unit)}: {why}.", baseline]
    verdict = "" if high < 1 else " It did harm there." if low > 1 else " That is no clear gain."
    if after["ratio"] > _WORSE and low <= 1:
        verdict = " It did harm there, though that period cannot show whether it would again."
    return [
        f"{opening} the correction takes the RMSE from {number(before['rmse'])} to {number(after['rmse'], unit)}, "
        f"a ratio of {after['ratio']:.2f} (90% interval {low:.2f} to {high:.2f}).{verdict}",
        f"The mean absolute error goes from {number(before['mae'])} to {number(after['mae'], unit)}, and the largest "
        f"from {number(before['max_error'])} to {number(after['max_error'], unit)}. {baseline}",
    ]


def _coverage(result: "Correction") -> str:
    covered, width = result.coverage.loc[LEVEL, ["coverage", "mean_width"]]
    if width == float("inf"):
        return f"The earlier period has too few rows to bound a {percent(LEVEL)} interval."
    return (
        f"The {percent(LEVEL)} intervals hold {percent(covered)} of those observations, and are "
        f"{number(width, result.roles.unit)} wide on average."
        + (" That is too few: expect them to be too narrow again." if covered < _LOW_COVERAGE else "")
    )


def _final(result: "Correction") -> str:
    reason = _REASONS[result.shrinkage.loc["final", list(_REASONS)].idxmin()]
    if not result.strength:
        factors = result.shrinkage.loc["final"]
        reason = _REASONS["evidence"] if not factors["slope"] * factors["evidence"] else reason
        remedy = _OVERRIDE if reason == _REASONS["length"] else ""
        return f"The final corrector, fitted to every row, leaves the simulation as it is: {reason}.{remedy}"
    weights = result.weights[result.weights > 0]
    blend = series(f"{name} ({percent(weight)})" for name, weight in weights.items())
    uses = f"blends {blend}" if len(weights) > 1 else f"uses {weights.index[0]}"
    shrunk = f" It applies {percent(result.strength)} of the correction: {reason}." if result.strength < 0.995 else ""
    return f"The final corrector is fitted to every row, and {uses}.{shrunk}"


def _changes(result: "Correction") -> list[str]:
    sentences, rows = [], result.held_out
    if result.corrector.intervals.drift.found:
        sentences.append(
            "The error that is left moves or grows through the record, so the intervals widen with time. The "
            "correction does not follow the trend: refit it as observations arrive."
        )
    times = rows["time"].drop_duplicates().sort_values()
    last = rows[rows["time"].isin(times.tail(max(int(_LAST_SHARE * len(times)), _FEWEST_LAST)))]
    if (covered := last["observed"].between(last["lower"], last["upper"]).mean()) < _LOST:
        sentences.append(
            f"The trial's intervals hold only {percent(covered)} of the last {count(len(last), 'row')}. If the model "
            "or the instrument changed then, do not use this corrector: learn from the rows since the change."
        )
    return sentences


def _sites(result: "Correction") -> list[str]:
    sites = result.site_scores[result.site_scores["method"] == "corrected"]
    before = result.site_scores.loc[result.site_scores["method"] == "uncorrected", "rmse"].to_numpy()
    worse = sites.loc[sites["rmse"] > _WORSE * before, "site"]
    if len(sites) < 2 or not len(worse):
        return []
    share = percent(sites.loc[worse.index, "rows"].sum() / sites["rows"].sum())
    return [
        f"In the later period, the RMSE rises by over 2% at {len(worse)} of {len(sites)} sites, which hold {share} of "
        f"its rows: {result.roles.site} {series(worse)}."
    ]
