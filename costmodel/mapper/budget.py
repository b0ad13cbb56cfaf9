"""The work that one search may do. It is counted, not timed, so that the result is the same on every machine."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import attrs

T = TypeVar("T")

WORK_PER_EFFORT = 2e10
"""Each step of the search states its work, in units of roughly a nanosecond."""

RESERVE = WORK_PER_EFFORT / 8
"""Whatever the effort: for setting up, for finding a first mapping, and for finishing a step that has begun."""

PIECE_WORK = 1_000
"""Of each piece that a summed index is cut into, when its values are counted."""

_MOST_WORK_KEPT = 1e9


class OverspentError(Exception):
    """The next step would pass the limit."""


@attrs.define(eq=False)
class Budget:
    limit: float
    spent: float = 0
    _kept: dict[Hashable, Any] = attrs.field(factory=dict, init=False)
    _work_kept: float = attrs.field(default=0, init=False)

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def spend(self, work: float) -> None:
        if self.spent + work > self.limit:
            raise OverspentError
        self.spent += work

    def once(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """The result of a function that spends its own work, kept for the next call.

        A cache that outlived the search would make its work, and so its answer, depend on earlier searches.
        """
        key = function, arguments
        try:
            return self._kept[key]
        except KeyError:
            before = self.spent
        if self._work_kept > _MOST_WORK_KEPT:
            self._kept, self._work_kept = {}, 0
        result = self._kept[key] = function(*arguments)
        self._work_kept += self.spent - before
        return result
