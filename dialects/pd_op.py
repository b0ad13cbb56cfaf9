"""Paddle's operators: their types, their attributes and their control flow.

The other ops, of which there are over a thousand and which change with each release, are kept whole.
"""

import re

from attrs import frozen

from ..ir import Attribute, Block, Body, NoTerminator, Operand, Operands, Operation, Results, SingleBlock, Type, Value
from ..ir.diagnostics import counted
from .pir import YIELD

__all__ = ["DataLayoutAttr", "DataTypeAttr", "IfOp", "IntArrayAttr", "PlaceAttr", "TensorArrayType", "WhileOp"]

# The words that are known for what they are without a tag.
is_data_type = re.compile(r"Undefined|bool|pstring|(u?int|b?float|complex)[0-9]+(_\w+)?").fullmatch
is_data_layout = re.compile(
    r"Undefined\(AnyLayout\)|NCD?HW|ND?HWC|STRIDED|ONEDNN|SPARSE_COO|SPARSE_CSR|PSTRING_UNION"
).fullmatch


def _check_spelling(text: str, pattern: str, what: str) -> None:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"{text!r} is not {what}")


@frozen
class TensorArrayType(Type):
    """A list of tensors that can grow."""

    mnemonic, format = "pd_op.tensor_array", "<$element>"
    element: Type


@frozen
class IntArrayAttr(Attribute):
    """A shape or a list of axes."""

    mnemonic, format = "pd_op.int_array", "<$values>"
    values: tuple[int, ...]

    def __attrs_post_init__(self) -> None:
        if not all(-(2**63) <= value < 2**63 for value in self.values):
            raise ValueError("the integers of this array have at most 64 bits")


@frozen
class DataTypeAttr(Attribute):
    """An element type by Paddle's name for it, such as `float32` or `Undefined`."""

    mnemonic, format = "pd_op.dtype", "<$name>"
    name: str

    def __attrs_post_init__(self) -> None:
        _check_spelling(self.name, r"[A-Za-z_]\w*", "the name of a data type")


@frozen
class PlaceAttr(Attribute):
    """A device, such as `cpu` or `gpu:0`."""

    mnemonic, format = "pd_op.place", "<$device>"
    device: str

    def __attrs_post_init__(self) -> None:
        _check_spelling(self.device, r"[^()\n]*", "the name of a device")


@frozen
class DataLayoutAttr(Attribute):
    """An order of axes, such as `NCHW`."""

    mnemonic, format = "pd_op.layout", "<$name>"
    name: str

    def __attrs_post_init__(self) -> None:
        _check_spelling(self.name, r"[A-Za-z_]\w*(\(\w*\))?", "the name of a layout")


def yielded(block: Block) -> tuple[Value, ...]:
    """What a block hands to its op. A branch without results may have no `cf.yield`."""
    last = block.last_op
    return last.operands if last is not None and last.name == YIELD else ()


class IfOp(Operation, name="pd_op.if"):
    """Runs one of two blocks, and gives what that block yields."""

    condition = Operand()
    outputs = Results()
    then_region, else_region = Body(), Body()
    traits = (SingleBlock, NoTerminator)

    def verify(self) -> None:
        for region in self.regions:
            if (count := len(yielded(region.block))) != len(self.outputs):
                raise self.error(f"has {counted(len(self.outputs), 'result')}, but a branch yields {count}")


class WhileOp(Operation, name="pd_op.while"):
    """Runs its block while the condition holds. The block yields the next condition, then the next inputs."""

    condition, inputs = Operand(), Operands()
    outputs = Results()
    body = Body()
    traits = (SingleBlock, NoTerminator)

    def verify(self) -> None:
        block, inputs = self.body.block, counted(len(self.inputs), "input")
        if len(block.arguments) != len(self.inputs):
            raise self.error(f"has {inputs}, but its block has {counted(len(block.arguments), 'argument')}")
        if len(self.outputs) != len(self.inputs):
            raise self.error(f"has {inputs}, but {counted(len(self.outputs), 'result')}")
        if len(yielded(block)) != len(self.inputs) + 1:
            raise self.error(f"needs a last 'cf.yield' of the next condition and the next {inputs}")
