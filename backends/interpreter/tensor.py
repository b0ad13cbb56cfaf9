"""The meanings of `tensor`. No array is changed while it is shared, so slices and reshapes are views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...dialects import tensor
from ...dialects._slicing import collapsed_shape, shaped
from ...ir import Operation
from .arith import bitcast
from .engine.elementwise import elementwise
from .engine.meanings import Requests, direct, staged
from .nests.lanes import takes_lanes
from .values.arrays import (
    Array,
    Fault,
    check_shape,
    checked_index,
    checked_sizes,
    dimension,
    dtype_of,
    expanded,
    filled_in,
    listed_shape,
    slice_view,
    without_dropped,
)
from .values.ownership import is_private

elementwise("tensor.bitcast")(bitcast)


def _shape(op: Operation, dynamic: Sequence[Any]) -> Sequence[int]:
    return checked_sizes(filled_in(shaped(op.results[0]).dims, dynamic))


def _as_result(op: Operation, array: Array) -> Array:
    check_shape(array, op.results[0].type)
    return array


@direct(tensor.EmptyOp)
def _empty(op: Operation, *sizes: Any) -> Array:
    return _splat(op, 0, *sizes)


@direct(tensor.SplatOp)
def _splat(op: Operation, value: Any, *sizes: Any) -> Array:
    return np.broadcast_to(np.asarray(value).astype(dtype_of(op.results[0].type)), _shape(op, sizes))


@direct(tensor.FromElementsOp)
def _from_elements(op: Operation, *elements: Any) -> Array:
    return np.array(elements, dtype_of(op.results[0].type)).reshape(_shape(op, ()))


def _generate_into(op: Operation, array: Array, origin: Sequence[int]) -> Requests:
    """Fills an array by the op's region, whose indices start at `origin`."""
    (region,) = op.regions
    if array.size and takes_lanes(region):
        grid = np.indices(array.shape, np.int64, sparse=True)
        (array[...],) = yield region, [counts + start for counts, start in zip(grid, origin, strict=True)]
    else:
        for point in np.ndindex(array.shape):
            (array[point],) = yield region, [np.int64(at + start) for at, start in zip(point, origin, strict=True)]


@direct(tensor.GenerateOp)
def _generate(op: Operation, *sizes: Any) -> Requests:
    array = np.empty(_shape(op, sizes), dtype_of(op.results[0].type))
    yield from _generate_into(op, array, [0] * array.ndim)
    return array


@direct(tensor.PadOp)
def _pad(op: tensor.PadOp, source: Array, *amounts: Any) -> Requests:
    remaining = iter(amounts)
    low, high = filled_in(op.static_low, remaining), filled_in(op.static_high, remaining)
    if min(low + high, default=0) < 0:
        raise Fault(f"cannot pad by a negative amount, as in low{low} high{high}")
    padded = _as_result(op, np.empty([*map(sum, zip(low, source.shape, high, strict=True))], source.dtype))
    # The region is asked only for the border: two slabs along each dimension in turn.
    inside = [slice(0, None)] * source.ndim
    for axis, (start, size) in enumerate(zip(low, source.shape, strict=True)):
        for border in (slice(0, start), slice(start + size, None)):
            inside[axis] = border
            yield from _generate_into(op, padded[tuple(inside)], [part.start for part in inside])
        inside[axis] = slice(start, start + size)
    padded[(*inside, ...)] = source
    return padded


@direct(tensor.DimOp, elementwise=True)
def _dim(op: Operation, source: Array, axis: Any) -> Any:
    return dimension(source.shape, axis)


@direct(tensor.RankOp, elementwise=True)
def _rank(op: Operation, source: Array) -> Any:
    return np.int64(source.ndim)


@direct(tensor.ExtractOp, elementwise=True)
def _extract(op: Operation, source: Array, *indices: Any) -> Any:
    return source[checked_index(indices, source.shape)]


def _write_element(op: Operation, scalar: Any, dest: Array, *indices: Any) -> None:
    dest[checked_index(indices, dest.shape)] = scalar


direct(tensor.CastOp)(_as_result)


@direct(tensor.ReshapeOp)
def _reshape(op: Operation, source: Array, shape: Array) -> Array:
    return _as_result(op, source.reshape(listed_shape(shape, source.shape)))


@direct(tensor.CollapseShapeOp)
def _collapse(op: tensor.CollapseShapeOp, source: Array) -> Array:
    sizes: Any = collapsed_shape(source.shape, op.reassociation)
    return source.reshape(sizes)


@direct(tensor.ExpandShapeOp)
def _expand(op: Operation, source: Array, *sizes: Any) -> Array:
    return source.reshape(expanded(op, source.shape, sizes))


@direct(tensor.ConcatOp)
def _concat(op: tensor.ConcatOp, *inputs: Array) -> Array:
    if len({input.shape[: op.dim] + input.shape[op.dim + 1 :] for input in inputs}) > 1:
        raise Fault(f"cannot join the shapes {', '.join(str(input.shape) for input in inputs)}")
    return _as_result(op, np.concatenate(inputs, op.dim))


@direct(tensor.ExtractSliceOp)
def _extract_slice(op: Operation, source: Array, *dynamic: Any) -> Array:
    return without_dropped(slice_view(op, source, dynamic), op, op.results[0].type)


@direct(tensor.ParallelInsertSliceOp)
def _write_slice(op: Operation, source: Array, dest: Array, *dynamic: Any) -> None:
    """Writes in place, as an op may in a parallel loop, which hands its iterations a copy of its own."""
    part = without_dropped(slice_view(op, dest, dynamic), op, op.operands[0].type)
    if part.shape != source.shape:
        raise Fault(f"has a source of shape {source.shape} for a slice of shape {part.shape}")
    part[...] = source


@staged(tensor.InsertOp, tensor.InsertSliceOp)
def _insertion(op: tensor.InsertOp | tensor.InsertSliceOp) -> Callable[..., Array]:
    write, in_place = _write_element if isinstance(op, tensor.InsertOp) else _write_slice, is_private(op.dest)

    def run(source: Any, dest: Array, *place: Any) -> Array:
        result = dest if in_place else dest.copy()
        write(op, source, result, *place)
        return result

    return run


def _positions(whole: Array, indices: Array, dims: Sequence[int]) -> tuple[Array, tuple[Any, ...]]:
    """A view with the indexed dimensions first, and the index that picks the slices from it."""
    view = np.moveaxis(whole, dims, range(len(dims)))
    return view, checked_index(tuple(np.moveaxis(indices, -1, 0)), view.shape[: len(dims)])


@direct(tensor.GatherOp)
def _gather(op: tensor.GatherOp, source: Array, indices: Array) -> Array:
    view, positions = _positions(source, indices, op.gather_dims)
    parts = np.asarray(view[positions], source.dtype)
    keeps_rank = shaped(op.result).rank > parts.ndim
    return np.expand_dims(parts, [indices.ndim - 1 + at for at in op.gather_dims]) if keeps_rank else parts


@direct(tensor.ScatterOp)
def _scatter(op: tensor.ScatterOp, source: Array, dest: Array, indices: Array) -> Array:
    result = dest.copy()
    view, positions = _positions(result, indices, op.scatter_dims)
    view[positions] = source.reshape(indices.shape[:-1] + view.shape[len(positions) :])
    return result
