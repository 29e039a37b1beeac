"""Every site's symptoms, less those that a driver explains better.

A driver's fault also shows as a weak symptom: too little sun makes a stream look damped. So the two compete on unseen
periods. A symptom stands if it does about as well as the drivers, or if it clearly adds to them.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from residlens.diagnosis.quick_trees import MOST_ROWS, held_out_line, held_out_trees
from residlens.explain.attribution import sample_rows
from residlens.features.inputs import Inputs
from residlens.progress import progress
from residlens.stats.error_scale import ErrorScale
from residlens.stats.scales import is_amount
from residlens.symptoms.changes import OF_THE_DRIFT, SYMPTOMS, Change, allowing_for
from residlens.symptoms.selection import FAMILY_ALPHA, Symptom, is_barred, site_symptoms
from residlens.symptoms.series import Series, fast_parts, site_series
from residlens.table.values import in_site_order

COLUMNS = ["found", "share", "size", "lower", "upper", "within", "window"]
_LAGS = 8
# Symptoms stand if their squared error is at most this many times the drivers'. The season can mimic any shift of the
# seasons, with many more numbers.
_AS_WELL, _SEASONS_AS_WELL = 1.05, 1.3
# The rain's history can mimic any routing, so a flow's delay need remove only this share of what the drivers do.
_OF_THE_RAINS = 0.6
# Or if they bring the drivers' error down to this share. A blur also smooths the observations' noise, so must do more.
_ADDS, _BLUR_ADDS = 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Symptoms:
    """What was sized at each site."""

    by_site: dict[str, list[Symptom]]
    step: float

    def changes(self, site: str, names: Collection[str] = SYMPTOMS) -> list[Change]:
        """Those found at a site, in the order in which they are taken off."""
        return [one.change for one in self.by_site[site] if one.found and one.change.symptom in names]

    @cached_property
    def site_table(self) -> pd.DataFrame:
        """Six rows for each site, the largest share first."""
        rows = []
        for site, sized in self.by_site.items():
            own = dict.fromkeys(SYMPTOMS, (False, 0.0, np.nan, np.nan, np.nan, "", np.nan))
            mean = _mean_of_the_drift(sized)
            for one in sized:
                within = OF_THE_DRIFT if one is mean else str(one.change.confinement or "")
                window = 2 * one.change.reach / self.step or np.nan
                share = np.clip(one.share + (mean.share if mean and one.change.symptom == "drift" else 0), 0, 1)
                own[one.change.symptom] = one.found, share, one.change.size, one.lower, one.upper, within, window
            rows += [(site, name, *row) for name, row in sorted(own.items(), key=lambda pair: -pair[1][1])]
        return pd.DataFrame(rows, columns=["site", "symptom", *COLUMNS]).set_index(["site", "symptom"])

    @cached_property
    def table(self) -> pd.DataFrame:
        """Over sites: the mean share, and the medians of the sites at which a symptom is found, or else of all."""
        rows = {}
        for name, part in self.site_table.groupby("symptom", sort=False):
            shown = part[part["found"]] if part["found"].any() else part
            # Sites that err in opposite ways would have a median of nothing.
            up = shown["size"] > (name in ("scale", "damping") or (name == "drift" and self.ratio_drift))
            side = shown[up == (up.mean() >= 0.5)] if part["found"].any() else shown
            rows[name] = {
                "found": part["found"].any(),
                "share": shown["share"].sum() / len(part),
                **side[["size", "lower", "upper"]].median(),
                "within": shown["within"].mode()[0],
                "window": shown["window"].dropna().median(),
                "sites": part["found"].sum(),
            }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("symptom")
        return table.sort_values("share", ascending=False, kind="stable")

    @property
    def ratio_drift(self) -> bool:
        return any(one.change.symptom == "drift" and one.change.ratio for own in self.by_site.values() for one in own)

    @property
    def skill(self) -> float:
        """The share that they remove of the squared error about any constant offset, as a mean over sites."""
        shares = [[(one.change.constant, one.share) for one in sized if one.found] for sized in self.by_site.values()]
        sums = np.array([[sum(share for kind, share in own if kind == one) for one in (False, True)] for own in shares])
        return float(np.mean(sums[:, 0] / np.maximum(1 - sums[:, 1], 1e-12)).clip(0, 1))

    @property
    def p_value(self) -> float:
        """A bound on the chance of a symptom as clear, other than a constant offset, among the six."""
        found = (one for sized in self.by_site.values() for one in sized if one.found and not one.change.constant)
        return min((min(len(SYMPTOMS) * one.alpha, FAMILY_ALPHA) for one in found), default=1.0)


def _mean_of_the_drift(sized: list[Symptom]) -> Symptom | None:
    """The scale or offset that comes of drifting away from being right. Mending the drift mends that too."""
    found = {one.change.symptom: one for one in sized if one.found and not one.change.confinement}
    if "drift" not in found:
        return None
    drift = found["drift"].change
    mean, size = (found.get("scale"), np.log) if drift.ratio else (found.get("offset"), float)
    return mean if mean and abs(size(mean.change.size)) < 0.7 * abs(size(drift.size)) else None


def find_symptoms(
    inputs: Inputs,
    scale: ErrorScale,
    seed: int,
    elsewhere: Callable[[list[str], list[str]], dict[str, list[Symptom]]] | None = None,
) -> Symptoms:
    """Select symptoms at each site. One that falls is barred, and the sites that had it select again.

    If ``inputs`` are a sample, ``elsewhere(barred, again)`` selects at the other sites. It is first called once the
    drivers have had their say, which spares those sites most second selections. Chance is judged on all sites.
    """
    run = inputs.run
    amount = is_amount(run.observed[run.paired], run.site[run.paired], run.roles.unit)
    sized: dict[str, list[Symptom]] = {}
    barred: list[str] = []
    contest, complete = _Contest(inputs, scale, amount, seed, {}), elsewhere is None
    while True:
        again = {site for site, own in sized.items() if any(one.found and is_barred(one.change, barred) for one in own)}
        with progress("Looking for symptoms", len(run.sites.categories)) as advance:
            for site, series in site_series(run, scale):
                if len(series.paired) and (site not in sized or site in again):
                    sized[site] = site_symptoms(series, amount, barred)
                advance(1)
        if elsewhere and complete:
            sized |= elsewhere(barred, list(again.difference(run.sites.categories)))
        symptoms = Symptoms({site: sized[site] for site in in_site_order(sized)}, run.roles.step)
        if fallen := contest.first_to_fall(symptoms, barred, complete):
            barred.append(fallen)
        elif complete:
            return symptoms
        else:
            complete = True


@dataclass(frozen=True, eq=False)
class _Contest:
    inputs: Inputs
    scale: ErrorScale
    amount: bool
    seed: int
    known: dict[bytes, float]  # the drivers' error, by the series that they were given

    def first_to_fall(self, symptoms: Symptoms, barred: list[str], complete: bool) -> str | None:
        """The symptoms are tried together, and failing that from the largest down, each after those that stand.

        Where one is confined at some sites and plain at others, the plain form is given a trial of its own.
        """
        names = list(symptoms.table.index[symptoms.table["found"]])
        standing: list[str] = []
        together = len(names) > 1 and self._stands(symptoms, names, [], adding=False)
        for name in names:
            if (complete and _by_chance(symptoms, name)) or not (together or self._stands(symptoms, [name], standing)):
                forms = {one.confinement is None for site in symptoms.by_site for one in symptoms.changes(site, [name])}
                return f"confined {name}" if len(forms) > 1 and f"confined {name}" not in barred else name
            standing.append(name)
        return None

    def _stands(self, symptoms: Symptoms, names: list[str], standing: list[str], adding: bool = True) -> bool:
        changes = [change for site in symptoms.by_site for change in symptoms.changes(site, names)]
        # A wrong mean or volume is a fact, whatever goes with it.
        facts = ("offset", "scale") if self.amount else ("offset",)
        plain = np.mean([change.confinement is None for change in changes]) >= 0.5
        if not self.inputs.coding.names or (plain and set(names) <= set(facts)):
            return True
        if not (errors := list(self._errors(symptoms, names, standing))):  # No site of a sample has it.
            return True
        rows, before, after = (np.concatenate(part) for part in zip(*errors, strict=True))
        some = sample_rows(np.arange(len(rows)), MOST_ROWS, self.seed)
        drivers = self._left_by_drivers(rows[some], before[some])
        whole, alone = np.mean(before[some] ** 2), np.mean(after[some] ** 2)
        if alone <= (_SEASONS_AS_WELL if "seasonal_timing" in names else _AS_WELL) * drivers:
            return True
        if self.amount and "timing" in names and whole - alone >= _OF_THE_RAINS * (whole - drivers):
            return True
        blurs = np.mean([change.blurs for change in changes]) >= 0.5
        if not adding or (blurs and drivers < whole / 2):  # Then they leave mostly noise.
            return False
        return self._left_by_drivers(rows[some], after[some]) <= (_BLUR_ADDS if blurs else _ADDS) * drivers

    def _errors(self, symptoms: Symptoms, names: list[str], standing: list[str]) -> Iterator[tuple[np.ndarray, ...]]:
        """At each site with such a symptom: rows, and their centred errors before and after allowing for it."""
        for site, series in site_series(self.inputs.run, self.scale):
            if changes := symptoms.changes(site, names) if site in symptoms.by_site else []:
                before = allowing_for(series, symptoms.changes(site, standing))
                errors = before.error, _systematic_part_off(changes, before)
                yield series.rows[series.paired], *(error - error.mean() for error in errors)

    def _left_by_drivers(self, rows: np.ndarray, error: np.ndarray) -> float:
        if (key := error.tobytes()) not in self.known:
            tries = (
                0,
                held_out_line(self.inputs, rows, error),
                held_out_trees(self.inputs, rows, error, self.seed, _LAGS),
            )
            self.known[key] = float(min(np.mean((error - predicted) ** 2) for predicted in tries))
        return self.known[key]


def _systematic_part_off(changes: list[Change], series: Series) -> np.ndarray:
    """The error without some symptoms. Damping is regressed on the calmer series, so that it gains nothing by noise."""
    damping = next((one for one in changes if one.symptom == "damping" and not one.blurs), None)
    for change in (one for one in changes if one is not damping):
        series = change.anchored(series).allowed_for(series)
    if damping is None:
        return series.error
    calmer = fast_parts(series, damping.reach)[int(damping.size > 1)]
    if where := damping.confinement:
        month = None if series.month is None else series.month[series.paired]
        calmer = calmer * where.rows(month, series.x[series.paired] + series.y)
    return series.error - calmer * (calmer @ series.error) / (calmer @ calmer or 1)


def _by_chance(symptoms: Symptoms, name: str) -> bool:
    """Whether so many sites could show a symptom so clearly, if none had it."""
    from scipy.special import bdtrc

    levels = [
        one.alpha for sized in symptoms.by_site.values() for one in sized if one.found and one.change.symptom == name
    ]
    chances = (bdtrc(sum(one <= level for one in levels) - 1, len(symptoms.by_site), level) for level in set(levels))
    return min(chances) > FAMILY_ALPHA / 2
