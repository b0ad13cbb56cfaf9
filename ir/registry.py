"""Finds ops, types and attributes by name, and imports a dialect on its first use."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

from .diagnostics import DiagnosticError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from .operation import Operation
    from .terms import Attribute, Type

T = TypeVar("T")


@cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """The installed entry points of a group, by name."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=group)}


@cache
def load_plugin(group: str, name: str) -> object:
    entry = plugins(group)[name]
    try:
        return entry.load()
    except (ImportError, AttributeError) as error:
        raise DiagnosticError(f"cannot load the plug-in '{name}' from {entry.value}: {error}") from error


def dialect_names() -> list[str]:
    defined = {name.partition(".")[0] for table in (OPERATIONS, TYPES, ATTRIBUTES) for name in table.defined}
    return sorted({*plugins("stair.dialects"), *defined})


def _load_dialect(name: str) -> None:
    if name in plugins("stair.dialects"):
        load_plugin("stair.dialects", name)


class Registry(Generic[T]):
    """Definitions by their full name. Defining a name again replaces it, as a notebook cell does."""

    def __init__(self) -> None:
        self.defined: dict[str, T] = {}

    def find(self, name: str) -> T | None:
        if name not in self.defined:
            _load_dialect(name.partition(".")[0])
        return self.defined.get(name)

    def of_dialect(self, dialect: str) -> dict[str, T]:
        _load_dialect(dialect)
        return {name: item for name, item in list(self.defined.items()) if name.startswith(f"{dialect}.")}


OPERATIONS: Registry[type[Operation]] = Registry()
TYPES: Registry[type[Type]] = Registry()
ATTRIBUTES: Registry[type[Attribute]] = Registry()
