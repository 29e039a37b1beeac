"""What a correction found, in sentences."""

from typing import TYPE_CHECKING

import pandas as pd

from residlens.correction.baselines import BASELINES
from residlens.correction.holdout import LEVEL
from residlens.correction.regional import HARM
from residlens.report.words import count, number, percent, series
from residlens.table.times import duration_text

if TYPE_CHECKING:
    from residlens.correction.result import Correction

_LOW_COVERAGE = 0.8
_LOW_CLASS_COVERAGE = 0.7
_LAST_SHARE, _FEWEST_LAST, _LOST = 0.1, 5, 0.4
# score: its name, its best value, its format, and the change that is worth a word
_SKILLS = {
    "nse": ("NSE", 1, "{:.2f}", 0.01),
    "kge": ("KGE", 1, "{:.2f}", 0.01),
    "pbias": ("volume bias", 0, "{:+.0f}%", 1),
    "peak_bias": ("bias of annual peaks", 0, "{:+.0f}%", 1),
    "kge_alpha": ("spread over the observed", 1, "{:.2f}", 0.02),
}
_REASONS = {
    "evidence": "trained on the past, no candidate gave a sure gain on what followed",
    "recency": "the error has faded or changed lately",
}
_OVERRIDE = " If you know that the error will last, give shrink=False (--no-shrink)."


def findings(result: "Correction") -> list[str]:
    """The outcome of the trial, then what the final corrector does."""
    sentences = [_trial(result), *_skills(result), *_forecasts(result), *_sites(result), *_coverage(result)]
    sentences += [_final(result), *_ungauged(result), *_changes(result)]
    if transform := result.design.scaling.transform:
        kind = "logarithms, with 1% of the site's mean added for zeros" if transform.kind == "log" else "square roots"
        sentences.append(f"The error was learned as a difference of {kind}. Scores are in the original units.")
    if result.design.scaling.non_negative:
        sentences.append("No observation was negative, so no corrected value or bound is, unless the simulation is.")
    sentences += [f"Left out {count(rows, 'row')}: {reason}." for reason, rows in result.left_out.items()]
    sentences += [f"Column {name!r} is not a driver: {reason}." for name, reason in result.set_aside.items()]
    return sentences + result.notes


def later_period(result: "Correction") -> str:
    """'250 rows from 2020-01-01'."""
    start = result.held_out["time"].min()
    when = f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if isinstance(start, pd.Timestamp) else f"step {start:.10g}"
    return f"{count(len(result.held_out), 'row')} from {when}"


def _trial(result: "Correction") -> str:
    unit, (low, high), scores = result.roles.unit, result.ratio_interval, result.scores
    before, after, shared = scores.loc["uncorrected"], scores.loc["corrected"], result.design.scaling.shared
    opening = f"On a later period that took no part in training ({later_period(result)}),"
    rmse, plain = "the RMSE" if shared else "the median site's RMSE", scores[scores.index.isin(BASELINES)]
    name, best = plain["ratio"].fillna(1).idxmin(), plain["ratio"].min()
    gives = {"symptoms": "Mending only the plain symptoms"}.get(name, f"Plain {name}")
    gives += f" gives {number(plain.loc[name, 'rmse'], unit)}"
    if not result.shrinkage.loc["trial", "strength"] or not before["rmse"]:
        why = "the earlier period gave no safe correction" if before["rmse"] else "there was no error to correct"
        return f"{opening} {rmse} is {number(after['rmse'], unit)}: {why}. {gives}."
    verdict = "" if high < 1 else " It did harm there." if low > 1 else " That is no clear gain."
    if after["ratio"] > HARM and low <= 1:
        verdict = " It did harm there, though that period cannot show whether it would again."
    return (
        f"{opening} the correction takes {rmse} from {number(before['rmse'])} to {number(after['rmse'], unit)}"
        f"{', a ratio of' if shared else '. Over all sites alike, the ratio is'} {after['ratio']:.2f} (90% interval "
        f"{low:.2f} to {high:.2f}).{verdict} {gives}{', which is better' if HARM * best < after['ratio'] else ''}."
    )


def _skills(result: "Correction") -> list[str]:
    """The scores before and after, and those that got worse."""
    before, after = (result.scores.loc[name].dropna() for name in ("uncorrected", "corrected"))
    amount, moves, worse = result.design.scaling.amount, [], []
    for score, (name, best, form, notable) in _SKILLS.items():
        if score in before and score in after and (amount or score in ("nse", "kge")):
            moves.append(f"the {name} from {form.format(before[score])} to {form.format(after[score])}")
            worse += [f"the {name}"] * bool(abs(after[score] - best) > abs(before[score] - best) + notable)
    if not moves or not result.shrinkage.loc["trial", "strength"]:
        return []
    where = "At the median site, it" if result.site_scores["site"].nunique() > 1 else "It"
    warning = f" So {series(worse)} {'gets' if len(worse) == 1 else 'get'} worse." if worse else ""
    return [f"{where} takes {series(moves)}.{warning}"]


def horizon_text(result: "Correction", steps: int) -> str:
    return duration_text(steps * result.roles.step, result.roles.dated)


def _forecasts(result: "Correction") -> list[str]:
    if result.forecast_scores is None:
        return []
    table = result.forecast_scores.pivot(index="horizon", columns="method")
    table = table.iloc[sorted({0, len(table) // 2, len(table) - 1})]
    rmse, held = table["rmse"], table["coverage"]["forecast"]

    def over(method: str) -> str:
        return series(f"{ratio:.2f}" for ratio in rmse["forecast"] / rmse[method])

    sentences = [
        f"With the latest observations, forecasts {series(horizon_text(result, steps) for steps in table.index)} ahead "
        f"leave {over('uncorrected')} of the model's RMSE, {over('AR(1)')} of AR(1) updating's, and "
        f"{over('persistence')} of persistence's. Their {percent(LEVEL)} intervals hold {series(map(percent, held))}."
    ]
    if result.issued is None:
        sentences.append(
            "Those forecasts took the simulation and the drivers up to each target time as known. If they will come "
            "from a weather forecast, expect larger errors, or train on an archive with an 'issued' column."
        )
    return sentences


def _coverage(result: "Correction") -> list[str]:
    covered, width = result.coverage.loc[LEVEL, ["coverage", "mean_width"]]
    if width == float("inf"):
        return [f"The earlier period has too few rows to bound a {percent(LEVEL)} interval."]
    sentence = (
        f"The correction's {percent(LEVEL)} intervals hold {percent(covered)} of the later observations, and are "
        f"{number(width, result.roles.unit)} wide on average."
    )
    if covered < _LOW_COVERAGE:
        return [f"{sentence} That is too few: expect them to be too narrow again."]
    classes = pd.Series() if result.class_coverage is None else result.class_coverage["coverage"]
    places = {"lowest tenth": "of the lowest values", "highest tenth": "of the highest values", "middle": "of the rest"}
    thin = [
        f"{percent(one)} {places.get(name, f'in {name}')}" for name, one in classes.items() if one < _LOW_CLASS_COVERAGE
    ]
    return [f"{sentence} But they hold only {series(thin)}." if thin else sentence]


def _final(result: "Correction") -> str:
    factors = result.shrinkage.loc["final"].drop("strength")
    reason = _REASONS.get(factors.idxmin(), "leaving the simulation alone did as well in some periods")
    if not result.strength:
        reason = _REASONS["recency" if factors.idxmin() == "recency" else "evidence"]
        remedy = _OVERRIDE if factors.iloc[0] > 0.5 and not factors["evidence"] else ""
        return f"The final corrector, fitted to every row, leaves the simulation as it is: {reason}.{remedy}"
    weights = result.weights[result.weights >= 0.005].sort_values(ascending=False)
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


def _corrected(site_scores: pd.DataFrame) -> pd.DataFrame:
    return site_scores[site_scores["method"] == "corrected"]


def _sites(result: "Correction") -> list[str]:
    sites = _corrected(result.site_scores)
    worse = sites.loc[sites["ratio"] > HARM, "site"]
    if len(sites) < 2 or not len(worse):
        return []
    share = percent(sites.loc[worse.index, "rows"].sum() / sites["rows"].sum())
    return [
        f"In the later period, the RMSE rises by over 2% at {len(worse)} of {len(sites)} sites, which hold {share} of "
        f"its rows: {result.roles.site} {series(worse)}."
    ]


def _ungauged(result: "Correction") -> list[str]:
    if result.ungauged_scores is None or result.ungauged_sites is None:
        return []
    ratios, kge = _corrected(result.ungauged_sites)["ratio"], result.ungauged_scores["kge"]
    if result.regional is None:
        then = "A new site takes after its neighbours."
    elif strength := result.regional.blend.strength:
        then = f"A new site gets {percent(strength)} of a correction that goes by its inputs and attributes."
    else:
        then = "No correction was safe enough there, so a new site keeps its simulation, and gets an interval."
    return [
        f"At sites that were held out whole, the median RMSE ratio is {ratios.median():.2f} and the median KGE goes "
        f"from {kge['uncorrected']:.2f} to {kge['corrected']:.2f}; {(ratios > HARM).sum()} of {len(ratios)} get over "
        f"2% worse. {then}"
    ]
