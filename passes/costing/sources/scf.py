"""Structured loops and branches."""

from __future__ import annotations

from ....dialects.scf import ForOp, IfOp, IndexSwitchOp, ParallelOp, WhileOp
from ....ir import Operation, Value
from ..findings import Finding, Repeat, each_once
from ..trips import bound_of, branches, loop, trips


def _trips(lower: Value, upper: Value, step: Value) -> int | None:
    return trips([bound_of(lower)], [bound_of(upper)], bound_of(step))


def describe(op: Operation) -> list[Finding] | None:
    match op:
        case ForOp():
            return loop(op, [_trips(op.lower, op.upper, op.step)])
        case ParallelOp():
            counts = list(map(_trips, op.lower, op.upper, op.step))
            findings, combiners = loop(op, counts), op.body.block.terminator.regions
            times = next(finding.times for finding in findings if isinstance(finding, Repeat))
            return [*findings, *(Repeat(region, times) for region in combiners)]
        case IfOp() if not (condition := bound_of(op.condition)).terms:
            return [Repeat(op.then_region if condition.constant else op.else_region)]
        case IfOp() | IndexSwitchOp():
            return branches(op)
        case WhileOp():
            return each_once(op, "has no constant trip count, so its body is counted once")
    return [Repeat(op.regions[0])] if op.name == "scf.execute_region" else None
