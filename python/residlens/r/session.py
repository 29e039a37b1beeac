"""The R session: the one that called us through reticulate, or else one that rpy2 starts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from residlens.errors import ResidlensError
from residlens.r.columns import Node
from residlens.r.values import RFunction, from_r, require_main_thread
from residlens.storage.atomic import PathLike

_attached: list[RFunction] = []


def attach(lookup: Callable[[Node], Node | None]) -> None:
    """Use a running R. ``lookup`` answers with the function of a given name in our R scripts."""
    _attached[:] = [RFunction(lookup)]


def script(name: str) -> RFunction:
    """A function of the R scripts in this folder."""
    if not _attached:
        attach(_embedded().lookup())
    return _attached[0](name)


def _embedded() -> Any:
    require_main_thread()
    try:
        from residlens.r import embedded
    except Exception as error:  # Without R, importing rpy2 fails in several ways.
        raise ResidlensError(
            f"This needs R and rpy2 ({error}). Install R, and then run: pip install 'residlens[r]'"
        ) from None
    return embedded


def function(code: Any) -> RFunction:
    """An R function as a Python callable, from R code that gives one, or from an rpy2 function."""
    if isinstance(code, str):
        return script("function_from_code")(code)
    if not isinstance(found := from_rpy2(code), RFunction):
        raise ResidlensError(f"Expected an R function, or the R code of one, not a {type(code).__name__}.")
    return found


def source(path: PathLike) -> dict[str, RFunction]:
    """Run an R script, and return the functions that it defines, by name."""
    return script("functions_in_file")(existing(path))


def from_rpy2(value: Any) -> Any:
    """An rpy2 object, as the R package would have passed it. None for any other object."""
    return from_r(_embedded().packed(value)) if hasattr(value, "__sexp__") else None


def existing(path: PathLike) -> Path:
    """The full path of a file for R to open."""
    if not (file := Path(path).expanduser()).is_file():
        raise ResidlensError(f"There is no file {str(path)!r}. Check the path.")
    return file.resolve()
