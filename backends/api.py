"""Lowers a copy of a module, and hands it to a back end."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ..ir import DiagnosticError, Operation, Symbols, verify
from ..passes import run_pipeline
from . import interpreter
from .options import check_choice, check_options

BACKENDS = ("interpreter", "opencl", "cuda")
TARGETS = ("opencl", "cuda")
_FRONT_ENDS = frozenset(("stablehlo", "chlo", "pd_op", "pir"))
_ALGEBRA = frozenset(("ga", "gapp"))
_DEVICE_OPTIONS = ("device", "processor", "max_steps")
_ALGEBRA_OPTIONS = ("style", "effort")


def load(
    module: Operation, name: str = "main", backend: str = "interpreter", **options: Any
) -> Callable[..., tuple[Any, ...]]:
    """A function of the module as a Python function, which takes arrays and gives a tuple of them.

    The module is left as it is, and later changes to it do not reach the function.
    """
    check_choice("backend", backend, BACKENDS)
    copy, taker = _lowered_copy(module, name), f"the backend '{backend}'"
    is_algebra = _uses_algebra(copy, name)
    if backend == "interpreter":
        check_options(taker, options, ["max_steps"])
    elif is_algebra:
        check_options(f"for a function of multivectors, {taker}", options, _DEVICE_OPTIONS + _ALGEBRA_OPTIONS)
    else:
        check_options(f"for a function of tensors, {taker}", options, [*_DEVICE_OPTIONS, "tune"])
    if is_algebra:
        from . import ga

        return ga.load(copy, name, backend, **options)
    if backend == "interpreter":
        return interpreter.load(copy, name, **options)
    from .device import function

    return function.load(copy, name, backend, **options)


def emit(module: Operation, name: str = "main", target: str = "opencl", **options: Any) -> str:
    """The source text of a function's kernels. The module is left as it is."""
    check_choice("target", target, TARGETS)
    copy = _lowered_copy(module, name)
    if _uses_algebra(copy, name):
        from . import ga

        check_options("for a function of multivectors, emit", options, ["processor", *_ALGEBRA_OPTIONS])
        return ga.emit(copy, name, target, **options)
    from .device import lowering

    check_options("for a function of tensors, emit", options, ["processor"])
    return lowering.emit(copy, name, target, **options)


def lower_front_ends(module: Operation) -> None:
    """A Paddle program becomes a function only here."""
    if any(op.dialect in _FRONT_ENDS for op in module.walk()):
        run_pipeline(module, "to-linalg")


def _lowered_copy(module: object, name: object) -> Operation:
    if not isinstance(module, Operation):
        advice = "; read it with parse() or parse_file() first" if isinstance(module, str | bytes | os.PathLike) else ""
        raise DiagnosticError(f"a module is needed, not a {type(module).__name__}{advice}")
    if not isinstance(name, str):
        raise DiagnosticError(f"a function is chosen by its name, not by a {type(name).__name__}")
    verify(module)
    copy = module.clone()
    lower_front_ends(copy)
    return copy


def _uses_algebra(module: Operation, name: str) -> bool:
    function = Symbols().table(module).get(name)
    if function is None:
        return False
    arguments = [value for region in function.regions for block in region.blocks[:1] for value in block.arguments]
    values = [*arguments, *(result for op in function.walk() for result in op.results)]
    return any(value.type.mnemonic.partition(".")[0] in _ALGEBRA for value in values)
