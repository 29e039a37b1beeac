"""What is stored of a diagnosis."""

from residlens.storage.schema.kind import Kind, Migration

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
        "structured p_value lead skill scores site_scores bias_interval baseline contributions predicted "
        "importance importance_interval effects interactions pair twins one_offs clusters regimes clustering "
        "confusion kappa rows values lags validation checks roles settings set_aside left_out notes model",
    ),
    "basis": Kind("features.bases:Basis", "terms weights level_means owners mean scale rotation"),
    "coding": Kind("features.inputs:Coding", "scaling limits gappy levels cycles twins"),
}

FROM_1: Migration = {}
