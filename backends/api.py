"""Lowers a copy of a module, and hands it to a back end."""

from __future__ import annotations

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any

from ..ir import DiagnosticError, Operation, Symbols, did_you_mean, verify

BACKENDS = ("interpreter", "opencl", "cuda")
TARGETS = ("opencl", "cuda")
_FRONT_ENDS = frozenset(("stablehlo", "chlo", "pd_op", "pir"))
_ALGEBRA = frozenset(("ga", "gapp"))


def load(
    module: Operation, name: str = "main", backend: str = "interpreter", **options: Any
) -> Callable[..., tuple[Any, ...]]:
    """A function of the module as a Python function, which takes arrays and gives a tuple of them.

    The module is left as it is, and later changes to it do not reach the function.
    """
    check_choice("backend", backend, BACKENDS)
    if _uses_algebra(module, name):
        return import_module(".ga", __package__).load(_copy(module), name, backend, **options)
    if backend == "interpreter":
        return import_module(".interpreter", __package__).load(_lowered(module), name, **options)
    return import_module(".device", __package__).load(_lowered(module), name, backend, **options)


def emit(module: Operation, name: str = "main", target: str = "opencl", **options: Any) -> str:
    """The source text of a function's kernels. The module is left as it is."""
    if _uses_algebra(module, name):
        return import_module(".ga", __package__).emit(_copy(module), name, target, **options)
    check_choice("target", target, TARGETS)
    if "style" in options:
        raise DiagnosticError("only a function of multivectors is emitted in a choice of styles")
    return import_module(".device", __package__).emit(_lowered(module), name, target, **options)


def check_choice(noun: str, choice: str, choices: Collection[str]) -> None:
    if choice not in choices:
        hint = did_you_mean(choice, choices) or f"; there are {', '.join(choices)}"
        raise DiagnosticError(f"there is no {noun} '{choice}'{hint}")


def _copy(module: Operation) -> Operation:
    verify(module)
    return module.clone()


def _lowered(module: Operation) -> Operation:
    copy = _copy(module)
    if any(op.dialect in _FRONT_ENDS for op in copy.walk()):
        from ..passes import run_pipeline

        run_pipeline(copy, "to-linalg")
    return copy


def _uses_algebra(module: Operation, name: str) -> bool:
    function = Symbols().table(module).get(name)
    if function is None:
        return False
    arguments = [value for region in function.regions for block in region.blocks[:1] for value in block.arguments]
    values = [*arguments, *(result for op in function.walk() for result in op.results)]
    return any(value.type.mnemonic.partition(".")[0] in _ALGEBRA for value in values)
