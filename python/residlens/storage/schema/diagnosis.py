"""What is stored of a diagnosis."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.storage.schema.kind import Entry, Kind, Migration

KINDS = {
    "transform": Kind("stats.transforms:Transform", "kind offsets"),
    "clustering": Kind(
        "clusters:Clustering", "labels scores algorithm size silhouette centres points variance_shares fitted"
    ),
    "checks": Kind("diagnosis.checks:Checks", "f_statistic f_p_value correlations linkage hoeffding"),
    "member": Kind("diagnosis.error_model:Member", "basis attribution"),
    "error_model": Kind("diagnosis.error_model:ErrorModel", "coding members offsets scale"),
    "diagnosis": Kind(
        "diagnosis.result:Diagnosis",
        "sites site_groups site_links "
        "suspect symptoms site_symptoms snow structured p_value skill driver_p_value driver_skill lead scores "
        "score_intervals score_spread other_scores site_scores bias_interval baseline contributions predicted "
        "importance importance_interval site_importance effects effect_volumes interactions pair twins one_offs "
        "clusters regimes regime_errors clustering confusion kappa rows values lags validation checks amount roles "
        "settings set_aside left_out notes mending model sampled site_offsets",
    ),
    "mending": Kind("diagnosis.mending:Mending", "scale changes names"),
    "error_scale": Kind("stats.error_scale:ErrorScale", "transform divisors sites sizes"),
    "symptom": Kind("symptoms.changes:Change", "symptom size ratio reach confinement reference bounds"),
    "confinement": Kind("symptoms.changes:Confinement", "by first last"),
    "basis": Kind("features.bases:Basis", "terms weights level_means owners mean scale rotation"),
    "coding": Kind("features.inputs:Coding", "scaling limits gappy levels cycles twins"),
}


def _diagnosis_from_1(old: dict[str, Any]) -> Entry:
    """It looked for no symptoms or suspect observations, and took errors as they are."""
    scale = Entry("error_scale", {"transform": None, "divisors": np.ones(1), "sites": [""], "sizes": np.ones(1)})
    intervals = pd.DataFrame(np.nan, old["scores"].dropna().index.rename("score"), ["lower", "upper"])
    intervals.loc["bias"] = old["bias_interval"]
    volumes = {"simulated": np.nan, "observed": np.nan}
    added: dict[str, Any] = dict.fromkeys(
        ("sites", "site_groups", "site_links", "site_symptoms", "snow", "score_spread", "site_importance")
    ) | {
        "suspect": pd.DataFrame(columns=["site", "start", "end", "kind", "rows", "value"]),
        "symptoms": pd.DataFrame(columns=["found", "share", "size", "lower", "upper"]).astype({"found": bool}),
        "driver_p_value": old["p_value"],
        "driver_skill": old["skill"],
        "score_intervals": intervals,
        "other_scores": pd.DataFrame(index=old["scores"].index),
        "effect_volumes": pd.DataFrame(volumes, old["effects"].index),
        "regime_errors": old["regimes"][["mean_residual", "rmse"]].assign(**volumes),
        "amount": False,
        "sampled": None,
        "site_offsets": {},
        "mending": Entry("mending", {"scale": scale, "changes": {}, "names": {}}),
    }
    return Entry("diagnosis", old | added)


FROM_1: Migration = {"diagnosis": _diagnosis_from_1}
