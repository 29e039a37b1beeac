"""Models that were trained in R. Trees run on our kernels; any other model answers through its own predict."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.explain.attribution import sample_rows
from residlens.explain.stages import Stages, refuse_if_rows_interact, through_predict
from residlens.r.design import FormulaDesign
from residlens.r.owners import owners_of
from residlens.storage.atomic import PathLike
from residlens.storage.stored import Stored
from residlens.table.contract import as_frame
from residlens.trees import guard, lgb, xgb
from residlens.trees.ensemble import Ensemble
from residlens.trees.forests import from_forest
from residlens.trees.gbm import from_gbm
from residlens.trees.rows import as_given

_STORED_ROWS = 500
_NO_ONE_OWNER = "Some of the trees' columns mix several variables, so the trees cannot share among those."


def _rows(table: Any, variables: list[str]) -> pd.DataFrame:
    """The model's variables: by name from a data frame, and in their own order from a plain array."""
    if not isinstance(table, pd.DataFrame):
        if np.ndim(table) != 2 or np.shape(table)[1] != len(variables):
            raise ResidlensError(f"The model needs a table with the columns {listing(variables)}.")
        return pd.DataFrame(table, columns=variables)
    names = as_given(variables, list(map(str, table.columns)))
    if absent := [name for name in names if name not in table.columns]:
        raise ResidlensError(
            f"The table lacks {listing(absent)}, which the model uses.{nearest(absent[0], table.columns)}"
        )
    return table[names].set_axis(variables, axis=1)


def _chance(outcome: str | None) -> str:
    return "" if outcome is None else f", for the probability of {outcome!r}"


@dataclass(frozen=True, eq=False)
class Imported(Stored):
    """Trees from R, and what sets their library apart."""

    ensemble: Ensemble
    library: str
    takes_gaps: bool = True  # Otherwise a row with a missing value gets no prediction.
    counted: int | None = None  # Where the trees record no cover, the training rows that gave it: 0 if none were kept.

    def check(self, seen: Callable[[pd.DataFrame], Any], model: "ModelInR", rows: pd.DataFrame) -> None:
        """Raise ``MismatchError`` unless the trees, given ``seen(rows)``, predict as the model does in R."""
        rows = guard.telling_rows(rows)
        try:
            theirs = model.predict(rows)
        except ResidlensError:  # R cannot run on these rows, or from this thread.
            return
        try:
            columns = seen(rows)
        except ResidlensError as error:
            raise guard.MismatchError(f"The trees' columns cannot be made from these rows. {error}") from None
        guard.check(self.ensemble, columns, theirs, single=self.library == "xgboost")

    def gaps(self, seen: Any) -> np.ndarray:
        """The rows that the model does not predict."""
        if self.takes_gaps:
            return np.zeros(len(seen), bool)
        return np.any([np.isnan(column) for column in self.ensemble.inputs.match(seen)], axis=0)

    def stages(
        self, seen: Callable[[pd.DataFrame], Any], owners: list[list[str]], variables: list[str]
    ) -> Stages | None:
        """Exact stages, unless a column that the trees split on has no one owner."""
        split = np.unique(self.ensemble.nodes.column)
        if any(len(owners[column]) != 1 for column in split[split >= 0]):
            return None
        single = [(names or variables)[0] for names in owners]
        spare = [name for name in variables if name not in single]  # Each variable needs an owner's place.

        def prepare(rows: pd.DataFrame) -> np.ndarray:
            columns = seen(rows)
            if gappy := self.gaps(columns).sum():
                raise ResidlensError(
                    f"The model predicts nothing for {gappy:,} rows with a gap or a new label. Leave them out."
                )
            return np.column_stack([*self.ensemble.inputs.match(columns), np.zeros((len(rows), len(spare)))])

        # These columns hold codes already.
        inputs = replace(self.ensemble.inputs, count=len(single) + len(spare), names=None, levels={})
        return Stages(replace(self.ensemble, inputs=inputs), prepare, single + spare, counted=self.counted)


@dataclass(frozen=True, eq=False, repr=False)
class ModelInR:
    """A model that stays in R. For two classes it gives the probability of ``outcome``.

    It may have trees, whose columns only R can prepare. They then give its SHAP values.
    """

    name: str
    variables: list[str]  # empty if the model does not say
    outcome: str | None
    _reference: pd.DataFrame | None  # training rows
    _predict: Callable[[pd.DataFrame], Any]
    transformed: dict[str, str] = field(default_factory=dict)  # by variable, the formula's response and its logs
    spans: dict[str, list[float]] = field(default_factory=dict)  # a variable's least and greatest value in training
    notes: list[str] = field(default_factory=list)
    _optional: list[str] = field(default_factory=list)  # variables if the table has them, and otherwise constants
    _levels: dict[str, list[str]] = field(default_factory=dict)
    _trees: Imported | None = None
    _prepare: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def __repr__(self) -> str:
        of = f" of {listing(self.variables)}" if self.variables else ""
        return " ".join([f"{self.name} model{of}, which predicts in R{_chance(self.outcome)}.", *self.notes])

    def variables_among(self, columns: list[str]) -> list[str] | None:
        """The columns that the model uses, of a table that has these."""
        return as_given(self.variables, columns) + [name for name in self._optional if name in columns] or None

    def predict(self, table: Any) -> np.ndarray:
        """One value for each row, in order; missing where the model gives none."""
        rows = self._own(table)
        return np.asarray(self._predict(rows), dtype=float).reshape(-1) if len(rows) else np.empty(0)

    def _own(self, table: Any) -> pd.DataFrame:
        names = self.variables + [name for name in self._optional if name in getattr(table, "columns", ())]
        return (_rows(table, names) if names else as_frame(table)).reset_index(drop=True)

    def seen(self, rows: pd.DataFrame) -> np.ndarray:
        """The trees' columns."""
        assert self._prepare is not None
        columns = self._prepare(self._own(rows)).to_numpy(float)
        if len(columns) != len(rows):
            raise ResidlensError("The model's preprocessing drops some of them.")
        return columns

    def stages(self, rows: pd.DataFrame | None = None) -> Stages:
        """The model in parts, as ``explain`` takes it."""
        names, notes = self.variables if rows is None else list(rows.columns), self.notes
        if not self.variables:
            notes = ["The model does not record its variables, so it was given every column, in the table's order."]
        on_codes = [] if rows is None else self._on_codes(rows)
        if self._trees is not None and rows is not None:
            refuse_if_rows_interact(self.predict, rows)
            try:
                self._trees.check(self.seen, self, rows)
                known = [rows] if self._reference is None else [rows, self._reference.set_axis(names, axis=1)]
                sample = pd.concat(map(guard.telling_rows, known))
                owners = owners_of(self.seen, sample, self._trees.ensemble.features or [], self._levels)
                if exact := self._trees.stages(self.seen, owners, names):
                    return replace(exact, levels=self._levels, notes=on_codes)
                notes = [_NO_ONE_OWNER]
            except ResidlensError as error:
                notes = [through_predict(error)]
        reference = _predictable(self, self._reference)
        return Stages(self.predict, as_frame, names, reference=reference, notes=notes + on_codes)

    def _on_codes(self, rows: pd.DataFrame) -> list[str]:
        """A note on each factor that the model knows only by its codes, which no check can confirm."""
        factors = rows.select_dtypes("category") if self.name in ("xgboost", "randomForest") else {}
        return [
            f"The model keeps no labels for {name!r}, so this is right only if it was trained with the same levels in "
            f"the same order: {listing(rows[name].cat.categories)}."
            for name in factors
            if name not in self._levels
        ]

    def save(self, path: PathLike) -> None:
        raise ResidlensError(f"This {self.name} model needs R to predict, so it cannot be saved. Keep its .rds file.")


def _predictable(model: Any, rows: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if rows is None else rows[np.isfinite(model.predict(rows))]


@dataclass(frozen=True, eq=False, repr=False)
class TreesFromR(Stored):
    """Trees, behind the formula coding and preprocessing that they were trained with. They need no R.

    While R is at hand as ``model``, each call checks them against it, on a sample of its rows.
    """

    name: str
    variables: list[str]
    outcome: str | None  # for two classes, the level whose probability is predicted
    _reference: pd.DataFrame | None  # training rows
    _trees: Imported
    _design: FormulaDesign | None  # None where the trees take the variables as they stand
    transformed: dict[str, str] = field(default_factory=dict)  # by variable, the formula's response and its logs
    spans: dict[str, list[float]] = field(default_factory=dict)  # a variable's least and greatest value in training
    model: ModelInR | None = None

    def __repr__(self) -> str:
        count = self._trees.ensemble.n_trees
        return f"{self.name} model of {listing(self.variables)}: {count:,} trees{_chance(self.outcome)}"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}  # R does not go to another process.

    @property
    def ensemble(self) -> Ensemble | None:
        """The trees, if they take the variables as they stand and know their cover."""
        return self._trees.ensemble if self._design is None and self._trees.counted != 0 else None

    def variables_among(self, columns: list[str]) -> list[str]:
        """The columns that the model uses, of a table that has these."""
        return as_given(self.variables, columns)

    def predict(self, table: Any) -> np.ndarray:
        """One value for each row, in order, as R's ``predict`` gives it on the scale of the response."""
        rows = _rows(table, self.variables)
        if (in_r := self.checked(rows)) is not None:
            warnings.warn(in_r.notes[0], stacklevel=2)
            return in_r.predict(rows)
        seen = self.seen(rows)
        return np.where(self._trees.gaps(seen), np.nan, self._trees.ensemble.predict(seen))

    def seen(self, rows: pd.DataFrame) -> Any:
        """The trees' columns."""
        rows = _rows(rows, self.variables)
        for name in rows.select_dtypes(exclude=["number", "bool"]) if self.name == "lightgbm" else ():
            raise ResidlensError(f"{name!r} holds labels, but lightgbm was given numbers. Give its codes in training.")
        return rows if self._design is None else self._design.seen(rows, self._columns)

    def checked(self, rows: pd.DataFrame) -> ModelInR | None:
        """The model in R, with the reason, if the trees do not give its predictions for these rows."""
        try:
            if self.model is not None and len(rows):
                self._trees.check(self.seen, self.model, rows)
        except guard.MismatchError as error:
            return replace(self.model, notes=[through_predict(error)])  # type: ignore[type-var]
        return None

    @property
    def _columns(self) -> list[str]:
        return list(self._trees.ensemble.features or [])

    @property
    def _levels(self) -> dict[str, list[str]]:
        if self.name == "lightgbm":  # It lists only the codes that it split on.
            return {}
        if self._design is None:
            return {self._columns[place]: known for place, known in self._trees.ensemble.inputs.levels.items()}
        return {
            name: known for one in self._design.columns for name, known in zip(one.factors, one.levels, strict=True)
        }

    def stages(self, rows: pd.DataFrame | None = None) -> Stages:
        """The model in parts, as ``explain`` takes it."""
        if rows is not None and (in_r := self.checked(rows)) is not None:
            return in_r.stages(rows)
        design, names = self._design, self.variables if rows is None else list(rows.columns)
        given = dict(zip(self.variables, names, strict=True))
        if design is None:
            owners = {column: [given[column]] for column in self._columns}
        else:
            owners = {column.name: [given[name] for name in column.variables] for column in design.columns}
        if design is None or design.rotation is None:
            if exact := self._trees.stages(self.seen, [owners[column] for column in self._columns], names):
                return replace(exact, levels=self._levels)
        elif all(len(found) == 1 for found in owners.values()):
            reference = None if self._reference is None else self._complete(self._reference, design)
            rotation, single = design.whole_rotation(self._columns), [name for (name,) in owners.values()]
            return Stages(
                self._trees.ensemble, self._unrotated, single, rotation, reference, counted=self._trees.counted
            )
        alone = replace(self, model=None)
        reference = _predictable(alone, self._reference)
        return Stages(alone.predict, as_frame, names, reference=reference, notes=[_NO_ONE_OWNER])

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


def described(parts: dict[str, Any]) -> TreesFromR | ModelInR:
    """The model that ``describe_model`` in ``models.R`` describes."""
    in_r = ModelInR(
        parts["name"],
        list(parts["variables"]),
        parts.get("outcome"),
        parts.get("reference"),
        parts["predict"],
        parts.get("transformed") or {},
        parts.get("spans") or {},
        _optional=list(parts.get("optional") or []),
        _levels={name: np.atleast_1d(known).tolist() for name, known in (parts.get("levels") or {}).items()},
    )
    trees = _imported(parts["trees"]) if parts.get("trees") else None
    if trees is None:
        return in_r
    if parts.get("design") and (model := _without_r(in_r, trees, parts["design"])):
        return model
    if not parts.get("prepare"):
        return in_r
    in_r, training = replace(in_r, _prepare=parts["prepare"]), parts.get("training")
    if trees.counted == 0 and training is None and in_r._reference is not None:
        training = parts["prepare"](in_r._reference)
    trees = _counted(trees, None if training is None else training.to_numpy(float))
    return replace(in_r, _trees=trees)


def _without_r(in_r: ModelInR, trees: Imported, parts: dict[str, Any]) -> TreesFromR | ModelInR | None:
    """The trees behind their design, if it has their columns. If they do not predict as R does, R's model."""
    ensemble, rows = trees.ensemble, in_r._reference
    design = FormulaDesign.of(parts, undefined=np.inf if trees.library == "gbm" else np.nan)
    columns, names = {column.name: column for column in design.columns}, list(ensemble.features or [])
    if not set(names) <= {*columns, *design.components}:
        return None
    if trees.counted == 0 and rows is not None:
        trees = _counted(trees, design.seen(rows, names))
    labelled = ensemble.inputs.levels.keys() if ensemble.inputs.arrays_hold_codes else set()
    factors = {place for place, column in enumerate(design.columns) if column.factors}
    unchanged = all(column.unchanged for column in design.columns) and factors == labelled and not design.steps
    kept = None if rows is None else sample_rows(rows, _STORED_ROWS, 0)
    model = TreesFromR(in_r.name, in_r.variables, in_r.outcome, kept, trees, design, in_r.transformed, in_r.spans, in_r)
    if unchanged and list(columns) == names and len(names) == len(in_r.variables):
        inputs = replace(ensemble.inputs, names=[column.variables[0] for column in design.columns])
        trees = replace(trees, ensemble=replace(trees.ensemble, inputs=inputs))
        model = replace(model, _reference=None, _trees=trees, _design=None)
        if rows is None:
            rows = guard.labelled(guard.probe(ensemble), {at: inputs.levels[at] for at in labelled}, inputs.names)
    return model if rows is None else model.checked(rows) or model


def _counted(trees: Imported, training: np.ndarray | None) -> Imported:
    if trees.counted != 0 or training is None:
        return trees
    training = training[~trees.gaps(training)]
    return replace(trees, ensemble=trees.ensemble.counted(training), counted=len(training))


def _imported(parts: dict[str, Any]) -> Imported | None:
    """The trees that ``trees.R`` describes, unless they are of a kind that has no ensemble."""
    library = parts["library"]
    if library == "gbm":
        ends = np.cumsum(parts["sizes"]).tolist()
        trees = [[part[start:end] for part in parts["parts"]] for start, end in zip([0, *ends], ends, strict=False)]
        fields = {name: value for name, value in parts.items() if name not in ("library", "sizes", "parts")}
        return Imported(from_gbm(trees, **fields), library)
    if library == "forest":
        ensemble = from_forest(*(parts[name] for name in ("nodes", "sizes", "names", "levels", "unordered")))
        return Imported(ensemble, library, parts["takes_gaps"], None if "cover" in parts["nodes"] else 0)
    if library == "xgboost":
        learner = json.loads(parts["json"])["learner"]
        found = None if xgb.obstacle_in(learner) else xgb.from_learner(learner, stop_early=True)
    else:
        found = None if lgb.obstacle_in(parts["text"]) else lgb.from_text(parts["text"])
    if found is None:
        return None
    return Imported(replace(found, inputs=replace(found.inputs, names=parts["names"])), library)
