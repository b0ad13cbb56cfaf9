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
from ..arguments import find_function
from ..device.function import opened_device
from ..device.lowering import emit as emit_kernels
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


def _check_style(style: str, choices: tuple[str, ...], target: str) -> None:
    if style not in choices:
        hint = did_you_mean(style, choices) or f"; there are {', '.join(choices)}"
        raise DiagnosticError(f"there is no style '{style}' for this{hint}")
    if style != "arrays" and target != "opencl":
        raise DiagnosticError(f"the style '{style}' is only for OpenCL, not for '{target}'")


def load(module: Operation, name: str, backend: str, **options: Any) -> Callable[..., tuple[Any, ...]]:
    """The module is changed."""
    if backend == "interpreter":
        return interpreted.load(module, find_function(module, name), **options)
    return _load_on_device(module, name, backend, **options)


def _load_on_device(
    module: Operation,
    name: str,
    backend: str,
    *,
    style: str = "arrays",
    effort: float = 1.0,
    device: int | str | None = None,
    processor: str | None = None,
    max_steps: int | None = None,
) -> Callable[..., tuple[Any, ...]]:
    """Straight-line code takes one step, so `max_steps` never stops it."""
    _check_style(style, _STYLES[:2], backend)
    function, opened = _isolated(module, name), opened_device(backend, device)
    declaration = function.clone()
    if style == "arrays":
        to_scalar_code(module, effort)
        run = compiled.fused_runner(function, declaration.function_type, opened, processor)
    else:
        ga_to_gapp(module, effort=effort)
        try:
            run = compiled.gaalop_runner(function, opened)
        except DeviceError as error:
            raise function.error(f"cannot be compiled for {opened.name}: {error}") from None
    return compiled.callable_for(declaration, opened, run)


def emit(
    module: Operation,
    name: str,
    target: str,
    *,
    style: str = "arrays",
    effort: float = 1.0,
    processor: str | None = None,
) -> str:
    """The module is changed."""
    _check_style(style, _STYLES, target)
    function = _isolated(module, name)
    if style != "arrays":
        ga_to_gapp(module, effort=effort)
        return gaalop_style.kernel(function)[1] if style == "gaalop" else gaalop_style.fragment(function)
    signature = function.function_type
    to_scalar_code(module, effort)
    kernel = batched(function, signature)
    return emit_kernels(ModuleOp(Block(ops=[kernel])), name, target, processor=processor)
