"""Runs a function of multivectors as one kernel on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from attrs import evolve

from ...dialects.builtin import ModuleOp
from ...dialects.func import FuncOp
from ...dialects.ga import MultivectorType
from ...dialects.ga.types import scalar_of, width_of
from ...dialects.kernel.graph import Graph
from ...ir import Block, BlockArgument, FunctionType, element_type, numpy_dtype
from ...passes.ga.batching import Layout, batched
from ..device.codegen.grid import Window
from ..device.codegen.kernel import Kernel, generate
from ..device.codegen.schedule import Processor, Schedule, choose
from ..device.codegen.spelling import Spelling
from ..device.launching import MAX_ELEMENTS
from ..device.lowering import kernels_of, processor_for
from ..device.runtime import Device, DeviceError
from . import gaalop_style
from .batches import Array, Batch, batch_of

# Fills the rows of the results, from the batch.
Runner = Callable[[Batch, Sequence[Array]], None]
_GROUP = 64
_CACHE_LINE, _PAGE = 64, 4096
# Results of this many bytes leave a CPU's cache anyway, so they are written past it, which saves reading them first.
# Such a store needs an aligned vector, which `_result_rows` provides.
_STREAMED_BYTES = 1 << 22
_STREAM = """\
#define stream(type, value, place) place = value
#ifdef __has_builtin
#if __has_builtin(__builtin_nontemporal_store)
#undef stream
#define stream(type, value, place) __builtin_nontemporal_store(value, (__global type*)&place)
#endif
#endif"""


def _rows(array: Array, shape: tuple[int, ...]) -> Array:
    """One row for each coefficient, over the whole batch. It is a view where it can be."""
    whole = array if array.shape[:-1] == shape else np.broadcast_to(array, (*shape, array.shape[-1]))
    return whole.reshape(math.prod(shape), array.shape[-1]).T


def _arranged(array: Array, shape: tuple[int, ...]) -> tuple[Layout, list[Array]]:
    """The layout in which a kernel can read an argument as it lies, with the arrays to pass for it."""
    if math.prod(array.shape[:-1]) == 1:
        return "shared", [array.reshape(-1)]
    rows = _rows(array, shape)
    if rows.T.flags.c_contiguous and len(rows) > 1:
        return "interleaved", [rows.T]
    return "separate", list(rows)


def _streaming(graph: Graph, schedule: Schedule, spelling: Spelling) -> Kernel:
    """Each store fills a cache line, since a part of one that goes past the cache is many times slower."""
    lanes = _CACHE_LINE // max(numpy_dtype(element_type(type)).itemsize for type in graph.kernel.result_types)
    spelling = evolve(spelling, vector_store="stream({type}, {value}, {place})")
    kernel = generate(graph, evolve(schedule, columns=lanes, lanes=lanes), spelling)
    return evolve(kernel, definitions=(_STREAM, *kernel.definitions))


class _FusedKernel:
    """A batched function is one kernel, so it is launched here: a whole device program costs more for each array."""

    def __init__(self, function: FuncOp, opened: Device, processor: Processor, streams: bool) -> None:
        _, (op,) = kernels_of(ModuleOp(Block(ops=[function])), function.sym_name, processor)
        graph = Graph(op)
        schedule = choose(graph, processor)
        is_streamed = streams and schedule.lanes > 1
        kernel = (_streaming if is_streamed else generate)(graph, schedule, opened.spelling)
        self._opened, self._is_dynamic = opened, None in op.shape
        self._groups = lru_cache(maxsize=8)(kernel.window.groups)
        # An input that is no argument only tells the size of the batch.
        self._inputs = [input.index if isinstance(input, BlockArgument) else None for input in op.inputs]
        self._outputs = [function.entry.terminator.operands.index(output) for output in op.outputs]
        (self._launch,) = opened.compile([kernel])

    def __call__(self, arguments: Sequence[Array], results: Sequence[Array]) -> None:
        opened, count = self._opened, len(results[0])
        # With no coefficient that varies over the batch, the kernel computes one element.
        rows = [results[at] if self._is_dynamic else results[at][:1] for at in self._outputs]
        outputs = [opened.around(row) or opened.empty(row.shape, row.dtype) for row in rows]
        inputs = [outputs[0] if at is None else opened.upload(arguments[at], borrow=True) for at in self._inputs]
        handles = [array.lease.buffer.handle for array in inputs + outputs]
        try:
            self._launch(handles + [np.int32(count)] * self._is_dynamic, self._groups(count))
            for output, row in zip(outputs, rows, strict=True):
                opened.read_into(output, row)
        finally:
            opened.finish()
        for result in () if self._is_dynamic else results:
            result[1:] = result[0]


def fused_runner(function: FuncOp, signature: FunctionType, opened: Device, processor: str | None) -> Runner:
    """For a function in scalar code. A kernel is compiled for each combination of layouts that is met."""
    chosen = processor_for(opened.spelling, processor, opened.processor)
    # What cannot be batched is refused now, and not at the first call.
    batched(function, signature)

    @cache
    def compiled(layouts: tuple[Layout, ...], streams: bool) -> _FusedKernel:
        return _FusedKernel(batched(function, signature, None, layouts), opened, chosen, streams)

    def run(batch: Batch, results: Sequence[Array]) -> None:
        arranged = [_arranged(array, batch.shape) for array in batch.arrays]
        arguments = [array for _, arrays in arranged for array in arrays]
        rows = [row for result in results for row in result]
        if max(array.size for array in arguments + rows) > MAX_ELEMENTS:
            raise DeviceError(f"a kernel takes arrays of at most {MAX_ELEMENTS:,} numbers; split the batch")
        streams = opened.processor.kind == "cpu" and sum(result.nbytes for result in results) >= _STREAMED_BYTES
        compiled(tuple(layout for layout, _ in arranged), streams)(arguments, rows)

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
    line = _CACHE_LINE // dtype.itemsize
    pitch = -(-count // line) * line
    pitch += line * (pitch * dtype.itemsize % _PAGE == 0)
    return opened.host_empty((width, pitch), dtype)[:, :count]


def callable_for(declaration: FuncOp, opened: Device, run: Runner) -> Callable[..., tuple[Array, ...]]:
    """Its results have one row for each coefficient in memory, so they can be passed on without rearranging."""
    types = declaration.function_type.results

    def call(*arguments: Any) -> tuple[Array, ...]:
        batch = batch_of(declaration, arguments)
        count = math.prod(batch.shape)
        try:
            results = [_result_rows(opened, width_of(it), count, numpy_dtype(scalar_of(it))) for it in types]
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
