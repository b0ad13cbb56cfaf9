"""Runs passes in order, verifying after each."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from attrs import evolve

from ..ir import DiagnosticError, Operation
from ..ir import verify as verify_module
from ..ir.collector import collector_paused
from .pipeline import Step, parse_pipeline

Pass = Callable[[Operation], bool | None]


class PassRun(NamedTuple):
    """`changed` is false only if the pass said so."""

    name: str
    seconds: float
    changed: bool


def _steps(item: str | Pass) -> list[Step]:
    if isinstance(item, str):
        return parse_pipeline(item)
    if isinstance(item, type):
        raise TypeError(f"a pipeline takes an instance of a pass's class, such as {item.__name__}()")
    if not callable(item):
        raise TypeError(f"a pass is text, or a callable such as a function or a set of rules' `apply`, not {item!r}")
    named = getattr(item, "func", item)
    return [Step(getattr(named, "__name__", type(named).__name__), item)]


def run_pipeline(
    module: Operation,
    pipeline: str | Pass | Iterable[str | Pass],
    *,
    verify: bool = True,
    after_each: Callable[[PassRun], object] | None = None,
) -> list[PassRun]:
    """Change a module in place by passes, given as text, as callables, or as a list of either."""
    if not isinstance(module, Operation):
        raise TypeError(f"a pipeline runs on an op, such as `parse` gives, not on a {type(module).__name__}")
    items = pipeline if isinstance(pipeline, Iterable) and not isinstance(pipeline, str) else [pipeline]
    runs = []
    for name, run in [step for item in items for step in _steps(item)]:
        start = time.perf_counter()
        with collector_paused():
            changed = run(module) is not False
            runs.append(PassRun(name, time.perf_counter() - start, changed))
            if after_each is not None:
                after_each(runs[-1])
            if verify and changed:
                _verify_after(name, module)
    return runs


def _verify_after(name: str, module: Operation) -> None:
    try:
        verify_module(module)
    except DiagnosticError as error:
        blamed = [evolve(it, message=f"after the pass '{name}': {it.message}") for it in error.diagnostics]
        raise DiagnosticError(blamed) from None
