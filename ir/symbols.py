"""Looking ops up by their `sym_name`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from .attributes import StringAttr, SymbolRefAttr
from .diagnostics import did_you_mean
from .operation import Operation
from .syntax import symbol_text
from .traits import SymbolTable

Op = TypeVar("Op", bound=Operation)


def symbol_name(op: Operation) -> str | None:
    name = op.properties.get("sym_name") or op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def symbols_in(op: Operation) -> Iterator[tuple[str, Operation]]:
    for region in op.regions:
        for block in region.blocks:
            yield from ((name, child) for child in block.ops if (name := symbol_name(child)) is not None)


class Symbols:
    """Finds symbols in constant time. Make a new one after adding, erasing or renaming any."""

    def __init__(self) -> None:
        self._tables: dict[Operation, dict[str, Operation]] = {}

    def table(self, op: Operation) -> dict[str, Operation]:
        """The symbols directly inside an op."""
        if op not in self._tables:
            self._tables[op] = dict(symbols_in(op))
        return self._tables[op]

    def _visible(self, user: Operation) -> Iterator[dict[str, Operation]]:
        for op in user.ancestors():
            # An unknown op may or may not be a symbol table.
            if op.definition is None or SymbolTable in op.traits:
                yield self.table(op)
            if SymbolTable in op.traits:
                return

    def find(self, user: Operation, symbol: str | SymbolRefAttr) -> Operation | None:
        """The op that a symbol means where `user` stands."""
        reference = SymbolRefAttr(symbol) if isinstance(symbol, str) else symbol
        found = next((table[reference.name] for table in self._visible(user) if reference.name in table), None)
        for name in reference.nested:
            found = found and self.table(found).get(name)
        return found

    def resolve(self, user: Operation, symbol: str, kind: type[Op]) -> Op:
        """Like `find`, with an error at `user` unless there is such an op of that kind."""
        found = self.find(user, symbol)
        if isinstance(found, kind):
            return found
        spelled = symbol_text(symbol)
        if found is not None:
            wanted = kind.definition.name if kind.definition else kind.__name__
            note = found.location.diagnostic("defined here")
            raise user.error(f"needs a '{wanted}', and {spelled} is a '{found.name}'", note)
        fitting = (name for table in self._visible(user) for name, op in table.items() if isinstance(op, kind))
        raise user.error(f"refers to {spelled}, which is not defined{did_you_mean(spelled, map(symbol_text, fitting))}")
