"""Process models. Each is called as ``model(parameters, table)``, and gives one value for each row of the table."""

from residlens.lazy import export_lazily

_HOMES = {
    "pdm": "pdm",
    "PDM": "pdm",
    "stream_heat": "heat",
    "rating_curve": "rating",
    "flat_tub": "rating",
    "fit_roughness": "rating",
    "score_curves": "rating",
}

__all__ = list(_HOMES)

export_lazily(__name__, _HOMES)
