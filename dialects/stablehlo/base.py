"""What StableHLO's ops share: their traits, and checks of shapes in which a size may be dynamic."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from ...ir import (
    ComplexType,
    Constraint,
    FloatType,
    FunctionType,
    Grammar,
    IndexType,
    IntegerType,
    KeepsGenericForm,
    Operation,
    Printer,
    Pure,
    Reader,
    Region,
    TensorType,
    Type,
    Value,
    element_type,
    i1,
)
from ...ir.diagnostics import counted
from ...ir.types import Shape

TENSOR = Constraint("a ranked tensor", lambda type: isinstance(type, TensorType) and type.shape is not None)
SCALAR = Constraint("a tensor of rank 0", lambda type: isinstance(type, TensorType) and type.shape == ())
INTEGERS = Constraint(
    "a ranked tensor of integers",
    lambda type: TENSOR.accepts(type) and isinstance(element_type(type), IntegerType | IndexType),
)


def shape_of(value: Value) -> Shape:
    if not isinstance(value.type, TensorType):
        raise ValueError(f"expected a tensor, found {value.type}")
    return value.type.dims


def element_of(value: Value) -> Type:
    return element_type(value.type)


def scalar_of(value: Value) -> TensorType:
    return TensorType((), element_of(value))


def element_class(element: Type) -> str | None:
    """None for a type of another dialect, such as a quantized one, about which nothing is checked."""
    if isinstance(element, IntegerType | IndexType):
        return "booleans" if element == i1 else "integers"
    return {FloatType: "floats", ComplexType: "complex numbers"}.get(type(element))


def shapes_agree(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    if len(first) != len(second):
        return False
    return all(one == other or None in (one, other) for one, other in zip(first, second, strict=True))


def types_agree(first: Sequence[Type], second: Sequence[Type]) -> bool:
    """Whether the types are the same but for sizes that one of them leaves dynamic."""

    def agree(one: Type, other: Type) -> bool:
        if isinstance(one, TensorType) and isinstance(other, TensorType) and one.element == other.element:
            return one.shape is None or other.shape is None or shapes_agree(one.shape, other.shape)
        return one == other

    return len(first) == len(second) and all(map(agree, first, second))


def listed(items: Sequence[object]) -> str:
    return f"[{', '.join('?' if item is None else str(item) for item in items)}]"


def signature(op: Operation, printer: Printer) -> str:
    return f"({printer.join(op.operand_types)}) -> {printer.result_types(op.result_types)}"


def function_type(type: Type) -> FunctionType:
    if not isinstance(type, FunctionType):
        raise ValueError(f"expected a signature such as (tensor<f32>) -> tensor<f32>, found {type}")
    return type


class HloOp(Operation):
    """mlir-opt lacks StableHLO, so an op that was typed in generic form stays so."""

    traits = (Pure, KeepsGenericForm)

    def check_axes(self, what: str, axes: Collection[int], rank: int) -> None:
        if len(set(axes)) != len(axes) or not all(0 <= axis < rank for axis in axes):
            raise self.error(f"needs distinct axes below {rank} for {what}, not {list(axes)}")

    def check_lengths(self, length: int, **lists: Collection[Any] | None) -> None:
        for name, items in lists.items():
            if items is not None and len(items) != length:
                raise self.error(f"needs {counted(length, 'item')} in '{name}', not {len(items)}")

    def check_shape(self, what: str, value: Value, shape: Sequence[int | None]) -> None:
        if not shapes_agree(shape_of(value), shape):
            raise self.error(f"needs the shape {listed(shape)} for {what}, not {value.type}")

    def check_elements(self, *values: Value) -> None:
        elements = [element for element in map(element_of, values) if element_class(element)]
        for element in elements[1:]:
            if element != elements[0]:
                raise self.error(f"needs one element type, not both {elements[0]} and {element}")

    def check_result(self, shape: Sequence[int | None], *like: Value) -> None:
        """The only result has this shape, and the element type of the values that it is `like`."""
        self.check_shape("its result", self.results[0], shape)
        self.check_elements(*like, self.results[0])

    def check_region(self, what: str, region: Region, takes: Sequence[Type], gives: Sequence[Type]) -> None:
        if len(region.blocks) != 1 or (last := region.block.last_op) is None or last.name != "stablehlo.return":
            raise self.error(f"needs one block that ends with 'stablehlo.return' for {what}")
        arguments = [argument.type for argument in region.block.arguments]
        for verb, wanted, found in (("take", takes, arguments), ("return", gives, last.operand_types)):
            if not types_agree(wanted, found):
                raise self.error(f"needs {what} to {verb} {listed(wanted)}, not {listed(found)}")


class CompactOp(HloOp):
    """An op whose signature shrinks to one type, or for `select` two, where the others follow from that."""

    grammar = Grammar('start: VALUES [DICTIONARY] ":" TYPES')

    @classmethod
    def expand(cls, types: Sequence[Type], count: int) -> FunctionType | None:
        """The signature that a short list of types stands for."""
        return FunctionType([types[0]] * count, types) if len(types) == 1 else None

    def short_types(self) -> Sequence[Type]:
        return self.result_types

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        names, attributes, types = parts
        whole = types[0] if len(types) == 1 and isinstance(types[0], FunctionType) else cls.expand(types, len(names))
        if whole is None:
            raise ValueError(f"cannot tell each operand's type from {listed(types)}; write (operands) -> result")
        assert cls.definition is not None
        operands = reader.operands(names, whole.inputs)
        return Operation.create(cls.definition.name, operands, whole.results, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.write(" ", printer.join(self.operands))
        printer.attribute_dict(self)
        short = self.short_types()
        is_short = self.expand(short, len(self.operands)) == FunctionType(self.operand_types, self.result_types)
        printer.write(" : ", printer.join(short) if is_short else signature(self, printer))
