"""Binds the dynamic sizes of a program that is linalg already, which `to-linalg` leaves alone.

Types are overwritten and nothing is cast, so this serves only a program that is about to be replaced by its cost.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from ...dialects import tensor
from ...dialects.func import FuncOp
from ...dialects.linalg import SoftmaxOp, StructuredOp
from ...dialects.scf import ForOp
from ...ir import Operation, TensorType, Value
from ..to_linalg.functions import argument_names
from ..to_linalg.sizes import Sizes, is_dynamic
from .tally import ARITHMETIC
from .trips import bound_of

Shape = Sequence[int | None]


def _shape(value: Value) -> Shape:
    return (value.type.shape or ()) if isinstance(value.type, TensorType) else ()


def _known(size: int | Value) -> int | None:
    if isinstance(size, int):
        return size
    bound = bound_of(size)
    return None if bound.terms or bound.constant < 0 else bound.constant


def _all(sizes: Iterable[int | None]) -> list[int] | None:
    listed = list(sizes)
    return None if None in listed else [size for size in listed if size is not None]


def _filled(result: Value, dynamic_sizes: Iterable[Value]) -> Shape:
    given = map(_known, dynamic_sizes)
    return [next(given) if size is None else size for size in _shape(result)]


def _shapes(op: Operation) -> list[Shape]:
    """Of the op's results, as far as its operands tell."""
    match op:
        case StructuredOp():
            return list(map(_shape, op.outputs))
        case ForOp():
            return list(map(_shape, op.inits))
        case SoftmaxOp() | tensor.CastOp() | tensor.BitcastOp():
            return [_shape(op.operands[0])]
        case tensor.InsertSliceOp() | tensor.InsertOp():
            return [_shape(op.dest)]
        case tensor.EmptyOp() | tensor.SplatOp() | tensor.GenerateOp():
            return [_filled(op.result, op.dynamic_sizes)]
        case tensor.ExtractSliceOp():
            return [_filled(op.result, op.sizes)]
        case tensor.ExpandShapeOp():
            return [list(map(_known, op.mixed_output_shape))]
        case tensor.CollapseShapeOp():
            groups = (_all(_shape(op.source)[axis] for axis in group) for group in op.reassociation)
            return [[None if group is None else math.prod(group) for group in groups]]
        case tensor.PadOp():
            parts = zip(_shape(op.source), map(_known, op.mixed_low), map(_known, op.mixed_high), strict=True)
            return [[None if sizes is None else sum(sizes) for sizes in map(_all, parts)]]
        case tensor.ConcatOp():
            shape, joined = list(_shape(op.inputs[0])), _all(_shape(part)[op.dim] for part in op.inputs)
            shape[op.dim] = None if joined is None else sum(joined)
            return [shape]
        case _ if op.dialect in ARITHMETIC and op.operands:
            return [_shape(op.operands[-1])] * len(op.results)
    return []


def _refine(value: Value, shape: Shape) -> None:
    type = value.type
    if isinstance(type, TensorType) and type.shape is not None and len(shape) == type.rank:
        sizes = [found if size is None else size for size, found in zip(type.shape, shape, strict=True)]
        value.type = TensorType(sizes, type.element, type.encoding)


def bind_sizes(entry_points: Iterable[FuncOp], text: str) -> None:
    sizes = Sizes(text)
    for function in entry_points:
        for argument in function.entry.arguments:
            if isinstance(argument.type, TensorType):
                argument.type = sizes.bind(argument_names(argument), argument.type, argument.location)
        for op in function.walk():
            if any(map(is_dynamic, op.result_types)):
                for result, shape in zip(op.results, _shapes(op), strict=False):
                    _refine(result, shape)
            if text and isinstance(op, StructuredOp):
                op.verify()  # The sizes that were given may disagree with each other.
            if isinstance(op, ForOp):
                for carried, init in zip(op.carried, op.inits, strict=True):
                    _refine(carried, _shape(init))
    sizes.check_all_used()
