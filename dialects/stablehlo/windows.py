"""The windows of convolutions and pooling, in which a size may be dynamic."""

from __future__ import annotations

from collections.abc import Sequence

from .._windows import Slide
from .attributes import Padding
from .base import HloOp


def checked_slides(
    op: HloOp,
    rank: int,
    strides: Sequence[int] | None,
    padding: Padding | None,
    base_dilations: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
) -> list[Slide]:
    """How an op's window moves, with the defaults of what it leaves out."""
    op.check_lengths(rank, strides=strides, padding=padding, base_dilations=base_dilations, dilations=dilations)
    for factors in (strides, base_dilations, dilations):
        if factors and min(factors) < 1:
            raise op.error(f"needs positive strides and dilations, not {list(factors)}")
    ones, no_padding = (1,) * rank, ((0, 0),) * rank
    return list(map(Slide, strides or ones, padding or no_padding, dilations or ones, base_dilations or ones))


def window_steps(
    slides: Sequence[Slide], lengths: Sequence[int | None], window: Sequence[int | None]
) -> list[int | None]:
    axes = zip(slides, lengths, window, strict=True)
    return [None if length is None or taps is None else slide.steps(length, taps) for slide, length, taps in axes]
