"""Models that were trained in R. gbm's trees run on our kernels; any other model answers through its own predict."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.explain.stages import Stages
from residlens.r.design import FormulaDesign
from residlens.storage.atomic import PathLike
from residlens.storage.stored import Stored
from residlens.table.contract import as_frame
from residlens.trees.ensemble import Ensemble
from residlens.trees.gbm import from_gbm


def _rows(table: Any, variables: list[str]) -> pd.DataFrame:
    """The model's variables: by name from a data frame, and in their own order from a plain array."""
    if not isinstance(table, pd.DataFrame):
        if np.ndim(table) != 2 or np.shape(table)[1] != len(variables):
            raise ResidlensError(f"The model needs a table with the columns {listing(variables)}.")
        return pd.DataFrame(table, columns=variables)
    if absent := [name for name in variables if name not in table.columns]:
        raise ResidlensError(
            f"The table lacks {listing(absent)}, which the model uses.{nearest(absent[0], table.columns)}"
        )
    return table[variables]


def _chance(outcome: str | None) -> str:
    return "" if outcome is None else f", for the probability of {outcome!r}"


@dataclass(frozen=True, eq=False, repr=False)
class ModelInR:
    """A model that stays in R. For two classes it gives the probability of ``outcome``, the first level."""

    name: str
    variables: list[str]
    outcome: str | None
    _reference: pd.DataFrame | None
    _predict: Callable[[pd.DataFrame], Any]
    transformed: dict[str, str] = field(default_factory=dict)  # by variable, the formula's response and its logs
    spans: dict[str, list[float]] = field(default_factory=dict)  # a variable's least and greatest value in training

    def __repr__(self) -> str:
        return f"{self.name} model of {listing(self.variables)}, which predicts in R{_chance(self.outcome)}"

    def predict(self, table: Any) -> np.ndarray:
        """One value for each row, in order; missing where the model gives none."""
        rows = _rows(table, self.variables).reset_index(drop=True)
        return np.asarray(self._predict(rows), dtype=float).reshape(-1) if len(rows) else np.empty(0)

    def stages(self) -> Stages:
        return Stages(self.predict, as_frame, self.variables, reference=self._reference)

    def save(self, path: PathLike) -> None:
        raise ResidlensError(f"This {self.name} model needs R to predict, so it cannot be saved. Keep its .rds file.")


@dataclass(frozen=True, eq=False, repr=False)
class GbmModel(Stored):
    """gbm's trees, behind the formula coding and preprocessing that they were trained with. It needs no R."""

    name: str
    variables: list[str]
    outcome: str | None  # for two classes, the level whose probability is predicted
    _reference: pd.DataFrame | None  # training rows
    _trees: Ensemble
    _design: FormulaDesign | None  # None where the trees take the variables as they stand
    transformed: dict[str, str] = field(default_factory=dict)  # by variable, the formula's response and its logs
    spans: dict[str, list[float]] = field(default_factory=dict)  # a variable's least and greatest value in training

    def __repr__(self) -> str:
        return f"{self.name} model of {listing(self.variables)}: {self._trees.n_trees:,} trees{_chance(self.outcome)}"

    @property
    def ensemble(self) -> Ensemble | None:
        """The trees, if they take the variables as they stand."""
        return self._trees if self._design is None else None

    def predict(self, table: Any) -> np.ndarray:
        """One value for each row, in order, as R's ``predict`` gives it on the scale of the response."""
        rows = _rows(table, self.variables)
        return self._trees.predict(rows if self._design is None else self._design.seen(rows, self._columns))

    @property
    def _columns(self) -> list[str]:
        return list(self._trees.features or [])

    def stages(self) -> Stages:
        design = self._design
        if design is None:
            return Stages(self._trees, as_frame, self._columns)
        owners = {column.name: column.variables for column in design.columns}
        if any(len(names) != 1 for names in owners.values()):  # A column such as a:b has no one owner.
            return Stages(self.predict, as_frame, self.variables, reference=self._reference)
        if design.rotation is not None:
            reference = None if self._reference is None else self._complete(self._reference, design)
            rotation = design.whole_rotation(self._columns)
            return Stages(self._trees, self._unrotated, [name for (name,) in owners.values()], rotation, reference)
        # Columns that preprocessing removed follow the trees' own, so that every variable has an owner's place.
        order = [*self._columns, *(name for name in owners if name not in self._columns)]
        wide = replace(self._trees, inputs=replace(self._trees.inputs, count=len(order), names=order))
        return Stages(wide, lambda rows: design.seen(rows, order), [owners[name][0] for name in order])

    @staticmethod
    def _complete(rows: pd.DataFrame, design: FormulaDesign) -> pd.DataFrame:
        return rows[np.isfinite(list(design.prepared(rows).values())).all(axis=0)]

    def _unrotated(self, rows: pd.DataFrame) -> np.ndarray:
        assert self._design is not None
        prepared = self._design.prepared(rows)
        if gappy := [name for name, values in prepared.items() if not np.isfinite(values).all()]:
            raise ResidlensError(
                f"{listing(gappy)} is missing on some rows, which then have no principal components to explain. "
                "Leave those rows out, or add 'medianImpute' to preProcess."
            )
        return np.column_stack(list(prepared.values()))


def described(parts: dict[str, Any]) -> GbmModel | ModelInR:
    """The model that ``describe_model`` in ``models.R`` describes."""
    shared = parts["name"], list(parts["variables"]), parts.get("outcome"), parts.get("reference")
    known = parts.get("transformed") or {}, parts.get("spans") or {}
    in_r = ModelInR(*shared, parts["predict"], *known)
    ensemble = _ensemble(parts["gbm"]) if parts.get("gbm") else None
    if ensemble is None or not parts.get("design"):
        return in_r
    design, names = FormulaDesign.of(parts["design"]), list(ensemble.features or [])
    columns = {column.name: column for column in design.columns}
    if not set(names) <= {*columns, *design.components}:
        return in_r
    model = GbmModel(*shared, ensemble, design, *known)
    levels = {place: column.levels[0] for place, column in enumerate(design.columns) if column.factors}
    unchanged = all(column.unchanged for column in design.columns) and levels.keys() == ensemble.inputs.levels.keys()
    if list(columns) == names and unchanged and not design.steps and len(names) == len(model.variables):
        renamed = replace(ensemble.inputs, names=[column.variables[0] for column in design.columns])
        return GbmModel(*shared[:3], None, replace(ensemble, inputs=renamed), None, *known)
    # caret has many ways to code and preprocess, so ours is trusted only where it reproduces R's own predictions.
    rows = shared[3]
    return model if rows is None or np.allclose(model.predict(rows), in_r.predict(rows), 1e-10, 1e-12) else in_r


def _ensemble(gbm: dict[str, Any]) -> Ensemble:
    ends = np.cumsum(gbm["sizes"]).tolist()
    trees = [[part[start:end] for part in gbm["parts"]] for start, end in zip([0, *ends], ends, strict=False)]
    fields = {name: value for name, value in gbm.items() if name not in ("sizes", "parts")}
    return from_gbm(trees, **fields)
