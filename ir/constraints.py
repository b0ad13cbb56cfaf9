"""Conditions on the type of an operand or a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .diagnostics import with_article
from .terms import Type


class Constraint(NamedTuple):
    """`description` completes "must be ...", as in "a float"."""

    description: str
    accepts: Callable[[Type], bool]


def as_constraint(given: Constraint | Type | type[Type]) -> Constraint:
    """A type stands for itself, and a class of types for its instances."""
    if isinstance(given, Constraint):
        return given
    if isinstance(given, Type):
        return Constraint("", lambda type: type is given or type == given)
    if not (isinstance(given, type) and issubclass(given, Type)):
        raise TypeError(f"a constraint is a type, a class of types or Constraint(description, test), not {given!r}")
    noun = given.mnemonic or given.__name__.removesuffix("Type").lower()
    return Constraint(with_article(f"{noun} type"), lambda type: isinstance(type, given))
