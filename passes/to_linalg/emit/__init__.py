"""Emitters with the feel of numpy, which every front end's rules share. They work out the shapes of their results.

Shapes that do not fit together raise ValueError, and what linalg cannot express raises `CannotLower`.
"""

from .contractions import Slide, contract, convolution
from .movement import (
    broadcast,
    clamped_index,
    concatenate,
    dynamic_slice,
    pad,
    reshape,
    reverse,
    slice_of,
    take,
    transpose,
    update_slice,
)
from .reductions import reduce, reduce_window, window_loops
from .scalars import CannotLower, Scalar, calling, in_f32, is_unsigned, limits, where
from .sequences import repeat, sort
from .tensors import (
    Tensor,
    accumulate,
    cast,
    constant,
    elementwise,
    empty,
    filled,
    from_scalar,
    full,
    generate,
    inside,
    iota,
    loop_index,
    loops,
    spread,
)

__all__ = [
    "CannotLower",
    "Scalar",
    "Slide",
    "Tensor",
    "accumulate",
    "broadcast",
    "calling",
    "cast",
    "clamped_index",
    "concatenate",
    "constant",
    "contract",
    "convolution",
    "dynamic_slice",
    "elementwise",
    "empty",
    "filled",
    "from_scalar",
    "full",
    "generate",
    "in_f32",
    "inside",
    "iota",
    "is_unsigned",
    "limits",
    "loop_index",
    "loops",
    "pad",
    "reduce",
    "reduce_window",
    "repeat",
    "reshape",
    "reverse",
    "slice_of",
    "sort",
    "spread",
    "take",
    "transpose",
    "update_slice",
    "where",
    "window_loops",
]
