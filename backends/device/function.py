"""A whole function on a device. The interpreter runs its loops, branches and scalars, and kernels run the rest."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...dialects.func import FuncOp
from ...dialects.kernel import FusedOp
from ...dialects.kernel.graph import Graph
from ...ir import Constant, DiagnosticError, MemRefType, Operation, TensorType
from ...passes.fusion.survey import RESHAPES
from ..arguments import checked_arguments
from ..interpreter.engine.machine import Machine
from ..interpreter.engine.meanings import results_of
from ..interpreter.engine.program import FAILURES, Program, Step, located
from ..interpreter.values.arrays import Fault, conformed, dtype_of
from .codegen.kernel import Kernel, generate
from .codegen.schedule import choose
from .launching import Launch, compile_all
from .lowering import kernels_of, processor_for
from .runtime import Device, DeviceArray, DeviceError
from .tuner import Tuner, default_path

_PASS_TENSORS_ON = ("scf", "cf", "func")
_MAX_BORROWED = 512
_READ_ONLY_SHAPES = ("tensor.dim", "tensor.rank")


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
    for value in (*function.entry.arguments, *function.entry.terminator.operands):
        if isinstance(value.type, MemRefType):
            raise function.error(f"passes {value.type}, and only the backend 'interpreter' takes buffers")
    with opened.lock:
        tuner = Tuner(opened, chosen, default_path() if tune is True else Path(tune)) if tune else None
        schedules = [(graph, tuner.schedule(graph) if tuner else choose(graph, chosen)) for graph in map(Graph, ops)]
        built = [(graph.kernel, generate(graph, schedule, opened.spelling)) for graph, schedule in schedules]
        program = _DeviceProgram(function, opened, dict(zip(ops, compile_all(opened, built), strict=True)))
    return DeviceFunction(function, opened, program, [kernel for _, kernel in built], max_steps)


class DeviceFunction:
    """Takes numpy arrays and `DeviceArray`s. `kernels` are those that it may launch."""

    def __init__(
        self,
        function: FuncOp,
        device: Device,
        program: _DeviceProgram,
        kernels: Sequence[Kernel],
        max_steps: int | None,
    ) -> None:
        self.kernels = tuple(kernels)
        self.device_name = device.name
        self._function, self._device, self._program, self._max_steps = function, device, program, max_steps

    def __call__(self, *arguments: Any) -> tuple[NDArray[Any], ...]:
        return self._run(arguments, self._to_host)

    def on_device(self, *arguments: Any) -> tuple[DeviceArray, ...]:
        """Like a call, but the results stay on the device."""
        return self._run(arguments, self._to_device)

    def put(self, array: ArrayLike) -> DeviceArray:
        """A copy of an array on the device, to pass to any number of calls."""
        given = np.asarray(array)
        if given.dtype.kind not in "biufV" or given.dtype.names:
            raise DiagnosticError(f"a device holds arrays of numbers, not of {given.dtype}")
        try:
            with self._device.lock:
                return self._device.upload(given.astype(given.dtype.newbyteorder("="), copy=False))
        except DeviceError as error:
            raise DiagnosticError(f"cannot copy an array to {self._device.name}: {error}") from None

    def _run(self, arguments: Sequence[Any], hand_out: Callable[[Any], Any]) -> tuple[Any, ...]:
        function, device = self._function, self._device
        values = self._checked(arguments)
        try:
            with device.lock, np.errstate(all="ignore"):
                try:
                    results = Machine(self._program, self._max_steps).run(function.entry, values)
                    types = function.function_type.results
                    pairs = zip(results, types, strict=True)
                    return tuple(
                        hand_out(it if isinstance(it, DeviceArray) else np.asarray(it, dtype_of(type)))
                        for it, type in pairs
                    )
                finally:
                    self._program.settle()
        except DeviceError as error:
            raise function.error(f"failed on {device.name}: {error}") from None
        except FAILURES as error:
            raise located(function, error) from None

    def _checked(self, arguments: Sequence[Any]) -> list[Any]:
        """A `DeviceArray` is checked through an array of its shape and type that takes no memory."""
        parameters = self._function.entry.arguments
        stand_ins = [_blank(it) if isinstance(it, DeviceArray) else it for it in arguments]
        arrays, values = checked_arguments(self._function, stand_ins), []
        for given, array, parameter in zip(arguments, arrays, parameters, strict=True):
            if not isinstance(given, DeviceArray):
                values.append(conformed(array, parameter.type))
            elif given.device is not self._device:
                raise parameter.location.error(
                    f"argument {parameter.index} is on {given.device.name}; copy it with put()"
                )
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


def _blank(array: DeviceArray) -> NDArray[Any]:
    return np.ndarray(array.shape, array.dtype, bytes(array.dtype.itemsize), strides=[0] * len(array.shape))


class _DeviceProgram(Program):
    """A tensor is a numpy array or a `DeviceArray`, and moves only when an op on the other side needs it."""

    def __init__(self, main: FuncOp, device: Device, launches: dict[FusedOp, Launch]) -> None:
        self._device, self._launches = device, launches
        # The host arrays that kernels have read in this call, by their identity.
        self._borrowed: dict[int, tuple[NDArray[Any], DeviceArray]] = {}
        super().__init__(main)

    def settle(self) -> None:
        """Waits for the device, and lets go of the host's arrays."""
        self._device.finish()
        self._borrowed.clear()

    def _step(self, op: Operation) -> Step | None:
        if isinstance(op, FusedOp):
            return Step(op, self._launching(op), op.operands, op.results, False, [])
        step = super()._step(op)
        if step is None or op.dialect in _PASS_TENSORS_ON:
            return step
        if Constant in op.traits and any(isinstance(user, FusedOp) for user in op.results[0].users):
            return step._replace(run=cache(lambda: self._constant(step.run())))
        if not any(isinstance(type, TensorType) for type in op.operand_types):
            return step
        return step._replace(run=self._on_host(op, step))

    def _constant(self, value: Any) -> Any:
        return self._device.upload(value) if isinstance(value, np.ndarray) else value

    def _on_host(self, op: Operation, step: Step) -> Callable[..., Any]:
        device, run = self._device, step.run

        def fetched(operands: Sequence[Any]) -> list[Any]:
            return [device.download(it, copy=False) if isinstance(it, DeviceArray) else it for it in operands]

        def by_shape(source: Any, *others: Any) -> Any:
            if not isinstance(source, DeviceArray):
                return run(source, *fetched(others))
            outcome = run(_blank(source), *fetched(others))
            return DeviceArray(device, source.lease, outcome.shape, outcome.dtype) if is_view else outcome

        def with_regions(*operands: Any) -> Any:
            return (yield from run(*fetched(operands)))

        is_view = isinstance(op, RESHAPES) or op.name == "tensor.bitcast"
        if is_view or op.name in _READ_ONLY_SHAPES:
            return by_shape
        return with_regions if step.has_requests else lambda *operands: run(*fetched(operands))

    def _launching(self, op: FusedOp) -> Callable[..., Any]:
        launch, are_tensors = self._launches[op], [isinstance(type, TensorType) for type in op.operand_types]

        def run(*inputs: Any) -> Any:
            try:
                if len(self._borrowed) > _MAX_BORROWED:
                    self.settle()
                outputs = launch(
                    [self._resident(it) if flag else it for it, flag in zip(inputs, are_tensors, strict=True)]
                )
            except DeviceError as error:
                raise Fault(f"failed on {self._device.name}: {error}") from None
            for output in outputs if is_constant else ():
                output.lease.is_private = False
            return results_of(op, outputs)

        # Weights that are constants are packed once.
        is_constant = all(value.op and Constant in value.op.traits for value in op.inputs)
        return cache(run) if is_constant else run

    def _resident(self, value: Any) -> DeviceArray:
        if isinstance(value, DeviceArray):
            return value
        if id(value) not in self._borrowed:
            self._borrowed[id(value)] = value, self._device.upload(np.asarray(value), borrow=True)
        return self._borrowed[id(value)][1]
