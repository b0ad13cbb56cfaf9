"""Undefined behaviour, which mlir-opt's passes leave in what they print."""

from attrs import frozen

from ..ir import Attribute, Operation, Property, Pure, Result, Terminator

__all__ = ["PoisonAttr", "PoisonOp", "UnreachableOp"]


@frozen
class PoisonAttr(Attribute):
    """Says that no part of a value is defined."""

    mnemonic = "ub.poison"


class PoisonOp(Operation, name="ub.poison"):
    """A value that must not decide anything."""

    result = Result()
    value = Property(Attribute, default=PoisonAttr(), stored=True)
    traits = (Pure,)
    format = "attr-dict{ <$value>} : type($result)"


class UnreachableOp(Operation, name="ub.unreachable"):
    """Ends a block that never runs."""

    traits = (Terminator,)
    format = ""
