"""Integer and float arithmetic, on scalars or element by element on tensors and vectors."""

from __future__ import annotations

from typing import Any, ClassVar

from ..ir import (
    Attribute,
    Commutative,
    Constant,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    Grammar,
    IntegerAttr,
    IntegerType,
    Operand,
    Operation,
    Printer,
    Property,
    Pure,
    Reader,
    Result,
    ShapedType,
    StringAttr,
    Type,
    element_type,
    i1,
    i32,
    index,
    kinds,
)
from ..ir.elements import pack, scalar_parts
from ._elementwise import (
    BOOLEANS,
    FASTMATH,
    FLOATS,
    INTEGERS,
    SIZED_INTEGERS,
    FastMathAttr,
    FloatBinaryOp,
    FloatUnaryOp,
    IntegerBinaryOp,
    OverflowAttr,
    booleans_like,
    check_shapes,
    enumeration,
    is_signless,
)

__all__ = [
    "AddFOp",
    "AddIOp",
    "AddUIExtendedOp",
    "AndIOp",
    "BitcastOp",
    "CeilDivSIOp",
    "CeilDivUIOp",
    "CmpFOp",
    "CmpIOp",
    "ConstantOp",
    "DivFOp",
    "DivSIOp",
    "DivUIOp",
    "ExtFOp",
    "ExtSIOp",
    "ExtUIOp",
    "FPToSIOp",
    "FPToUIOp",
    "FastMathAttr",
    "FloorDivSIOp",
    "IndexCastOp",
    "IndexCastUIOp",
    "MaxNumFOp",
    "MaxSIOp",
    "MaxUIOp",
    "MaximumFOp",
    "MinNumFOp",
    "MinSIOp",
    "MinUIOp",
    "MinimumFOp",
    "MulFOp",
    "MulIOp",
    "MulSIExtendedOp",
    "MulUIExtendedOp",
    "NegFOp",
    "OrIOp",
    "OverflowAttr",
    "RemFOp",
    "RemSIOp",
    "RemUIOp",
    "SIToFPOp",
    "ScalingExtFOp",
    "ScalingTruncFOp",
    "SelectOp",
    "ShLIOp",
    "ShRSIOp",
    "ShRUIOp",
    "SubFOp",
    "SubIOp",
    "TruncFOp",
    "TruncIOp",
    "UIToFPOp",
    "XOrIOp",
]

_COMMUTES = (Pure, Commutative)
_OVERFLOW = Property(kinds.bare(OverflowAttr), key="overflowFlags", default=OverflowAttr(), stored=True)
_OPTIONAL_FASTMATH = Property(kinds.bare(FastMathAttr), default=None)

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_ORDERINGS = ("eq", "gt", "ge", "lt", "le", "ne")
FLOAT_PREDICATES = ("false", *(f"o{it}" for it in _ORDERINGS), "ord", *(f"u{it}" for it in _ORDERINGS), "uno", "true")
_ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def _type_of(value: Attribute) -> Type:
    if (type := getattr(value, "type", None)) is None:
        raise ValueError(f"a constant is a number or elements with a type, such as 1 : i32, not {value}")
    return type


class ConstantOp(Operation, name="arith.constant"):
    """A number, or a tensor or vector of them. `ConstantOp.of(1.5, f32)` builds one."""

    value, result = Property(Attribute), Result(like="value", by=_type_of)
    traits, format = (Pure, Constant), "attr-dict $value"

    @staticmethod
    def of(number: float, type: Type) -> ConstantOp:
        """This number, or for a shaped type this number in every element."""
        element = element_type(type)
        scalar = FloatAttr(number, element) if isinstance(element, FloatType) else IntegerAttr(int(number), element)
        if not isinstance(type, ShapedType):
            return ConstantOp(scalar)
        word = scalar.bits if isinstance(scalar, FloatAttr) else scalar.value
        return ConstantOp(DenseElementsAttr(type, pack([word], scalar_parts(element)[0])))

    def verify(self) -> None:
        value, type = self.properties["value"], self.result.type
        if isinstance(type, IntegerType) and type.signedness != "signless":
            raise self.error(f"gives only signless integers, not {type}")
        if isinstance(value, StringAttr):
            raise self.error(f"needs a number or elements, not {value}")


class _WrappingOp(IntegerBinaryOp):
    overflow = _OVERFLOW
    format = "$lhs, $rhs{ overflow$overflow} : type($result)"


class _ExactOp(IntegerBinaryOp):
    exact = Property(kinds.flag("exact"), key="isExact", default=False)
    format = "$lhs, $rhs{ $exact} : type($result)"


class AddIOp(_WrappingOp, name="arith.addi"):
    """The sum of two integers, wrapping around."""

    traits = _COMMUTES


class SubIOp(_WrappingOp, name="arith.subi"):
    """The difference of two integers, wrapping around."""


class MulIOp(_WrappingOp, name="arith.muli"):
    """The product of two integers, wrapping around."""

    traits = _COMMUTES


class ShLIOp(_WrappingOp, name="arith.shli"):
    """Shifts left."""


class ShRSIOp(_ExactOp, name="arith.shrsi"):
    """Shifts right, copying the sign."""


class ShRUIOp(_ExactOp, name="arith.shrui"):
    """Shifts right, filling with zeros."""


class DivSIOp(_ExactOp, name="arith.divsi"):
    """The signed quotient, rounded towards zero."""


class DivUIOp(_ExactOp, name="arith.divui"):
    """The unsigned quotient, rounded down."""


class CeilDivSIOp(IntegerBinaryOp, name="arith.ceildivsi"):
    """The signed quotient, rounded up."""


class CeilDivUIOp(IntegerBinaryOp, name="arith.ceildivui"):
    """The unsigned quotient, rounded up."""


class FloorDivSIOp(IntegerBinaryOp, name="arith.floordivsi"):
    """The signed quotient, rounded down."""


class RemSIOp(IntegerBinaryOp, name="arith.remsi"):
    """The signed remainder, which has the dividend's sign."""


class RemUIOp(IntegerBinaryOp, name="arith.remui"):
    """The unsigned remainder."""


class AndIOp(IntegerBinaryOp, name="arith.andi"):
    """Bitwise and."""

    traits = _COMMUTES


class OrIOp(IntegerBinaryOp, name="arith.ori"):
    """Bitwise or."""

    traits = _COMMUTES


class XOrIOp(IntegerBinaryOp, name="arith.xori"):
    """Bitwise exclusive or."""

    traits = _COMMUTES


class MaxSIOp(IntegerBinaryOp, name="arith.maxsi"):
    """The greater of two signed integers."""

    traits = _COMMUTES


class MaxUIOp(IntegerBinaryOp, name="arith.maxui"):
    """The greater of two unsigned integers."""

    traits = _COMMUTES


class MinSIOp(IntegerBinaryOp, name="arith.minsi"):
    """The lesser of two signed integers."""

    traits = _COMMUTES


class MinUIOp(IntegerBinaryOp, name="arith.minui"):
    """The lesser of two unsigned integers."""

    traits = _COMMUTES


class AddUIExtendedOp(Operation, name="arith.addui_extended"):
    """The unsigned sum, and whether it wrapped around."""

    lhs, rhs = Operand(INTEGERS), Operand(like="lhs")
    sum, overflow = Result(like="lhs"), Result(like="sum", by=booleans_like)
    traits, format = _COMMUTES, "$lhs, $rhs : type($sum), type($overflow)"


class _ExtendedProductOp(Operation):
    lhs, rhs = Operand(INTEGERS), Operand(like="lhs")
    low, high = Result(like="lhs"), Result(like="lhs")
    traits, format = _COMMUTES, "$lhs, $rhs : type($lhs)"


class MulSIExtendedOp(_ExtendedProductOp, name="arith.mulsi_extended"):
    """The low and the high half of the signed product."""


class MulUIExtendedOp(_ExtendedProductOp, name="arith.mului_extended"):
    """The low and the high half of the unsigned product."""


class NegFOp(FloatUnaryOp, name="arith.negf"):
    """Flips a float's sign."""


class AddFOp(FloatBinaryOp, name="arith.addf"):
    """The sum of two floats."""

    traits = _COMMUTES


class SubFOp(FloatBinaryOp, name="arith.subf"):
    """The difference of two floats."""


class MulFOp(FloatBinaryOp, name="arith.mulf"):
    """The product of two floats."""

    traits = _COMMUTES


class DivFOp(FloatBinaryOp, name="arith.divf"):
    """The quotient of two floats."""


class RemFOp(FloatBinaryOp, name="arith.remf"):
    """The remainder of two floats, which has the dividend's sign."""


class MaximumFOp(FloatBinaryOp, name="arith.maximumf"):
    """The greater of two floats, or NaN if either is. -0.0 is less than 0.0."""

    traits = _COMMUTES


class MinimumFOp(FloatBinaryOp, name="arith.minimumf"):
    """The lesser of two floats, or NaN if either is. -0.0 is less than 0.0."""

    traits = _COMMUTES


class MaxNumFOp(FloatBinaryOp, name="arith.maxnumf"):
    """The greater of two floats, or the other if one is NaN."""

    traits = _COMMUTES


class MinNumFOp(FloatBinaryOp, name="arith.minnumf"):
    """The lesser of two floats, or the other if one is NaN."""

    traits = _COMMUTES


class CmpIOp(Operation, name="arith.cmpi"):
    """Compares two integers. Predicates that start with `s` read them as signed, and with `u` as unsigned."""

    predicate = Property(enumeration(INTEGER_PREDICATES))
    lhs, rhs, result = Operand(INTEGERS), Operand(like="lhs"), Result(like="lhs", by=booleans_like)
    traits, format = (Pure,), "$predicate, $lhs, $rhs : type($lhs)"


class CmpFOp(Operation, name="arith.cmpf"):
    """Compares two floats. With a NaN, predicates that start with `o` are false, and those with `u` true."""

    predicate = Property(enumeration(FLOAT_PREDICATES))
    lhs, rhs, result = Operand(FLOATS), Operand(like="lhs"), Result(like="lhs", by=booleans_like)
    fastmath = FASTMATH
    traits, format = (Pure,), "$predicate, $lhs, $rhs{ fastmath$fastmath} : type($lhs)"


class SelectOp(Operation, name="arith.select"):
    """The second operand where the first is true, and else the third."""

    condition, true_value, false_value = Operand(BOOLEANS), Operand(), Operand(like="true_value")
    result = Result(like="true_value")
    traits = (Pure,)
    grammar = Grammar('start: VALUE "," VALUE "," VALUE [DICTIONARY] ":" TYPE ["," TYPE]')

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        *names, attributes, first, second = parts
        types = (first, second, second) if second else (i1, first, first)
        return cls(*reader.operands(names, types), attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.write(" ", printer.join(self.operands))
        printer.attribute_dict(self)
        types = [self.result.type] if self.condition.type == i1 else [self.condition.type, self.result.type]
        printer.write(" : ", printer.join(types))

    def verify(self) -> None:
        if self.condition.type != i1:
            check_shapes(self)


_ROUNDING = Property(enumeration(_ROUNDINGS, i32), default=None)


class _CastOp(Operation):
    """`growth` is 1 if the result's elements must be wider than the operand's, and -1 if narrower."""

    traits, format = (Pure,), "$operand : type($operand) to type($result)"
    growth: ClassVar[int] = 0

    def verify(self) -> None:
        check_shapes(self)
        source, target = self._elements()
        if self.growth and (target.width - source.width) * self.growth <= 0:
            raise self.error(f"needs a {'wider' if self.growth > 0 else 'narrower'} type than {source}, not {target}")

    def _elements(self) -> tuple[Any, Any]:
        return element_type(self.operands[0].type), element_type(self.results[0].type)


class _IntegerCastOp(_CastOp):
    operand, result = Operand(SIZED_INTEGERS), Result(SIZED_INTEGERS)


class ExtSIOp(_IntegerCastOp, name="arith.extsi"):
    """Widens an integer, copying its sign."""

    growth = 1


class ExtUIOp(_IntegerCastOp, name="arith.extui"):
    """Widens an integer with zeros."""

    growth = 1


class TruncIOp(_IntegerCastOp, name="arith.trunci"):
    """Keeps the low bits of an integer."""

    overflow = _OVERFLOW
    growth, format = -1, "$operand{ overflow$overflow} : type($operand) to type($result)"


class ExtFOp(_CastOp, name="arith.extf"):
    """Widens a float."""

    operand, result, fastmath = Operand(FLOATS), Result(FLOATS), _OPTIONAL_FASTMATH
    growth, format = 1, "$operand{ fastmath$fastmath} : type($operand) to type($result)"


class TruncFOp(_CastOp, name="arith.truncf"):
    """Narrows a float, by default to the nearest with ties to even."""

    operand, result, fastmath = Operand(FLOATS), Result(FLOATS), _OPTIONAL_FASTMATH
    roundingmode = _ROUNDING
    growth, format = -1, "$operand{ $roundingmode}{ fastmath$fastmath} : type($operand) to type($result)"


class _ScalingOp(_CastOp):
    operand, scale, result, fastmath = Operand(FLOATS), Operand(FLOATS), Result(FLOATS), _OPTIONAL_FASTMATH


class ScalingExtFOp(_ScalingOp, name="arith.scaling_extf"):
    """Widens a float and multiplies it by a scale's power of two."""

    growth = 1
    format = "$operand, $scale{ fastmath$fastmath} : type($operand), type($scale) to type($result)"


class ScalingTruncFOp(_ScalingOp, name="arith.scaling_truncf"):
    """Divides a float by a scale's power of two and narrows it."""

    roundingmode, growth = _ROUNDING, -1
    format = "$operand, $scale{ $roundingmode}{ fastmath$fastmath} : type($operand), type($scale) to type($result)"


class _ToFloatOp(_CastOp):
    operand, result = Operand(SIZED_INTEGERS), Result(FLOATS)


class _ToIntegerOp(_CastOp):
    operand, result = Operand(FLOATS), Result(SIZED_INTEGERS)


class _IndexCastOp(_CastOp):
    operand, result = Operand(), Result()

    def verify(self) -> None:
        check_shapes(self)
        source, target = self._elements()
        if not ((source == index and is_signless(target)) or (is_signless(source) and target == index)):
            raise self.error(f"converts between index and a signless integer, not from {source} to {target}")


class SIToFPOp(_ToFloatOp, name="arith.sitofp"):
    """The float nearest to a signed integer."""


class UIToFPOp(_ToFloatOp, name="arith.uitofp"):
    """The float nearest to an unsigned integer."""


class FPToSIOp(_ToIntegerOp, name="arith.fptosi"):
    """A float as a signed integer, rounded towards zero."""


class FPToUIOp(_ToIntegerOp, name="arith.fptoui"):
    """A float as an unsigned integer, rounded towards zero."""


class IndexCastOp(_IndexCastOp, name="arith.index_cast"):
    """Converts between an index and a signed integer."""


class IndexCastUIOp(_IndexCastOp, name="arith.index_castui"):
    """Converts between an index and an unsigned integer."""


class BitcastOp(_CastOp, name="arith.bitcast"):
    """The same bits as another type."""

    operand, result = Operand(), Result()

    def verify(self) -> None:
        check_shapes(self)
        source, target = self._elements()
        if not all(isinstance(it, FloatType) or is_signless(it) for it in (source, target)):
            raise self.error(f"converts among floats and signless integers, not from {source} to {target}")
        if source.width != target.width:
            raise self.error(f"needs types of one width, not {source} and {target}")
