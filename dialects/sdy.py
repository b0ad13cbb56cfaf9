"""Shardy: the meshes and shardings that JAX prints for a program which spans devices. Their text is kept as it is."""

from __future__ import annotations

from typing import Any

from ..ir import (
    Body,
    EndsWith,
    Entry,
    Grammar,
    KeepsGenericForm,
    Operand,
    Operands,
    Operation,
    Printer,
    Property,
    Pure,
    Reader,
    Result,
    Results,
    SingleBlock,
    Terminator,
    kinds,
)
from .stablehlo.attributes import BRACKETED, PLAIN, opaque_text, spell_opaque
from .stablehlo.base import function_type, signature

__all__ = ["ManualComputationOp", "MeshOp", "ReshardOp", "ReturnOp", "ShardingConstraintOp", "ShardingGroupOp"]

_SHARDINGS = opaque_text("sdy.sharding_per_value<{}>", rf"\[(?:{BRACKETED}|(?!\]){PLAIN})*+\]", "a list of shardings")
_AXIS_NAMES = opaque_text("sdy<manual_axes{}>", rf"\{{(?:(?!\}}){PLAIN})*+\}}", "a set of axes")


class MeshOp(Operation, name="sdy.mesh"):
    """Names a grid of devices."""

    sym_name, mesh = Property(kinds.SYMBOL_NAME), Property(opaque_text("sdy.mesh{}"))
    traits, format = (KeepsGenericForm,), "$sym_name = $mesh"


class _ShardingOp(Operation):
    input, sharding, result = Operand(), Property(opaque_text("sdy.sharding{}")), Result(like="input")
    traits, format = (Pure, KeepsGenericForm), "$input $sharding : type($result)"


class ShardingConstraintOp(_ShardingOp, name="sdy.sharding_constraint"):
    """Gives its operand, and says how that is to be divided among devices."""


class ReshardOp(_ShardingOp, name="sdy.reshard"):
    """Gives its operand, divided among devices in another way."""


class ShardingGroupOp(Operation, name="sdy.sharding_group"):
    """Says that its operand is to be divided among devices as the others of its group are."""

    input, group_id = Operand(), Property(int)
    traits, format = (KeepsGenericForm,), "$input group_id=$group_id : type($input)"


class ReturnOp(Operation, name="sdy.return"):
    """Ends a manual computation with one device's results."""

    values = Operands()
    traits, format = (Terminator, KeepsGenericForm), "attr-dict{ $values : type($values)}"


class ManualComputationOp(Operation, name="sdy.manual_computation"):
    """Runs its region on each device, on that device's part of the operands."""

    inputs, in_shardings, out_shardings = Operands(), Property(_SHARDINGS), Property(_SHARDINGS)
    manual_axes, body, outputs = Property(_AXIS_NAMES), Body(), Results()
    traits = (KeepsGenericForm, SingleBlock, EndsWith("sdy.return"))
    grammar = Grammar(
        """
        start: "(" [VALUES] ")" _shardings "manual_axes" "=" AXES arguments BODY [DICTIONARY] ":" TYPE
        _shardings: "in_shardings" "=" SHARDINGS "out_shardings" "=" SHARDINGS
        arguments: "(" (typed_argument ("," typed_argument)*)? ")"
        """,
        SHARDINGS=_SHARDINGS.syntax,
        AXES=_AXIS_NAMES.syntax,
        arguments=lambda *arguments: Entry(arguments),
    )

    @classmethod
    def parse(cls, reader: Reader, parts: list[Any]) -> Operation:
        names, ins, outs, axes, _, body, attributes, type = parts
        type = function_type(type)
        return cls(reader.operands(names, type.inputs), ins, outs, axes, body, type.results, attributes=attributes)

    def verify(self) -> None:
        if not self.body.blocks:
            raise self.error("needs a block")

    def print(self, printer: Printer) -> None:
        keys = "in_shardings", "out_shardings", "manual_axes"
        settings = " ".join(f"{key}={spell_opaque(getattr(self, key), printer)}" for key in keys)
        arguments = ", ".join(map(printer.argument, self.body.block.arguments))
        printer.write(f"({printer.join(self.inputs)}) {settings} ({arguments}) ")
        printer.region(self.body, arguments=False)
        printer.attribute_dict(self, self.properties)
        printer.write(" : ", signature(self, printer))
