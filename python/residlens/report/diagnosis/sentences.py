"""What a diagnosis found, as a modeller would say it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.report.diagnosis import drivers
from residlens.report.diagnosis.leads import what_to_look_at
from residlens.report.diagnosis.sites import site_findings
from residlens.report.diagnosis.symptoms import beaten_symptoms, ratio_text, snow_findings, symptom_findings
from residlens.report.words import count, number, percent, series
from residlens.stats.sign_flips import LEVEL
from residlens.table.suspect import suspect_text
from residlens.table.times import DAY

if TYPE_CHECKING:
    from residlens.diagnosis.result import Diagnosis

_MOST_REGIMES, _MOST_SYMPTOMS = 4, 6
_WEAK_SKILL = 0.15
_WORTH_NAMING = 0.05  # of the whole error, beside symptoms
_CORRELATED = 0.8
_NEAR_MISS = 0.15
_EXTREMES = {"peak_bias": ("Annual peaks", 10), "low_flow_bias": ("Low flows", 20)}  # the least bias to name, in %


def findings(d: "Diagnosis") -> list[str]:
    """Suspect observations; what is wrong and by how much, the largest first; the scores; and what to look at."""
    if d.scores["max_error"] == 0:
        return [*_suspect(d), "The simulation equals the observations on every row. There is no error to diagnose."]
    symptoms = symptom_findings(d)[:_MOST_SYMPTOMS]
    if names_drivers(d):  # A driver's one-sided fault has a mean too, which the scores give.
        symptoms = [one for one in symptoms if one[2] != "offset" or d.sites is not None or one[0] > _drivers_share(d)]
    sized = [(share, text) for share, text, _ in symptoms]
    named, extremes = names_drivers(d), _extremes(d)
    if named:
        sized.append((_drivers_share(d), _drivers(d)))
    wrong = [*snow_findings(d), *(text for _, text in sorted(sized, key=lambda pair: -pair[0]))]
    # A weak pattern comes after floods or low flows that are plainly wrong.
    wrong = (
        [*extremes.values(), *wrong]
        if len(sized) == named and d.driver_skill < _WEAK_SKILL and not d.snow
        else [*wrong, *extremes.values()]
    )
    rest = (
        [*drivers.more_on_drivers(d), *beaten_symptoms(d)]
        if named
        else [_no_drivers(d, bool(wrong) or bool(len(d.one_offs)))]
    )
    regimes = drivers.telling_regimes(d)[:_MOST_REGIMES] if named else []
    strong = drivers.leading(d)[:2] if named and not _drivers_share(d) < _WEAK_SKILL else []
    return [
        *_suspect(d),
        *wrong,
        *_one_offs(d),
        *rest,
        *site_findings(d),
        *(f"Regime {name}: {drivers.regime_sentence(d, name)}" for name in regimes),
        _scores(d),
        *_cautions(d),
        *what_to_look_at(
            d, list(dict.fromkeys(name for *_, name in symptoms)), strong, [] if strong or d.snow else list(extremes)
        ),
    ]


def names_drivers(d: "Diagnosis") -> bool:
    """Whether the drivers predict enough of the error to be named."""
    found = d.driver_p_value < LEVEL and not d.driver_skill <= 0 and drivers.ranked(d).any()
    return bool(found and not (d.mending.columns and _drivers_share(d) < _WORTH_NAMING))


def _drivers_share(d: "Diagnosis") -> float:
    """Of the whole squared error, on the footing of the symptoms' shares."""
    if not d.symptoms["found"].any() or np.isnan(d.driver_skill):
        return float(np.nan_to_num(d.driver_skill, nan=1))
    offset = d.symptoms.loc["offset"]
    left = (1 - d.skill) / max(1 - d.driver_skill, 1e-12) if d.mending.columns else 1
    return d.driver_skill * left * (1 - offset["share"] * (offset["found"] and not offset["within"]))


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
        if one.kind == "shift" and d.symptoms["found"].get("drift", False):
            continue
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
        if one.kind != "rows" and one.start == d.rows["time"].min() and one.rows < len(d.rows) / 3:
            advice = "That is the start of the record, so look first at the model's initial state and its warm-up."
        unusual = f" There, {one.driver} takes values that it hardly has elsewhere." if one.driver else ""
        found.append(f"{text}{unusual} {advice}")
    return found


def _suspect(d: "Diagnosis") -> list[str]:
    if d.suspect.empty:
        return []
    text = f"{suspect_text(d.suspect)} They steer nothing here."
    if (every := d.other_scores.get("with suspect observations")) is not None and np.isfinite(every["nse"]):
        text += f" The NSE is {d.scores['nse']:.3f} without them, and {every['nse']:.3f} with them."
    return [text]


def _drivers(d: "Diagnosis") -> str:
    where, beside = drivers.direction(d, drivers.leading(d)[0]), bool(d.mending.columns)
    opening = f"{'Beyond its symptoms, the' if beside else 'The'} model is {where}. " if where else ""
    text = f"{opening}{'What they leave' if beside else 'The error'} {drivers.goes_with(d)} "
    text += f"It holds a pattern ({p_text(d.driver_p_value)})"
    if np.isnan(d.driver_skill):
        return f"{text}. Your model's skill could not be checked on unseen rows, so it may partly describe noise."
    unseen = "randomly withheld rows" if d.settings["preset"] else "unseen periods"
    weak = " That is little: most of the error goes with none of them." if d.driver_skill < _WEAK_SKILL else ""
    return f"{text}: the drivers predict {percent(d.driver_skill)} of its variance on {unseen}.{weak}"


def _no_drivers(d: "Diagnosis", beside: bool) -> str:
    """What to say in place of a ranking. ``beside`` is whether something else was found."""
    if not len(drivers.ranked(d)):
        return (
            "" if beside else "No symptom was found. "
        ) + "The table has no drivers: add the model's inputs, to learn what goes with the error."
    p, subject = p_text(d.driver_p_value), "what is left" if beside else "the error"
    if d.driver_p_value >= LEVEL:
        near = f" The nearest to one goes with {d.lead}." if d.lead and d.driver_p_value < _NEAR_MISS else ""
        plain = "a constant bias plus noise" if _biased(d) and not beside else "noise"
        return (
            f"No pattern was found in {subject} ({p}): with these drivers it cannot be told from {plain}, so no "
            f"regimes are offered.{near} A longer record or other drivers may yet show one."
        )
    if beside:
        return (
            f"The drivers add little: on unseen periods they predict {percent(max(_drivers_share(d), 0))} of the error."
        )
    clearest = f", most clearly with {d.lead}" if d.lead else ""
    return (
        f"No symptom was found, and the drivers predict unseen periods no better than a constant does, so none is "
        f"ranked. The error holds a pattern ({p}){clearest}, but one too small or too rare to learn from this record."
    )


def _extremes(d: "Diagnosis") -> dict[str, str]:
    """Floods and low flows that are clearly wrong, unless they are so by the symptoms alone."""
    found, mended = {}, d.other_scores.get("with symptoms mended", d.scores)
    for name, (what, least) in _EXTREMES.items():
        if name in d.score_intervals.index and min(abs(d.scores[name]), abs(mended[name])) >= least:
            lower, upper = d.score_intervals.loc[name]
            if lower * upper > 0:
                where = " at the median site" * (d.score_spread is not None)
                found[name] = (
                    f"{what} are {ratio_text(1 + d.scores[name] / 100)}{where} "
                    f"(95% interval {lower:+.0f}% to {upper:+.0f}%)."
                )
    return found


def _biased(d: "Diagnosis") -> bool:
    return d.bias_interval[0] > 0 or d.bias_interval[1] < 0


def _scores(d: "Diagnosis") -> str:
    nse, mended = d.scores["nse"], d.other_scores.get("with symptoms mended", d.scores)["nse"]
    rise = f" With the symptoms mended it would rise to {mended:.3f}." if mended > nse + 0.005 else ""
    if d.score_spread is not None:
        return _scores_over_sites(d, d.score_spread) + rise
    unit, bias = d.roles.unit, d.scores["bias"]
    text = f"Over {count(len(d.rows), 'row')}, the RMSE is {number(d.scores['rmse'], unit)}"
    text += "." if np.isnan(nse) else f" and the NSE is {nse:.3f}.{rise}"
    if d.scores.get("seasonal_skill", np.nan) < 0:
        text += " The mean of each day of the year would do better than the model."
    if "pbias" in d.score_intervals.index and d.amount:
        (lower, upper), pbias = d.score_intervals.loc["pbias"], d.scores["pbias"]
        volume = (
            f"is {ratio_text(1 + pbias / 100, 0)}"
            if lower * upper > 0
            else f"cannot be told from the observed: {pbias:+.0f}%"
        )
        return f"{text} The volume {volume} (95% interval {lower:+.0f}% to {upper:+.0f}%)."
    interval = f"95% interval {number(d.bias_interval[0], digits=2)} to {number(d.bias_interval[1], digits=2)}"
    if not _biased(d):
        return f"{text} The mean error, {number(bias, unit, 2)}, cannot be told from zero ({interval})."
    return f"{text} On average the model is {number(abs(bias), unit)} too {'high' if bias > 0 else 'low'} ({interval})."


def _scores_over_sites(d: "Diagnosis", spread: pd.DataFrame) -> str:
    assert d.site_scores is not None
    sites, nse, sides = d.site_scores, spread.loc["nse"], []
    bias = "pbias" if d.amount else "bias"
    for sign, end, word in ((1, "lower", "high"), (-1, "upper", "low")):
        sizes = (sign * sites[bias])[sign * sites[f"{bias}_{end}"] > 0].nlargest(len(sites))
        if len(sizes):
            most = f"{sizes.iloc[0]:.0f}%" if d.amount else number(sizes.iloc[0], d.roles.unit, 2)
            named = f"{d.roles.site} {series(sizes.index)}" if len(sizes) <= 3 else f"{len(sizes):,} sites"
            sides.append(
                f"too {word} at {named} (by {most if len(sizes) == 1 else f'up to {most}, at {sizes.index[0]}'})"
            )
    text = (
        f"On average the model is {', and '.join(sides)}." if sides else "No site's mean error can be told from zero."
    )
    half = f", and the middle half from {nse['q25']:.2f} to {nse['q75']:.2f}" * (len(sites) >= 8)
    if np.isnan(nse["median"]):
        return f"{text} Over {count(len(sites), 'site')}, the RMSE is {number(d.scores['rmse'], d.roles.unit)}."
    extent = f"the NSE runs from {number(nse['min'], digits=2)} to {nse['max']:.2f}{half}"
    return f"{text} Over {count(len(sites), 'site')}, {extent}; the median is {nse['median']:.3f}."


def _cautions(d: "Diagnosis") -> list[str]:
    found = [f"Column {name} was set aside: {why}." for name, why in d.set_aside.items() if "copy" in why]
    if d.settings["preset"]:
        found.append(
            "This is the published recipe. Its random split flatters the skill, and its contributions neither add up "
            "nor have a meaningful sign. Check any conclusion with the default settings."
        )
    found += [note for note in d.notes if note.startswith("Paired")]
    if not names_drivers(d):
        return found
    found += [f"The data cannot tell {series(twins)} apart, so they share their credit evenly." for twins in d.twins]
    top, correlations = drivers.ranked(d).index[0], d.checks.correlations
    if top in correlations:
        copies = next((twins for twins in d.twins if top in twins), [top])
        close = correlations[top].drop(copies, errors="ignore").loc[lambda r: r.abs() >= _CORRELATED]
        if len(close):
            others = series(f"{name} (r = {r:.2f})" for name, r in close.items())
            found.append(f"{top} moves closely with {others}, so the process behind the error may involve any of them.")
    if top == d.roles.simulated:
        found.append("The simulation is part of the residual, so its random errors alone make the two go together.")
    return found
