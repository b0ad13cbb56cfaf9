"""What an affine expression comes to, where its form hides that it is a plain sum."""

from __future__ import annotations

from ..ir import AffineBinary, AffineConstant, AffineDim, AffineExpr

# The factor of each dimension, by its position, and under None the constant. A factor that holds a symbol is None.
Terms = dict[int | None, int | None]


def times(first: int | None, second: int | None) -> int | None:
    """The product of two numbers, of which None is an unknown one."""
    if 0 in (first, second):
        return 0
    return None if first is None or second is None else first * second


def linear_terms(expression: AffineExpr) -> Terms | None:
    """The terms that are not zero, or None if a division of dimensions leaves a remainder."""
    if isinstance(expression, AffineDim):
        return {expression.position: 1}
    if not isinstance(expression, AffineBinary):
        return _nonzero({None: expression.value if isinstance(expression, AffineConstant) else None})
    left, right = linear_terms(expression.left), linear_terms(expression.right)
    if left is None or right is None:
        return None
    if expression.kind == "+":
        return _nonzero({key: _plus(left.get(key, 0), right.get(key, 0)) for key in left | right})
    if expression.kind == "*":
        terms, factor = (left, right) if right.keys() <= {None} else (right, left)
        return _nonzero({key: times(number, factor.get(None, 0)) for key, number in terms.items()})
    return _divided(expression.kind, left, right.get(None, 0))


def _divided(kind: str, terms: Terms, divisor: int | None) -> Terms | None:
    quotients: Terms = {}
    for key, number in terms.items():
        if divisor == 1 or (number is not None and divisor and number % divisor == 0):
            quotients[key] = number and number // divisor
        else:
            return {None: None} if terms.keys() == {None} else None
    return {} if kind == "mod" else quotients


def _plus(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second


def _nonzero(terms: Terms) -> Terms:
    return {key: number for key, number in terms.items() if number != 0}
