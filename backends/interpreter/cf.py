"""The meanings of `cf`. A branch gives the block to go to, and its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...dialects.cf import AssertOp, BranchOp, CondBranchOp, SwitchOp
from ...ir import Block
from .engine.meanings import direct, staged
from .values.arrays import Fault

Jump = Callable[..., tuple[Block, Sequence[Any]]]


@direct(AssertOp, elementwise=True)
def _assert(op: AssertOp, condition: Any) -> None:
    if not condition.all():
        raise Fault(f"failed: {op.message}")


def _jump(op: BranchOp | CondBranchOp | SwitchOp, choose: Callable[..., int]) -> Jump:
    """`choose` numbers the edge to take, from the op's first operand."""
    positions = {value: at for at, value in enumerate(op.operands)}
    edges = [(block, [positions[value] for value in values]) for block, values in op.edges]

    def run(*operands: Any) -> tuple[Block, Sequence[Any]]:
        block, passed = edges[choose(*operands[:1])]
        return block, [operands[at] for at in passed]

    return run


@staged(BranchOp)
def _branch(op: BranchOp) -> Jump:
    return _jump(op, lambda *_: 0)


@staged(CondBranchOp)
def _conditional_branch(op: CondBranchOp) -> Jump:
    return _jump(op, lambda condition: 0 if condition else 1)


@staged(SwitchOp)
def _switch(op: SwitchOp) -> Jump:
    edges = {case: at for at, case in reversed(list(enumerate(op.cases, 1)))}
    return _jump(op, lambda selector: edges.get(int(selector), 0))
