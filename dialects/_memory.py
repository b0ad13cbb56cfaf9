"""What the dialects that access memory share."""

from __future__ import annotations

from typing import Any

from ..ir import (
    Attribute,
    Constraint,
    Grammar,
    IntegerAttr,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Printer,
    Property,
    Reader,
    Value,
    index,
    kinds,
)
from ._kinds import I32, I64

RANKED = Constraint("a ranked memref", lambda type: isinstance(type, MemRefType) and type.shape is not None)


def _alignment(attribute: Attribute) -> int | None:
    number = I64.unwrap(attribute) or 0
    return number if number > 0 and number.bit_count() == 1 else None


ALIGNMENT = Property(kinds.Kind("an i64 power of two", IntegerAttr, _alignment), default=None)


def memref_type(value: Value) -> MemRefType:
    if not isinstance(value.type, MemRefType):
        raise ValueError(f"expected a memref, found {value.type}")
    return value.type


def check_same_contents(op: Operation, source: Value, target: Value) -> None:
    first, second = memref_type(source), memref_type(target)
    if (first.element, first.memory_space) != (second.element, second.memory_space):
        raise op.error(f"cannot change the element type or the memory space, as from {first} to {second}")


class Prefetch(Operation):
    """The members of this family differ in how they write the place in the memref."""

    memref = Operand(RANKED)
    indices = Operands(index)
    is_write = Property(bool, key="isWrite")
    locality = Property(I32, key="localityHint")
    is_data = Property(bool, key="isDataCache")

    @staticmethod
    def syntax(place: Grammar) -> Grammar:
        return Grammar(
            """
            start: VALUE PLACE_IN_MEMREF "," use "," "locality" "<" INTEGER ">" "," cache [DICTIONARY] ":" TYPE
            !use: "read" | "write"
            !cache: "data" | "instr"
            """,
            PLACE_IN_MEMREF=place,
            use=lambda word: word == "write",
            cache=lambda word: word == "data",
        )

    @classmethod
    def read_place(cls, reader: Reader, subscripts: Any) -> dict[str, Any]:
        """The fields that say which element is meant."""
        raise NotImplementedError

    def place_text(self, printer: Printer) -> str:
        raise NotImplementedError

    def check_place(self) -> None:
        raise NotImplementedError

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        memref, subscripts, is_write, locality, is_data, attributes, type = parts
        fields = {"is_write": is_write, "locality": locality, "is_data": is_data, **cls.read_place(reader, subscripts)}
        return cls(reader.operand(memref, type), attributes=attributes, **fields)

    def print(self, printer: Printer) -> None:
        use, cache = "write" if self.is_write else "read", "data" if self.is_data else "instr"
        printer.write(" ", self.memref, self.place_text(printer), f", {use}, locality<{self.locality}>, {cache}")
        printer.attribute_dict(self, ("map", "isWrite", "localityHint", "isDataCache"))
        printer.write(" : ", self.memref.type)

    def verify(self) -> None:
        if not 0 <= self.locality <= 3:
            raise self.error(f"needs a locality from 0 to 3, not {self.locality}")
        self.check_place()
