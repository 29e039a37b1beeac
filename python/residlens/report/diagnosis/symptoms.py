"""A diagnosis's symptoms, in words and as a figure."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError
from residlens.report.style import BLUE, GREY
from residlens.report.words import number, percent, series
from residlens.symptoms.changes import OF_THE_DRIFT
from residlens.table.times import DAY, duration_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from residlens.diagnosis.result import Diagnosis

_MINOR = 0.1  # of the largest share. Over many sites, lesser symptoms are left to the tables.
_LARGE = 0.3  # of the squared error
_WHOLE_STEP = 0.2  # A delay this near to a whole number of steps could be exact.
_FARTHEST_ZONE = 14  # hours


def errors_word(d: "Diagnosis") -> str:
    """What a share is a share of."""
    return "squared relative error" if d.mending.scale.relative else "squared error"


def is_ratio(d: "Diagnosis", name: str) -> bool:
    """Whether a symptom's size is a ratio, so that 1 stands for none."""
    return name in ("scale", "damping") or (name == "drift" and d.amount)


def symptom_findings(d: "Diagnosis") -> list[tuple[float, str, str]]:
    """The share, sentence and name of each symptom that was found; over several sites, of each direction."""
    found = []
    for name, symptom in d.symptoms[d.symptoms["found"]].iterrows():
        if d.site_symptoms is None or d.site_importance is None:
            if symptom["within"] == OF_THE_DRIFT:
                continue
            text = f"The model {describe(d, str(name), symptom)} ({_interval(d, str(name), symptom)})."
            text += f" Mending that would remove {percent(symptom['share'])} of the {errors_word(d)} on unseen periods."
            found.append((symptom["share"], text + _stamps(d, str(name), symptom["size"]), str(name)))
            continue
        sites = d.site_symptoms.xs(name, level="symptom")
        for _, part in sites[sites["found"] & (sites["within"] != OF_THE_DRIFT)].groupby(
            sites["size"] > is_ratio(d, str(name))
        ):
            found.append((part["share"].sum() / len(sites), _at_sites(d, str(name), part, len(sites)), str(name)))
    found.sort(key=lambda one: -one[0])
    least = _MINOR * found[0][0] if found and d.sites is not None else 0
    return [one for one in found if one[0] >= least]


def _at_sites(d: "Diagnosis", name: str, part: pd.DataFrame, sites: int) -> str:
    usual = part.iloc[0].copy()
    usual[["size", "window"]] = part["size"].median(), part["window"].dropna().median()
    usual["within"] = part["within"].mode()[0] if part["within"].value_counts().max() > len(part) / 2 else ""
    some = ", ".join(part["share"].nlargest(3).index)
    where = (
        f"{d.roles.site} {series(part.index)}"
        if len(part) <= 3
        else f"{len(part):,} of {sites:,} sites, most clearly {some}"
    )
    alike = bool(np.ptp(part["size"].quantile([0.1, 0.9])) < 2 * _WHOLE_STEP)
    median = " (the median)" if len(part) > 1 else ""
    seasonal = " At most of them it is confined to a season or a range of values." * bool(
        not usual["within"] and (part["within"] != "").mean() > 0.5
    )
    return (
        f"At {where}, the model {describe(d, name, usual)}{median}.{seasonal} Mending that would remove "
        f"{percent(part['share'].median())} of the {errors_word(d)} there.{_stamps(d, name, usual['size']) * alike}"
    )


def describe(d: "Diagnosis", name: str, symptom: pd.Series) -> str:
    """What follows 'the model'."""
    size, unit = symptom["size"], d.roles.unit
    up, within = size > is_ratio(d, name), symptom["within"]
    only = (
        "" if not within else f" {'in' if within.startswith('the') or ' to ' not in within else 'from'} {within} only"
    )
    if name == "offset":
        return f"is {number(abs(size), unit, 2)} too {'high' if up else 'low'}{only or ', as a constant bias'}"
    if name == "scale":
        return f"is {ratio_text(size, 0)}{only}"
    if name == "timing":
        return f"is {'late' if up else 'early'} by {_steps(d, abs(size))}{only}"
    if name == "seasonal_timing":
        what = "brings each season's water" if d.amount else "has its seasons"
        return f"{what} {abs(size):.0f} days too {'late' if up else 'early'}"
    if name == "drift":
        change = percent(abs(size - 1)) if d.amount else number(abs(size), unit, 2)
        return f"drifts: over the record it {'rises' if up else 'falls'} by {change} against the observations"
    swings = "range is" if np.isinf(symptom["window"]) else f"swings within {_steps(d, round(symptom['window']))} are"
    return f"is too {'flashy' if up else 'damped'}{only}: its {swings} {number(size, digits=2)} times the observed"


def _steps(d: "Diagnosis", steps: float) -> str:
    steps = round(steps, 1) if steps < 10 else round(steps)
    if not d.roles.dated or d.roles.step > 7 * DAY:
        return "one step" if steps == 1 else f"{steps:g} steps"
    return f"one step, {duration_text(d.roles.step, True)}" if steps == 1 else duration_text(steps * d.roles.step, True)


def _interval(d: "Diagnosis", name: str, symptom: pd.Series) -> str:
    ends: dict[str, tuple[Callable[[float], str], str]] = {
        "scale": (lambda end: f"{end - 1:+.0%}" if 0.1 < symptom["size"] < 3 else number(end), ""),
        "timing": (lambda end: f"{end:+.2f}", " steps"),
        "seasonal_timing": (lambda end: f"{end:+.0f}", " days"),
    }
    text, unit = ends.get("scale" if name == "drift" and d.amount else name, (lambda end: number(end, digits=2), ""))
    return f"95% interval {text(symptom['lower'])} to {text(symptom['upper'])}{unit}"


def _stamps(d: "Diagnosis", name: str, size: float) -> str:
    """A delay of exactly one step, or of whole hours, may be no fault of the model."""
    if name != "timing":
        return ""
    hours = abs(size) * d.roles.step / 3600
    near = min(_WHOLE_STEP * max(d.roles.step / 3600, 0.25), 0.25)
    if (
        d.roles.dated
        and d.roles.step < DAY
        and 1 <= round(hours) <= _FARTHEST_ZONE
        and abs(hours - round(hours)) <= near
    ):
        return " That is a whole number of hours: are the time stamps of both series in the same time zone?"
    if abs(abs(size) - 1) <= _WHOLE_STEP:
        return " That is exactly one step: do both series' time stamps mark the same end of a step, in the same zone?"
    return ""


def beaten_symptoms(d: "Diagnosis") -> list[str]:
    """A large symptom that the drivers predict better. It is still how the error looks."""
    rows = d.symptoms[~d.symptoms["found"] & (d.symptoms["share"] >= _LARGE)].drop("offset", errors="ignore")
    clear = [name for name, one in rows.iterrows() if not one["lower"] <= is_ratio(d, str(name)) <= one["upper"]]
    if not clear or d.sites is not None:
        return []
    return [
        f"It also looks as if the model {describe(d, clear[0], rows.loc[clear[0]])}. Mending that would remove "
        f"{percent(rows['share'][clear[0]])} of the {errors_word(d)}, but the drivers predict the error better."
    ]


def snow_findings(d: "Diagnosis") -> list[str]:
    """That the year's water is mistimed, and how the error turns at freezing."""
    if d.snow is None:
        return []
    snow: dict[str, Any] = d.snow
    return [
        f"Water comes too {'early' if snow['delay'] < 0 else 'late'}, by {abs(snow['delay']):.0f} days over the year. "
        f"On freezing days ({snow['driver']} below {snow['freezing']:g}) the model is "
        f"{ratio_text(snow['on_freezing'])}, and on the others it is {ratio_text(snow['otherwise'])}."
    ]


def ratio_text(ratio: float, right: float = 0.03) -> str:
    """Simulated over observed, as '30% too high'."""
    if not 0.1 < ratio < 3:
        return f"{number(ratio, digits=2)} times the observed"
    return (
        "about right" if abs(ratio - 1) < right else f"{percent(abs(ratio - 1))} too {'high' if ratio > 1 else 'low'}"
    )


def shares(d: "Diagnosis", ax: "Axes") -> None:
    """The share of the squared error that mending each symptom would remove."""
    if d.symptoms.empty:
        raise ResidlensError("This diagnosis was saved before symptoms were looked for. Run it again.")
    found = d.symptoms["found"].to_numpy()
    bars = ax.barh(range(len(found)), 100 * d.symptoms["share"], 0.6, color=np.where(found, BLUE, GREY))
    ax.bar_label(bars, ["found" if one else "not found" for one in found], padding=4, fontsize=8)
    ax.set_yticks(range(len(found)), [name.replace("_", " ").capitalize() for name in d.symptoms.index])
    ax.set(xlabel=f"Share of the {errors_word(d)} removed (%)", xlim=(0, 112), ylim=(len(found) - 0.5, -0.5))
    ax.set_xticks(range(0, 101, 20))
