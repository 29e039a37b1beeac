"""What is stored of a correction."""

from residlens.storage.schema.kind import Kind, Migration

KINDS = {
    "blend": Kind("correction.blend:Blend", "weights slope evidence length"),
    "committee": Kind("correction.committee:Committee", "forms found target low high sites"),
    "corrector": Kind("correction.corrector:Corrector", "committee blend intervals unknowns floor"),
    "design": Kind(
        "correction.design:Design",
        "centre scale low high levels static follows step half_lives windows statistics lead cycles sites",
    ),
    "drift": Kind("correction.drift:Drift", "middle shift growth"),
    "size": Kind("correction.intervals:Size", "ensemble by_site"),
    "intervals": Kind("correction.intervals:Intervals", "scores independent drift unit size power"),
    "recipe": Kind("correction.recipe:Recipe", "learners memory windows statistics lead shrink holdout seed"),
    "record": Kind("correction.record:Record", "names values labels site tick clock zone"),
    "lessons": Kind("correction.result:Lessons", "rows residual"),
    "correction": Kind(
        "correction.result:Correction",
        "scores site_scores coverage ratio_interval held_out weights strength shrinkage places set_aside left_out "
        "notes roles recipe design record lessons corrector",
    ),
    "sites": Kind("correction.sites:Sites", "known offsets line scatter"),
    "unknowns": Kind("correction.unknowns:Unknowns", "youngest oldest fewest inputs correlation elsewhere donors"),
}

FROM_1: Migration = {}
