"""Any name that a script does not assign is an input. This finds the inputs that were hardly meant to be."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...dialects.ga.algebra import Algebra

_LIKE_A_VECTOR = re.compile(r"e[0-9]+|e[io][0-9]?|e(?:inf|0)[a-z]?|e[pm]")
_SHORTEST, _LONGEST = 4, 64


def _stem(name: str) -> str:
    """Names such as p1x, p1y and p2 are kin, and not slips of each other."""
    return re.sub(r"[0-9_]", "", name).rstrip("xyzwXYZW")


def _shortenings(name: str) -> set[str]:
    """Two names that are one slip apart have one of these in common."""
    folded = name.casefold()
    if not _SHORTEST - 1 <= len(name) <= _LONGEST:
        return set()
    return {folded} | {folded[:at] + folded[at + 1 :] for at in range(len(name)) if len(name) >= _SHORTEST}


class Spelling:
    def __init__(self, algebra: Algebra, defined: Iterable[str]) -> None:
        self._algebra = algebra
        self._near: dict[str, str] = {}
        for name in (*algebra.basis, *defined):
            for key in sorted(_shortenings(name)):
                self._near.setdefault(key, name)

    def doubt(self, name: str) -> str | None:
        """Why an input's name looks like a mistake, if it does."""
        if name.casefold() == "pi":
            return "the language has no such constant; write 'acos(-1)'"
        if name.casefold() in self._algebra.basis:
            return f"did you mean '{name.casefold()}'?"
        if _LIKE_A_VECTOR.fullmatch(name):
            return f"the vectors of '{self._algebra.name}' are {', '.join(self._algebra.basis)}"
        candidates = (
            self._near[key] for key in sorted(_shortenings(name), key=lambda key: (-len(key), key)) if key in self._near
        )
        near = next((it for it in candidates if _stem(it) != _stem(name) and len(_stem(name)) >= _SHORTEST - 1), None)
        return near and f"did you mean '{near}'?"
