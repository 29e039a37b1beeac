"""What is stored of a correction."""

from typing import Any

import numpy as np

from residlens.storage.schema.kind import Entry, Kind, Migration

_SINCE_1 = (
    "class_coverage periods ungauged_scores ungauged_sites forecast_scores held_out_forecasts attributes issued "
    "regional forecaster"
)

KINDS = {
    "blend": Kind("correction.blend:Blend", "weights strength"),
    "committee": Kind("correction.committee:Committee", "forms found target low high sites baselines"),
    "corrector": Kind("correction.corrector:Corrector", "committee blend intervals imputer site_shares stretch"),
    "design": Kind("correction.design:Design", "features centre scale low high levels follows step sites scaling"),
    "drift": Kind("correction.drift:Drift", "middle shift growth"),
    "forecaster": Kind("correction.forecasting.forecaster:Forecaster", "updaters ar1 earlier_ar1 decay learned_until"),
    "updater": Kind("correction.forecasting.forecaster:Updater", "committee blend intervals reach"),
    "imputer": Kind("correction.imputation:Imputer", "youngest oldest fewest inputs correlation elsewhere donors"),
    "size": Kind("correction.intervals:Size", "ensemble by_site"),
    "intervals": Kind("correction.intervals:Intervals", "scores independent drift unit size power"),
    "recipe": Kind("correction.recipe:Recipe", "learners memory windows statistics lead shrink holdout seed transform"),
    "record": Kind("correction.record:Record", "names values observed labels site tick clock zone"),
    "correction": Kind(
        "correction.result:Correction",
        "scores site_scores coverage ratio_interval held_out weights strength shrinkage places set_aside left_out "
        f"notes roles recipe design record learned corrector {_SINCE_1}",
    ),
    "correction_scaling": Kind("correction.scaling:Scaling", "scales per_mean transform amount non_negative"),
    "sites": Kind("correction.sites:Sites", "known offsets line scatter"),
    "stretch": Kind("correction.spread:Stretch", "mean excess gain"),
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


def _corrector(fields: dict[str, Any]) -> Entry:
    shares = np.ones(len(fields["committee"].fields["sites"].fields["offsets"]) + 1)
    return Entry("corrector", fields | {"imputer": fields["unknowns"], "site_shares": shares, "stretch": None})


def _correction(fields: dict[str, Any]) -> Entry:
    design, record, lessons, corrector = (fields[name].fields for name in ("design", "record", "lessons", "corrector"))
    observed = np.full(len(record["tick"]), np.nan)
    observed[lessons["rows"]] = record["values"][lessons["rows"], 0] - lessons["residual"]
    scaling = {"scales": np.ones(len(design["sites"]) + 1), "per_mean": 0.0, "transform": None, "amount": False}
    scaling["non_negative"] = corrector["floor"] == 0
    added = {"features": _listed_features(design, record["names"]), "scaling": Entry("correction_scaling", scaling)}
    changed = {
        "design": Entry("design", design | added),
        "record": Entry("record", record | {"observed": observed}),
        "learned": lessons["rows"],
    }
    del fields["lessons"]
    return Entry("correction", fields | changed | dict.fromkeys(_SINCE_1.split()))


FROM_1: Migration = {
    "blend": lambda old: Entry("blend", old | {"strength": old["slope"] * old["evidence"] * old["length"]}),
    "committee": lambda old: Entry("committee", old | {"baselines": None}),
    "unknowns": lambda old: Entry("imputer", old),
    "corrector": _corrector,
    "recipe": lambda old: Entry("recipe", old | {"transform": None}),
    "correction": _correction,
}
