"""What ``regionalise`` returns."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from residlens.errors import ResidlensError
from residlens.models.rating.result import RatingCurves
from residlens.regionalisation.patterns import Patterns
from residlens.regionalisation.prediction import CHUNK, Transfer
from residlens.result import Result
from residlens.storage.atomic import PathLike, refuse_overwriting
from residlens.storage.stored import Stored


@dataclass(frozen=True, eq=False, repr=False)
class Regionalisation(Result):
    """A model of a parameter, with its errors at the gauges. docs/regionalise.md describes each field."""

    target: str
    predictors: list[str]
    logged: list[str]
    validation: str | None
    skill: float
    scores: pd.DataFrame
    region_scores: pd.DataFrame
    gauges: pd.DataFrame
    trials: pd.DataFrame | None
    contributions: pd.DataFrame
    baseline: float
    importance: pd.Series
    clusters: pd.Series | None
    regimes: pd.DataFrame
    structured: bool
    p_value: float
    error_skill: float
    patterns: Patterns
    errors: Patterns | None
    curves: RatingCurves | None
    settings: dict[str, Any]
    set_aside: dict[str, str]
    left_out: dict[str, int]
    notes: list[str]
    transfer: Transfer
    view: ClassVar[str] = "regionalisation"

    def predict(self, reaches: Any, *, scheduler: Any = None) -> pd.Series:
        """The target, in its own units, for each row. It is missing where ``predict_table`` gives a reason."""
        return self.predict_table(reaches, scheduler=scheduler)[self.target]

    def predict_table(self, reaches: Any, *, scheduler: Any = None) -> pd.DataFrame:
        """For each row its id, the target, the ``reason`` that there is none, and the flag ``out_of_range``."""
        return self.transfer.table(reaches, scheduler)

    def predict_file(self, source: PathLike, output: PathLike, *, scheduler: Any = None, **reading: Any) -> pd.Series:
        """Stream ``predict_table`` from one CSV or Parquet file to another. Returns the rows, counted by outcome.

        ``reading`` holds options of ``read_table``.
        """
        from residlens.table.read import read_chunks

        refuse_overwriting([source], [output])
        return self.transfer.write(read_chunks(source, **(self.reading() | reading)), output, scheduler)

    def reading(self) -> dict[str, Any]:
        """The options of ``read_chunks`` that suit a file of reaches."""
        labels = [one.name for one in self.transfer.predictors if not one.numeric]
        return {"rows": CHUNK, "time": False, "lenient": True, "text": [*filter(None, [self.transfer.id]), *labels]}

    def table(self) -> pd.DataFrame:
        """``gauges``, with each predictor's contribution and the regime beside them, where they were explained."""
        added = self.contributions.add_prefix("contribution_")
        added = added if self.clusters is None else added.assign(regime=self.clusters.astype("Int64").array)
        added = added.set_axis(self.gauges["explained"].to_numpy().nonzero()[0])
        return self.gauges.reset_index(drop=True).join(added).drop(columns="explained").set_axis(self.gauges.index)

    @property
    def _storable(self) -> bool:
        return self.transfer.surface is None or isinstance(self.transfer.surface.form, Stored)

    def for_saving(self) -> "Regionalisation":
        """This result; without its model if that cannot be saved."""
        if self._storable:
            return self
        notes = [*self.notes, "The model has no form but code, so the saved result holds all else and cannot predict."]
        return replace(self, transfer=replace(self.transfer, surface=None), notes=notes)

    def save(self, path: PathLike) -> Path:
        """Write the model to one file, which ``residlens.load`` opens in Python and in R."""
        if not self._storable:
            raise ResidlensError(
                "This model cannot be saved: it has no form but code, and saved files hold none. Use a named learner, "
                "a tree model or a linear learner, or save all else with .for_saving().save(path)."
            )
        return super().save(path)

    def summary(self) -> dict[str, Any]:
        """The headline numbers, as ``summary.json`` holds them."""
        names = "target predictors logged validation skill scores region_scores importance regimes structured p_value"
        names += " error_skill settings set_aside left_out notes"
        curves = {"curves": self.curves and self.curves.summary()}
        return super().summary() | {name: getattr(self, name) for name in names.split()} | curves
