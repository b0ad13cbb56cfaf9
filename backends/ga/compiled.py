"""Runs a function of multivectors as one kernel on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...dialects.builtin import ModuleOp
from ...dialects.func import FuncOp
from ...dialects.ga import MultivectorType
from ...dialects.ga.types import scalar_of, width_of
from ...ir import Block, FunctionType, numpy_dtype
from ...passes.ga.batching import Layout, batched
from .. import device
from ..device.codegen.grid import Window
from ..device.codegen.schedule import Schedule
from ..device.function import run_into
from ..device.runtime import Device, DeviceError
from . import gaalop_style
from .batches import Array, Batch, batch_of

# Fills the rows of the results, from the batch.
Runner = Callable[[Batch, Sequence[Array]], None]
_GROUP = 64
_CACHE_LINE, _PAGE = 64, 4096


def _rows(array: Array, shape: tuple[int, ...]) -> Array:
    """One row for each coefficient, over the whole batch. It is a view where it can be."""
    whole = np.broadcast_to(array, (*shape, array.shape[-1]))
    return np.moveaxis(whole, -1, 0).reshape(array.shape[-1], math.prod(shape))


def _arranged(array: Array, shape: tuple[int, ...]) -> tuple[Layout, list[Array]]:
    """The layout in which a kernel can read an argument as it lies, with the arrays to pass for it."""
    if math.prod(array.shape[:-1]) == 1:
        return "shared", [array.reshape(-1)]
    rows = _rows(array, shape)
    if rows.T.flags.c_contiguous and len(rows) > 1:
        return "interleaved", [rows.T]
    return "separate", list(rows)


def fused_runner(function: FuncOp, signature: FunctionType, backend: str, **options: Any) -> Runner:
    """For a function in scalar code. A kernel is compiled for each combination of layouts that is met."""

    @cache
    def compiled(layouts: tuple[Layout, ...]) -> device.DeviceFunction:
        module = ModuleOp(Block(ops=[batched(function, signature, None, layouts)]))
        return device.load(module, function.sym_name, backend, **options)

    def run(batch: Batch, results: Sequence[Array]) -> None:
        arranged = [_arranged(array, batch.shape) for array in batch.arrays]
        # With no coefficient that varies, the kernel computes one element.
        varies = any(layout != "shared" and arrays and arrays[0].size for layout, arrays in arranged)
        rows = [row if varies else row[:1] for result in results for row in result]
        run_into(
            compiled(tuple(layout for layout, _ in arranged)), rows, [it for _, arrays in arranged for it in arrays]
        )
        for result in () if varies else results:
            result[:, 1:] = result[:, :1]

    batched(function, signature, None, ["separate"] * len(signature.inputs))
    return run


def gaalop_runner(function: FuncOp, opened: Device) -> Runner:
    """For a function of GAPP instructions."""
    name, source = gaalop_style.kernel(function)
    kernel = device.Kernel(name, name, "opencl", Schedule("tiles"), (), (), Window(_GROUP, ()), (), source)
    with opened.lock:
        (launch,) = opened.compile([kernel])

    def run(batch: Batch, results: Sequence[Array]) -> None:
        count = math.prod(batch.shape)
        with opened.lock:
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
                run(batch, results)
        except DeviceError as error:
            raise declaration.error(f"failed on {opened.name}: {error}") from None
        shaped = (np.moveaxis(result.reshape(len(result), *batch.shape), 0, -1) for result in results)
        return tuple(
            it if isinstance(type, MultivectorType) else it[..., 0] for it, type in zip(shaped, types, strict=True)
        )

    return call
