"""Recognises a workload in a structured op from its maps and its body alone, and names its dimensions."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from itertools import count
from typing import NamedTuple

from ...costmodel import Workload
from ...costmodel.errors import LimitError
from ...dialects.linalg import StructuredOp
from ...ir import AffineDim, AffineMap, BlockArgument, Operation, Value
from .findings import Assumed
from .tally import LOADS

_MULTIPLY_ADDS = {
    "arith.addf": "arith.mulf",
    "arith.subf": "arith.mulf",
    "arith.addi": "arith.muli",
    "arith.subi": "arith.muli",
    "arith.ori": "arith.andi",
    "complex.add": "complex.mul",
}
_CASTS = ("arith.extf", "arith.truncf", "arith.extsi", "arith.extui", "arith.trunci")
# A dimension is named by the operands that it indexes: (input, weight, output).
_ROLES: dict[tuple[bool, ...], str] = {
    (True, True, True): "G",
    (False, True, True): "M",
    (True, True, False): "K",
    (True, False, True): "N",
    (True, False, False): "I",
    (False, True, False): "W",
    (False, False, True): "O",
}
_WINDOWS = ("P", "R"), ("Q", "S")

# An index, as the coefficient of each loop.
Sum = dict[int, int]


class MultiplyAccumulate(NamedTuple):
    """The positions of the two operands that are multiplied, and the ops of the body that make up the MAC."""

    left: int
    right: int
    ops: tuple[Operation, ...]


def _uncast(value: Value) -> Value:
    while value.op is not None and value.op.name in _CASTS:
        value = value.op.operands[0]
    return value


def _indexed_sources(op: StructuredOp, value: Value) -> set[int]:
    """The positions of the operands that a value of the body is made from, leaving out scalars and loads."""
    block, found, seen, pending = op.body.block, set(), set(), [value]
    maps = op.maps
    while pending:
        if (value := pending.pop()) in seen or value.block is not block:
            continue
        seen.add(value)
        if isinstance(value, BlockArgument):
            if value.index >= len(op.inputs) or maps[value.index].results:
                found.add(value.index)
        elif value.op is not None and value.op.name in LOADS:
            found.add(len(maps))
        elif value.op is not None:
            pending += value.op.operands
    return found


def multiply_accumulate(op: StructuredOp) -> MultiplyAccumulate | None:
    """Whether the body is `output + f(a) * g(b)`, where f and g may convert or subtract a zero point."""
    block = op.body.block
    if len(op.outputs) != 1 or (last := _uncast(block.terminator.operands[0]).op) is None:
        return None
    accumulator, terms = block.arguments[-1], [_uncast(operand) for operand in last.operands]
    if last.name == "math.fma" and terms[2] is accumulator:
        product, factors = last, terms[:2]
    elif last.name in _MULTIPLY_ADDS and terms.count(accumulator) == 1:
        product = terms[1 - terms.index(accumulator)].op
        if product is None or product.name != _MULTIPLY_ADDS[last.name]:
            return None
        factors = product.operands
    else:
        return None
    match [list(_indexed_sources(op, factor)) for factor in factors]:
        case [[left], [right]] if left != right and max(left, right) < len(op.inputs):
            return MultiplyAccumulate(left, right, (product, last))
    return None


def _sums(map: AffineMap) -> list[Sum]:
    """An offset or a reversal changes no count, and a diagonal has as many values as one of its indices."""
    sums: list[Sum] = []
    for result in map.results:
        if (linear := result.linear()) is None:
            raise ValueError(f"the index {result} is not a sum of multiples of loops")
        terms = {leaf.position: abs(factor) for leaf, factor in linear[0].items() if isinstance(leaf, AffineDim)}
        if terms and terms not in sums:
            sums.append(terms)
    return sums


def _slides(index: Sum) -> bool:
    return list(index.values()) != [1]


def _window_names(input: list[Sum], weight: list[Sum], output: list[Sum], sizes: list[int]) -> dict[int, str]:
    """P and R, then Q and S, for the last two sliding indices. Any before those get P2 and R2, and so on."""
    sliding = [index for index in (*input, *output, *weight) if _slides(index)]
    in_weight = {loop for index in weight for loop in index}
    labels = [(f"P{at}", f"R{at}") for at in range(len(sliding) - 1, 1, -1)] + list(_WINDOWS)
    names: dict[int, str] = {}
    for index, (position, window) in zip(sliding, labels, strict=False):
        for loop in sorted(index, key=lambda loop: -sizes[loop]):
            stem = window if loop in in_weight else position
            candidates = (f"{stem}_{number}" if number else stem for number in count())
            names.setdefault(loop, next(name for name in candidates if name not in names.values()))
    return names


def recognise(op: Operation, maps: Sequence[AffineMap], sizes: list[int]) -> Generator[Assumed, None, Workload | None]:
    """The workload of an op whose left operand, right operand and output have these maps, if it is one."""
    try:
        return _workload(maps, sizes)
    except LimitError as error:
        raise op.error(f"is too large to cost: {error}") from None
    except ValueError as error:
        yield Assumed(f"'{op.name}' is costed as other work and not mapped, since {error}")
        return None


def _workload(maps: Sequence[AffineMap], sizes: list[int]) -> Workload | None:
    """The right operand is the weight, unless a window slides over it alone. None means that nothing is reused."""
    input, weight, output = map(_sums, maps)
    if any(map(_slides, weight)) and not any(map(_slides, input)):
        input, weight = weight, input
    operands = input, weight, output
    windows = _window_names(*operands, sizes)
    roles = {
        loop: _ROLES.get(tuple(any(loop in index for index in operand) for operand in operands), "")
        for loop in range(len(sizes))
        if loop not in windows
    }
    if "" in roles.values():
        raise ValueError("a loop indexes none of its operands")
    if not windows and "K" not in roles.values() and not {"M", "N"} <= set(roles.values()):
        return None
    # The model knows no layouts, so loops that index the same operands are one dimension.
    merged = {role: math.prod(sizes[loop] for loop in roles if roles[loop] == role) for role in _ROLES.values()}
    always = "MK" if windows else "MKN"
    spelling = {role: "C" if windows and role == "K" else role for role in merged if role in always or merged[role] > 1}
    dims = {name: merged[role] for role, name in spelling.items()}
    dims |= {name: sizes[loop] for loop, name in sorted(windows.items(), key=lambda item: item[1])}

    def indices(at: int) -> list[list[tuple[int, str]]]:
        plain = [[(1, spelling[role])] for uses, role in _ROLES.items() if uses[at] and role in spelling]
        slid = [index for index in operands[at] if index.keys() <= windows.keys()]
        terms = [[(factor, windows[loop]) for loop, factor in index.items()] for index in slid]
        return plain + [sorted(index, key=lambda term: term[1]) for index in terms]

    return Workload(dims, input=indices(0), weight=indices(1), output=indices(2))
