"""What each series means in time, and so how it is brought to the rows of another.

A meaning comes from an option or from the file. Where there is none, the usual one is assumed, and for observations
and simulations it is tried against the others: a reading that changes the error materially is a question for the user.
"""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import lcm
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, one_of
from residlens.table.columns import matching, no_such_column, words
from residlens.table.files.options import by_column
from residlens.table.join.align import RULES, Alignment, Axis
from residlens.table.join.parts import Part
from residlens.table.times import DAY, duration_text
from residlens.table.units import can_accumulate, converted, is_rate, usually_accumulates

Rules = dict[str | None, str]  # by column; None stands for every other column

_FALLS = re.compile(r"rain(fall)?|precip\w*|prcp|ppt|niederschlag|pluie|snowfall|pet|et0|eto|evap\w*")
_AMOUNTS = re.compile(
    r"p|pr|pre|prec|tp|rr|rrr|e|a?et|q|q(obs|sim)|flow|runoff|discharge|melt|load"
)  # if the unit agrees
_STATES = {
    "cum",
    "cumulative",
    "accumulated",
    "accum",
    "swe",
    "snow",
    "storage",
    "stor",
    "store",
    "soil",
    "sm",
    "level",
}
_STATES |= {"stage", "depth", "volume", "deficit", "rate", "intensity", "flag", "type", "temp"}
_DIRECTIONS = {"dir", "direction", "wd", "wdir", "winddir", "winddirection", "azimuth", "bearing", "windrichtung"}
_PAIRS_TO_TRY = 200  # or up to ten times as many, where each has few rows
_FEWEST_TO_JUDGE, _FEWEST_TO_CORRELATE = 4, 20


def checked_rules(how: Any, columns: list[str]) -> Rules:
    """From "mean", {"rain": "sum"} or ["mean", "rain=sum"]."""
    pairs = by_column(how)
    for name, _ in pairs:
        if name is not None and not matching(columns, name):
            raise no_such_column(columns, name, "how")
    return {name and matching(columns, name)[0]: one_of("how", rule, RULES) for name, rule in pairs}


def checked_period(period: Any, dated: bool) -> float | None:
    """A length such as '7D' in seconds; or a number of steps."""
    if period is None:
        return None
    number = pd.to_numeric(str(period), errors="coerce")
    try:
        length = float(number) if not dated else pd.Timedelta(period).total_seconds() if np.isnan(number) else np.nan
    except (ValueError, OverflowError):
        length = np.nan
    if not 0 < length < np.inf:
        example = "a length of time, such as '30min' or '7D'" if dated else "a number of steps"
        raise ResidlensError(f"period must be {example}, not {period!r}.")
    return length


@dataclass(frozen=True, eq=False)
class Reading:
    """One column, taken to mean one thing in time."""

    name: str
    unit: str
    rows: Axis
    kind: str | None  # as ``meaning`` has them; None follows the times: a date is its day, any other time an instant
    stamp: str | None
    assumed: bool = False  # The kind comes from the name and the unit.

    @cached_property
    def axis(self) -> Axis:
        """The rows, with what each stands for."""
        if self.kind == "instant":
            return replace(self.rows, kind="instant", length=None)
        steady = self.rows.step < 1.25 * DAY and self.rows.regularity > 0.5 if self.assumed else self.kind is not None
        return replace(self.rows, kind="period", stamp=self.stamp) if steady or self.stamp else self.rows

    @property
    def meaning(self) -> str:
        """The kind, with none left open."""
        return self.kind or ("mean" if self.axis.has_periods and not self.axis.skips_days else "instant")

    def rule(self, alignment: Alignment, driver: bool) -> str:
        """How the column comes to the target's rows. Only a driver is held over several."""
        shared = driver and alignment.coarser and (alignment.source.step < 40 * DAY or not self.assumed)
        if self.kind == "total" and (
            alignment.finer or shared or alignment.source.uneven or self._staggered(alignment)
        ):
            return "sum"
        falls = driver and any(map(_FALLS.fullmatch, words(self.name)))
        over_periods = falls or alignment.target.has_periods or alignment.window or alignment.period
        if over_periods and (alignment.finer or self._staggered(alignment)):
            return self.kind if self.kind in ("min", "max") else "mean"
        return "hold" if alignment.coarser and driver else "sample"

    @staticmethod
    def _staggered(alignment: Alignment) -> bool:
        """Whether the source's periods are a little shorter than the target's, so that no one of them serves."""
        target, source = alignment.target, alignment.source
        return source.kind == target.kind == "period" and not source.months and source.step < 0.99 * target.step

    def text(self, side: str | None = None) -> str:
        """The meaning in words."""
        axis = self.axis if self.axis.stamp or self.axis.calendar else replace(self.axis, stamp=side)
        if axis.skips_days and self.kind != "instant":
            return "values on single days"
        return "values at instants" if self.meaning == "instant" else f"the {self.meaning} over {axis.period_text()}"


def reading_of(part: Part, name: str, paired_unit: str | None = None, units_matter: bool = True) -> Reading:
    """What a column is declared to mean, or else what its name and unit suggest.

    ``paired_unit`` is given for observations and simulations: the unit of either. Units are parsed only where needed.
    """
    unit, kind, named = part.unit(name), part.attrs.get("meaning", {}).get(name), words(name)
    rows, stamp = part.axis, part.attrs.get("stamp")
    if kind is None and units_matter and not _STATES & set(named):
        if any(map(_FALLS.fullmatch, named)) and (paired_unit is None or unit or paired_unit):
            total = can_accumulate(unit) or not (is_rate(unit) or re.search(r"/|per ", unit))
        elif paired_unit is None:
            total = any(map(_AMOUNTS.fullmatch, named)) and (
                usually_accumulates(unit) or (named == ["tp"] and unit == "m")
            )
        else:
            total = usually_accumulates(unit or paired_unit)
        if total:
            return Reading(name, unit, _by_month(rows), "total", stamp, assumed=True)
    return Reading(name, unit, _by_month(rows), kind, stamp)


def _by_month(rows: Axis) -> Axis:
    """A driver or a simulation with one row a month stands for that month, whichever day dates it."""
    return replace(rows, kind="period") if rows.skips_days and rows.months in (1, 12) else rows


def is_direction(name: str, unit: str) -> bool:
    """Whether a column holds compass bearings, which are averaged as vectors."""
    named = {word.rstrip("0123456789") for word in words(name)}
    bearing = _DIRECTIONS & named or ("dd" in named and unit in ("°", "deg"))
    return bool(bearing) and not {"sd", "std", "sw", "rad"} & named and unit.lower()[:3] in ("", "°", "deg")


@dataclass(frozen=True, eq=False)
class Pairing:
    """Observations and a simulation, compared over the coarser of their periods."""

    observed: Reading
    simulated: Reading
    sites: np.ndarray  # for each of the observations' sites, the simulation's code for it

    @cached_property
    def axis(self) -> Axis:
        """The rows on which they are compared."""
        own, model = self.observed.axis, self.simulated.axis
        if not model.has_periods or model.skips_days:
            return own
        if own.has_periods and not own.skips_days and (shared := _shared_periods(own, model)) is not None:
            return shared
        if own.step >= 0.8 * model.step:
            return own
        row = Alignment(own, model, self.sites[own.site]).rows("hold")
        site, row = np.divmod(np.unique((own.site.astype(np.int64) * len(model.site) + row)[row >= 0]), len(model.site))
        return replace(model, times=model.times[row], site=site, every=model.step) if len(row) else own

    @property
    def coarsened(self) -> bool:
        """Whether the observations are merged into longer periods."""
        return self.axis is not self.observed.axis

    @property
    def least_cover(self) -> float:
        """Samples that were taken at no regular step stand for a period however few they are."""
        steady = self.observed.axis.regularity >= 0.8 and not self.observed.axis.skips_days
        return Alignment.least_cover if steady else 0.0

    def values(self, observed: np.ndarray, simulated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both series on the rows of ``axis``, in the observations' unit."""
        if self.coarsened:
            own = Alignment(self.axis, self.observed.axis, self.axis.site, strict=True, least_cover=self.least_cover)
            observed = own.values(observed, self.observed.rule(own, driver=False))
        model = Alignment(self.axis, self.simulated.axis, self.sites[self.axis.site], strict=True)
        return observed, self.converted(model.values(simulated, self.simulated.rule(model, driver=False)), model, [])

    def converted(self, simulated: np.ndarray, alignment: Alignment, notes: list[str]) -> np.ndarray:
        """Aligned simulated values in the observations' unit."""
        own, wanted = ((repr(one.name), one.unit) for one in (self.simulated, self.observed))
        seconds = alignment.seconds if alignment.target.dated else None
        return converted(simulated, own, wanted, notes, seconds)

    @property
    def sides(self) -> tuple[str, str]:
        """Where each series' times lie in their periods, as they are paired."""
        model = Alignment(self.axis, self.simulated.axis, self.sites[self.axis.site])
        own = Alignment(self.axis, self.observed.axis, self.axis.site).source_side if self.coarsened else self.axis.side
        return own, model.source_side

    def text(self) -> str:
        """Both meanings in words."""
        observed, simulated = (
            one.text(side) for one, side in zip((self.observed, self.simulated), self.sides, strict=True)
        )
        if observed == simulated:
            return f"both as {observed}"
        return f"{self.observed.name!r} as {observed}, and {self.simulated.name!r} as {simulated}"

    def options(self) -> str:
        """The options that declare this pairing, for Python and R and then for the command line."""
        both = self.observed, self.simulated
        given = {"meaning": {one.name: one.meaning for one in both}}
        given["stamp"] = {
            one.name: side for one, side in zip(both, self.sides, strict=True) if one.meaning != "instant"
        }
        flags = [
            f"--{option} {shlex.quote(f'{name}={word}')}"
            for option, said in given.items()
            for name, word in said.items()
        ]
        return f"{', '.join(f'{option}={said}' for option, said in given.items() if said)} ({' '.join(flags)})"


def _shared_periods(own: Axis, model: Axis) -> Axis | None:
    """For steps that do not divide each other, such as 2 and 3 hours: the periods between their common boundaries."""
    steps = own.step, model.step
    if not own.dated or own.months or model.months or any(step % 1 for step in steps):
        return None
    length = lcm(*map(int, steps))
    if not max(steps) < length <= 24 * max(steps):
        return None
    start = own.edges(model.stamp)[0]
    if not len(common := np.intersect1d(start, model.edges(own.stamp)[0])):
        return None
    keys = np.unique(own.site + 1j * (start - (start - common[0]) % length))
    times = pd.to_datetime(keys.imag, unit="s", utc=True).as_unit("us").tz_convert(own.times.tz)
    return Axis(times, keys.real.astype(int), length, "period", "start")


def paired(base: Part, observed: str, model: Part, simulated: str, sites: np.ndarray, ask: bool) -> Pairing:
    """The pairing that is declared or usual. With ``ask``, stop if an undeclared reading would change the error."""
    unit, differ = (
        base.unit(observed) or model.unit(simulated),
        not np.isclose(base.axis.step, model.axis.step, rtol=0.11),
    )
    state = bool(_STATES & {*words(observed), *words(simulated)})
    matter = not state and (differ or base.unit(observed) != model.unit(simulated))
    own, other = reading_of(base, observed, unit, matter), reading_of(model, simulated, unit, matter)
    own = replace(own, rows=base.axis if model.axis.step < 27 * DAY else own.rows)
    if other.kind == "total" and own.kind is None:  # A total has no instant to meet.
        own = replace(own, kind="mean" if is_rate(own.unit) else "total", assumed=True)
    # A day's maximum is set against the maximum of the finer series.
    if own.kind in ("min", "max") and differ and own.rows.step > other.rows.step and other.kind != "total":
        other = replace(other, kind=own.kind, assumed=other.kind in (None, "instant"))
    elif other.kind in ("min", "max") and differ and other.rows.step > own.rows.step and own.kind != "total":
        own = replace(own, kind=other.kind, assumed=own.kind in (None, "instant"))
    usual = Pairing(own, other, sites)
    if ask and not {own.kind, other.kind} & {"min", "max"}:
        _ask_if_open(usual, base.numbers(observed), model.numbers(simulated), differ)
    return usual


def _alternatives(reading: Reading, totals: bool) -> list[Reading]:
    """Every full declaration that agrees with what is declared."""
    if reading.kind and not reading.assumed:
        kinds = [reading.kind]
    else:
        kinds = ["mean", "total"] if totals and (not reading.unit or can_accumulate(reading.unit)) else []
        kinds = [*(kinds or [reading.kind or "mean"]), "instant"]
    stamps = [reading.stamp] if reading.stamp else ["start", "end", "middle"]
    meanings = [(kind, stamp) for kind in kinds for stamp in ([None] if kind == "instant" else stamps)]
    return [replace(reading, kind=kind, stamp=stamp, assumed=False) for kind, stamp in meanings]


@dataclass(frozen=True)
class _Fit:
    """How a pairing does. The misfit is 1 - NSE. The unexplained share is 1 - r², which no bias changes."""

    pairing: Pairing
    errors: np.ndarray
    misfit: float
    unexplained: float

    @property
    def verdict(self) -> str:
        return f"the NSE is {1 - self.misfit:.3f}" if np.isfinite(self.misfit) else "no times meet"


def _fit(pairing: Pairing, observed: np.ndarray, simulated: np.ndarray) -> _Fit | None:
    observed, simulated = pairing.values(observed, simulated)
    both = np.isfinite(errors := simulated - observed)
    if not both.any():
        return _Fit(pairing, errors, np.inf, np.nan)
    if both.sum() < 2 or not np.ptp(observed[both]):
        return None
    enough = both.sum() >= _FEWEST_TO_CORRELATE and np.ptp(simulated[both])
    unexplained = 1 - np.corrcoef(observed[both], simulated[both])[0, 1] ** 2 if enough else np.nan
    return _Fit(pairing, errors, float(np.mean(errors[both] ** 2) / observed[both].var()), unexplained)


def _sample(
    pairing: Pairing, observed: np.ndarray, simulated: np.ndarray
) -> tuple[Pairing, np.ndarray, np.ndarray] | None:
    """The first pairs, which are enough to tell readings apart."""
    own, model = pairing.observed.rows, pairing.simulated.rows
    reach = 2 * max(own.step, model.step)
    met = (pairing.sites[own.site] >= 0) & (own.tick > model.tick.min() - reach) & (own.tick < model.tick.max() + reach)
    if not (met & np.isfinite(observed)).any():
        return None
    ratio = model.step / own.step
    rows = np.flatnonzero(met & np.isfinite(observed))[: int(_PAIRS_TO_TRY * np.clip(10 * ratio, 1, max(10, ratio)))]
    near = (model.tick > own.tick[rows].min() - reach) & (model.tick < own.tick[rows].max() + reach)
    if not len(others := np.flatnonzero(near & np.isin(model.site, pairing.sites[own.site[rows]]))):
        return None
    one, other = (
        replace(one, rows=replace(one.rows, times=one.rows.times[kept], site=one.rows.site[kept], every=one.rows.step))
        for one, kept in ((pairing.observed, rows), (pairing.simulated, others))
    )
    return Pairing(one, other, pairing.sites), observed[rows], simulated[others]


def _ask_if_open(pairing: Pairing, observed: np.ndarray, simulated: np.ndarray, differ: bool) -> None:
    """Stop and show two readings, if the usual one may not be the one that is meant.

    Choosing the reading that fits best would hide a model's real timing error, so none is ever chosen.
    """
    if all(len(_alternatives(one, False)) == 1 for one in (pairing.observed, pairing.simulated)):
        return
    if not (sample := _sample(pairing, observed, simulated)):
        return
    pairing, observed, simulated = sample
    usual = _fit(pairing, observed, simulated)
    if usual is None or usual.misfit < 1e-12:
        return
    own, model = pairing.observed, pairing.simulated
    finer = own.rows.step < model.rows.step
    readings = product(_alternatives(own, differ and finer), _alternatives(model, differ and not finer))
    fits = (_fit(Pairing(*both, pairing.sites), observed, simulated) for both in readings)
    # Rivals that fit alike are listed with the plainest first.
    rivals = sorted(filter(None, fits), key=lambda fit: round(fit.misfit, 9))
    if not (rival := next((one for one in rivals if _unsettles(one, usual, differ)), None)):
        return
    shown = [f"With {one.pairing.text()}, {one.verdict}: give {one.pairing.options()}." for one in (usual, rival)]
    steps = [duration_text(one.rows.step, one.rows.dated) for one in (own, model)]
    raise ResidlensError(
        f"It is not declared what {own.name!r} (every {steps[0]}) and {model.name!r} (every {steps[1]}) mean in time, "
        f"and it matters. {' '.join(shown)} Say what the files mean, whichever fits better."
    )


def _unsettles(rival: _Fit, usual: _Fit, differ: bool) -> bool:
    """Whether a rival reading is a reason to ask."""
    one, other = usual.pairing, rival.pairing
    if np.isinf(usual.misfit):
        return np.isfinite(rival.errors).sum() >= _FEWEST_TO_JUDGE
    both = one.observed, one.simulated
    if not differ and (all(side.axis.calendar for side in both) or not any(side.stamp for side in both)):
        # Like dates or times meet. A model may well be a step late, but it is never a copy of the observations.
        return rival.misfit < 1e-4 * usual.misfit
    if np.isfinite(rival.errors).sum() < _FEWEST_TO_JUDGE:
        return rival.misfit < 1e-9 * usual.misfit
    if rival.misfit < 0.01 * usual.misfit:
        return True
    finer = "observed" if one.observed.rows.step < one.simulated.rows.step else "simulated"
    if differ and (getattr(one, finer).kind == "total") != (getattr(other, finer).kind == "total"):
        return rival.misfit < 0.5 * usual.misfit
    # Merging k observations may divide their noise by k, which is no evidence.
    merged = max(other.axis.step / one.axis.step, 1)
    if rival.unexplained * merged < 0.5 * usual.unexplained:
        return True
    # No convention says what a daily time of 09:00, the 15th of each month, or one day of each year stands for.
    rows, side = one.observed.axis, one.observed
    unusual = (rows.months and rows.calendar != "M") or (abs(rows.step - DAY) < 1 and not rows.calendar)
    if not (unusual and differ and not side.stamp and side.kind != "instant" and rows.regularity > 0.8):
        return False
    if finer == "observed" or usual.misfit < 0.5 * rival.misfit:
        return False
    return bool(np.nanmean((rival.errors - usual.errors) ** 2) > 0.25 * np.nanmean(usual.errors**2))
