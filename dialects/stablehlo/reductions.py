"""Ops that combine or order elements by a region."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ir import (
    Argument,
    Block,
    Body,
    Commutative,
    Entry,
    Grammar,
    Misread,
    Operand,
    Operands,
    Operation,
    Printer,
    Property,
    Reader,
    Region,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    element_type,
    i1,
)
from ...ir.registry import OPERATIONS
from .._windows import Slide
from .attributes import AXES, NUMBERS_RULE, PADDING
from .base import SCALAR, TENSOR, HloOp, function_type, scalar_of, shape_of, signature
from .control import ReturnOp
from .elementwise import BinaryOp
from .windows import checked_slides, window_steps

_PREDICATE = TensorType((), i1)


class _CombiningOp(HloOp):
    """Its operands are some inputs of one shape, then an initial value for each."""

    arguments, body, outputs = Operands(TENSOR), Body(), Results(TENSOR)

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.operands[: len(self.operands) // 2]

    @property
    def init_values(self) -> tuple[Value, ...]:
        return self.operands[len(self.operands) // 2 :]

    def input_shape(self) -> tuple[int | None, ...]:
        if not self.results or len(self.operands) != 2 * len(self.results):
            raise self.error("needs an input and an initial value for each result, and at least one result")
        for input, init in zip(self.inputs, self.init_values, strict=True):
            self.check_shape("each input", input, shape_of(self.inputs[0]))
            self.check_shape("an initial value", init, ())
        return shape_of(self.inputs[0])

    def check_results(self, shape: Sequence[int | None]) -> None:
        scalars = [scalar_of(result) for result in self.results]
        self.check_region("its body", self.body, scalars * 2, scalars)
        for result in self.results:
            self.check_shape("its result", result, shape)


def _reducer(*pairs: list[Argument]) -> Entry:
    return Entry([pair[0] for pair in pairs] + [pair[1] for pair in pairs])


def _applying(name: str, scalar: Type) -> Region:
    kind = OPERATIONS.find(name)
    if kind is None or not issubclass(kind, BinaryOp) or Commutative not in kind.traits:
        raise Misread(f"'applies' takes a commutative op such as stablehlo.add, not '{name}'", name)
    block = Block([scalar, scalar])
    block.append(ReturnOp(block.append(kind(*block.arguments)).results))
    return Region(block)


class ReduceOp(_CombiningOp, name="stablehlo.reduce"):
    """Combines the elements along some axes."""

    dimensions = Property(AXES)
    grammar = Grammar(
        f"""
        start: inputs "applies" NAME across -> applied | inputs across reducer BODY -> spelled_out
        inputs: input ("," input)*
        input: "(" VALUE "init" ":" VALUE ")"
        across: "across" "dimensions" "=" numbers [DICTIONARY] ":" TYPE
        reducer: "reducer" pair+
        pair: "(" typed_argument "," typed_argument ")"
        {NUMBERS_RULE}
        """,
        reducer=_reducer,
        applied=lambda inputs, name, across: [inputs, *across, name],
        spelled_out=lambda inputs, across, _, body: [inputs, *across, body],
    )

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        pairs, dimensions, attributes, type, body = parts
        type = function_type(type)
        operands = reader.operands([pair[0] for pair in pairs] + [pair[1] for pair in pairs], type.inputs)
        if isinstance(body, str):
            body = _applying(body, TensorType((), element_type(type.inputs[0])))
        return cls(operands, body, type.results, dimensions, attributes=attributes)

    def _applied_op(self) -> Operation | None:
        """The op that is all of the body, unless the short form would lose something that was typed."""
        block = self.body.block
        op, last = block.ops[0], block.terminator
        is_plain = op.next is last and op.operands == tuple(block.arguments) and last.operands == op.results
        if not (is_plain and isinstance(op, BinaryOp) and Commutative in op.traits):
            return None
        names = [value.name for value in (*block.arguments, op.result)]
        extras = [op.attributes, last.attributes, op.comments, last.comments, self.body.comments]
        return None if any(names + extras) or op.result.type != scalar_of(self.inputs[0]) else op

    def print(self, printer: Printer) -> None:
        pairs = zip(self.inputs, self.init_values, strict=True)
        printer.write(", ".join(f"({printer.text(input)} init: {printer.text(init)})" for input, init in pairs))
        if applied := self._applied_op():
            printer.write(f" applies {applied.name}")
        printer.write(f" across dimensions = {list(self.dimensions)}")
        printer.attribute_dict(self, ("dimensions",))
        printer.write(" : ", signature(self, printer))
        if not applied:
            declared, count = [printer.argument(it) for it in self.body.block.arguments], len(self.results)
            printer.newline()
            printer.write(" reducer", *(f"({declared[at]}, {declared[at + count]}) " for at in range(count)), " ")
            printer.region(self.body, arguments=False)

    def verify(self) -> None:
        shape = self.input_shape()
        self.check_axes("'dimensions'", self.dimensions, len(shape))
        self.check_results([size for axis, size in enumerate(shape) if axis not in self.dimensions])


def _check_window_sizes(op: HloOp, sizes: Sequence[int], rank: int) -> None:
    op.check_lengths(rank, window_dimensions=sizes)
    if min(sizes, default=1) < 1:
        raise op.error(f"needs a window of positive sizes, not {list(sizes)}")


class ReduceWindowOp(_CombiningOp, name="stablehlo.reduce_window"):
    """Combines the elements under each place of a sliding window."""

    window_dimensions, window_strides = Property(AXES), Property(AXES, default=None)
    base_dilations, window_dilations = Property(AXES, default=None), Property(AXES, default=None)
    padding = Property(PADDING, default=None)

    @property
    def slides(self) -> list[Slide]:
        dilations = self.base_dilations, self.window_dilations
        return checked_slides(self, len(self.window_dimensions), self.window_strides, self.padding, *dilations)

    def verify(self) -> None:
        shape = self.input_shape()
        _check_window_sizes(self, self.window_dimensions, len(shape))
        self.check_results(window_steps(self.slides, shape, self.window_dimensions))


class SelectAndScatterOp(HloOp, name="stablehlo.select_and_scatter"):
    """Sends each element of `source` to the place that `select` chooses in its window: the gradient of pooling."""

    operand, source, init_value, result = Operand(TENSOR), Operand(TENSOR), Operand(SCALAR), Result(TENSOR)
    select, scatter = Body(), Body()
    window_dimensions, window_strides = Property(AXES), Property(AXES, default=None)
    padding = Property(PADDING, default=None)

    @property
    def slides(self) -> list[Slide]:
        return checked_slides(self, len(self.window_dimensions), self.window_strides, self.padding)

    def verify(self) -> None:
        shape, summed = shape_of(self.operand), scalar_of(self.result)
        _check_window_sizes(self, self.window_dimensions, len(shape))
        self.check_shape("its source", self.source, window_steps(self.slides, shape, self.window_dimensions))
        self.check_result(shape)
        self.check_region("'select'", self.select, [scalar_of(self.operand)] * 2, [_PREDICATE])
        self.check_region("'scatter'", self.scatter, [summed] * 2, [summed])


class SortOp(HloOp, name="stablehlo.sort"):
    """Sorts tensors together along one axis. The region says whether one element goes before another."""

    inputs, comparator, outputs = Operands(TENSOR), Body(), Results(TENSOR)
    dimension, is_stable = Property(int, default=-1), Property(bool, default=None)

    def verify(self) -> None:
        if not self.inputs or len(self.inputs) != len(self.outputs):
            raise self.error("needs a result for each input, and at least one input")
        shape = shape_of(self.inputs[0])
        self.check_axes("'dimension'", [self.dimension + len(shape) * (self.dimension < 0)], len(shape))
        for input, output in zip(self.inputs, self.outputs, strict=True):
            self.check_shape("each input", input, shape)
            self.check_shape("each result", output, shape)
            self.check_elements(input, output)
        pairs = [scalar_of(input) for input in self.inputs for _ in range(2)]
        self.check_region("its comparator", self.comparator, pairs, [_PREDICATE])


class MapOp(HloOp, name="stablehlo.map"):
    """Applies the region to each element."""

    inputs, computation, result, dimensions = Operands(TENSOR), Body(), Result(TENSOR), Property(AXES)

    def verify(self) -> None:
        for input in self.inputs:
            self.check_shape("each input", input, shape_of(self.result))
        self.check_region("its body", self.computation, list(map(scalar_of, self.inputs)), [scalar_of(self.result)])
