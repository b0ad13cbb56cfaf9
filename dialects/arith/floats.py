"""Arithmetic on floats."""

from __future__ import annotations

from .._elementwise import COMMUTES, FloatBinaryOp, FloatUnaryOp


class NegFOp(FloatUnaryOp, name="arith.negf"):
    """Flips a float's sign."""


class AddFOp(FloatBinaryOp, name="arith.addf"):
    """The sum of two floats."""

    traits = COMMUTES


class SubFOp(FloatBinaryOp, name="arith.subf"):
    """The difference of two floats."""


class MulFOp(FloatBinaryOp, name="arith.mulf"):
    """The product of two floats."""

    traits = COMMUTES


class DivFOp(FloatBinaryOp, name="arith.divf"):
    """The quotient of two floats."""


class RemFOp(FloatBinaryOp, name="arith.remf"):
    """The remainder of two floats, which has the dividend's sign."""


class MaximumFOp(FloatBinaryOp, name="arith.maximumf"):
    """The greater of two floats, or NaN if either is. -0.0 is less than 0.0."""

    traits = COMMUTES


class MinimumFOp(FloatBinaryOp, name="arith.minimumf"):
    """The lesser of two floats, or NaN if either is. -0.0 is less than 0.0."""

    traits = COMMUTES


class MaxNumFOp(FloatBinaryOp, name="arith.maxnumf"):
    """The greater of two floats, or the other if one is NaN."""

    traits = COMMUTES


class MinNumFOp(FloatBinaryOp, name="arith.minnumf"):
    """The lesser of two floats, or the other if one is NaN."""

    traits = COMMUTES
