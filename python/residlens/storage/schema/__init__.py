"""The saved format's registry: a stable tag and fields for each kind of object, and migrations between versions.

Files hold tags, never the names of classes or modules. Once a format is released, a change to a tag or to its fields
needs a new ``FORMAT_VERSION`` and a step in ``MIGRATIONS``.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from residlens.storage.schema import (
    comparison,
    correction,
    diagnosis,
    glue,
    learners,
    location,
    regionalisation,
    table,
    trees,
)
from residlens.storage.schema.kind import Entry, Migration

FORMAT_VERSION = 2
_PARTS = (comparison, correction, diagnosis, glue, learners, location, regionalisation, table, trees)

KINDS = {tag: kind for part in _PARTS for tag, kind in part.KINDS.items()}
MIGRATIONS: dict[int, Migration] = {1: {tag: step for part in _PARTS for tag, step in part.FROM_1.items()}}
_TAGS = {f"residlens.{kind.home}": tag for tag, kind in KINDS.items()}


def tag_of(value: Any) -> str | None:
    """The tag of an object's class, if it has one."""
    return _TAGS.get(f"{type(value).__module__}:{type(value).__name__}")


def taken_apart(value: Any) -> Entry | None:
    """An object's stored fields, if its class has a tag."""
    if tag := tag_of(value):
        return Entry(tag, {name: getattr(value, attribute) for name, attribute in KINDS[tag].attributes.items()})
    return None


def migrated(content: Entry, version: int) -> Entry:
    """What a file of that version holds, in today's format."""
    if version == 1:  # Its tags are written in camel case.
        content = _mapped(content, lambda tag, fields: Entry(re.sub(r"\B(?=[A-Z][a-z])", "_", tag).lower(), fields))
    for older in range(version, FORMAT_VERSION):
        content = _stepped(content, MIGRATIONS[older])
    return content


def put_together(content: Entry) -> Any:
    """Make objects of entries. Only the registry says which module is imported."""

    def made(tag: str, fields: dict[str, Any]) -> Any:
        if tag not in KINDS:
            raise ValueError(f"it holds a {tag!r}, which this release does not know")
        module, _, name = KINDS[tag].home.partition(":")
        given = {attribute: fields[stored] for stored, attribute in KINDS[tag].attributes.items()}
        return getattr(import_module(f"residlens.{module}"), name)(**given)

    return _mapped(content, made)


def _stepped(content: Entry, steps: Migration) -> Entry:
    return _mapped(content, lambda tag, fields: steps[tag](fields) if tag in steps else Entry(tag, fields))


def _mapped(value: Any, change: Callable[[str, dict[str, Any]], Any]) -> Any:
    """Put ``change(tag, fields)`` in the place of each entry, from the inside out."""
    if isinstance(value, Entry):
        return change(value.tag, _mapped(value.fields, change))
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    return type(value)(_mapped(item, change) for item in value) if isinstance(value, list | tuple) else value
