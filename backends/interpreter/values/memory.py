"""Allocating memory, and viewing it through strides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....ir import MemRefType, StridedLayout
from .arrays import Allocation, Fault, MemRef, checked_index, checked_sizes, dtype_of, window

Place = tuple[MemRef, Sequence[Any]]


def _reach(offset: int, sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The first and the last element that a view touches."""
    spans = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return offset + sum(min(span, 0) for span in spans), offset + sum(max(span, 0) for span in spans)


def strided_view(allocation: Allocation, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> MemRef:
    elements = allocation.elements
    if 0 in checked_sizes(sizes):
        return MemRef(np.empty(sizes, elements.dtype), allocation)
    first, last = _reach(offset, sizes, strides)
    if first < 0 or last >= elements.size:
        raise Fault(f"is out of bounds: it reaches element {first if first < 0 else last} of {elements.size}")
    return MemRef(window(elements, [offset], sizes, [stride * elements.itemsize for stride in strides]), allocation)


def allocate(sizes: Sequence[int], type: MemRefType) -> MemRef:
    """Zeroed memory. It follows a layout whose strides are known, and is otherwise in row-major order."""
    layout = type.layout
    if not isinstance(layout, StridedLayout) or None in layout.strides or 0 in sizes:
        return MemRef.around(np.zeros(checked_sizes(sizes), dtype_of(type)))
    strides = [stride or 0 for stride in layout.strides]
    first, last = _reach(layout.offset or 0, sizes, strides)
    shift = max(-first, 0)
    allocation = Allocation(np.zeros(shift + last + 1, dtype_of(type)))
    return strided_view(allocation, shift + (layout.offset or 0), sizes, strides)


def transfer(source: Place, target: Place, counts: Sequence[Any]) -> None:
    """A DMA: copies so many elements, in row-major order, from one place on to another."""
    if len(counts) > 1:
        raise Fault("cannot run with a stride")
    spans = []
    for memref, indices in (source, target):
        start = int(np.ravel_multi_index(checked_index(tuple(indices), memref.shape), memref.shape)) if indices else 0
        if not 0 <= counts[0] <= memref.array.size - start:
            raise Fault(f"is out of bounds: it copies {counts[0]} elements from element {start} of {memref.shape}")
        spans.append(slice(start, start + counts[0]))
    target[0].array.flat[spans[1]] = source[0].array.flat[spans[0]]
