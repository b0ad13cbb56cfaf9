"""The meanings of `memref`. New memory holds zeros, and a DMA finishes as soon as it starts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...dialects import memref
from ...dialects._memory import memref_type
from ...dialects._slicing import collapsed_shape
from ...ir import Operation, UnitAttr
from .engine.combiners import combiner
from .engine.meanings import Requests, State, direct, results_of, staged
from .values.arrays import (
    Allocation,
    Array,
    Fault,
    MemRef,
    check_shape,
    checked_index,
    checked_sizes,
    dimension,
    dtype_of,
    expanded,
    filled_in,
    listed_shape,
    slice_view,
)
from .values.constants import constant_value
from .values.memory import allocate, strided_view, transfer


@direct(memref.AllocOp, memref.AllocaOp)
def _alloc(op: Operation, *sizes: Any) -> MemRef:
    type = memref_type(op.results[0])
    return allocate(filled_in(type.dims, sizes), type)


@direct(memref.ReallocOp)
def _realloc(op: Operation, old: MemRef, *size: Any) -> MemRef:
    new = _alloc(op, *size)
    kept = min(old.shape + new.shape)
    new.array[:kept] = old.array[:kept]
    _dealloc(op, old)
    return new


@direct(memref.DeallocOp)
def _dealloc(op: Operation, buffer: MemRef) -> None:
    if buffer.allocation.is_freed:
        raise Fault("frees a memref that has already been deallocated")
    buffer.allocation.is_freed = True


@direct(memref.AllocaScopeOp)
def _alloca_scope(op: memref.AllocaScopeOp) -> Requests:
    return results_of(op, (yield op.body, ()))


@direct(memref.GetGlobalOp)
def _get_global(op: memref.GetGlobalOp) -> Requests:
    state = yield State
    found = state.symbols.resolve(op, op.symbol, memref.GlobalOp)
    if found not in state.globals:
        if found.initial_value is None:
            raise Fault(f"needs @{op.symbol}, which is only declared")
        state.globals[found] = buffer = allocate(found.type.static_shape, found.type)
        if found.initial_value != UnitAttr():
            buffer.array[...] = constant_value(found, found.initial_value)
        buffer.array.flags.writeable = buffer.allocation.elements.flags.writeable = not found.constant
    return state.globals[found]


@direct(memref.LoadOp, elementwise=True)
def _load(op: Operation, buffer: MemRef, *indices: Any) -> Any:
    return buffer.array[checked_index(indices, buffer.shape)]


@direct(memref.StoreOp)
def _store(op: Operation, value: Any, buffer: MemRef, *indices: Any) -> None:
    buffer.array[checked_index(indices, buffer.shape)] = value


@staged(memref.AtomicRMWOp)
def _atomic(op: memref.AtomicRMWOp) -> Callable[..., Any]:
    combine = combiner(op.combiner, op.value.type)

    def run(value: Any, *place: Any) -> Any:
        old = _load(op, *place)
        _store(op, combine(old, value), *place)
        return old

    return run


@direct(memref.GenericAtomicRMWOp)
def _generic_atomic(op: memref.GenericAtomicRMWOp, *place: Any) -> Requests:
    old = _load(op, *place)
    _store(op, *(yield op.body, [old]), *place)
    return old


@direct(memref.CopyOp)
def _copy(op: Operation, source: MemRef, target: MemRef) -> None:
    if source.shape != target.shape:
        raise Fault(f"copies the shape {source.shape} to the shape {target.shape}")
    target.array[...] = source.array


@direct(memref.DimOp, elementwise=True)
def _dim(op: Operation, buffer: MemRef, axis: Any) -> Any:
    return dimension(buffer.shape, axis)


@direct(memref.RankOp, elementwise=True)
def _rank(op: Operation, buffer: MemRef) -> Any:
    return np.int64(len(buffer.shape))


@direct(memref.PrefetchOp, memref.DmaWaitOp)
def _nothing(op: Operation, *operands: Any) -> None:
    return None


@direct(memref.DmaStartOp)
def _dma(op: memref.DmaStartOp, *operands: Any) -> None:
    values, (places, counts) = dict(zip(op.operands, operands, strict=True)), op.divided()
    source, target, _ = ((values[buffer], [values[at] for at in indices]) for buffer, indices in places)
    transfer(source, target, [values[count] for count in counts])


@direct(memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
def _cast(op: Operation, buffer: MemRef) -> MemRef:
    check_shape(buffer.array, op.results[0].type)
    return buffer


@direct(memref.DistinctObjectsOp)
def _distinct(op: Operation, *buffers: MemRef) -> Any:
    return results_of(op, buffers)


@staged(memref.SubViewOp)
def _subview(op: memref.SubViewOp) -> Callable[..., MemRef]:
    dropped = tuple(set(range(len(op.static_sizes))).difference(op.kept_dimensions() or ()))
    return lambda buffer, *dynamic: buffer.viewed(slice_view(op, buffer.array, dynamic).squeeze(dropped))


@direct(memref.ReinterpretCastOp)
def _reinterpret(op: memref.ReinterpretCastOp, buffer: MemRef, *dynamic: Any) -> MemRef:
    remaining = iter(dynamic)
    lists = op.static_offsets, op.static_sizes, op.static_strides
    (offset,), sizes, strides = (filled_in(static, remaining) for static in lists)
    return strided_view(buffer.allocation, offset, sizes, strides)


def _reshaped(op: Operation, buffer: MemRef, sizes: Sequence[Any]) -> MemRef:
    view: Array = buffer.array.reshape(sizes)
    if view.size and not np.may_share_memory(view, buffer.array):
        raise Fault("merges dimensions that are not contiguous in memory")
    return _cast(op, buffer.viewed(view))


@direct(memref.ExpandShapeOp)
def _expand(op: Operation, buffer: MemRef, *sizes: Any) -> MemRef:
    return _reshaped(op, buffer, expanded(op, buffer.shape, sizes))


@direct(memref.CollapseShapeOp)
def _collapse(op: memref.CollapseShapeOp, buffer: MemRef) -> MemRef:
    return _reshaped(op, buffer, collapsed_shape(buffer.shape, op.reassociation))


@direct(memref.ReshapeOp)
def _reshape(op: Operation, buffer: MemRef, shape: MemRef) -> MemRef:
    return _reshaped(op, buffer, listed_shape(shape.array, buffer.shape))


@direct(memref.TransposeOp)
def _transpose(op: memref.TransposeOp, buffer: MemRef) -> MemRef:
    return buffer.viewed(buffer.array.transpose(op.order))


@direct(memref.ViewOp)
def _view(op: memref.ViewOp, buffer: MemRef, shift: Any, *dynamic: Any) -> MemRef:
    dtype, sizes = dtype_of(op.result.type), checked_sizes(filled_in(memref_type(op.result).dims, dynamic))
    end = shift + math.prod(sizes) * dtype.itemsize
    if shift < 0 or end > buffer.array.size:
        raise Fault(f"is out of bounds: it views the bytes from {shift} to {end} of {buffer.array.size}")
    elements = buffer.array[shift:end].view(dtype)
    return MemRef(elements.reshape(sizes), Allocation(elements, buffer.allocation))


@direct(memref.ExtractStridedMetadataOp)
def _metadata(op: Operation, buffer: MemRef) -> list[Any]:
    array, elements = buffer.array, buffer.allocation.elements
    offset = array.ctypes.data - elements.ctypes.data if array.size else 0
    base = buffer.viewed(elements[:1].reshape(()) if elements.size else np.zeros((), array.dtype))
    numbers = offset // array.itemsize, *array.shape, *(stride // array.itemsize for stride in array.strides)
    return [base, *map(np.int64, numbers)]


@direct(memref.ExtractAlignedPointerAsIndexOp)
def _address(op: Operation, buffer: MemRef) -> Any:
    return np.int64(buffer.allocation.elements.ctypes.data)
