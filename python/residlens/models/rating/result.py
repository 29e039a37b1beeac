"""What fitting or scoring rating curves returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from residlens.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class RatingCurves(Result):
    """Synthetic curves beside recorded ones, in metres and m³/s."""

    reaches: pd.DataFrame  # id, points, n, nrmse, constant_nrmse, and the reason where there is no score
    points: pd.DataFrame  # id, stage, and the flows: recorded, synthetic, constant
    constant: float
    fitted: bool  # whether n was fitted to these same points
    left_out: dict[str, int]
    view: ClassVar[str] = "rating"

    @property
    def n(self) -> pd.Series:
        """Each reach's roughness, by id."""
        return self.reaches.set_index("id")["n"]

    def summary(self) -> dict[str, Any]:
        """The headline numbers. The medians are over the reaches that have a score."""
        scored = self.reaches.dropna(subset="nrmse")
        medians = {f"median_{name}": scored[name].median() for name in ("n", "nrmse", "constant_nrmse")}
        counts = {"reaches": len(self.reaches), "scored": len(scored), "left_out": self.left_out}
        return super().summary() | medians | counts | {"constant": self.constant}
