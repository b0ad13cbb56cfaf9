"""Geometric Algebra Parallelism Programs: straight-line code on the coefficients of multivectors.

A `!gapp.mv` is storage, indexed by Gaalop's blade index, that instructions write to. A `!gapp.vector` is a short list
of numbers, built to be multiplied.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from ..ir import (
    ArrayAttr,
    Attribute,
    Constraint,
    FloatAttr,
    Grammar,
    Operand,
    Operands,
    Operation,
    Printer,
    Property,
    Reader,
    Result,
    StringAttr,
    Type,
    Value,
    f32,
    f64,
    kinds,
)
from ..ir.diagnostics import counted
from .ga.families import FLOATS, NUMBERS, check_finite
from .ga.scalars import FUNCTIONS
from .ga.types import MultivectorType, scalar_of, width_of

__all__ = [
    "AssignInputsVectorOp",
    "AssignMvOp",
    "CalculateMvCoeffOp",
    "CalculateMvOp",
    "DotVectorsOp",
    "MvType",
    "ReadOp",
    "ResetMvOp",
    "SetMvOp",
    "SetVectorOp",
    "VectorType",
]


# How the name of a temporary starts, in a listing.
TEMPORARY = "tempmv"
_INDEX = "-?[0-9]{1,12}"


class Selector(NamedTuple):
    """An index that may negate its value. `-0` is one, so a signed integer would not do."""

    slot: int
    negated: bool = False

    @staticmethod
    def read(text: str) -> Selector:
        return Selector(int(text.lstrip("-")), text.startswith("-"))

    def __str__(self) -> str:
        return f"{'-' * self.negated}{self.slot}"


@frozen
class _Numbers(Type):
    format = "<$size x $scalar>"
    size: int
    scalar: Type

    def __attrs_post_init__(self) -> None:
        if self.size < 0 or self.scalar not in (f32, f64):
            raise ValueError(f"expected a size and f32 or f64, found {self.size} x {self.scalar}")


@frozen
class MvType(_Numbers):
    """The slots of a multivector: one for each blade of its algebra, or a single one for a temporary."""

    mnemonic = "gapp.mv"


@frozen
class VectorType(_Numbers):
    """A list of numbers."""

    mnemonic = "gapp.vector"


def _selector(attribute: Attribute) -> Selector | None:
    if isinstance(attribute, StringAttr) and re.fullmatch(_INDEX, attribute.value):
        return Selector.read(attribute.value)
    return None


_SELECTOR = kinds.Kind(
    "a selector",
    lambda selector: StringAttr(str(selector)),
    _selector,
    Grammar(f"start: INDEX\nINDEX: /{_INDEX}/", "a selector", start=Selector.read),
    lambda selector, _: str(selector),
)
_SELECTORS: kinds.Kind[tuple[Selector, ...]] = kinds.as_kind(kinds.list_of(_SELECTOR))
_FLOAT = kinds.as_kind(float)
Piece = tuple[Selector, ...] | float
_PIECE: kinds.Kind[Piece] = kinds.Kind(
    "a number or a list of selectors",
    lambda piece: _SELECTORS.wrap(piece) if isinstance(piece, tuple) else FloatAttr(piece),
    lambda attribute: (_SELECTORS if isinstance(attribute, ArrayAttr) else _FLOAT).unwrap(attribute),
)
_PIECES: kinds.Kind[tuple[Piece, ...]] = kinds.as_kind(kinds.list_of(_PIECE))
_MV = Constraint("a !gapp.mv", lambda type: isinstance(type, MvType))
_VECTOR = Constraint("a !gapp.vector", lambda type: isinstance(type, VectorType))
_SOURCE = Constraint("a !gapp.mv or a !gapp.vector", lambda type: isinstance(type, _Numbers))


def shape_of(value: Value) -> _Numbers:
    """The size and the scalar of a multivector or a vector."""
    if not isinstance(value.type, _Numbers):
        raise ValueError(f"expected {_SOURCE.description}, found {value.type}")
    return value.type


def _scalar(type: Type) -> Type:
    return type.scalar if isinstance(type, _Numbers) else scalar_of(type)


class Instruction(Operation):
    """Any op of this dialect."""

    @property
    def written(self) -> Sequence[int]:
        """The slots of its first operand that it writes."""
        return ()

    @property
    def scalar(self) -> Type:
        """The type of the numbers that it works on."""
        return _scalar((*self.results, *self.operands)[0].type)

    def verify(self) -> None:
        if self.written:
            self.check_slots(self.operands[0], self.written)
        if len({_scalar(type) for type in self.operand_types + self.result_types}) > 1:
            raise self.error("mixes f32 and f64")
        for operand in self.operands:
            if isinstance(operand.type, _Numbers) and (
                not isinstance(operand.op, Instruction) or operand.block is not self.parent
            ):
                raise self.error("takes only multivectors and vectors that an instruction made in the same block")

    def check_slots(self, value: Value, slots: Sequence[int]) -> None:
        size = shape_of(value).size
        for slot in slots:
            if not 0 <= slot < size:
                name = f"'{value.name}'" if value.name else value.type
                raise self.error(f"uses the index {slot}, and {name} has {counted(size, 'slot')}")


class AssignInputsVectorOp(Instruction, name="gapp.assign_inputs_vector"):
    """Gathers floats, and the coefficients of `!ga.mv` values, in one vector."""

    inputs, result = Operands(NUMBERS), Result(_VECTOR)
    format = " [$inputs]{ : type($result)}"

    @classmethod
    def infer_types(cls, operands: Sequence[Value], properties: Mapping[str, Attribute]) -> Sequence[Type]:
        if not operands:
            raise ValueError("a vector of no inputs needs its type")
        return [VectorType(sum(width_of(operand.type) for operand in operands), scalar_of(operands[0].type))]

    def verify(self) -> None:
        super().verify()
        if (count := sum(map(width_of, self.operand_types))) != shape_of(self.result).size:
            raise self.error(f"has {counted(count, 'number')} for a {self.result.type}")


class ResetMvOp(Instruction, name="gapp.reset_mv"):
    """A new multivector whose slots are all zero."""

    result = Result(_MV)
    format = "attr-dict : type($result)"

    def verify(self) -> None:
        if (size := shape_of(self.result).size).bit_count() != 1:
            raise self.error(f"needs a power of two for its number of slots, not {size}")


class AssignMvOp(Instruction, name="gapp.assign_mv"):
    """Stores constants in slots."""

    target, slots, values = Operand(_MV), Property(kinds.integers()), Property(FLOATS)
    format = "$target$slots = $values"

    @property
    def written(self) -> Sequence[int]:
        return self.slots

    def verify(self) -> None:
        super().verify()
        check_finite(self, self.values, f64)
        if len(self.slots) != len(self.values):
            raise self.error(f"has {counted(len(self.values), 'number')} for {counted(len(self.slots), 'slot')}")


class SetMvOp(Instruction, name="gapp.set_mv"):
    """Copies selected numbers into slots. All are read before any is written."""

    target, slots = Operand(_MV), Property(kinds.integers())
    source, selectors = Operand(_SOURCE), Property(_SELECTORS)
    format = "$target$slots = $source$selectors"

    @property
    def written(self) -> Sequence[int]:
        return self.slots

    def verify(self) -> None:
        super().verify()
        self.check_slots(self.source, [selector.slot for selector in self.selectors])
        if len(self.slots) != len(self.selectors):
            raise self.error(f"has {counted(len(self.selectors), 'selector')} for {counted(len(self.slots), 'slot')}")


class SetVectorOp(Instruction, name="gapp.set_vector"):
    """Joins selections and constants into a vector."""

    sources, pieces, result = Operands(_SOURCE), Property(_PIECES), Result(_VECTOR)
    grammar = Grammar(
        """
        start: "[" pieces "]" [DICTIONARY] [":" TYPE]
        pieces: piece ("," piece)*
        piece: VALUE SELECTORS | FLOAT -> constant
        """,
        SELECTORS=kinds.value_syntax(_SELECTORS),
        constant=lambda number: (None, number),
    )

    @classmethod
    def infer_types(cls, operands: Sequence[Value], properties: Mapping[str, Attribute]) -> Sequence[Type]:
        if not operands:
            raise ValueError("a vector of only constants needs its type")
        return [VectorType(length_of(_PIECES.unwrap(properties["pieces"]) or ()), shape_of(operands[0]).scalar)]

    @property
    def selections(self) -> list[tuple[Value, tuple[Selector, ...]] | float]:
        """Each piece: a constant, or a source with its selectors."""
        sources = iter(self.sources)
        return [(next(sources), piece) if isinstance(piece, tuple) else piece for piece in self.pieces]

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        pieces, attributes, type = parts
        sources = [reader.operand(name) for name, _ in pieces if name]
        stated = {} if type is None else {"result": type}
        return cls(sources, [piece for _, piece in pieces], attributes=attributes, **stated)

    def print(self, printer: Printer) -> None:
        texts = [
            printer.text(piece[0]) + kinds.spell_value(_SELECTORS, piece[1], printer)
            if isinstance(piece, tuple)
            else kinds.spell_value(_FLOAT, piece, printer)
            for piece in self.selections
        ]
        printer.write(f" [{', '.join(texts)}]")
        printer.attribute_dict(self, ("pieces",))
        if not self.sources:
            printer.write(" : ", self.result.type)

    def verify(self) -> None:
        super().verify()
        if not self.pieces or len(self.sources) != sum(isinstance(piece, tuple) for piece in self.pieces):
            raise self.error("needs at least one piece, and one operand for each list of selectors")
        for piece in self.selections:
            if isinstance(piece, tuple):
                self.check_slots(piece[0], [selector.slot for selector in piece[1]])
            else:
                check_finite(self, [piece], f64)
        if (length := length_of(self.pieces)) != shape_of(self.result).size:
            raise self.error(f"has {counted(length, 'number')} for a {self.result.type}")


def length_of(pieces: Sequence[Piece]) -> int:
    return sum(len(piece) if isinstance(piece, tuple) else 1 for piece in pieces)


class DotVectorsOp(Instruction, name="gapp.dot_vectors"):
    """Multiplies vectors lane by lane, and writes the sum to a slot. A sign on the slot negates the sum."""

    target, selector, vectors = Operand(_MV), Property(_SELECTOR), Operands(_VECTOR)
    format = "$target[$selector] = <$vectors>"

    @property
    def written(self) -> Sequence[int]:
        return [self.selector.slot]

    def verify(self) -> None:
        super().verify()
        lengths = [shape_of(vector).size for vector in self.vectors]
        if len(set(lengths)) != 1 or not lengths[0]:
            raise self.error(f"needs one or more vectors of one length above 0, not the lengths {lengths}")


class Calculation(Instruction):
    """A function of slot 0 of each argument."""

    target, function, arguments = Operand(_MV), Property(kinds.keyword(list(FUNCTIONS))), Operands(_MV)

    @property
    def written(self) -> Sequence[int]:
        return [0]

    def verify(self) -> None:
        super().verify()
        if (wanted := FUNCTIONS[self.function][0]) != len(self.arguments):
            raise self.error(f"needs {counted(wanted, 'argument')} for '{self.function}', not {len(self.arguments)}")


class CalculateMvOp(Calculation, name="gapp.calculate_mv"):
    """Writes a function of the arguments' scalar parts to slot 0."""

    format = "$target = $function($arguments)"


class CalculateMvCoeffOp(Calculation, name="gapp.calculate_mv_coeff"):
    """Writes a function of the arguments' scalar parts to a slot."""

    slot = Property(int)
    format = "$target[$slot] = $function($arguments)"

    @property
    def written(self) -> Sequence[int]:
        return [self.slot]


class ReadOp(Instruction, name="gapp.read"):
    """What the slots hold now, as a `!ga.mv` or, for slot 0, as a float."""

    source, result = Operand(_MV), Result(NUMBERS)
    format = "$source : type($result)"

    @property
    def selectors(self) -> list[Selector]:
        """Where each coefficient of the result comes from."""
        type = self.result.type
        if not isinstance(type, MultivectorType):
            return [Selector(0)]
        return [Selector(type.algebra.index_of(blade), sign < 0) for blade, sign in type.layout]

    def verify(self) -> None:
        super().verify()
        self.check_slots(self.source, [selector.slot for selector in self.selectors])
