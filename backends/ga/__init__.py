"""Runs and emits functions of multivectors. The leading axes of the arrays are the batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...dialects.func import FuncOp
from ...dialects.ga.families import check_terms
from ...ir import DiagnosticError, Operation
from ...passes.dead_code import symbol_dce
from ...passes.ga.batching import check_signature, to_scalar_code
from ...passes.ga.to_gapp import ga_to_gapp
from ...passes.inlining import inline
from ..arguments import find_function
from ..device.codegen.spelling import SPELLINGS
from ..device.function import opened_device
from ..device.lowering import processor_for
from ..device.runtime import DeviceError
from ..options import check_choice
from . import compiled, gaalop_style, interpreted, kernels

_STYLES = ("arrays", "gaalop", "gaalop-fragment")


def _isolated(module: Operation, name: str) -> FuncOp:
    """The function. Those that it never calls are erased, so that no time is spent on them."""
    function = find_function(module, name)
    for other in module.walk():
        if isinstance(other, FuncOp):
            other.sym_visibility = None if other is function else "private"
    symbol_dce(module)
    check_terms(module)
    return function


def _for_a_kernel(module: Operation, name: str, target: str, style: str) -> FuncOp:
    """The function with its calls inlined, if one kernel can take its arguments."""
    function = _isolated(module, name)
    check_signature(function)
    if style != "gaalop-fragment":
        kernels.check_parameters(function, function.function_type, target)
    inline(module)
    return function


def _check_style(style: str, choices: tuple[str, ...], target: str) -> None:
    check_choice("style", style, choices)
    if style != "arrays" and target != "opencl":
        raise DiagnosticError(f"the style '{style}' is only for OpenCL, not for '{target}'")


def load(module: Operation, name: str, backend: str, **options: Any) -> Callable[..., tuple[Any, ...]]:
    """The module is changed."""
    if backend == "interpreter":
        return interpreted.load(module, _isolated(module, name), **options)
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
    function, opened = _for_a_kernel(module, name, backend, style), opened_device(backend, device)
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
    function = _for_a_kernel(module, name, target, style)
    if style != "arrays":
        ga_to_gapp(module, effort=effort)
        return gaalop_style.kernel(function)[1] if style == "gaalop" else gaalop_style.fragment(function)
    signature, spelling = function.function_type, SPELLINGS[target]
    chosen = processor_for(spelling, processor)
    to_scalar_code(module, effort)
    return kernels.described(function, signature, spelling, chosen)
