"""A workload may stand in a function, where calls and loops multiply it."""

from __future__ import annotations

from ....dialects.dataflow import WorkloadOp
from ....ir import Operation
from ..findings import Contraction, Finding
from ..problems import read_workload


def describe(op: Operation) -> list[Finding]:
    if not isinstance(op, WorkloadOp):
        raise op.error("must stand directly in the module that is costed")
    return [Contraction(read_workload(op), op.read_initial_output, count=op.count)]
