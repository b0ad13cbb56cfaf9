"""A window that slides over a tensor, as convolutions and pooling have one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .attributes import Padding
from .base import HloOp
from .movement import padded_size


class WindowAxis(NamedTuple):
    """`base_dilation` spreads the tensor's elements, before it is padded, and `dilation` the window's taps."""

    size: int | None
    stride: int
    padding: tuple[int, int]
    base_dilation: int
    dilation: int

    def steps(self, length: int | None) -> int | None:
        """How many places the window takes along an axis of this length."""
        padded = padded_size(length, *self.padding, self.base_dilation - 1)
        if padded is None or self.size is None:
            return None
        reach = (self.size - 1) * self.dilation + 1 if self.size else 0
        return (padded - reach) // self.stride + 1 if padded >= max(reach, 1) else 0


def window_axes(
    op: HloOp,
    sizes: Sequence[int | None],
    strides: Sequence[int] | None,
    padding: Padding | None,
    base_dilations: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
) -> list[WindowAxis]:
    """An op's window, checked, with the defaults of what it leaves out."""
    rank = len(sizes)
    op.check_lengths(rank, strides=strides, padding=padding, base_dilations=base_dilations, dilations=dilations)
    for factors in (strides, base_dilations, dilations):
        if factors and min(factors) < 1:
            raise op.error(f"needs positive strides and dilations, not {list(factors)}")
    ones, no_padding = (1,) * rank, ((0, 0),) * rank
    return list(
        map(WindowAxis, sizes, strides or ones, padding or no_padding, base_dilations or ones, dilations or ones)
    )
