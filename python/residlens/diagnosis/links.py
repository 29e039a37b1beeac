"""Links from the sites' attributes to their errors, which hold on held-out sites and are no accident of trying many.

Each pair of an attribute and an error gets Spearman's correlation over sites. Shuffling the sites' attributes together
gives the largest correlation that chance finds among all pairs (Westfall and Young 1993), so the chance of any false
link is at most 5%. A link must also predict: a split on the attribute, learned on four fifths of the sites, has to beat
their mean on the other fifth. Sites are taken as exchangeable, so a link may owe itself to geography.
"""

import numpy as np
import pandas as pd

from residlens.stats.folds import random_folds
from residlens.stats.sign_flips import FLIPS, LEVEL

COLUMNS = ["attribute", "error", "correlation", "p_value", "skill", "rule", "inside", "outside"]
FEWEST_SITES = 10
_MOST_LEVELS = 12
_FOLDS, _REPEATS = 5, 4


def attribute_links(attributes: pd.DataFrame, errors: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Both have a row for each site. ``inside`` and ``outside`` are the error's medians on each side of the rule."""
    columns, errors = _as_numbers(attributes), errors.loc[:, errors.nunique() > 1]
    if len(errors) < FEWEST_SITES or columns.empty or errors.empty:
        return pd.DataFrame(columns=COLUMNS)
    causes, effects, rng = _ranks(columns), _ranks(errors), np.random.default_rng(seed)
    correlations = causes.T @ effects
    chance = np.array([np.abs(rng.permutation(causes).T @ effects).max() for _ in range(FLIPS)])
    p_values = (1 + (chance[:, None, None] >= np.abs(correlations) - 1e-12).sum(axis=0)) / (1 + FLIPS)
    found = []
    for cause, effect in zip(*np.nonzero(p_values < LEVEL), strict=True):
        (name, level), values, error = columns.columns[cause], columns.iloc[:, cause], errors.iloc[:, effect]
        known = (values.notna() & error.notna()).to_numpy()
        x, y = values.to_numpy(float)[known], effects[known, effect]
        if len(x) >= FEWEST_SITES and (skill := _held_out_skill(x, y, seed)) > 0:
            cut = _best_cut(x, y)
            rule = f"{name} is {level}" if level else f"{name} above {cut:.3g}"
            sides = error[values > cut].median(), error[values <= cut].median()
            found.append((name, error.name, correlations[cause, effect], p_values[cause, effect], skill, rule, *sides))
    links = pd.DataFrame(found, columns=COLUMNS).sort_values("skill", ascending=False, kind="stable")
    return links.drop_duplicates(["attribute", "error"], ignore_index=True)


def _as_numbers(attributes: pd.DataFrame) -> pd.DataFrame:
    """A column for each number and each level, labelled (attribute, level)."""
    columns = {}
    for name, column in attributes.items():
        if column.dtype.kind in "iuf":
            columns[name, ""] = column.astype(float)
        elif column.nunique() <= min(_MOST_LEVELS, len(column) // 2):
            columns |= {
                (name, str(level)): (column == level).astype(float).where(column.notna())
                for level in column.dropna().unique()
            }
    return pd.DataFrame({key: column for key, column in columns.items() if column.nunique() > 1})


def _ranks(table: pd.DataFrame) -> np.ndarray:
    """Centred ranks of unit length. A missing value stands in the middle."""
    ranks = table.astype(float).round(12).rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)


def _best_cut(x: np.ndarray, y: np.ndarray) -> float:
    order, below = np.argsort(x, kind="stable"), np.arange(1, len(x))
    gain = np.cumsum(y[order] - y.mean())[:-1] ** 2 / (below * (len(x) - below)) * (np.diff(x[order]) > 0)
    return float(x[order][gain.argmax() :][:2].mean())


def _held_out_skill(x: np.ndarray, y: np.ndarray, seed: int) -> float:
    """R2 of one split, against the training sites' mean."""
    ours = theirs = 0.0
    for fold in random_folds(len(x), _FOLDS, _REPEATS, seed):
        above, seen, truth = x > _best_cut(x[fold.train], y[fold.train]), y[fold.train], y[fold.test]
        means = np.bincount(above[fold.train], seen, 2) / np.maximum(np.bincount(above[fold.train], minlength=2), 1)
        ours += np.sum((truth - means[above[fold.test].astype(int)]) ** 2)
        theirs += np.sum((truth - seen.mean()) ** 2)
    return float(1 - ours / theirs)
