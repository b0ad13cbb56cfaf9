"""Constant folding of `arith` and `math`. An op whose result would be poison or undefined is left as it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...dialects import arith
from ...ir import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IntegerAttr,
    Operation,
    ShapedType,
    Type,
    element_type,
)
from ...ir.elements import pack, scalar_parts
from ..rewriting import Rewriter, Rules
from . import floats, integers
from .constants import constant, holds_numbers, scalar_attribute, signed

# Unless all of its elements are equal, a larger constant is left for the program to compute.
MOST_ELEMENTS = 4096
_NUMBERS = (IntegerAttr, FloatAttr)
# From a word of each operand to a word of the result, or to None if the op is not to be folded.
Evaluate = Callable[..., int | None]


def _unsigned(function: Callable[..., Any], width: int) -> Evaluate:
    return lambda *words: function(*[word % (1 << width) for word in words], width)


def _signed(function: Callable[..., Any], width: int) -> Evaluate:
    # Only the word of an i1 is not signed already.
    if width == 1:
        return lambda *words: function(*[-word for word in words], width)
    return lambda *words: function(*words, width)


def _evaluator(op: Any, source: Any, target: Any) -> Evaluate | None:
    """For elements of these types."""
    kind, width = type(op), source.width
    if kind in integers.SIGNED:
        return _signed(integers.SIGNED[kind], width)
    if kind in integers.UNSIGNED:
        return _unsigned(integers.UNSIGNED[kind], width)
    if kind is arith.CmpIOp:
        return _unsigned(partial(integers.compare, op.predicate), width)
    if not all(floats.is_foldable(it.encoding) for it in (source, target) if isinstance(it, FloatType)):
        return None
    if kind in (arith.SIToFPOp, arith.UIToFPOp):
        read = _signed if kind is arith.SIToFPOp else _unsigned
        return read(lambda number, _: floats.from_integer(number, target.encoding), width)
    format = source.encoding
    if kind in floats.ARITHMETIC:
        return partial(floats.arithmetic, kind, format)
    if kind in floats.FUNCTIONS:
        return partial(floats.function, kind, format)
    if kind in floats.SIGNS:
        return lambda *words: floats.SIGNS[kind](*words, 1 << (width - 1))
    if kind in floats.CLASSES:
        return lambda word: floats.CLASSES[kind](format.decode(word), format)
    if kind is arith.CmpFOp:
        return lambda *words: floats.compare(op.predicate, *map(format.decode, words))
    if kind in (arith.ExtFOp, arith.TruncFOp):
        return lambda word: floats.convert(format.decode(word), target.encoding)
    least = signed(1 << target.width >> 1, target.width) if kind is arith.FPToSIOp else 0
    return lambda word: floats.to_integer(format.decode(word), range(least, least + (1 << target.width)))


def _constants(op: Operation) -> list[Any] | None:
    """The operands' attributes, if all of them are numbers."""
    attributes = []
    for operand in op.operands:
        attribute = constant(operand)
        if not isinstance(attribute, _NUMBERS):
            if not isinstance(attribute, DenseElementsAttr) or not holds_numbers(attribute):
                return None
            if not attribute.is_splat and attribute.type.size > MOST_ELEMENTS:
                return None
        attributes.append(attribute)
    return attributes


def _applied(evaluate: Evaluate, attributes: Sequence[Any], type: Type) -> Attribute | None:
    if not isinstance(type, ShapedType):
        word = evaluate(*[it.value if isinstance(it, IntegerAttr) else it.bits for it in attributes])
        return None if word is None else scalar_attribute(word, type)
    columns = [attribute.words() for attribute in attributes]
    count = max(map(len, columns))
    words: list[Any] = list(map(evaluate, *(column * count if len(column) == 1 else column for column in columns)))
    if None in words or not type.is_static:
        return None
    return DenseElementsAttr(type, pack(words, scalar_parts(type.element)[0]))


def fold(op: Operation) -> Operation | None:
    if (attributes := _constants(op)) is None:
        return None
    type = op.results[0].type
    source: Any = element_type(attributes[0].type)
    evaluate = _evaluator(op, source, element_type(type)) if source.width else None
    folded = evaluate and _applied(evaluate, attributes, type)
    return folded and Operation.create("arith.constant", (), (type,), {"value": folded})


def fold_extended(op: Operation, build: Rewriter) -> list[Any] | None:
    if (attributes := _constants(op)) is None:
        return None
    source: Any = element_type(attributes[0].type)
    pairs = zip(integers.EXTENDED[type(op)], op.result_types, strict=True)
    return [build(arith.ConstantOp(_applied(_unsigned(it, source.width), attributes, type))) for it, type in pairs]


_CONVERSIONS = (arith.SIToFPOp, arith.UIToFPOp, arith.FPToSIOp, arith.FPToUIOp, arith.ExtFOp, arith.TruncFOp)
RULES = Rules(
    {
        (*integers.SIGNED, *integers.UNSIGNED, arith.CmpIOp, arith.CmpFOp, *_CONVERSIONS): fold,
        (*floats.ARITHMETIC, *floats.FUNCTIONS, *floats.SIGNS, *floats.CLASSES): fold,
        (*integers.EXTENDED,): fold_extended,
    }
)
