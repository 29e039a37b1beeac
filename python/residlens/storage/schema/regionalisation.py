"""What is stored of a regionalisation."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "patterns": Kind("regionalisation.patterns:Patterns", "explanation clustering regimes"),
    "transfer": Kind("regionalisation.prediction:Transfer", "id target predictors surface"),
    "regionalisation": Kind(
        "regionalisation.result:Regionalisation",
        "target predictors logged validation skill scores region_scores gauges trials contributions baseline "
        "importance clusters regimes structured p_value error_skill patterns errors curves settings set_aside "
        "left_out notes transfer",
    ),
    "attribute": Kind("regionalisation.screening:Attribute", "name numeric levels sentinels above log low high"),
    "layout": Kind("regionalisation.surface:ModelMatrix", "levels scaling rotation"),
    "trend": Kind("regionalisation.surface:Trend", "line low high"),
    "surface": Kind("regionalisation.surface:Surface", "layout=matrix form trend"),
    "adopted": Kind("regionalisation.surface:Adopted", "form named"),
}

FROM_1: Migration = {}
