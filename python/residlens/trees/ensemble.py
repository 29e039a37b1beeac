"""A tree ensemble from any library."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from residlens.errors import ResidlensError, one_of
from residlens.storage.stored import Stored
from residlens.trees.nodes import Nodes
from residlens.trees.rows import BLOCK, TreeInputs

if TYPE_CHECKING:
    from residlens.trees.predict import Predictor
    from residlens.trees.treeshap import Paths

_MOST_GROUPS = 1000  # Or the number of columns, if that is more.
_MOST_INTERACTION_GIB = 4
_COUNTED_ROWS = 31 * BLOCK
_WORKING_ROWS = 3 * BLOCK  # Even one row needs a whole block, and its copies.


def _logistic(margin: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -margin))


_INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda margin: margin,
    "log": np.exp,
    "logit": _logistic,
    "half_logit": lambda margin: _logistic(2 * margin),
}


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble(Stored):
    """Trees whose leaves add up, with ``intercept``, to a margin. The margin is ``link`` of the prediction.

    ``X`` is an array, or a DataFrame whose columns are matched by name and whose categories are matched by label.
    """

    nodes: Nodes
    inputs: TreeInputs
    intercept: float = 0.0
    link: str = "identity"

    def __post_init__(self) -> None:
        object.__setattr__(self, "link", one_of("link", self.link, _INVERSE_LINKS))
        if self.nodes.column.max(initial=-1) >= self.inputs.count:
            raise ResidlensError(f"The model is damaged: it splits on more than its {self.inputs.count} columns.")

    def __repr__(self) -> str:
        return f"Ensemble({self.n_trees:,} trees, {self.inputs.count:,} columns, {self.link} link)"

    @property
    def n_trees(self) -> int:
        return len(self.nodes.starts) - 1

    @property
    def features(self) -> list[str] | None:
        """The columns' names, or None if the model was trained without any."""
        return self.inputs.names

    @property
    def baseline(self) -> float:
        """The mean margin over the training rows, by the weights that the trees recorded."""
        return self.intercept + self._paths.mean

    def predict(self, X: Any, *, margin: bool = False) -> np.ndarray:
        """A prediction for each row; a classifier's is the probability of its second class.

        ``margin=True`` gives the sum of the trees, before the link is undone.
        """
        columns = self.inputs.match(X)
        total = np.empty(len(columns[0]))
        self.inputs.fill(self._predictor.sum_of_trees, columns, total[:, None], "Predicting")
        total += self.intercept
        return total if margin else self.response(total)

    def response(self, margin: np.ndarray) -> np.ndarray:
        """The prediction for a margin."""
        return _INVERSE_LINKS[self.link](margin)

    def walk(self, X: Any) -> np.ndarray:
        """The margins of a few rows, without laying the trees out for many."""
        from residlens.trees.predict import Predictor

        columns = self.inputs.match(X)
        chunk = self.inputs.chunk(columns, 0, rows := len(columns[0]))[:, :rows]
        return self.intercept + Predictor(self.nodes, scan=False).sum_of_trees(np.ascontiguousarray(chunk))[0]

    def counted(self, X: Any) -> "Ensemble":
        """The same trees, with the rows of ``X`` in place of the training weights behind ``shap`` and ``baseline``."""
        from residlens.trees.predict import Predictor

        columns, walker, visits = (
            self.inputs.match(X),
            Predictor(self.nodes, scan=False),
            np.zeros(len(self.nodes.value)),
        )
        for start in range(0, len(columns[0]), _COUNTED_ROWS):
            size = min(_COUNTED_ROWS, len(columns[0]) - start)
            visits += walker.visits(self.inputs.chunk(columns, start, size), size)
        return replace(self, nodes=self.nodes.covered(visits))

    def shap(self, X: Any, groups: Any = None) -> np.ndarray:
        """Exact path-dependent SHAP values, rows x columns, on the scale of the margin.

        ``baseline + shap(X).sum(axis=1)`` is ``predict(X, margin=True)``. ``groups`` gives each of the model's
        columns a group number from 0; the result is then rows x groups, summed without holding the wide array.
        """
        columns, group, paths = self.inputs.match(X), self._group_numbers(groups), self._paths
        values = np.empty((len(columns[0]), group.max() + 1))
        self.inputs.fill(lambda chunk: paths.shap(chunk, group), columns, values, "SHAP values")
        return values

    def interactions(self, X: Any, groups: Any = None) -> np.ndarray:
        """SHAP interaction values, rows x groups x groups. Summed over the last axis, they are ``shap(X, groups)``.

        A pair's effect is halved between its two cells. The diagonal holds the rest, with pairs inside a group.
        """
        columns, group, paths = self.inputs.match(X), self._group_numbers(groups), self._paths
        rows, width = len(columns[0]), int(group.max()) + 1
        if (gib := (rows + _WORKING_ROWS) * width**2 / 2**27) > _MOST_INTERACTION_GIB:
            raise ResidlensError(
                f"Interactions of {rows:,} rows x {width:,} x {width:,} would take {gib:,.1f} GiB, and the limit is "
                f"{_MOST_INTERACTION_GIB}. Give a sample of the rows, or sum the columns with groups=."
            )
        values = np.empty((rows, width * width))
        self.inputs.fill(lambda chunk: paths.interactions(chunk, group), columns, values, "SHAP interactions")
        return values.reshape(rows, width, width)

    def _group_numbers(self, groups: Any) -> np.ndarray:
        count = self.inputs.count
        numbers = np.arange(count) if groups is None else np.atleast_1d(groups)
        allowed = np.arange(max(count, _MOST_GROUPS))
        if numbers.shape != (count,) or numbers.dtype.kind not in "iuf" or not np.isin(numbers, allowed).all():
            raise ResidlensError(
                f"groups must give each of the model's {count} columns a whole number from 0 to {allowed[-1]:,}, "
                f"not {np.array2string(numbers, threshold=12, separator=', ')}."
            )
        return numbers.astype(np.int64)

    @cached_property
    def _predictor(self) -> "Predictor":
        from residlens.trees.predict import Predictor

        return Predictor(self.nodes)

    @cached_property
    def _paths(self) -> "Paths":
        from residlens.trees.treeshap import Paths

        return Paths(self.nodes)
