"""A whole function on a device. The interpreter runs its loops, branches and scalars, and kernels run the rest."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...dialects.kernel.graph import Graph
from ...ir import DiagnosticError, MemRefType, Operation, TensorType, Type
from ..arguments import checked_arguments
from ..interpreter import Program, conformed, execute, running
from .codegen.kernel import Kernel, generate
from .codegen.schedule import choose
from .launching import compile_all
from .lowering import kernels_of, processor_for
from .placement import Placement, blank
from .runtime import Device, DeviceArray, DeviceError
from .tuner import Tuner, default_path


def opened_device(backend: str, device: int | str | None) -> Device:
    try:
        return import_module(f".{backend}", __package__).open_device(device)
    except DeviceError as error:
        raise DiagnosticError(f"cannot open the device: {error}") from None


def load(
    module: Operation,
    name: str = "main",
    backend: str = "opencl",
    *,
    device: int | str | None = None,
    processor: str | None = None,
    tune: bool | str | os.PathLike[str] = False,
    max_steps: int | None = None,
) -> DeviceFunction:
    """Compiles a function of a module, which is changed and must not change afterwards."""
    opened = opened_device(backend, device)
    chosen = processor_for(opened.spelling, processor, opened.processor)
    function, ops = kernels_of(module, name, chosen)
    for type in (*function.function_type.inputs, *function.function_type.results):
        if isinstance(type, MemRefType):
            raise function.error(f"passes {type}, and only the backend 'interpreter' takes buffers")
    with opened.lock:
        tuner = Tuner(opened, chosen, default_path() if tune is True else Path(tune)) if tune else None
        schedules = [(graph, tuner.schedule(graph) if tuner else choose(graph, chosen)) for graph in map(Graph, ops)]
        built = [(graph.kernel, generate(graph, schedule, opened.spelling)) for graph, schedule in schedules]
        launches = compile_all(opened, built)
    placement = Placement(opened)
    launchers = {op: placement.on_device(op, launch) for op, launch in zip(ops, launches, strict=True)}
    program = Program(function, launchers, placement.on_host)
    return DeviceFunction(program, placement, [kernel for _, kernel in built], max_steps)


class DeviceFunction:
    """Takes numpy arrays and `DeviceArray`s. `kernels` are those that it may launch."""

    def __init__(
        self, program: Program, placement: Placement, kernels: Sequence[Kernel], max_steps: int | None
    ) -> None:
        self.kernels = tuple(kernels)
        self.device_name = placement.device.name
        self._function, self._device = program.main, placement.device
        self._program, self._placement, self._max_steps = program, placement, max_steps

    def __call__(self, *arguments: Any) -> tuple[NDArray[Any], ...]:
        return self._run(arguments, self._to_host)

    def on_device(self, *arguments: Any) -> tuple[DeviceArray, ...]:
        """Like a call, but the results stay on the device."""
        return self._run(arguments, self._to_device)

    def put(self, array: ArrayLike) -> DeviceArray:
        """A copy of an array on the device, to pass to any number of calls."""
        try:
            given = np.asarray(array)
        except ValueError:
            raise DiagnosticError("a device holds arrays, and these lists are not all of one length") from None
        if given.dtype.kind not in "biufV" or given.dtype.names:
            raise DiagnosticError(f"a device holds arrays of numbers, not of {given.dtype}")
        try:
            with self._device.lock:
                return self._device.upload(given.astype(given.dtype.newbyteorder("="), copy=False))
        except DeviceError as error:
            raise DiagnosticError(f"cannot copy an array to {self._device.name}: {error}") from None

    def _run(self, arguments: Sequence[Any], hand_out: Callable[[Any], Any]) -> tuple[Any, ...]:
        try:
            with self._device.lock, running(self._function):
                try:
                    results = execute(self._program, self._checked(arguments), self._max_steps)
                    pairs = zip(results, self._function.function_type.results, strict=True)
                    return tuple(hand_out(_as_array(result, type)) for result, type in pairs)
                finally:
                    self._placement.settle()
        except DeviceError as error:
            raise self._function.error(f"failed on {self.device_name}: {error}") from None

    def _checked(self, arguments: Sequence[Any]) -> list[Any]:
        """A `DeviceArray` is checked through an array of its shape and type that takes no memory."""
        parameters = self._function.entry.arguments
        stand_ins = [blank(it) if isinstance(it, DeviceArray) else it for it in arguments]
        arrays, values = checked_arguments(self._function, stand_ins), []
        for given, array, parameter in zip(arguments, arrays, parameters, strict=True):
            if not isinstance(given, DeviceArray):
                values.append(conformed(array, parameter.type))
            elif given.device is not self._device:
                problem = f"argument {parameter.index} is on {given.device.name}"
                raise parameter.location.error(f"{problem}; copy it with put()")
            elif isinstance(parameter.type, TensorType) and array.itemsize == given.dtype.itemsize:
                values.append(DeviceArray(self._device, given.lease, array.shape, array.dtype))
            else:
                values.append(conformed(given.numpy(), parameter.type))
        return values

    def _to_host(self, value: DeviceArray | NDArray[Any]) -> NDArray[Any]:
        if not isinstance(value, DeviceArray):
            return np.array(value, order="C")
        is_private, value.lease.is_private = value.lease.is_private, False
        return self._device.download(value, copy=not is_private)

    def _to_device(self, value: DeviceArray | NDArray[Any]) -> DeviceArray:
        array = value if isinstance(value, DeviceArray) else self._device.upload(value)
        array.lease.is_private = False
        return array


def _as_array(result: Any, type: Type) -> DeviceArray | NDArray[Any]:
    return result if isinstance(result, DeviceArray) else np.asarray(conformed(result, type))
