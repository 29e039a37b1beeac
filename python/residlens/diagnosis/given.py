"""Error models that we do not fit: one that the user trained on the residual, and a constant."""

from typing import Any

import numpy as np
import pandas as pd

from residlens.diagnosis.error_model import Fit
from residlens.errors import ResidlensError
from residlens.explain import explain
from residlens.explain.stages import variables
from residlens.features.inputs import Inputs
from residlens.table.contract import Run, as_frame
from residlens.table.values import measurements


def fit_from_model(model: Any, table: pd.DataFrame, inputs: Inputs, seed: int) -> Fit:
    """Explain the user's model on the table's own columns. Its skill is unknown: it may have seen these rows."""
    run, table = inputs.run, as_frame(table)
    names = variables(model, table.columns) or run.roles.drivers
    if run.roles.observed in names:
        raise ResidlensError(f"The model uses {run.roles.observed!r}, which gives the residual away. Train it without.")
    rows = table[[name for name in names if name in table]].iloc[run.order[run.paired]].reset_index(drop=True)
    for name in rows.select_dtypes("number"):
        rows[name] = measurements(rows[name], name, [])
    explanation = explain(model, rows, seed=seed)
    if explanation.link != "identity":
        raise ResidlensError(f"The model has a {explanation.link} link, so it is no model of a residual. Use explain.")
    predicted, residual = explanation.predicted.to_numpy(), run.residual[run.paired]
    if np.ptp(predicted) > 0 and np.corrcoef(predicted, residual)[0, 1] < -0.3:
        raise ResidlensError(
            "The model's predictions run against the residual. It may have been trained on observed - simulated: "
            "train it on simulated - observed."
        )
    settings = {"learner": f"the user's {type(model).__name__}", "method": "the model's own", "validation": None}
    return Fit(explanation.contributions, explanation.baseline, predicted, np.nan, settings, notes=explanation.notes)


def constant_fit(inputs: Inputs) -> Fit:
    """The bias alone."""
    residual = inputs.run.residual[inputs.run.paired]
    nothing = pd.DataFrame(0.0, index=range(len(residual)), columns=inputs.coding.names)
    return Fit(nothing, float(residual.mean()), np.full(len(residual), residual.mean()), 0.0, {})


def is_constant(run: Run, residual: np.ndarray) -> bool:
    """Whether a residual varies by no more than the rounding of the run's values."""
    both = np.concatenate([run.observed[run.paired], run.simulated[run.paired]])
    single = np.array_equal(both, both.astype(np.float32))
    return bool(np.ptp(residual) <= 4 * np.finfo(np.float32 if single else float).eps * np.abs(both).max())
