"""The rules for CHLO."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf, log, nan, pi

from ....dialects import chlo, math
from ....ir import IntegerType, element_type
from .. import emit
from ..emit import CannotLower, Scalar, Tensor, calling, in_f32, where
from ..rules import Rules, Site

RULES = Rules()
_log = calling(math.LogOp)
_SHIFT = 8
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
# The single-precision polynomials of M. Giles, "Approximating the erfinv function", highest power first.
_CENTRAL = (2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087, -0.00125372503)
_CENTRAL += (-0.00417768164, 0.246640727, 1.50140941)
_TAIL = (-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773, -0.0076224613)
_TAIL += (0.00943887047, 1.00167406, 2.83297682)


def _polynomial(coefficients: Sequence[float], x: Scalar) -> Scalar:
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients[1:], x.like(coefficients[0]))


def _erf_inv(x: Scalar) -> Scalar:
    if x.element.width > 32:
        raise CannotLower
    w = -(-x * x).apply(math.Log1pOp)
    factor = where(w < 5, _polynomial(_CENTRAL, w - 2.5), _polynomial(_TAIL, w.apply(math.SqrtOp) - 3))
    return x * where(abs(x).equals(1), inf, factor)


def _lgamma(x: Scalar) -> Scalar:
    """Stirling's series at an argument that is shifted up past 8, and reflected where it is below one half."""
    y = where(x < 0.5, 1 - x, x)
    z, rising = where(y < _SHIFT, y + _SHIFT, y), reduce(Scalar.__mul__, (y + step for step in range(_SHIFT)))
    terms = [number / (2 * k * (2 * k - 1)) for k, number in enumerate(_BERNOULLI, 1)]
    series = _polynomial(terms[::-1], 1 / (z * z)) / z
    direct = (z - 0.5) * (_log(z) - 1) + (log(2 * pi) - 1) / 2 + series - where(y < _SHIFT, _log(rising), 0)
    reflected = log(pi) - _log(abs((pi * _fraction(x)).apply(math.SinOp))) - direct
    return where(abs(x).equals(inf), inf, where(x < 0.5, reflected, direct))


def _digamma(x: Scalar) -> Scalar:
    """The derivative of each step of `_lgamma`."""
    y = where(x < 0.5, 1 - x, x)
    z, steps = y + _SHIFT, reduce(Scalar.__add__, (1 / (y + step) for step in range(_SHIFT)))
    terms, small = [number / (2 * k) for k, number in enumerate(_BERNOULLI, 1)], 1 / (z * z)
    direct = _log(z) - 0.5 / z - _polynomial(terms[::-1], small) * small - steps
    reflected = where(_fraction(x).equals(0), nan, direct - pi / (pi * _fraction(x)).apply(math.TanOp))
    return where(x < 0.5, reflected, direct)


def _fraction(x: Scalar) -> Scalar:
    return x - x.apply(math.RoundEvenOp)


def _next_after(x: Scalar, toward: Scalar) -> Scalar:
    bits = x.bitcast(IntegerType(x.element.width))
    grows = (x < toward).equals(x > 0)
    smallest = bits.like(1).bitcast(x.element).apply(math.CopySignOp, toward)
    following = where(x.equals(0), smallest, where(grows, bits + 1, bits - 1).bitcast(x.element))
    return where(x.equals(toward), toward, where(x.differs(x) | toward.differs(toward), x + toward, following))


def _multiply_high(x: Scalar, y: Scalar) -> Scalar:
    assert isinstance(x.element, IntegerType)
    if x.element.width > 32:
        raise CannotLower
    wide = IntegerType(2 * x.element.width, x.element.signedness)
    return (x.cast(wide) * y.cast(wide) >> x.element.width).cast(x.element)


RULES.scalars(
    {
        chlo.AcosOp: calling(math.AcosOp),
        chlo.AcoshOp: calling(math.AcoshOp),
        chlo.AsinOp: calling(math.AsinOp),
        chlo.AsinhOp: calling(math.AsinhOp),
        chlo.AtanOp: calling(math.AtanOp),
        chlo.AtanhOp: calling(math.AtanhOp),
        chlo.ConjOp: lambda x: x,
        chlo.CoshOp: calling(math.CoshOp),
        chlo.DigammaOp: in_f32(_digamma),
        chlo.ErfOp: calling(math.ErfOp),
        chlo.ErfInvOp: in_f32(_erf_inv),
        chlo.ErfcOp: calling(math.ErfcOp),
        chlo.IsInfOp: lambda x: abs(x).equals(inf),
        chlo.IsNegInfOp: lambda x: x.equals(-inf),
        chlo.IsPosInfOp: lambda x: x.equals(inf),
        chlo.LgammaOp: in_f32(_lgamma),
        chlo.MulhiOp: _multiply_high,
        chlo.NextAfterOp: _next_after,
        chlo.SinhOp: calling(math.SinhOp),
        chlo.SquareOp: lambda x: x * x,
        chlo.TanOp: calling(math.TanOp),
    }
)


@RULES.of(chlo.TopKOp)
def _top_k(site: Site, op: chlo.TopKOp) -> list[Tensor]:
    values, indices = emit.top_k(site.tensor(op.operand), op.k)
    return [values, emit.cast(indices, element_type(op.indices.type))]
