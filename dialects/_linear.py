"""What an affine expression comes to, where its form hides that it is a plain sum."""

from __future__ import annotations

from typing import NamedTuple

from ..ir import AffineBinary, AffineConstant, AffineDim, AffineExpr

# The factor of each dimension, by its position, and under None the constant. A factor that holds a symbol is None.
Terms = dict[int | None, int | None]


class _Quotient(NamedTuple):
    """A division of dimensions that leaves a remainder. It counts as a variable, since another term may cancel it."""

    kind: str
    dividend: frozenset[tuple[_Variable, int | None]]
    divisor: int


_Variable = int | _Quotient | None
_Sum = dict[_Variable, int | None]


def times(first: int | None, second: int | None) -> int | None:
    """The product of two numbers, of which None is an unknown one."""
    if 0 in (first, second):
        return 0
    return None if first is None or second is None else first * second


def linear_terms(expression: AffineExpr, *, cancels: bool = False) -> Terms | None:
    """The terms that are not zero, or None if a division of dimensions leaves a remainder.

    MLIR `cancels` such divisions against each other in a layout, as in `i floordiv 2 * 2 + i mod 2`, but not elsewhere.
    """
    return _plain(_flattened(expression, cancels))


def _plain(terms: _Sum | None) -> Terms | None:
    if terms is None:
        return None
    plain = {key: number for key, number in terms.items() if not isinstance(key, _Quotient)}
    return plain if len(plain) == len(terms) else None


def _flattened(expression: AffineExpr, cancels: bool) -> _Sum | None:
    if isinstance(expression, AffineDim):
        return {expression.position: 1}
    if not isinstance(expression, AffineBinary):
        return _nonzero({None: expression.value if isinstance(expression, AffineConstant) else None})
    left, right = _flattened(expression.left, cancels), _flattened(expression.right, cancels)
    if left is None or right is None or (not cancels and _plain(left | right) is None):
        return None
    if expression.kind == "+":
        return _added(left, right)
    if expression.kind == "*":
        terms, factor = (left, right) if right.keys() <= {None} else (right, left)
        return _scaled(terms, factor.get(None, 0))
    divisor = right.get(None, 0)
    if divisor == 1:
        return {} if expression.kind == "mod" else left
    if divisor is None or divisor < 1 or None in left.values():
        return {None: None} if left.keys() <= {None} else None
    if expression.kind == "mod":
        return _added(left, _scaled(_divided("floordiv", left, divisor), -divisor))
    return _divided(expression.kind, left, divisor)


def _divided(kind: str, terms: _Sum, divisor: int) -> _Sum:
    whole: _Sum = {key: number // divisor for key, number in terms.items() if number and number % divisor == 0}
    rest = {key: number for key, number in terms.items() if key not in whole}
    if not rest.keys() <= {None}:
        return _added(whole, {_Quotient(kind, frozenset(rest.items()), divisor): 1})
    constant = rest.get(None) or 0
    return _added(whole, {None: constant // divisor if kind == "floordiv" else -(-constant // divisor)})


def _added(first: _Sum, second: _Sum) -> _Sum:
    return _nonzero({key: _plus(first.get(key, 0), second.get(key, 0)) for key in first | second})


def _scaled(terms: _Sum, factor: int | None) -> _Sum:
    return _nonzero({key: times(number, factor) for key, number in terms.items()})


def _plus(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second


def _nonzero(terms: _Sum) -> _Sum:
    return {key: number for key, number in terms.items() if number != 0}
