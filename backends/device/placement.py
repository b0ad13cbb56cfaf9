"""Where a running function's tensors are. Each is a numpy array or a `DeviceArray`, and moves only when it must."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from inspect import isgeneratorfunction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dialects.kernel import FusedOp
from ...ir import Constant, Operation, TensorType
from ...passes.fusion.survey import RESHAPES
from ..interpreter import prepared, results_of
from .launching import Launch
from .runtime import Device, DeviceArray, DeviceError

_PASS_TENSORS_ON = ("scf", "cf", "func")
_READ_ONLY_SHAPES = ("tensor.dim", "tensor.rank")
_MAX_BORROWED = 512


def blank(array: DeviceArray) -> NDArray[Any]:
    """A host array of the same shape and type, which takes no memory."""
    return np.ndarray(array.shape, array.dtype, bytes(array.dtype.itemsize), strides=[0] * len(array.shape))


class Placement:
    """Gives the interpreter a function for each op, which first brings the operands to the side that it runs on."""

    def __init__(self, device: Device) -> None:
        self.device = device
        # The host arrays that kernels have read in this call, by their identity.
        self._borrowed: dict[int, tuple[NDArray[Any], DeviceArray]] = {}

    def settle(self) -> None:
        """Waits for the device, and lets go of the host's arrays."""
        self.device.finish()
        self._borrowed.clear()

    def on_device(self, op: FusedOp, launch: Launch) -> Callable[..., Any]:
        are_tensors = [isinstance(type, TensorType) for type in op.operand_types]
        is_constant = all(value.op and Constant in value.op.traits for value in op.inputs)

        def run(*inputs: Any) -> Any:
            try:
                if len(self._borrowed) > _MAX_BORROWED:
                    self.settle()
                pairs = zip(inputs, are_tensors, strict=True)
                outputs = launch([self._resident(input) if is_tensor else input for input, is_tensor in pairs])
            except DeviceError as error:
                raise op.error(f"failed on {self.device.name}: {error}") from None
            if is_constant:
                for output in outputs:
                    output.lease.is_private = False
            return results_of(op, outputs)

        # Weights that are constants are packed once.
        return cache(run) if is_constant else run

    def on_host(self, op: Operation) -> Callable[..., Any]:
        run = prepared(op)
        if Constant in op.traits and any(isinstance(user, FusedOp) for user in op.results[0].users):
            return cache(lambda: self._uploaded(run()))
        if op.dialect in _PASS_TENSORS_ON or not any(isinstance(type, TensorType) for type in op.operand_types):
            return run
        is_view = isinstance(op, RESHAPES) or op.name == "tensor.bitcast"

        def by_shape(source: Any, *others: Any) -> Any:
            if not isinstance(source, DeviceArray):
                return run(source, *self._fetched(others))
            outcome = run(blank(source), *self._fetched(others))
            return DeviceArray(self.device, source.lease, outcome.shape, outcome.dtype) if is_view else outcome

        def with_regions(*operands: Any) -> Any:
            return (yield from run(*self._fetched(operands)))

        if is_view or op.name in _READ_ONLY_SHAPES:
            return by_shape
        return with_regions if isgeneratorfunction(run) else lambda *operands: run(*self._fetched(operands))

    def _uploaded(self, constant: Any) -> Any:
        return self.device.upload(constant) if isinstance(constant, np.ndarray) else constant

    def _fetched(self, values: Sequence[Any]) -> list[Any]:
        return [self.device.download(it, copy=False) if isinstance(it, DeviceArray) else it for it in values]

    def _resident(self, value: Any) -> DeviceArray:
        if isinstance(value, DeviceArray):
            return value
        if id(value) not in self._borrowed:
            self._borrowed[id(value)] = value, self.device.upload(np.asarray(value), borrow=True)
        return self._borrowed[id(value)][1]
