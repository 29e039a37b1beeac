"""Import XGBoost models, through their documented JSON form."""

import json
from itertools import chain, pairwise
from typing import Any

import numpy as np

from residlens.table.values import label_text
from residlens.trees.ensemble import Ensemble
from residlens.trees.nodes import Nodes, float32_edge, from_links
from residlens.trees.rows import TreeInputs

CLASSES = {"xgboost": ("Booster", "XGBModel", "XGBClassifier", "XGBRanker")}

_LINKS = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "identity"),
    **dict.fromkeys(("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror", "binary:logitraw"), "identity"),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map", "reg:squaredlog1perror"), "identity"),
    **dict.fromkeys(("reg:logistic", "binary:logistic"), "logit"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
}


def names(model: Any) -> list[str] | None:
    """The training columns."""
    return _booster(model).feature_names if _is_fitted(model) else None


def own_predict(model: Any, rows: Any) -> np.ndarray:
    """For rows whose columns are in the order of training. For two classes, the probability of the second."""
    if not hasattr(model, "get_booster"):
        from xgboost import DMatrix

        return model.predict(DMatrix(rows, enable_categorical=True), validate_features=False)
    if len(getattr(model, "classes_", ())) in (1, 2):
        return model.predict_proba(rows, validate_features=False)[:, 1]
    return model.predict(rows, validate_features=False)


def obstacle(model: Any) -> str | None:
    """Why the model cannot be converted, if it cannot."""
    if not _is_fitted(model):
        return "it is not fitted. Fit it first."
    booster = _booster(model)
    config = json.loads(booster.save_config())
    if reason := obstacle_in(config["learner"]):
        return reason
    if "c" in (booster.feature_types or ()) and config["version"] < [3, 4] and _garbles_labels(booster):
        return "XGBoost before 3.4 garbles category labels that are not ASCII. Upgrade it, or rename them, and refit."
    return None


def obstacle_in(learner: dict[str, Any]) -> str | None:
    """The same, from the ``learner`` of a model's configuration or of its JSON form."""
    shape, objective = learner["learner_model_param"], learner["objective"]["name"]
    if learner["gradient_booster"]["name"] == "gblinear":
        return "its booster is linear, and has no trees. Use residlens.explain."
    if max(int(shape["num_class"]), int(shape["num_target"])) > 1:
        return "it has several outputs or classes. Fit one model for each."
    if objective not in _LINKS:
        return f"its objective {objective!r} has no link that residlens knows. Use residlens.explain."
    return None


def _garbles_labels(booster: Any) -> bool:
    """Those versions count a label's characters as its bytes, so the labels are cut in the wrong places."""
    columns = _labels(_forest(json.loads(booster.save_raw("json"))["learner"]))
    return any(byte % 256 > 127 for labels in columns if "offsets" in labels for byte in labels["values"])


def convert(model: Any) -> Ensemble:
    """The trees that the model's own ``predict`` uses."""
    booster = _booster(model)
    # After early stopping, the scikit-learn wrappers predict with the best round, and a Booster with every round.
    learner = json.loads(booster.save_raw("json"))["learner"]
    return from_learner(learner, stop_early=model is not booster, missing=getattr(model, "missing", None))


def from_learner(learner: dict[str, Any], *, stop_early: bool, missing: float | None = None) -> Ensemble:
    """The ensemble of the ``learner`` in a model's JSON form, which Python and R write alike."""
    forest = _forest(learner)
    trees = forest["trees"]
    if stop_early and (best := learner["attributes"].get("best_iteration")) is not None:
        trees = trees[: forest["iteration_indptr"][: int(best) + 2][-1]]
    dart_weights = learner["gradient_booster"].get("weight_drop") or forest.get("weight_drop") or [1] * len(trees)
    inputs = TreeInputs(
        count=int(learner["learner_model_param"]["num_feature"]),
        names=learner.get("feature_names") or None,
        levels=_levels(forest),
        missing=None if missing is None or np.isnan(missing) else float(missing),
    )
    link = _LINKS[learner["objective"]["name"]]
    intercept = _intercept(learner["learner_model_param"]["base_score"], link)
    return Ensemble(_nodes(trees, np.array(dart_weights[: len(trees)], np.float32)), inputs, intercept, link)


def _booster(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _is_fitted(model: Any) -> bool:
    try:
        return _booster(model).num_features() > 0
    except ValueError:  # Both NotFittedError and XGBoostError.
        return False


def _forest(learner: dict[str, Any]) -> dict[str, Any]:
    """Older versions wrap a dart model's trees in one more layer."""
    return learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]


def _labels(forest: dict[str, Any]) -> list[dict[str, Any]]:
    """XGBoost 3.5 renamed the bytes of text labels."""
    columns = forest.get("cats", {}).get("enc", [])
    return [{"values": labels.get("utf8_bytes")} | labels for labels in columns]


def _intercept(base_score: str, link: str) -> float:
    """The score is written '2.07E0' before XGBoost 3.1, and '[2.07E0]' since. It is on the prediction's scale."""
    score = float(np.float32(base_score.strip("[]")))
    if link == "logit":
        score = float(np.clip(score, np.float32(1e-6), np.float32(1 - 1e-6)))  # As XGBoost does, for a single class.
        return float(np.log(score / (1 - score)))
    with np.errstate(divide="ignore"):
        return float(np.log(score)) if link == "log" else score


def _nodes(trees: list[dict[str, Any]], weights: np.ndarray) -> Nodes:
    sizes = np.array([len(tree["left_children"]) for tree in trees], np.int64)

    def joined(key: str, dtype: type) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype, sizes.sum())

    condition = joined("split_conditions", np.float32)
    right_codes = {
        first + node: tree["categories"][start : start + size]
        for first, tree in zip((np.cumsum(sizes) - sizes).tolist(), trees, strict=True)
        for node, start, size in zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        )
    }
    return from_links(
        sizes,
        left=joined("left_children", np.int32),
        right=joined("right_children", np.int32),
        cover=joined("sum_hessian", np.float32),
        column=joined("split_indices", np.int64),
        # XGBoost goes left below the condition, which is at or below the float32 before it.
        threshold=float32_edge(np.nextafter(condition, np.float32(-np.inf))),
        missing_left=joined("default_left", np.bool_),
        value=condition.astype(float) * np.repeat(weights, sizes),
        right_codes=right_codes,
    )


def _levels(forest: dict[str, Any]) -> dict[int, list[str]]:
    """Category labels, which XGBoost keeps since 3.1: whole numbers, or text as UTF-8 bytes with offsets."""
    levels = {}
    for column, labels in enumerate(_labels(forest)):
        if labels.get("offsets"):
            text = bytes(byte % 256 for byte in labels["values"])
            levels[column] = [text[start:end].decode() for start, end in pairwise(labels["offsets"])]
        elif labels["values"]:
            levels[column] = [label_text(label) for label in labels["values"]]
    return levels
