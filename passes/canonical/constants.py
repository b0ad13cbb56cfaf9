"""Reading constants off values. A number is held as a word: an integer as it is, and a float as its bits."""

from __future__ import annotations

from ...dialects import arith
from ...ir import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    Type,
    Value,
    element_type,
)


def signed(word: int, width: int) -> int:
    """The low bits of an integer, read in two's complement."""
    half = (1 << width) >> 1
    return (word + half) % (1 << width) - half


def constant(value: Value) -> Attribute | None:
    op = value.op
    return op.properties["value"] if isinstance(op, arith.ConstantOp) else None


def holds_numbers(attribute: DenseElementsAttr) -> bool:
    return isinstance(attribute.type.element, IntegerType | IndexType | FloatType)


def word(value: Value) -> int | None:
    """The word of a constant number, or the one word of a constant whose elements are all equal."""
    attribute = constant(value)
    if attribute is None:
        return None
    if isinstance(attribute, IntegerAttr):
        return attribute.value
    if isinstance(attribute, FloatAttr):
        return attribute.bits
    is_splat = isinstance(attribute, DenseElementsAttr) and holds_numbers(attribute) and attribute.is_splat
    return attribute.words()[0] if isinstance(attribute, DenseElementsAttr) and is_splat else None


def width_of(value: Value) -> int:
    return getattr(element_type(value.type), "width", 0)


def integer(value: Value) -> int | None:
    """A constant integer as a signed number, so `true` is -1."""
    found = word(value)
    return None if found is None else signed(found, width_of(value))


def scalar_attribute(found: int, type: Type) -> Attribute:
    if isinstance(type, FloatType):
        return FloatAttr(type=type, bits=found)
    return IntegerAttr(signed(found, getattr(type, "width", 0)), type)


def filled(number: float, type: Type) -> arith.ConstantOp | None:
    """A constant with this number in every element, if the type's shape is static."""
    if not getattr(type, "is_static", True):
        return None
    element = element_type(type)
    return arith.ConstantOp.of(
        number if isinstance(element, FloatType) else signed(int(number), getattr(element, "width", 0)), type
    )
