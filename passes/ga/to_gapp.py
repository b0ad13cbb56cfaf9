"""From ops on whole multivectors to GAPP instructions on their coefficients."""

from __future__ import annotations

from collections.abc import Iterator

from ...dialects.ga.families import GaOp
from ...ir import Block, Builder, Operation, Value
from .instructions import write_instructions
from .search import inputs_of, leanest


def _runs(block: Block) -> Iterator[tuple[list[GaOp], Operation | None]]:
    """Ops that can be optimised together, each time with the op that they must come before."""
    runs: dict[object, list[GaOp]] = {}
    pending: set[Operation] = set()
    for op in block.ops:
        space = (op.space.algebra, op.space.scalar) if isinstance(op, GaOp) else None
        needed = {operand.op for inner in op.walk() for operand in inner.operands} & pending
        if needed and not all(isinstance(it, GaOp) and (it.space.algebra, it.space.scalar) == space for it in needed):
            yield from ((run, op) for run in runs.values())
            runs, pending = {}, set()
        if isinstance(op, GaOp):
            runs.setdefault(space, []).append(op)
            pending.add(op)
    # What follows the last of them needs none of them, and may be the block's terminator.
    yield from ((run, run[-1].next) for run in runs.values())


def _in_signature_order(inputs: list[Value], block: Block) -> list[Value]:
    positions: dict[Value, int] = {argument: at for at, argument in enumerate(block.arguments)}
    return sorted(inputs, key=lambda value: positions.get(value, len(positions)))


def _lower(run: list[GaOp], before: Operation | None, block: Block, effort: float) -> None:
    own = set(run)
    outputs: list[Value] = [op.results[0] for op in run if not own.issuperset(op.results[0].users)]
    if outputs:
        inputs = _in_signature_order(inputs_of(run), block)
        builder = Builder(block, before, run[-1].location)
        replacements = write_instructions(leanest(run, inputs, outputs, effort), builder, inputs, outputs)
        for output, replacement in zip(outputs, replacements, strict=True):
            output.replace_uses(replacement)
            replacement.name = output.name
            if output.op is not None and replacement.op is not None:
                replacement.op.location, replacement.op.comments = output.op.location, output.op.comments
    for op in reversed(run):
        op.erase()


def ga_to_gapp(module: Operation, *, effort: float = 1.0) -> bool:
    """Lower `ga` ops to the GAPP instructions with the fewest operations that a search finds."""
    blocks = dict.fromkeys(op.parent for op in module.walk() if isinstance(op, GaOp) and op.parent is not None)
    for block in blocks:
        for run, before in _runs(block):
            _lower(run, before, block, effort)
    return bool(blocks)
