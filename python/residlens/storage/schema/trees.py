"""What is stored of imported models and their explanations."""

from math import inf
from typing import Any

from residlens.storage.schema.kind import Entry, Kind, Migration

KINDS = {
    "explanation": Kind("explain:Explanation", "contributions baseline predicted importance values link exact notes"),
    "attribution": Kind(
        "explain.attribution:Attribution", "names owner ensemble background seed baseline rotation slopes"
    ),
    "formula_column": Kind("r.design:FormulaColumn", "name numbers factors levels table"),
    "formula_design": Kind("r.design:FormulaDesign", "columns steps rotated rotation undefined"),
    "r_trees": Kind(
        "r.models:TreesFromR",
        "name variables outcome reference=_reference trees=_trees design=_design transformed spans",
    ),
    "imported": Kind("r.models:Imported", "ensemble library takes_gaps counted"),
    "ensemble": Kind("trees.ensemble:Ensemble", "nodes inputs intercept link"),
    "nodes": Kind("trees.nodes:Nodes", "column threshold missing_left subset subsets value share"),
    "tree_inputs": Kind("trees.rows:TreeInputs", "count names levels arrays_hold_codes missing"),
}

UNRECORDED: dict[str, object] = {"exact": None, "notes": []}  # Format 1 does not say how SHAP values were found.


def _gbm_model(fields: dict[str, Any]) -> Entry:
    trees = Entry("imported", {"ensemble": fields["_trees"], "library": "gbm", "takes_gaps": True, "counted": None})
    return Entry("r_trees", {name.lstrip("_"): value for name, value in fields.items()} | {"trees": trees})


FROM_1: Migration = {
    "gbm_model": _gbm_model,
    "formula_design": lambda fields: Entry("formula_design", fields | {"undefined": inf}),
    "explanation": lambda fields: Entry("explanation", fields | UNRECORDED),
}
