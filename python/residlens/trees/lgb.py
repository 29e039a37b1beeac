"""Import LightGBM models, through the text form that its Python and R packages both write."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes, from_links
from residlens.trees.rows import TreeInputs, level_text, respelled

CLASSES = {"lightgbm": ("Booster", "LGBMModel", "LGBMClassifier")}

_LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("binary", "cross_entropy"), "logit"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
}
_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0.
# A split's decision_type holds two flags, and then what counts as missing: nothing, 0 or NaN.
_ON_CATEGORIES, _DEFAULT_LEFT, _ZERO_IS_MISSING = 1, 2, 1


def names(model: Any) -> list[str] | None:
    """The training columns. LightGBM writes their spaces as underscores."""
    return _names(_booster(model).feature_name()) if _is_fitted(model) else None


def own_predict(model: Any, rows: Any) -> np.ndarray:
    """LightGBM takes columns by position, and labels only as pandas categories."""
    if isinstance(rows, pd.DataFrame):
        rows = rows.astype(dict.fromkeys(rows.select_dtypes(["object", "string"]), "category"))
        labelled, known = rows.select_dtypes("category"), _booster(model).pandas_categorical or []
        for name, labels in zip(labelled, known, strict=False) if labelled.shape[1] == len(known) else ():
            rows[name] = respelled(rows[name], labels).astype("category")
    return _booster(model).predict(rows)


def obstacle(model: Any) -> str | None:
    """Why the model cannot be converted, if it cannot."""
    if not _is_fitted(model):
        return "it is not fitted. Fit it first."
    if hasattr(model, "classes_") and callable(model.objective):
        return "its own objective gives no probability. Pass its booster_."
    return obstacle_in(_booster(model).model_to_string(num_iteration=1))


def convert(model: Any) -> Ensemble:
    """The trees that the model's own ``predict`` uses: after early stopping, those up to the best round."""
    return from_text(_booster(model).model_to_string())


def obstacle_in(text: str) -> str | None:
    """Why the model that LightGBM wrote as ``text`` cannot be converted. Its first tree is enough."""
    objective = (_field(text, "objective") or "custom").split()
    if _field(text, "num_tree_per_iteration") != "1":
        return "it has several classes. Fit one model for each."
    if objective[0] not in _LINKS or "sqrt" in objective:
        return f"its objective {' '.join(objective)!r} has no link that residlens knows. Use residlens.explain."
    if _setting(text, "linear_tree") == "1":
        return "its leaves are linear models. Use residlens.explain."
    if _setting(text, "zero_as_missing") == "1" and _categorical(text):
        return "it has categories as well as zero_as_missing. Use residlens.explain."
    if _labelled(text) is None:
        return "it does not record which columns its category labels belong to. Use residlens.explain."
    return None


def from_text(text: str) -> Ensemble:
    """The ensemble of a model in LightGBM's text form."""
    objective = (_field(text, "objective") or "custom").split()
    scale = next((float(word.partition(":")[2]) for word in objective if word.startswith("sigmoid:")), 1.0)
    levels = _labelled(text) or {}
    nodes, numbered = _nodes(text, renumber=not levels)
    if "\naverage_output\n" in text:
        scale /= max(len(nodes.starts) - 1, 1)
    inputs = TreeInputs(
        count=int(_field(text, "max_feature_idx")) + 1,
        names=_names(_field(text, "feature_names").split(" ")),
        levels=levels or numbered,
        arrays_hold_codes=not numbered,
        missing=0.0 if _setting(text, "zero_as_missing") == "1" else None,
    )
    return Ensemble(replace(nodes, value=nodes.value * scale), inputs, 0.0, _LINKS[objective[0]])


def _booster(model: Any) -> Any:
    return getattr(model, "booster_", model)


def _is_fitted(model: Any) -> bool:
    return hasattr(_booster(model), "model_to_string")


def _names(stored: list[str]) -> list[str] | None:
    return None if stored == [f"Column_{place}" for place in range(len(stored))] else stored


def _field(text: str, key: str) -> str:
    return text.partition("\nTree=")[0].partition(f"\n{key}=")[2].partition("\n")[0]


def _setting(text: str, key: str) -> str:
    return text.rpartition("\nparameters:")[2].partition(f"\n[{key}: ")[2].partition("]")[0]


def _categorical(text: str) -> list[int]:
    """A numeric column is described by its range, as [0:9], and a categorical one by its codes, as -1:0:2."""
    return [place for place, info in enumerate(_field(text, "feature_infos").split()) if info[0] not in "[n"]


def _labelled(text: str) -> dict[int, list[str]] | None:
    """The labels of each pandas category, or None if their columns are in doubt.

    The model lists the labels in the order of their columns, but not those columns. They are usually the ones
    declared categorical. An ordered category is not among those, and is known by holding codes and nothing else.
    """
    _, found, written = text.rpartition("\npandas_categorical:")
    lists = (json.loads(written) if found else None) or []
    infos = _field(text, "feature_infos").split()

    def may_hold(column: int, labels: list[Any]) -> bool:
        ends = [float(end) for end in infos[column].strip("[]").split(":") if end != "none"]
        return all(end.is_integer() and -1 <= end < len(labels) for end in ends)

    def earliest(columns: list[int], lists: list[list[Any]]) -> list[int | None]:
        rest = iter(columns)
        return [next((column for column in rest if may_hold(column, labels)), None) for labels in lists]

    declared = [int(word) for word in _setting(text, "categorical_feature").split(",") if word.isdigit()]
    for columns in (sorted(declared), list(range(len(infos)))):
        places: list[Any] = earliest(columns, lists)
        if None not in places and places == earliest(columns[::-1], lists[::-1])[::-1]:
            return {place: list(map(level_text, labels)) for place, labels in zip(places, lists, strict=True)}
    return None


def _nodes(text: str, *, renumber: bool) -> tuple[Nodes, dict[int, list[str]]]:
    """Each tree lists its splits, and apart from them its leaves, to which a link is negative.

    A split on categories sends its members left and all else right, so its children change places here. With
    ``renumber``, such members are taken as labels, which are also returned: a gauge's number is too large for a code.
    """
    body = text[: text.index("end of trees")]

    def lines(key: str) -> list[str]:
        return re.findall(f"\n{key}=(.*)", body)

    def joined(key: str, dtype: type = np.int64) -> np.ndarray:
        return np.array(" ".join(lines(key)).split(), dtype)

    leaves = joined("num_leaves")
    splits, sizes = leaves - 1, 2 * leaves - 1
    is_split = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes) < np.repeat(splits, sizes)

    def spread(at_splits: np.ndarray, at_leaves: Any = 0) -> np.ndarray:
        both = np.empty(len(is_split), at_splits.dtype)
        both[is_split], both[~is_split] = at_splits, at_leaves
        return both

    left, right = (
        np.where(child < 0, np.repeat(splits, splits) + ~child, child)
        for child in (joined("left_child"), joined("right_child"))
    )
    column, kind, threshold = joined("split_feature"), joined("decision_type"), joined("threshold", float)
    on_categories = kind & _ON_CATEGORIES > 0
    threshold[threshold == -_ZERO] = np.nextafter(-_ZERO, -1)
    missing_left = np.where(kind >> 2 >= _ZERO_IS_MISSING, kind & _DEFAULT_LEFT > 0, threshold >= 0)

    bitsets = [
        np.split(np.array(words.split(), "<u4"), np.array(bounds.split()[1:-1], int))
        for bounds, words in zip(lines("cat_boundaries"), lines("cat_threshold"), strict=True)
    ]
    tree = np.unique(np.repeat(np.arange(len(splits)), splits)[on_categories], return_inverse=True)[1]
    members = [
        np.flatnonzero(np.unpackbits(bitsets[one][int(place)].view(np.uint8), bitorder="little"))
        for one, place in zip(tree, threshold[on_categories], strict=True)
    ]
    levels = {}
    for one in np.unique(column[on_categories]).tolist() if renumber else []:
        own = np.flatnonzero(column[on_categories] == one)
        labels = np.unique(np.concatenate([members[place] for place in own]))
        levels[one] = list(map(str, labels))
        for place in own:
            members[place] = np.searchsorted(labels, members[place])
    nodes = from_links(
        sizes,
        left=spread(np.where(on_categories, right, left), -1),
        right=spread(np.where(on_categories, left, right), -1),
        cover=spread(joined("internal_count", float), joined("leaf_count", float)),
        column=spread(column),
        threshold=spread(threshold),
        missing_left=spread(missing_left | on_categories),
        value=spread(np.zeros(len(column)), joined("leaf_value", float)),
        right_codes=dict(zip(np.flatnonzero(is_split)[on_categories].tolist(), members, strict=True)),
    )
    return nodes, levels
