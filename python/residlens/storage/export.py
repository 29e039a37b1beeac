"""Tables and summaries as CSV and JSON, for other programs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = r"^(?:[\t\r]|\s*(?:[=@]|[+-](?![\d.]+(?:e[+-]?\d+)?$)))"


def _inert(labels: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    codes, distinct = pd.factorize(labels)
    text = pd.Series([str(label) for label in distinct], dtype=object)
    if len(text):
        text = text.mask(text.str.contains(_FORMULA), "'" + text)
    return pd.Series(np.append(text.to_numpy(dtype=object), "")[codes], index=labels.index)


def write_csv(frame: pd.DataFrame, path: Path, *, append: bool = False) -> None:
    """Write the columns of ``frame`` as UTF-8, without its index. ``append`` adds rows and no header."""
    safe = pd.DataFrame(
        {
            place: column if column.dtype.kind in "biufmM" else _inert(column)
            for place, (_, column) in enumerate(frame.reset_index(drop=True).items())
        }
    )
    safe.columns = pd.Index(_inert(pd.Series(list(frame.columns), dtype=object)))
    safe.to_csv(path, index=False, header=not append, mode="a" if append else "w", lineterminator="\n")


def plain(value: Any) -> Any:
    """``value`` as JSON's types. A table becomes a list of rows, and a number that is not finite becomes null."""
    if isinstance(value, pd.DataFrame):
        named = any(name is not None for name in value.index.names)
        return plain(value.reset_index(drop=not named).to_dict("records"))
    if isinstance(value, dict | pd.Series):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [plain(item) for item in value]
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if value is None or isinstance(value, bool | int | str):
        return value
    return None if value is pd.NA or value is pd.NaT else str(value)


def write_json(summary: dict[str, Any], path: Path) -> None:
    """Write a summary as strict JSON."""
    path.write_text(json.dumps(plain(summary), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
