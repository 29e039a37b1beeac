"""Which symptoms one site has: forward selection, by the error that each removes on periods that did not size it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from residlens.stats.blocks import Blocks, leaving_out, pseudovalues, time_blocks
from residlens.stats.folds import periods
from residlens.stats.margin import margins
from residlens.symptoms.changes import SYMPTOMS, Change, allowing_for
from residlens.symptoms.confinement import confined
from residlens.symptoms.estimates import Estimate, estimate, forms
from residlens.symptoms.series import WHOLE, Series

FEWEST_ROWS = 30
ALPHA, _DRIFT_ALPHA = 0.005, 0.02  # Together under 5%. A record holds one trend, so its test has the least power.
FAMILY_ALPHA = 5 * ALPHA + _DRIFT_ALPHA
_SEARCHED = 10  # A confinement is the best of many, so its test is this much stricter.
_PERIODS = 5
_OF_WHAT_IS_LEFT, _OF_ALL = 0.07, 0.03  # the least shares of the squared error that are worth a finding
_SIMPLER_WITHIN, _CONFINED_WITHIN = 1.02, 1.1  # in squared error
_SHORTEST_DELAY = 0.25  # steps. Any interpolation smooths noise away, so a slighter delay would gain by that alone.
_STEP = 1.25
_REFITS = 2


@dataclass(frozen=True, eq=False)
class Symptom:
    """A change, sized with the site's other symptoms mended."""

    change: Change
    found: bool
    share: float  # of the squared error, on unseen periods
    lower: float
    upper: float
    alpha: float = 1.0  # the lowest level tried at which it is significant


def is_barred(change: Change, barred: Collection[str]) -> bool:
    """A symptom's name bars all its forms, and "confined scale" only those of ``scale`` that have a confinement."""
    return change.symptom in barred or (change.confinement is not None and f"confined {change.symptom}" in barred)


def site_symptoms(series: Series, amount: bool, barred: Collection[str] = ()) -> list[Symptom]:
    """Those that are found, in the order in which they are taken off; then the others that can be sized."""
    if len(series.paired) < FEWEST_ROWS or not series.error.any():
        return []
    search = _Search(series, list(forms(series, amount)))
    chosen: list[Change] = []
    barred = set(barred)
    while True:
        left = allowing_for(series, chosen)
        rivals = search.candidates(left, {change.symptom for change in chosen})
        open_ = (
            one
            for _, one in rivals
            if not is_barred(one.change, barred) and not any(_follows(one.change, other, left) for other in chosen)
        )
        if (best := next((one for one in open_ if search.holds(one, left)), None)) is None:
            break
        chosen = search.refitted([*chosen, best.change])
        barred.add(best.change.symptom)
    return [*search.found(chosen), *search.others(rivals, left)]


@dataclass(frozen=True, eq=False)
class _Search:
    series: Series
    forms: list[Change]

    @cached_property
    def blocks(self) -> Blocks:
        return time_blocks(self.series.tick[self.series.paired], dated=self.series.month is not None)

    @cached_property
    def period(self) -> np.ndarray:
        """Of every row. One with no observation has that of the next."""
        paired = self.series.paired
        places = np.minimum(np.searchsorted(paired, np.arange(len(self.series.tick))), len(paired) - 1)
        return periods(self.series.tick[paired], _PERIODS)[places]

    def candidates(self, left: Series, taken: set[str]) -> list[tuple[float, Estimate]]:
        """Each form of the symptoms not yet taken, with its squared error on unseen periods; the best first."""
        sized = [estimate(form, left) for form in self.forms if form.symptom not in taken]
        found = [(_loss(self.unseen(one, left)), one) for one in sized if one]
        least_gain = max(_loss(left) - min([loss for loss, _ in found], default=np.inf), self._least_gain(left)) / 2
        for form in (form for form in self.forms if form.symptom not in taken):
            found += [(_loss(self.unseen(one, left)), one) for one in confined(form, left, least_gain)]
        return sorted(found, key=lambda pair: pair[0] * _handicap(pair[1].change))

    def unseen(self, one: Estimate, left: Series) -> Series:
        """The series with each period mended by the size that the other periods give."""
        sums = (leaving_out(np.bincount(self.period[left.paired], part))[1:] for part in (one.top, one.bottom))
        sizes = np.nan_to_num(one.size_of(*sums), posinf=0, neginf=0)[self.period]
        return one.change.allowed_for(left, np.exp(sizes.clip(-10, 10)) if one.change.ratio else sizes)

    def holds(self, one: Estimate, left: Series) -> bool:
        """Whether a symptom is large enough to matter, and more than chance."""
        if one.change.symptom == "timing" and abs(one.departure) < _SHORTEST_DELAY:
            return False
        after = self.unseen(one, left)
        gain = _loss(left) - _loss(after)
        if one.change.symptom in ("offset", "scale") and not (one.change.confinement or _on_most_rows(left, after)):
            return False
        if one.change.symptom == "drift" and _is_a_step(left.error, left.tick[left.paired]):
            return False
        return gain >= self._least_gain(left) and self._significant(one, _level(one.change))

    def refitted(self, changes: list[Change]) -> list[Change]:
        """Each change sized again with the others allowed for, and anchored to the series that it is applied to.

        One that only stood in for a later one is dropped, or loses its confinement.
        """
        for change in list(changes[:-1]):
            left = self._without(changes, place := changes.index(change))
            again = filter(
                None, (estimate(replace(change, confinement=one), left) for one in {change.confinement, None})
            )
            kept = [one for one in again if self.holds(one, left)]
            kept.sort(key=lambda one: _loss(self.unseen(one, left)) * _handicap(one.change))
            changes[place : place + 1] = [one.change for one in kept[:1]]
        for place in list(range(len(changes))) * _REFITS * (len(changes) > 1):
            one = estimate(changes[place], self._without(changes, place))
            changes[place] = one.change if one else changes[place]
        for place, change in enumerate(changes):
            changes[place] = change.anchored(allowing_for(self.series, changes[:place]))
        return changes

    def found(self, changes: list[Change]) -> Iterator[Symptom]:
        """The chosen symptoms, each with what it removes after those before it."""
        before = self.series
        for place, change in enumerate(changes):
            one = estimate(change, self._without(changes, place))
            after = change.allowed_for(before) if one is None else self.unseen(replace(one, change=change), before)
            share = (_loss(before) - _loss(after)) / _loss(self.series)
            sure = one is not None and self._significant(one, ALPHA / 30)
            yield Symptom(change, True, share, *self._interval(one, change), ALPHA / 30 if sure else _level(change))
            before = after

    def others(self, rivals: list[tuple[float, Estimate]], left: Series) -> Iterator[Symptom]:
        """The best plain form of each symptom that was not found, with what it would still remove."""
        for name in SYMPTOMS:
            for loss, one in [
                pair for pair in rivals if pair[1].change.symptom == name and not pair[1].change.confinement
            ][:1]:
                yield Symptom(
                    one.change, False, (_loss(left) - loss) / _loss(self.series), *self._interval(one, one.change)
                )

    def _without(self, changes: list[Change], place: int) -> Series:
        return allowing_for(self.series, [change for other, change in enumerate(changes) if other != place])

    def _least_gain(self, left: Series) -> float:
        return max(_OF_WHAT_IS_LEFT * _loss(left), _OF_ALL * _loss(self.series))

    def _margins(self, one: Estimate, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """The departure and the mean of each series of evidence, with their jackknife margins."""
        columns = np.column_stack([np.ones(len(one.top)), one.top, one.bottom, *one.evidence])
        rows, top, bottom, *evidence = leaving_out(self.blocks.sums(columns, self.series.tick[self.series.paired]))
        values = np.array([one.size_of(top, bottom), *(sums / rows for sums in evidence)])
        with np.errstate(invalid="ignore"):
            return values[:, 0], margins(pseudovalues(values), self.blocks, alpha)

    def _significant(self, one: Estimate, alpha: float) -> bool:
        values, margin = self._margins(one, alpha / _SEARCHED if one.change.confinement else alpha)
        return bool((np.sign(values[0]) * values > margin).all())

    def _interval(self, one: Estimate | None, change: Change) -> tuple[float, float]:
        margin = np.inf if one is None else self._margins(replace(one, evidence=()), 0.05)[1][0]
        if change.symptom == "timing":  # Values a step apart do not settle what lies between them.
            margin = np.hypot(margin, 0.6 * (change.size % 1) * (1 - change.size % 1))
        with np.errstate(over="ignore"):
            return (
                (change.size / np.exp(margin), change.size * np.exp(margin))
                if change.ratio
                else (change.size - margin, change.size + margin)
            )


def _loss(series: Series) -> float:
    return float(series.error @ series.error)


def _follows(change: Change, chosen: Change, series: Series) -> bool:
    """Whether a change would only trim what mending another leaves, and so cannot be told from a part of it."""
    if chosen.symptom == "timing":  # A shift by a fraction of a step blurs.
        return abs(chosen.size - round(chosen.size)) > 0.15 and change.blurs and change.reach < 5 * series.step
    if chosen.symptom == "seasonal_timing":
        return change.confinement is not None and change.confinement.by == "months"
    # On a logarithmic scale, an offset narrows the range.
    pair = {one.symptom for one in (change, chosen) if one.symptom == "offset" or one.reach == WHOLE}
    return series.scale.transform is not None and pair == {"offset", "damping"}


def _on_most_rows(before: Series, after: Series) -> bool:
    """Whether the median row has half of a bias or more. If not, a minority of rows makes it, and it is no constant."""
    taken = before.error - after.error
    return bool(np.median(before.error * np.sign(taken) - np.abs(taken) / 2) > 0)


def _level(change: Change) -> float:
    return _DRIFT_ALPHA if change.symptom == "drift" else ALPHA


def _handicap(change: Change) -> float:
    """A simpler symptom wins if it does about as well."""
    return _CONFINED_WITHIN if change.confinement else 1.0 if change.symptom == "offset" else _SIMPLER_WITHIN


def _is_a_step(error: np.ndarray, tick: np.ndarray) -> bool:
    """Whether one step explains clearly more than a trend does. Each explains at most three quarters of the other."""
    error, time, before = error - error.mean(), tick - tick.mean(), np.arange(1, len(error))
    step = np.max(np.cumsum(error)[:-1] ** 2 * len(error) / (before * (len(error) - before)))
    return bool(step > _STEP * (time @ error) ** 2 / (time @ time))
