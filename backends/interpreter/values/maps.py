"""Affine expressions as functions of indices, which may have lanes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol
from .arrays import Fault

Evaluator = Callable[[Sequence[Any]], Any]

_OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
}


def _positive(divisor: Any) -> Any:
    if (divisor <= 0).any():
        raise Fault(f"needs a positive divisor in its affine expression, not {np.min(divisor)}")
    return divisor


def evaluator(expression: AffineExpr, num_dims: int) -> Evaluator:
    """A function of the dimensions followed by the symbols."""
    if isinstance(expression, AffineDim | AffineSymbol):
        return operator.itemgetter(expression.position + (num_dims if isinstance(expression, AffineSymbol) else 0))
    if not isinstance(expression, AffineBinary):
        number = np.int64(expression.evaluate(()))
        return lambda inputs: number
    apply = _OPERATORS[expression.kind]
    left, right = evaluator(expression.left, num_dims), evaluator(expression.right, num_dims)
    if expression.kind in "+*" or (isinstance(expression.right, AffineConstant) and expression.right.value > 0):
        return lambda inputs: apply(left(inputs), right(inputs))
    return lambda inputs: apply(left(inputs), _positive(right(inputs)))


def map_evaluator(map: AffineMap) -> Evaluator:
    """The same for all the results of a map."""
    results = [evaluator(result, map.num_dims) for result in map.results]
    return lambda inputs: tuple([result(inputs) for result in results])
