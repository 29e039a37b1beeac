"""A model's predictions, shared out among the variables that own its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from residlens import trees
from residlens.errors import ResidlensError
from residlens.explain.agnostic import BACKGROUND_ROWS, by_donors, shapley_values
from residlens.storage.stored import Stored
from residlens.trees.sources import importer_of

_MOST_SLOPE_ROWS = 500

Columns: TypeAlias = np.ndarray | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Attribution(Stored):
    """``baseline + values(columns).sum(axis=1)`` is the model's prediction, on the scale of its margin.

    With a ``rotation``, the model sees ``columns @ rotation``, and its SHAP values are mapped back additively.
    """

    names: list[str]
    owner: np.ndarray  # of each column, as a position in names
    ensemble: trees.Ensemble | None
    background: Any  # rows as the model sees them; None for trees, which carry their own
    seed: int
    baseline: float = 0.0
    rotation: np.ndarray | None = None
    slopes: np.ndarray | None = None  # of each component's SHAP values on its scores
    model: Any = None

    def seen(self, columns: Columns) -> Columns:
        """The columns as the model takes them."""
        return columns if self.rotation is None else np.asarray(columns, dtype=float) @ self.rotation

    def predict(self, seen: Columns) -> np.ndarray:
        """The model's prediction, or a tree model's margin."""
        if self.ensemble is not None:
            return self.ensemble.predict(seen, margin=True)
        if self.model is None:
            raise ResidlensError(
                "Only tree models are kept in a saved result. Fit this one again to use it on new rows."
            )
        return predictions(self.model, seen)

    def values(self, columns: Columns, seen: Columns | None = None) -> np.ndarray:
        """Rows x names. ``seen`` is what the model makes of the columns, where it does its own rotating."""
        given = self.seen(columns)
        seen = given if seen is None else seen
        if self.rotation is None:
            found = self.shap(seen, self.owner)
            return np.pad(found, ((0, 0), (0, len(self.names) - found.shape[1])))
        # phi_j = sum_i b_i V_ji z_j + V_ji^2 (p_i - b_i s_i): the linear part goes back exactly, the rest by loading.
        bent = self.shap(seen, np.arange(seen.shape[1])) - self.slopes * given
        by_column = np.asarray(columns, dtype=float) * (self.rotation @ self.slopes) + bent @ (self.rotation**2).T
        return by_column @ np.eye(len(self.names))[self.owner]

    def shap(self, seen: Columns, group: np.ndarray) -> np.ndarray:
        """SHAP values of what the model sees, summed by group."""
        if self.ensemble is not None:
            return self.ensemble.shap(seen, groups=group)
        if (weights := self.linear_weights(seen)) is not None:
            shift = np.asarray(seen, dtype=float) - np.asarray(self.background, dtype=float).mean(axis=0)
            return shift * weights @ np.eye(group.max() + 1)[group]
        mixed = by_donors(self.predict, seen, self.background, group)
        return shapley_values(mixed, len(seen), len(self.background), group.max() + 1, self.seed)

    def linear_weights(self, seen: Columns) -> np.ndarray | None:
        """The model's ``coef_``, if they give its predictions: Shapley values then have a closed form."""
        weights = np.ravel(getattr(self.model, "coef_", []))
        if len(weights) != seen.shape[1] or not _all_numbers(seen):
            return None
        predicted = self.predict(seen) - self.baseline
        shift = np.asarray(seen, dtype=float) - np.asarray(self.background, dtype=float).mean(axis=0)
        return weights if np.abs(shift @ weights - predicted).max() <= 1e-9 * np.abs(predicted).max() else None


def _all_numbers(columns: Columns) -> bool:
    return all(dtype.kind in "biuf" for dtype in pd.DataFrame(columns[:1]).infer_objects().dtypes)


def attribute(
    model: Any,
    reference: Columns,
    owners: Sequence[str],
    *,
    rotation: np.ndarray | None = None,
    seed: int = 0,
    seen: Columns | None = None,
) -> Attribution:
    """Prepare to explain a model. ``reference`` holds typical rows, and ``owners`` names each column's variable.

    ``seen`` is what the model makes of the reference, where it does its own rotating.
    """
    owner, names = pd.factorize(np.array(owners, dtype=object))
    ensemble = trees.from_model(model) if trees.supports(model) else None
    if len(reference) < 2 and (ensemble is None or rotation is not None):
        raise ResidlensError("This model's contributions are relative to typical rows. Give some with background=.")
    made = Attribution(list(names), owner, ensemble, None, seed, rotation=rotation, model=None if ensemble else model)

    def typical(most: int) -> Columns:
        return made.seen(sample_rows(reference, most, seed)) if seen is None else sample_rows(seen, most, seed)

    if ensemble is not None:
        made = replace(made, baseline=ensemble.baseline)
    else:
        background = typical(BACKGROUND_ROWS)
        made = replace(made, background=background, baseline=float(made.predict(background).mean()))
        if made.linear_weights(background) is not None:  # Then only the mean matters, and that of all rows is known.
            centre = np.asarray(reference if seen is None else seen, dtype=float).mean(axis=0, keepdims=True)
            centre = made.seen(centre) if seen is None else centre
            background = pd.DataFrame(centre, columns=background.columns) if hasattr(background, "columns") else centre
            made = replace(made, background=background, baseline=float(made.predict(background)[0]))
    if rotation is None:
        return made
    scores = np.asarray(sample_rows(reference, _MOST_SLOPE_ROWS, seed), dtype=float) @ rotation
    values = made.shap(typical(_MOST_SLOPE_ROWS), np.arange(scores.shape[1]))
    centred = scores - scores.mean(axis=0)
    moment, spread = (centred * values).sum(axis=0), (centred**2).sum(axis=0)
    return replace(made, slopes=np.divide(moment, spread, out=np.zeros_like(moment), where=spread > 0))


def predictions(model: Any, rows: Columns) -> np.ndarray:
    """One finite number for each row, from an estimator or a function. A classifier gives its second class's chance."""
    try:
        if (classes := len(getattr(model, "classes_", ()))) > 2:
            raise ResidlensError(f"The model has {classes} classes. Pass a function that gives the probability of one.")
        if importer := importer_of(model):
            values = np.asarray(importer.own_predict(model, rows))
        elif hasattr(model, "predict_proba") and classes == 2:
            values = np.asarray(model.predict_proba(rows)[:, 1])
        else:
            values = np.asarray(model.predict(rows) if hasattr(model, "predict") else model(rows))
    except ResidlensError:
        raise
    except Exception as error:  # Each library has errors of its own.
        reason = str(error).partition("\n")[0]
        raise ResidlensError(
            f"The model could not predict these rows ({type(error).__name__}: {reason}). "
            "Give a fitted model, and rows that its own predict accepts."
        ) from error
    if values.dtype.kind not in "biuf" or values.size != len(rows):
        raise ResidlensError(
            f"The model must give one number for each of {len(rows):,} rows, but gave {values.dtype} values of shape "
            f"{values.shape}. Pass a function that returns the one quantity to explain."
        )
    if not np.isfinite(values).all():
        raise ResidlensError("The model gave a missing or infinite prediction. Leave out rows that it cannot predict.")
    return values.astype(float).ravel()


def sample_rows(rows: Any, most: int, seed: int) -> Any:
    """At most ``most`` rows of an array or a table, drawn at random and kept in order."""
    if len(rows) <= most:
        return rows
    return rows.take(np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False)), axis=0)
