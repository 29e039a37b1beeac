"""Take a fitted model apart into its preparation, its PCA if it has one, and the learner at its end."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from residlens import trees
from residlens.errors import ResidlensError, listing
from residlens.explain.attribution import predictions
from residlens.trees import lgb
from residlens.trees.guard import MismatchError, telling_rows
from residlens.trees.rows import as_given, codes_of
from residlens.trees.sources import importer_of


@dataclass(frozen=True, eq=False)
class Stages:
    """``final`` predicts from ``prepare(X)``, or from ``prepare(X) @ rotation`` where there is a rotation.

    ``owners`` names the variable behind each prepared column, and ``rotation`` has unit columns. A model of any
    origin can offer these itself, through a method ``stages(rows)``, and its training rows as ``reference``.
    """

    final: Any
    prepare: Callable[[pd.DataFrame], Any]
    owners: list[str]
    rotation: np.ndarray | None = None
    reference: pd.DataFrame | None = None
    scores: Callable[[pd.DataFrame], Any] | None = None  # the components, as the model itself rounds and scales them
    counted: int | None = None  # for trees that record no cover, the training rows that gave it: 0 if none were kept
    notes: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)  # the labels that the model knows, by variable

    @property
    def uncounted(self) -> bool:
        """Whether the trees do not know how many rows went each way."""
        return self.counted == 0

    def seen(self, rows: pd.DataFrame, prepared: Any) -> Any:
        """What ``final`` is given for these rows."""
        if self.scores is not None:
            return self.scores(rows)
        return prepared if self.rotation is None else np.asarray(prepared, dtype=float) @ self.rotation

    def new_labels(self, rows: pd.DataFrame) -> list[str]:
        """A note on each variable that holds labels which the model never saw."""
        notes = []
        for name, column in rows.select_dtypes(exclude="bool").items():
            if name in self.levels and len(
                new := column[column.notna() & np.isnan(codes_of(column, self.levels[name]))]
            ):
                notes.append(
                    f"In {len(new):,} of {len(rows):,} rows, {name!r} has a label that the model never saw, which "
                    f"counts as missing: {listing(new.unique(), 5)}."
                )
        return notes


def variables(model: Any, columns: Iterable[Any] = ()) -> list[str] | None:
    """The names of the columns that a model was trained on, if it knows them, as ``columns`` spells them."""
    columns = list(map(str, columns))
    if hasattr(model, "variables_among"):
        return model.variables_among(columns)
    if importer := importer_of(model):
        names = importer.names(model)
    elif trees.supports(model):
        names = trees.from_model(model).features
    else:
        known = (getattr(model, name, None) for name in ("feature_names_in_", "feature_names_"))
        names = [str(name) for name in next((one for one in known if one is not None), [])]
        # CatBoost numbers the columns of an array.
        names = None if names == [str(place) for place in range(len(names))] else names
    return as_given(names, columns) if names else None


def take_apart(model: Any, rows: pd.DataFrame, X: Any) -> Stages:
    """A model's stages, checked on ``rows``, which are its variables as they were taken from the user's ``X``."""
    if hasattr(model, "stages"):
        return model.stages(rows)
    given = _as_its_users_do(model, rows, X)
    stages = _of_pipeline(model, given, list(rows.columns))
    if not trees.supports(stages.final):
        return stages
    try:
        final = trees.from_model(stages.final, stages.seen(rows, stages.prepare(rows)))
    except MismatchError as error:
        return Stages(partial(predictions, model), given, stages.owners, notes=[through_predict(error)])
    # An array may hold codes. Of categories that are given as numbers, LightGBM lists only those that it split on.
    is_partial = importer_of(stages.final) is lgb and not final.inputs.arrays_hold_codes
    levels = final.inputs.levels if stages.rotation is None and isinstance(X, pd.DataFrame) and not is_partial else {}
    return replace(stages, final=final, levels={stages.owners[place]: known for place, known in levels.items()})


def refuse_if_rows_interact(predict: Callable[[Any], np.ndarray], rows: Any) -> None:
    """Shapley values mix the rows' values, which makes sense only if each row has a prediction of its own."""
    rows = telling_rows(rows)
    together, half = predict(rows), len(rows) // 2
    try:
        apart = np.concatenate([predict(rows[:half]), predict(rows[half:])]) if half else together
    except ResidlensError:
        return
    if (np.abs(together - apart) > 1e-5 * np.abs(np.nan_to_num(together)).max()).any():
        raise ResidlensError(
            "This model's prediction for a row changes with the rows that come with it, or from call to call, so it "
            "cannot be shared out. A lag, a store or a term such as x - mean(x) does that: make it a column first."
        )


def through_predict(reason: Any) -> str:
    """The note on a tree model whose trees were not used."""
    return f"{reason} So the model's own predict was used."


def _as_its_users_do(model: Any, rows: pd.DataFrame, X: Any) -> Callable[[pd.DataFrame], Any]:
    """How to give a model some rows: as a data frame, unless it was trained on arrays or takes nothing else."""
    is_frame = isinstance(X, pd.DataFrame)
    if variables(model) is not None:
        # In a tree model's array, categories are codes.
        return (lambda table: table) if is_frame or not trees.supports(model) else pd.DataFrame.to_numpy
    if not is_frame or hasattr(model, "n_features_in_") or importer_of(model) or trees.supports(model):
        return pd.DataFrame.to_numpy

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        return table.set_axis(X.columns, axis=1)

    if hasattr(model, "predict"):
        try:
            predictions(model, labelled(rows))
        except ResidlensError:
            return pd.DataFrame.to_numpy
    return labelled


def _of_pipeline(model: Any, given: Callable[[pd.DataFrame], Any], names: list[str]) -> Stages:
    """Scalers and a PCA are looked through. Any other step mixes the variables in ways that only it knows."""
    steps = model.steps if type(model).__name__ == "Pipeline" else []
    steps = [step for _, step in steps if step not in (None, "passthrough")]
    pca = steps[-2] if len(steps) > 1 and type(steps[-2]).__name__ == "PCA" else None
    scalers = steps[: -2 if pca else -1]
    if not steps or not all(type(step).__name__.endswith("Scaler") for step in scalers):
        return Stages(model, given, names)

    def scaled(rows: pd.DataFrame) -> Any:
        columns = given(rows)
        for scaler in scalers:
            columns = scaler.transform(columns)
        return columns

    if pca is None:
        return Stages(steps[-1], scaled, names)
    return Stages(
        steps[-1],
        lambda rows: np.asarray(scaled(rows), dtype=float) - pca.mean_,
        names,
        pca.components_.T / np.linalg.norm(pca.components_.astype(float), axis=1),
        scores=lambda rows: pca.transform(scaled(rows)),
    )
