"""The macros that a script can call: its own, and those that come with its algebra."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...ir.diagnostics import Source
from .syntax import Macro, Step, parse_script

MAX_MACRO_DEPTH = 100
MAX_STEPS = 50_000
Macros = dict[tuple[str, int], Macro]


@cache
def standard_macros(algebra: str) -> Macros:
    for path in (Path(__file__).parent / "macros").iterdir():
        if path.stem == algebra:
            return parse_script(Source(path.read_text(encoding="utf-8"), path.name)).macros
    return {}


class Library:
    """A script's macro hides a standard one, except from the other standard ones."""

    def __init__(self, own: Macros, algebra: str) -> None:
        self._standard = standard_macros(algebra)
        self.visible = self._standard | own
        self._extents: dict[int, tuple[int, int]] = {}

    def is_standard(self, macro: Macro | None) -> bool:
        return macro is not None and self._standard.get((macro.name, macro.arity)) is macro

    def find(self, step: Step, caller: Macro | None) -> Macro | None:
        """The macro that a step calls, if it calls one. A prefix `*` calls `Dual`."""
        name = "Dual" if (step.kind, step.text) == ("operator", "*") else step.text if step.kind == "call" else ""
        return (self._standard if self.is_standard(caller) else self.visible).get((name, step.arity))

    def check_expansion(self, steps: Iterable[Step]) -> None:
        """Refuse recursion, and a script that is too long once its macros are written out, before any work is done."""
        total = 0
        for step in steps:
            total += self._extent(step, [])[0]
            if total > MAX_STEPS:
                problem = f"with its macros written out, the script has over {MAX_STEPS:,} operands and operators"
                raise step.location.error(problem)

    def _extent(self, step: Step, callers: list[Macro]) -> tuple[int, int]:
        """How many steps a step expands to, and how deeply the calls in it nest."""
        macro = self.find(step, callers[-1] if callers else None)
        if macro is None:
            return 1, 0
        if any(macro is caller for caller in callers):
            raise step.location.error(f"the macro '{macro.name}' calls itself, and a macro cannot be recursive")
        if id(macro) not in self._extents and len(callers) < MAX_MACRO_DEPTH:
            sizes, depths = zip(*[self._extent(inner, [*callers, macro]) for inner in macro.steps], strict=True)
            self._extents[id(macro)] = 1 + sum(sizes), 1 + max(depths)
        size, depth = self._extents.get(id(macro), (1, 1))
        if len(callers) + depth > MAX_MACRO_DEPTH:
            raise step.location.error(f"macros call each other more than {MAX_MACRO_DEPTH} deep")
        return size, depth
