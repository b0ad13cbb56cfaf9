"""Ops that work on each element alone."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...ir import (
    Attribute,
    Commutative,
    ComplexType,
    FloatType,
    FunctionType,
    Grammar,
    IntegerType,
    Misread,
    NoCustomForm,
    Operand,
    Operation,
    Printer,
    Property,
    Reader,
    Result,
    TensorType,
    Type,
    Value,
    i1,
    i32,
    kinds,
)
from .attributes import enumeration
from .base import TENSOR, CompactOp, HloOp, element_class, element_of, shape_of, signature

_FLOATS = ("floats",)
_INEXACT = ("floats", "complex numbers")
_NUMBERS = ("integers", *_INEXACT)
_BITS = ("booleans", "integers")


class ElementwiseOp(CompactOp):
    """Operands and result have one shape. `takes` lists the classes of element that the op is defined on."""

    takes: ClassVar[tuple[str, ...]] = ("booleans", *_NUMBERS)

    @classmethod
    def result_element(cls, element: Type) -> Type:
        return element

    @classmethod
    def infer_types(cls, operands: Sequence[Value], properties: Mapping[str, Attribute]) -> Sequence[Type]:
        return [TensorType(shape_of(operands[0]), cls.result_element(element_of(operands[0])))]

    def verify(self) -> None:
        first, result = self.operands[0], self.results[0]
        for value in (*self.operands[1:], result):
            if value.type is not first.type:
                self.check_shape("its result" if value is result else "each operand", value, shape_of(first))
                self.check_elements(*self.operands)
        if (found := element_class(element := element_of(first))) is None:
            return
        if found not in self.takes:
            raise self.error(f"takes {' or '.join(self.takes)}, not {element}")
        if element_of(result) != (wanted := self.result_element(element)):
            raise self.error(f"gives elements of {wanted}, not {element_of(result)}")


class UnaryOp(ElementwiseOp):
    operand, result = Operand(TENSOR), Result(TENSOR)


class BinaryOp(ElementwiseOp):
    lhs, rhs, result = Operand(TENSOR), Operand(TENSOR), Result(TENSOR)


class CommutativeOp(BinaryOp):
    traits = (*BinaryOp.traits, Commutative)


class _ApproximateOp(UnaryOp):
    result_accuracy = Property(Attribute, default=None)
    takes = _INEXACT


class _RealValuedOp(UnaryOp):
    takes = _INEXACT

    @classmethod
    def result_element(cls, element: Type) -> Type:
        return element.element if isinstance(element, ComplexType) else element


class _RoundingOp(UnaryOp):
    takes = _FLOATS


class _ShiftOp(BinaryOp):
    takes = ("integers",)


class AddOp(CommutativeOp, name="stablehlo.add"):
    """The sum, or for booleans `or`."""


class MultiplyOp(CommutativeOp, name="stablehlo.multiply"):
    """The product, or for booleans `and`."""


class MaximumOp(CommutativeOp, name="stablehlo.maximum"):
    """The greater operand; NaN if either is."""


class MinimumOp(CommutativeOp, name="stablehlo.minimum"):
    """The lesser operand; NaN if either is."""


class AndOp(CommutativeOp, name="stablehlo.and"):
    """Bitwise `and`."""

    takes = _BITS


class OrOp(CommutativeOp, name="stablehlo.or"):
    """Bitwise `or`."""

    takes = _BITS


class XorOp(CommutativeOp, name="stablehlo.xor"):
    """Bitwise exclusive `or`."""

    takes = _BITS


class SubtractOp(BinaryOp, name="stablehlo.subtract"):
    """The difference."""

    takes = _NUMBERS


class DivideOp(BinaryOp, name="stablehlo.divide"):
    """The quotient; that of integers rounds toward zero."""

    takes = _NUMBERS


class RemainderOp(BinaryOp, name="stablehlo.remainder"):
    """The remainder, with the sign of the dividend."""

    takes = _NUMBERS


class PowerOp(BinaryOp, name="stablehlo.power"):
    """The left operand to the power of the right."""

    takes = _NUMBERS


class Atan2Op(BinaryOp, name="stablehlo.atan2"):
    """The angle of the point (rhs, lhs)."""

    takes = _INEXACT


class ShiftLeftOp(_ShiftOp, name="stablehlo.shift_left"):
    """Shifts left; by the width or more gives zero."""


class ShiftRightArithmeticOp(_ShiftOp, name="stablehlo.shift_right_arithmetic"):
    """Shifts right, copying the sign bit."""


class ShiftRightLogicalOp(_ShiftOp, name="stablehlo.shift_right_logical"):
    """Shifts right, filling with zeros."""


class NegateOp(UnaryOp, name="stablehlo.negate"):
    """The negation."""

    takes = _NUMBERS


class SignOp(UnaryOp, name="stablehlo.sign"):
    """-1, 0 or 1; NaN for NaN."""

    takes = _NUMBERS


class NotOp(UnaryOp, name="stablehlo.not"):
    """Bitwise `not`."""

    takes = _BITS


class PopcntOp(UnaryOp, name="stablehlo.popcnt"):
    """The number of bits that are set."""

    takes = ("integers",)


class CountLeadingZerosOp(UnaryOp, name="stablehlo.count_leading_zeros"):
    """The number of leading zero bits."""

    takes = ("integers",)


class AbsOp(_RealValuedOp, name="stablehlo.abs"):
    """The absolute value."""

    takes = _NUMBERS


class RealOp(_RealValuedOp, name="stablehlo.real"):
    """The real part."""


class ImagOp(_RealValuedOp, name="stablehlo.imag"):
    """The imaginary part."""


class CeilOp(_RoundingOp, name="stablehlo.ceil"):
    """Rounds up."""


class FloorOp(_RoundingOp, name="stablehlo.floor"):
    """Rounds down."""


class RoundNearestAfzOp(_RoundingOp, name="stablehlo.round_nearest_afz"):
    """Rounds to the nearest integer, ties away from zero."""


class RoundNearestEvenOp(_RoundingOp, name="stablehlo.round_nearest_even"):
    """Rounds to the nearest integer, ties to even."""


class CbrtOp(_ApproximateOp, name="stablehlo.cbrt"):
    """The cube root."""


class CosineOp(_ApproximateOp, name="stablehlo.cosine"):
    """The cosine."""


class ExponentialOp(_ApproximateOp, name="stablehlo.exponential"):
    """e to the power of the operand."""


class ExponentialMinusOneOp(_ApproximateOp, name="stablehlo.exponential_minus_one"):
    """exp(x) - 1, accurate near zero."""


class LogOp(_ApproximateOp, name="stablehlo.log"):
    """The natural logarithm."""


class LogPlusOneOp(_ApproximateOp, name="stablehlo.log_plus_one"):
    """log(1 + x), accurate near zero."""


class LogisticOp(_ApproximateOp, name="stablehlo.logistic"):
    """1 / (1 + exp(-x))."""


class RsqrtOp(_ApproximateOp, name="stablehlo.rsqrt"):
    """The reciprocal of the square root."""


class SineOp(_ApproximateOp, name="stablehlo.sine"):
    """The sine."""


class SqrtOp(_ApproximateOp, name="stablehlo.sqrt"):
    """The square root."""


class TanOp(_ApproximateOp, name="stablehlo.tan"):
    """The tangent."""


class TanhOp(_ApproximateOp, name="stablehlo.tanh"):
    """The hyperbolic tangent."""


class IsFiniteOp(UnaryOp, name="stablehlo.is_finite"):
    """Whether the operand is neither infinite nor NaN."""

    takes = _FLOATS

    @classmethod
    def result_element(cls, element: Type) -> Type:
        return i1


class ComplexOp(BinaryOp, name="stablehlo.complex"):
    """A complex number from its two parts."""

    takes = _FLOATS

    @classmethod
    def result_element(cls, element: Type) -> Type:
        return ComplexType(element)

    @classmethod
    def expand(cls, types: Sequence[Type], count: int) -> FunctionType | None:
        match types:
            case [TensorType(shape, ComplexType(part))]:
                return FunctionType([TensorType(shape, part)] * count, types)
        return None


class _ConvertingOp(CompactOp):
    operand, result = Operand(TENSOR), Result(TENSOR)

    def verify(self) -> None:
        self.check_result(shape_of(self.operand))


class ConvertOp(_ConvertingOp, name="stablehlo.convert"):
    """Converts each element to the result's type."""


class UniformQuantizeOp(_ConvertingOp, name="stablehlo.uniform_quantize"):
    """Converts to a quantized type."""


class UniformDequantizeOp(_ConvertingOp, name="stablehlo.uniform_dequantize"):
    """Converts from a quantized type."""


class BitcastConvertOp(HloOp, name="stablehlo.bitcast_convert"):
    """Reads the same bits as another type. The narrower type has one more axis, for the pieces."""

    operand, result = Operand(TENSOR), Result(TENSOR)
    format = "$operand : functional-type"

    def verify(self) -> None:
        old, new = element_of(self.operand), element_of(self.result)
        if not (isinstance(old, IntegerType | FloatType) and isinstance(new, IntegerType | FloatType)):
            return
        least, most = sorted((old.width, new.width))
        if least == most:
            self.check_result(shape_of(self.operand))
        elif not least or most % least:
            raise self.error(f"cannot make elements of {new} from those of {old}")
        else:
            narrow, wide = (self.operand, self.result) if old.width == least else (self.result, self.operand)
            self.check_shape("the narrower type", narrow, (*shape_of(wide), most // least))


class ClampOp(CompactOp, name="stablehlo.clamp"):
    """Keeps the operand between two bounds, each a scalar or of its shape."""

    low, operand, high, result = Operand(TENSOR), Operand(TENSOR), Operand(TENSOR), Result(TENSOR)

    def verify(self) -> None:
        self.check_result(shape_of(self.operand), *self.operands)
        for bound in filter(shape_of, (self.low, self.high)):
            self.check_shape("a bound", bound, shape_of(self.operand))


class SelectOp(CompactOp, name="stablehlo.select"):
    """One of two operands, by a predicate that is a scalar or of their shape."""

    predicate, on_true, on_false, result = Operand(TENSOR), Operand(TENSOR), Operand(TENSOR), Result(TENSOR)

    @classmethod
    def expand(cls, types: Sequence[Type], count: int) -> FunctionType | None:
        return FunctionType([*types, types[1]], types[1:]) if len(types) == 2 else None

    def short_types(self) -> Sequence[Type]:
        return self.predicate.type, self.result.type

    def verify(self) -> None:
        if element_of(self.predicate) != i1:
            raise self.error(f"needs booleans for its predicate, not {self.predicate.type}")
        self.check_result(shape_of(self.on_true), self.on_true, self.on_false)
        self.check_shape("each choice", self.on_false, shape_of(self.on_true))
        if shape_of(self.predicate):
            self.check_shape("its predicate", self.predicate, shape_of(self.on_true))


class CompareOp(BinaryOp, name="stablehlo.compare"):
    """Compares. Only `NE` holds for a NaN, but under `TOTALORDER`."""

    comparison_direction = Property(enumeration("comparison_direction", "EQ NE GE GT LE LT"))
    compare_type = Property(enumeration("comparison_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"), default=None)
    grammar, format = None, "$comparison_direction, $lhs, $rhs{, $compare_type} : functional-type"

    @classmethod
    def result_element(cls, element: Type) -> Type:
        return i1

    def print(self, printer: Printer) -> None:
        printer.formatted(self)


class ReducePrecisionOp(UnaryOp, name="stablehlo.reduce_precision"):
    """Rounds to a narrower float format and back."""

    exponent_bits, mantissa_bits = Property(kinds.integer(i32)), Property(kinds.integer(i32))
    takes = _FLOATS
    grammar = Grammar('start: VALUES "," "format" "=" NAME [DICTIONARY] ":" TYPES')

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        names, format, attributes, types = parts
        if (found := re.fullmatch(r"e(\d{1,9})m(\d{1,9})", format)) is None:
            raise Misread(f"expected a format such as e5m10, found '{format}'", format)
        op = super().parse(reader, [names, attributes, types])
        assert isinstance(op, ReducePrecisionOp)
        op.exponent_bits, op.mantissa_bits = map(int, found.groups())
        return op

    def print(self, printer: Printer) -> None:
        if any(getattr(bits, "type", None) != i32 for bits in self.properties.values()):
            raise NoCustomForm
        printer.write(" ", self.operand, f", format = e{self.exponent_bits}m{self.mantissa_bits}")
        printer.attribute_dict(self, self.properties)
        printer.write(" : ", self.result.type if self.result.type == self.operand.type else signature(self, printer))

    def verify(self) -> None:
        super().verify()
        if self.exponent_bits < 1 or self.mantissa_bits < 0:
            raise self.error("needs at least one exponent bit, and no fewer than zero mantissa bits")
