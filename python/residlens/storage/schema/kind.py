"""The terms in which the schema is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    """What one tag stands for."""

    home: str  # "module:Class", below residlens. It may change freely.
    fields: str  # as files name them. Write "stored=attribute" where the class has another name for one.

    @property
    def attributes(self) -> dict[str, str]:
        """The class's name for each stored field."""
        return {field.partition("=")[0]: field.rpartition("=")[2] for field in self.fields.split()}


@dataclass(frozen=True, eq=False)
class Entry:
    """An object as a file holds it: a tag, and plain data that may hold other entries."""

    tag: str
    fields: dict[str, Any]


# By tag, from an entry's fields to what stands in its place in the next format. Inner entries are migrated first.
# A step works on data alone: the classes are today's, and will not stay so.
Migration = Mapping[str, Callable[[dict[str, Any]], Any]]
