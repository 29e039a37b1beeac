"""R's formula coding and caret's preprocessing, done without R. ``design.R`` describes them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlens.storage.stored import Stored
from residlens.table.values import label_text
from residlens.trees.rows import TreeInputs

_BINARY: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_UNARY: dict[str, Any] = {"+": np.positive, "-": np.negative} | {
    name: getattr(np, name) for name in ("log", "log10", "log2", "log1p", "exp", "sqrt", "abs", "sin", "cos")
}
_WRITTEN_BY_R = re.compile(r"TRUE|FALSE|-?\d(\.\d+)?e[+-]\d+|-?\d+\.\d*[1-9]")  # as factor() labels a value


def _box_cox(x: np.ndarray, power: float) -> np.ndarray:
    return np.log(x) if power == 0 else (x**power - 1) / power


def _yeo_johnson(x: np.ndarray, power: float) -> np.ndarray:
    above, below = (0 if abs(one) < 0.001 else one for one in (power, 2 - power))  # The recipes package's tolerance.
    return np.where(x >= 0, _box_cox(1 + x, above), -_box_cox(1 - x, below))


_STEPS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "box_cox": _box_cox,
    "yeo_johnson": _yeo_johnson,
    "manly": lambda x, rate: x if rate == 0 else (np.exp(rate * x) - 1) / rate,
    "subtract": np.subtract,
    "divide": np.divide,
    "fill": lambda x, value: np.where(np.isnan(x), value, x),
}


def _variable(table: pd.DataFrame, name: str, levels: list[str] | None = None) -> np.ndarray:
    """A column's numbers, or the codes of its labels among ``levels``."""
    if not levels:
        return TreeInputs(1, [name]).match(table)[0].astype(float)
    ours = _our_spellings(levels)
    if ours and table[name].dtype.kind == "f":  # R's labels keep 15 digits.
        table = table[name].map({one: float(f"{one:.15g}") for one in table[name].dropna().unique()}).to_frame()
    known = ours | {level: code for code, level in enumerate(levels)}
    places = TreeInputs(1, [name], {0: list(known)}).match(table)[0]
    return np.array([*known.values(), np.nan])[np.nan_to_num(places, nan=-1).astype(int)]


def _our_spellings(levels: list[str]) -> dict[str, int]:
    """The codes of levels that R made from values: it writes 100000 as 1e+05, and True as TRUE."""
    return {
        level.title() if level.isalpha() else label_text(float(level)): code
        for code, level in enumerate(levels)
        if _WRITTEN_BY_R.fullmatch(level)
    }


def _evaluate(tree: Any, table: pd.DataFrame) -> Any:
    if not isinstance(tree, list):
        return _variable(table, tree) if isinstance(tree, str) else tree
    operands = [_evaluate(operand, table) for operand in tree[1:]]
    return (_BINARY if len(operands) == 2 else _UNARY)[tree[0]](*operands)


def _names_in(tree: Any) -> list[str]:
    if isinstance(tree, list):
        return [name for operand in tree[1:] for name in _names_in(operand)]
    return [tree] if isinstance(tree, str) else []


@dataclass(frozen=True, eq=False)
class FormulaColumn(Stored):
    """The product of ``numbers``, and of the entry in ``table`` for the levels of ``factors``, the first fastest."""

    name: str
    numbers: list[Any]  # each a variable's name, a number, or [operation, *operands]
    factors: list[str]
    levels: list[list[str]]
    table: np.ndarray

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.factors, *(name for tree in self.numbers for name in _names_in(tree))]))

    @property
    def unchanged(self) -> bool:
        """Whether it is one variable as it stands: its numbers, or its levels' codes."""
        if self.factors:
            alone = not self.numbers and len(self.factors) == 1 and not _our_spellings(self.levels[0])
            return alone and np.array_equal(self.table, range(len(self.table)))
        return len(self.numbers) == 1 and isinstance(self.numbers[0], str)

    def gaps(self, rows: pd.DataFrame) -> np.ndarray:
        """Where a variable is missing, or has a new label."""
        levels = dict(zip(self.factors, self.levels, strict=True))
        return np.isnan([_variable(rows, name, levels.get(name)) for name in self.variables]).any(axis=0)

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        place, stride = np.zeros(len(rows)), 1
        for name, levels in zip(self.factors, self.levels, strict=True):
            place, stride = place + stride * _variable(rows, name, levels), stride * len(levels)
        values = np.append(self.table, np.nan)[np.nan_to_num(place, nan=-1).astype(int)]
        for tree in self.numbers:
            values = values * _evaluate(tree, rows)
        return values


@dataclass(frozen=True, eq=False)
class FormulaDesign(Stored):
    """Coded columns, the steps that are applied to them, and the PCA of those named in ``rotated``."""

    columns: list[FormulaColumn]
    steps: list[list[Any]]  # each [operation, columns, a value for each]
    rotated: list[str]
    rotation: np.ndarray | None
    undefined: (
        float  # what the trees take for a term like log(-1): NaN if it is missing to them, but gbm sends it right
    )

    @classmethod
    def of(cls, described: dict[str, Any], undefined: float) -> "FormulaDesign":
        """From what ``design.R`` gives, in which an empty list cannot be told from an empty dict."""
        columns = [
            FormulaColumn(one["name"], list(one["numbers"]), list(one["factors"]), list(one["levels"]), one["table"])
            for one in described["columns"]
        ]
        pca = described["pca"] or {"inputs": [], "rotation": None}
        return cls(columns, list(described["steps"]), pca["inputs"], pca["rotation"], undefined)

    def prepared(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each column, as it stands before any PCA."""
        with np.errstate(all="ignore"):
            found = {column.name: column.values(rows) for column in self.columns}
            for operation, names, values in self.steps:
                for name, value in zip(names, values, strict=True):
                    found[name] = _STEPS[operation](found[name], value)
        return found

    def seen(self, rows: pd.DataFrame, names: list[str]) -> np.ndarray:
        """The model's own columns, of those ``names``."""
        found = self.prepared(rows)
        if self.rotation is not None:
            # Summed in order, so that a row's scores do not depend on which rows come with it.
            scores = sum(found[name][:, None] * row for name, row in zip(self.rotated, self.rotation, strict=True))
            found |= dict(zip(self.components, np.transpose(scores), strict=True))
        seen = np.array([found[name] for name in names]).T
        for place in np.flatnonzero(np.isnan(seen).any(axis=0)):
            sources = self.rotated if names[place] in self.components else [names[place]]
            gaps = np.any([column.gaps(rows) for column in self.columns if column.name in sources], axis=0)
            seen[np.isnan(seen[:, place]) & ~gaps, place] = self.undefined
        return seen

    @property
    def components(self) -> list[str]:
        return [] if self.rotation is None else [f"PC{number + 1}" for number in range(self.rotation.shape[1])]

    def whole_rotation(self, names: list[str]) -> np.ndarray:
        """From every prepared column to the model's ``names``. A column outside the PCA passes through."""
        own = [column.name for column in self.columns]
        matrix = pd.DataFrame(np.equal.outer(np.array(own), np.array(names)).astype(float), own, names)
        matrix[self.components] = 0.0
        matrix.loc[self.rotated, self.components] = self.rotation
        return matrix.to_numpy()
