"""Runs and emits functions of multivectors. The leading axes of the arrays are the batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...dialects.builtin import ModuleOp
from ...dialects.func import FuncOp
from ...ir import Block, DiagnosticError, Operation, did_you_mean
from ...passes.dead_code import symbol_dce
from ...passes.ga.batching import batched, check_signature, to_scalar_code
from ...passes.ga.to_gapp import ga_to_gapp
from ...passes.inlining import inline
from .. import device
from ..arguments import find_function
from ..device.function import opened_device
from ..device.runtime import DeviceError
from . import compiled, gaalop_style, interpreted

_STYLES = ("arrays", "gaalop", "gaalop-fragment")


def _isolated(module: Operation, name: str) -> FuncOp:
    """The function with its calls inlined. No time is then spent on the module's other functions."""
    function = find_function(module, name)
    check_signature(function)
    for other in module.walk():
        if isinstance(other, FuncOp):
            other.sym_visibility = None if other is function else "private"
    symbol_dce(module)
    inline(module)
    return function


def _check_style(style: str, choices: tuple[str, ...], target: str, options: dict[str, Any]) -> None:
    if style not in choices:
        hint = did_you_mean(style, choices) or f"; there are {', '.join(choices)}"
        raise DiagnosticError(f"there is no style '{style}' for this{hint}")
    if style != "arrays" and target != "opencl":
        raise DiagnosticError(f"the style '{style}' is only for OpenCL, not for '{target}'")
    for option in options.keys() - {"device"} if style != "arrays" else ():
        raise DiagnosticError(f"the style '{style}' takes no option '{option}'")


def load(
    module: Operation, name: str, backend: str, *, style: str = "arrays", effort: float = 1.0, **options: Any
) -> Callable[..., tuple[Any, ...]]:
    """The module is changed. Further options are those of the backend."""
    _check_style(style, _STYLES[:2], backend, options)
    if backend == "interpreter":
        return interpreted.load(module, find_function(module, name), **options)
    function, opened = _isolated(module, name), opened_device(backend, options.get("device"))
    declaration = function.clone()
    if style == "arrays":
        to_scalar_code(module, effort)
        run = compiled.fused_runner(function, declaration.function_type, backend, **options)
    else:
        ga_to_gapp(module, effort=effort)
        try:
            run = compiled.gaalop_runner(function, opened)
        except DeviceError as error:
            raise function.error(f"cannot be compiled for {opened.name}: {error}") from None
    return compiled.callable_for(declaration, opened, run)


def emit(
    module: Operation, name: str, target: str, *, style: str = "arrays", effort: float = 1.0, **options: Any
) -> str:
    """The module is changed. Further options are those of the target."""
    _check_style(style, _STYLES, target, options)
    function = _isolated(module, name)
    if style != "arrays":
        ga_to_gapp(module, effort=effort)
        return gaalop_style.kernel(function)[1] if style == "gaalop" else gaalop_style.fragment(function)
    signature = function.function_type
    to_scalar_code(module, effort)
    kernel = batched(function, signature, None, ["separate"] * len(signature.inputs))
    return device.emit(ModuleOp(Block(ops=[kernel])), name, target, **options)
