"""Which classes the saved format may hold."""

from pathlib import Path
from typing import Any, ClassVar

from residlens.storage.atomic import PathLike


class Stored:
    """A dataclass that can be saved. Its name and its fields' names are part of the saved format.

    Fields hold numbers, text, arrays, pandas tables, lists, tuples, dicts and other ``Stored`` objects. A field with
    ``metadata={"stored": False}`` (a live model, a callable) is left out, and takes its default when loaded.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Stored.kinds.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"Two stored classes are named {cls.__name__}.")

    def save(self, path: PathLike) -> Path:
        """Write this object to one file, which ``residlens.load`` opens in Python and in R."""
        from residlens.storage.archive import save

        return save(self, path)
