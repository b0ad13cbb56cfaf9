"""How often a counted loop runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...ir import AffineDim, AffineExpr, AffineMap, AffineSymbol, Constant, IntegerAttr, Operation, ShapedType, Value
from .findings import Finding, Repeat, each_once

_LOOK_BACK = 256
"""About the most values that a bound is traced through. An op shares what is left among its operands."""

NO_TRIP_COUNT = "has no constant trip count, so its body is counted once"


class Bound(NamedTuple):
    """A constant plus multiples of unknown values, so that `%i` to `%i + 32` is known to be 32 apart."""

    constant: int
    terms: dict[Value, int] = {}


def _sum(parts: Iterable[tuple[Bound, int]]) -> Bound:
    constant, terms = 0, {}
    for bound, factor in parts:
        constant += bound.constant * factor
        for value, coefficient in bound.terms.items():
            terms[value] = terms.get(value, 0) + coefficient * factor
    return Bound(constant, {value: coefficient for value, coefficient in terms.items() if coefficient})


def bound_of(value: Value, reach: int = _LOOK_BACK) -> Bound:
    op, unknown = value.op, Bound(0, {value: 1})
    if op is None or not reach:
        return unknown
    if Constant in op.traits and isinstance(number := op.properties.get("value"), IntegerAttr):
        return Bound(number.value)
    if op.name == "affine.apply" and isinstance(map := op.properties["map"], AffineMap):
        return applied(map, map.results[0], op.operands, reach) or unknown
    match op.name, [bound_of(operand, reach // 2) for operand in op.operands[:2]]:
        case "arith.index_cast", [source]:
            return source
        case "arith.addi" | "arith.subi", [left, right]:
            return _sum([(left, 1), (right, 1 if op.name == "arith.addi" else -1)])
        case "arith.muli", [left, right] if not (left.terms and right.terms):
            return _sum([(right, left.constant) if right.terms else (left, right.constant)])
        case "tensor.dim" | "memref.dim", [_, axis] if not axis.terms:
            type = op.operands[0].type
            size = dict(enumerate(type.shape or ())).get(axis.constant) if isinstance(type, ShapedType) else None
            return unknown if size is None else Bound(size)
    return unknown


def applied(map: AffineMap, result: AffineExpr, inputs: Sequence[Value], reach: int = _LOOK_BACK) -> Bound | None:
    if (linear := result.linear()) is None or len(inputs) != map.num_dims + map.num_symbols:
        return None
    leaves = [*(AffineDim(at) for at in range(map.num_dims)), *(AffineSymbol(at) for at in range(map.num_symbols))]
    values = dict(zip(leaves, inputs, strict=True))
    parts = [(bound_of(values[leaf], reach // max(2, len(inputs))), factor) for leaf, factor in linear[0].items()]
    return _sum([(Bound(linear[1]), 1), *parts])


def trips(lowers: Sequence[Bound | None], uppers: Sequence[Bound | None], step: Bound) -> int | None:
    """From the greatest lower bound up to the least upper one, or None if that is not a constant."""
    gaps = [lower and upper and _sum([(upper, 1), (lower, -1)]) for lower in lowers for upper in uppers]
    known = [gap.constant for gap in gaps if gap and not gap.terms]
    if len(known) < len(gaps) or not known or step.terms or step.constant < 1:
        return None
    return max(0, -(-min(known) // step.constant))


def loop(op: Operation, counts: Sequence[int | None]) -> list[Finding]:
    """The findings of a nest of loops with these trips around one region."""
    known = [count for count in counts if count is not None]
    if len(known) < len(counts):
        return each_once(op, NO_TRIP_COUNT)
    return [Repeat(op.regions[0], math.prod(known))]


def branches(op: Operation) -> list[Finding]:
    return each_once(op, "may take any branch, so every branch is counted each time")
