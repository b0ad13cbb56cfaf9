"""`cost` ops may stand in a function, where calls and loops multiply them."""

from __future__ import annotations

from ....dialects.cost import AssumedOp, UncountedOp, WorkOp
from ....ir import Operation
from ..findings import Assumed, Finding, Skipped, Streamed
from ..problems import read_work


def describe(op: Operation) -> list[Finding]:
    match op:
        case WorkOp():
            return [Streamed(read_work(op), count=op.count)]
        case UncountedOp():
            return [Skipped(op.reason, op.what, op.count)]
        case AssumedOp():
            return [Assumed(op.text)]
    return []
