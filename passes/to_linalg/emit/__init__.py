"""Emitters with the feel of numpy, which every front end's rules share. They work out the shapes of their results.

Shapes that do not fit together raise ValueError, and what linalg cannot express raises `CannotLower`.
"""

from ....dialects._windows import Slide as Slide
from .contractions import contract as contract
from .contractions import convolution as convolution
from .movement import along as along
from .movement import broadcast as broadcast
from .movement import clamped_index as clamped_index
from .movement import concatenate as concatenate
from .movement import dynamic_slice as dynamic_slice
from .movement import insert_slice as insert_slice
from .movement import pad as pad
from .movement import part_of as part_of
from .movement import reshape as reshape
from .movement import reverse as reverse
from .movement import slice_of as slice_of
from .movement import stack as stack
from .movement import take as take
from .movement import transpose as transpose
from .movement import update_slice as update_slice
from .reductions import reduce as reduce
from .reductions import reduce_window as reduce_window
from .reductions import window_loops as window_loops
from .scalars import CannotLower as CannotLower
from .scalars import Scalar as Scalar
from .scalars import as_element as as_element
from .scalars import calling as calling
from .scalars import in_f32 as in_f32
from .scalars import is_unsigned as is_unsigned
from .scalars import limits as limits
from .scalars import signless as signless
from .scalars import total_order as total_order
from .scalars import where as where
from .sequences import counted_loop as counted_loop
from .sequences import repeat as repeat
from .sequences import sort as sort
from .sequences import top_k as top_k
from .tensors import MAX_FOLDED as MAX_FOLDED
from .tensors import Tensor as Tensor
from .tensors import accumulate as accumulate
from .tensors import cast as cast
from .tensors import constant as constant
from .tensors import elementwise as elementwise
from .tensors import empty as empty
from .tensors import filled as filled
from .tensors import from_scalar as from_scalar
from .tensors import full as full
from .tensors import generate as generate
from .tensors import inside as inside
from .tensors import iota as iota
from .tensors import loop_index as loop_index
from .tensors import loops as loops
from .tensors import spread as spread
from .tensors import widened as widened
