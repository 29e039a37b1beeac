"""One way to run any model: a plain callable, or one with a fast path for many sets.

A fast model has ``batch(table, time=, site=)``. That returns an object with ``order`` (the table's position of each
step), ``start(sets) -> state`` and ``advance(state, count, steps) -> steps x sets``, which must release the GIL.
A model that finds the time and the site for itself has ``for_roles(time, site)``, to be told which columns GLUE uses.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from residlens.dispatch import LOCAL
from residlens.errors import ResidlensError
from residlens.glue.quantiles import as_numbers
from residlens.glue.record import GlueRecord

_SETS_IN_A_STATE = 1024

Sets = dict[str, np.ndarray]


def sets_of(parameters: pd.DataFrame) -> Sets:
    """Parameter sets as plain arrays by name."""
    return {name: column.to_numpy() for name, column in parameters.items()}


def some(sets: Sets, runs: Any) -> Sets:
    """The sets at the positions ``runs``."""
    return {name: values[runs] for name, values in sets.items()}


def size(sets: Sets) -> int:
    """How many sets there are."""
    return len(next(iter(sets.values())))


class Fast:
    """Runs a model through its fast path."""

    width = 64  # sets in a block, which then stays in the cache until it is scored

    def __init__(self, model: Any, record: GlueRecord) -> None:
        self.batch = model.batch(record.table, time=record.roles.time, site=record.roles.site)
        self.order: np.ndarray = self.batch.order

    def __call__(self, sets: Sets) -> tuple[np.ndarray, dict[int, str]]:
        """A block of rows x runs, and the errors by run."""
        return self.batch.advance(self.batch.start(sets), size(sets), slice(None)), {}

    def stretches(self, sets: Sets, steps: int) -> Iterator[np.ndarray]:
        """All the sets' values for ``steps`` rows at a time, carrying each set's state between stretches."""
        groups = [slice(first, first + _SETS_IN_A_STATE) for first in range(0, size(sets), _SETS_IN_A_STATE)]
        states = [(group, self.batch.start(some(sets, group))) for group in groups]
        buffer = np.empty((min(steps, len(self.order)), size(sets)))

        def fill(stretch: slice, item: tuple[slice, Any]) -> None:
            part = buffer[: stretch.stop - stretch.start, item[0]]
            part[:] = self.batch.advance(item[1], part.shape[1], stretch)

        for first in range(0, len(self.order), steps):
            last = min(first + steps, len(self.order))
            list(LOCAL.map(fill, slice(first, last), states, threads=True))
            yield buffer[: last - first]


class Plain:
    """Calls ``model(parameters, table)`` for each set."""

    width = 1

    def __init__(self, model: Any, record: GlueRecord) -> None:
        site = record.rows["site"].cat.codes.to_numpy()[record.order] if "site" in record.rows else 0 * record.order
        in_time_order = ((np.diff(record.order) > 0) | (np.diff(site) != 0)).all()
        # A model steps down its rows, so it must never see a site's times out of order.
        self.order: np.ndarray = np.sort(record.order) if in_time_order else record.order
        self.model = model.for_roles(record.roles.time, record.roles.site) if hasattr(model, "for_roles") else model
        self.table = record.table.iloc[self.order]

    def __call__(self, sets: Sets) -> tuple[np.ndarray, dict[int, str]]:
        """A block of rows x runs, and the errors by run."""
        block, errors = np.full((len(self.order), size(sets)), np.nan), {}
        for run in range(size(sets)):
            try:
                # A copy, because a model that changes its table must not change the next run's.
                result = self.model({name: float(values[run]) for name, values in sets.items()}, self.table.copy())
                block[:, run] = self._values(result)
            except ResidlensError as error:
                errors[run] = str(error)
            except (Exception, SystemExit) as error:  # Scripts that became models often stop with sys.exit.
                errors[run] = f"{type(error).__name__}: {error}".strip()
        return block, errors

    def _values(self, result: Any) -> np.ndarray:
        if isinstance(result, pd.DataFrame) and "simulated" in result:
            result = result["simulated"]
        values = np.squeeze(as_numbers("the model's values", result, copy=None))
        if values.size != len(self.order) or values.ndim > 1:
            raise ResidlensError(
                f"the model returned a {type(result).__name__} of shape {values.shape}, "
                f"not one value for each of {len(self.order):,} rows"
            )
        # A pandas model that sorts or groups its rows returns them under their labels. A plain 0, 1, 2... says nothing.
        labels = self.table.index
        if (
            isinstance(result, pd.Series)
            and result.index.is_unique
            and not result.index.equals(pd.RangeIndex(len(labels)))
        ):
            places = result.index.get_indexer(labels)
            return values[places] if labels.is_unique and (places >= 0).all() else values
        return values


def simulator(model: Any, record: GlueRecord) -> Fast | Plain:
    """The way to run ``model`` on ``record``."""
    if not callable(model):
        raise ResidlensError(
            f"model must be a function of (parameters, table), such as models.pdm, not a {type(model).__name__}."
        )
    return (Fast if hasattr(model, "batch") else Plain)(model, record)
