"""Runs a program's steps, with an explicit stack of the regions and calls that are open."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

from attrs import evolve

from ....ir import Block, DiagnosticError, Operation, Region
from ..values.arrays import Fault
from .meanings import Call, Excerpt, Frame, Requests, State
from .program import FAILURES, Code, Program, located

MAX_CALL_DEPTH = 10_000
_CALLERS_SHOWN = 3
Activity = Generator["Activity", Any, Any]


def execute(program: Program, arguments: Sequence[Any], max_steps: int | None) -> list[Any]:
    """One call of a program. `max_steps` bounds how many blocks it may enter."""
    return _Machine(program, max_steps).run(program.entry, arguments)


class _Machine:
    def __init__(self, program: Program, max_steps: int | None) -> None:
        self._code = program.code
        self._symbols = program.symbols
        self._globals: dict[Operation, Any] = {}
        self._max_steps = max_steps
        self._steps = 0
        self._callers: list[Operation] = []

    def run(self, entry: Block, arguments: Sequence[Any]) -> list[Any]:
        stack = [self._region(entry, arguments, {})]
        answer: Any = None
        try:
            while stack:
                try:
                    stack.append(stack[-1].send(answer))
                    answer = None
                except StopIteration as finished:
                    stack.pop()
                    answer = finished.value
        except DiagnosticError as error:
            raise self._with_callers(error) from error.__cause__
        return answer

    def _with_callers(self, error: DiagnosticError) -> DiagnosticError:
        callers = list(dict.fromkeys(reversed(self._callers)))[:_CALLERS_SHOWN]
        notes = [caller.location.diagnostic("called from here") for caller in callers]
        return DiagnosticError(evolve(item, notes=(*item.notes, *notes)) for item in error.diagnostics)

    def _region(self, block: Block, arguments: Sequence[Any], frame: Frame, excerpt: Code | None = None) -> Activity:
        read = frame.__getitem__
        while True:
            if self._max_steps is not None:
                self._count_step(block)
            frame.update(zip(block.arguments, arguments, strict=True))
            steps, yielded, choose = excerpt or self._code[block]
            for op, run, operands, results, has_requests, dead in steps:
                try:
                    outcome = run(*map(read, operands))
                    if has_requests:
                        outcome = yield from self._serve(op, outcome, frame)
                except FAILURES as error:
                    raise located(op, error) from (None if isinstance(error, Fault) else error)
                except KeyError as error:
                    if error.args[0] not in operands:
                        raise
                    raise op.error("uses a value that has not been computed") from None
                if len(results) == 1:
                    frame[results[0]] = outcome
                elif results:
                    frame.update(zip(results, outcome, strict=True))
                for value in dead:
                    del frame[value]
            arguments = list(map(read, yielded))
            if choose is None:
                return arguments
            block, arguments = choose(*arguments)

    def _count_step(self, block: Block) -> None:
        self._steps += 1
        if self._steps > (self._max_steps or 0) and (owner := block.parent_op):
            raise owner.error(f"is still running after {self._max_steps} steps, which is the limit that was set")

    def _serve(self, op: Operation, requests: Requests, frame: Frame) -> Activity:
        answer = None
        while True:
            try:
                request = requests.send(answer)
            except StopIteration as finished:
                return finished.value
            if isinstance(request, Call):
                answer = yield from self._call(op, request)
            elif isinstance(request, type):
                answer = State(frame, self._symbols, self._globals)
            else:
                answer = yield self._enter(*request, frame)

    def _enter(self, target: Region | Block | Excerpt, arguments: Sequence[Any], frame: Frame) -> Activity:
        if isinstance(target, Excerpt):
            steps = [step for step in self._code[target.block].steps if step.op not in target.skipped]
            return self._region(target.block, arguments, frame, Code(steps, target.yielded, None))
        block = target.blocks[0] if isinstance(target, Region) else target
        if len(arguments) != len(block.arguments):
            raise Fault(f"gives {len(arguments)} values to a region that takes {len(block.arguments)}")
        return self._region(block, arguments, frame)

    def _call(self, caller: Operation, call: Call) -> Activity:
        if len(self._callers) >= MAX_CALL_DEPTH:
            raise Fault(f"nests calls more than {MAX_CALL_DEPTH} deep; does the recursion ever end?")
        self._callers.append(caller)
        results = yield self._region(call.function.regions[0].blocks[0], call.arguments, {})
        self._callers.pop()
        return results
