"""The meaning of a cast that is yet to be made, where the bits need no change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...dialects.builtin import UnrealizedConversionCastOp
from ...ir import IndexType, IntegerType, MemRefType, element_type
from .arith import bitcast
from .engine.meanings import results_of, staged
from .values.arrays import Fault, conformed


@staged(UnrealizedConversionCastOp, elementwise=True)
def _unrealized_cast(op: UnrealizedConversionCastOp) -> Callable[..., Any]:
    if op.operand_types == op.result_types:
        return lambda *values: results_of(op, values)
    types = op.operand_types + op.result_types
    widths = [it.width for it in map(element_type, types) if isinstance(it, IntegerType | IndexType)]
    is_pair = len(op.operands) == len(op.results) == 1 and not any(isinstance(type, MemRefType) for type in types)
    if not (is_pair and len(widths) == 2 and widths[0] == widths[1]):
        raise Fault("has a meaning only between equal types, or integers of one width")
    convert = bitcast(op)
    return lambda value: conformed(convert(value), types[1], has_lanes=True)
