"""A compiled kernel, called with arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...dialects.kernel import CustomOp, FusedOp
from ...dialects.kernel.graph import batch_of, bound, count_of, shape_of
from ...dialects.kernel.indices import MAX_SIZE
from ...ir import Operation, Type, element_type, i1, numpy_dtype
from .codegen.kernel import Kernel
from .codegen.spelling import HALVES
from .runtime import Device, DeviceArray, DeviceError, Launcher

# The last group may reach past the batch, and its indices must still fit.
MAX_ELEMENTS = MAX_SIZE - (1 << 20)
_MAX_LOG = 4000


def _passed_as(type: Type) -> np.dtype[Any]:
    return np.dtype(np.float32 if type in HALVES else np.int32 if type == i1 else numpy_dtype(type))


def elements_per_batch_item(op: FusedOp) -> int:
    """The most that one more item of the batch adds to a kernel's space, or to one of its tensors."""
    shapes = [op.shape, *map(shape_of, op.arguments)]
    return max((count_of(shape) for shape in shapes if None in shape), default=1)


class Launch:
    def __init__(self, device: Device, op: FusedOp, kernel: Kernel, launcher: Launcher) -> None:
        self._device, self._op, self._kernel, self._launcher = device, op, kernel, launcher
        self._outputs = [(shape_of(it), numpy_dtype(element_type(it.type))) for it in op.outputs]
        self._has_batch, self._groups = None in op.shape, lru_cache(maxsize=8)(kernel.window.groups)

    def __call__(self, inputs: Sequence[Any]) -> list[DeviceArray]:
        """Takes a `DeviceArray` for each tensor, and a number for each scalar."""
        batch = self._batch(inputs) if self._has_batch else 0
        outputs = [self._device.empty(bound(shape, batch), dtype) for shape, dtype in self._outputs]
        if groups := self._groups(batch):
            self._launcher(self._arguments([*inputs, *outputs], batch), groups)
        return outputs

    def _batch(self, inputs: Sequence[Any]) -> int:
        batch = batch_of(self._op, inputs)
        if batch * elements_per_batch_item(self._op) > MAX_ELEMENTS:
            raise self._op.error(f"takes tensors of at most {MAX_ELEMENTS} elements, and a batch of {batch} gives more")
        return batch

    def _arguments(self, values: Sequence[Any], batch: int) -> list[Any]:
        arguments = []
        for parameter in self._kernel.arguments:
            at = parameter.argument
            if at is None:
                arguments.append(np.int32(batch))
            elif parameter.role == "pointer":
                arguments.append(values[at].lease.buffer.handle)
            elif parameter.role == "image":
                arguments.append(self._device.image(values[at]))
            elif parameter.role == "scalar":
                arguments.append(np.asarray(values[at]).astype(_passed_as(self._op.inputs[at].type))[()])
            else:
                arguments.append(np.int32(parameter.dense))
        return arguments


def compile_all(device: Device, built: Sequence[tuple[FusedOp, Kernel]]) -> list[Launch]:
    """Kernels are compiled together, but each with a user's code apart, so that a fault in that is located."""
    together = [kernel for op, kernel in built if not _customs(op)]
    batches = [(built[0][0], together)] if together else []
    batches += [(_customs(op)[0], [kernel]) for op, kernel in built if _customs(op)]
    launchers: dict[str, Launcher] = {}
    for culprit, kernels in batches:
        try:
            launchers.update(zip((kernel.name for kernel in kernels), device.compile(kernels), strict=True))
        except DeviceError as error:
            raise culprit.error(f"cannot be compiled for {device.name}: {str(error)[:_MAX_LOG]}") from None
    return [Launch(device, op, kernel, launchers[kernel.name]) for op, kernel in built]


def _customs(op: FusedOp) -> list[Operation]:
    return [inner for inner in op.walk() if isinstance(inner, CustomOp)]
