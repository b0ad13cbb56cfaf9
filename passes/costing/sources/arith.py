"""Arithmetic outside a structured op, on scalars or elementwise."""

from __future__ import annotations

from ....ir import Operation, ShapedType, TensorType
from ..findings import DYNAMIC, Finding, Scalar, Streamed
from ..tally import count_operations, operations_of, work


def describe(op: Operation) -> list[Finding]:
    if not operations_of(op) or not op.results:
        return []
    type = op.results[0].type
    if not isinstance(type, ShapedType):
        return [Scalar(work(count_operations([op])))]
    if not type.is_static:
        return [DYNAMIC]
    operations = count_operations([op], type.size)
    if not isinstance(type, TensorType):
        return [Scalar(work(operations))]
    reads = [(type.size, value.type) for value in dict.fromkeys(op.operands) if isinstance(value.type, TensorType)]
    return [Streamed(work(operations, reads, [(type.size, result) for result in op.result_types]))]
