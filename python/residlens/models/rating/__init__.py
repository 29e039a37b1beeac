"""Rating curves by Manning's equation: synthetic curves, the n that fits gaugings, and each reach's score."""

from residlens.models.rating.manning import flat_tub, rating_curve
from residlens.models.rating.scoring import fit_roughness, score_curves

__all__ = ["fit_roughness", "flat_tub", "rating_curve", "score_curves"]
