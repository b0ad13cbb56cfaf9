"""Boxes of a structured op's iteration space, and what each operand holds there."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ....ir import AffineDim, AffineExpr, AffineMap
from ..values.arrays import Array, checked_index, window
from ..values.maps import map_evaluator

Tile = tuple[slice, ...]
_WHOLE = slice(None)


def loops_in(expression: AffineExpr) -> set[int]:
    return {leaf.position for leaf in expression.leaves() if isinstance(leaf, AffineDim)}


def loops_of(map: AffineMap) -> frozenset[int]:
    return frozenset(loop for result in map.results for loop in loops_in(result))


def coefficients(expression: AffineExpr) -> dict[int, int] | None:
    """The factor of each loop, if the expression is a sum of them and a constant."""
    linear = expression.linear()
    return linear and {leaf.position: factor for leaf, factor in linear[0].items() if isinstance(leaf, AffineDim)}


def counters(tile: Tile, loop: int) -> Array:
    """The values of one loop's counter, along that loop's axis."""
    values = np.arange(tile[loop].start, tile[loop].stop, dtype=np.int64)
    return values.reshape([-1 if axis == loop else 1 for axis in range(len(tile))])


def extents(tile: Tile) -> list[int]:
    return [span.stop - span.start for span in tile]


def tiles(sizes: Sequence[int], steps: Sequence[int]) -> Iterator[Tile]:
    """In the order of the loops."""
    for origin in product(*(range(0, size, step) for size, step in zip(sizes, steps, strict=True))):
        yield tuple([slice(at, min(at + step, size)) for at, step, size in zip(origin, steps, sizes, strict=True)])


def fitted(steps: Sequence[int], footprints: Collection[Collection[int]], limit: int) -> list[int]:
    """A tile so much smaller that no array over one of these sets of loops has more than `limit` elements."""
    steps = list(steps)
    for loops in footprints:
        while math.prod(steps[loop] for loop in loops) > limit:
            longest = max(sorted(loops), key=steps.__getitem__)
            steps[longest] = (steps[longest] + 1) // 2
    return steps


class Access:
    """An operand, seen from the iteration space: a tile of it has an axis for each loop, of size 1 if it is unused."""

    def __init__(self, array: Array, map: AffineMap, sizes: Sequence[int]) -> None:
        self.array = array
        self.loops = loops_of(map)
        self._indices = map_evaluator(map)
        self.view = self._strided(map, sizes)

    def _strided(self, map: AffineMap, sizes: Sequence[int]) -> Array | None:
        """The whole space as one view, unless the map divides."""
        terms = [found for result in map.results if (found := coefficients(result)) is not None]
        if len(terms) < len(map.results):
            return None
        origin, array = self._indices([0] * len(sizes)), self.array
        for extreme in (min, max):
            spans = [sum(extreme(factor * (sizes[loop] - 1), 0) for loop, factor in it.items()) for it in terms]
            checked_index(tuple(start + span for start, span in zip(origin, spans, strict=True)), array.shape)
        loops = range(len(sizes))
        strides = [sum(it.get(loop, 0) * own for it, own in zip(terms, array.strides, strict=True)) for loop in loops]
        return window(array, origin, [sizes[loop] if loop in self.loops else 1 for loop in loops], strides)

    def _place(self, tile: Tile) -> tuple[Array, tuple[Any, ...]]:
        if self.view is not None:
            return self.view, (*[span if loop in self.loops else _WHOLE for loop, span in enumerate(tile)], ...)
        grid = [counters(tile, loop) for loop in range(len(tile))]
        return self.array, checked_index(self._indices(grid), self.array.shape)

    def read(self, tile: Tile) -> Array:
        array, index = self._place(tile)
        return array[index]

    def write(self, tile: Tile, values: Any) -> None:
        array, index = self._place(tile)
        array[index] = values

    def is_same(self, other: Access) -> bool:
        """Whether the two are one element at every point."""
        views = self.view, other.view
        return views[0] is not None and views[1] is not None and _layout(views[0]) == _layout(views[1])


def _layout(view: Array) -> tuple[Any, ...]:
    return view.ctypes.data, view.shape, view.strides
