"""Emitters that combine elements. `combine` takes the running results, then the new elements, one for each operand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from ....ir import AffineDim, i32
from .contractions import Slide
from .movement import pad
from .scalars import Scalar, where
from .tensors import Function, Shape, Subscripts, Tensor, accumulate, empty, filled, loop_index, loops

Start = Tensor | float


def _starts(operands: Sequence[Tensor], inits: Sequence[Start], shape: Shape) -> list[Tensor]:
    pairs = zip(operands, inits, strict=True)
    starts = (init if isinstance(init, Tensor) else Scalar(it.builder, it.element, init) for it, init in pairs)
    return [filled(shape, start) for start in starts]


def reduce(
    combine: Function, operands: Sequence[Tensor], inits: Sequence[Start], axes: Collection[int]
) -> list[Tensor]:
    """Combine along some axes, starting from a number or a tensor of rank 0 for each operand."""
    first, count = operands[0], len(operands)
    kept = [axis for axis in range(first.rank) if axis not in axes]
    outputs = _starts(operands, inits, [first.shape[axis] for axis in kept])
    return accumulate(
        lambda *scalars: combine(*scalars[count:], *scalars[:count]),
        [(operand, loops(first.rank)) for operand in operands],
        [(output, [AffineDim(axis) for axis in kept]) for output in outputs],
        first.rank,
    )


def window_loops(first: Tensor, window: Shape, slides: Sequence[Slide]) -> tuple[Subscripts, tuple[Tensor, Subscripts]]:
    """The subscripts of a windowed tensor, and a blank operand whose only use is to give the window's loops a size."""
    subscripts = [loop * slide.stride for loop, slide in zip(loops(first.rank), slides, strict=True)]
    axes = [axis for axis, taps in enumerate(window) if taps > 1]
    taps = loops(len(axes), first.rank)
    for axis, tap in zip(axes, taps, strict=True):
        subscripts[axis] += tap * slides[axis].dilation
    return subscripts, (empty(first.builder, [window[axis] for axis in axes], first.element), taps)


def reduce_window(
    combine: Function, operands: Sequence[Tensor], inits: Sequence[Start], window: Shape, slides: Sequence[Slide]
) -> list[Tensor]:
    """Combine under a window, which has a size and a slide for every axis. Padding holds the initial value."""
    first, count = operands[0], len(operands)
    outputs = _starts(operands, inits, list(map(Slide.steps, slides, first.shape, window)))
    if not outputs[0].size:
        return outputs
    padding, gaps = [slide.padding for slide in slides], [slide.spacing - 1 for slide in slides]
    padded = [pad(operand, padding, init, gaps) for operand, init in zip(operands, inits, strict=True)]
    subscripts, extent = window_loops(first, window, slides)
    return accumulate(
        lambda *scalars: combine(*scalars[-count:], *scalars[:count]),
        [*((operand, subscripts) for operand in padded), extent],
        [(output, loops(first.rank)) for output in outputs],
        first.rank + extent[0].rank,
    )


def ranks(
    precedes: Callable[[Sequence[Scalar], Sequence[Scalar]], Scalar], keys: Sequence[Tensor], axis: int
) -> Tensor:
    """The place of each element in a stable sort along an axis. Each is compared with every other."""
    first, count = keys[0], len(keys)
    builder, own = first.builder, loops(first.rank)
    other = [AffineDim(first.rank) if at == axis else loop for at, loop in enumerate(own)]

    def count_earlier(*scalars: Scalar) -> Scalar:
        mine, theirs, total = scalars[:count], scalars[count:-1], scalars[-1]
        stood_earlier = loop_index(builder, first.rank) < loop_index(builder, axis)
        return total + where(stood_earlier, ~precedes(mine, theirs), precedes(theirs, mine)).cast(i32)

    inputs = [(key, subscripts) for subscripts in (own, other) for key in keys]
    return accumulate(count_earlier, inputs, [(filled(first.shape, Scalar(builder, i32, 0)), own)], first.rank + 1)[0]


def place(operand: Tensor, places: Tensor, axis: int, length: int) -> Tensor:
    """Move each element along an axis to its place, and keep the first `length` places."""
    builder, own = operand.builder, loops(operand.rank)
    other = [AffineDim(operand.rank) if at == axis else loop for at, loop in enumerate(own)]
    shape = [length if at == axis else size for at, size in enumerate(operand.shape)]

    def choose(element: Scalar, wanted: Scalar, found: Scalar) -> Scalar:
        return where(wanted.equals(loop_index(builder, axis).cast(wanted.element)), element, found)

    output = filled(shape, Scalar(builder, operand.element, 0)), own
    return accumulate(choose, [(operand, other), (places, other)], [output], operand.rank + 1)[0]
