"""Quantities that carry their unit, so that metres cannot be added to seconds."""

from attrs import frozen

from stair.ir import Attribute, Operand, Operation, Property, Pure, Result, Type, f64
from stair.passes import Rules


@frozen
class Quantity(Type):
    mnemonic, format = "units.of", "<$unit>"
    unit: str


@frozen
class Measure(Attribute):
    mnemonic, format = "units.measure", "<$amount $unit>"
    amount: float
    unit: str


class Constant(Operation, name="units.constant"):
    value, result = Property(Measure), Result(like="value", by=lambda measure: Quantity(measure.unit))
    traits, format = (Pure,), "$value"


class Add(Operation, name="units.add"):
    lhs, rhs, result = Operand(Quantity), Operand(like="lhs"), Result(like="lhs")
    traits, format = (Pure,), "$lhs, $rhs"


class Amount(Operation, name="units.amount"):
    quantity, result = Operand(Quantity), Result(f64)
    traits, format = (Pure,), "$quantity"


def _add_constants(op: Add) -> Constant | None:
    match op.lhs.op, op.rhs.op:
        case Constant(value=first), Constant(value=second):
            return Constant(Measure(first.amount + second.amount, first.unit))
    return None


def fold(module: Operation) -> bool:
    """Add up constant quantities."""
    return Rules({Add: _add_constants}).apply(module)
