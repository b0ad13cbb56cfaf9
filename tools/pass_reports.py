"""What `stair opt` says about passes: their list, their times, and the IR after each."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence

from ..ir import DiagnosticError, Operation
from ..passes.manager import PassRun
from ..passes.pipeline import find_pass, pass_names, pass_options
from ..printer import to_text
from .diffs import unified_diff


def _described(name: str) -> list[str]:
    try:
        definition = find_pass(name)
    except DiagnosticError as error:
        # One broken plug-in does not hide the other passes.
        return [f"{name:<16} {error}"]
    summary = " ".join((inspect.getdoc(definition) or "").partition("\n\n")[0].split())
    lines = [f"{name:<16} {summary}"]
    for key, option in pass_options(definition).items():
        annotation = "" if option.annotation is option.empty else f": {inspect.formatannotation(option.annotation)}"
        default = "" if option.default in (option.empty, None, "") else f" = {option.default}"
        lines.append(f"{'':<18} {key}{annotation}{default}")
    return lines


def pass_list() -> str:
    return "".join(f"{line.rstrip()}\n" for name in pass_names() for line in _described(name))


def timing_table(runs: Sequence[PassRun]) -> str:
    rows = [(run.seconds, run.name + ("" if run.changed else " (no change)")) for run in runs]
    rows.append((sum(run.seconds for run in runs), "total"))
    return "".join(f"{seconds:9.4f} s  {name}\n" for seconds, name in rows)


def tracer(module: Operation, as_diff: bool) -> Callable[[PassRun], None]:
    before = to_text(module, syntax="mlir") if as_diff else ""

    def trace(run: PassRun) -> None:
        nonlocal before
        after = to_text(module, syntax="mlir")
        shown = (unified_diff(before, after, "before", "after") or "// no change\n") if as_diff else after
        sys.stderr.write(f"// ----- after {run.name}\n{shown}")
        before = after

    return trace
