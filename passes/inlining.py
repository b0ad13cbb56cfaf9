"""Replacing calls by the bodies of the functions that they call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

from ..dialects import cf
from ..dialects.func import CallOp, FuncOp, ReturnOp
from ..ir import Block, GraphRegions, Operation, SingleBlock, Symbols
from ..ir.collector import collector_paused
from ..ir.nesting import Steps, run_nested
from .dead_code import erase_unreferenced, is_private


def inline(module: Operation, *, limit: int = 2_000_000) -> bool:
    """Replace calls by their functions' bodies, but for recursive ones, and erase private functions left unused.

    It refuses to make more than `limit` ops.
    """
    with collector_paused():
        inliner = _Inliner(module, limit)
        helpers = {function for function in inliner.called if is_private(function)}
        # A helper's own calls are inlined only if it turns out to stay, so the work follows the size of the result.
        inliner.flatten(op for op in module.walk() if isinstance(op, CallOp) and _function_of(op) not in helpers)
        erase_unreferenced(module, helpers)
        inliner.flatten(op for op in module.walk() if isinstance(op, CallOp))
        erase_unreferenced(module, helpers)
        return inliner.changed or any(helper.parent is None for helper in helpers)


def _function_of(op: Operation) -> FuncOp | None:
    return next((outer for outer in op.ancestors() if isinstance(outer, FuncOp)), None)


def _is_inlinable(function: FuncOp) -> bool:
    ends = [block.terminator for block in function.body.blocks]
    return bool(ends) and not function.no_inline and all(isinstance(end, ReturnOp) or end.successors for end in ends)


def _recursive(callees: dict[FuncOp, list[FuncOp]]) -> set[FuncOp]:
    """The functions that lie on a cycle of calls, by Kosaraju's two searches."""
    callers: dict[FuncOp, list[FuncOp]] = {function: [] for function in callees}
    for caller, called in callees.items():
        for callee in called:
            callers[callee].append(caller)
    finished = [function for group in _reached_in_turn(callees, callees) for function in group]
    cycles = (group for group in _reached_in_turn(reversed(finished), callers) if len(group) > 1)
    return {function for function, called in callees.items() if function in called}.union(*cycles)


def _reached_in_turn(starts: Iterable[FuncOp], edges: dict[FuncOp, list[FuncOp]]) -> Iterator[list[FuncOp]]:
    """For each start, the functions that it is the first to reach, in post-order."""
    seen: set[FuncOp] = set()

    def visit(function: FuncOp, group: list[FuncOp]) -> Steps:
        if function not in seen:
            seen.add(function)
            for following in edges[function]:
                yield visit(following, group)
            group.append(function)

    for start in starts:
        run_nested(visit(start, group := []))
        yield group


class _Body(NamedTuple):
    """`size` counts the ops that it comes to once its own calls are inlined."""

    size: int
    is_affine: bool


class _Inliner:
    def __init__(self, module: Operation, limit: int) -> None:
        self.symbols = Symbols()
        self.limit = limit
        self.made = 0
        self.changed = False
        contents = {op: list(op.walk()) for op in module.walk() if isinstance(op, FuncOp) and _is_inlinable(op)}
        callees = {
            function: [callee for op in ops if (callee := self._callee(op)) is not None and callee in contents]
            for function, ops in contents.items()
        }
        recursive = _recursive(callees)
        self.bodies: dict[FuncOp, _Body] = {}
        acyclic = {caller: called for caller, called in callees.items() if caller not in recursive}
        for function in TopologicalSorter(acyclic).static_order():
            if function not in recursive:
                size = len(contents[function]) + sum(self.bodies[it].size for it in callees[function] if it in acyclic)
                self.bodies[function] = _Body(size, any(op.dialect == "affine" for op in contents[function]))
        self.called = {callee for op in module.walk() if (callee := self._callee(op)) is not None and callee in acyclic}

    def _callee(self, op: Operation) -> FuncOp | None:
        found = self.symbols.find(op, op.callee) if isinstance(op, CallOp) and not op.no_inline else None
        return found if isinstance(found, FuncOp) else None

    def flatten(self, calls: Iterable[CallOp]) -> None:
        pending = list(calls)
        for call in pending:
            if (callee := self._fitting_callee(call)) is not None:
                self.made += self.bodies[callee].size
                if self.made > self.limit:
                    raise call.error(f"cannot be inlined within {self.limit} ops; raise that with inline{{limit=N}}")
        # From the last call back, so that splitting a block never moves an op twice.
        while pending:
            call = pending.pop()
            if (callee := self._fitting_callee(call)) is not None:
                copy = callee.clone()
                pending += [op for op in copy.walk() if isinstance(op, CallOp)]
                (_splice if len(copy.body.blocks) == 1 else _branch_through)(call, copy)
                self.changed = True

    def _fitting_callee(self, call: CallOp) -> FuncOp | None:
        callee, parent = self._callee(call), call.parent_op
        if callee is None or callee not in self.bodies or parent is None:
            return None
        takes_blocks = parent.definition is not None and not {SingleBlock, GraphRegions} & set(parent.traits)
        if len(callee.body.blocks) > 1 and not takes_blocks:
            return None
        # Only the values at the top of a function are sure to be valid as the symbols of affine ops.
        return None if self.bodies[callee].is_affine and not isinstance(parent, FuncOp) else callee


def _pass_arguments(call: CallOp, entry: Block) -> None:
    for argument, value in zip(entry.arguments, call.arguments, strict=True):
        argument.replace_uses(value)


def _move_before(call: CallOp, ops: list[Operation]) -> None:
    assert call.parent is not None
    for op in ops:
        call.parent.insert(op, call)
    if ops and call.comments is not None:
        ops[0].comments, call.comments = call.comments + ops[0].comments, None


def _splice(call: CallOp, copy: FuncOp) -> None:
    _pass_arguments(call, copy.entry)
    *ops, end = copy.entry.ops
    returned = end.operands
    for result, value in zip(call.results, returned, strict=True):
        if value.block is copy.entry and result.name is not None:
            value.name = result.name
    end.erase()
    _move_before(call, ops)
    call.replace_with(returned)


def _branch_through(call: CallOp, copy: FuncOp) -> None:
    """Split the call's block in two, with the function's blocks between the halves."""
    block, rest = call.parent, Block()
    assert block is not None and block.parent is not None
    while call.next is not None:
        rest.append(call.next)
    for result in call.results:
        result.replace_uses(rest.add_argument(result.type, result.name, call.location))
    for inner in copy.body.blocks:
        if isinstance(end := inner.terminator, ReturnOp):
            end.replace_with(cf.BranchOp(rest, end.operands))
    _pass_arguments(call, copy.entry)
    _move_before(call, copy.entry.ops)
    call.erase()
    region, added = block.parent, [*copy.body.blocks[1:], rest]
    after = region.blocks.index(block) + 1
    region.blocks[after:after] = added
    for new in added:
        new.parent = region
