"""What is stored of imported models and their explanations."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "explanation": Kind("explain:Explanation", "contributions baseline predicted importance values link"),
    "attribution": Kind(
        "explain.attribution:Attribution", "names owner ensemble background seed baseline rotation slopes"
    ),
    "formula_column": Kind("r.design:FormulaColumn", "name numbers factors levels table"),
    "formula_design": Kind("r.design:FormulaDesign", "columns steps rotated rotation"),
    "gbm_model": Kind("r.models:GbmModel", "name variables outcome _reference _trees _design transformed spans"),
    "ensemble": Kind("trees.ensemble:Ensemble", "nodes inputs intercept link"),
    "nodes": Kind("trees.nodes:Nodes", "column threshold missing_left subset subsets value share"),
    "tree_inputs": Kind("trees.rows:TreeInputs", "count names levels arrays_hold_codes missing"),
}

FROM_1: Migration = {}
