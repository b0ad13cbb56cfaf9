"""The strides and the offset of a memref, and how views change them. An unknown number is None."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import AffineMap, MemRefType, StridedLayout
from .._linear import linear_terms, times
from .._slicing import Groups

Sizes = Sequence[int | None]


def _strides_within(sizes: Sizes, innermost: int | None) -> list[int | None]:
    strides = [innermost]
    for size in reversed(sizes):
        strides.append(times(strides[-1], size))
    return strides[-2::-1]


def strided(type: MemRefType) -> StridedLayout | None:
    """A type's layout as strides, or None if it is unranked or its layout is not known to be so."""
    layout = type.layout
    if type.shape is None or isinstance(layout, StridedLayout):
        return layout if isinstance(layout, StridedLayout) else None
    if layout is None:
        # MLIR takes the strides outside an empty dimension as unknown.
        return StridedLayout(tuple(_strides_within([size or None for size in type.dims], 1)))
    if not isinstance(layout, AffineMap) or len(layout.results) != 1:
        return None
    if (terms := linear_terms(layout.results[0], cancels=True)) is None:
        return None
    return StridedLayout(tuple(terms.get(at, 0) for at in range(type.rank)), terms.get(None, 0))


def is_identity(type: MemRefType) -> bool:
    return type.layout in (None, StridedLayout((1,)))


def sliced(layout: StridedLayout, offsets: Sizes, steps: Sizes) -> StridedLayout:
    shifts = [layout.offset, *map(times, offsets, layout.strides)]
    offset = None if None in shifts else sum(filter(None, shifts))
    return StridedLayout(tuple(map(times, steps, layout.strides)), offset)


def expanded(layout: StridedLayout, groups: Groups, sizes: Sizes) -> StridedLayout:
    pairs = zip(groups, layout.strides, strict=True)
    strides = [part for group, stride in pairs for part in _strides_within([sizes[at] for at in group], stride)]
    return StridedLayout(tuple(strides or [1] * len(sizes)), layout.offset)


def collapsed(layout: StridedLayout, groups: Groups, sizes: Sizes) -> StridedLayout:
    strides: list[int | None] = []
    for group in groups:
        innermost = next((at for at in reversed(group) if sizes[at] != 1), group[0])
        strides.append(layout.strides[innermost] if sizes[innermost] is not None or innermost == group[0] else None)
        for at, wanted in zip(group[:-1], _strides_within([sizes[at] for at in group], strides[-1]), strict=False):
            if sizes[at] != 1 and None not in (wanted, layout.strides[at]) and wanted != layout.strides[at]:
                raise ValueError(f"the dimensions {list(group)} are not contiguous in memory")
    return StridedLayout(tuple(strides), layout.offset)


def symbol_count(type: MemRefType) -> int | None:
    """How many values an allocation needs for the layout, or None for a dialect's own layout."""
    layout = type.layout
    if isinstance(layout, StridedLayout):
        return (*layout.strides, layout.offset).count(None)
    return layout.num_symbols if isinstance(layout, AffineMap) else 0 if layout is None else None
