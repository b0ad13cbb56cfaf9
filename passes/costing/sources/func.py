"""A call costs what its function does."""

from __future__ import annotations

from ....dialects.func import CallOp, ConstantOp
from ....ir import Operation
from ..findings import Call, Finding


def describe(op: Operation) -> list[Finding] | None:
    if isinstance(op, CallOp):
        return [Call(op.callee)]
    return [] if isinstance(op, ConstantOp) else None
