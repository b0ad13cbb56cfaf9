"""What the ops of `tensor` ask of their types."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import Constraint, Operation, TensorType, Value, element_type
from .._elementwise import is_signless_or_index

RANKED = Constraint("a ranked tensor", lambda type: isinstance(type, TensorType) and type.shape is not None)
INDICES = Constraint(
    "a ranked tensor of integers", lambda type: RANKED.accepts(type) and is_signless_or_index(element_type(type))
)


def sizes_text(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def check_elements(op: Operation, source: Value, target: Value) -> None:
    if element_type(source.type) != element_type(target.type):
        raise op.error(f"cannot change the element type, as from {source.type} to {target.type}")
