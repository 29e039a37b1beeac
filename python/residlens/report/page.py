"""The one report template: findings first, then sections of text, figures and tables, then the settings."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import residlens
from residlens.errors import ResidlensError
from residlens.report.pictures import drawing
from residlens.report.style import Plot
from residlens.report.timeline import TITLE, Timeline
from residlens.report.timeline.packing import pack
from residlens.report.words import number
from residlens.table.values import label_text

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost", "xgboost-cpu", "numba", "optuna")
_MOST_TABLE_ROWS = 120


@dataclass(frozen=True)
class Figure:
    """A plot of ``result`` with its caption. ``options`` go to the plot."""

    result: Any
    plot: Plot
    caption: str
    options: dict[str, Any] = field(default_factory=dict)
    still: bool = False  # It stands in for the timeline, in print and where scripts are off.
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
    folded: bool = False  # as checks are, until the reader opens it or prints


def explore(stills: Sequence[Figure], *after: str | Figure | Table) -> Section:
    """The section that shows the page's timeline, or else ``stills``."""
    return Section(TITLE, [*(replace(figure, still=True) for figure in stills), *after])


@dataclass(frozen=True)
class Page:
    """A report. All of its text is escaped: none of it is read as HTML."""

    title: str
    subtitle: str
    findings: Sequence[str]
    sections: Sequence[Section]
    settings: dict[str, Any]
    timeline: Timeline | None = None  # for the section that ``explore`` makes


def render(page: Page, sites: Any = None) -> str:
    """The page as self-contained HTML, with no outside resource. ``sites`` come first in its timeline."""
    import jinja2

    asked = [] if sites is None else [label_text(site) for site in np.atleast_1d(np.array(sites, dtype=object))]
    if asked and page.timeline is None:
        raise ResidlensError("This report has no timeline, so it takes no sites.")
    figures = [block for section in page.sections for block in section.blocks if isinstance(block, Figure)]
    with drawing(figures) as pictures:
        packed = page.timeline and pack(page.timeline, asked)
        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template, versions = environment.get_template("template.html"), _versions()
        tools = {"next": next, "cells": _cells, "text": _text}
        return template.render(page=page, packed=packed, explore=TITLE, pictures=pictures, versions=versions, **tools)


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
