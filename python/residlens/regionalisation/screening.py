"""What each column may hold and how it is transformed: learned once, then applied to every row alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from residlens.errors import ResidlensError, listing, nearest
from residlens.storage.stored import Stored
from residlens.table.columns import matching
from residlens.table.sentinels import DOUBTFUL, SENTINELS, find_sentinels
from residlens.table.values import categories, is_numeric, measurements, spread_rows

_FILL_VALUE = 1e19  # NetCDF's and GDAL's lie beyond this.
_SKEWED = 0.5


@dataclass(frozen=True, eq=False)
class Attribute(Stored):
    """One column. Its sentinels are fixed here, so that a row's fate never depends on the rows that come with it."""

    name: str
    numeric: bool = True
    levels: list[str] | None = None  # None accepts any label.
    sentinels: list[float] = field(default_factory=list)
    above: float = -np.inf
    log: bool = False
    low: float = -np.inf  # the range at the gauges, before any log
    high: float = np.inf

    def read(self, column: pd.Series) -> tuple[np.ndarray | pd.Categorical, dict[str, np.ndarray]]:
        """The values, and which rows have each fault."""
        if not self.numeric:
            labels = categories(column)
            known = labels if self.levels is None else labels.set_categories(self.levels)
            return known, {"is missing": pd.isna(labels), "has a label not seen at the gauges": pd.isna(known)}
        values = _numbers(column, self.name)
        coded = np.isin(np.clip(values, -1e9, 1e9).astype(np.float32), np.array(self.sentinels, np.float32))
        return values, {
            "is missing": np.isnan(values),
            "is infinite": np.isinf(values),
            "is a sentinel": coded | (np.abs(values) > _FILL_VALUE),
            f"is at or below {self.above:g}": values <= self.above,
            "is not positive, so has no log": self.log & (values <= 0),
        }

    def forward(self, values: np.ndarray) -> np.ndarray:
        """From the column's units to the model's scale."""
        return np.log(values) if self.log else values

    def back(self, values: np.ndarray) -> np.ndarray:
        """From the model's scale to the column's units."""
        return np.exp(values) if self.log else values


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return measurements(column, name, [])


def learn_attribute(column: pd.Series, name: str, above: float) -> Attribute:
    """A code is a sentinel if it is one in ``column``, or would be if it turned up there."""
    if not is_numeric(column):
        return Attribute(name, numeric=False)
    values = _numbers(column, name)
    coded = find_sentinels(values)[0]
    rest = values[~coded & np.isfinite(values)]
    some = np.sort(rest)[spread_rows(len(rest))]
    possible = [code for code in (*SENTINELS, *DOUBTFUL) if code not in rest]
    codes = {code for code in possible if find_sentinels(np.append(some, code))[0][-1]}
    return Attribute(name, sentinels=sorted(map(float, codes | set(values[coded]))), above=above)


def screen(attributes: Sequence[Attribute], table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Categorical]:
    """The attributes' values, by position; and each row's first fault, which is missing where it has none."""
    values, reasons, fault = {}, list[str](), np.full(len(table), -1)
    for attribute in attributes:
        values[attribute.name], faults = attribute.read(table[_column(table, attribute.name, attributes)])
        for words, rows in faults.items():
            fault[rows & (fault < 0)] = len(reasons)
            reasons.append(f"{attribute.name} {words}")
    return pd.DataFrame(values, index=range(len(table))), pd.Categorical.from_codes(fault, reasons)


def _column(table: pd.DataFrame, name: str, attributes: Iterable[Attribute]) -> str:
    found = matching(table.columns, name)
    if len(found) != 1:
        raise ResidlensError(
            f"The table must have one column {name!r}, but has {listing(found) or 'none'}."
            f"{'' if found else nearest(name, table.columns)} The model uses {listing(a.name for a in attributes)}."
        )
    return found[0]


def transformed(attributes: Iterable[Attribute], values: pd.DataFrame) -> pd.DataFrame:
    """Faultless rows as the model takes them."""
    return values.assign(**{one.name: one.forward(values[one.name].to_numpy()) for one in attributes if one.log})


def _skewness(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(np.mean((centred / centred.std()) ** 3)) if np.ptp(values) > 0 else 0.0


def wants_log(values: np.ndarray) -> bool:
    """Whether values are positive and skewed, and their logs less so."""
    if not len(values) or values.min() <= 0:
        return False
    return _skewness(values) > max(_SKEWED, abs(_skewness(np.log(values))))


def target_wants_log(target: np.ndarray, predictors: pd.DataFrame) -> bool:
    """As ``wants_log``; or else whether a linear model is likelier in logs (Box and Cox 1964).

    With y and g log y as responses, where g is y's geometric mean, the log-likelihoods differ by n/2 log(RSS ratio).
    Logs must win by 2.
    """
    if target.min() <= 0 or wants_log(target):
        return bool(target.min() > 0)
    numbers = predictors.select_dtypes("number")
    X = np.column_stack([np.ones(len(target)), (numbers - numbers.mean()) / numbers.std().replace(0, 1)])
    logs = np.log(target)
    both = np.column_stack([target, logs * np.exp(logs.mean())])
    plain, logged = np.sum((both - X @ np.linalg.lstsq(X, both)[0]) ** 2, axis=0)
    return bool(len(target) > 2 * X.shape[1] and logged < plain * np.exp(-4 / len(target)))
