"""What can be saved."""

from pathlib import Path

from residlens.storage import archive
from residlens.storage.atomic import PathLike


class Stored:
    """A dataclass that ``storage.schema`` lists. A field that is not listed takes its default when it is loaded.

    Fields hold numbers, text, arrays, pandas tables, lists, tuples, dicts and other ``Stored`` objects.
    """

    def save(self, path: PathLike) -> Path:
        """Write this object to one file, which ``residlens.load`` opens in Python and in R."""
        return archive.save(self, path)
