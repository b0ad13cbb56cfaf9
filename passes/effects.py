"""What passes may assume about an op, from its traits. Of an unknown op they assume nothing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from ..ir import Discardable, ImpliedRegions, MemRefType, Operation, Pure, PureOnTensors, Terminator
from ..ir.trivia import Comments


def _is_pure_itself(op: Operation) -> bool:
    traits = op.traits
    return Pure in traits or (PureOnTensors in traits and MemRefType not in map(type, op.operand_types))


def is_pure(op: Operation) -> bool:
    """Whether an op does nothing but compute its results from the values that it uses."""
    if not op.regions:
        return _is_pure_itself(op)
    return all(_is_pure_itself(inner) or _only_yields(inner, op) for inner in op.walk())


def _only_yields(op: Operation, around: Operation) -> bool:
    return op is not around and Terminator in op.traits and not op.regions


def is_dead(op: Operation, with_effects: set[Operation]) -> bool:
    """Whether an op can be erased with no loss.

    `with_effects` gains the ops that are found to hold an effect, so that a deep nest is searched only once.
    """
    for result in op.results:
        if result.is_used:
            return False
    if Terminator in op.traits:
        return False
    if not op.regions:
        return _is_discardable(op)
    if op in with_effects:
        return False
    effect = next((inner for inner in op.walk() if not (_is_discardable(inner) or _only_yields(inner, op))), None)
    if effect is not None and effect is not op:
        with_effects.update(takewhile(lambda outer: outer is not op, effect.ancestors()))
    return effect is None


def _is_discardable(op: Operation) -> bool:
    return _is_pure_itself(op) or Discardable in op.traits


def erase(op: Operation) -> None:
    """Erase an op. The comment lines above it may speak of what follows too, so they stay."""
    if op.comments is not None and op.comments.before and op.next is not None:
        op.next.comments = Comments(op.comments.before) + op.next.comments
    op.erase()


def ops_within(root: Operation) -> list[Operation]:
    """The ops inside `root` that a pass may change, each before those inside it."""
    found: list[Operation] = []
    levels = [_children(root)]
    while levels:
        for op in levels[-1]:
            found.append(op)
            if op.regions and ImpliedRegions not in op.traits:
                levels.append(_children(op))
                break
        else:
            levels.pop()
    return found


def _children(op: Operation) -> Iterator[Operation]:
    return iter([child for region in op.regions for block in region.blocks for child in block.ops])
