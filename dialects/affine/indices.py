"""Arithmetic on indices."""

from __future__ import annotations

from typing import Any

from ...ir import AffineMap, Grammar, Operands, Operation, Printer, Property, Pure, Reader, Result, index
from .inputs import APPLIED, applied_text, check_count, check_input, is_affine, read_applied


class _MapOp(Operation):
    map = Property(AffineMap)
    inputs = Operands(index)
    result = Result(index)
    traits = (Pure,)
    grammar = Grammar("start: APPLIED [DICTIONARY]", APPLIED=APPLIED)

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        return cls(*read_applied(reader, parts[0], AffineMap), attributes=parts[1])

    def print(self, printer: Printer) -> None:
        printer.write(" ", applied_text(printer, self.map, self.inputs))
        printer.attribute_dict(self, ("map",))

    def verify(self) -> None:
        check_count(self, self.map, self.inputs)
        if not self.map.results:
            raise self.error("needs a map that has a result")


class ApplyOp(_MapOp, name="affine.apply"):
    """The one result of a map."""

    def verify(self) -> None:
        super().verify()
        if len(self.map.results) > 1:
            raise self.error(f"needs a map with one result, not {len(self.map.results)}")
        for value in self.inputs[self.map.num_dims :]:
            if is_affine(value, as_symbol=False):
                check_input(self, value, as_symbol=True)


class _Extremum(_MapOp):
    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        # MLIR asks only that the inputs add up, whichever brackets they are in.
        (map, dims, symbols), attributes = parts
        inputs = reader.operands([*(dims or ()), *(symbols or ())], index)
        return cls(map, inputs, attributes=attributes)


class MinOp(_Extremum, name="affine.min"):
    """The least result of a map."""


class MaxOp(_Extremum, name="affine.max"):
    """The greatest result of a map."""
