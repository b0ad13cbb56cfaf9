"""Structured loops and branches."""

from __future__ import annotations

from collections.abc import Iterable

from ....dialects._slicing import mixed
from ....dialects.scf import ForallOp, ForOp, IfOp, IndexSwitchOp, ParallelOp, WhileOp
from ....ir import Operation, Value
from ..findings import Finding, Repeat, each_once
from ..trips import NO_TRIP_COUNT, Bound, bound_of, branches, loop, trips


def _trips(*bounds: int | Value) -> int | None:
    lower, upper, step = (Bound(it) if isinstance(it, int) else bound_of(it) for it in bounds)
    return trips([lower], [upper], step)


def _parallel(op: ParallelOp | ForallOp, counts: Iterable[int | None]) -> list[Finding]:
    """Its terminator holds what joins each trip's results."""
    findings = loop(op, list(counts))
    times = next(finding.times for finding in findings if isinstance(finding, Repeat))
    return [*findings, *(Repeat(region, times) for region in op.body.block.terminator.regions)]


def describe(op: Operation) -> list[Finding] | None:
    match op:
        case ForOp():
            return loop(op, [_trips(op.lower, op.upper, op.step)])
        case ParallelOp():
            return _parallel(op, map(_trips, op.lower, op.upper, op.step))
        case ForallOp():
            return _parallel(op, map(_trips, mixed(op, "lower"), mixed(op, "upper"), mixed(op, "step")))
        case IfOp() if not (condition := bound_of(op.condition)).terms:
            return [Repeat(op.then_region if condition.constant else op.else_region)]
        case IfOp() | IndexSwitchOp():
            return branches(op)
        case WhileOp():
            return each_once(op, NO_TRIP_COUNT)
    return [Repeat(op.regions[0])] if op.name == "scf.execute_region" else None
