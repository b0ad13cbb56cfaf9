"""Runs a function of multivectors as one kernel on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...dialects.func import FuncOp
from ...dialects.ga import MultivectorType
from ...dialects.ga.types import scalar_of, width_of
from ...ir import FunctionType, numpy_dtype
from ...passes.ga.batching import Layout, batched
from ..device.codegen.grid import Window
from ..device.codegen.kernel import Kernel
from ..device.codegen.schedule import Schedule
from ..device.launching import MAX_ELEMENTS
from ..device.lowering import processor_for
from ..device.runtime import Device, DeviceArray, DeviceError, Launcher
from . import gaalop_style, kernels
from .batches import Array, Batch, batch_of

# Fills the rows of the results, from the batch.
Runner = Callable[[Batch, Sequence[Array]], None]
_GROUP, _PAGE = 64, 4096
# Results of this many bytes leave a CPU's cache anyway, so they are written past it, which saves reading them first.
# Such a store needs an aligned vector, which `_result_rows` provides.
_STREAMED_BYTES = 1 << 22


class _Stored(NamedTuple):
    """Numbers as they lie in memory. `pitch` is the distance from one row of coefficients to the next."""

    numbers: Array
    layout: Layout = "separate"
    pitch: int = 0


def _rows(array: Array, shape: tuple[int, ...]) -> Array:
    """One row for each coefficient, over the whole batch. It is a view where it can be."""
    whole = array if array.shape[:-1] == shape else np.broadcast_to(array, (*shape, array.shape[-1]))
    return whole.reshape(math.prod(shape), array.shape[-1]).T


def _spanning(rows: Array) -> _Stored:
    """Contiguous rows, with the gaps between them."""
    (width, count), pitch = rows.shape, rows.strides[0] // rows.itemsize
    if rows.flags.c_contiguous:
        return _Stored(rows.reshape(-1), pitch=count)
    return _Stored(as_strided(rows, [(width - 1) * pitch + count], [rows.itemsize]), pitch=pitch)


def _stored(array: Array, shape: tuple[int, ...], opened: Device) -> _Stored:
    """An argument in a layout that a kernel can read, which is as it lies wherever that is one."""
    if math.prod(array.shape[:-1]) == 1:
        return _Stored(array.reshape(-1), "shared")
    rows = _rows(array, shape)
    if rows.T.flags.c_contiguous and len(rows) > 1:
        return _Stored(rows.T, "interleaved")
    length = rows.shape[1] * rows.itemsize
    # A device with memory of its own is sent the gaps too.
    longest = math.inf if opened.processor.kind == "cpu" else 2 * length
    fits = rows.flags.aligned and rows.strides[1] == rows.itemsize and length <= rows.strides[0] <= longest
    return _spanning(rows if fits else np.ascontiguousarray(rows))


def fused_runner(function: FuncOp, signature: FunctionType, opened: Device, processor: str | None) -> Runner:
    """For a function in scalar code. It launches its own kernel, since a whole device program costs more per call."""
    chosen = processor_for(opened.spelling, processor, opened.processor)
    pitched = [kernels.has_pitch(type) for type in (*signature.inputs, *signature.results)]
    # What cannot be batched is refused now, and not at the first call.
    batched(function, signature)

    @cache
    def compiled(layouts: tuple[Layout, ...], streams: bool) -> tuple[Launcher, Callable[[int], int]]:
        kernel = kernels.build(function, signature, layouts, opened.spelling, chosen, streams)
        return opened.compile([kernel])[0], lru_cache(maxsize=8)(kernel.window.groups)

    def parameters(arrays: Sequence[DeviceArray], stored: Sequence[_Stored]) -> Iterator[Any]:
        for array, given, has_pitch in zip(arrays, stored, pitched, strict=True):
            yield array.lease.buffer.handle
            if has_pitch:
                yield np.int64(given.pitch)

    def run(batch: Batch, results: Sequence[Array]) -> None:
        count = math.prod(batch.shape)
        arguments = [_stored(array, batch.shape, opened) for array in batch.arrays]
        if max([count, *(it.numbers.size for it in arguments if it.layout == "interleaved")]) > MAX_ELEMENTS:
            raise DeviceError(f"a kernel takes arrays of at most {MAX_ELEMENTS:,} numbers; split the batch")
        streams = opened.processor.kind == "cpu" and sum(result.nbytes for result in results) >= _STREAMED_BYTES
        launch, groups = compiled(tuple(it.layout for it in arguments), streams)
        spans = [_spanning(result) for result in results]
        inputs = [opened.upload(it.numbers, borrow=True) for it in arguments]
        outputs = [opened.around(it.numbers) or opened.empty(it.numbers.shape, it.numbers.dtype) for it in spans]
        try:
            launch([*parameters(inputs + outputs, arguments + spans), np.int32(count)], groups(count))
            for output, span in zip(outputs, spans, strict=True):
                opened.read_into(output, span.numbers)
        finally:
            opened.finish()
        # With no coefficient that varies over the batch, the kernel computes one element.
        if all(it.layout == "shared" or not it.numbers.size for it in arguments):
            for result in results:
                result[:, 1:] = result[:, :1]

    return run


def gaalop_runner(function: FuncOp, opened: Device) -> Runner:
    """For a function of GAPP instructions."""
    name, source = gaalop_style.kernel(function)
    kernel = Kernel(name, name, "opencl", Schedule("tiles"), (), (), Window(_GROUP, ()), (), source)
    with opened.lock:
        (launch,) = opened.compile([kernel])

    def run(batch: Batch, results: Sequence[Array]) -> None:
        count = math.prod(batch.shape)
        inputs = [opened.upload(_rows(array, batch.shape), borrow=True) for array in batch.arrays]
        outputs = [opened.empty(result.shape, result.dtype) for result in results]
        launch([np.uint64(count), *(it.lease.buffer.handle for it in inputs + outputs)], -(-count // _GROUP))
        opened.finish()
        for result, output in zip(results, outputs, strict=True):
            result[...] = opened.download(output, copy=False)

    return run


def _result_rows(opened: Device, width: int, count: int, dtype: np.dtype[Any]) -> Array:
    """Rows start on cache lines, and never a whole number of pages apart, where they would evict each other."""
    line = kernels.CACHE_LINE // dtype.itemsize
    pitch = -(-count // line) * line
    pitch += line * (pitch * dtype.itemsize % _PAGE == 0)
    return opened.host_empty((width, pitch), dtype)[:, :count]


def callable_for(declaration: FuncOp, opened: Device, run: Runner) -> Callable[..., tuple[Array, ...]]:
    """Its results have one row for each coefficient in memory, so they can be passed on without rearranging."""
    types = declaration.function_type.results
    forms = [(width_of(type), numpy_dtype(scalar_of(type))) for type in types]

    def call(*arguments: Any) -> tuple[Array, ...]:
        batch = batch_of(declaration, arguments)
        count = math.prod(batch.shape)
        try:
            results = [_result_rows(opened, width, count, dtype) for width, dtype in forms]
            if any(result.size for result in results):
                with opened.lock:
                    run(batch, results)
        except DeviceError as error:
            raise declaration.error(f"failed on {opened.name}: {error}") from None
        shaped = (result.T.reshape(*batch.shape, len(result)) for result in results)
        return tuple(
            it if isinstance(type, MultivectorType) else it[..., 0] for it, type in zip(shaped, types, strict=True)
        )

    return call
