"""What is stored of a correction."""

from typing import Any

from residlens.storage.schema.kind import Entry, Kind, Migration

KINDS = {
    "blend": Kind("correction.blend:Blend", "weights slope evidence length"),
    "committee": Kind("correction.committee:Committee", "forms found target low high sites"),
    "corrector": Kind("correction.corrector:Corrector", "committee blend intervals unknowns=imputer floor"),
    "design": Kind("correction.design:Design", "features centre scale low high levels follows step sites"),
    "drift": Kind("correction.drift:Drift", "middle shift growth"),
    "size": Kind("correction.intervals:Size", "ensemble by_site"),
    "intervals": Kind("correction.intervals:Intervals", "scores independent drift unit size power"),
    "recipe": Kind("correction.recipe:Recipe", "learners memory windows statistics lead shrink holdout seed"),
    "record": Kind("correction.record:Record", "names values labels site tick clock zone"),
    "lessons": Kind("correction.result:Residuals", "rows residual"),
    "correction": Kind(
        "correction.result:Correction",
        "scores site_scores coverage ratio_interval held_out weights strength shrinkage places set_aside left_out "
        "notes roles recipe design record lessons=residuals corrector",
    ),
    "sites": Kind("correction.sites:Sites", "known offsets line scatter"),
    "unknowns": Kind("correction.imputation:Imputer", "youngest oldest fewest inputs correlation elsewhere donors"),
}


def _listed_features(design: dict[str, Any], names: list[str]) -> list[tuple]:
    """Format 1 stored the options, from which this order of features followed."""
    features: list[tuple] = []
    for place, name in enumerate(names):
        if place and not design["high"][place] > design["low"][place]:
            continue
        follows = bool(design["follows"][place] and design["half_lives"])
        if design["levels"][place]:
            terms = [("category", code) for code in range(design["levels"][place])]
        elif design["static"][place]:
            terms = [("attribute", 0)] + [("attribute_gap", 0)] * follows
        else:
            terms = [("latest", 0)] + [("gap", 0)] * follows
            for rank, life in enumerate(design["half_lives"]):
                terms += [("ewma", life)] + [("gap", life)] * (follows and rank == 1)
                terms += [("rise", life)] * (rank == 1 or (place == 0 and rank < 3))
            terms += [(statistic, steps) for steps in design["windows"] for statistic in design["statistics"]]
        lead = 0 if place == 0 or design["static"][place] else design["lead"]
        features += [(name, *term, lead) for term in terms]
    return features + [(cycle, wave, 0, 0) for cycle in design["cycles"] for wave in ("sine", "cosine")]


def _correction(fields: dict[str, Any]) -> Entry:
    design = fields["design"].fields
    design = design | {"features": _listed_features(design, fields["record"].fields["names"])}
    return Entry("correction", fields | {"design": Entry("design", design)})


FROM_1: Migration = {"correction": _correction}
