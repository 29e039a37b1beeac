"""Which symptoms one site has: forward selection, by the error that each removes on periods that did not size it."""

from collections.abc import Callable, Collection, Iterator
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
_OF_THE_VARIANCE = 0.005  # of the observations. This much is worth one too, behind a far larger error such as of units.
_SIMPLER_WITHIN, _CONFINED_WITHIN = 1.02, 1.1  # in squared error
_SHORTEST_DELAY = 0.25  # steps. Any interpolation smooths noise away, so a slighter delay would gain by that alone.
_STEP = 1.25
_REFITS, _JOINT_REFITS = 3, 8

Rivals = list[tuple[float, Estimate]]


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
    series = replace(series, amount=amount)
    search = _Search(series, list(forms(series)))
    chosen, rivals = search.forward([], lambda change: not is_barred(change, barred))
    if not all(map(_is_plain, chosen)):
        # A flexible form may be taken first in the place of two plain ones, which must then get their own turn.
        both = [Change("offset"), Change("scale", ratio=True)] if amount and not {"offset", "scale"} & {*barred} else []
        starts = [[], *filter(None, [search.jointly(both)])]
        paths = [search.forward(start, lambda one: _is_plain(one) and not is_barred(one, barred)) for start in starts]
        plain = min(paths, key=lambda path: _loss(allowing_for(series, path[0])))
        if _loss(allowing_for(series, plain[0])) <= _CONFINED_WITHIN * _loss(allowing_for(series, chosen)):
            chosen, rivals = plain
    if not amount and any(change.symptom == "scale" for change in chosen):
        # A temperature's zero is arbitrary, so a factor must do as well as an offset and a wrong range together.
        other = search.forward([], lambda one: one.symptom != "scale" and not is_barred(one, barred))
        if _CONFINED_WITHIN * _loss(allowing_for(series, other[0])) < _loss(allowing_for(series, chosen)):
            chosen, rivals = other
    return [*search.found(chosen), *search.others(rivals, allowing_for(series, chosen))]


def _is_plain(change: Change) -> bool:
    return change.confinement is None and not (change.symptom == "damping" and change.reach == WHOLE)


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

    def forward(self, chosen: list[Change], allowed: Callable[[Change], bool]) -> tuple[list[Change], Rivals]:
        """Add the best change that holds until none does. Also gives the candidates that were then left."""
        tried = {change.symptom for change in chosen}
        while True:
            left = allowing_for(self.series, chosen)
            rivals = self.candidates(left, {change.symptom for change in chosen})
            for _, one in rivals:
                change = one.change
                new = change.symptom not in tried and not any(_follows(change, other, left) for other in chosen)
                if (
                    new
                    and allowed(change)
                    and self.holds(one, left)
                    and not _only_after_damping(change, chosen, self.series)
                ):
                    break
            else:
                return chosen, rivals
            chosen = self.refitted([*chosen, change])
            tried.add(change.symptom)

    def jointly(self, forms: list[Change]) -> list[Change]:
        """The forms sized together, if each then holds. Of opposite sign, neither might hold alone."""
        changes = [replace(form, size=float(form.ratio)) for form in forms]
        for place in list(range(len(changes))) * _JOINT_REFITS:
            if (one := estimate(changes[place], self._without(changes, place))) is None:
                return []
            changes[place] = one.change
        sized = (
            (estimate(change, left := self._without(changes, place)), left) for place, change in enumerate(changes)
        )
        return changes if all(one and self.holds(one, left) for one, left in sized) else []

    def candidates(self, left: Series, taken: set[str]) -> Rivals:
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
            kept = [one for one in again if _loss(left) - _loss(self.unseen(one, left)) >= self._least_gain(left)]
            kept.sort(key=lambda one: _loss(self.unseen(one, left)) * _handicap(one.change))
            changes[place : place + 1] = [one.change for one in kept[:1]]
        best = changes = self._anchored(changes)
        for _ in range(_REFITS * (len(changes) > 1)):
            changes = list(changes)
            for place, change in enumerate(changes):
                one = estimate(change, self._without(changes, place))
                changes[place] = one.change if one else change
            changes = self._anchored(changes)
            if _loss(allowing_for(self.series, changes)) > _SIMPLER_WITHIN * _loss(allowing_for(self.series, best)):
                break  # Two changes that do the same can chase each other away.
            best = changes
        return best

    def _anchored(self, changes: list[Change]) -> list[Change]:
        series, anchored = self.series, []
        for change in changes:
            anchored.append(change.anchored(series))
            series = anchored[-1].allowed_for(series)
        return anchored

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

    def others(self, rivals: Rivals, left: Series) -> Iterator[Symptom]:
        """The best plain form of each symptom that was not found, with what it would still remove."""
        for name in SYMPTOMS:
            for loss, one in [
                pair for pair in rivals if pair[1].change.symptom == name and not pair[1].change.confinement
            ][:1]:
                yield Symptom(
                    one.change, False, (_loss(left) - loss) / _loss(self.series), *self._interval(one, one.change)
                )

    def _without(self, changes: list[Change], place: int) -> Series:
        """The series with all the other changes allowed for. A range is mended about the mean that it then has."""
        series = self.series
        for change in (one for other, one in enumerate(changes) if other != place):
            series = (change if _is_plain(change) else change.anchored(series)).allowed_for(series)
        return series

    def _least_gain(self, left: Series) -> float:
        material = min(_OF_ALL * _loss(self.series), _OF_THE_VARIANCE * len(left.y) * self.series.y.var())
        return max(_OF_WHAT_IS_LEFT * _loss(left), material)

    def _margins(self, one: Estimate, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """The departure and each ratio of the evidence, with their jackknife margins."""
        columns = np.column_stack([one.top, one.bottom, *one.evidence])
        top, bottom, *evidence = leaving_out(self.blocks.sums(columns, self.series.tick[self.series.paired]))
        with np.errstate(all="ignore"):
            values = np.array([one.size_of(top, bottom), *np.divide(evidence[::2], evidence[1::2])])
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
    levels = (one for one in (change, chosen) if one.symptom in ("offset", "scale") or one.reach == WHOLE)
    pair = {one.symptom for one in levels}
    if not series.amount:  # A factor is sized by the means, as an offset is, and it widens the range too.
        return pair in ({"scale", "offset"}, {"scale", "damping"})
    return series.scale.transform is not None and pair == {"offset", "damping"}  # In logarithms, an offset narrows it.


def _only_after_damping(change: Change, chosen: list[Change], series: Series) -> bool:
    """Whether a wrong volume is one that mending the damping has made, and that the simulation itself does not have."""
    names = {one.symptom for one in chosen}
    if change.symptom != "scale" or change.confinement or "damping" not in names or "offset" in names:
        return False
    plain = estimate(change, series)
    if plain is None or plain.departure / np.log(change.size) < 0.5:
        return True
    return series.scale.transform is None and not _on_most_rows(series, plain.change.mended(series))


def _on_most_rows(before: Series, after: Series) -> bool:
    """Whether the median row has half of a bias or more. If not, a minority of rows makes it, and it is no constant."""
    taken = before.error - after.error
    return bool(np.median(before.error * np.sign(taken) - np.abs(taken) / 2) > 0)


def _level(change: Change) -> float:
    return _DRIFT_ALPHA if change.symptom == "drift" else ALPHA


def _handicap(change: Change) -> float:
    """A simpler symptom wins if it does about as well."""
    windowed = change.symptom == "damping" and change.reach != WHOLE
    return (
        _CONFINED_WITHIN if change.confinement or windowed else 1.0 if change.symptom == "offset" else _SIMPLER_WITHIN
    )


def _is_a_step(error: np.ndarray, tick: np.ndarray) -> bool:
    """Whether one step explains clearly more than a trend does. Each explains at most three quarters of the other."""
    error, time, before = error - error.mean(), tick - tick.mean(), np.arange(1, len(error))
    step = np.max(np.cumsum(error)[:-1] ** 2 * len(error) / (before * (len(error) - before)))
    return bool(step > _STEP * (time @ error) ** 2 / (time @ time))
