"""Detection limits: results such as '<0.02', which say only on which side of a limit the true value lies.

A table holds such a result as its limit, with '<' or '>' in a column of remarks beside it.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from residlens.errors import ResidlensError, listing
from residlens.table.columns import words

LIMIT = r"^\s*(?:<=?|>=?|≤|≥)\s*"  # what stands before the number
_MARKS = {
    **dict.fromkeys(("<", "<=", "≤", "nd", "bdl", "<dl", "<lod", "<loq", "<mdl", "<rl", "not detected"), -1),
    **dict.fromkeys((">", ">=", "≥"), 1),
}
_BELOW_IF_TRUE = {"censored", "cen", "cens", "nondetect", "bdl"}
_REMARK_WORDS = _BELOW_IF_TRUE | {"remark", "remarks", "rmk", "r", "cd", "code", "flag", "qualifier", "qual", "sign"}
_SAMPLE = 1000


def remark_name(name: str) -> str:
    """What the column of remarks is called that is made for a column of results."""
    return f"{name}_remark"


def is_non_detect(word: str) -> bool:
    """Whether a word, such as ND, says that a result is below a limit."""
    return _MARKS.get(word.strip().lower()) == -1


def remarks(sides: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """'<' for -1, '>' for +1, and nothing for 0."""
    return pd.array([None, ">", "<"], dtype="string").take(sides)


def sides_of(column: pd.Series) -> np.ndarray | None:
    """-1, 0 or +1 for each row of a column of remarks; None for any other column."""
    if column.dtype.kind in "biuf":
        flagged = bool(_BELOW_IF_TRUE & set(words(str(column.name)))) and column.dropna().isin((0, 1)).all()
        return -column.to_numpy(dtype=float, na_value=0).astype(np.int8) if flagged else None
    if column.dtype.kind != "O" or column.iloc[:_SAMPLE].astype(str).nunique() > _SAMPLE / 10:
        return None
    codes, distinct = pd.factorize(column.astype(str) if column.dtype == object else column)
    # Agencies list several codes in one cell, as in 'A:<'.
    each = [sum(_MARKS.get(code.strip(), 0) for code in re.split("[:,;]", str(cell).lower())) for cell in distinct]
    named = bool(_REMARK_WORDS & set(words(str(column.name))))
    if not any(each) or not (named or any(str(cell).strip() in ("<", ">") for cell in distinct)):
        return None
    return np.sign([*each, 0]).astype(np.int8)[codes]


def without_marks(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """A column of results with '<0.02' as '0.02', and each row's side of its limit."""
    sides = np.zeros(len(column), np.int8)
    if column.dtype.kind != "O":
        return column, sides
    text = column.astype(str)
    found = pc.match_substring_regex(pa.array(text, pa.large_string(), from_pandas=True), LIMIT + r"[-+.\d]")
    if not (marked := np.asarray(found.fill_null(False))).any():
        return column, sides
    sides[marked] = np.where(text[marked].str.contains("[<≤]"), -1, 1)
    return column.astype(object).mask(marked, text.str.replace(LIMIT, "", regex=True).to_numpy(dtype=object)), sides


def remark_columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each column of remarks, with its sides."""
    return {str(name): sides for name, column in table.items() if (sides := sides_of(column)) is not None}


def remark_for(name: str, marked: list[str], columns: list[str]) -> str | None:
    """Which of the ``marked`` columns qualifies ``name``: one that is named after it, or else after no column."""

    def subject(remark: str) -> str | None:
        own, bare = set(words(remark)), [word for word in words(remark) if word not in _REMARK_WORDS]
        others = [other for other in columns if other not in marked]
        exact = [other for other in others if remark == remark_name(other) or (bare and words(other) == bare)]
        loose = [other for other in others if words(other) and set(words(other)) <= own and bare]
        coded = [other for other in others if other.lower().removeprefix("p") == remark.lower().removeprefix("r")]
        found = exact or loose or coded
        return name if name in found else next(iter(found), None)

    subjects = {remark: subject(remark) for remark in marked}
    fitting = [one for one in marked if subjects[one] == name] or [one for one in marked if subjects[one] is None]
    if len(fitting) > 1 and remark_name(name) not in fitting:
        raise ResidlensError(
            f"Columns {listing(fitting)} all mark detection limits. Rename that of {name!r} to {remark_name(name)!r}."
        )
    return remark_name(name) if remark_name(name) in fitting else next(iter(fitting), None)


def nearest_allowed(reported: np.ndarray, censored: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """The values nearest to ``simulated`` that the results allow: min(simulated, limit) below a limit, max above.

    ``reported`` holds the limit where ``censored`` is not 0. ``simulated`` may have a leading axis of runs.
    """
    return np.where(censored * (simulated - reported) > 0, simulated, reported)


def censoring_note(name: str, censored: np.ndarray) -> str:
    """How many results lie beyond a limit, and how they count."""
    counts = {side: np.count_nonzero(censored == sign) for side, sign in (("below", -1), ("above", 1))}
    said = " and ".join(f"{count:,} {side} a limit" for side, count in counts.items() if count)
    return (
        f"Column {name!r} has censored results: {said}. "
        "On those rows, only the part of a simulation that lies beyond the limit counts as error."
    )
