"""The names of values and blocks that are in scope, and those used ahead of their definition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import Block, BlockArgument, Diagnostic, Misread, OpResult, Type, Value, did_you_mean
from ..ir.diagnostics import Source, counted
from ..ir.locations import SourceLocation
from ..ir.verifier import MAX_ERRORS
from .errors import locate


class Abandoned(Exception):
    """A statement relies on something whose own error was already reported."""


class _Forward(NamedTuple):
    placeholder: Value
    statement: int


class _Scope:
    """One region. A value that is used ahead may be defined later in it, or in a region around it."""

    __slots__ = ("blocks", "forward", "names", "undefined_blocks")

    def __init__(self) -> None:
        self.names: list[str] = []
        self.forward: dict[str, list[_Forward]] = {}
        self.blocks: dict[str, Block] = {}
        self.undefined_blocks: dict[str, int] = {}


class Scopes:
    """This is the `Reader` that ops' `parse` methods get."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.errors: list[Diagnostic] = []
        # Where the statement being built starts. Names are found from here when an error needs their place.
        self.statement = 0
        # Names in text that was skipped after an error.
        self.excused: set[str] = set()
        self._values: dict[str, Value] = {}
        self._stack = [_Scope()]
        self._closed: dict[str, Value] = {}
        self._labels: dict[Block, int] = {}
        # For a name that is used ahead, the names of each region that it was not found in.
        self._nearby: dict[str, list[list[str]]] = {}

    def operand(self, name: str, type: Type | None = None) -> Value:
        value = self._values.get(name)
        if value is None:
            return self._operand_ahead(name, type)
        if value.type is not type and type is not None and value.type != type:
            message = f"{name} is used as {type}, but it is {value.type}"
            raise self.source.error(self._find(name, self.statement), message, self._definition(value, "defined here"))
        return value

    def operands(self, names: Sequence[str] | None, types: Sequence[Type] | Type | None) -> list[Value]:
        names = names or ()
        if isinstance(types, Type):
            return [self.operand(name, types) for name in names]
        if len(names) != len(types := types or ()):
            raise ValueError(f"there are {counted(len(types), 'type')} for {counted(len(names), 'operand')}")
        return list(map(self.operand, names, types))

    def _operand_ahead(self, name: str, type: Type | None) -> Value:
        base, _, number = name.partition("#")
        if base in self._values:
            if int(number) == 0:
                return self.operand(base, type)
            raise Misread(f"{base} has no result number {number}", name)
        if base in self.excused:
            raise Abandoned
        if type is None:
            message = f"{name} is not defined yet, and its type is needed here{did_you_mean(name, self._values)}"
            raise Misread(message, name)
        placeholder = Value(type, base[1:])
        key = name if number and int(number) else base
        self._stack[-1].forward.setdefault(key, []).append(_Forward(placeholder, self.statement))
        return placeholder

    def define(self, name: str, value: Value, position: int) -> None:
        """`position` is at or before the name."""
        if name in self._values:
            note = self._definition(self._values[name], "first defined here")
            self.errors.append(self.source.diagnostic(self._find(name, position), f"{name} is already defined", note))
            return
        scope = self._stack[-1]
        self._values[name] = value
        scope.names.append(name)
        if scope.forward:
            for placeholder, statement in scope.forward.pop(name, ()):
                if placeholder.type != value.type:
                    note = self.source.diagnostic(self._find(name, statement), "used here")
                    message = f"{name} is defined as {value.type}, but was used as {placeholder.type}"
                    self.errors.append(self.source.diagnostic(self._find(name, position), message, note))
                placeholder.replace_uses(value)

    def block(self, name: str, position: int) -> Block:
        scope = self._stack[-1]
        if name not in scope.blocks:
            scope.blocks[name] = Block()
            scope.undefined_blocks[name] = position
        return scope.blocks[name]

    def define_block(self, name: str, position: int) -> Block:
        scope = self._stack[-1]
        block = self.block(name, position)
        if scope.undefined_blocks.pop(name, None) is None:
            notes = [self.source.diagnostic(self._labels[block], "first defined here")]
            self.errors.append(self.source.diagnostic(position, f"{name} is already defined", *notes))
            block = Block()
        self._labels[block] = position
        block.name = name[1:]
        return block

    def enter(self) -> None:
        self._stack.append(_Scope())

    def leave(self) -> None:
        scope = self._stack.pop()
        for name, position in scope.undefined_blocks.items():
            if name not in self.excused:
                hint = did_you_mean(name, scope.blocks.keys() - scope.undefined_blocks.keys())
                self.errors.append(self.source.diagnostic(position, f"this region has no block {name}{hint}"))
        for name, uses in scope.forward.items():
            self._nearby.setdefault(name, []).append(scope.names)
            if self._stack:
                self._stack[-1].forward.setdefault(name, []).extend(uses)
            elif name.partition("#")[0] not in self.excused and len(self.errors) < MAX_ERRORS:
                self._report_undefined(name, uses[0].statement)
        for name in scope.names:
            self._closed[name] = self._values.pop(name)

    def _report_undefined(self, name: str, statement: int) -> None:
        at, elsewhere = self._find(name, statement), self._closed.get(name)
        if elsewhere is None:
            hint = did_you_mean(name, (other for names in self._nearby[name] for other in names[-2000:]))
            self.errors.append(self.source.diagnostic(at, f"{name} is not defined{hint}"))
        else:
            note = self._definition(elsewhere, "this definition is in another region")
            self.errors.append(self.source.diagnostic(at, f"{name} is not defined here", note))

    def _find(self, name: str, position: int) -> int:
        return locate(self.source.text, name.partition("#")[0], position)

    def _definition(self, value: Value, message: str) -> Diagnostic:
        location = value.location if isinstance(value, OpResult | BlockArgument) else None
        start = location.offset if isinstance(location, SourceLocation) else 0
        if isinstance(value, OpResult):
            start = max(0, self.source.text.rfind(f"%{value.name}", 0, start))
        return self.source.diagnostic(start, message)
