"""One form for every tree ensemble, with fast prediction and exact TreeSHAP."""

from residlens.trees.ensemble import Ensemble
from residlens.trees.sources import from_model, supports
from residlens.trees.sums import weighted_sum

__all__ = ["Ensemble", "from_model", "supports", "weighted_sum"]
