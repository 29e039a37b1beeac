"""Three ways to estimate the error at reaches that the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from residlens.errors import ResidlensError
from residlens.stats.folds import Fold, random_folds

FOLDS = 5
_FEW_ROWS, _REPEATS_WHEN_FEW = 300, 3
_FEWEST_TO_TRAIN = 4


@dataclass(frozen=True, eq=False)
class Scheme:
    """Folds, of which each ``per_repeat`` in turn belong together. A resample's test rows are those not drawn."""

    kind: str
    folds: list[Fold]
    per_repeat: int

    def unseen(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """Each row's prediction by the first fold that held it out; NaN if none did."""
        found = np.full(len(predictions[0]), np.nan)
        for fold, predicted in reversed(list(zip(self.folds, predictions, strict=True))):
            found[fold.test] = predicted[fold.test]
        return found


def optimism(resample: np.ndarray, errors: np.ndarray) -> float:
    """RMSE(all rows) - RMSE(the resample), for a model fitted to the resample (Efron and Tibshirani 1993).

    ``errors`` has one value for each row, and ``resample`` holds the positions that were drawn, with their repeats.
    """
    return float(np.sqrt(np.mean(errors**2)) - np.sqrt(np.mean(errors[resample] ** 2)))


def plan(
    regions: np.ndarray, reach: np.ndarray, kind: str | None, folds: int | None, repeats: int | None, seed: int
) -> Scheme:
    """The folds of ``kind``. Gauges on one reach stay together, except in the bootstrap, which draws rows."""
    region, sizes = np.unique(regions, return_inverse=True, return_counts=True)[1:]
    if kind is None:
        spread = len(sizes) >= 3 and 3 * sizes.max() <= 2 * len(region)
        kind = "regions" if spread and repeats is None else "cv"
    if repeats is not None and kind != "cv":
        raise ResidlensError(f"repeats= belongs to validation='cv', not {kind!r}. Leave it out.")
    if kind == "optimism":
        drawn = np.sort(np.random.default_rng(seed).integers(len(region), size=(folds or FOLDS, len(region))))
        return Scheme(kind, [Fold(rows, np.setdiff1d(np.arange(len(region)), rows)) for rows in drawn], len(drawn))
    if kind == "regions":
        scheme = _by_region(region, sizes, folds or FOLDS)
    else:
        repeats = repeats or (_REPEATS_WHEN_FEW if len(region) < _FEW_ROWS else 1)
        scheme = _at_random(np.unique(reach, return_inverse=True)[1], folds or FOLDS, repeats, seed)
    if min(len(fold.train) for fold in scheme.folds) < _FEWEST_TO_TRAIN:
        raise ResidlensError(
            f"validation={kind!r} would train a fold on fewer than {_FEWEST_TO_TRAIN} gauges. "
            "It needs gauges in several regions, or with 'cv' on several reaches: check region= and id=."
        )
    return scheme


def _by_region(region: np.ndarray, sizes: np.ndarray, count: int) -> Scheme:
    """Whole regions are dealt, largest first, to the fold that has the fewest rows."""
    held, home = np.zeros(min(count, len(sizes))), np.zeros(len(sizes), dtype=int)
    for one in np.argsort(-sizes, kind="stable"):
        home[one] = held.argmin()
        held[home[one]] += sizes[one]
    folds = [Fold(np.flatnonzero(home[region] != k), np.flatnonzero(home[region] == k)) for k in range(len(held))]
    return Scheme("regions", folds, len(folds))


def _at_random(reach: np.ndarray, count: int, repeats: int, seed: int) -> Scheme:
    count = min(count, int(reach.max()) + 1)
    held = [np.isin(reach, fold.test) for fold in random_folds(int(reach.max()) + 1, count, repeats, seed)]
    return Scheme("cv", [Fold(np.flatnonzero(~out), np.flatnonzero(out)) for out in held], count)
