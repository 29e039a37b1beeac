"""What the R package calls: any function of the engine, or any method of a result, by its name."""

import dataclasses
import datetime as dt
import inspect
import warnings
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import residlens
from residlens.errors import ResidlensError, listing, nearest, one_of
from residlens.r.columns import Node
from residlens.r.results import object_to_r
from residlens.r.values import counted_from_one, from_r, to_r
from residlens.report.style import Plot, draw
from residlens.result import Result
from residlens.storage.atomic import PathLike, replacing

_DOTS_PER_INCH = 200


def call(name: str, positional: Node, named: Node) -> Node:
    """Answer with a value or an error, and the warnings. A name like ``.predict`` is a method of the first argument."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            arguments = [_argument(value) for value in from_r(positional)]
            options = {option: _argument(value) for option, value in from_r(named).items()}
            function = _method(arguments.pop(0), name[1:]) if name[0] == "." else attrgetter(name)(residlens)
            _refuse_unknown(options, function)
            answer = {"value": to_r(function(*arguments, **options), object_to_r)}
        except ResidlensError as error:
            answer = {"error": str(error)}  # type: ignore[dict-item]
    return answer | {"warnings": list(dict.fromkeys(str(one.message) for one in caught))}


def _argument(value: Any) -> Any:
    """R writes 8 for the integer, and a message must count rows as R does."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return counted_from_one(value) if isinstance(value, pd.DataFrame) else value


def _method(owner: Any, name: str) -> Any:
    if not hasattr(owner, name) or isinstance(owner, pd.DataFrame | str | dict | list):
        raise ResidlensError(f"{name} does not apply to a {type(owner).__name__}. Check the first argument.")
    return getattr(owner, name)


def _refuse_unknown(options: dict[str, Any], function: Any) -> None:
    known = inspect.signature(function).parameters
    if any(one.kind is one.VAR_KEYWORD for one in known.values()):
        return
    for option in options:
        if option not in known:
            allowed = [name for name, one in known.items() if one.default is not one.empty]
            rest = f"The options are {listing(allowed, 40)}." if allowed else "This call has none."
            raise ResidlensError(f"There is no option {option!r}.{nearest(option, allowed)} {rest}")


def fetch(name: str) -> Any:
    """Something of the engine's that is no function, such as ``demo.model``."""
    return attrgetter(name)(residlens)


def described(parts: dict[str, Any], /) -> Any:
    """A fitted model, from R's description of it. Only jobs that have one import its code."""
    from residlens.r import models

    return models.described(parts)


def configured(model: Any, /, **changes: Any) -> Any:
    """A copy of a process model, with these changes."""
    if hasattr(model, "configure"):
        return model.configure(**changes)
    _refuse_unknown(changes, type(model))
    return dataclasses.replace(model, **changes)


def pixels(result: Result, kind: str | None, size: list[float], /, **options: Any) -> np.ndarray:
    """A figure of ``size`` inches, as rows x columns of the integers that R's native rasters hold."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(_figure(result, kind, size, options))
    canvas.draw()
    # R's arrays go by column and its rasters by row.
    return np.asarray(canvas.buffer_rgba()).view(np.int32)[..., 0].T


def write_figure(result: Result, kind: str | None, size: list[float], path: PathLike, /, **options: Any) -> Path:
    """Write a figure in the format that the file's ending names."""
    form = one_of("The ending of file", Path(path).suffix[1:], ("pdf", "svg", "png"))
    figure = _figure(result, kind, size, options)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=form, dpi="figure")
    return Path(path)


def _figure(result: Result, kind: str | None, size: list[float], options: dict[str, Any]) -> Any:
    options = {name: str(value) if type(value) is dt.date else value for name, value in options.items()}
    sized = Plot(lambda result, ax: result.plot(kind, ax, **options), (size[0], size[1]))
    try:
        figure = draw(sized, result, window=False).figure
    except TypeError as error:
        if "unexpected keyword" not in str(error):
            raise
        raise ResidlensError(f"This kind of plot does not take all of {listing(options)}. Leave one out.") from None
    figure.set_dpi(_DOTS_PER_INCH)
    return figure
