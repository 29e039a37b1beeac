"""The one report template: findings first, then sections of text, figures and tables, then the settings."""

import base64
import io
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

import residlens
from residlens.progress import progress
from residlens.report.style import Plot, draw
from residlens.report.words import number

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost", "xgboost-cpu", "numba", "optuna")
_MOST_TABLE_ROWS = 120
_DOTS_PER_INCH = 140


@dataclass(frozen=True)
class Figure:
    """A plot of ``result`` with its caption. ``options`` go to the plot."""

    result: Any
    plot: Plot
    caption: str
    options: dict[str, Any] = field(default_factory=dict)
    tag: ClassVar[str] = "figure"


@dataclass(frozen=True)
class Table:
    """A table with its caption. A named index is shown as the first column."""

    frame: pd.DataFrame
    caption: str = ""
    tag: ClassVar[str] = "table"


@dataclass(frozen=True)
class Section:
    """A titled run of paragraphs (plain strings), figures and tables."""

    title: str
    blocks: Sequence[str | Figure | Table]


@dataclass(frozen=True)
class Page:
    """A report. All of its text is escaped: none of it is read as HTML."""

    title: str
    subtitle: str
    findings: Sequence[str]
    sections: Sequence[Section]
    settings: dict[str, Any]


def render(page: Page) -> str:
    """The page as self-contained HTML, with no script and no outside resource."""
    import jinja2

    source = Path(__file__).with_name("template.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    figures = sum(isinstance(block, Figure) for section in page.sections for block in section.blocks)
    with progress("Drawing the report", figures) as advance:

        def picture(figure: Figure) -> str:
            advance(1)
            return _picture(figure)

        return template.render(page=page, picture=picture, cells=_cells, text=_text, versions=_versions())


def _picture(figure: Figure) -> str:
    ax = draw(figure.plot, figure.result, window=False, **figure.options)
    file = io.BytesIO()
    ax.figure.savefig(file, format="png", dpi=_DOTS_PER_INCH, pil_kwargs={"compress_level": 3})  # type: ignore[union-attr]
    return base64.b64encode(file.getvalue()).decode()


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(item)}" for key, item in value.items()) or "none"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return number(value)
    return "none" if value is None else str(value)


def _cells(frame: pd.DataFrame) -> dict[str, Any]:
    shown = frame.head(_MOST_TABLE_ROWS)
    if any(name is not None for name in frame.index.names):
        shown = shown.rename(index=str).reset_index(allow_duplicates=True)
    return {
        "names": [str(name) for name in shown.columns],
        "numeric": [kind.kind in "iuf" for kind in shown.dtypes],
        "rows": [[_text(value) for value in row] for row in shown.itertuples(index=False)],
        "hidden": len(frame) - len(shown),
    }


def _versions() -> str:
    found = [f"residlens {residlens.__version__}", f"Python {platform.python_version()}"]
    for name in _LIBRARIES:
        found += [f"{name} {library.version}" for library in metadata.distributions(name=name)][:1]
    return ", ".join(found)
