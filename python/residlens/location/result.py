"""What ``locate`` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from residlens.comparison.result import Comparison
from residlens.result import Result
from residlens.table.contract import Roles


@dataclass(frozen=True, eq=False, repr=False)
class Location(Result):
    """Which parameter or missing process would mend a model. docs/locate.md describes the tables."""

    view: ClassVar[str] = "location"

    verdict: str  # "parameter", "structure" or "none"
    p_value: float
    parameters: pd.DataFrame  # by name, best first
    processes: pd.DataFrame  # each part with its best condition, best first
    together: float  # the share that all the parameters remove when they are refitted
    change: str  # what is suggested: "parameter", "parameters", "process" or "none"
    suggested: dict[str, float]  # every parameter's value in the suggested change
    was_run: bool  # false if the suggested change was estimated from other runs
    holds: bool | None  # on the validation period; None if there was nothing to judge
    checks: pd.DataFrame
    comparison: Comparison | None
    regimes: pd.DataFrame
    profiles: pd.DataFrame
    rows: pd.DataFrame
    failures: pd.DataFrame
    not_ranked: dict[str, str]  # by parameter or input: why
    runs: int
    roles: Roles
    settings: dict[str, Any]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        fields = "verdict p_value parameters processes together change suggested was_run holds checks failures runs"
        return super().summary() | {name: getattr(self, name) for name in (*fields.split(), "not_ranked", "notes")}
