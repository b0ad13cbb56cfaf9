"""Rewrites ops that hold several loop nests into structured ops that fuse."""

from __future__ import annotations

import math

from ...dialects import arith, linalg, tensor
from ...dialects import math as math_ops
from ...dialects.kernel.graph import shape_of
from ...dialects.linalg.structured import Computation
from ...ir import AffineDim, AffineMap, Builder, FloatType, Operation, TensorType, Value, element_type
from .survey import multiplied_inputs, obstacle

_MAX_PARTIAL_SUMS = 2**27


def split(op: Operation) -> None:
    if isinstance(op, linalg.SoftmaxOp) and isinstance(op.input.type, TensorType) and op.input.type.is_static:
        _split_softmax(op)
    elif isinstance(op, linalg.StructuredOp) and multiplied_inputs(op) and op.maps[-1].selection is None:
        _split_spreading_product(op)


def _filled(build: Builder, shape: list[int], number: float, like: Value) -> Value:
    return build(arith.ConstantOp.of(number, TensorType(shape, element_type(like.type))))


def _split_softmax(op: linalg.SoftmaxOp) -> None:
    build, shape = Builder.before(op), [size or 0 for size in shape_of(op.input)]
    kept = [axis for axis in range(len(shape)) if axis != op.dimension]
    whole, rows = AffineMap.identity(len(shape)), AffineMap.select(len(shape), kept)
    iterators = ["parallel" if axis in kept else "reduction" for axis in range(len(shape))]

    def fold(values: Value, combine: type[Operation], start: float) -> Value:
        initial = _filled(build, [shape[axis] for axis in kept], start, values)
        return build(linalg.GenericOp(values, initial, [whole, rows], iterators, lambda at, x, y: at(combine(y, x))))

    def by_row(values: Value, each: Value, body: Computation) -> Value:
        empty = build(tensor.EmptyOp([], op.input.type))
        return build(linalg.GenericOp([values, each], empty, [whole, rows, whole], ["parallel"] * len(shape), body))

    peaks = fold(op.input, arith.MaximumFOp, -math.inf)
    powers = by_row(op.input, peaks, lambda at, x, peak, _: at(math_ops.ExpOp(at(arith.SubFOp(x, peak)))))
    sums = fold(powers, arith.AddFOp, 0)
    op.replace_with([by_row(powers, sums, lambda at, x, total, _: at(arith.DivFOp(x, total)))])


def _split_spreading_product(op: linalg.StructuredOp) -> None:
    """A transposed convolution becomes a product for each tap, and the sum of the taps that reach each element."""
    output, sizes = op.maps[-1], [size or 0 for size in op.loop_sizes]
    reached = {leaf.position for result in output.results for leaf in result.leaves() if isinstance(leaf, AffineDim)}
    # The output's last dimension stays last, so that the sum reads neighbours.
    last = [leaf.position for leaf in output.results[-1].leaves() if isinstance(leaf, AffineDim)]
    kept = sorted(reached, key=lambda dim: (dim in last, sizes[dim] * (dim in last), dim))
    shape = [sizes[dim] for dim in kept]
    if obstacle(op) or len(kept) == len(sizes) or not 0 < math.prod(shape) <= _MAX_PARTIAL_SUMS:
        return
    build, copy = Builder.before(op), op.clone()
    maps = [*op.maps[:-1], AffineMap.select(len(sizes), kept)]
    iterators = ["parallel" if dim in reached else "reduction" for dim in range(len(sizes))]
    taps = build(linalg.GenericOp(op.inputs, _filled(build, shape, 0, op.outputs[0]), maps, iterators, copy.body))
    copy.erase()
    spread = AffineMap(
        len(kept), output.evaluate([AffineDim(kept.index(dim)) if dim in reached else 0 for dim in range(len(sizes))])
    )
    add = arith.AddFOp if isinstance(element_type(taps.type), FloatType) else arith.AddIOp
    maps, iterators = [AffineMap.identity(len(kept)), spread], ["reduction"] * len(kept)
    op.replace_with(linalg.GenericOp(taps, op.outputs, maps, iterators, lambda at, tap, total: at(add(total, tap))))
