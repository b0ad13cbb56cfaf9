"""Tensors and memrefs: a view is free, and a copy reads and writes what it moves."""

from __future__ import annotations

from collections.abc import Sequence

from ....ir import Operation, ShapedType, Type, Value
from ..findings import DYNAMIC, Finding, Repeat, Scalar, Streamed
from ..tally import work

_FREE = (
    *("empty", "alloc", "alloca", "dealloc", "global", "get_global", "dim", "rank", "assume_alignment", "prefetch"),
    *("cast", "bitcast", "reshape", "collapse_shape", "expand_shape", "extract_slice", "subview", "view"),
    *("reinterpret_cast", "memory_space_cast", "transpose", "extract_strided_metadata"),
)


def _size(type: Type) -> int | None:
    return 1 if not isinstance(type, ShapedType) else type.size if type.is_static else None


def _copy(read: Sequence[Value], written: Sequence[Value]) -> list[Finding]:
    if any(_size(value.type) is None for value in (*read, *written)):
        return [DYNAMIC]
    reads, writes = ([(_size(value.type) or 0, value.type) for value in values] for values in (read, written))
    return [Streamed(work({}, reads, writes))]


def access(op: Operation) -> list[Finding]:
    """A load, or a store of the first operand."""
    type = (op.results or op.operands)[0].type
    traffic = [(_size(type) or 0, type)]
    return [Scalar(work({}, reads=traffic) if op.results else work({}, writes=traffic))]


def describe(op: Operation) -> list[Finding] | None:
    operands, results = op.operands, op.results
    match op.name.partition(".")[2]:
        case name if name in _FREE:
            return []
        case "extract" | "load" | "store":
            return access(op)
        case "insert":
            return [Scalar(work({}, writes=[(1, operands[0].type)]))]
        case "from_elements":
            return [Scalar(work({}, writes=[(len(operands), results[0].type)]))]
        case "splat":
            return _copy([], results)
        case "generate":
            return [*_copy([], results), Repeat(op.regions[0], _size(results[0].type) or 0)]
        case "pad":
            return _copy(operands[:1], results)
        case "concat":
            return _copy(operands, results)
        case "insert_slice" | "parallel_insert_slice" | "copy":
            return _copy(operands[:1], operands[:1])
        case "gather":
            return _copy([operands[1], *results], results)
        case "scatter":
            return _copy([operands[0], operands[2]], operands[:1])
    return None
