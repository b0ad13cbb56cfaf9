"""The true inverse of a multivector, and division."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from operator import or_

from .scalars import Scalar
from .symbolic import Symbolic

# Multiplying by these images of itself, in turn, leaves any element of up to five dimensions a Study number.
_REDUCTIONS = ((), (Symbolic.reverse,), (Symbolic.conjugate,), (Symbolic.conjugate, Symbolic.reverse))


def _by_involutions(value: Symbolic) -> tuple[Symbolic, Scalar] | None:
    for involutions in _REDUCTIONS:
        reduced, images = value, []
        for involution in involutions:
            images.append(involution(reduced))
            reduced *= images[-1]
        if not reduced.is_scalar:
            images.append(-reduced.beyond_scalar() + reduced[0])
            reduced *= images[-1]
        if reduced.is_scalar:
            return reduce(lambda later, image: image * later, reversed(images), value.lift(1)), reduced[0]
    return None


def _by_characteristic_polynomial(value: Symbolic) -> tuple[Symbolic, Scalar]:
    """The Faddeev-LeVerrier recurrence, in the subalgebra of the basis vectors that the value uses."""
    degree = 2 ** ((reduce(or_, value.parts).bit_count() + 1) // 2)
    adjugate, power, step = value.lift(1), value, 1
    while not power.is_scalar and step < degree:
        adjugate = power - power[0] * Fraction(degree, step)
        power, step = value * adjugate, step + 1
    return adjugate, power[0]


def _adjugate(value: Symbolic) -> tuple[Symbolic, Scalar]:
    """A multivector and a scalar whose quotient is the inverse."""
    if value.is_unit:
        return value.reverse(), value.graph.lift(1)
    adjugate, determinant = _by_involutions(value) or _by_characteristic_polynomial(value)
    if not determinant:
        raise ValueError("this value never has an inverse, whatever its coefficients are")
    return adjugate, determinant


def inverse(value: Symbolic) -> Symbolic:
    adjugate, determinant = _adjugate(value)
    return value.like((adjugate / determinant).parts, value.is_unit)


def divide(dividend: Symbolic, divisor: Symbolic, form: int = 0) -> Symbolic:
    """The first form divides the coefficients of the result, and the second those of the inverse."""
    if form or divisor.is_unit:
        return dividend * inverse(divisor)
    adjugate, determinant = _adjugate(divisor)
    return dividend * adjugate / determinant
