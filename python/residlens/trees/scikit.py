"""Import scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes, float32_edge, from_links
from residlens.trees.rows import TreeInputs, level_text, respelled

CLASSES = {
    module: tuple(family + task for family in families for task in ("Regressor", "Classifier"))
    for module, families in {
        "sklearn.tree": ("DecisionTree", "ExtraTree"),
        "sklearn.ensemble": ("RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting"),
    }.items()
}

_LINKS = {"IdentityLink": "identity", "LogLink": "log", "LogitLink": "logit", "HalfLogitLink": "half_logit"}


def obstacle(model: Any) -> str | None:
    """Why the model cannot be converted, if it cannot."""
    if not any(hasattr(model, part) for part in ("tree_", "estimators_", "_predictors")):
        return "it is not fitted. Fit it first."
    if getattr(model, "n_outputs_", 1) > 1:
        return "it has several outputs. Fit one model for each."
    if hasattr(model, "classes_") and len(model.classes_) != 2:
        return f"it has {len(model.classes_)} classes, not two. Fit one model for each class."
    if getattr(model, "init", None) not in (None, "zero") and type(model.init).__name__ != "DummyRegressor":
        return "its trees correct another model, given as init=. Use residlens.explain."
    if any(label is None for labels in categories(model).values() for label in labels):
        return "it learnt None as a category, apart from missing values. Fit it with NaN for those cells."
    return None


def convert(model: Any) -> Ensemble:
    if hasattr(model, "_predictors"):
        return _histogram_boosting(model)
    inputs = TreeInputs(model.n_features_in_, names(model))
    if hasattr(model, "init_"):
        start = model._raw_predict_init(np.zeros((1, inputs.count), np.float32)).item()
        return Ensemble(_nodes(model.estimators_[:, 0], model.learning_rate), inputs, start, _link(model))
    members = getattr(model, "estimators_", [model])
    return Ensemble(_nodes(members, 1 / len(members)), inputs)


def own_predict(model: Any, rows: Any) -> np.ndarray:
    """For two classes, the probability of the second."""
    if isinstance(rows, pd.DataFrame) and (labelled := categories(model)):
        rows = rows.copy()
        for place, labels in labelled.items():
            rows.isetitem(place, respelled(rows.iloc[:, place], labels))
    if known := names(model):
        rows = pd.DataFrame(rows).set_axis(known, axis=1)
    return model.predict_proba(rows)[:, 1] if len(getattr(model, "classes_", ())) == 2 else model.predict(rows)


def names(model: Any) -> list[str] | None:
    """The training columns."""
    return [str(name) for name in model.feature_names_in_] if hasattr(model, "feature_names_in_") else None


def _link(model: Any) -> str:
    return _LINKS[type(model._loss.link).__name__]


def _nodes(members: Any, scale: float) -> Nodes:
    trees = [member.tree_ for member in members]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return from_links(
        np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        cover=joined("weighted_n_node_samples"),
        column=joined("feature"),
        threshold=float32_edge(joined("threshold")),
        missing_left=joined("missing_go_to_left"),
        # The last value is a regressor's only one, and a classifier's share of its second class.
        value=joined("value")[:, 0, -1] * scale,
    )


def _histogram_boosting(model: Any) -> Ensemble:
    """These models compare in float64, and move their categorical columns to the front."""
    trees = [predictors[0] for predictors in model._predictors]
    sizes = np.array([len(tree.nodes) for tree in trees])
    nodes = np.concatenate([tree.nodes for tree in trees])
    levels = {
        column: [level_text(label) for label in pd.Index(labels[pd.notna(labels)])]
        for column, labels in categories(model).items()
    }
    original = np.array([*levels, *(column for column in range(model.n_features_in_) if column not in levels)])
    column = original[nodes["feature_idx"]]
    tree_of = np.repeat(np.arange(len(trees)), sizes)
    right_codes = {}
    for node in np.flatnonzero(nodes["is_categorical"] & (nodes["is_leaf"] == 0)):
        words = trees[tree_of[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]]
        codes = np.arange(len(levels[column[node]]))
        right_codes[int(node)] = codes[(words[codes // 32] >> codes % 32) & 1 == 0]
    # No number is at or below a threshold of NaN. Such a split is turned round, so that they all go left.
    turned = np.isnan(nodes["num_threshold"]) & (nodes["is_categorical"] == 0)
    linked = from_links(
        sizes,
        left=np.where(nodes["is_leaf"], -1, np.where(turned, nodes["right"], nodes["left"]).astype(np.int64)),
        right=np.where(turned, nodes["left"], nodes["right"]),
        cover=nodes["count"],
        column=column,
        threshold=np.where(turned, np.inf, nodes["num_threshold"]),
        missing_left=nodes["missing_go_to_left"] != turned,
        value=nodes["value"],
        right_codes=right_codes,
    )
    inputs = TreeInputs(model.n_features_in_, names(model), levels, arrays_hold_codes=not levels)
    return Ensemble(linked, inputs, model._baseline_prediction.item(), _link(model))


def categories(model: Any) -> dict[int, np.ndarray]:
    """The labels of each categorical column, as the model holds them."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    known = model._preprocessor.named_transformers_["encoder"].categories_
    return dict(zip(np.flatnonzero(model.is_categorical_).tolist(), known, strict=True))
