"""What the front ends share in turning their loops and branches into those of `scf`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ...dialects import scf, tensor
from ...ir import Block, Builder, Type, Value, index
from .emit import as_element, limits

# The relation that holds once its two sides are swapped.
MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "NE": "NE", "EQ": "EQ"}


def count_trips(relation: str, start: int, bound: int, step: int, element: Type) -> int | None:
    """How many steps a counter takes while it has this relation to the bound. None if it would wrap first."""
    if relation == "NE":
        trips, rest = divmod(bound - start, step)
        if rest or trips < 0:
            return None
    elif relation == "EQ" or (step > 0) != (relation in ("LT", "LE")):
        return None
    else:
        end = bound + {"LE": 1, "GE": -1}.get(relation, 0)
        trips = max(-((start - end) // step), 0)
    least, most = limits(as_element(element))
    return trips if least <= start + trips * step <= most and trips < limits(index)[1] else None


def move_ops(source: Block, arguments: Mapping[int, Value], target: Block) -> None:
    """Move a block's ops to the end of another, whose values stand for these of its arguments."""
    for at, value in arguments.items():
        value.name = source.arguments[at].name
        source.arguments[at].replace_uses(value)
    for op in source:
        target.append(op)
    assert source.parent is not None and target.parent is not None
    target.parent.comments = source.parent.comments


def end_with_yield(block: Block, positions: Iterable[int], types: Sequence[Type]) -> None:
    last = block.terminator
    pairs = zip((last.operands[at] for at in positions), types, strict=True)
    values = [it if it.type == type else Builder.before(last)(tensor.CastOp(it, type)) for it, type in pairs]
    last.replace_with(scf.YieldOp(values))
