"""Arithmetic and logic on integers, whose ops say whether they are signed."""

from __future__ import annotations

from ...ir import Operand, Operation, Property, Result, kinds
from .._elementwise import COMMUTES, INTEGERS, OVERFLOW, IntegerBinaryOp, booleans_like


class _WrappingOp(IntegerBinaryOp):
    overflow = OVERFLOW
    format = "$lhs, $rhs{ overflow$overflow} : type($result)"


class _ExactOp(IntegerBinaryOp):
    exact = Property(kinds.flag("exact"), key="isExact", default=False)
    format = "$lhs, $rhs{ $exact} : type($result)"


class AddIOp(_WrappingOp, name="arith.addi"):
    """The sum of two integers, wrapping around."""

    traits = COMMUTES


class SubIOp(_WrappingOp, name="arith.subi"):
    """The difference of two integers, wrapping around."""


class MulIOp(_WrappingOp, name="arith.muli"):
    """The product of two integers, wrapping around."""

    traits = COMMUTES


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

    traits = COMMUTES


class OrIOp(IntegerBinaryOp, name="arith.ori"):
    """Bitwise or."""

    traits = COMMUTES


class XOrIOp(IntegerBinaryOp, name="arith.xori"):
    """Bitwise exclusive or."""

    traits = COMMUTES


class MaxSIOp(IntegerBinaryOp, name="arith.maxsi"):
    """The greater of two signed integers."""

    traits = COMMUTES


class MaxUIOp(IntegerBinaryOp, name="arith.maxui"):
    """The greater of two unsigned integers."""

    traits = COMMUTES


class MinSIOp(IntegerBinaryOp, name="arith.minsi"):
    """The lesser of two signed integers."""

    traits = COMMUTES


class MinUIOp(IntegerBinaryOp, name="arith.minui"):
    """The lesser of two unsigned integers."""

    traits = COMMUTES


class AddUIExtendedOp(Operation, name="arith.addui_extended"):
    """The unsigned sum, and whether it wrapped around."""

    lhs, rhs = Operand(INTEGERS), Operand(like="lhs")
    sum, overflow = Result(like="lhs"), Result(like="sum", by=booleans_like)
    traits, format = COMMUTES, "$lhs, $rhs : type($sum), type($overflow)"


class _ExtendedProductOp(Operation):
    lhs, rhs = Operand(INTEGERS), Operand(like="lhs")
    low, high = Result(like="lhs"), Result(like="lhs")
    traits, format = COMMUTES, "$lhs, $rhs : type($lhs)"


class MulSIExtendedOp(_ExtendedProductOp, name="arith.mulsi_extended"):
    """The low and the high half of the signed product."""


class MulUIExtendedOp(_ExtendedProductOp, name="arith.mului_extended"):
    """The low and the high half of the unsigned product."""
