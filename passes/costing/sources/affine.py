"""Affine loops, branches and accesses."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ....dialects.affine import ForOp, IfOp, LoadOp, ParallelOp, StoreOp
from ....ir import AffineMap, Operation, Value, to_python
from ..findings import Finding
from ..trips import Bound, applied, branches, loop, trips
from .tensor import access

_FREE = ("affine.apply", "affine.min", "affine.max", "affine.prefetch")


def _bounds(map: AffineMap, inputs: Sequence[Value]) -> list[Bound | None]:
    return [applied(map, result, inputs) for result in map.results]


def _grouped(map: AffineMap, groups: list[int], inputs: Sequence[Value]) -> list[list[Bound | None]]:
    bounds = _bounds(map, inputs)
    return [bounds[start:end] for start, end in pairwise(accumulate(groups, initial=0))]


def describe(op: Operation) -> list[Finding] | None:
    match op:
        case ForOp():
            lowers, uppers = _bounds(op.lower_map, op.lower_inputs), _bounds(op.upper_map, op.upper_inputs)
            return loop(op, [trips(lowers, uppers, Bound(op.step))])
        case ParallelOp():
            lower, upper = (_grouped(*side) for side in op.bounds)
            steps = [Bound(step) for step in to_python(op.properties["steps"])]
            return loop(op, list(map(trips, lower, upper, steps)))
        case IfOp():
            return branches(op)
        case LoadOp() | StoreOp():
            return access(op)
    return [] if op.name in _FREE else None
