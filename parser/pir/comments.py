"""Keeps the comments that the grammar skips, until the ops that they stand beside are built."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple


class Gap(NamedTuple):
    """The comments between two tokens: the one that ends the first token's line, and those on lines of their own."""

    end: int
    trailing: str
    lines: tuple[str, ...]


class Gaps:
    """They are added, and later taken, in the order of the text."""

    def __init__(self) -> None:
        self._gaps: deque[Gap] = deque()

    def add(self, space: str, end: int) -> None:
        trailing, *lines = (line.strip() for line in space.split("\n"))
        self._gaps.append(Gap(end, trailing, tuple(filter(None, lines))))

    def take_before(self, offset: int) -> tuple[str, ...]:
        """All comments that end before an offset, as lines."""
        comments: list[str] = []
        while self._gaps and self._gaps[0].end < offset:
            gap = self._gaps.popleft()
            comments += filter(None, (gap.trailing, *gap.lines))
        return tuple(comments)

    def take_at(self, offset: int) -> Gap | None:
        """The gap in front of the token at an offset, once the earlier ones are taken."""
        return self._gaps.popleft() if self._gaps and self._gaps[0].end == offset else None
